import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.datasets import make_moons, make_s_curve, make_swiss_roll

import geomlens as gl
from geomlens.distances.neighbors import resolve_points
from geomlens.distances.view import view_distances
from geomlens.estimators import GeometricEmbedding
from geomlens.runtime.run import Run


def view_of(coordinates, **options):
    with Run(threads=1) as run:
        return view_distances(gl.read(coordinates, kind="points", **options), run)


def clouds(rng, size, columns=2, apart=30):
    return apart * np.eye(3, columns)[np.arange(size) % 3] + rng.normal(size=(size, columns))


def shell(rng, size, columns=3):
    points = rng.normal(size=(size, columns))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def spokes(rng, size, columns):
    ends = np.eye(3, columns) - 1 / 3
    return rng.random((size, 1)) * ends[np.arange(size) % 3]


def spiral(rng, size):
    turn = 1 + 9 * rng.random(size)
    return np.column_stack([turn * np.cos(turn), turn * np.sin(turn)])


DIRECT = {
    "separate clouds": clouds,
    "clouds that touch": lambda rng, size: clouds(rng, size, apart=5),
    "clouds in 20 columns": lambda rng, size: clouds(rng, size, 20),
    "ratings": lambda rng, size: rng.integers(1, 6, (size, 2)).astype(float),
    "a 0/1 column": lambda rng, size: np.c_[rng.integers(2, size=size), rng.normal(size=(size, 2))],
    "two yes/no columns": lambda rng, size: np.c_[
        rng.choice([-1, 1], (size, 2)), rng.normal(size=(size, 3))
    ],
    "box": lambda rng, size: rng.random((size, 4)),
    "tilted plane": lambda rng, size: rng.random((size, 2)) @ rng.normal(size=(2, 9)),
    "repeated measurements": lambda rng, size: (
        rng.random((size // 4, 3)).repeat(4, axis=0) + rng.normal(0, 1e-4, (size, 3))
    ),
    "thick moons": lambda rng, size: make_moons(size, noise=0.12, random_state=0)[0],
    "a Y in the plane": lambda rng, size: spokes(rng, size, 2),
    "noise": lambda rng, size: rng.normal(size=(size, 40)),
}
BENT = {
    "swiss roll": lambda rng, size: make_swiss_roll(size, noise=0.2, random_state=0)[0],
    "letter S": lambda rng, size: make_s_curve(size, random_state=0)[0],
    "sphere": shell,
    "circle": lambda rng, size: shell(rng, size, 2),
    "spiral": spiral,
    "lineages": lambda rng, size: spokes(rng, size, 30) + rng.normal(0, 0.01, (size, 30)),
}


@pytest.mark.parametrize("size", [600, 3000])
@pytest.mark.parametrize("kind", DIRECT | BENT)
def test_only_points_along_something_bent_get_paths(kind, size):
    points = (DIRECT | BENT)[kind](np.random.default_rng(size), size)
    assert view_of(points).basis == ("paths" if kind in BENT else "direct")


def test_a_given_number_of_neighbors_is_obeyed():
    rng = np.random.default_rng(0)
    assert view_of(clouds(rng, 90), neighbors=15).basis == "paths"
    assert view_of(shell(rng, 300), neighbors=0).basis == "direct"


def test_bent_points_are_embedded_as_they_are_where_flat_space_has_room():
    rng = np.random.default_rng(0)
    ring = shell(rng, 150, 2) + rng.normal(0, 0.01, (150, 2))
    assert gl.embed(ring, space="S1").measured_against == "paths"
    flat = gl.embed(ring)
    assert (flat.space, flat.measured_against) == ("E2", "direct")
    np.testing.assert_allclose(pdist(flat.coordinates), pdist(ring), atol=1e-3)


def test_places_on_the_earth_keep_their_great_circles():
    rng = np.random.default_rng(0)
    places = np.column_stack([rng.uniform(-80, 80, 200), rng.uniform(-180, 180, 200)])
    found = gl.diagnose(gl.read(places, kind="points", metric="great-circle"))
    assert (found.geometry, found.measured_against) == ("spherical", "direct")
    assert found.radius == pytest.approx(6371, abs=1)


def test_more_points_than_a_matrix_may_hold_have_direct_rows():
    points = clouds(np.random.default_rng(0), 21_000)
    sources = np.array([5, 20_999], np.int32)
    with Run() as run:
        rows = view_of(points).rows(sources, run)
    np.testing.assert_allclose(rows, cdist(points[sources], points))


@pytest.mark.parametrize("columns", [2, 12])
def test_duplicates_change_no_path(columns):
    rng = np.random.default_rng(0)
    distinct = rng.normal(size=(40, columns))
    own = np.append(np.arange(40), rng.integers(40, size=400))
    with Run() as run:
        once, often = (
            view_of(points, neighbors=4).between(np.arange(len(points), dtype=np.int32), run)
            for points in (distinct, distinct[own])
        )
    np.testing.assert_allclose(often, once[np.ix_(own, own)])


def test_points_that_are_all_equal_are_joined_but_have_no_geometry():
    points = gl.read(np.ones((30, 2)), kind="points")
    with Run() as run:
        assert len(resolve_points(points, run).sources) == 29
    with pytest.raises(gl.InputError, match="Every distance is zero"):
        gl.diagnose(points)


@pytest.mark.parametrize("kind", ["separate clouds", "ratings"])
def test_every_job_answers_about_the_given_points(kind):
    points = DIRECT[kind](np.random.default_rng(1), 120)
    given, apart = pdist(points), pdist(points) > 0
    found = gl.analyze(points)
    assert (found.diagnosis.geometry, found.diagnosis.evidence) == ("euclidean", "strong")
    assert (found.diagnosis.dimension, found.diagnosis.flat_dimension) == (2, 2)
    for embedding in (found.embedding, gl.embed(points)):
        assert embedding.space == "E2"
        np.testing.assert_allclose(pdist(embedding.coordinates), given, atol=1e-3 * given.mean())
    fit = gl.fit_tree(points)
    in_tree = squareform(fit.tree.pairwise(), checks=False)
    assert fit.distortion == pytest.approx(np.abs(in_tree[apart] / given[apart] - 1).mean())
    assert found.delta.lower == pytest.approx(gl.gromov_delta(squareform(given)).lower)


def test_new_points_are_placed_by_direct_distances_too():
    points = clouds(np.random.default_rng(0), 96)
    fitted = GeometricEmbedding(space="E2", random_state=0).fit(points[:90])
    placed = np.vstack([fitted.embedding_, fitted.transform(points[90:])])
    np.testing.assert_allclose(pdist(placed), pdist(points), atol=0.05)


def test_points_are_not_curved_in_as_many_dimensions_as_they_span():
    points = gl.read(spokes(np.random.default_rng(0), 150, 2), kind="points", neighbors=6)
    found = gl.diagnose(points)
    assert (found.space, found.measured_against) == ("E2", "paths")
