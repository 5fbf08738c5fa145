import json
import runpy
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from geomlens.core.errors import GeomlensWarning
from geomlens.diagnosis.diagnose import diagnose
from geomlens.diagnosis.exactness import four_point_gaps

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
    assert result.curvatures == (result.curvature,) and not result.uncertain


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize(
    ("dim", "shape"), [(1, "uniform"), (2, "strip"), (3, "clustered"), (20, "gaussian")]
)
def test_flat_samples_are_flat(rng, dim, shape, noise):
    result = diagnose(noisy(rng, flat(rng, 60, dim, shape), noise))
    assert (result.geometry, result.curvature, result.radius) == ("euclidean", 0, None)
    assert noise or result.dimension == dim


def test_nearly_equidistant_points_in_many_flat_dimensions_are_no_tree(rng):
    assert diagnose(flat(rng, 40, 500, "gaussian")).geometry == "euclidean"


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


def test_a_product_is_named_beside_the_best_single_space(rng):
    result = diagnose(noisy(rng, GENERATORS["torus"](rng, 80, (2 * np.pi, 4 * np.pi)), 0.01))
    assert result.space == result.fits.set_index("space")["distortion"].idxmin() == "S1xS1"
    assert sorted(result.curvatures) == pytest.approx([0.25, 1], rel=0.05)
    assert result.geometry == "spherical" and result.curvature > 0
    assert result.held_out_distortion < 0.02
    assert "S1xS1" in str(result).splitlines()[0]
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
def test_a_few_flat_points_are_flat_but_uncertain(rng, size):
    result = diagnose(flat(rng, size, 2, "uniform"))
    assert (result.geometry, result.uncertain) == ("euclidean", True)


def test_no_time_still_gives_a_verdict_and_says_so(rng):
    with pytest.warns(GeomlensWarning, match="time limit"):
        result = diagnose(sphere(rng, 40, 2), time_limit=0)
    assert result.uncertain and result.stopped_by == "time"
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


def test_hop_counts_that_bend_a_flat_cloud_make_the_verdict_uncertain():
    cloud = flat(np.random.default_rng(9), 2000, 3, "gaussian")
    result = diagnose(GENERATORS["nearest_graph"](cloud, 8))
    assert result.evidence == "weak" and "unevenly" in str(result)


@pytest.mark.parametrize("sides", [(20, 20), (14, 30), (7, 7, 7)])
def test_a_periodic_lattice_is_no_sure_sphere(sides):
    result = diagnose(nx.grid_graph(sides, periodic=True))
    assert result.evidence == "weak" and "torus" in str(result)


def test_a_true_sphere_is_sure_even_where_its_points_keep_to_a_torus(rng):
    angles = rng.uniform(0, 2 * np.pi, (80, 2))
    places = np.hstack([np.cos(angles), np.sin(angles)]) / np.sqrt(2)
    result = diagnose(np.arccos((places @ places.T).clip(-1, 1)) * (1 - np.eye(80)))
    assert (result.space, result.evidence) == ("S3", "strong")


@pytest.mark.parametrize("dim", [6, 7])
def test_a_neighbor_graph_of_a_sphere_in_many_dimensions_is_never_surely_flat(dim):
    result = diagnose(GENERATORS["nearest_graph"](sphere(np.random.default_rng(1), 2000, dim), 8))
    assert result.geometry == "spherical" or result.uncertain


def test_a_trace_of_negative_curvature_in_four_dimensions_casts_doubt_on_flat():
    # This sample shows such a trace. A few samples of H4 show none, and are called flat.
    distances = ball(np.random.default_rng(4), 1500, 4, 3)
    result = diagnose(GENERATORS["nearest_graph"](distances, 8))
    assert result.geometry == "hyperbolic" or result.uncertain


@pytest.mark.parametrize("seed", range(10, 13))
def test_two_clouds_that_touch_are_no_sure_tree(seed):
    rng = np.random.default_rng(seed)
    cells = rng.normal(size=(2, 30))[rng.integers(2, size=500)] + rng.normal(size=(500, 30))
    result = diagnose(cells)
    assert result.geometry == "euclidean" or result.uncertain


def test_the_last_dimensions_of_a_wide_hyperbolic_ball_are_found():
    rng = np.random.default_rng(0)
    result = diagnose(noisy(rng, ball(rng, 100, 10, 8), 0.01))
    assert result.space == "H10" and result.curvature == pytest.approx(-1, rel=0.1)


def test_flat_points_get_no_more_dimensions_than_they_have():
    points = np.random.default_rng(0).random((300, 2)) * [2, 1]
    assert diagnose(points).space == "E2"
