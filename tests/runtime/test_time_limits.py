"""Wherever the time ends, a job's result holds. benchmarks/time_limits.py times the overruns."""

import itertools
import time
from functools import partial
from threading import Barrier

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.runtime import interruption
from geomlens.runtime.run import Run

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")

RNG = np.random.default_rng(0)
LENGTHS = RNG.lognormal(0, 0.6, 190)
COMPLETE = squareform(LENGTHS)
GAPS = squareform(np.where(np.arange(190) % 3, LENGTHS, np.nan), checks=False)
POINTS = RNG.random((150, 2))
RANGES = gl.read(
    [
        (a, b, np.linalg.norm(POINTS[a] - POINTS[b]) + RNG.normal(0, 1e-3))
        for a, b in sorted(KDTree(POINTS).query_pairs(0.2))
    ],
    weights="length",
)
NETWORK = nx.powerlaw_cluster_graph(300, 4, 0.5, seed=0)


@pytest.fixture(autouse=True)
def _large(monkeypatch):
    """All work counts as long, and each look at the clock takes a tenth of a second."""
    ticks = itertools.count(step=0.1)
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    monkeypatch.setattr("geomlens.runtime.attempts.BRIEF_SECONDS", 0.0)
    monkeypatch.setattr("geomlens.distances.view._QUICK_ENTRIES", 0)


def broken_by(matrix):
    paths = shortest_path(csgraph_from_dense(matrix, null_value=np.inf))
    return np.nanmax(matrix - paths)


def test_an_attempt_is_given_up_between_blocks_and_on_any_thread():
    done = []
    with Run(time_limit=1, threads=2) as run:
        assert run.attempt(lambda: run.map(done.append, range(100)), seconds=1) is None
        assert 0 < len(done) < 100
        assert run.stopped_by == "time"
        assert run.map(abs, [-1, -2]) == [1, 2]
        assert run.attempt(lambda: run.map(abs, [-1]), seconds=0) == [1]


def test_ctrl_c_gives_up_no_attempt(monkeypatch):
    monkeypatch.setattr(interruption.pressed, "is_set", lambda: True)
    line = squareform(pdist(np.arange(20.0)[:, None]))
    line[0, 9] = line[9, 0] = 30
    result = gl.repair(line)
    assert result.stopped_by == "interrupt"
    assert result.changes["after"].tolist() == pytest.approx([9])


def test_ctrl_c_gives_up_no_attempt_in_a_share_of_the_time(monkeypatch, no_grace):
    monkeypatch.setattr(interruption.pressed, "is_set", lambda: True)
    with Run() as run, run.share_of_time(0.5):
        assert run.attempt(lambda: run.map(abs, [-1, -2]), seconds=1) == [1, 2]


def test_a_fit_says_which_checks_it_had_no_time_for(no_grace):
    assert "taken as routes" in " ".join(gl.embed(RANGES, time_limit=0).notes)
    assert "no time to look for all wrong" in " ".join(gl.embed(COMPLETE, time_limit=0).notes)


def test_work_side_by_side_keeps_its_shares_apart():
    entered, looked = Barrier(2), Barrier(2)

    def work(share):
        with run.share_of_time(share):
            entered.wait(60)
            seen = all(run.map(lambda _: run.expired, range(2))), run.stopped_by
            looked.wait(60)
            return seen

    with Run(time_limit=1000, threads=2) as run:
        assert run.map(work, [0, 0.5]) == [(True, "time"), (False, None)]
        assert run.seconds_left > 900
        assert run.stopped_by == "time"


def test_time_that_is_spared_comes_back():
    run = Run(time_limit=100)
    with run.share_of_time(spare=200):
        assert run.overdue
    assert not run.expired


@pytest.mark.parametrize("matrix", [COMPLETE, GAPS], ids=["complete", "gaps"])
@pytest.mark.parametrize("p", [1, 2, 3, np.inf])
@pytest.mark.parametrize(
    "options", [{}, {"direction": "raise"}, {"direction": "lower"}, {"fixed": [(0, 2), (1, 3)]}]
)
def test_a_repair_is_a_metric_with_true_figures(matrix, p, options):
    repair = partial(gl.repair, matrix, p=p, threads=1, **options)
    least = repair().objective_value
    results = [repair(time_limit=limit) for limit in (0, 1, 2, 4, 7)]
    # Lowering alone takes one closure, for which the grace may do.
    assert results[0].stopped_by == "time" or options.get("direction") == "lower"
    for result in results:
        repaired, change = result.distances.matrix, result.changes["change"]
        assert broken_by(repaired) <= result.max_violation + 1e-12 <= 1e-7
        assert result.objective_value == pytest.approx(np.linalg.norm(change, p))
        assert result.lower_bound <= least * (1 + 1e-9) <= 1.002 * result.objective_value
        assert result.stopped_by or result.objective_value <= 1.002 * least
        if sign := {"raise": 1, "lower": -1}.get(options.get("direction")):
            assert (sign * change > 0).all()
        for pair in options.get("fixed", ()):
            assert repaired[pair] == matrix[pair]


def test_without_any_time_a_repair_says_what_it_left_out(no_grace):
    result = gl.repair(GAPS, time_limit=0)
    assert result.rough and "changed sound distances" in str(result)
    assert "no time to fill 64 unknown distances" in " ".join(result.notes)
    with pytest.raises(gl.InputError, match="Give a longer"):
        gl.repair([[0, 1, 9], [1, 0, 1], [9, 1, 0]], fixed=[(0, 1), (0, 2)], time_limit=0)


def test_a_limit_of_0_still_gets_the_result_out_of_a_checkpoint(tmp_path, no_grace):
    repair = partial(gl.repair, COMPLETE, tol=1e-9, checkpoint=tmp_path / "state", threads=1)
    stopped, taken = repair(time_limit=10), repair(time_limit=0)
    assert stopped.stopped_by == taken.stopped_by == "time"
    assert not taken.rough
    assert taken.objective_value <= 1.01 * stopped.objective_value


@pytest.mark.parametrize("bounds", [None, (0.5, 2)])
@pytest.mark.parametrize("limit", [0, 1, 3])
def test_a_solution_breaks_no_more_than_it_says(bounds, limit, no_grace):
    result = gl.solve(gl.WeightedSquares(), COMPLETE, bounds=bounds, time_limit=limit, threads=1)
    assert result.stopped_by == "time"
    assert broken_by(squareform(result.x.to_numpy())) <= result.max_violation + 1e-12
    assert bounds or result.max_violation < 1e-7


def test_a_learned_metric_is_one(no_grace):
    learn = partial(gl.learn_metric, [(0, 1), (1, 2)], [(0, 2), (2, 3)], time_limit=0)
    assert broken_by(learn().distances.matrix) < 1e-12
    with pytest.raises(gl.InputError, match="prior's shortest paths"):
        learn(prior=nx.path_graph(5))


@pytest.mark.parametrize(("limit", "rough"), [(0, True), (5, True), (40, False), (200, False)])
def test_positions_state_only_errors_that_hold(limit, rough):
    anchors = {point: POINTS[point] for point in range(8)}
    result = gl.locate(RANGES, anchors=anchors, time_limit=limit, threads=1)
    assert np.isfinite(result.coordinates).all()
    assert result.rough == rough
    if result.rough:
        assert result.stopped_by == "time"
        assert set(result.to_table()["status"]) == {"anchor", "rough"}
        assert result.radii.drop(list(anchors)).isna().all() and result.suspects.empty
        assert "no time to find the errors" in str(result)
    else:
        misses = np.linalg.norm(result.coordinates - POINTS[list(result.names)], axis=1)
        assert (misses <= result.radii).mean() > 0.85


@pytest.mark.parametrize("graph", [NETWORK, nx.gnp_random_graph(300, 0.04, 0, directed=True)])
def test_links_come_from_the_part_that_there_is_time_for(graph, monkeypatch):
    monkeypatch.setattr("geomlens.links.hurry._SECONDS_PER_PLACE", 0.004)
    result = gl.predict_links(graph, top=10, time_limit=1, threads=1)
    assert result.stopped_by == "time"
    assert result.left_out and sorted(result.names + result.left_out) == sorted(graph)
    assert len(result.links) == 10 and result.links["probability"].between(0, 1).all()
    for source, target, _ in result.links.itertuples(index=False):
        assert {source, target} <= set(result.names) and not graph.has_edge(source, target)
    with pytest.raises(gl.InputError, match=r"time_limit=\d+\W* or more"):
        gl.predict_links(graph, [(0, 299)], time_limit=0.5)


def test_an_audit_without_time_changes_nothing(no_grace):
    result = gl.audit(COMPLETE, time_limit=0)
    assert (result.stopped_by, result.checked, len(result.suspects)) == ("time", 0, 0)
    np.testing.assert_array_equal(result.distances.matrix, COMPLETE)


@pytest.mark.parametrize("limit", [0, 5])
@pytest.mark.parametrize(
    "data",
    [NETWORK, RANGES, squareform(pdist(POINTS[:60]) * RNG.lognormal(0, 0.1, 1770)), GAPS],
    ids=["network", "ranges", "matrix", "gaps"],
)
def test_no_space_is_named_in_haste(data, limit, tmp_path):
    how = {"time_limit": limit, "threads": 1}
    diagnosis, comparison = gl.diagnose(data, **how), gl.compare(data, **how)
    analysis = gl.analyze(data, **how)
    assert {each.stopped_by for each in (diagnosis, comparison, analysis)} == {"time"}
    assert diagnosis.geometry is None and analysis.diagnosis.geometry is None
    assert str(comparison).startswith("No space is recommended")
    assert analysis.inspection.is_metric in (None, gl.inspect(data).is_metric)
    assert not (analysis.repair and analysis.repair.rough)
    analysis.save(tmp_path)
