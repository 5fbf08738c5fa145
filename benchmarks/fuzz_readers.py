"""Damage small files at random: each must give sound data or an InputError, and give it quickly.

python benchmarks/fuzz_readers.py [CPU_SECONDS [SEED [ENDING]]] prints each kind of fault once, and
exits with 1 if there was any. The files that caused them, or a crash, stay in the folder that
the first line names. It needs the extra `all`.
"""

import faulthandler
import gzip
import io
import json
import random
import re
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

import geomlens as gl
from geomlens.io import load_as_given
from geomlens.io.attributes import read_attributes
from geomlens.io.signed import load_signed
from geomlens.spaces.spaces import read_request

TEXTS = {
    "edges.csv": "Roads\nsource,target,length\n-,-,km\na,b,1.5\nb,c,2\nc,d,3\n",
    "edges.txt": "# comment\n1 2 -1\n2 3 1\n3 4 1\n4 1 1\n",
    "matrix.csv": ";a;b;c\na;0;1,5;2\nb;1,5;0;3\nc;2;3;0\n",
    "triangle.txt": "a b c\nb 1\nc 2 3\nd 4 5 6\n",
    "points.tsv": "name\tlat\tlon\ttype\np\t1.5\t2\tx\nq\t3\t4.5\ty\nr\t5\t6\tx\n",
    "wrapped.phy": "3\na 0 1\n 2\nb 1 0\n 3\nc 2 3\n 0\n",
    "strict.dist": "3\nHomo sapie\nPan troglo0.5\nGorilla g 0.7 0.6\n",
    "graph.net": '*Vertices 3\n1 "a b"\n2 c\n3 d\n*Arcs\n1 2 0.5\n*Edgeslist\n3 1 2\n',
    "modes.net": "*Vertices 4 2\n*Matrix\n1 0\n2 1\n",
    "graph.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 0.5\n3 2 1\n",
    "array.mtx": "%%MatrixMarket matrix array integer symmetric\n2 2\n0\n3\n0\n",
    "bare.mtx": "3 3 2\n1 2\n2 3\n",
    "tree.nwk": "((a:1,'b c':2)95:0.5,[note]d:3);\n",
    "graph.gml": 'graph [ node [ id 1 label "a" ] node [ id 2 ] edge [ source 1 target 2 w 2 ] ]',
    "mesh.obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nf 1 2 3\nf 2/1 4/1 3/1\n",
    "mesh.off": "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n",
    "mesh.ply": "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n"
    "property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
    "0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n",
    "mesh.stl": "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\n"
    "vertex 0 1 0\nendloop\nendfacet\nendsolid a\n",
    "graph.graphml": '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="w" '
    'for="edge" attr.name="length" attr.type="double"/><graph><node id="a"/><node id="b"/>'
    '<edge source="a" target="b"><data key="w">2</data></edge></graph></graphml>',
    "graph.gexf": '<gexf xmlns="http://www.gexf.net/1.2draft"><graph><nodes><node id="1" '
    'label="a"/><node id="2" label="b"/></nodes><edges><edge id="0" source="1" target="2" '
    'weight="2"/></edges></graph></gexf>',
    "scores.csv": "left,right,probability\na,b,0.9\nb,c,0.2\na,c,0.6\nc,d,1\n",
    "colors.tsv": "id\tsite\tage\n#q2:types\tcategorical\tnumeric\na\tgut\t3\nb\tskin\t4.5\n",
    "matrix.nex": "#NEXUS\nbegin taxa; taxlabels a 'b b' c; end;\n"
    "begin distances; dimensions ntax=3; format "
    "nolabels; matrix 0 3 0 4 5 0; end;\nbegin trees; translate 1 a, 2 c; tree t = [&R] "
    "(1:1,(2:1,x:2):1); end;\n",
    "matrix.meg": "#mega\n!Format DataType=Distance;\n[1] #a\n#b\n#c\n[1]\n[2] 3\n[3] 4 5\n",
    "towns.tsp": "NAME: x\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: GEO\n"
    "NODE_COORD_SECTION\n1 0 0\n2 1 1\n3 3 4\n",
    "graph.gr": "c x\np sp 4 3\na 1 2 5\na 2 1 5\na 2 3 7\n",
    "graph.graph": "4 2 011\n9 2 5\n9 1 5 3 7\n9 2 7\n9\n",
    "graph.sif": "a\tpp\tc\td\ne\n",
    "graph.edgelist": "a b {}\nb c {'weight': 2.5, 'by': 'x y'}\n",
    "graph.cyjs": '{"nodes": [{"id": "a"}, {"id": "b"}], '
    '"links": [{"source": 0, "target": 1, "value": 2}]}',
    "counts.biom": '{"rows": [{"id": "o"}, {"id": "p"}], '
    '"columns": [{"id": "s", "metadata": {"site": "gut"}}, {"id": "t"}], '
    '"data": [[0, 1, 3], [1, 0, 2]]}',
    "counts.tsv": "#OTU ID\ts\tt\tu\no\t1\t0\t2\np\t4\t5\t0\n",
    "words.vec": "3 2\na 0.5 1\nb 2.5 3\nc 4 5.5\n",
    "mash.tsv": "a\tb\t0.1\t0\t5/9\na\tc\t0.2\t0\t4/9\nb\tc\t0.2\t0\t4/9\na\ta\t0\t0\t9/9\n",
    "contacts.txt": "20 1 2 A\n40 1 3 A\n40 2 3 B\n60 1 4 A\n80 3 4 A\n90 2 4 B\n",
    "links.csv": "p,dataset_l,dataset_r,id_l,id_r\n0.9,e,w,1,2\n0.2,e,w,2,1\n",
    "name.space": "H2xS3xE10",
}
BROKEN = np.array([[0, 1, 5], [1, 0, 1], [5, 1, 0]])
PIECES = [
    *"\n\n\t ,;|\"'#%*-+.():[]019a\0\r\u00b2\u0663\u00a0\x0c",
    *("NA", "nan", "inf", "1e308", "1e-320", "1e999", "1,5", "9" * 12, "9" * 30, "9" * 5000),
    *("null", "true", "NaN", "[]", "{}", '""', "-1", "2", "1e30"),
]
OPTIONS = [
    *[{}] * 8,
    *({"kind": kind} for kind in ("graph", "distances", "points", "tree")),
    *({"weights": weights} for weights in ("length", "similarity", "complement", "ignore")),
    *({"format": format} for format in ("phylip", "pajek", "mtx", "csv", "adjlist", "word2vec")),
    {"bipartite": True},
    {"transpose": True},
    {"metric": "aitchison"},
    {"header": True},
    {"header": False},
    {"purpose": "lengths"},
    {"metric": "great-circle"},
    {"value_column": "3"},
    {"source_column": "2", "target_column": "1"},
    {"key": "tips"},
    {"encoding": "utf-16"},
    None,
]


def samples(folder):
    found = {name: text.encode() for name, text in TEXTS.items()}
    matrix = scipy.sparse.csc_array([[0, 2.0, 0], [2, 0, 3], [0, 3, 0]])
    edges = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "length": [1.5, 2]})
    for name, save in {
        "graph.mat": lambda stream: scipy.io.savemat(stream, {"P": {"A": matrix, "n": "x"}}),
        "matrix.npy": lambda stream: np.save(stream, matrix.toarray()),
        "packed.mat": lambda stream: scipy.io.savemat(stream, {"A": matrix}, do_compression=True),
        "graph.npz": lambda stream: scipy.sparse.save_npz(stream, matrix),
        "edges.xlsx": lambda stream: edges.to_excel(stream, index=False),
        "edges.parquet": edges.to_parquet,
        "edges.csv.gz": lambda stream: stream.write(gzip.compress(found["edges.csv"], mtime=0)),
        "cells.h5ad": save_cells,
    }.items():
        save(stream := io.BytesIO())
        found[name] = stream.getvalue()
    tree = gl.read([("a", "b"), ("b", "c"), ("b", "d")], kind="tree")
    for name, embedding in {
        "product.json": gl.embed([(0, 1), (1, 2), (2, 3), (3, 0)], space="S1xH2"),
        "layout.json": gl.embed_tree(tree, epsilon=0.003),
    }.items():
        embedding.save(folder / name)
        found[name] = (folder / name).read_bytes()
    gl.repair(BROKEN, p=2, checkpoint=folder / "repair.checkpoint")
    return found | {"repair.checkpoint": (folder / "repair.checkpoint").read_bytes()}


def save_cells(stream):
    with h5py.File(stream, "w") as root:
        root["X"], root["obs/name"] = np.arange(6.0).reshape(3, 2), ["a", "b", "c"]
        root["obs/type/codes"], root["obs/type/categories"] = [0, 1, 0], ["x", "y"]
        root["obs"].attrs.update({"_index": "name", "column-order": ["type"]})
        root.create_group("var")


def damaged_member(content, rng):
    """Damage within an archive, where its checksums would catch a changed byte."""
    with zipfile.ZipFile(io.BytesIO(content)) as old, io.BytesIO() as stream:
        members = {name: old.read(name) for name in old.namelist()}
        chosen = rng.choice([*members, *[name for name in members if "sheet" in name] * 9])
        with zipfile.ZipFile(stream, "w") as new:
            for name, member in members.items():
                new.writestr(name, damaged(member, rng) if name == chosen else member)
        return stream.getvalue()


def damaged_hdf5(content, rng):
    """Change the arrays and attributes. A changed byte can hang the HDF5 library itself."""
    with h5py.File(stream := io.BytesIO(content), "r+") as root:
        root.visit((paths := []).append)
        places = [(root, path) for path in paths] + [(root["obs"].attrs, "_index")]
        places += [(root["obs"].attrs, "column-order"), (root["obs/type"].attrs, "categories")]
        holder, name = rng.choice(places)
        if name in holder:
            del holder[name]
        if rng.random() < 0.9:
            shape = rng.choice([(), (0,), (2,), (3,), (3,), (3, 2), (3, 0), (2, 3), (3, 1, 1)])
            entries = rng.choice([[0, 1, 2], [-2, 9, 0], [0.5, np.nan, np.inf], [b"a", b"\xff"]])
            holder[name] = np.resize(rng.choices(entries, k=6), shape)
    return stream.getvalue()


def damaged_value(value, rng):
    """JSON with one value changed, since most changes to its text only break the syntax."""
    if value and isinstance(value, dict | list) and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.1:
            del value[key]
        else:
            other = value[-1] if isinstance(value, list) and rng.random() < 0.2 else None
            value[key] = damaged_value(value[key], rng) if other is None else other
        return value
    numbers = [0, 1, -1, 2, 0.5, 1e-320, 1e9, 1e30, 1e308, -1e308, 10**400, np.nan, np.inf]
    return rng.choice([*numbers, None, True, "", "a", [], {}, [value], [[]]])


def damaged(content, rng):
    if content.startswith(b"{") and rng.random() < 0.8:
        return json.dumps(damaged_value(json.loads(content), rng)).encode()
    if content.startswith(b"\x89HDF"):
        return damaged_hdf5(content, rng)
    # Only geomlens writes checkpoints, and it relies on their checksums.
    if content.startswith(b"PK") and b"header.npy" not in content and rng.random() < 0.8:
        return damaged_member(content, rng)
    if b"\0" in content:
        at = rng.randrange(len(content))
        return (
            content[:at] + bytes([rng.choice([0, 1, 255, rng.randrange(256)])]) + content[at + 1 :]
        )
    parts = re.findall(rb"[\w.]+|[^\w.]" if rng.random() < 0.7 else rb".*\n?", content)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(parts) + 1)
        new = rng.choice([b"", rng.choice(PIECES).encode(), rng.choice(parts or [b""])])
        parts[at : at + rng.choice([0, 1, 1, 2, 99])] = [new]
    return b"".join(parts)


def read(path, options):
    """By the reader that the name calls for, and as scores if there are no options."""
    if path.suffix == ".json":
        embedding = gl.load_embedding(path)
        str(embedding), embedding.to_dict(), embedding.to_frame()
        assert not np.isnan(np.asarray(embedding.pairwise(), float)).any(), "distances"
    elif path.suffix == ".checkpoint":
        repaired = gl.repair(BROKEN, p=2, checkpoint=path).distances.matrix
        assert np.allclose(repaired[0], [0, 2, 4], atol=1e-2), "optimum"
    elif path.suffix == ".space":
        read_request(path.read_text(encoding="utf-8"), None)
    elif path.stem == "colors":
        read_attributes(path)
    elif path.stem == "scores":
        return load_signed(path, threshold=0.5, missing="negative")
    else:
        return load_signed(path) if options is None else load_as_given(path, **options)
    return None


def check(path, options):
    """Read the file, and check what kernels rely on."""
    start = time.process_time()
    try:
        data = read(path, options)
    except gl.InputError:
        data = None
    assert time.process_time() - start < 5, "slow"
    assert data is None or len(set(data.names)) == len(data) > 0, "names"
    if isinstance(data, gl.Graph):
        inside = (data.sources >= 0) & (data.sources < data.targets) & (data.targets < len(data))
        assert inside.all(), "ends"
        assert data.lengths is None or np.isfinite(data.lengths).all(), "lengths"
    elif isinstance(data, gl.Distances):
        assert np.array_equal(data.matrix, data.matrix.T, equal_nan=True), "symmetry"
        assert not data.matrix.diagonal().any() and not np.isinf(data.matrix).any(), "entries"
    elif isinstance(data, gl.Points):
        assert len(data.coordinates) == len(data) and np.isfinite(data.coordinates).all(), "points"
    elif isinstance(data, gl.Tree):
        assert (data.parents < 0).sum() == 1 and data.parents.max() < len(data.parents), "parents"
        assert np.isfinite(data.lengths).all() and (data.lengths >= 0).all(), "tree lengths"


def main(seconds=120, seed=0, ending=""):
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)
    print(folder := Path(tempfile.mkdtemp()), flush=True)
    rng, files, faults, count = random.Random(int(seed)), samples(folder), set(), 0
    files = [(name, content) for name, content in files.items() if name.endswith(ending)]
    for name, content in files:
        (folder / name).write_bytes(content)
        read(folder / name, {})
    # A reader that hangs, even outside Python, ends the run with its traceback.
    faulthandler.register(signal.SIGPROF, chain=True)
    seconds = int(seconds) + time.process_time()
    while time.process_time() < seconds:
        name, content = rng.choice(files)
        content, options = damaged(content, rng), rng.choice(OPTIONS)
        (folder / name).write_bytes(content)
        count += 1
        signal.setitimer(signal.ITIMER_PROF, 15)
        try:
            check(folder / name, options)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = ([f for f in frames if "geomlens" in Path(f.filename).parts] or frames)[-1]
            if (fault := f"{type(error).__name__} in {place.name}:{place.lineno}") not in faults:
                faults.add(fault)
                shown = re.sub(rb"9{99,}", b"<5000 nines>", content)
                print(f"{fault}: {str(error)[:80]}\n  {name} {options} {shown[:300]}", flush=True)
                (folder / f"fault-{len(faults)}-{name}").write_bytes(content)
        (folder / name).unlink()
    if not faults:
        shutil.rmtree(folder)
    print(f"{count:,} files, {len(faults)} kinds of fault")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
