import subprocess
import sys
from itertools import combinations
from pathlib import Path

import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.runtime.run import Run
from geomlens.solver.triangles import TriangleOracle
from geomlens.trees.hyperbolic import Hyperbolic
from independent import broken_by, cycle_rows, delta_of, minimum, random_lengths


def pairings(quadruple):
    a, b, c, d = quadruple
    return [((a, b), (c, d)), ((a, c), (b, d)), ((a, d), (b, c))]


def four_point_rows(reference):
    column = {pair: at for at, pair in enumerate(combinations(range(len(reference.matrix)), 2))}
    rows = []
    for quadruple in combinations(range(len(reference.matrix)), 4):
        c, b, a = sorted(pairings(quadruple), key=lambda two: sum(reference.matrix[p] for p in two))
        for more, less in [(a, b), (b, a), (c, a), (c, b)][: 3 + reference.is_tree]:
            rows.append(np.zeros(len(column)))
            rows[-1][[column[pair] for pair in (*more, *less)]] = 1, 1, -1, -1
    return np.array(rows)


def cycle(points):
    apart = np.abs(np.subtract.outer(*[np.arange(points)] * 2))
    return np.minimum(apart, points - apart).astype(float)


def plane(points):
    return squareform(pdist(np.random.default_rng(0).random((points, 2))))


@pytest.mark.parametrize("is_tree", [False, True])
@pytest.mark.parametrize("matrix", [cycle(9), plane(10), random_lengths(9, 0)], ids="abc")
def test_the_optimum_is_clarabels_on_the_same_rows(matrix, is_tree):
    triangles, gap = TriangleOracle(len(matrix)), 0.1 * matrix.mean()
    pairs = triangles.first, triangles.second
    problem = Hyperbolic(triangles, matrix[pairs], gap, np.random.default_rng(0))
    order = gl.fit_tree(plane(len(matrix))).pairwise() if is_tree else matrix
    reference = problem.reference(order[pairs], is_tree=is_tree)
    with Run() as run:
        solved = problem.solve_rows(reference, 1e-6, run)
    metric, four = cycle_rows(matrix), four_point_rows(reference)
    limits = np.r_[np.zeros(len(metric)), np.full(len(four), gap)]
    given = squareform(matrix)
    least, x = minimum(lambda x: cp.norm2(x - given), np.vstack([metric, four]), limits=limits)
    assert solved.stopped_by is None and solved.lower_bound == pytest.approx(least, rel=1e-5)
    np.testing.assert_allclose(squareform(triangles.matrix(solved.x)), x, atol=1e-3 * least)


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize("time_limit", [None, 0])
@pytest.mark.parametrize("share", [0, 0.05, 0.5])
@pytest.mark.parametrize("matrix", [cycle(14), plane(18), random_lengths(12, 1)], ids="abc")
def test_the_result_passes_a_brute_force_check(matrix, share, time_limit):
    delta = share * delta_of(matrix)
    result = gl.nearest_hyperbolic(matrix, delta=delta, time_limit=time_limit)
    found = np.asarray(result.distances)
    assert delta_of(found) <= delta + 1e-12 * found.max() and broken_by(found) < 1e-9
    assert result.max_violation < 1e-9 * found.max()
    assert result.objective_value == pytest.approx(np.linalg.norm(found - matrix) / 2**0.5)
    assert result.lower_bound <= result.objective_value * (1 + 1e-9)
    if time_limit is None:
        assert result.stopped_by is None and result.objective_value <= 1.0011 * result.lower_bound
    if share == 0:
        np.testing.assert_array_equal(result.tree.pairwise(), found)


def test_hyperbolic_input_comes_back_unchanged(tree_metric):
    cases = [(plane(12), delta_of(plane(12))), (cycle(12), 3), (cycle(3), 0), (tree_metric(2), 0)]
    for matrix, delta in cases:
        result = gl.nearest_hyperbolic(gl.read(matrix, kind="distances"), delta=delta)
        np.testing.assert_array_equal(result.distances, matrix)
        assert (
            result.stopped_by is None and result.objective_value == 0 and "already" in str(result)
        )


def test_a_broken_triangle_is_mended():
    result = gl.nearest_hyperbolic([[0, 1, 5], [1, 0, 1], [5, 1, 0]], delta=1, tol=1e-8)
    np.testing.assert_allclose(squareform(result.distances.matrix), [2, 4, 2], atol=1e-3)


def test_the_result_depends_on_neither_threads_nor_unit():
    one = gl.nearest_hyperbolic(plane(25), delta=0.05, threads=1)
    other = gl.nearest_hyperbolic(plane(25) * 2**20, delta=0.05 * 2**20, threads=3)
    np.testing.assert_allclose(other.distances.matrix / 2**20, one.distances.matrix, rtol=1e-6)


def test_bad_and_oversized_input_is_refused():
    with pytest.raises(gl.InputError, match="delta must be"):
        gl.nearest_hyperbolic(cycle(5), delta=-1)
    with pytest.raises(gl.InputError, match="limit of 1,000"):
        gl.nearest_hyperbolic([(node, node + 1) for node in range(1000)], delta=1)


def test_the_example_finds_a_star_for_the_complete_graph():
    script = Path(__file__).parents[2] / "examples/tree_metrics.py"
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert "(0:0.5,1:0.5,2:0.5,3:0.5,4:0.5,5:0.5,6:0.5,7:0.5);" in printed.stdout


def test_a_scan_that_is_cut_short_still_leaves_a_hyperbolic_metric(no_grace, monkeypatch):
    monkeypatch.setattr("geomlens.trees.four_points._SECONDS_PER_QUADRUPLE", 1.0)
    with pytest.warns(gl.GeomlensWarning, match="time limit"):
        found = gl.nearest_hyperbolic(nx.cycle_graph(16), delta=1, time_limit=0)
    assert found.stopped_by == "time" and found.lower_bound <= found.objective_value
    assert gl.gromov_delta(found.distances).upper <= 1 + 1e-9
