"""Damage small files at random: each must give sound data or an InputError, and give it quickly.

python benchmarks/fuzz_readers.py [CPU_SECONDS [SEED]] prints each kind of fault once, and exits
with 1 if there was any. After a crash, the file is still in the folder that the first line names.
"""

import io
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

import geomlens as gl
from geomlens.io import load_as_given
from geomlens.io.signed import load_signed

TEXTS = {
    "edges.csv": "Roads\nsource,target,length\n-,-,km\na,b,1.5\nb,c,2\nc,d,3\n",
    "edges.txt": "# comment\n1 2 -1\n2 3 1\n3 4 1\n4 1 1\n",
    "matrix.csv": ";a;b;c\na;0;1,5;2\nb;1,5;0;3\nc;2;3;0\n",
    "triangle.txt": "a b c d\nb 1\nc 2 3\nd 4 5 6\n",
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
}
PIECES = [
    *"\n\n\t ,;|\"'#%*-+.():[]019a\0\r\u00b2\u0663\u00a0\x0c",
    *("NA", "nan", "inf", "1e308", "1e-320", "1e999", "1,5", "9" * 12, "9" * 30, "9" * 5000),
]
OPTIONS = [
    *[{}] * 8,
    *({"kind": kind} for kind in ("graph", "distances", "points", "tree")),
    *({"weights": weights} for weights in ("length", "similarity", "ignore")),
    *({"format": format} for format in ("phylip", "pajek", "mtx", "csv")),
    {"header": True},
    {"header": False},
    {"for_repair": True},
    {"metric": "great-circle"},
    {"value_column": "3"},
    {"source_column": "2", "target_column": "1"},
    None,
]


def samples():
    found = {name: text.encode() for name, text in TEXTS.items()}
    matrix = scipy.sparse.csc_array([[0, 2.0, 0], [2, 0, 3], [0, 3, 0]])
    for name, save in {
        "graph.mat": lambda stream: scipy.io.savemat(stream, {"P": {"A": matrix, "n": "x"}}),
        "matrix.npy": lambda stream: np.save(stream, matrix.toarray()),
    }.items():
        save(stream := io.BytesIO())
        found[name] = stream.getvalue()
    return found


def damaged(content, rng):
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


def check(path, options):
    """Read the file, as scores if there are no options, and check what kernels rely on."""
    start = time.process_time()
    try:
        data = load_signed(path) if options is None else load_as_given(path, **options)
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


def main(seconds=120, seed=0):
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)
    rng, files, faults, count = random.Random(seed), list(samples().items()), set(), 0
    print(folder := Path(tempfile.mkdtemp()), flush=True)
    while time.process_time() < seconds:
        name, content = rng.choice(files)
        content, options = damaged(content, rng), rng.choice(OPTIONS)
        (folder / name).write_bytes(content)
        count += 1
        try:
            check(folder / name, options)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = ([f for f in frames if "geomlens" in Path(f.filename).parts] or frames)[-1]
            if (fault := f"{type(error).__name__} in {place.name}:{place.lineno}") not in faults:
                faults.add(fault)
                shown = re.sub(rb"9{99,}", b"<5000 nines>", content)[:400]
                print(f"{fault}: {str(error)[:80]}\n  {name} {options} {shown}", flush=True)
        (folder / name).unlink()
    shutil.rmtree(folder)
    print(f"{count:,} files, {len(faults)} kinds of fault")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
