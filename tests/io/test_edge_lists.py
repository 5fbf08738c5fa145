import numpy as np
import pytest

from geomlens import GeomlensWarning, Graph, InputError, Points
from geomlens.io import load, read

pytestmark = pytest.mark.filterwarnings("error")

PATH = {("a", "b"): 1.5, ("b", "c"): 2.0, ("c", "d"): 4.0}


@pytest.mark.parametrize(
    "text",
    [
        "source,target,length\na,b,1.5\nb,c,2\nc,d,4",
        "\ufeffSOURCE,Target,Distance (km)\r\na,b,1.5\r\nb,c,2\r\nc,d,4\r\n",
        "from;to;cost\na;b;1,5\nb;c;2\nc;d;4\n",
        'from,to,cost\n"a","b","1,5"\n"b","c","2"\n"c","d","4"\n',
        "from to cost\na b 1,5\nb c 2,0\nc d 4\n",
        "from\tto\tcost\na\tb\t1.5\nb\tc\t2\nc\td\t4\n",
        "from\tto\tcost\na\t\tb\t1.5\nb c\t2\n  c   d 4  \n",
        "from , to , cost\n a , b , 1.5\n b , c , 2 \nc, d, 4\n",
        "from,to,cost,\na,b,1.5,\nb,c,2,\nc,d,4,\n",
        "from,to,cost\na,b,1.5,\nb,c,2,\nc,d,4,\n",
        "from,to,cost\na,b,1.5\nb,c,2,,\nc,d,4\n",
        "Roads,,\nExported on,2024-01-01,\n,,\nfrom,to,cost\na,b,1.5\n\nb,c,2\n,,\nc,d,4\n\n",
        "My three roads\nfrom to cost\na b 1.5\nb c 2\nc d 4\n",
        "sep=;\nfrom;to;cost\na;b;1.5\nb;c;2\nc;d;4\n",
        "# a, b, c\n%x\nfrom,to,cost\na,b,1.5\n#b,c,later\nb,c,2\nc,d,4\n",
        ",source,target,length\n0,a,b,1.5\n1,b,c,2\n2,c,d,4\n",
        ",town,other,length\n0,a,b,1.5\n1,b,c,2\n2,c,d,4\n",
        '"from" "to" "length"\n"1" "a" "b" 1.5\n"2" "b" "c" 2\n"3" "c" "d" 4\n',
        "id,length,type,target,source\n7,1.5,x,b,a\n8,2,x,c,b\n9,4,y,d,c\n",
        'from,to,cost,remark\na,b,1.5,"two\nlines"\nb,c,2,\nc,d,4,fine\n',
    ],
)
def test_edge_lists_as_people_save_them(read_text, edges_of, text):
    graph = read_text(text, "data.txt")
    assert graph.names == ("a", "b", "c", "d")
    assert edges_of(graph) == PATH


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("007,NA\nNA,C#\nC#,7\n", ("007", "NA", "C#", "7")),
        ("007,7\n7,07\n+7,7\n", ("007", "7", "07", "+7")),
        ("#python,#numpy\n#numpy,#scipy\n", ("#python", "#numpy", "#scipy")),
        ("#python #numpy\n# a comment\n#numpy scipy\n", ("#python", "#numpy", "scipy")),
        ("5 3\n3 9\n#9 5\n1000000000000 5\n", ("5", "3", "9", "1000000000000")),
        ("#FromNodeId\tToNodeId\n5\t3\n3\t9\n", ("5", "3", "9")),
        ("True,False\nFalse,TRUE\n", ("True", "False", "TRUE")),
        ("node1,node2\nnode2,node3\n", ("node1", "node2", "node3")),
        ("node1,node2\nann,bob\nbob,cy\n", ("ann", "bob", "cy")),
        ("source,target\n1.0,1.50\n1.50,2\n", ("1.0", "1.50", "2")),
        ('"Paris, TX",Rome\nRome,New York\n', ("Paris, TX", "Rome", "New York")),
        ("Site 1\tSite 2\nSite 2\tSite 3\n", ("Site 1", "Site 2", "Site 3")),
        ("hub,1\n1,2\n2,hub\n3,1\n", ("hub", "1", "2", "3")),
    ],
)
def test_names_stay_as_typed_in_order_of_appearance(read_text, text, names):
    assert read_text(text).names == names


def test_text_far_below_whole_numbers_leaves_them_as_typed(read_text):
    text = "".join(f"{node},{node + 1}\n" for node in range(100)) + "100,007\n007,end\n"
    assert read_text(text).names == (*map(str, range(101)), "007", "end")


def test_repeats_give_the_shortest_and_loops_are_dropped_with_notes(read_text, edges_of):
    graph = read_text("from,to,length\na,b,1\nb,a,3\nc,c,9\nb,d,0.1\nb,d,0.1\nd,b,0.1\n")
    assert edges_of(graph) == {("a", "b"): 1.0, ("b", "d"): 0.1}
    assert graph.names == ("a", "b", "c", "d")
    assert graph.notes[0] == "Dropped 1 loop."
    assert graph.notes[1].startswith("Merged 3 repeated or reversed edges")


def test_values_mean_what_weights_says(saved):
    path = saved("a,b,2\nb,c,4\n")
    undeclared = read(path)
    assert undeclared.lengths is None
    assert undeclared.values.tolist() == [2, 4]
    assert read(undeclared) is undeclared
    for source in (path, undeclared):
        assert read(source, weights="length").lengths.tolist() == [2, 4]
        assert read(source, weights="similarity").lengths.tolist() == [0.5, 0.25]
        assert load(source, purpose="lengths").lengths.tolist() == [2, 4]
        assert load(source, purpose="lengths").notes == ()
        plain = read(source, weights="ignore")
        assert (plain.lengths, plain.values, plain.notes) == (None, None, ())


def test_a_value_for_every_pair_is_distances_unless_it_is_a_similarity(saved):
    pairs = "a,b,3\na,c,4\nb,c,5\n"
    assert read(saved(pairs)).matrix.tolist() == [[0, 3, 4], [3, 0, 5], [4, 5, 0]]
    assert isinstance(read(saved(pairs), kind="graph", weights="length"), Graph)
    similar = read(saved("from,to,similarity\n" + pairs))
    assert isinstance(similar, Graph)
    with pytest.raises(InputError, match="similarities, and not distances"):
        load(similar, purpose="lengths")


def test_some_pairs_as_distances_leave_the_rest_unknown(read_text):
    found = read_text("a,b,3\nb,c,-5\n", kind="distances")
    np.testing.assert_array_equal(found.matrix, [[0, 3, np.nan], [3, 0, -5], [np.nan, -5, 0]])


def test_an_unknown_header_above_names_is_asked_about(read_text):
    text = "mentor,student\nann,bob\nbob,cy\n"
    with pytest.raises(InputError, match=r"line 1.*header=True.*3 nodes.*header=False.*5 nodes"):
        read_text(text)
    assert read_text(text, header=True).names == ("ann", "bob", "cy")
    assert len(read_text(text, header=False)) == 5


def test_scattered_whole_numbers_are_asked_about(read_text):
    text = "12,40\n7,93\n55,21\n64,8\n30,77\n"
    with pytest.raises(InputError, match=r"kind=.graph..*kind=.points."):
        read_text(text)
    assert isinstance(read_text(text, kind="points"), Points)


@pytest.mark.parametrize("odd", ["12O", "NA", "#REF!"])
def test_an_odd_name_among_numbers_is_pointed_out(read_text, odd):
    text = f"1,2\n2,3\n3,{odd}\n3,4\n"
    with pytest.raises(InputError, match=odd):
        read_text(text)
    with pytest.warns(GeomlensWarning, match=odd):
        assert odd in read_text(text, kind="graph").names


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,1\nb,c,12O\nc,d,3\n", {}, r"line 2, column 3: '12O' is not a number"),
        ("a,b,12O\nb,c,1\nc,d,3\n", {}, r"line 1, column 3: '12O' is not a number"),
        ("a,b,oops\nb,c,1\nc,d,3\nd,e,1\n", {}, r"line 1"),
        ("from,to,length\na,b,far\nb,c,near\n", {}, r"line 2, column 'length': 'far'"),
        ("from,to,length\na,b,1\n\nb,c,\n", {}, r"line 4: .*'b' and 'c' has no value"),
        ("from,to,length\na,b,1\nb,c,inf\n", {}, r"line 3: .* infinite"),
        ("from,to\na,b\nb,\n", {}, r"line 3, column 'to': an edge lacks a node"),
        ("from,to\na,b\nfrom,to\nb,c\n", {}, r"line 3 repeats the header"),
        ('from,to\na,"b\nb,c"\nc,d\n', {}, r"Check the quotes"),
        ("a,b,1\nb,c,-1\n", {"weights": "similarity"}, r"line 2: .* negative similarity"),
        ("a,b\nb,c\n", {"weights": "length"}, r"no edge values"),
        ('from,to,length\na,b,"1,234"\nb,c,5\n', {}, r"line 2.*thousands separator"),
        ("from;to;length\na;b;1.234\nb;c;567\n", {}, r"line 2.*thousands separator"),
        ("from;to;length\na;b;1.234,5\nb;c;5,5\n", {}, r"line 2.*thousands separator"),
        ("from,to,length\na,b,1,234\nb,c,5\n", {}, r"line 2 has 4 cells where the header has 3"),
        ("from,to,length\na,b,1,5\nb,c,2,5\n", {}, r"line 2 has 4 cells where the header has 3"),
    ],
)
def test_faults_are_named_with_their_line(read_text, text, options, message):
    with pytest.raises(InputError, match=message):
        read_text(text, **options)


@pytest.mark.parametrize(
    "text", ["a b\nb c\nc d 5\n", "a b 1\nb c\nc d\nd e\n", "a b\nb c 1\nc d 2\n", ",2\n2,3\n3,4\n"]
)
def test_a_damaged_first_edge_is_not_skipped_as_a_title_or_header(read_text, text):
    with pytest.raises(InputError, match="line"):
        read_text(text)


def test_a_first_row_that_may_give_the_sizes_is_pointed_out(read_text):
    text = "13 12\n" + "".join(f"{node} {node + 1}\n" for node in range(12))
    with pytest.raises(InputError, match="header=True"):
        read_text(text)
    assert str(read_text(text, header=True)) == "a graph of 13 nodes and 12 edges"
