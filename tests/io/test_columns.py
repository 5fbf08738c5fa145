"""Which columns of a table become what, on tables as other programs write them."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens import Distances, InputError, read
from geomlens.distances.neighbors import resolve_points
from geomlens.io import load, load_pairs
from geomlens.runtime.run import Run

pytestmark = pytest.mark.filterwarnings("error", "ignore:The edge values were ignored")

GENOMES = ["k12.fa", "o157.fa", "lt2.fa", "ty2.fa"]
APART = squareform([0.02, 0.17, 0.18, 0.16, 0.19, 0.01])
PLACES = list(itertools.product(range(4), repeat=2))
RING = [("ada", "bo"), ("bo", "cy"), ("cy", "di"), ("di", "ada"), ("ada", "cy")]


def lines(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (None, lambda a, b, d: (a, b, d, 1e-9 * d, f"{int(1000 - 4000 * d)}/1000")),
        (None, lambda a, b, d: ("run7", d, b, "ok", a)),
        ("p sim dist genome1 genome2", lambda a, b, d: (0.5, 1 - d, d, a, b)),
        ("n Query_file Ref_file Distance m", lambda a, b, d: (3, a, b, d, 9)),
        ("one other kmers apart p", lambda a, b, d: (a, b, "5/9", d, d / 2)),
    ],
)
def test_all_against_all_is_distances_wherever_its_columns_stand(read_text, header, row):
    rows = [row(GENOMES[i], GENOMES[j], APART[i, j]) for i, j in PLACES]
    found = read_text(lines([header.split(), *rows] if header else rows), "a.tsv")
    assert isinstance(found, Distances)
    assert np.array_equal(found.to_frame().loc[GENOMES, GENOMES], APART)


def test_one_query_against_many_references_is_a_star(read_text):
    mash = [(name, "new.fa", 0.1 * at, 0, "9/1000") for at, name in enumerate(GENOMES, 1)]
    fastani = [("new.fa", name, 99.5 - at, 1400 - at, 1500) for at, name in enumerate(GENOMES)]
    blast = [("new.fa", name, 91.5, 300, 4, 0, 1, 300, 5, 304, 1e-50, 412) for name in GENOMES]
    assert read_text(lines(mash)).lengths == pytest.approx([0.1, 0.2, 0.3, 0.4])
    assert read_text(lines(fastani), weights="complement").lengths.tolist() == [0.5, 1.5, 2.5, 3.5]
    assert read_text(lines(blast), weights="complement").lengths.tolist() == [8.5] * 4


def test_two_untitled_candidates_for_the_distance_are_asked_about(read_text):
    rows = [(0.5 + i / j, GENOMES[i], GENOMES[j], APART[i, j]) for i, j in PLACES if i < j]
    with pytest.raises(InputError, match=r"value_column=0 .*, value_column=3"):
        read_text(lines(rows))
    assert np.array_equal(read_text(lines(rows), value_column=3, weights="length"), APART)


@pytest.mark.parametrize("header", [[], [("subject", "predicate", "object")]])
def test_a_relation_between_the_ends_is_no_node(read_text, edges_of, header):
    rows = [(a, ["knows", "owes"][at % 2], b) for at, (a, b) in enumerate(RING)]
    assert set(edges_of(read_text(lines(header + rows)))) == {tuple(sorted(p)) for p in RING}


def test_a_relation_between_two_kinds_of_names_is_asked_about(read_text):
    rows = [(f"drug{at % 3}", ["binds", "blocks"][at % 2], f"P{at % 5}") for at in range(9)]
    with pytest.raises(InputError, match="source_column=0, target_column=2"):
        read_text(lines(rows))
    assert len(read_text(lines([("drug", "relation", "protein"), *rows]), header=True)) == 8


def test_a_title_within_another_is_still_a_header(read_text):
    header = ("Origin", "Destination", "Origin City", "Destination City", "Kind")
    assert len(read_text(lines([header, *((a, b, "x", "y", "z") for a, b in RING)], ","))) == 4


def test_numbered_contacts_after_a_time_are_found(read_text):
    pairs = [(1, 2), (1, 3), (2, 3), (1, 2), (3, 4), (2, 4), (4, 5)]
    text = lines((1000 + 20 * at, *pair) for at, pair in enumerate(pairs))
    assert read_text(text).names == tuple("12345")


def test_whole_number_measurements_are_points(read_text):
    rng = np.random.default_rng(0)
    for rows in (30, 2000):
        table = zip(*(rng.integers(low, low + 40, rows) for low in (55, 110, 60)), strict=True)
        points = read_text(lines([("pulse", "systolic", "diastolic"), *table]))
        assert points.coordinates.shape == (rows, 3)


def test_counts_and_classes_are_no_pairs():
    rng = np.random.default_rng(0)
    counts = rng.poisson(4, (60, 6))
    assert np.array_equal(read(counts).coordinates, counts)
    truth = rng.choice(list("abc"), 60)
    frame = pd.DataFrame(rng.normal(size=(60, 3)), columns=["m", "n", "q"])
    assert len(read(frame.assign(truth=truth, guess=np.roll(truth, 1)))) == 60
    genes = pd.DataFrame(
        {"gene": list("abcde"), "sample1": [9, 0, 4, 70, 3], "sample2": [1, 5, 8, 2, 60]}
    )
    assert read(genes, kind="points").names == tuple("abcde")


@pytest.mark.parametrize(
    "text",
    [
        "Id,Label\n0,Ada\n1,Bo\n2,Cy\n",
        "id,label,group\nada,ada,x\nbo,Bo B,x\ncy,cy,y\n",
        "Id,Label,timeset,Degree,closeness\n0,Ada,,2,0.5\n1,Bo,,1,0.3\n2,Cy,,1,0.3\n",
        "node,title\nn1,Ada\nn2,Bo\nn3,Cy\nn4,Di\n",
    ],
)
def test_a_table_of_nodes_has_no_edges(read_text, text):
    with pytest.raises(InputError, match="table of nodes"):
        read_text(text)


@pytest.mark.parametrize("text", ["a b c\nd e c\nf a e\n", "a b c d\nb c\nc d\nd\n"])
def test_rows_of_neighbors_are_asked_about(read_text, text):
    with pytest.raises(InputError, match='format="adjlist"'):
        read_text(text, "a.txt")
    assert len(read_text(text, "a.txt", format="adjlist").sources) >= 5


@pytest.mark.parametrize(
    ("name", "header", "leading"),
    [
        ("a.eigenvec", "", "7 {}"),
        ("a.txt", "", "7 {}"),
        ("a.txt", "#FID IID PC1 PC2 PC3\n", "7 {}"),
        ("a.mds", "FID IID SOL C1 C2 C3\n", "f{0} {0} 0"),
        ("a.shared", "label Group numOtus Otu1 Otu2 Otu3\n", "0.03 {} 3"),
        ("a.txt", "batch cluster name m n q\n", "2 5 {}"),
    ],
)
def test_bookkeeping_is_no_coordinate(read_text, name, header, leading):
    values = np.random.default_rng(0).random((4, 3)).round(3)
    rows = [(leading.format(sample), *row) for sample, row in zip("wxyz", values, strict=True)]
    points = read_text(header + lines(rows, " "), name)
    assert points.names == tuple("wxyz") and np.array_equal(points.coordinates, values)


def test_the_roles_of_columns_are_kept_and_inspected():
    graph = read(pd.DataFrame({"km": [1.0, 2], "to": ["b", "c"], "from": ["a", "b"], "by": "bus"}))
    roles = {"source": ["from"], "target": ["to"], "values": ["km"], "skipped": ["by"]}
    assert gl.inspect(graph).to_dict()["columns"] == roles


RATINGS = [(1, 1, 4), (1, 2, 2), (2, 1, 5), (2, 3, 1), (3, 3, 3), (3, 4, 3), (1, 4, 1)]


@pytest.mark.parametrize("header", [[], [("left_id", "right_id", "score")]])
def test_ids_that_may_be_two_sets_are_asked_about(read_text, header):
    text = lines(header + RATINGS)
    with pytest.raises(InputError, match=r"bipartite=True.*bipartite=False"):
        read_text(text)
    assert len(read_text(text, bipartite=False)) == 4
    graph = read_text(text, bipartite=True)
    assert len(graph) == len(graph.sources) == 7 and graph.names[:2] == ("left:1", "right:1")


def test_titles_and_order_settle_whether_ids_are_two_sets(read_text):
    assert len(read_text(lines([("userId", "movieId", "rating"), *RATINGS]))) == 7
    assert len(read_text("left_id,right_id\n1,2\n1,3\n2,3\n3,4\n")) == 4
    with pytest.raises(InputError, match="bipartite=True"):
        read_text("left_id,right_id\n1,2\n2,3\n3,1\n4,2\n")


def test_a_matrix_may_have_two_sets_on_its_axes(read_text, edges_of):
    expected = {("left:0", "right:2"): None, ("left:1", "right:0"): None}
    assert edges_of(read(sparse.csr_array([[0, 0, 1], [1, 0, 0]]), bipartite=True)) == expected
    assert edges_of(read_text(",x,y\nu,0,1\nv,0,0\n", bipartite=True)) == {
        ("left:u", "right:y"): None
    }
    assert len(read_text("% bip unweighted\n1 1\n1 2\n2 1\n")) == 4
    with pytest.raises(InputError, match="one set"):
        read_text("(a,b);", bipartite=True)


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [3, 1, 0, 4, 2]])
def test_an_id_with_its_data_set_is_one_name(order):
    titles = [
        "source_dataset_l",
        "unique_id_l",
        "source_dataset_r",
        "unique_id_r",
        "match_probability",
    ]
    rows = [("old", 1, "new", 2, 0.9), ("old", 2, "new", 1, 0.9), ("old", 1, "new", 1, 0.1)]
    found = gl.cluster(pd.DataFrame(rows, columns=titles).iloc[:, order], threshold=0.5).labels
    assert found["old:1"] == found["new:2"] != found["old:2"] == found["new:1"]


def test_ids_that_pandas_made_floats_are_still_pairs():
    frame = pd.DataFrame({"p": [0.9, 0.2], "q": 0.5, "r": 1.5, "id_l": [1.0, 2], "id_r": [2.0, 3]})
    assert read(frame).names == (1, 2, 3)


def test_a_family_is_part_of_a_name_only_where_ids_repeat(read_text):
    header = "FID1 IID1 FID2 IID2 PI_HAT\n"
    assert read_text(header + "f a g b 0.5\nf a g c 0.1\n").names == ("a", "b", "c")
    assert read_text(header + "f a g a 0.5\nf a g c 0.1\n").names == ("f:a", "g:a", "g:c")


def test_arcs_keep_their_direction_and_declared_ones_get_a_note(read_text):
    text = "target,source\nb,a\nb,c\nd,c\nc,d\n"
    graph = read_text(text)
    assert graph.names == ("a", "b", "c", "d") and graph.directions.tolist() == [1, -1, 0]
    assert read(graph, weights="ignore").directions.tolist() == [1, -1, 0]
    assert "direction" in read_text("Source,Target,Type\na,b,Directed\nb,c,Directed\n").notes[-1]
    names, first, second = load_pairs(pd.DataFrame({"child": ["x", "x"], "parent": ["y", "y"]}))
    assert [(names[u], names[v]) for u, v in zip(first, second, strict=True)] == [("x", "y")] * 2


def test_two_columns_are_pairs_where_pairs_are_wanted(saved):
    assert len(load_pairs(saved("0,1\n1,0\n"))[1]) == 2


COUNTS = np.array([[10, 0, 4], [8, 1, 5], [0, 9, 2], [1, 7, 7]])


@pytest.mark.parametrize("samples", [["gut", "skin", "oral"], ["30", "4", "17"]])
def test_a_count_table_gives_its_samples(read_text, samples):
    rows = [(f"otu{at}", *row, "k__Bacteria; p__x") for at, row in enumerate(COUNTS)]
    text = "# Constructed from biom file\n" + lines([("#OTU ID", *samples, "taxonomy"), *rows])
    points = read_text(text, "a.tsv")
    assert list(points.names) == samples and np.array_equal(points.coordinates, COUNTS.T)
    assert np.array_equal(read_text(text, "a.tsv", transpose=False).coordinates, COUNTS)


def test_any_table_can_be_transposed(read_text, edges_of):
    frame = pd.DataFrame(COUNTS, index=list("wxyz"), columns=list("abc"))
    for source in (frame, frame.reset_index()):
        points = read(source, transpose=True)
        assert points.names == tuple("abc") and points.columns == tuple("wxyz")
    assert np.array_equal(read(COUNTS + 0.5, transpose=True).coordinates, COUNTS.T + 0.5)
    assert len(read(np.array([[0, 1, 2, 3, 4], [1, 2, 3, 4, 0]]), transpose=True).sources) == 5
    rows = read_text("source,a,b\ntarget,b,c\n", transpose=True, header=False)
    assert set(edges_of(rows)) == {("a", "b"), ("b", "c")}


def test_metrics_for_counts_agree_with_scikit_bio():
    clr = pytest.importorskip("skbio.stats.composition").clr
    expected = {
        "hellinger": np.sqrt(COUNTS / COUNTS.sum(axis=1, keepdims=True)),
        "aitchison": clr(COUNTS + 1.0),
    }
    for metric, vectors in expected.items():
        points = read(COUNTS, kind="points", metric=metric, neighbors=0)
        with Run() as run:
            assert np.allclose(resolve_points(points, run), squareform(pdist(vectors)))
    assert "Added 1" in points.notes[-1]
    for values, message in ((COUNTS / 20, "share of zero"), (COUNTS - 1, "negative")):
        with pytest.raises(InputError, match=message):
            read(values, kind="points", metric="aitchison")


def test_members_and_their_groups_are_edges_only_on_request(read_text):
    text = "ada,red\nbo,red\ncy,blue\ndi,blue\ned,red\n"
    with pytest.raises(InputError, match=r'table of nodes.*kind="graph".*7 nodes and 5 edges'):
        read_text(text, header=False)


@pytest.mark.parametrize(
    "header",
    [
        "name type1 type2",
        "sample species_a species_b",
        "name_x name_y kind",
        "student course term",
        "id subject object",
    ],
)
def test_points_with_paired_titles_stay_points(header):
    rng, size = np.random.default_rng(0), 60
    first, second, third = header.split()
    names = [f"s{row}" for row in range(size)]
    classes = rng.choice(list("abcdefghijklmno" if "1" in header else "abc"), (2, size))
    frame = pd.DataFrame(
        {first: names, second: names if second == "name_y" else classes[0], third: classes[1]}
    )
    frame[["mass", "girth", "speed"]] = rng.integers(20, 200, (size, 3))
    assert read(frame).coordinates.shape == (size, 3)


def test_of_several_paired_titles_the_ends_are_those_that_vary(read_text):
    header = ("symbol_a", "symbol_b", "tax_id_a", "tax_id_b", "length_a", "length_b", "dist")
    rows = [(a, b, 9606, 10090, 300, 400, at + 0.5) for at, (a, b) in enumerate(RING)]
    graph = read_text(lines([header, *rows]))
    assert len(graph) == 4 and sorted(graph.lengths) == [0.5, 1.5, 2.5, 3.5, 4.5]


def test_pairs_beside_axes_are_asked_about(read_text):
    rows = [(a, b, at + 0.5, 1.5) for at, (a, b) in enumerate([*RING, ("di", "ed")])]
    with pytest.raises(InputError, match=r"'seller' and column 'buyer'.*kind=.points."):
        read_text(lines([("seller", "buyer", "x", "y"), *rows]))


@pytest.mark.parametrize(
    ("titles", "message"),
    [
        ("jaccard,n", "what the values titled 'jaccard' mean"),
        ("similarity,length", "several columns"),
    ],
)
def test_values_that_may_be_either_are_asked_about(read_text, titles, message):
    with pytest.raises(InputError, match=message):
        load(read_text(f"seq1,seq2,{titles}\na,b,0.9,70\na,c,0.8,60\nb,c,0.7,50\n"))


def test_only_counts_are_transposed_without_being_asked(read_text):
    assert len(read_text("#OTU ID\tSample1\tSample2\no\t1\t2\np\t3\t0\nq\t4\t4\n")) == 2
    assert len(read_text("feature_id,area,elev\n1,0.5,3.5\n2,0.7,1.5\n3,0.1,2.5\n")) == 3
    graph = read_text("#OTU ID\ta\tb\no\t1\t2\np\t3\t0\n", bipartite=True)
    assert graph.names == ("left:o", "left:p", "right:a", "right:b")


def test_cytoscapes_table_of_edges_is_refused_by_name(read_text):
    with pytest.raises(InputError, match="Cytoscape"):
        read_text(
            "SUID,name,shared name,shared interaction,w\n1,a (p) b,a (p) b,p,0.5\n2,b (p) c,b (p) "
            "c,p,1.5\n"
        )
