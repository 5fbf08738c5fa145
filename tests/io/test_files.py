import gzip

import pytest

from geomlens import InputError
from geomlens.io import read

EDGES = "from,to\nZürich,Genève\nGenève,Bern\n"
LONG = "".join(f"{node},{node + 1}\n" for node in range(50))


def test_gzip_and_a_named_encoding_are_read(read_text):
    names = ("Zürich", "Genève", "Bern")
    assert read_text(gzip.compress(EDGES.encode()), "edges.csv.gz").names == names
    assert read_text(EDGES.encode("cp1252"), encoding="cp1252").names == names
    assert read_text(EDGES.encode("utf-16"), encoding="utf-16").names == names


def test_format_overrides_the_separator(read_text):
    assert read_text("a,1 b,2\nb,2 c,3\n", format="text").names == ("a,1", "b,2", "c,3")


def test_the_size_line_of_matrix_market_is_not_an_edge(read_text, edges_of):
    text = "%%MatrixMarket matrix coordinate real symmetric\n4 4 2\n2 1 0.5\n3 2 1.5\n"
    graph = read_text(text, "data.txt", weights="length")
    assert graph.names == ("1", "2", "3", "4")
    assert edges_of(graph) == {("1", "2"): 0.5, ("2", "3"): 1.5}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "\n \n,,\n", "is empty"),
        ("a.csv", "# only\n# comments\n", "is empty"),
        ("a.csv", "source,target\n", "no rows"),
        ("a.csv", "hello\nworld\n", "no layout"),
        ("a.csv", "a,b,c,d,e\nf,g,h,i,j\nk,l,m,n,o\n", "no layout"),
        ("a.csv", "1,2\n3,4,5\n", "line [12] has"),
        ("a.csv", LONG + "7\n8,9\n", "line 51 has 1 cell where other rows have 2"),
        ("a.csv", LONG + "7,8,9\n", "line 51 has 3 cells"),
        ("a.txt", LONG.replace(",", " ") + "7\n", "line 51 has 1 cell"),
        ("a.csv", 'from,to\na,"b\nb,c\n', "quote"),
        ("a.csv", EDGES.encode("cp1252"), "line 2: this is not utf-8.*`encoding`"),
        ("a.csv", EDGES.encode("utf-16"), "`encoding`"),
        ("a.csv", b"\x00\x01\x02", "binary"),
        ("a.csv.gz", gzip.compress(LONG.encode(), mtime=0)[:-9], "cut-off gzip"),
        ("a.xlsx", b"PK\x03\x04", "cannot be read as xlsx"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "not supported. Save it as plain xlsx or CSV"),
        ("a.txt", '<?xml version="1.0"?><graphml/>', "not supported"),
        ("a.txt", "#NEXUS\nbegin trees;\n", "NEXUS"),
        ("a.mtx", f"%%MatrixMarket matrix coordinate real general\n{10**9} {10**9} 0\n", "claims"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_bad_files_get_a_message_with_their_name(read_text, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_text(content, name)


def test_a_missing_file_and_a_folder_are_told_apart(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read(tmp_path)


@pytest.mark.parametrize("option", ["kind", "format", "weights", "encoding", "neighbors", "metric"])
def test_a_bad_option_is_named(read_text, option):
    with pytest.raises(InputError, match=option):
        read_text(EDGES, **{option: "nonsense"})


@pytest.mark.filterwarnings("ignore:The edge values were ignored")
@pytest.mark.parametrize(
    ("name", "nodes", "edges"),
    [
        ("graphs/phd.edges", 1025, 1043),
        ("graphs/power.edges", 4941, 6594),
        ("graphs/facebook.edges", 4039, 88234),
        ("graphs/diseasome.edges", 516, 1188),
        ("graphs/yeast.edges", 1458, 1948),
        ("graphs/celegans.edges", 452, 2024),
        ("graphs/wordnet.edges", 74374, 75834),
        ("graphs/CA-GrQc.txt", 5242, 14484),
        ("graphs/CA-HepTh.txt", 9877, 25973),
        ("graphs/CA-HepPh.txt.gz", 12008, 118489),
        ("graphs/CA-CondMat.txt.gz", 23133, 93439),
        ("graphs/bible.csv", 1773, 9131),
        ("signed/highlandtribes.csv", 16, 58),
        ("signed/congress.csv", 219, 521),
        ("signed/bitcoinotc.csv", 5881, 21492),
        ("signed/wikielections.csv", 7115, 100693),
        ("formats/p2p-Gnutella08.txt.gz", 6301, 20777),
        ("formats/foodweb-baydry.konect", 128, 2106),
        ("formats/chesapeake.mtx", 39, 170),
        ("formats/got-edges.csv", 107, 352),
    ],
)
def test_public_graphs_have_their_published_counts(shared, name, nodes, edges):
    graph = read(shared / "data" / name)
    assert (len(graph), len(graph.sources)) == (nodes, edges)


@pytest.mark.parametrize(
    ("name", "size", "first"),
    [
        ("distances/usca312.txt", 312, 1167),
        ("distances/sarich.csv", 8, 32),
        ("formats/example.dist", 17, 0.4394262),
        ("formats/phylip_dm_valid_lt.dist", 14, 1.7043),
        ("formats/moving_pictures_dm.tsv", 33, 0.5390370298457626),
        ("formats/mantel_veg_dm_vegan.txt", 24, 0.531002122667858),
    ],
)
def test_public_distances_are_read_whole(shared, name, size, first):
    distances = read(shared / "data" / name)
    assert str(distances) == f"distances between {size} points"
    assert distances.matrix[0, 1] == first
