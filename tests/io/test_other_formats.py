"""NEXUS, MEGA, PLINK, TSPLIB, DIMACS, METIS, lists of neighbors, JSON, word vectors and BIOM."""

import io
import json
import random
import warnings
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from geomlens import GeomlensWarning, InputError, read, write

pytestmark = pytest.mark.filterwarnings("error", "ignore:The edge values were ignored")

MATRIX = squareform([3.0, 4, 7, 5, 6, 8])
NEXUS = "#NEXUS [a [nested; comment]]\nBEGIN TAXA; TAXLABELS [1] a 'b b' c_c 'd''s'; END;\n"
TAXA = ("a", "b b", "c_c", "d's")
TSP = "NAME : x\nTYPE : TSP\nDIMENSION : {}\nEDGE_WEIGHT_TYPE : {}\n"
MEGA = "#mega\n!Title: x;\n!Format DataType=Distance DataFormat={};\n[1] #a\n#b_{{g1}}\n#c\n#d\n"
SAMPLES = {
    "a.nex": NEXUS + "begin distances; format nolabels; matrix 0 3 0 4 5 0 7 6 8 0; end;",
    "b.nex": NEXUS + "begin trees; translate 1 a, 2 b; tree t = [&R] (1:1,(2:1,c:2):1); end;",
    "a.meg": MEGA.format("LowerLeft") + "[1]\n[2] 3\n[3] 4 5\n[4] 7 6 8\n",
    "a.tsp": TSP.format(3, "EUC_2D") + "NODE_COORD_SECTION\n1 0 0\n2 1 1\n3 3 4\nEOF\n",
    "a.gr": "c roads\np sp 4 3\na 1 2 5\na 2 1 5\nc more\na 2 3 7\n",
    "a.graph": "% c\n4 2 011\n9 2 5\n9 1 5 3 7\n9 2 7\n9\n",
    "a.sif": "a b\tpp\tc\td\ne\n",
    "a.json": '{"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": 0, "target": 1}]}',
    "a.edgelist": "a b {}\nb c {'weight': np.float64(2.5), 'by': 'x y'}\n",
    "a.vec": '3 2\n" 0.5 1\n# 2.5 3\n, 4 5.5\n',
}


@pytest.mark.parametrize(
    "block",
    [
        "format triangle = upper nodiagonal; matrix a 3 4 7 'b b' 5 6 c_c 8 'd''s'",
        "dimensions ntax=4; format labels=no triangle=both; matrix 0 3 4 7 3 0 5 6 4 5 0 8 7 6 8 0",
        "format interleave; matrix\na 0\n'b b' 3 0\nc_c 4 5\n'd''s' 7 6\n\nc_c 0\n'd''s' 8 0\n",
    ],
)
def test_nexus_distances_in_each_layout(read_text, block):
    found = read_text(f"{NEXUS}Begin Distances; {block}; End;", "a.txt")
    assert found.names == TAXA and np.array_equal(found, MATRIX)


def test_nexus_trees_agree_with_dendropy(saved):
    dendropy = pytest.importorskip("dendropy")
    trees = dendropy.TreeList.get(
        data="((a:1,'b b':2):3,c:4);((a:1,c:2):3,'b b':4);", schema="newick"
    )
    trees[0].label, trees[1].label = "one", "two"
    path = saved(
        trees.as_string("nexus", translate_tree_taxa=True, preserve_spaces=True), "a.trees"
    )
    with pytest.raises(InputError, match="'one', 'two'"):
        read(path)
    assert [read(path, key=key).distance("a", "b b") for key in ("one", "two")] == [3, 8]


def test_nexus_with_both_gives_the_distances_unless_a_tree_is_asked_for(read_text):
    text = SAMPLES["a.nex"] + SAMPLES["b.nex"].removeprefix(NEXUS)
    assert read_text(text).kind == "distances" and read_text(text, kind="tree").kind == "tree"


def test_mega_in_either_triangle(read_text):
    upper = MEGA.format("UpperRight") + "[1] 3 4 7\n[2] [0.1] 5 6\n[3] 8\n[4]\n"
    for text in (SAMPLES["a.meg"], upper):
        found = read_text(text)
        assert found.names == tuple("abcd") and np.array_equal(found, MATRIX)


@pytest.mark.parametrize(
    "text",
    [
        "3\n4\t5\n7\t6\t8\n",
        "0 3 4 7\n3 0 5 6\n4 5 0 8\n7 6 8 0\n",
        "0 0 0 0\n3 0 0 0\n4 5 0 0\n7 6 8 0\n",
    ],
)
def test_plink_takes_its_names_from_the_id_file(saved, text):
    saved("f\ta\nf\tb\ng\tc\ng\td\n", "x.dist.id")
    found = read(saved(text, "x.dist"))
    assert found.names == tuple("abcd") and np.array_equal(found, MATRIX)


def test_plinks_similarities_are_told_by_their_ending(saved):
    saved("#FID\tIID\nf\t1\ng\t1\ng\t2\n", "x.mibs.id")
    with pytest.raises(InputError, match="similarities"):
        read(path := saved("0.75\n0.5\t0.25\n", "x.mibs"))
    found = read(path, weights="complement")
    assert found.names == ("f:1", "g:1", "g:2") and found.matrix[0, 1] == 0.25


def test_mash_triangle_indents_its_count(read_text):
    assert np.array_equal(read_text("\t4\na\nb\t3\nc\t4\t5\nd\t7\t6\t8\n"), MATRIX)


@pytest.mark.parametrize(
    ("layout", "values"),
    [
        ("UPPER_ROW", "3 4 7 5\n6 8"),
        ("LOWER_COL", "3 4 7 5 6 8"),
        ("LOWER_DIAG_ROW", "0 3 0 4 5 0 7 6 8 0"),
        ("UPPER_DIAG_COL", "0 3 0 4 5 0 7 6 8 0"),
        ("FULL_MATRIX", "9999 3 4 7 3 9999 5 6 4 5 9999 8 7 6 8 9999"),
    ],
)
def test_tsplib_explicit_matrices(read_text, layout, values):
    text = (
        TSP.format(4, "EXPLICIT") + f"EDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n{values}"
    )
    assert np.array_equal(read_text(text), MATRIX)


@pytest.mark.parametrize(
    ("rule", "second", "expected"),
    [
        ("EUC_2D", "1.5 2", 3),
        ("CEIL_2D", "1 1", 2),
        ("MAN_2D", "1.2 2.2", 3),
        ("MAX_2D", "1 7", 7),
        ("ATT", "10 0", 4),
        # One and a half degrees of the equator, on a sphere of 6,378.388 km, are 166.99 km.
        ("GEO", "0 1.30", 167),
    ],
)
def test_tsplib_rounds_as_its_standard_does(read_text, rule, second, expected):
    text = TSP.format(2, rule) + f"NODE_COORD_SECTION\n1 0 0\n2 {second}\n"
    assert read_text(text).matrix[0, 1] == expected
    assert read_text(text, kind="points").coordinates.shape == (2, 2)


@pytest.mark.parametrize(("name", "options"), [("a.gr", {}), ("a.graph", {"weights": "length"})])
def test_dimacs_and_metis_keep_values_and_lone_nodes(read_text, edges_of, name, options):
    graph = read_text(SAMPLES[name], name, **options)
    assert len(graph) == 4 and edges_of(graph) == {("1", "2"): 5, ("2", "3"): 7}


def metis(graph, path):
    rows = (" ".join(map(str, graph[node])) for node in sorted(graph))
    path.write_text(f"{len(graph)} {graph.size()}\n" + "\n".join(rows) + "\n")


def dimacs(problem, mark):
    def save(graph, path):
        rows = "".join(f"{mark}{u} {v}\n" for u, v in graph.edges)
        path.write_text(f"c x\np {problem} {len(graph)} {graph.size()}\n{rows}")

    return save


def as_json(convert):
    return lambda graph, path: path.write_text(json.dumps(convert(graph)))


@pytest.mark.parametrize(
    "save",
    [
        metis,
        dimacs("edge", "e "),
        dimacs("tw", ""),
        nx.write_adjlist,
        nx.write_edgelist,
        as_json(nx.node_link_data),
        as_json(nx.cytoscape_data),
    ],
)
def test_a_graph_is_told_by_its_content_alone(tmp_path, edges_of, save):
    for seed in range(5):
        graph = nx.relabel_nodes(nx.gnm_random_graph(12, 20, seed), lambda node: node + 1)
        nx.set_edge_attributes(graph, 2, "weight")
        save(graph, tmp_path / "graph")
        found = set(edges_of(read(tmp_path / "graph")))
        assert found == {tuple(sorted(map(str, edge))) for edge in graph.edges}


def test_an_edge_list_may_end_in_graph_or_start_with_p(read_text):
    assert len(read_text("4 4\n1 2\n2 3\n3 4\n4 1\n", "a.graph").sources) == 4
    assert read_text("p q 1 2\nq r 3 4\nr p 5 7\nr s 1 1\n", "a.txt").names == tuple("pqrs")


def test_lines_of_names(read_text, edges_of):
    graph = read_text(SAMPLES["a.sif"], "a.sif")
    assert graph.names == ("a b", "c", "d", "e") and len(graph.sources) == 2
    assert len(read_text("a: b, C#\nb: C#\nd:\n", format="adjlist").sources) == 3
    assert read_text(SAMPLES["a.edgelist"]).values[1] == 2.5
    assert read_text("(0, 0) (0, 1) {'length': 2}\n", kind="graph").names == ("(0, 0)", "(0, 1)")
    points = read_text(SAMPLES["a.vec"], "vectors.txt")
    assert points.names == ('"', "#", ",") and points.coordinates[2].tolist() == [4, 5.5]


def test_links_give_ids_before_places(read_text, edges_of):
    links = [{"source": 0, "target": 1}]
    by_id = {"nodes": [{"id": 2}, {"id": 1}, {"id": 0}], "links": links}
    by_place = {"nodes": [{"name": "1"}, {"name": "x"}, {"name": "0"}], "links": links}
    assert set(edges_of(read_text(json.dumps(by_id)))) == {("0", "1")}
    assert set(edges_of(read_text(json.dumps(by_place)))) == {("1", "x")}


def test_biom_agrees_with_its_library(tmp_path):
    biom, h5py = pytest.importorskip("biom"), pytest.importorskip("h5py")
    counts, sites = np.array([[0, 3.0], [5, 0], [1, 2]]), [{"site": "gut"}, {"site": "skin"}]
    table = biom.Table(counts, ["o1", "o2", "o3"], ["s1", "sé"], sample_metadata=sites)
    (tmp_path / "1.biom").write_text(table.to_json("test"))
    with h5py.File(tmp_path / "2.biom", "w") as root:
        table.to_hdf5(root, "test")
    for name in ("1.biom", "2.biom"):
        points = read(tmp_path / name, format="biom")
        assert np.array_equal(points.coordinates, counts.T)
        assert points.attributes["site"].to_dict() == {"s1": "gut", "sé": "skin"}
        assert read(tmp_path / name, transpose=False).names == ("o1", "o2", "o3")


def test_a_condensed_vector_is_distances_when_declared():
    vector = pdist(np.random.default_rng(0).normal(size=(5, 2)))
    for source in (vector, vector.tolist()):
        assert np.array_equal(read(source, kind="distances"), squareform(vector))
    with pytest.raises(InputError, match="6 for 4 points, or 10 for 5"):
        read(vector[:-1], kind="distances")


def test_an_igraph_graph_keeps_names_and_values(edges_of):
    graph = pytest.importorskip("igraph").Graph(3, [(0, 1), (2, 1)], directed=True)
    assert read(graph).names == (0, 1, 2) and "direction" in read(graph).notes[0]
    graph.vs["name"], graph.es["length"] = list("abc"), [2, 3]
    assert edges_of(read(graph)) == {("a", "b"): 2, ("b", "c"): 3}


def test_a_scikit_bio_tree_has_the_same_paths():
    tree = pytest.importorskip("skbio").TreeNode.read(io.StringIO("((a:1,b_b:2)95:3,(c:4,d:5):6);"))
    expected, found = tree.tip_tip_distances(), read(tree)
    assert found.names == expected.ids and np.array_equal(found.pairwise(), expected.data)


def test_a_branch_at_the_root_may_lack_its_length(read_text):
    assert read_text("((a:1,b:2),(c:1,d:1):4);").distance("a", "c") == 6


GEXF = (
    '<gexf xmlns="http://{}" version="1.3"><graph><nodes><node id="a"/>'
    '<node id="b"/><node id="c"/></nodes><edges>{}</edges></graph></gexf>'
)


@pytest.mark.parametrize("space", ["www.gexf.net/1.3", "gexf.net/1.3", "gexf.net/1.2"])
def test_gexf_has_a_default_weight_and_mixed_edges(read_text, space):
    edges = '<edge source="a" target="b" weight="3" type="directed"/><edge source="b" target="c"/>'
    assert read_text(GEXF.format(space, edges), weights="length").lengths.tolist() == [3, 1]


def test_graphml_has_defaults_for_all_and_mixed_edges(read_text):
    text = (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="d" attr.name="cost" '
        'attr.type="int"><default>4</default></key><graph edgedefault="directed">'
        '<edge source="a" target="b" directed="false"/><edge source="b" target="c">'
        '<data key="d">9</data></edge></graph></graphml>'
    )
    graph = read_text(text)
    assert graph.lengths.tolist() == [4, 9] and "direction" in graph.notes[0]


def test_gml_may_hold_infinities(read_text):
    nodes = 'node [ id 0 x -Inf label "Inf" ] node [ id 1 y NaN label "b"]'
    assert read_text(f"graph [ {nodes} edge [ source 0 target 1 ] ]").names == ("Inf", "b")


def test_matlab_7_3_text_is_no_matrix(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.mat", "w", userblock_size=512) as root:
        root["d"], root["names"] = MATRIX, np.full((5, 4), 97, np.uint16)
        root["names"].attrs["MATLAB_class"] = np.bytes_("char")
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3" + (tmp_path / "a.mat").read_bytes()[10:])
    assert np.array_equal(read(tmp_path / "a.mat"), MATRIX)


def test_long_phylip_names_get_a_note_and_a_strict_form(tmp_path):
    names = ["Escherichia_coli", "Escherichia_albertii", "Salmonella(1)", "d"]
    data = replace(read(MATRIX), names=tuple(names))
    with pytest.warns(GeomlensWarning, match="strict_phylip=True"):
        write(data, tmp_path / "a.phy")
    with pytest.warns(GeomlensWarning, match="Changed 3 names"):
        write(data, tmp_path / "a.phy", strict_phylip=True)
    rows = (tmp_path / "a.phy").read_text().splitlines()[1:]
    assert [row[:10] for row in rows] == ["Escheric~1", "Escheric~2", "Salmonella", "d".ljust(10)]
    assert np.array_equal([list(map(float, row[10:].split())) for row in rows], MATRIX)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "dl n = 3\nformat = edgelist1\ndata:\n1 2\n", "UCINET DL"),
        ("a.txt", ">a\nACGT\n>b\nACGA\n", "FASTA"),
        ("a.qza", "PK\x03\x04", "qiime tools export"),
        ("a.txt", "p cnf 2 1\n1 -2 0\n", "formula"),
        ("a.txt", '{"a": 1}\n{"a": 2}\n', "JSON Lines"),
        ("a.txt", NEXUS + "begin data; matrix a ACGT; end;", "Alignments"),
        ("a.meg", "#mega\n!Format DataType=DNA;\n#a ACGT\n", "sequences"),
        ("a.meg", SAMPLES["a.meg"][:-3], "5 numbers"),
        ("a.nex", SAMPLES["a.nex"].replace(" 8 ", " "), "do not fit"),
        ("a.tsp", SAMPLES["a.tsp"].replace("3 3 4\n", ""), "each of its 3 nodes"),
        ("a.gr", "p tw 3 3\n1 2\n2 3\n", "counts 3 edges, and lists 2"),
        ("a.gr", "p tw 3 2\n1 2\n2 x\n", "line 3"),
        ("a.gr", f"p tw {10**12} 1\n1 2\n", "claims"),
        ("a.graph", "3 2\n2\n1 3\n1\n", "only one of its ends"),
        ("a.json", SAMPLES["a.json"].replace(": 1}", ": 2}"), "'2', which is not among the nodes"),
        ("a.vec", "3 4\na 0.1 2 3 4\n", "1 word"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_not_read_is_refused_by_name_or_cause(read_text, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_text(text, name)


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_is_refused_with_a_message_or_read(read_text, name):
    whole, rng, outcomes = SAMPLES[name], random.Random(0), set()
    for trial in range(80):
        at = rng.randrange(len(whole))
        rest = rng.choice([*" \n;'[]=-09x", ""]) + whole[at + 1 :] if trial % 4 else ""
        try:
            with warnings.catch_warnings(action="ignore", category=GeomlensWarning):
                outcomes.add(len(read_text(whole[:at] + rest, name)) > 0)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("formats/galFiltered.sif", "a graph of 330 nodes and 358 edges"),
        ("formats/Mdb.csv", "distances between 5 points"),
        ("formats/lee_fasttext.vec", "1,762 points in 10 dimensions"),
        ("formats/gr17.tsp", "distances between 17 points"),
        ("formats/berlin52.tsp", "distances between 52 points"),
        ("formats/miserables.json", "a graph of 77 nodes and 254 edges"),
        ("formats/ex005.gr", "a graph of 377 nodes and 597 edges"),
        ("formats/4elt.graph.gz", "a graph of 15,606 nodes and 45,878 edges"),
        ("formats/RAxML_distances.Wang.nxs", "distances between 28 points"),
        ("formats/rich_sparse_otu_table_hdf5.biom", "6 points in 5 dimensions"),
    ],
)
def test_public_files_have_their_published_counts(shared, name, expected):
    assert str(read(shared / "data" / name)) == expected
