import numpy as np
import pytest

from geomlens import Distances, GeomlensWarning, InputError
from geomlens.io import load, read

pytestmark = pytest.mark.filterwarnings("error")

MATRIX = [[0, 3, 4.5, 7], [3, 0, 5, 6], [4.5, 5, 0, 8], [7, 6, 8, 0]]
BARE = "0,3,4.5,7\n3,0,5,6\n4.5,5,0,8\n7,6,8,0\n"
NAMED = "A,0,3,4.5,7\nB,3,0,5,6\nC,4.5,5,0,8\nD,7,6,8,0\n"
YEARS = "1990,0,3,4.5,7\n1995,3,0,5,6\n2000,4.5,5,0,8\n2005,7,6,8,0\n"


@pytest.mark.parametrize(
    "text",
    [
        ",A,B,C,D\n" + NAMED,
        "city,A,B,C,D\n" + NAMED,
        "#SampleID,A,B,C,D\n" + NAMED,
        "A,B,C,D\n" + NAMED,
        "A,B,C,D\n" + BARE,
        NAMED,
        "Distances in km\n\n,A,B,C,D\n" + NAMED,
        "Distances in km\n" + NAMED,
        (",A,B,C,D\n" + NAMED).replace(",", ";").replace(".", ","),
        (",A,B,C,D\n" + NAMED).replace(",", "   "),
        (",A,B,C,D\n" + NAMED).replace(",", "\t"),
        (",A,B,C,D\n" + NAMED).replace("\n", ",\n"),
        (",A,B,C,D\n" + NAMED).replace(",0", ",-"),
        ",V1,V2,V3,V4\n" + NAMED,
        ",Unnamed: 0,A,B,C,D\n" + "".join(f"{i},{row}\n" for i, row in enumerate(NAMED.split())),
        ",D,A,C,B\nA,7,0,4.5,3\nB,6,3,5,0\nC,8,4.5,0,5\nD,0,7,8,6\n",
        "D,A,C,B,city\n7,0,4.5,3,A\n6,3,5,0,B\n8,4.5,0,5,C\n0,7,8,6,D\n",
        "city,A,B,C,D\n" + "".join(f",{row}\n" for row in BARE.split()),
        ",A,B,C,D\nA,0,,,\nB,3,0,,\nC,4.5,5,0,\nD,7,6,8,0\n",
        ",A,B,C,D\nA,,3,4.5,7\nB,,,5,6\nC,,,,8\nD,,,,\n",
        ",A,B,C,D\nA,0,3,4.5,7\nB,0,0,5,6\nC,0,0,0,8\nD,0,0,0,0\n",
        ",A,B,C,D\nA,0\nB,3,0\nC,4.5,5,0\nD,7,6,8,0\n",
        "city,A,B,C,D\nA,0\nB,3,0\nC,4.5,5,0\nD,7,6,8,0\n",
        ",A,B,C\nB,3,,\nC,4.5,5,\nD,7,6,8\n",
        "A B C\nB 3\nC 4.5 5\nD 7 6 8\n",
        "A,B,C,D\n,,,\n3,,,\n4.5,5,,\n7,6,8,\n",
        "A,,,\nB,3,,\nC,4.5,5,\nD,7,6,8\n",
        "A\nB 3\nC 4.5 5\nD 7 6 8\n",
        "A 0 3 4.5 7\nB 0 5 6\nC 0 8\nD 0\n",
        "4\n" + NAMED.replace(",", " "),
        "  4\nA\nB 3\nC\t4.5 5\nD 7 6 8\n",
        "4\nA 3 4.5 7\nB 5 6\nC 8\nD\n",
    ],
)
def test_labelled_matrices_as_people_save_them(read_text, text):
    found = read_text(text, "data.txt")
    assert found.names == ("A", "B", "C", "D")
    assert found.matrix.tolist() == MATRIX


@pytest.mark.parametrize(
    "text",
    [
        BARE,
        BARE.replace("0", ""),
        BARE.replace("0", "1e-9"),
        "0\n3 0\n4.5 5 0\n7 6 8 0\n",
        "3\n4.5 5\n7 6 8\n",
        "3 4.5 7\n5 6\n8\n",
        ",,,\n3,,,\n4.5,5,,\n7,6,8,\n",
        "4\n" + BARE,
    ],
)
def test_bare_matrices_number_their_points(read_text, text):
    found = read_text(text, "data.txt")
    assert found.names == (0, 1, 2, 3)
    assert found.matrix.tolist() == MATRIX


@pytest.mark.parametrize("corner", [",", "year,", ""])
def test_years_can_be_labels(read_text, corner):
    header = corner + "1990,1995,2000,2005\n"
    for text in [header + YEARS, YEARS] + [header + BARE] * (not corner):
        found = read_text(text)
        assert found.names == ("1990", "1995", "2000", "2005")
        assert found.matrix.tolist() == MATRIX


def test_points_can_be_named_like_the_ends_of_an_edge(read_text):
    assert read_text(",from,to,via\nfrom,0,3,4\nto,3,0,5\nvia,4,5,0\n").matrix[1, 2] == 5


def test_gaps_are_unknown_and_zeros_and_negatives_are_kept(read_text):
    found = read_text("0,0,NA,-2\n0,0,,6\nNaN,,0,8\n-2,,8,0\n")
    expected = [[0, 0, np.nan, -2], [0, 0, np.nan, 6], [np.nan, np.nan, 0, 8], [-2, 6, 8, 0]]
    np.testing.assert_array_equal(found.matrix, expected)
    assert found.notes == ("Mirrored 1 distance given in one direction only.",)


def test_an_asymmetric_matrix_is_averaged(read_text):
    with pytest.warns(GeomlensWarning, match="difference of 2 in row 'A', column 'C'"):
        found = read_text(",A,B,C\nA,0,3,4\nB,3.5,0,5\nC,6,5,0\n")
    assert found.matrix.tolist() == [[0, 3.25, 5], [3.25, 0, 5], [5, 5, 0]]


def test_infinities_are_unknown(read_text):
    with pytest.warns(GeomlensWarning, match="2 infinite values"):
        assert np.isnan(read_text("0,3,inf\n3,0,5\ninf,5,0\n").matrix[0, 2])


def test_a_table_of_zeros_and_ones_is_asked_about_except_by_repair(saved, edges_of):
    path = saved("0,1,1\n1,0,0\n1,0,0\n")
    with pytest.raises(InputError, match=r"kind=.graph."):
        read(path)
    assert edges_of(read(path, kind="graph")) == {(0, 1): None, (0, 2): None}
    assert edges_of(read(path, weights="length")) == {(0, 1): 1, (0, 2): 1}
    for found in (read(path, kind="distances"), load(path, purpose="lengths")):
        assert isinstance(found, Distances)
        assert found.matrix.tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]


def test_correlations_are_asked_about(saved, edges_of):
    rows = ["1,0.5,0.25", "0.5,1,0.1", "0.25,0.1,1"]
    labelled = ",a,b,c\n" + "".join(f"{n},{row}\n" for n, row in zip("abc", rows, strict=True))
    for text in ("\n".join(rows), "1\n0.5,1\n0.25,0.1,1\n", labelled):
        with pytest.raises(InputError, match=r"diagonal is not zero.*weights=.similarity."):
            read(saved(text))
    graph = read(saved(labelled), weights="similarity")
    assert edges_of(graph) == {("a", "b"): 2, ("a", "c"): 4, ("b", "c"): 10}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",A,B,C,D\n" + NAMED.replace("5,6", "5,6O"), r"line 3, column 'D': '6O' is not a number"),
        (BARE.replace("0,3,", "0,3O,"), r"line 1, column 2: '3O' is not a number"),
        (BARE.replace("0,3,", "0,abc,"), r"line 1"),
        (BARE.replace("7,6", "x,6"), r"line 4, column 1: 'x' is not a number"),
        ("0,1,2\n1,0,abc\n2,abc,0\n", r"line \d, column \d: 'abc' is not a number"),
        (",A,B,C,D\n" + NAMED[: NAMED.index("D")], r"3 rows and 4 columns.*no row for 'D'"),
        (BARE[: BARE.index("7,6")], r"3 rows and 4 columns"),
        (",A,B,C,D\n" + NAMED + "Total,1,2,3,4\n", r"no column for 'Total'"),
        (",A,B,C,A\n" + NAMED.replace("D", "A"), r"2 points named 'A'"),
        (BARE.replace("3,0,5,6", "3,0,5"), r"line 2 has 3 cells where other rows have 4"),
        (BARE.replace("0,3,4.5,7", "0,3,4.5"), r"line 1 has 3 cells where other rows have 4"),
        (BARE.replace("3,0,5", "3,9,5"), r"diagonal is not zero"),
        ("5\n" + NAMED.replace(",", " "), r"count of 5.*4 rows"),
        (",1,2\n1,,3\n2,3,\n", r"header=True.*header=False"),
    ],
)
def test_damaged_matrices_are_refused_and_not_read_as_points(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_phylip_names_that_end_in_a_number(read_text):
    data = read_text("3\nAlpha 1\nBeta 2    0.5\nGamma 3   0.6 0.7\n", "a.phy")
    assert data.names == ("Alpha 1", "Beta 2", "Gamma 3") and data.matrix[0, 1] == 0.5


def test_repeated_matrix_market_entries_are_rows_of_their_own(read_text):
    text = "%%MatrixMarket matrix coordinate real symmetric\n4 4 3\n2 1 3\n1 2 5\n3 2 1\n"
    assert read_text(text, "a.mtx", weights="length").lengths.tolist() == [3, 1]
