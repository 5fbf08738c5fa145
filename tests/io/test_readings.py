"""Layouts that other programs write: each is read right, asked about, or refused by its cause."""

import json
import warnings
from contextlib import suppress

import numpy as np
import pytest

import geomlens as gl
from geomlens import InputError, read
from geomlens.io.attributes import read_attributes

pytestmark = pytest.mark.filterwarnings("error")

EDGES = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3), (1, 4)]
RNG = np.random.default_rng(0)
CLOUD = RNG.normal(size=(40, 3)).round(3).tolist()


def edges(row):
    return "".join(row.format(*pair, at=at) + "\n" for at, pair in enumerate(EDGES))


def cloud(row):
    return "".join(row.format(*xyz, at=at, odd=at % 2) + "\n" for at, xyz in enumerate(CLOUD))


@pytest.mark.parametrize(
    "text",
    [
        edges("{}, {}"),
        edges("{},\t{}"),
        edges("sp|P{}|x sp|P{}|x 0.{at}5"),
        "8\n" + edges("{} {} 1"),
        "6\n8\n" + edges("{} {}"),
        "6 8\n" + edges("{} {} 2.5"),
        "# Nodes: 6 Edges: 8\n# FromNodeId\tToNodeId\n" + edges("{}\t{}"),
        '"","V1","V2"\n' + edges('"{at}",{},{}'),
        "link,from_node,to_node_id,lanes,kind\n" + edges("{at},130{},130{},2,road"),
        "Enzyme,Substrate\n" + edges("P{}7,P{}7"),
        "a,b,cost,note\n" + edges("n{},n{},1{at},$ 4.50").replace("$ 4.50", "\\N", 1),
    ],
)
def test_edge_lists(read_text, text):
    assert str(read_text(text, "a.txt")).startswith("a graph of 6 nodes and 8 edges")


@pytest.mark.parametrize(
    "text",
    [
        "rownames,mass,girth,tilt\n" + cloud("{at},{},{},{}"),
        "step,mass,girth,tilt,age\n" + cloud("{at},{},{},{},< 2{odd} yrs"),
        "# seed 4\n#  mass girth tilt\n" + cloud("{} {} {}"),
        "40\n" + cloud("{} {} {}"),
        cloud("{} {} {} {odd}"),
        cloud("9{at}7,{},{},{}"),
        cloud("k__A;p__B{at} {} {} {}"),
    ],
)
def test_points_without_their_counters_and_classes(read_text, text):
    points = read_text(text, "a.txt")
    assert points.coordinates.tolist() == CLOUD
    assert points.columns == (("mass", "girth", "tilt") if "mass" in text else None)


@pytest.mark.parametrize("top", ["20\n", "20 30\n", "0 20 map.shp ID\n"])
def test_a_line_that_counts_the_nodes_is_no_edge(read_text, top):
    rows = "".join(f"{node % 20} {(node + 1 + node // 20) % 20}\n" for node in range(30))
    assert str(read_text(top + rows, "a.txt")) == "a graph of 20 nodes and 30 edges"


def test_two_kinds_of_numbered_things_are_pairs_under_any_titles(read_text):
    visits = np.argwhere(np.random.default_rng(1).random((20, 60)) < 0.3)
    text = "moth,orchid\n" + "".join(f"{moth},{orchid + 20}\n" for moth, orchid in visits)
    assert len(read_text(text).sources) == len(visits)


def test_small_counts_under_titles_are_points(read_text):
    counts = RNG.poisson(5, (100, 2))
    text = "hits,runs\n" + "".join(f"{a},{b}\n" for a, b in counts)
    assert np.array_equal(read_text(text).coordinates, counts)


@pytest.mark.parametrize(
    ("titles", "shares"),
    [("Taxon\ta\tb\tc", True), ("AAACGTACGTAC-1\tTTACGTACGTAC-1\tGGACGTACGTAC-1", False)],
)
def test_samples_in_columns(read_text, titles, shares):
    counts = np.array([[1, 2, 1], [5, 0, 3], [2, 2, 2], [0, 4, 2.0]]) / (8 if shares else 1)
    rows = "".join(f"f{at}\t{a}\t{b}\t{c}\n" for at, (a, b, c) in enumerate(counts))
    assert np.array_equal(read_text(f"{titles}\n{rows}", "a.txt").coordinates, counts.T)


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        (edges("q{at} r{} 500 9{}.5 3 1"), r"kind=.graph.*kind=.points"),
        ('"","x"\n' + "".join(f"{at},{at * at}\n" for at in range(1, 11)), r"between 5 points"),
        ("3\na 0 1 0\nb 1 0 1\nc 0 1 0\n", r"kind=.graph. if so .3 nodes and 2 edges"),
        ("3\na\nb 97.5\nc 0 0\n", r"weights=.complement"),
        (",a,b,c,n\na,1,.5,.2,9\nb,.5,1,.1,9\nc,.2,.1,1,9\n", r"complement.*between 3 points"),
        (
            "gene,s,t,u\nTP53,1,5,0\nMYC,7,2,2\nEGFR,0,0,9\nKRAS,3,3,1\n",
            r"3 points in 4.*4 points in 3",
        ),
        ("1 0 2 3 4 5\n2 1 0 4 5 0\n", r"transpose=True if each column is a pair .6 nodes"),
        ("".join(f"{node} {node * node % 3}\n" for node in range(30)), r"table of nodes"),
        ("ticker,date,price\nA,May,1.5\nA,June,2\nB,May,7\nB,June,8\n", r"no layout"),
        ("0 6 map.shp ID\n" + edges("{} {} 1.5"), r"header=True to skip it .6 nodes"),
        (",,Mon,Tue\nNo,Town,dry,1 mm\n1,A,3.5,4\n2,B,1,2\n3,C,2,2\n", r"line 2 is a second row"),
        ("RUN 5\nCARS SEATS\n3 80\nNO X Y\n0 2 8\n1 2 7\n2 9 2\n7\n", r"no layout"),
    ],
)
def test_what_is_open_is_asked_about(read_text, text, asked):
    with pytest.raises(InputError, match=asked):
        read_text(text, "a.txt")


def test_a_choice_that_leads_to_another_question_comes_with_its_answers(read_text):
    with pytest.raises(InputError, match=r"header=True, bipartite=True.*header=False"):
        read_text("13 12\n" + "".join(f"{a} {b}\n" for a in range(2) for b in range(6)))


def test_values_are_not_taken_from_a_constant_or_a_fact_about_one_end(read_text):
    assert read_text(edges("{} {} 4000 0.{at}5")).column_roles["values"] == ("column 4",)
    assert read_text(edges("{} {} 120000{at}000")).values is None
    assert read_text("a,b,7\na,c,7\nb,c,7\n").kind == "graph"
    rows = [f"n{a} n{b} x {a + 70} {a * b + 0.5}\n" for a in range(4) for b in range(4, 8)]
    assert read_text("".join(rows), kind="graph").column_roles["values"] == ("column 5",)


@pytest.mark.parametrize(
    ("title", "marks", "threshold"), [("Type", "+-", None), ("label", "10", 0.5)]
)
def test_signs_and_labels_are_scores(saved, title, marks, threshold):
    text = f"_id,gene1,gene2,{title}\n0,a,b,Y\n1,b,c,N\n2,c,d,Y\n".replace("Y", marks[0])
    found = gl.cluster(saved(text.replace("N", marks[1])), threshold=threshold).labels
    assert found["a"] == found["b"] != found["c"] == found["d"]


def test_a_kinship_is_half_with_oneself(read_text):
    text = "#IID1 IID2 KINSHIP\na b 0.5\na c 0.25\nb c 0.25\n"
    assert read_text(text, weights="complement").matrix[0].tolist() == [0, 0, 0.25]


NEXUS = "#NEXUS\nbegin taxa; taxlabels a b c; end;\nbegin distances; format {}; matrix\n{}; end;"


@pytest.mark.parametrize(
    "text",
    [
        NEXUS.format("triangle=both nolabels interleave", "0 1\n1 0\n2 ?\n\n2\n?\n0\n"),
        NEXUS.format("MISSING=N", "1 0\n2 1 0\n3 2 N 0\n"),
        "#mega\n!Format DataFormat=upper-right;\n#a\n#b\n#c\n1 2\n?\n",
    ],
)
def test_matrices_follow_their_formats_own_rules(read_text, text):
    found = read_text(text)
    assert found.names == ("a", "b", "c")
    np.testing.assert_array_equal(found, [[0, 1, 2], [1, 0, np.nan], [2, np.nan, 0]])


def test_other_formats_follow_their_own_rules(read_text):
    geo = "DIMENSION: 2\nEDGE_WEIGHT_TYPE: GEO\nNODE_COORD_SECTION\n1 10.30 20.45\n2 11.00 20.00\n"
    assert read_text(geo, kind="points").coordinates[0] == pytest.approx([10.5, 20.75])
    assert len(read_text("3 2 10 0\n7 2\n7 1 3\n7 2\n", "a.graph").sources) == 2
    elements = [{"id": 1}, {"source": 1, "target": 2}, {"id": 2}]
    flat = json.dumps({"elements": [{"data": each} for each in elements]})
    assert len(read_text(flat).sources) == 1
    assert read_text("a 0.1 0.2\nat x.org 0.3 0.4\n", format="word2vec").names[1] == "at x.org"
    with pytest.raises(InputError, match="counts 4 edges, and lists 2"):
        read_text("p sp 3 4\na 1 2 5\na 2 3 5\n")


def test_a_file_of_colors_keeps_ids_and_takes_decimal_commas(saved):
    found = read_attributes(saved("name;site;ph;depth\n01;01;6,5;1.5\n02;2;7;2.25\n03;2;7;3.5\n"))
    assert found.index.tolist() == ["01", "02", "03"]
    assert found.to_dict("list") == {
        "site": ["01", "2", "2"],
        "ph": [6.5, 7, 7],
        "depth": [1.5, 2.25, 3.5],
    }


def test_every_shared_file_is_read_or_refused_with_advice_that_works(shared):
    expected = {
        "RINGS_A.txt": "a graph of 7 nodes and 6 edges",
        "matched_ids.csv": "a graph of 16 nodes and 8 edges",
        "gmns_link.csv": "a graph of 17 nodes and 17 edges with lengths",
        "stata_dist.csv": "distances between 4 points",
        "blast_int.tsv": "a graph of 4 nodes and 4 edges",
        "scorers.csv": "200 points in 2 dimensions",
        "pairs_wide.csv": "distances between 4 points",
        "triples.tsv": "a graph of 6 nodes and 8 edges",
    }
    found = {}
    for path in [*shared.glob("data/misread/*"), *shared.glob("data/reading/*")]:
        with warnings.catch_warnings(action="ignore"), suppress(InputError):
            found[path.name] = str(read(path))
    assert expected.items() <= found.items()


def lines(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_a_log_of_contacts_has_its_ends_after_the_time(read_text):
    met = [(at % 20, (at + 1 + at % 3) % 20) for at in range(400)]
    rows = [(20 * (at // 2), 1100 + 3 * a, 1100 + 3 * b) for at, (a, b) in enumerate(met)]
    graph = read_text(lines(rows))
    assert set(graph.names) == {str(1100 + 3 * node) for node in range(20)}


def test_three_columns_of_the_same_numbers_are_asked_about(read_text):
    corners = [7 * row + column for row in range(6) for column in range(6)]
    faces = [face for k in corners for face in ((k, k + 1, k + 7), (k + 1, k + 8, k + 7))]
    for rows in (faces, np.random.default_rng(0).integers(256, size=(300, 3))):
        with pytest.raises(InputError, match=f"{len(rows)} points in 3 dimensions"):
            read_text(lines(rows))


def test_small_whole_weights_leave_an_edge_list_one(read_text):
    rows = [(at % 20, (at + 1 + at // 20) % 20, 1 + at * 7 % 15) for at in range(60)]
    assert str(read_text(lines(rows))) == "a graph of 20 nodes and 60 edges"


def test_first_and_last_names_are_no_pairs(read_text):
    rows = cloud("Ann{at},Lee{at},{},{},{}")
    assert read_text("name1,name2,age,height,income\n" + rows).coordinates.tolist() == CLOUD
    assert len(read_text("name1,name2,age_1,age_2,score\n" + rows).sources) == len(CLOUD)


def test_the_titles_that_pandas_gives_are_no_edge(read_text):
    stacked = [(a, b, abs(ord(a) - ord(b)) / 2) for a in "pqr" for b in "pqr"]
    assert read_text("level_0,level_1,0\n" + lines(stacked)).names == ("p", "q", "r")
    with pytest.raises(InputError, match=r"if it is a header .6 nodes"):
        read_text("0,1\n" + lines(np.add(EDGES, 100)))


@pytest.mark.parametrize(
    "text",
    [
        "x1,x2,x3,y\n" + cloud("{},{},{},{odd}"),
        "osmid,a,b,c\n" + cloud("9{at}7,{},{},{}"),
        "mass,girth,tilt,pickup_type,Outcome\n" + cloud("{},{},{},{odd},{odd}"),
    ],
)
def test_codes_are_no_coordinates(read_text, text):
    assert read_text(text).coordinates.tolist() == CLOUD


def test_a_class_is_told_among_whole_numbers_by_its_few_values(read_text):
    rng = np.random.default_rng(0)
    grades = rng.integers(1, 11, size=(100, 6))
    rows = np.column_stack([grades, rng.choice([2, 4], 100)])
    assert np.array_equal(read_text(lines(rows)).coordinates, grades)


def test_as_many_rows_as_pairs_of_values_are_no_list_of_all_pairs(read_text):
    rows = [(at % 10, at / 7, at * at / 3, at % 3 % 2) for at in range(100)]
    assert read_text("births,mass,girth,ill\n" + lines(rows)).kind == "points"


def test_a_numbering_of_nodes_among_measurements_is_asked_about(read_text):
    rows = [(at % 20, (at + 1 + at // 20) % 20, *CLOUD[at]) for at in range(30)]
    with pytest.raises(InputError, match="20 nodes and 30 edges"):
        read_text("fbus,tbus,r,x,b\n" + lines(rows))
