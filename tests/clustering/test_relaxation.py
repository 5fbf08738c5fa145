import json
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra

from geomlens.clustering.relaxation.conflicts import PairVariables
from geomlens.clustering.relaxation.packing import greedy_packing, packed_shares
from geomlens.clustering.relaxation.solve import Relaxation
from geomlens.core.signed import SignedGraph
from geomlens.runtime.run import Run
from independent import cycle_rows, minimum

FORMS = pytest.mark.parametrize("unlisted", [0.0, -0.5], ids=["unknown", "negative"])
OBJECTIVES = pytest.mark.parametrize("gamma", [None, 1.0])


def signed_graph(matrix, unlisted=0.0):
    """NaN marks the unlisted pairs."""
    sources, targets = np.nonzero(np.triu(~np.isnan(matrix), 1))
    return SignedGraph(
        names=tuple(range(len(matrix))),
        sources=sources.astype(np.int32),
        targets=targets.astype(np.int32),
        scores=matrix[sources, targets],
        unlisted=unlisted,
    )


def random_signs(nodes, seed, unlisted, *, share=0.5, whole=False):
    rng = np.random.default_rng(seed)
    scores = rng.normal(0.6, 1.5, (nodes, nodes))
    scores = scores.round() if whole else scores
    return signed_graph(np.where(rng.random(scores.shape) < share, scores, np.nan), unlisted)


def written_out(signed):
    """Every pair's score, and every triangle: unknown pairs are variables that cost nothing."""
    scores = np.full((len(signed),) * 2, signed.unlisted)
    scores[signed.sources, signed.targets] = signed.scores
    return scores[np.triu_indices(len(signed), 1)], cycle_rows(np.ones_like(scores))


def relaxed_optimum(signed, gamma):
    scores, rows = written_out(signed)

    def cost(x):
        linear = scores @ x - scores[scores < 0].sum()
        return linear + np.abs(scores) @ cp.square(x - (scores < 0)) / gamma if gamma else linear

    return minimum(cost, rows, high=1)[0]


def integer_optimum(signed):
    scores, rows = written_out(signed)
    x = cp.Variable(len(scores), boolean=True)
    cp.Problem(cp.Minimize(scores @ x), [rows @ x <= 0]).solve(cp.HIGHS, mip_rel_gap=0)
    return np.abs(scores) @ np.abs(x.value.round() - (scores < 0))


def relaxed(signed, *, gamma, threads=1, time_limit=None, **options):
    with Run(threads=threads, time_limit=time_limit) as run:
        return Relaxation(signed, np.zeros(len(signed), np.int32), gamma, run).advance(**options)


def assert_no_conflict_is_violated(signed, x):
    lengths = np.full((len(signed),) * 2, np.inf)
    lengths[signed.sources, signed.targets] = np.where(signed.scores > 0, x, np.inf)
    paths = dijkstra(csgraph_from_dense(lengths, np.inf), directed=False)
    assert 0 <= x.min() <= x.max() <= 1
    assert (x <= paths[signed.sources, signed.targets] + 1e-9)[signed.scores < 0].all()


@FORMS
@pytest.mark.parametrize("gamma", [None, 0.2, 1.0, 5.0])
@pytest.mark.parametrize("seed", range(4))
def test_brackets_the_optimum_over_all_triangles(unlisted, gamma, seed):
    signed = random_signs(13, seed, unlisted)
    result, optimum = relaxed(signed, gamma=gamma, tol=1e-6), relaxed_optimum(signed, gamma)
    assert result.stopped_by is None
    assert result.value == pytest.approx(optimum, rel=2e-6)
    assert result.dual_value == pytest.approx(optimum, rel=2e-6)
    assert_no_conflict_is_violated(signed, result.x)


@FORMS
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_no_round_bounds_the_cost_above_the_best_clustering(unlisted, whole, seed):
    signed = random_signs(10, seed, unlisted, share=0.7, whole=whole)
    best = integer_optimum(signed)
    for gamma in (None, 0.1, 1.0):
        bounds = relaxed(signed, gamma=gamma, tol=1e-7).history["lower_bound"]
        assert bounds.is_monotonic_increasing
        assert 0.5 * best <= bounds.iloc[-1] <= best


@FORMS
def test_any_multipliers_give_a_valid_bound(unlisted):
    signed = random_signs(12, 0, unlisted)
    pairs, optimum = PairVariables(signed, None), relaxed_optimum(signed, None)
    with Run() as run:
        rows = greedy_packing(pairs, np.zeros(12, np.int32), run).rows
    pairs.adopt(rows)
    for size in (0.0, 1e-6, 1.0, 1e6):
        multipliers = size * np.random.default_rng(0).random(len(rows.keys))
        assert 0 < packed_shares(rows, multipliers, pairs.weights).sum() <= optimum + 1e-9


@pytest.mark.parametrize("signs", ["wang", "unit"])
@pytest.mark.parametrize("on_demand", [False, True])
def test_matches_the_karate_references(shared, signs, on_demand):
    reference = json.loads((shared / "reference" / "solver.json").read_text())["karate"][signs]
    scores = np.array(reference["signed_weights"])
    unlisted = float(scores.min()) if on_demand else 0.0
    signed = signed_graph(np.where(scores == unlisted, np.nan, scores), unlisted)
    linear, regularized = relaxed(signed, gamma=None, tol=1e-7), relaxed(signed, gamma=1, tol=1e-9)
    for result, name in ((linear, "lp"), (regularized, "regularised_gamma1")):
        assert result.value == pytest.approx(reference[name], abs=1e-4)
        assert result.dual_value == pytest.approx(reference[name], abs=1e-4)
        assert result.lower_bound <= reference["integer"]
    assert regularized.linear_value == pytest.approx(reference["regularised_lp_part"], abs=1e-3)


@OBJECTIVES
def test_value_is_the_objective_of_the_returned_point(gamma):
    signed = random_signs(40, 0, 0.0, share=0.2)
    result = relaxed(signed, gamma=gamma)
    errors, weights = np.abs(result.x - (signed.scores < 0)), np.abs(signed.scores)
    assert result.linear_value == pytest.approx(weights @ errors)
    assert result.value == pytest.approx(weights @ (errors + (errors**2 / gamma if gamma else 0)))


def test_whole_scores_round_the_bound_up():
    # Three leaves that are alike to a hub and unlike each other: the LP cuts each spoke by half.
    star = np.full((4, 4), np.nan)
    star[0] = 3.0
    result = relaxed(signed_graph(star, -3.0), gamma=None, tol=1e-6)
    assert result.value == pytest.approx(4.5, rel=1e-5)
    assert result.lower_bound == 6


def test_a_long_ring_costs_its_weakest_pair():
    ring = np.full((300, 300), np.nan)
    ring[np.arange(299), np.arange(1, 300)] = np.random.default_rng(0).uniform(1, 2, 299)
    ring[0, 299] = -5.0
    result = relaxed(signed_graph(ring), gamma=None)
    assert result.lower_bound == pytest.approx(ring[ring > 0].min())


@FORMS
@OBJECTIVES
@pytest.mark.parametrize("sizes", [[1], [1, 1], [3], [3, 4, 1]])
def test_scores_without_conflict_cost_nothing(unlisted, gamma, sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    apart = np.where(np.add.outer(labels, labels) == 1, -1.0, np.nan)
    signed = signed_graph(np.where(np.equal.outer(labels, labels), 1.0, apart), unlisted)
    result = relaxed(signed, gamma=gamma)
    assert (result.value, result.lower_bound, result.stopped_by) == (0, 0, None)
    assert np.array_equal(result.x, signed.scores < 0)


@FORMS
@OBJECTIVES
@pytest.mark.parametrize(
    ("limit", "reason"),
    [({"time_limit": 0}, "time"), ({"budget": 1e4}, "work")],
)
def test_stopping_early_leaves_a_metric_and_a_bracket(unlisted, gamma, limit, reason):
    signed = random_signs(60, 1, unlisted, share=0.2)
    early, full = relaxed(signed, gamma=gamma, **limit), relaxed(signed, gamma=gamma)
    assert early.stopped_by == reason
    assert 0 <= early.dual_value <= full.value
    assert full.dual_value <= early.value
    assert_no_conflict_is_violated(signed, early.x)


@FORMS
def test_stops_in_the_round_that_reaches_the_goal(unlisted):
    signed = random_signs(60, 2, unlisted, share=0.2)
    goal = 0.98 * relaxed(signed, gamma=None).lower_bound
    result = relaxed(signed, gamma=None, goal=goal)
    assert result.stopped_by is None
    assert result.history["lower_bound"].iloc[-2] < goal <= result.lower_bound


@FORMS
@OBJECTIVES
def test_threads_do_not_change_the_result(unlisted, gamma):
    signed = random_signs(300, 3, unlisted, share=0.03)
    one, three = (relaxed(signed, gamma=gamma, threads=count) for count in (1, 3))
    assert np.array_equal(one.x, three.x)
    assert one.history.equals(three.history)


@FORMS
@OBJECTIVES
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_of_the_scores_changes_only_the_scale(unlisted, gamma, unit):
    signed = random_signs(20, 4, unlisted)
    scaled = replace(signed, scores=signed.scores * unit, unlisted=unlisted * unit)
    plain, other = (relaxed(graph, gamma=gamma, tol=1e-6) for graph in (signed, scaled))
    assert other.value == pytest.approx(plain.value * unit, rel=1e-5)


def test_unlisted_pairs_act_as_if_they_were_listed():
    signed = random_signs(40, 5, -0.5, share=0.15)
    scores = np.full((40, 40), -0.5)
    scores[signed.sources, signed.targets] = signed.scores
    listed = signed_graph(scores)
    on_demand, in_full = (relaxed(graph, gamma=1.0, tol=1e-6) for graph in (signed, listed))
    assert on_demand.value == pytest.approx(in_full.value, rel=2e-6)
