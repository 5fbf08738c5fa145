import numpy as np
import pytest
from scipy.sparse.csgraph import floyd_warshall
from scipy.spatial.distance import squareform

from geomlens.distances.check import worst_triangle
from geomlens.paths.minplus import closure
from geomlens.runtime.run import Run


def random_matrix(points, seed):
    return squareform(np.random.default_rng(seed).random(points * (points - 1) // 2) ** 3)


@pytest.mark.parametrize("points", [2, 7, 8, 33, 300])
def test_closure_agrees_with_scipy(points):
    matrix = random_matrix(points, points)
    matrix[matrix > 0.6] = np.nan
    expected = floyd_warshall(np.ma.masked_invalid(matrix))
    with Run(threads=2) as run:
        np.testing.assert_allclose(closure(matrix, run), expected, rtol=1e-12)


@pytest.mark.parametrize("points", [3, 9, 70, 270])
@pytest.mark.parametrize("shift", [0.0, -0.3])
def test_worst_triangle_agrees_with_brute_force(points, shift):
    matrix = random_matrix(points, points) + shift * (1 - np.eye(points))
    detours = np.min([matrix[:, [k]] + matrix[k] for k in range(points)], axis=0)
    expected = np.triu(matrix - detours, 1).max()
    with Run(threads=2) as run:
        size, (first, *stops, last) = worst_triangle(matrix, run)
    assert size == pytest.approx(max(expected, -matrix.min()), abs=1e-11)
    for stop in stops:
        assert size == pytest.approx(matrix[first, last] - matrix[first, stop] - matrix[stop, last])
