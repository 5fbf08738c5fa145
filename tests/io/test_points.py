import numpy as np
import pytest

from geomlens import InputError
from geomlens.io import read

pytestmark = pytest.mark.filterwarnings("error")

ROWS = [[1.5, 2], [3, 4.25], [5, 6], [7, 9.5]]
NUMBERED = (0, 1, 2, 3)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1.5,2\n3,4.25\n5,6\n7,9.5\n", NUMBERED),
        ("height mass\n1.5 2\n3 4.25\n5 6\n7 9.5\n", NUMBERED),
        ("1,5 2\n3 4,25\n5 6\n7 9,5\n", NUMBERED),
        ("a,1.5,2\nb,3,4.25\nNA,5,6\nd,7,9.5\n", ("a", "b", "NA", "d")),
        ("ID,p,q\n007,1.5,2\n12,3,4.25\n3,5,6\n40,7,9.5\n", ("007", "12", "3", "40")),
        (",0,1\n0,1.5,2\n1,3,4.25\n2,5,6\n3,7,9.5\n", ("0", "1", "2", "3")),
        (",who,p,q\n0,a,1.5,2\n1,b,3,4.25\n2,c,5,6\n3,d,7,9.5\n", ("a", "b", "c", "d")),
        ("name,2020,2021\na,1.5,2\nb,3,4.25\nc,5,6\nd,7,9.5\n", ("a", "b", "c", "d")),
        ("p,q,cluster\n1.5,2,1\n3,4.25,1\n5,6,2\n7,9.5,2\n", NUMBERED),
        ("name,group,p,q\na,u,1.5,2\nb,u,3,4.25\nc,v,5,6\nd,v,7,9.5\n", ("a", "b", "c", "d")),
    ],
)
def test_names_and_codes_are_not_coordinates(read_text, text, names):
    points = read_text(text, "data.txt")
    assert points.names == names
    assert points.coordinates.tolist() == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,2\n2,3\n3,1\n",
        "name,height,mass\na,1,2\nb,2,3\nc,3,1\n",
        "id,x,y\n1,1,2\n2,2,3\n3,3,1\n",
    ],
)
def test_titles_tell_whole_number_points_from_edges(read_text, text):
    assert read_text(text).coordinates.tolist() == [[1, 2], [2, 3], [3, 1]]


def test_named_whole_number_rows_are_asked_about(read_text):
    text = "a,10,20\nb,20,35\nc,31,15\nd,5,5\n"
    with pytest.raises(InputError, match=r"kind=.graph..*or kind=.points."):
        read_text(text)
    assert read_text(text, kind="points").names == ("a", "b", "c", "d")


def test_a_column_that_counts_the_rows_names_them(read_text):
    points = read_text("1,1.5,2\n2,3,4.25\n3,5,6\n4,7,9.5\n")
    assert points.coordinates.tolist() == ROWS


def test_text_columns_are_kept_as_attributes(read_text):
    points = read_text("species,p,q,site\nx,1.5,2,NA\nx,3,4.25,n\ny,5,6,s\ny,7,9.5,s\n")
    assert points.names == NUMBERED
    assert points.attributes.to_dict("list") == {
        "species": ["x", "x", "y", "y"],
        "site": ["NA", "n", "s", "s"],
    }


def test_the_default_titles_of_pandas_are_not_a_point(read_text):
    assert len(read_text("0,1,2\n0.5,1.5,2.5\n3.5,4.5,5.5\n")) == 2


def test_neighbors_and_metric_are_stored_and_kept():
    points = read(np.array(ROWS), neighbors=0, metric="cosine")
    assert (points.neighbors, points.metric) == (0, "cosine")
    assert read(points) is points
    assert (read(points, neighbors=3).neighbors, read(points, neighbors=3).metric) == (3, "cosine")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p,q\n1.5,2\n3,12O\n5,6\n", r"line 3, column 'q': '12O' is not a number"),
        ("p,q\n1.5,2\nabc,4\n5,6\n", r"line 3, column 'p': 'abc' is not a number"),
        ("p,q\n1.5,2 km\n3,4 km\n5,6 km\n", r"line 2, column 'q': '2 km' is not a number"),
        ('p,q\n1.5,"2,000"\n3,"4,100"\n5,"6,200"\n', r"line 2, column 'q'.*thousands"),
        ("p,q\n1.5,2\n3,\n5,6\n", r"line 3, column 'q': a coordinate is missing"),
        (",2.5\n3.5,4\n5,6\n", r"line 1, column 1: a coordinate is missing"),
        ("p,q\n1.5,2\n3,-inf\n5,6\n", r"line 3, column 'q': a coordinate is infinite"),
        ("0,1\n0.5,0.25\n0.75,0.5\n", r"header=True.*header=False"),
    ],
)
def test_a_bad_coordinate_is_refused_and_its_column_not_dropped(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_a_total_row_is_no_point(read_text):
    assert read_text("a,1.5,2\nb,3,4\nc,1,1\nTotal,5.5,7\n").names == ("a", "b", "c")
    assert len(read_text("Shell,1.5,2\nEni,3,4\nBP,1,1\nTotal,2.5,3\n")) == 4


def test_great_circles_do_not_guess_the_order_of_x_and_y(read_text):
    with pytest.raises(InputError, match="lat and lon"):
        read_text("name,x,y\nParis,2.35,48.85\nRome,12.5,41.9\n", metric="great-circle")
