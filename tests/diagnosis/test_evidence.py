import json
import re
import runpy
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.diagnosis import controls
from geomlens.diagnosis.dimensions import fit_both
from geomlens.diagnosis.exactness import flat_dimension
from geomlens.diagnosis.held_out import splits_of
from geomlens.distances.view import view_distances
from geomlens.fitting.landmarks import draw_landmarks
from geomlens.fitting.star import star_reach
from geomlens.report.summary import summarize
from geomlens.runtime.run import Run

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

SPACES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/verdict_spaces.py"))
sphere, ball, noisy, tree = (
    SPACES[name] for name in ("sphere", "hyperbolic_ball", "noisy", "tree_distances")
)
GEOMETRIC_WORDS = re.compile("radius|tree|globe|hyperbolic|spherical", re.IGNORECASE)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def pool_of(data, run):
    view = view_distances(gl.read(data), run)
    return view, draw_landmarks(view, 300, np.random.default_rng(0), run)


NOISE = {
    "matrix": lambda rng: squareform(rng.uniform(1, 2, 40 * 39 // 2)),
    "graph": lambda rng: nx.random_regular_graph(3, 80, seed=1),
    "a graph's matrix": lambda rng: nx.floyd_warshall_numpy(nx.random_regular_graph(4, 70, seed=1)),
    "points": lambda rng: rng.normal(size=(90, 60)),
    "bits": lambda rng: gl.read(rng.integers(2, size=(50, 90)), kind="points", metric="jaccard"),
}


@pytest.mark.parametrize("kind", NOISE)
def test_noise_has_no_geometry_and_the_words_claim_none(rng, kind):
    result = gl.diagnose(NOISE[kind](rng))
    assert (result.evidence, result.compatible) == ("none", ())
    assert str(result).startswith("No geometry was found")
    assert not GEOMETRIC_WORDS.search(" ".join([str(result), *result.notes]))
    stored = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert stored["geometry"] is stored["radius"] is stored["agreement"] is None
    assert stored["reason"] in ("center", "chance")
    assert {"structure", "curvature_gain"} <= {row["statistic"] for row in stored["controls"]}


def test_the_report_on_noise_opens_with_that(rng):
    summary = summarize(gl.analyze(NOISE["matrix"](rng)))
    assert summary.headline.startswith("No geometry was found")
    assert not GEOMETRIC_WORDS.search(str(summary))


def test_noise_that_grows_with_distance_from_a_center_is_no_geometry(rng):
    reach = rng.lognormal(sigma=0.6, size=60)
    result = gl.diagnose(noisy(rng, reach[:, None] + reach, 0.1))
    assert result.evidence == "none"
    assert result.center_share > 0.85 and "center explains nearly everything" in str(result)


def test_a_random_tree_and_a_small_cloud_have_a_geometry_though_their_controls_do_too(rng):
    for data, geometry in (
        (nx.random_labeled_tree(80, seed=0), "hyperbolic"),
        (rng.normal(size=(100, 3)), "euclidean"),
    ):
        result = gl.diagnose(data)
        assert (result.geometry, result.evidence) == (geometry, "strong")


def test_communities_are_structure_that_no_space_fits_well():
    result = gl.diagnose(nx.planted_partition_graph(4, 25, 0.3, 0.01, seed=0))
    assert result.evidence == "weak" and result.controls["z"]["structure"] > 5


def test_the_controls_of_a_large_graph_are_smaller_and_say_so(monkeypatch):
    monkeypatch.setattr(controls, "_MOST_EDGES", 300)
    monkeypatch.setattr(controls, "_LEAST_NODES", 50)
    result = gl.diagnose(nx.random_regular_graph(8, 100, seed=0))
    assert result.evidence == "none" and "degrees of 75 nodes" in result.notes[0]


def test_hidden_distances_do_not_reach_the_fit(rng):
    with Run(threads=1) as run:
        _, pool = pool_of(noisy(rng, ball(rng, 30, 2, 3), 0.05), run)
        (split,) = splits_of(pool, 1, np.random.default_rng(1))
        changed = replace(pool, distances=split.filled(7 * split.truth))
        (other,) = splits_of(changed, 1, np.random.default_rng(1))
        assert np.array_equal(other.truth, 7 * split.truth)
        assert np.array_equal(fit_both(split, 2, run).curved, fit_both(other, 2, run).curved)


@pytest.mark.parametrize("size", [30, 100])
def test_the_held_out_distortion_is_what_embed_shows_on_hidden_pairs(rng, size):
    distances = noisy(rng, ball(rng, size, 4, 2), 0.03)
    result, errors = gl.diagnose(distances), []
    for _ in range(3):
        hidden = np.triu(rng.random(distances.shape) < 0.1, 1)
        fit = gl.embed(np.where(hidden | hidden.T, np.nan, distances), space=result.space)
        x = fit.coordinates
        arcs = np.arccosh((np.outer(x[:, 0], x[:, 0]) - x[:, 1:] @ x[:, 1:].T).clip(1))
        errors += list(np.abs(arcs[hidden] / (-fit.curvatures[0]) ** 0.5 / distances[hidden] - 1))
    assert 1 / 1.5 < result.held_out_distortion / np.mean(errors) < 1.5
    assert result.held_out_distortion > result.fits["distortion"].min()


def test_the_ranges_hold_the_truth_and_another_seed(rng):
    distances = noisy(rng, ball(rng, 50, 3, 3), 0.03)
    one, other = (gl.diagnose(distances, seed=seed) for seed in (0, 1))
    low, high = one.curvature_range
    assert -1.3 < low <= other.curvature <= high < -0.7 and low < high
    assert one.dimension_range == (3, 3)


def test_the_star_model_is_that_of_least_squares(rng):
    distances, known = squareform(rng.random(66)), squareform(rng.random(66) < 0.7)
    first, second = np.nonzero(np.triu(known))
    design = np.eye(12)[first] + np.eye(12)[second]
    expected = np.linalg.lstsq(design, distances[first, second], rcond=None)[0]
    assert star_reach(distances, known) == pytest.approx(expected, abs=1e-6)


def test_flat_clusters_that_look_like_a_tree_are_called_exactly_euclidean(rng):
    points = rng.normal(size=(4, 100))[np.arange(36) % 4] + 0.3 * rng.normal(size=(36, 100))
    result = gl.diagnose(gl.read(points, kind="points", neighbors=0))
    assert result.flat_dimension == 35 and "exactly Euclidean" in str(result)
    assert result.reason == "groups" and "euclidean" in result.compatible
    assert str(result).startswith("Groups, but no space of few dimensions")


def test_an_ultrametric_tree_is_both_flat_and_strongly_hyperbolic(rng):
    result = gl.diagnose(tree(rng, 30, ultrametric=True))
    assert (result.geometry, result.evidence) == ("hyperbolic", "strong")
    assert result.flat_dimension > 25 and "not needed" in str(result)


@pytest.mark.parametrize(("size", "dim"), [(20, 3), (500, 7), (400, 350)])
def test_the_flat_dimension_is_the_rank_of_the_points(rng, size, dim):
    distances = squareform(pdist(rng.normal(size=(size, dim))))
    with Run() as run:
        assert flat_dimension(*pool_of(distances, run), run) == dim
        assert flat_dimension(*pool_of(noisy(rng, distances, 0.01), run), run) is None


def test_one_wrong_entry_outside_the_sample_is_not_exactly_euclidean(rng):
    distances = squareform(pdist(rng.normal(size=(400, 3))))
    with Run() as run:
        one, other = np.setdiff1d(np.arange(400), pool_of(distances, run)[1].nodes)[:2]
        distances[one, other] = distances[other, one] = 1.05 * distances[one, other]
        assert flat_dimension(*pool_of(distances, run), run) is None


def test_a_flat_verdict_explains_a_lower_error_in_a_curved_space():
    result = gl.diagnose(nx.grid_2d_graph(9, 9))
    best = result.fits.set_index("space")["distortion"].idxmin()
    assert (result.space, best) == ("E2", "S2") and "S2 fits more closely, but" in str(result)


def test_a_function_of_two_numbers_is_no_geometry(rng):
    reach = 1 + rng.random(50)
    assert gl.diagnose(noisy(rng, np.maximum.outer(reach, reach), 0.05)).evidence == "none"


def test_samples_that_differ_only_in_depth_are_not_strongly_hyperbolic(rng):
    counts = rng.poisson(5 * rng.lognormal(sigma=0.7, size=(50, 1)), (50, 200))
    result = gl.diagnose(squareform(pdist(counts, "braycurtis")))
    assert "euclidean" in result.compatible


def test_separate_clusters_and_one_noisy_path_are_no_strong_sign_of_a_tree():
    rng = np.random.default_rng(0)
    types = rng.normal(size=(400, 30)) + 2 * rng.normal(size=(6, 30))[rng.integers(6, size=400)]
    found = gl.diagnose(gl.read(types, neighbors=15))
    assert found.reason == "groups" and "euclidean" in found.compatible
    path = np.outer(rng.random(400), rng.normal(size=30)) + rng.normal(scale=0.1, size=(400, 30))
    assert "euclidean" in gl.diagnose(gl.read(path, neighbors=15)).compatible


def test_a_road_table_that_every_space_fits_alike_may_be_flat(shared):
    assert "euclidean" in gl.diagnose(shared / "data/distances/gr120.tsp").compatible


def test_a_negative_gain_is_not_put_into_words():
    result = gl.diagnose(nx.balanced_tree(2, 5))
    table = result.controls.copy()
    table.loc["curvature_gain", "controls"] = -8.88
    assert "Curvature removes" in str(result)
    assert "Curvature removes" not in str(replace(result, controls=table))
