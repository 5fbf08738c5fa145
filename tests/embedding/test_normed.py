from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import geomlens as gl

NORMS = {"M": "cityblock", "C": "chebyshev"}


@pytest.mark.parametrize(("letter", "size"), list(product(NORMS, [60, 200, 800])))
def test_distances_from_a_normed_space_are_recovered_there(letter, size):
    points = np.random.default_rng(0).random((size, 3)) * [3, 2, 1]
    given = cdist(points, points, NORMS[letter])
    result = gl.embed(given, space=f"{letter}3")
    assert result.curvatures == (0,) and result.coordinates.shape == (size, 3)
    fitted = cdist(result.coordinates, result.coordinates, NORMS[letter])
    # In C, a point can end on the wrong side of a close one.
    assert (np.abs(fitted - given) < 2e-3).mean() > 0.999


def test_only_any_searches_the_normed_spaces():
    # A grid's hops are Manhattan distances, and in the plane those are Chebyshev ones, turned.
    grid = nx.grid_2d_graph(7, 7)
    found = gl.embed(grid, space="any")
    assert found.space in ("M2", "C2") and found.distortion < 1e-3
    assert not gl.embed(grid).candidates["space"].str.contains("M|C").any()


@pytest.mark.parametrize(("space", "size"), list(product(["M3", "C3", "C3xS1"], [60, 200])))
def test_a_normed_embedding_is_saved_and_takes_new_points(space, size, tmp_path):
    points = np.random.default_rng(0).random((size + 5, 3)) * [3, 2, 1]
    given = cdist(points, points, NORMS[space[0]])
    result = gl.embed(given[:size, :size], space=space)
    result.save(tmp_path / "fit.json")
    loaded = gl.load_embedding(tmp_path / "fit.json")
    assert str(loaded) == str(result)
    np.testing.assert_array_equal(loaded.pairwise(), result.pairwise())
    placed = loaded.transform(given[size:, :size])
    np.testing.assert_allclose(loaded.pairwise(placed), given[size:, :size], atol=0.05)


@pytest.mark.parametrize("space", ["M6", "C6"])
def test_neighbors_are_kept_in_a_normed_space(space):
    graph = nx.connected_watts_strogatz_graph(150, 4, 0.1, seed=0)
    assert gl.embed(graph, space=space, preserve="neighbors").mean_average_precision > 0.98


def test_phd_in_chebyshev_space_beats_every_published_space(shared):
    assert gl.embed(shared / "data/graphs/phd.edges", space="C10").distortion < 0.013
