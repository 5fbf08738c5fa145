import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from geomlens import Distances, Graph, InputError, Points
from geomlens.io import load, read

pytestmark = pytest.mark.filterwarnings("error")

MATRIX = [[0, 3, 4.5], [3, 0, 5], [4.5, 5, 0]]


def test_the_input_is_neither_changed_nor_shared():
    for array in (np.triu(MATRIX), np.array(MATRIX), np.asfortranarray(MATRIX)):
        before = array.copy()
        found = read(array)
        assert found.matrix.tolist() == MATRIX
        assert found.matrix.flags.c_contiguous
        assert not np.shares_memory(found.matrix, array)
        np.testing.assert_array_equal(array, before)


def test_arrays_and_lists_follow_the_rules_for_files(edges_of):
    assert read(MATRIX).names == (0, 1, 2)
    assert read(np.array([[5, 3], [3, 9], [9, 1]])).names == (5, 3, 9, 1)
    assert isinstance(read(np.array([[0.5, 3], [3, 9], [9, 1]])), Points)
    weighted = [(7, 1, 0.5), (1, 2, 2.0)]
    for source in (weighted, np.array(weighted)):
        assert edges_of(read(source, weights="length")) == {(1, 7): 0.5, (1, 2): 2}
    assert edges_of(read([["from", "to", "cost"], ["a", "b", 1], ["b", "c", 2]]))["b", "c"] == 2


def test_none_and_masked_entries_are_unknown():
    listed = [[0, None, 4], [None, 0, 5], [4, 5, 0]]
    masked = np.ma.masked_equal([[0, 9, 4], [9, 0, 5], [4, 5, 0]], 9)
    for source in (listed, masked, pd.DataFrame(listed, dtype="Int64")):
        np.testing.assert_array_equal(read(source).matrix, np.array(listed, float))


def test_repair_takes_any_square_array_with_a_zero_diagonal():
    array = np.zeros((5, 5))
    array[0, 1] = array[1, 0] = -2
    np.testing.assert_array_equal(load(array, purpose="lengths").matrix, array)


@pytest.mark.parametrize(
    "labels", [["a", "b", "c"], [1990, 1995, 2000], [2, 0, 1], [(0, 0), (0, 1), (1, 1)]]
)
def test_a_labelled_frame_keeps_its_labels_in_any_column_order(labels):
    frame = pd.DataFrame(MATRIX, index=labels, columns=labels)
    for source in (frame, frame.iloc[:, [1, 2, 0]]):
        found = read(source)
        assert found.names == tuple(labels)
        assert found.matrix.tolist() == MATRIX


def test_columns_are_matched_to_a_default_index():
    assert read(pd.DataFrame(MATRIX)[[1, 2, 0]]).matrix.tolist() == MATRIX


def test_the_index_of_a_filtered_edge_table_is_not_a_node(edges_of):
    frame = pd.DataFrame({"a": [1, 2, 3, 9], "b": [2, 3, 4, 9], "cost": [1.0, 2, 3, 4]})
    assert edges_of(read(frame.iloc[[0, 2, 1]])) == {(1, 2): 1, (2, 3): 2, (3, 4): 3}
    indexed = frame.iloc[:3].rename(columns={"a": "source", "b": "target"})
    assert len(read(indexed.set_index(["source", "target"])).sources) == 3


def test_a_frame_of_points_keeps_index_and_categories():
    frame = pd.DataFrame(
        {"p": [1, 2, 4], "q": [0, 5, 5], "kind": pd.Categorical([1, 1, 2])}, index=list("abc")
    )
    points = read(frame)
    assert points.names == ("a", "b", "c")
    assert points.coordinates.tolist() == [[1, 0], [2, 5], [4, 5]]
    assert points.attributes["kind"].tolist() == [1, 1, 2]


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.coo_matrix, sparse.lil_array])
def test_sparse_matrices_are_graphs(container, edges_of):
    matrix = container(np.array([[0, 2, 0, 0], [2, 0, 4, 0], [0, 4, 0, 0], [0, 0, 0, 0.0]]))
    assert len(read(matrix)) == 4
    assert edges_of(read(matrix, weights="length")) == {(0, 1): 2, (1, 2): 4}
    assert read(matrix != 0).notes == ()


@pytest.mark.parametrize("container", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_graphs_keep_their_nodes(container):
    graph = container()
    graph.add_nodes_from(["alone", (0, 1), 7, "b"])
    graph.add_edges_from([(7, (0, 1), {"length": 2, "weight": 9}), ("b", 7, {"length": 3})] * 2)
    found = read(graph)
    assert found.names == ("alone", (0, 1), 7, "b")
    assert (found.sources.tolist(), found.targets.tolist()) == ([1, 2], [2, 3])
    assert found.lengths.tolist() == [2, 3]
    assert len(read(nx.empty_graph(3, container))) == 3


def test_a_complete_networkx_graph_is_distances_only_to_repair():
    graph = nx.from_numpy_array(np.array(MATRIX))
    assert isinstance(read(graph, weights="length"), Graph)
    assert load(graph, purpose="lengths").matrix.tolist() == MATRIX


def test_kind_converts_between_graphs_and_distances():
    distances = read(MATRIX)
    assert read(distances) is distances
    graph = read(distances, kind="graph")
    assert graph.lengths.tolist() == [3, 4.5, 5]
    assert isinstance(read(graph, kind="distances"), Distances)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "empty"),
        (np.empty((0, 3)), "empty"),
        (nx.Graph(), "no nodes"),
        ([[0, 1], [1]], "row 1 has 1 cell"),
        (np.arange(6.0), "squareform"),
        (np.zeros((2, 2, 2)), "two axes"),
        (np.array([[1j, 2]]), "complex"),
        (np.array([[0.5, 1], [np.nan, 2], [3, 4]]), "row 1, column 0: a coordinate is missing"),
        (sparse.eye_array(2, 3), "kind=.points."),
        ({"a": "b"}, "type dict"),
    ],
)
def test_unusable_objects_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        read(source)
