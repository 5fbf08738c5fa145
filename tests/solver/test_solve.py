import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.special import kl_div

import geomlens as gl
from independent import broken_by, cycle_rows, known_pairs, minimum, random_lengths


def objective_and_cost(kind, target, weights):
    """An objective for geomlens, and the same for Clarabel."""
    if kind == "own entropy":
        objective = gl.Separable(
            lambda x: weights * kl_div(x, target), lambda x: weights * np.log(x / target)
        )
    elif kind == "own quartic":
        objective = gl.Separable(
            lambda x: weights * (x - target) ** 4, lambda x: 4 * weights * (x - target) ** 3
        )
        kind = 4
    elif kind == "entropy":
        objective = gl.Entropy(weights=weights)
    elif kind == 2:
        objective = gl.WeightedSquares(weights=weights)
    else:
        objective = gl.PowerSum(p=kind, weights=weights)
    if isinstance(kind, str):
        return objective, lambda x: weights @ cp.kl_div(x, target)
    return objective, lambda x: weights @ cp.abs(x - target) ** kind


@pytest.mark.parametrize("kind", [2, 1.5, 3, "entropy", "own entropy", "own quartic"])
@pytest.mark.parametrize("known", [1.0, 0.5], ids=["complete", "sparse"])
@pytest.mark.parametrize("constrained", [False, True], ids=["plain", "constrained"])
@pytest.mark.parametrize("oracle", ["deterministic", "stochastic"])
def test_agrees_with_clarabel(kind, known, constrained, oracle):
    seed = int(10 * known) + constrained + 2 * (oracle == "stochastic")
    rng, matrix = np.random.default_rng(seed), random_lengths(9, seed, known=known)
    target, rows = matrix[known_pairs(matrix)], cycle_rows(matrix)
    count = len(target)
    objective, cost = objective_and_cost(kind, target, rng.uniform(0.5, 3, count))
    low, high, limits, options = np.zeros(count), np.full(count, np.inf), np.zeros(len(rows)), {}
    if constrained:
        # The metric with every entry 1 meets these.
        A = rng.normal(size=(4, count)) * [[1], [100], [0.01], [1]]
        b = A.sum(axis=1) + 0.1 * np.abs(A).max(axis=1)
        low, high = rng.uniform(0, 0.6, count), np.full(count, 2.0)
        options = {"A": sparse.csr_array(A) if known < 1 else A, "b": b, "bounds": (low, 2)}
        rows, limits = np.vstack([rows, A]), np.r_[limits, b]

    result = gl.solve(objective, matrix, oracle=oracle, **options)
    optimum, _ = minimum(cost, rows, limits=limits, low=low, high=high)
    x = result.x.to_numpy()
    assert result.stopped_by is None
    assert result.objective_value == pytest.approx(cost(x).value)
    assert result.objective_value == pytest.approx(optimum, rel=1e-5)
    assert max(result.lower_bound, *result.history.lower_bound) <= optimum * (1 + 1e-6)
    assert (rows @ x - limits).max() <= result.max_violation + 1e-12 <= 1e-6
    assert ((low <= x) & (x <= high)).all()


@pytest.mark.parametrize("known", [1.0, 0.4])
@pytest.mark.parametrize("p", [2, 3])
def test_duals_meet_the_optimality_conditions(known, p):
    matrix = random_lengths(15, 0, known=known)
    target = matrix[known_pairs(matrix)]
    A, b = np.full((2, len(target)), [[-5.0], [1.0]]), np.array([-9, 3]) * target.sum()
    result = gl.solve(gl.PowerSum(p=p, weights=7), matrix, A=A, b=b, tol=1e-9)
    change = result.x.to_numpy() - target
    gradient = 7 * p * np.sign(change) * np.abs(change) ** (p - 1)
    residual = gradient + A.T @ result.duals + result.active.T @ result.active_duals
    assert np.abs(residual).max() < 1e-4 * np.abs(gradient).max()
    assert result.duals[0] > 0 and result.duals[1] == 0


@pytest.mark.parametrize("known", [1.0, 0.3])
def test_the_rows_left_at_the_end_are_active(known):
    result = gl.solve(gl.WeightedSquares(), random_lengths(30, 1, known=known), tol=1e-11)
    assert (result.active_duals > 0).all()
    assert len(result.active_duals) == result.history.rows_kept.iloc[-1] > 30
    assert np.abs(result.active @ result.x.to_numpy()).max() < 1e-8


def test_the_error_falls_geometrically():
    matrix = random_lengths(16, 2)
    target, rows = matrix[known_pairs(matrix)], cycle_rows(matrix)
    optimum, _ = minimum(lambda x: cp.sum_squares(x - target), rows)
    history = gl.solve(gl.WeightedSquares(), matrix, tol=1e-11).history
    # The distance of the iterate from the minimizer is at most the root of the dual's shortfall.
    shortfall = history.lower_bound.iloc[-1] - history.lower_bound.to_numpy()[:-1]
    assert history.lower_bound.iloc[-1] == pytest.approx(optimum, rel=1e-7)
    assert (shortfall <= shortfall[0] * 0.5 ** np.arange(len(shortfall))).all()
    assert history.max_violation.iloc[-1] < 1e-9 * history.max_violation.iloc[0]


def test_the_stochastic_oracle_is_seeded_and_ends_with_a_true_metric():
    matrix = random_lengths(60, 3)
    first, again, other = (
        gl.solve(gl.WeightedSquares(), matrix, oracle="stochastic", seed=seed, threads=threads)
        for seed, threads in ((0, 1), (0, 3), (1, 1))
    )
    assert first.x.equals(again.x) and not first.history.equals(other.history)
    matrix[known_pairs(matrix)] = first.x
    assert broken_by(np.triu(matrix) + np.triu(matrix).T) <= 1e-9


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize("objective", [gl.WeightedSquares(), gl.PowerSum(p=3), gl.Entropy()])
def test_the_unit_changes_only_the_scale(objective, unit):
    matrix = random_lengths(10, 4)
    plain, scaled = (
        gl.solve(objective, matrix * size, A=np.ones(45), b=30 * size, bounds=(0.3 * size, None))
        for size in (1, unit)
    )
    np.testing.assert_allclose(scaled.x / unit, plain.x, atol=1e-6)


@pytest.mark.parametrize("objective", [gl.WeightedSquares(1), gl.Entropy(1), gl.PowerSum(1, p=3)])
@pytest.mark.parametrize(
    "constraints",
    [
        {"A": [[1, 0, 0, 0], [-1, 0, 0, 0]], "b": [1, -2]},
        {"A": [[1, 1, 1, 1]], "b": [-1]},
        {"A": [[0, 0, 0, 0]], "b": [-1]},
        {"A": [[-1, 1, 1, 1]], "b": [-0.01]},
        {"bounds": ([4, 0, 0, 0], [9, 1, 1, 1])},
        {"bounds": (2, 1)},
    ],
)
def test_rows_that_cannot_all_hold_are_an_error(objective, constraints):
    with pytest.raises(gl.InputError, match="cannot all hold"):
        gl.solve(objective, gl.read(nx.cycle_graph(4)), **constraints)


def test_vectors_are_refused_where_their_order_is_in_doubt():
    graph = nx.Graph([("a", "b"), ("c", "d"), ("b", "d"), ("b", "c")])
    with pytest.raises(gl.InputError, match="goes by position"):
        gl.solve(gl.WeightedSquares([1, 1, 1, 5]), graph)
    result = gl.solve(gl.WeightedSquares(dict(zip(graph.edges, [1, 1, 1, 5], strict=True))), graph)
    assert result.x["c", "d"] == pytest.approx(4)
    in_order = gl.solve(gl.WeightedSquares([1, 1, 5]), nx.complete_graph(3))
    assert in_order.x.tolist() == pytest.approx([2, 2, 4])


@pytest.mark.parametrize(
    ("objective", "options", "message"),
    [
        ("squares", {}, "must be WeightedSquares"),
        (gl.WeightedSquares(), {}, "needs a target"),
        (gl.WeightedSquares({(0, 1): 1}), {}, "no value for 0 and 2"),
        (gl.PowerSum(1, p=1), {}, "above 1"),
        (gl.Entropy(0), {}, "positive target"),
        (gl.Separable(np.sum, np.sum), {}, "one number per edge"),
        (gl.Separable(np.negative, lambda x: -np.ones(3)), {}, "no minimum"),
        (gl.Separable(np.copy, np.ones_like), {}, "strictly convex"),
        (gl.WeightedSquares(1), {"A": np.ones((1, 3))}, "together"),
        (gl.WeightedSquares(1), {"A": np.ones((1, 4)), "b": 1}, "column for each of the 3"),
        (gl.WeightedSquares(1), {"oracle": "fast"}, "oracle"),
    ],
)
def test_bad_problems_are_refused(objective, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.solve(objective, nx.complete_graph(3), **options)


def test_a_minimum_that_is_a_metric_comes_back_at_once():
    objective = gl.Separable(lambda x: x * np.log(x), lambda x: np.log(x) + 1)
    result = gl.solve(objective, gl.read(nx.cycle_graph(4)))
    assert result.stopped_by is None and len(result.history) == 1
    assert result.x.tolist() == pytest.approx([1 / np.e] * 4)


FALLING = {
    "exp": (gl.Separable(lambda x: np.exp(-x), lambda x: -np.exp(-x)), lambda x: cp.exp(-x)),
    "log": (gl.Separable(lambda x: -np.log(x), lambda x: -1 / x), lambda x: -cp.log(x)),
}


@pytest.mark.parametrize("kind", FALLING)
@pytest.mark.parametrize(
    ("A", "b", "high"),
    [
        ([[1, 2, 9]], [12], None),
        ([[1, 2, 9]], [12], 1e4),
        ([[1, 3, 0]], [4], None),
        ([[1, -1, 0], [-0.5, 1, 0]], [1, 1], None),
        (None, None, [1, 2, 1e4]),
    ],
)
def test_terms_that_only_fall_are_held_by_rows_and_triangles(kind, A, b, high):
    objective, cost = FALLING[kind]
    result = gl.solve(objective, gl.read(nx.complete_graph(3)), A=A, b=b, bounds=(None, high))
    x = cp.Variable(3)
    rows = [2 * x <= cp.sum(x), x <= np.array(high or 1e4)] + ([np.array(A) @ x <= b] if A else [])
    best = cp.Problem(cp.Minimize(cp.sum(cost(x))), rows).solve(cp.CLARABEL)
    assert result.stopped_by is None and result.objective_value == pytest.approx(best, abs=1e-5)


def test_a_gradient_that_underflows_still_leads_to_the_bound():
    triangle = gl.read(nx.complete_graph(3))
    assert gl.solve(FALLING["exp"][0], triangle, bounds=(0, 2000)).x.tolist() == [2000] * 3
    with pytest.raises(gl.InputError, match="no minimum"):
        gl.solve(FALLING["exp"][0], triangle, A=[[1, 0, 0]], b=[1])
