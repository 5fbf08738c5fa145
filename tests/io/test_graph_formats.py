import gzip
import struct
import sys

import networkx as nx
import numpy as np
import pytest

import geomlens as gl
from geomlens import InputError, read

ROADS = {("Bern", "Zürich"): 95.5, ("Basel", "Bern"): 1e-05, ("Basel", "Zürich"): 74.0}
GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}</graphml>'
PAJEK = '% by hand\n*Network n\n*Vertices 4\n1 "St Mary\'s" 0.1 0.2\n2 b\n3 "c"\n4 d\n'
CORNERS = "0 0 0\n3 0 0\n0 4 0\n3 4 0\n"
VERTICES = "".join(f"v {corner}\n" for corner in CORNERS.splitlines())
PLY = (
    "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\n"
    "property float z\nelement face 2\nproperty list uchar int vertex_indices\nend_header\n"
)
FACES = "3 0 1 2\n3 1 3 2\n"


def roads(title):
    graph = nx.Graph([(*pair, {title: km, "lanes": 2}) for pair, km in ROADS.items()])
    graph.add_node("Chur")
    return graph


@pytest.mark.parametrize("format", ["graphml", "gexf", "gml"])
def test_graph_files_follow_the_rules_of_edge_lists(tmp_path, saved, edges_of, format):
    path, write = tmp_path / f"roads.{format}", getattr(nx, f"write_{format}")
    write(roads("length"), path)
    for source in (path, saved(gzip.compress(path.read_bytes()), "unnamed")):
        graph = read(source)
        assert edges_of(graph) == ROADS and graph.names[-1] == "Chur"
    assert set(edges_of(read(path, value_column="lanes", weights="length")).values()) == {2}
    write(roads("weight"), path)
    assert read(path).lengths is None
    assert gl.io.load(path, purpose="lengths").lengths.max() == 95.5


def test_gml_takes_repeats_bare_exponents_and_unicode(read_text, edges_of):
    nodes = 'node [ id 1000000000000 label "é 1e5" ] node [ id 2 label "b" ]'
    edge = "edge [ source 2 target 1000000000000 length 2e-3 ]"
    graph = read_text(f"graph [ {nodes} {edge} {edge} ]", "a.gml")
    assert edges_of(graph) == {("b", "é 1e5"): 0.002}


def test_graphml_defaults_fill_in_and_repeated_labels_do_not_merge(read_text, edges_of):
    keys = (
        '<key id="w" for="edge" attr.name="length" attr.type="double"><default>7</default></key>'
        '<key id="l" for="node" attr.name="label" attr.type="string"/>'
    )
    nodes = "".join(f'<node id="{n}"><data key="l">same</data></node>' for n in "ab")
    text = GRAPHML.format(f'{keys}<graph>{nodes}<edge source="a" target="b"/></graph>')
    assert edges_of(read_text(text, "a.xml")) == {("a", "b"): 7}


@pytest.mark.parametrize(
    "edges",
    [
        "*Arcs\n*Edges\n1 2\n2 3 c Red\n",
        '*Arcs :1 "likes"\n1 2\n2 1\n*Edges\n3 2\n*Partition p\n*Vertices 4\n1\n1\n2\n2\n',
        "*Edgeslist\n2 1 3\n",
        "*Matrix\n0 1 0 0\n1 0 1 0\n0 1 0 0\n0 0 0 0\n",
    ],
)
def test_pajek_sections_give_the_same_graph(read_text, edges_of, edges):
    graph = read_text(PAJEK + edges, "a.net")
    assert graph.names == ("St Mary's", "b", "c", "d")
    assert set(edges_of(graph)) == {("St Mary's", "b"), ("b", "c")}


def test_pajek_agrees_with_what_networkx_writes(tmp_path, edges_of):
    nx.write_pajek(nx.Graph([(*pair, {"weight": x}) for pair, x in ROADS.items()]), tmp_path / "a")
    assert edges_of(read(tmp_path / "a", weights="length")) == ROADS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "from,to,w\n1,2,4\n2,3,1\n1,3,-2\n"),
        ("a.net", "*Vertices 3\n*Arcs\n1 2 2\n2 1 2\n2 3 1\n1 3 -2\n"),
        ("a.mtx", "3 3 3\n1 2 4\n2 3 1\n1 3 -2\n"),
        (
            "a.gml",
            "graph [ node [ id 1 ] node [ id 2 ] node [ id 3 ] edge [ source 1 target 2 value 4 ] "
            "edge [ source 2 target 3 value 1 ] edge [ source 1 target 3 value -2 ] ]",
        ),
    ],
)
def test_edge_values_reach_clustering_as_scores(saved, name, text):
    from geomlens.io.signed import load_signed

    assert load_signed(saved(text, name)).scores.tolist() == [4, -2, 1]


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3\n",
        "% from a repository\n3 3 2\n1 2\n2 3\n",
        "%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n\n3 2\n",
        "%%MatrixMarket matrix coordinate pattern general\n1 2\n2 3\n",
        "1 2 1\n2 3 1\n2 1 1\n",
        "1,2\n2,3\n",
    ],
)
def test_mtx_files_that_bend_the_format(read_text, edges_of, text):
    assert set(edges_of(read_text(text, "a.mtx", weights="ignore"))) == {("1", "2"), ("2", "3")}


def stl():
    corners = np.array(CORNERS.split(), float).reshape(4, 3)
    faces = [(0, 0, 1, *corners[face].ravel(), 0) for face in ([0, 1, 2], [1, 3, 2])]
    return bytes(80) + struct.pack("<I", 2) + b"".join(struct.pack("<12fH", *f) for f in faces)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.obj", VERTICES + "f 1 2 3\nf -3 -1 -2\n"),
        ("a.obj", f"mtllib m\n{VERTICES}vt 0 0\nvt 1 1\nf 1/1 2/1 3/1\nusemtl b\nf 2/2 4/2 3/2\n"),
        ("a.obj", VERTICES + "f 1 2 4 3\n"),
        ("a.off", f"OFF\n# two faces\n4 2 0\n{CORNERS}{FACES}"),
        ("a.ply", (PLY + CORNERS + FACES).replace("\n", "\r\n")),
        ("a.stl", stl()),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_a_mesh_is_one_graph_with_euclidean_lengths(read_text, name, content):
    pytest.importorskip("trimesh")
    graph = read_text(content, name)
    assert len(graph) == 4 and sorted(graph.lengths) == [3, 3, 4, 4, 5]
    assert read_text(content, name, kind="points").coordinates.sum() == 14


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.graphml", GRAPHML.format('<graph><edge source="a"/></graph>'), "lacks its source"),
        ("a.graphml", GRAPHML.format(2 * '<graph><edge source="a" target="b"/></graph>'), "1 of"),
        ("a.net", PAJEK + "*Edges\n1 5\n", "line 9: '5' is not a node from 1 to 4"),
        ("a.net", PAJEK + "*Edges\n1 2 1O\n", "line 9: '1O' is not a number"),
        ("a.net", PAJEK + "*Matrix\n0 1 1\n", "3 entries"),
        ("a.net", PAJEK + PAJEK, "second network"),
        ("a.mtx", "3 3 5\n1 2 1\n2 3 1\n", "format=.text."),
        ("a.mtx", "3 3 5\n1 2\n2 3\n", "5 entries, and has 2"),
        ("a.mtx", "3 3 2\n1 2 0,5\n2 3 1\n", "line 2.*decimal points"),
        ("a.obj", VERTICES + "f 0 1 2\n", "no vertex or face"),
        ("a.obj", VERTICES + "f 1 2 1000000000000\n", "mesh"),
        ("a.off", f"OFF\n4 3 0\n{CORNERS}{FACES}", "claims 7"),
        ("a.ply", PLY + CORNERS + FACES[:8], "claims 6"),
    ],
    ids=lambda value: value[:12],
)
def test_faults_that_libraries_pass_over_are_refused(read_text, name, text, message):
    if name[2:] in ("obj", "off", "ply"):
        pytest.importorskip("trimesh")
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_text(text, name)


@pytest.mark.parametrize(
    ("name", "module"),
    [("a.obj", "trimesh"), ("a.xlsx", "openpyxl"), ("a.h5ad", "h5py")],
)
def test_a_missing_library_comes_with_its_install_command(read_text, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {module.split('.')[0]}$"):
        read_text("x", name)


@pytest.mark.filterwarnings("ignore:The edge values were ignored")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("graphs/bunny.obj", "a graph of 1,839 nodes and 5,511 edges with lengths"),
        ("formats/quakers-network.graphml", "a graph of 96 nodes and 162 edges"),
        ("formats/USAir97.net", "a graph of 332 nodes and 2,126 edges"),
        ("formats/relationships.parquet", "a graph of 41 nodes and 102 edges"),
        ("formats/krumsiek11.h5ad", "640 points in 11 dimensions"),
    ],
)
def test_public_files_have_their_published_counts(shared, name, expected):
    assert str(read(shared / "data" / name)) == expected
