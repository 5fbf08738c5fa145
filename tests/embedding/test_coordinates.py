from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import geomlens as gl
from model_spaces import product_distances

TREE = nx.relabel_nodes(nx.balanced_tree(3, 3), "n{}".format)
NORMS = {"M3": "cityblock", "C3": "chebyshev"}


@pytest.fixture(scope="module", params=["E2", "S3", "H2", "H2xS2xE1", *NORMS])
def fit(request):
    graph = TREE if request.param[0] != "S" else nx.relabel_nodes(nx.cycle_graph(40), "n{}".format)
    return gl.embed(graph, space=request.param)


def matrix_of(fit, points=None):
    points = fit.coordinates if points is None else points
    if fit.space in NORMS:
        return cdist(points, points, NORMS[fit.space])
    return product_distances(points, fit.space, fit.curvatures)


def test_distances_of_pairs_are_the_textbooks(fit):
    places = np.random.default_rng(0).integers(40, size=(600, 2))
    places[:300, 0] = 7
    pairs = np.array(fit.names)[places]
    np.testing.assert_allclose(fit.distances(pairs), matrix_of(fit)[*places.T], atol=1e-5)
    assert fit.distances(pd.DataFrame(pairs)).tolist() == fit.distances(pairs.tolist()).tolist()
    assert fit.distances([]).shape == (0,)


def test_the_nearest_are_those_of_brute_force(fit):
    matrix, found = matrix_of(fit) + np.diag(np.full(40, np.inf)), fit.nearest(4)
    assert found["source"].tolist() == np.repeat(fit.names, 4).tolist()
    np.testing.assert_allclose(found["distance"], np.sort(matrix)[:, :4].ravel(), atol=1e-5)
    np.testing.assert_allclose(fit.distances(found), found["distance"])
    assert fit.nearest(4, "n5").values.tolist() == found[found["source"] == "n5"].values.tolist()
    assert len(fit.nearest(99, ["n1", "n0"])) == 2 * 39


def test_the_exponential_map_undoes_to_tangent(fit):
    tangent, parts = fit.to_tangent(), []
    for factor, curvature in zip(fit.space.split("x"), fit.curvatures, strict=True):
        vectors, tangent = np.split(tangent, [int(factor[1:])], axis=1)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        cosine, sine = (np.cos, np.sin) if curvature > 0 else (np.cosh, np.sinh)
        angles = lengths * abs(curvature) ** 0.5
        parts += [cosine(angles), sine(angles) * vectors / lengths] if curvature else [vectors]
    np.testing.assert_allclose(np.hstack(parts), fit.coordinates, rtol=1e-9, atol=1e-9)
    assert np.array_equal(fit.to_tangent(fit.to_frame()[:2]), fit.to_tangent()[:2])


@pytest.mark.parametrize("name", ["n0", "n20", "n39"])
def test_recentering_keeps_distances_and_makes_the_radius_the_distance_from_the_root(fit, name):
    moved, before = fit.recentered(name), matrix_of(fit)
    np.testing.assert_allclose(moved.pairwise(), before, atol=1e-5)
    order = {"M3": 1, "C3": np.inf}.get(fit.space, 2)
    radii = np.linalg.norm(moved.to_tangent(), order, axis=1)
    np.testing.assert_allclose(radii, before[fit.names.index(name)], atol=1e-5)
    assert moved.distortion == fit.distortion and name in moved.notes[-1]


def test_recentering_far_from_the_origin_keeps_the_digits_of_near_points():
    fit = gl.embed(nx.path_graph(3), space="H2")
    angles, radius = np.array([0.7, 0.7 + 1e-8, 3]), 19
    points = np.column_stack(
        [
            np.full(3, np.cosh(radius)),
            np.sinh(radius) * np.cos(angles),
            np.sinh(radius) * np.sin(angles),
        ]
    )
    with pytest.warns(gl.GeomlensWarning, match="38 radii"):
        moved = replace(fit, coordinates=points, curvatures=(-1.0,)).recentered(0)
    expected = 2 * np.arcsinh(np.sinh(radius) * np.sin((angles - angles[0]) / 2))
    np.testing.assert_allclose(np.linalg.norm(moved.to_tangent(), axis=1), expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore:The coordinates need")
def test_a_deep_tree_has_exact_distances_and_a_shallow_one_can_be_recentered():
    deep = gl.embed_tree(nx.balanced_tree(2, 6), epsilon=0.01)
    places = np.random.default_rng(0).integers(127, size=(50, 2))
    pairs, matrix = np.array(deep.names)[places], deep.pairwise()
    assert deep.precision > 53 and np.array_equal(deep.distances(pairs), matrix[*places.T])
    assert np.array_equal(deep.nearest(1)["distance"], np.sort(matrix)[:, 1])
    with pytest.raises(gl.InputError, match="53 bits"):
        deep.recentered(0)
    shallow = gl.embed_tree(nx.star_graph(3), epsilon=1)
    np.testing.assert_allclose(shallow.recentered(2).pairwise(), shallow.pairwise(), atol=1e-9)


def test_unknown_names_are_refused():
    fit = gl.embed(TREE, space="E2")
    for ask in (
        lambda: fit.distances([("n0", "x")]),
        lambda: fit.nearest(1, ["x"]),
        lambda: fit.recentered("x"),
    ):
        with pytest.raises(gl.InputError, match="No node is named 'x'"):
            ask()
