import json

import cvxpy as cp
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from independent import broken_by, cycle_rows, known_pairs, minimum, random_lengths

NORMS = [1, 1.5, 2, 3, np.inf]
TRIANGLE = pd.DataFrame([[0, 1, 5], [1, 0, 1], [5, 1, 0]], list("abc"), list("abc"))


@pytest.mark.parametrize(
    ("key", "p"), [("l1", 1), ("l1.5", 1.5), ("l2_squared", 2), ("l3", 3), ("linf", np.inf)]
)
def test_matches_the_reference_optima(shared, key, p):
    cases = json.loads((shared / "reference/solver.json").read_text())["nearness"]
    cases = [case for case in cases if key in case]
    assert cases
    for case in cases:
        result = gl.repair(np.array(case["D"]), p=p, tol=1e-7)
        optimum = case[key] ** (0.5 if p == 2 else 1)
        assert result.stopped_by is None
        assert result.objective_value == pytest.approx(optimum, rel=1e-5)
        assert broken_by(np.asarray(result.distances)) <= 1e-9


def optimum_of(matrix, p, weights=1, low=0, high=np.inf):
    given = matrix[known_pairs(matrix)]

    def size(x):
        return cp.norm(cp.multiply(weights, x - given), p)

    return minimum(size, cycle_rows(matrix), low=low, high=high)[0]


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("known", [1.0, 0.5], ids=["complete", "incomplete"])
@pytest.mark.parametrize("option", ["plain", "negative", "weighted", "raise", "lower", "fixed"])
def test_bounds_bracket_the_optimum_of_an_independent_solver(p, known, option):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        matrix = random_lengths(9, seed, known=known)
        if option == "negative":
            matrix -= 0.6 * (1 - np.eye(9))
        pairs = known_pairs(matrix)
        given = matrix[pairs]
        weights = np.ones(len(given))
        if option == "weighted" or (seed == 2 and option != "plain"):
            weights = rng.uniform(0.2, 5, len(given))
        # Entries at one point form no cycle, so they never contradict each other.
        held = (pairs[0] == 0) & (option == "fixed" or (seed == 1 and option == "raise"))
        held &= np.arange(len(given)) < (1 if option == "raise" else 9)
        low = np.where(held | (option == "raise"), given, 0)
        high = np.where(held | (option == "lower"), given, np.inf)
        direction = option if option in ("raise", "lower") else "both"

        result = gl.repair(
            matrix, p=p, pair_weights=weights, direction=direction, fixed=held, tol=1e-6
        )
        x, optimum = np.asarray(result.distances)[pairs], optimum_of(matrix, p, weights, low, high)
        assert result.stopped_by is None
        assert result.objective_value == pytest.approx(np.linalg.norm(weights * (x - given), p))
        assert result.objective_value == pytest.approx(optimum, rel=1e-5)
        assert max(result.lower_bound, *result.history.lower_bound) <= optimum * (1 + 1e-6)
        assert ((low <= x) & (x <= high)).all()
        assert broken_by(np.asarray(result.distances)) <= 2e-9


@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_a_graph_comes_back_as_a_graph_with_the_optimum_of_its_matrix(p):
    matrix = random_lengths(12, 5, known=0.3)
    graph = nx.Graph((i, j, {"weight": matrix[i, j]}) for i, j in np.transpose(known_pairs(matrix)))
    result = gl.repair(graph, p=p, tol=1e-7)
    repaired = result.distances
    for i, j, length in zip(repaired.sources, repaired.targets, repaired.lengths, strict=True):
        graph.edges[repaired.names[i], repaired.names[j]]["after"] = length
    paths = dict(nx.all_pairs_dijkstra_path_length(graph, weight="after"))
    assert all(x == pytest.approx(paths[i][j]) for i, j, x in graph.edges(data="after"))
    change = [edge["after"] - edge["weight"] for *_, edge in graph.edges(data=True)]
    optimum = optimum_of(matrix, p)
    assert np.linalg.norm(change, p) == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize("p", NORMS)
def test_a_metric_comes_back_unchanged(p):
    points = np.random.default_rng(0).random((40, 2))
    for matrix in (squareform(pdist(points)), squareform(pdist(points[:, :1])), np.zeros((4, 4))):
        result = gl.repair(matrix, p=p)
        assert np.array_equal(result.distances, matrix)
        assert result.stopped_by is None and result.changes.empty and result.objective_value == 0


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("known", [1.0, 0.4])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_changes_only_the_scale(p, known, unit):
    matrix = random_lengths(20, 1, known=known)
    plain, scaled = gl.repair(matrix, p=p, tol=1e-7), gl.repair(matrix * unit, p=p, tol=1e-7)
    np.testing.assert_allclose(np.asarray(scaled.distances) / unit, plain.distances, atol=1e-4)
    assert scaled.lower_bound / unit == pytest.approx(plain.lower_bound)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("known", [1.0, 0.05])
def test_threads_do_not_change_the_result(p, known):
    matrix = random_lengths(300, 2, known=known)
    one, many = (gl.repair(matrix, p=p, tol=1e-3, threads=threads) for threads in (1, 5))
    assert np.array_equal(one.distances, many.distances)
    assert one.history.equals(many.history)
    assert broken_by(np.asarray(one.distances)) <= 1e-9


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("known", [1.0, 0.3])
def test_out_of_time_it_returns_a_metric_and_a_valid_bound(p, known):
    matrix = random_lengths(40, 3, known=known)
    with pytest.warns(gl.GeomlensWarning, match="time limit"):
        hurried = gl.repair(matrix, p=p, time_limit=0)
    assert hurried.stopped_by
    assert broken_by(np.asarray(hurried.distances)) <= 1e-9
    assert hurried.lower_bound <= gl.repair(matrix, p=p).objective_value <= hurried.objective_value


@pytest.mark.parametrize("seed", range(4))
def test_typos_come_first_and_innocent_entries_keep_their_values(seed):
    rng = np.random.default_rng(seed)
    lengths = np.arccos(1 - pdist(rng.normal(size=(80, 3)), "cosine"))
    typos = rng.choice(np.flatnonzero(lengths > 0.5), 10, replace=False)
    lengths[typos] *= np.tile([10, 0.1], 5)
    changes = gl.repair(squareform(lengths)).changes
    expected = set(zip(*(ends[typos] for ends in np.triu_indices(80, 1)), strict=True))
    assert set(zip(changes.source[:10], changes.target[:10], strict=True)) == expected
    assert changes.change[10:].abs().sum() < 1e-3 * changes.change.abs().sum()
    assert changes.change.abs().is_monotonic_decreasing


def test_unknown_entries_are_filled_by_paths_where_there_are_any():
    matrix = np.full((5, 5), np.nan)
    matrix[[0, 1, 3], [1, 2, 4]] = 1, 2, 7
    with pytest.warns(gl.GeomlensWarning, match="6 pairs, left unknown"):
        result = gl.repair(matrix)
    assert result.distances.matrix[0, 2] == 3 and np.isnan(result.distances.matrix[0, 3])
    assert result.changes.empty


@pytest.mark.parametrize("p", NORMS)
def test_two_points_with_a_negative_distance(p):
    result = gl.repair(np.array([[0, -2.0], [-2, 0]]), p=p)
    assert not result.distances.matrix.any()
    assert result.stopped_by is None and result.lower_bound == pytest.approx(2)


def test_options_follow_names():
    shuffled = pd.DataFrame([[9, 1, 9], [1, 9, 9], [9, 9, 9]], list("cba"), list("cba"))
    for options in (
        {"fixed": [("c", "a"), ("a", "b")]},
        {"fixed": shuffled == 9},
        {"fixed": nx.Graph([("c", "a"), ("a", "b")])},
        {"pair_weights": {("c", "b"): 0.1}},
        {"pair_weights": shuffled},
        {"fixed": {("a", "c"): True, ("a", "b"): True, ("b", "c"): False}},
        {"fixed": csr_array([[0, 1, 1], [0, 0, 0], [0, 0, 0]])},
        {"pair_weights": csr_array([[0, 0, 0], [0, 0, 0.1], [0, 0.1, 0]])},
        {"pair_weights": nx.Graph([("b", "c", {"weight": 0.1})])},
    ):
        changes = gl.repair(TRIANGLE, tol=1e-8, **options).changes.round(5).query("change != 0")
        assert changes.to_numpy().tolist() == [["b", "c", 1, 4, 3]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 0.5}, "p must be"),
        ({"p": float("nan")}, "p must be"),
        ({"tol": 0}, "tol"),
        ({"direction": "up"}, "direction"),
        ({"threads": 0}, "threads"),
        ({"time_limit": -1}, "time_limit"),
        ({"pair_weights": [1, 0, 1]}, "positive.*a and c"),
        ({"pair_weights": [1, 1]}, "shape"),
        ({"pair_weights": np.triu(np.ones((3, 3))) + 1}, "not symmetric"),
        ({"fixed": [("a", "z")]}, "z, which is not in the data"),
        ({"pair_weights": {("a", "b"): 1, ("b", "a"): 2}}, "two values"),
        ({"fixed": ["ab"]}, "pairs of names"),
        ({"fixed": np.ones((3, 3), bool)}, "No metric fits.*a and c"),
        ({"fixed": [("a", "c")], "direction": "lower"}, "No metric fits"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.repair(TRIANGLE, **options)


def test_a_graph_without_lengths_is_refused():
    with pytest.raises(gl.InputError, match="no edge lengths"):
        gl.repair(nx.cycle_graph(5))


def test_the_input_is_left_alone():
    matrix = random_lengths(10, 0)
    data = gl.read(matrix)
    gl.repair(matrix, p=2), gl.repair(data)
    assert np.array_equal(matrix, random_lengths(10, 0)) and np.array_equal(data, matrix)


@pytest.mark.parametrize("code", [999999, 999999999])
def test_an_absurd_entry_does_not_hide_a_typo(code):
    matrix = squareform(pdist(np.random.default_rng(0).random((30, 2))))
    matrix[0, 1] = matrix[1, 0] = code
    matrix[4, 9] = matrix[9, 4] = matrix[4, 9] / 10
    with pytest.warns(gl.GeomlensWarning, match="stands for an unknown"):
        changes = gl.repair(matrix).changes
    assert changes[["source", "target"]].head(2).to_numpy().tolist() == [[0, 1], [4, 9]]
    assert changes.change[2:].abs().sum() < 0.01


@pytest.mark.parametrize("options", [{"p": np.inf}, {"direction": "lower"}])
def test_rounding_alone_changes_nothing(options):
    line = squareform(pdist(np.random.default_rng(0).random((20, 1))).round(10))
    assert gl.repair(line, **options).changes.empty


def test_one_table_can_hold_lengths_and_weights():
    edges = pd.DataFrame({"source": list("aab"), "target": list("bcc"), "length": [1.0, 5, 1]})
    edges["weight"] = [9.0, 9, 1]
    repaired = gl.repair(edges, pair_weights=edges, tol=1e-8).distances
    assert repaired.to_frame().loc["b", "c"] == pytest.approx(4)


def test_similarities_are_not_taken_as_lengths_in_silence():
    edges = pd.DataFrame({"source": list("aac"), "target": list("bcd"), "similarity": 0.5})
    with pytest.raises(gl.InputError, match="similarities, and not distances"):
        gl.repair(edges)
    with pytest.raises(gl.InputError, match='weights="similarity"'):
        gl.repair(edges.rename(columns={"similarity": "score"}))
    repaired = gl.repair(edges, weights="length").distances.to_frame()
    assert repaired.to_numpy().tolist() == [["a", "b", 0.5], ["a", "c", 0.5], ["c", "d", 0.5]]


def beside_a_far_point():
    matrix = np.full((4, 4), 999999.0)
    matrix[:3, :3] = [[0, 3, 1], [3, 0, 1.5], [1, 1.5, 0]]
    matrix[3, 3] = 0
    return matrix


@pytest.mark.filterwarnings("ignore:The largest distance")
@pytest.mark.parametrize("p", [1, 1.5, 2, 4, np.inf])
@pytest.mark.parametrize(
    "options", [{"direction": "raise"}, {"fixed": [(0, 3)]}, {"fixed": [(0, 1)]}]
)
def test_a_far_point_does_not_hide_a_broken_triangle(p, options):
    result = gl.repair(beside_a_far_point(), p=p, **options)
    assert result.stopped_by is None and broken_by(result.distances.matrix[:3, :3]) < 1e-5
    assert gl.inspect(result.distances).is_metric
    movable = 3 if options == {"fixed": [(0, 3)]} else 2
    assert result.objective_value == pytest.approx(0.5 / movable ** (1 - 1 / p), rel=2e-3)


@pytest.mark.filterwarnings("ignore:The largest distance")
@pytest.mark.parametrize("direction", ["lower", "both"])
def test_a_huge_entry_does_not_hide_that_fixed_ones_conflict(direction):
    matrix = np.full((4, 4), 2.0)
    matrix[:3, :3] = beside_a_far_point()[:3, :3]
    matrix[0, 3] = matrix[3, 0] = 1e12
    matrix[3, 3] = 0
    with pytest.raises(gl.InputError, match="No metric fits"):
        gl.repair(matrix, direction=direction, fixed=[(0, 1), (0, 2), (1, 2)])


@pytest.mark.filterwarnings("ignore:The solver was stopped")
@pytest.mark.parametrize("time_limit", [None, 0])
@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("known", [1, 0.4])
def test_raising_and_fixing_give_a_true_metric(known, p, time_limit):
    rng = np.random.default_rng(0)
    lengths = np.where(rng.random(435) < known, rng.lognormal(0, 0.6, 435), np.nan)
    matrix, held = squareform(lengths, checks=False), np.zeros((30, 30), bool)
    held[0, 1:10] = ~np.isnan(matrix[0, 1:10])
    raised = gl.repair(matrix, p=p, direction="raise", time_limit=time_limit)
    fixed = gl.repair(matrix, p=p, fixed=held, time_limit=time_limit)
    assert (raised.changes["change"] > 0).all()
    np.testing.assert_array_equal(fixed.distances.matrix[held], matrix[held])
    for result in (raised, fixed):
        assert broken_by(result.distances.matrix) < 1e-9
        assert result.stopped_by == (None if time_limit is None else "time")


@pytest.mark.parametrize("unit", [1e155, 1e-170])
@pytest.mark.parametrize("p", NORMS)
def test_the_size_of_the_change_follows_extreme_units(p, unit):
    plain, scaled = (gl.repair(np.asarray(TRIANGLE) * each, p=p) for each in (1.0, unit))
    assert scaled.objective_value / unit == pytest.approx(plain.objective_value, rel=1e-3)


def measured_rows(rng, complete):
    """Six points, whose pairs are measured up to three times, some of them wildly."""
    places = rng.random((6, 2))
    pairs = [(a, b) for a in range(6) for b in range(a) if complete or (a + b) % 4]
    rows = [pair[:: rng.choice([1, -1])] for pair in pairs for _ in range(rng.integers(1, 4))]
    errors = np.exp(rng.normal(0, 0.05, len(rows))) * rng.choice([1, 1, 1, 1, 0.1, 6], len(rows))
    lengths = [np.linalg.norm(places[a] - places[b]) for a, b in rows] * errors
    return pd.DataFrame(rows, columns=["source", "target"]).assign(distance=lengths)


@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize("direction", ["both", "raise", "lower"])
@pytest.mark.parametrize("p", [1, 1.5, 2, 3, np.inf])
def test_each_row_of_a_repeated_pair_counts(p, direction, complete):
    rows = measured_rows(np.random.default_rng([int(min(p, 9) * 2), complete]), complete)
    x = cp.Variable((6, 6), symmetric=True)
    change = x[rows.source.to_numpy(), rows.target.to_numpy()] - rows.distance.to_numpy()
    rules = [x >= 0, *(x <= x[:, [k]] + x[[k], :] for k in range(6))]
    rules += {"both": [], "raise": [change >= 0], "lower": [change <= 0]}[direction]
    best = cp.Problem(cp.Minimize(cp.norm(change, p)), rules).solve(cp.CLARABEL)
    result = gl.repair(rows, p=p, direction=direction)
    assert result.stopped_by is None and gl.inspect(result.distances).is_metric
    assert result.lower_bound <= best * (1 + 1e-6) <= result.objective_value * (1 + 2e-6)
    assert result.objective_value <= best * 1.002
    assert np.linalg.norm(result.changes.change, p) == pytest.approx(result.objective_value)
    listed = set(result.changes[["source", "target", "before"]].itertuples(index=False))
    assert listed <= set(rows.itertuples(index=False))
