"""Similarities are never taken as distances, and other values mean what their format says."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from geomlens import Distances, GeomlensWarning, InputError, read
from geomlens.io import load

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["w", "x", "y", "z"]
ALIKE = np.array([[100, 98, 85, 80], [98, 100, 86, 81], [85, 86, 100, 90], [80, 81, 90, 100.0]])


def rows(matrix, keep):
    cells = ([f"{x:g}" for j, x in enumerate(row) if keep(i, j)] for i, row in enumerate(matrix))
    return "".join("\t".join([name, *row]) + "\n" for name, row in zip(NAMES, cells, strict=True))


def pairs(matrix, keep):
    places = [(i, j) for i in range(4) for j in range(4) if keep(i, j)]
    return "".join(f"{NAMES[i]},{NAMES[j]},{matrix[i, j]:g}\n" for i, j in places)


LAYOUTS = {
    "square.tsv": lambda m: "\tw\tx\ty\tz\n" + rows(m, lambda i, j: True),
    "square.phy": lambda m: "4\n" + rows(m, lambda i, j: True),
    "triangle.txt": lambda m: rows(m, lambda i, j: j <= i),
    "corner.tsv": lambda m: (
        "identity\tw\tx\ty\tz\n" + rows(m - np.diag(m.diagonal()), lambda i, j: True)
    ),
    "selves.csv": lambda m: pairs(m, lambda i, j: j >= i),
    "titled.csv": lambda m: "a,b,Correlation\n" + pairs(m, lambda i, j: j > i),
    "block.nex": lambda m: (
        f"#NEXUS\nbegin distances;dimensions ntax=4;matrix\n{rows(m, lambda i, j: j <= i)};end;"
    ),
}


@pytest.mark.parametrize("top", [1, 100])
@pytest.mark.parametrize("name", LAYOUTS)
def test_similarities_are_refused_as_distances_and_have_a_complement(saved, name, top):
    alike = ALIKE * top / 100
    path = saved(LAYOUTS[name](alike), name)
    for purpose in (None, "lengths"):
        with pytest.raises(InputError, match='weights="complement"'):
            load(path, purpose=purpose)
    assert np.allclose(read(path, weights="complement"), top - alike)
    for options in ({"kind": "distances"}, {"weights": "length"}):
        with warnings.catch_warnings(action="ignore"):
            assert read(path, **options).matrix[0, 1] == pytest.approx(alike[0, 1])


def test_a_triangle_of_identities_is_told_by_its_ending_and_range(read_text):
    text = "4\n" + rows(ALIKE, lambda i, j: j < i).replace("81", "NA")
    with pytest.raises(InputError, match="similarities, and not distances"):
        read_text(text, "ani.matrix")
    assert read_text(text, "ani.matrix", weights="complement").matrix[0, 1] == 2
    assert isinstance(read_text(text.replace("80", "8"), "km.matrix"), Distances)


def test_a_graph_that_was_read_remembers_its_similarities():
    graph = read(nx.Graph([("a", "b", {"identity": 0.9}), ("b", "c", {"identity": 0.5})]))
    assert read(graph, weights="complement").lengths == pytest.approx([0.1, 0.5])
    with pytest.raises(InputError, match="similarities"):
        load(graph, purpose="lengths")


def test_a_complement_uses_each_pairs_own_self_similarities():
    vectors = np.random.default_rng(0).normal(size=(5, 3))
    squared = ((vectors[:, None] - vectors) ** 2).sum(axis=2)
    assert np.allclose(read(vectors @ vectors.T, weights="complement"), squared / 2)
    with pytest.raises(InputError, match="more than the 100"):
        read([("a", "b", 250), ("b", "c", 3)], weights="complement")


def test_a_correlation_distance_is_a_distance():
    frame = pd.DataFrame([("a", "b", 0.2)], columns=["from", "to", "correlation distance"])
    assert load(frame, purpose="lengths").matrix[0, 1] == 0.2


def test_phylips_minus_one_is_unknown_unless_lengths_are_declared(read_text):
    text = "3\na 0 -1.0 2\nb -1.0 0 3\nc 2 3 0\n"
    with pytest.warns(GeomlensWarning, match="-1 as unknown"):
        assert np.isnan(read_text(text).matrix[0, 1])
    assert read_text(text, weights="length").matrix[0, 1] == -1


def test_a_stored_zero_is_a_length_as_in_scipy(read_text):
    matrix = sparse.csr_array(([0.0, 2, 0], ([0, 1, 2], [1, 2, 2])), shape=(3, 3))
    graph = read(matrix, weights="length")
    assert graph.lengths.tolist() == [0, 2] == shortest_path(matrix, directed=False)[0, 1:].tolist()
    assert len(read(matrix).sources) == 1
    text = "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 +0\n2 3 +2e+00\n"
    assert read_text(text, "a.mtx", weights="length").lengths.tolist() == [0, 2]


def test_signed_gaps_unicode_minus_and_rounding(read_text):
    found = read_text("0,-nan,\u22122.5,-3e-8\n-nan,0,1,2\n\u22122.5,1,0,2\n-3e-8,2,2,0\n")
    assert np.array_equal(found.matrix[0], [0, np.nan, -2.5, 0], equal_nan=True)
    assert read_text("from,to,dist\na,b,-1e-9\nb,c,0.4\nc,d,1\n").lengths.tolist() == [0, 0.4, 1]


def test_both_sides_of_what_was_averaged_are_kept(read_text):
    with pytest.warns(GeomlensWarning, match="averaged"):
        sides = read_text(",a,b,c\na,0,1,7\nb,1,0,2\nc,3,2,0\n").sides
    assert np.ravel(sides).tolist() == [0, 2, 7, 3]


def test_notes_name_the_triangle_and_the_labels_that_differ(read_text):
    assert "upper" in read_text("3\na 1 2\nb 3\nc\n").notes[-1]
    assert (
        "'a' goes with column 'a:1'."
        in read_text("x,a:1,b:1,c:1\na,0,3,4\nb,3,0,5\nc,4,5,0\n").notes[0]
    )
