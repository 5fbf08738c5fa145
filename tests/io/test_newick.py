import io

import dendropy
import networkx as nx
import numpy as np
import pytest
import skbio
from scipy.spatial.distance import pdist, squareform

import geomlens as gl

NAMES = [
    "two words",
    "it's",
    'a "b"',
    "under_score",
    "[x]",
    "(y)",
    "a:b,c;",
    "007",
    "95",
    "é",
    "=1",
]


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.nwk", **options):
        (tmp_path / name).write_bytes(text.encode())
        return gl.read(tmp_path / name, **options)

    return read


@pytest.fixture(params=["fitted", "every node a point"])
def tree(request):
    if request.param == "fitted":
        matrix = squareform(pdist(np.random.default_rng(0).random((len(NAMES), 3))))
        return gl.fit_tree(gl.Distances(names=tuple(NAMES), matrix=matrix)).tree
    graph = nx.relabel_nodes(nx.path_graph(len(NAMES)), dict(enumerate(NAMES)))
    nx.set_edge_attributes(graph, 1e-7 / 3, "length")
    return gl.read(graph, kind="tree")


def table(tree):
    return [[tree.distance(first, second) for first in NAMES] for second in NAMES]


@pytest.mark.parametrize("tips", [False, True])
def test_every_reader_gets_the_names_and_distances_back(tree, tips, read):
    text = tree.to_newick(tips=tips)
    np.testing.assert_allclose(table(read(text)), table(tree), rtol=1e-14)

    root = skbio.TreeNode.read(io.StringIO(text), format="newick")
    found = [[root.find(first).distance(root.find(second)) for first in NAMES] for second in NAMES]
    np.testing.assert_allclose(found, table(tree), rtol=1e-12)
    assert not tips or {tip.name for tip in root.tips()} == set(NAMES)

    other = dendropy.Tree.get(data=text, schema="newick", suppress_internal_node_taxa=False)
    graph = nx.Graph()
    for node in filter(lambda node: node.parent_node, other.preorder_node_iter()):
        ends = (end.taxon.label if end.taxon else end for end in (node, node.parent_node))
        graph.add_edge(*ends, weight=node.edge_length)
    found = dict(nx.shortest_path_length(graph, weight="weight"))
    np.testing.assert_allclose([[found[a][b] for a in NAMES] for b in NAMES], table(tree))


@pytest.mark.parametrize(
    "text",
    [
        "((a:1,b_c:2):1,d:3);",
        "\ufeff[&R] ((a:1,b_c:2)[&&NHX:S=x]:1,d:3):0.5;\r\n",
        "(\r\n  (\r\n  a : 1.0 ,\r\n  'b_c':2e0\r\n  ):1,\r\n d:3\r\n)",
        "((a:1,b_c:2)95:1,d:3)100;",
        "((a:1,b_c:2)80.5/100:1,d:3);",
    ],
)
def test_files_as_programs_save_them(read, text):
    tree = read(text)
    assert tree.names == ("a", "b_c", "d")
    np.testing.assert_array_equal(squareform(tree.pairwise()), [3, 5, 6])
    assert ("support" in " ".join(tree.notes)) == ("100" in text)


def test_what_the_text_leaves_open_is_noted(read):
    assert read("((a,b),c);", "any.txt").distance("a", "c") == 3
    assert read("((a:5,b),c);", weights="ignore").distance("a", "c") == 3
    assert read("((1:1,2:1)0.95:1,(4:1,5:1)NA:1)/87;").names == ("1", "2", "4", "5")
    for clades in ("((a,b)Node1,c)root;", "((a:0.10,b:0.25)'g__X':0.5,c:0.5)'k__Y';"):
        assert read(clades).names == ("a", "b", "c") and "inner node" in read(clades).notes[0]
    assert read("((a)b)c;").names == ("c", "b", "a")
    with pytest.raises(gl.InputError, match="more names on its inner nodes"):
        read("(((a)b)c,d)e;")
    assert read("((a,b)Node1,c)95;", key="tips").names == ("a", "b", "c")
    assert read("((a,b)Node1,c)95;", key="all").names == ("95", "Node1", "a", "b", "c")
    assert read("(Homo sapiens:1,O'Neil:1);").names == ("Homo sapiens", "O'Neil")


def test_tips_without_a_name_are_numbered(read):
    tree = read("(a:1,:2,('':3,'tip 1':4):1);")
    assert tree.names == ("a", "_tip 1", "_tip 2", "tip 1") and "2 tips" in tree.notes[0]
    np.testing.assert_array_equal(squareform(tree.pairwise()), [3, 5, 6, 6, 7, 7])
    assert len(read("(,,(,));")) == 4


@pytest.mark.filterwarnings("ignore:No distance is negative")
def test_negative_branch_lengths_keep_the_distances(read):
    places = np.random.default_rng(0).normal(size=(30, 5))
    given = skbio.DistanceMatrix(squareform(pdist(places) ** 2))
    joined = skbio.tree.nj(given, neg_as_zero=False)
    tree = read(str(joined))
    assert tree.lengths.min() < 0 and "negative" in tree.notes[0]
    expected = joined.cophenet(tree.names).data
    assert read(tree.to_newick()).lengths.min() == tree.lengths.min()
    np.testing.assert_allclose(tree.pairwise(), expected, atol=1e-12)
    np.testing.assert_allclose(gl.read(tree, kind="distances"), expected.clip(0), atol=1e-12)
    assert not gl.inspect(tree).is_metric
    with pytest.warns(gl.GeomlensWarning) as caught:
        embedding = gl.embed_tree(tree)
    assert "laid out as zero" in str(caught[0].message)
    assert embedding.additive_distortion == pytest.approx(
        abs(embedding.pairwise() - expected).max()
    )


def test_a_path_of_negative_length_is_no_distance(read):
    with pytest.warns(gl.GeomlensWarning, match="1 path of negative length"):
        found = read("(a:-2,b:1,c:5);", kind="distances")
    np.testing.assert_array_equal(squareform(found.matrix), [0, 3, 6])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("((a:1,b:2):1,c", "cut off"),
        ("(a:1,b:2));", r"line 1, character 10: '\)' cannot stand here"),
        ("(a:1,\n'b:2);", "line 2, character 1"),
        ("(a:1,b:x);", "'x' is not a branch length"),
        ("(a:1,b:inf);", "not a branch length"),
        ("(a:1,b);", "'b' has no length"),
        ("(a,b);(a,b);", "one tree"),
        ("(a,(b,a));", "2 tips are named 'a'"),
        ("(a:0,5,b:1,25);", "no length"),
        ("a b", "no Newick tree"),
    ],
)
@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
def test_damage_gets_a_message(read, text, message):
    with pytest.raises(gl.InputError, match=f"a.nwk.*{message}"):
        read(text)


def test_a_path_of_100000_nodes_is_written_and_read(tmp_path):
    path = gl.read(np.c_[np.arange(99_999), np.arange(1, 100_000)], kind="tree")
    gl.write(path, tmp_path / "path.nwk.gz")
    again = gl.read(tmp_path / "path.nwk.gz")
    assert again.distance("0", "99999") == 99_999 == len(again.to_networkx().edges)


def test_other_calls_take_a_tree_by_its_distances(read, shared):
    assert read("((a:1,b:2):1,c:3);", kind="distances").matrix[0].tolist() == [0, 3, 5]
    file = shared / "data/formats/mp100.nj.nwk"
    assert (gl.inspect(file).kind, gl.inspect(file).nodes) == ("tree", 100)
    assert gl.fit_tree(file).distortion < 1e-9
