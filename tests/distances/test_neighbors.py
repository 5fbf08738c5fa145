import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.distances.neighbors import resolve_points
from geomlens.runtime.run import Run


@pytest.mark.parametrize(
    ("columns", "metric"), [(2, "euclidean"), (20, "euclidean"), (3, "cosine")]
)
def test_points_get_their_nearest_neighbors_and_the_links_of_a_spanning_tree(columns, metric):
    rng = np.random.default_rng(0)
    points = np.repeat(30 * rng.normal(size=(7, columns)), 9, axis=0) + rng.normal(
        size=(63, columns)
    )
    matrix = squareform(pdist(points, metric))
    nearest = nx.Graph((i, j) for i, row in enumerate(np.argsort(matrix)[:, 1:4]) for j in row)
    groups = nx.number_connected_components(nearest)
    costs = nx.Graph()
    for i, j in zip(*np.triu_indices(63, 1), strict=True):
        costs.add_edge(i, j, weight=0 if nearest.has_edge(i, j) else matrix[i, j])
    expected = nx.compose(nearest, nx.minimum_spanning_tree(costs))

    with Run() as run:
        graph = resolve_points(gl.read(points, neighbors=3, metric=metric), run)
    assert groups > 1
    assert set(zip(graph.sources, graph.targets, strict=True)) == {
        tuple(sorted(edge)) for edge in expected.edges
    }
    np.testing.assert_allclose(graph.lengths, matrix[graph.sources, graph.targets], atol=1e-12)


def test_no_neighbors_means_all_pairs():
    points = np.random.default_rng(0).random((30, 3))
    with Run() as run:
        distances = resolve_points(gl.read(points, neighbors=0), run)
    np.testing.assert_allclose(distances, squareform(pdist(points)))


def test_too_many_points_for_all_pairs_are_refused():
    with pytest.raises(gl.InputError, match="limit is 20,000"):
        gl.inspect(gl.read(np.random.default_rng(0).random((20_001, 2)), neighbors=0))
