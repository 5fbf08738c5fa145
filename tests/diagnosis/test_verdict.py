import json
import runpy
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from geomlens.core.errors import GeomlensWarning
from geomlens.diagnosis.diagnose import diagnose
from geomlens.diagnosis.exactness import four_point_gaps
from geomlens.io import read

pytestmark = pytest.mark.filterwarnings("ignore:The distances are not a metric")

GENERATORS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/verdict_spaces.py"))
sphere, ball, flat, noisy, with_typos = (
    GENERATORS[name] for name in ("sphere", "hyperbolic_ball", "flat", "noisy", "with_typos")
)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.mark.parametrize("dim", [2, 4, 7])
@pytest.mark.parametrize("shape", ["sphere", "hemisphere", "ball"])
def test_noisy_curved_samples_give_their_curvature_and_dimension(rng, shape, dim):
    exact = ball(rng, 60, dim, 2) if shape == "ball" else sphere(rng, 60, dim, shape != "sphere")
    result = diagnose(5 * noisy(rng, exact, 0.01))
    assert result.space == f"{'H' if shape == 'ball' else 'S'}{dim}"
    assert result.radius == pytest.approx(5, rel=0.05)
    assert result.curvature_range[0] <= result.curvature <= result.curvature_range[1]
    assert result.fits.set_index("space")["distortion"].idxmin() == result.space
    assert result.curvatures == (result.curvature,) and result.compatible == (result.geometry,)


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize(
    ("dim", "shape"), [(1, "uniform"), (2, "strip"), (3, "clustered"), (20, "gaussian")]
)
def test_flat_samples_are_flat(rng, dim, shape, noise):
    result = diagnose(noisy(rng, flat(rng, 60, dim, shape), noise))
    assert (result.geometry, result.curvature, result.radius) == ("euclidean", 0, None)
    assert (result.reason, result.compatible) == (None, ("euclidean",))
    assert noise or result.dimension == dim


def test_nearly_equidistant_points_in_many_flat_dimensions_are_no_tree(rng):
    result = diagnose(flat(rng, 40, 500, "gaussian"))
    assert (result.geometry, result.compatible, result.flat_dimension) == (None, (), 39)


@pytest.mark.parametrize(("size", "noise", "tolerance"), [(80, 0, 1e-3), (300, 0.01, 0.1)])
def test_a_wide_hyperbolic_disk_is_not_given_a_third_dimension(size, noise, tolerance):
    rng = np.random.default_rng(0)
    result = diagnose(noisy(rng, ball(rng, size, 2, 8), noise))
    assert result.space == "H2"
    assert result.curvature == pytest.approx(-1, rel=tolerance)


@pytest.mark.parametrize(
    ("graph", "geometry"),
    [
        (nx.grid_2d_graph(12, 12), "euclidean"),
        (nx.path_graph(50), "euclidean"),
        (nx.cycle_graph(50), "spherical"),
        (nx.dodecahedral_graph(), "spherical"),
        (nx.balanced_tree(3, 4), "hyperbolic"),
    ],
    ids=["grid", "path", "cycle", "dodecahedron", "tree"],
)
def test_graphs_of_known_geometry(graph, geometry):
    result = diagnose(graph)
    assert (result.geometry, result.evidence) == (geometry, "strong")
    assert geometry in str(result).splitlines()[0].lower()
    assert json.loads(json.dumps(result.to_dict()))["growth"]["radius"] == 3


def test_a_product_of_circles_is_flat(rng):
    result = diagnose(noisy(rng, GENERATORS["torus"](rng, 80, (2 * np.pi, 4 * np.pi)), 0.01))
    assert result.space == result.fits.set_index("space")["distortion"].idxmin() == "S1xS1"
    assert sorted(result.curvatures) == pytest.approx([0.25, 1], rel=0.05)
    assert (result.geometry, result.curvature, result.dimension) == ("euclidean", 0, 2)
    assert result.held_out_distortion < 0.02
    assert "by far is S1xS1" in str(result)
    json.dumps(result.to_dict(), allow_nan=False)


def test_typos_do_not_change_the_radius(rng):
    with pytest.warns(GeomlensWarning, match="seemed wrong"):
        result = diagnose(with_typos(rng, sphere(rng, 60, 2, half=True)))
    assert result.space == "S2"
    assert result.radius == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("share", [0.2, 0.6])
def test_unknown_entries_do_not_change_the_radius(rng, share):
    unknown = np.triu(rng.random((70, 70)) < share, 1)
    result = diagnose(np.where(unknown | unknown.T, np.nan, sphere(rng, 70, 2)))
    assert result.radius == pytest.approx(1, rel=1e-3)


def test_threads_and_units_change_nothing_but_the_scale(rng):
    distances = noisy(rng, ball(rng, 40, 3, 3), 0.01)
    plain = diagnose(distances, threads=1)
    assert diagnose(distances, threads=3).to_dict() == plain.to_dict()
    for unit in (1e-6, 1e6):
        assert diagnose(distances * unit).radius == pytest.approx(plain.radius * unit, rel=1e-9)


@pytest.mark.parametrize("size", [2, 3, 5])
def test_a_few_points_rule_nothing_out(rng, size):
    result = diagnose(flat(rng, size, 2, "uniform"))
    assert (result.geometry, result.reason, len(result.compatible)) == (None, "few", 3)


def test_no_time_still_gives_a_verdict_and_says_so(rng):
    with pytest.warns(GeomlensWarning, match="time limit"):
        result = diagnose(sphere(rng, 40, 2), time_limit=0)
    assert (result.geometry, result.reason, result.stopped_by) == (None, "stopped", "time")
    assert "time limit" in str(result) and "chance" not in str(result)


def test_the_four_point_gaps_tell_a_tree_from_noise(rng):
    upper, lower = four_point_gaps(nx.floyd_warshall_numpy(nx.random_labeled_tree(40, seed=0)))
    assert upper == 0 < lower
    upper, lower = four_point_gaps(noisy(rng, 1 - np.eye(60), 0.1))
    assert upper == pytest.approx(lower, rel=0.1)


def test_north_american_cities_give_the_radius_of_the_earth(shared):
    result = diagnose(shared / "data/distances/usca312.txt")
    assert (result.space, result.evidence) == ("S2", "strong")
    assert result.radius == pytest.approx(3959, rel=0.02)


def test_the_phd_graph_is_hyperbolic(shared):
    result = diagnose(shared / "data/graphs/phd.edges")
    assert (result.geometry, result.evidence) == ("hyperbolic", "strong")


def test_hop_counts_that_bend_a_flat_cloud_name_no_sphere():
    cloud = flat(np.random.default_rng(9), 2000, 3, "gaussian")
    result = diagnose(GENERATORS["nearest_graph"](cloud, 8))
    assert (result.reason, result.compatible) == ("cover", ("euclidean", "spherical"))


@pytest.mark.parametrize("sides", [(20, 20), (6, 6), (8, 50), (7, 7, 7)])
def test_a_periodic_lattice_is_no_sure_sphere(sides):
    result = diagnose(nx.grid_graph(sides, periodic=True))
    assert result.geometry is None and "euclidean" in result.compatible and "torus" in str(result)


def test_a_true_sphere_is_sure_even_where_its_points_keep_to_a_torus(rng):
    angles = rng.uniform(0, 2 * np.pi, (80, 2))
    places = np.hstack([np.cos(angles), np.sin(angles)]) / np.sqrt(2)
    result = diagnose(np.arccos((places @ places.T).clip(-1, 1)) * (1 - np.eye(80)))
    assert (result.space, result.evidence) == ("S3", "strong")


@pytest.mark.parametrize("dim", [6, 7])
def test_a_neighbor_graph_of_a_sphere_in_many_dimensions_is_never_surely_flat(dim):
    result = diagnose(GENERATORS["nearest_graph"](sphere(np.random.default_rng(1), 2000, dim), 8))
    assert "spherical" in result.compatible


@pytest.mark.parametrize("dim", [4, 5])
def test_a_sparse_graph_of_a_hyperbolic_ball_is_never_surely_flat(rng, dim):
    distances = ball(rng, 1500, dim, 3)
    result = diagnose(GENERATORS["nearest_graph"](distances, 8))
    assert "hyperbolic" in result.compatible


@pytest.mark.parametrize("neighbors", [None, 15])
@pytest.mark.parametrize("seed", range(10, 12))
def test_two_clouds_that_touch_are_no_sure_tree(seed, neighbors):
    rng = np.random.default_rng(seed)
    cells = rng.normal(size=(2, 30))[rng.integers(2, size=500)] + rng.normal(size=(500, 30))
    assert "euclidean" in diagnose(read(cells, neighbors=neighbors)).compatible


def test_the_last_dimensions_of_a_wide_hyperbolic_ball_are_found():
    rng = np.random.default_rng(0)
    result = diagnose(noisy(rng, ball(rng, 100, 10, 8), 0.01))
    assert result.space == "H10" and result.curvatures == pytest.approx([-1], rel=0.1)
    assert "hyperbolic" in result.compatible


def test_flat_points_get_no_more_dimensions_than_they_have():
    points = np.random.default_rng(0).random((300, 2)) * [2, 1]
    assert diagnose(points).space == "E2"


@pytest.mark.parametrize(("dim", "noise"), [(2, 0), (3, 0.02)])
@pytest.mark.parametrize("curve", [lambda d: 1 - np.exp(-3 * d), np.log1p], ids=["exp", "log"])
def test_dissimilarities_that_level_off_are_not_called_hyperbolic(rng, curve, dim, noise):
    result = diagnose(noisy(rng, curve(2 * flat(rng, 70, dim, "uniform")), noise))
    assert (result.reason, result.compatible) == ("order", ("euclidean", "hyperbolic"))
    assert str(result).startswith("Flat or hyperbolic: the data cannot tell, because")
    stored = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    for field in ("geometry", "curvature", "radius", "curvature_range", "dimension_range"):
        assert stored[field] is None
    assert stored["reason"] == "order" and stored["space"].startswith("H")


def test_a_few_points_of_a_flat_torus_are_no_sure_sphere(rng):
    result = diagnose(noisy(rng, GENERATORS["torus"](rng, 50, (1, 1, 1)), 0.05))
    assert "euclidean" in result.compatible


def test_a_product_of_two_curvatures_is_not_named(rng):
    result = diagnose(noisy(rng, np.hypot(sphere(rng, 80, 2), 4 * flat(rng, 80, 1, "")), 0.01))
    assert result.geometry is None and {"euclidean", "spherical"} <= set(result.compatible)


@pytest.mark.parametrize(
    ("file", "geometry", "reason"),
    [
        ("Laurasiatherian.csv", "hyperbolic", None),
        ("ekman.csv", None, "few"),
        ("GlobalPatterns_bray.csv", None, "groups"),
    ],
)
def test_public_matrices(shared, file, geometry, reason):
    result = diagnose(shared / "data/distances" / file)
    assert (result.geometry, result.reason) == (geometry, reason)
