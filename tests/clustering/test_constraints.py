import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

import geomlens as gl
from clustering.enumeration import Problem, random_problem
from geomlens.clustering import schedule, settling, stages

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
CHAIN = [("a", "b", 2), ("b", "c", 1), ("c", "d", 3), ("a", "d", -1)]


def assert_connected(problem, labels):
    graph = nx.from_numpy_array(problem.scores > 0)
    graph.add_edges_from(problem.together)
    assert all(
        nx.is_connected(graph.subgraph(part)) for part in labels.groupby(labels).groups.values()
    )


def solvable(seeds):
    for problem in map(random_problem, seeds):
        if (optimum := problem.optimum()) < np.inf:
            yield problem, optimum


def test_constrained_optima_match_enumeration():
    for problem in map(random_problem, range(300)):
        if (optimum := problem.optimum()) == np.inf:
            with pytest.raises(gl.InputError, match="contradict"):
                problem.solved()
            continue
        result = problem.solved(threads=1)
        assert result.optimal and result.stopped_by is None
        assert result.cost == pytest.approx(optimum) == problem.costs(result.labels)[0]
        assert result.lower_bound <= optimum * (1 + 1e-12)
        assert_connected(problem, result.labels)


@pytest.mark.parametrize("options", [{}, {"time_limit": 0}], ids=str)
@pytest.mark.parametrize("route", ["sparse", "dense", "both"])
def test_every_search_and_bound_obeys_the_constraints(route, options, monkeypatch):
    monkeypatch.setattr(settling, "_MOST_EXACT_NODES", 0)
    monkeypatch.setattr(stages, "DENSE_SHARE", 0 if route == "dense" else 2)
    monkeypatch.setattr(stages, "_MOST_KEPT_ENTRIES", 0)
    monkeypatch.setattr(stages, "_MOST_MATRIX_NODES", 0 if route == "sparse" else 9)
    monkeypatch.setattr(schedule, "SETTINGS", schedule.Settings(most_generations=4))
    for problem, optimum in solvable(range(300, 340)):
        result = problem.solved(threads=1, **options)
        assert result.cost == pytest.approx(problem.costs(result.labels)[0])
        assert result.lower_bound <= optimum * (1 + 1e-12)
        assert result.optimal or route == "sparse" or "time_limit" in options
        if result.optimal or "time_limit" not in options:
            assert result.cost == pytest.approx(optimum)
        assert_connected(problem, result.labels)


@pytest.mark.parametrize("whole", [False, True])
def test_two_groups_cost_what_the_assignment_does(whole):
    rng = np.random.default_rng(0)
    for rows, columns, share in [(150, 170, 0.03), (90, 60, 1), (200, 200, 0.2)]:
        scores = rng.normal(1, 2, (rows, columns)) * (rng.random((rows, columns)) < share)
        scores = scores.round() if whole else scores
        gains = scores.clip(min=0)
        optimum = gains.sum() - gains[linear_sum_assignment(gains, maximize=True)].sum()
        pairs = [(row, rows + column, scores[row, column]) for row, column in np.argwhere(scores)]
        result = gl.cluster(pairs, one_per={node: node < rows for node in range(rows + columns)})
        assert result.optimal and result.cost == pytest.approx(optimum)


def test_a_large_component_of_three_groups_is_searched_and_bounded():
    rng = np.random.default_rng(0)
    ends = rng.integers(3600, size=(9000, 2))
    pairs = [(a, b, rng.uniform(0.1, 1)) for a, b in ends.tolist() if a // 3 != b // 3]
    wrong = sum(score for _, _, score in pairs)
    pairs += [(a, a // 3 * 3 + (a + 1) % 3, rng.uniform(1, 2)) for a in range(3600)]
    result = gl.cluster(pairs, one_per={node: node % 3 for node in range(3600)})
    assert not pd.MultiIndex.from_arrays([result.labels, result.labels.index % 3]).has_duplicates
    assert result.cost == pytest.approx(wrong) and result.lower_bound > 0.99 * wrong


def test_margins_are_the_costs_of_the_best_single_moves():
    for problem, _ in solvable(range(400, 500)):
        result = problem.solved(threads=1)
        labels, bonds = result.labels.to_numpy(), nx.empty_graph(len(problem.scores))
        bonds.add_edges_from(problem.together)
        for moved in map(list, nx.connected_components(bonds)):
            targets = set(labels[~np.isnan(problem.scores[moved]).all(axis=0)]) - {labels[moved[0]]}
            if (labels == labels[moved[0]]).sum() > len(moved):
                targets.add(-1)
            rises = [np.inf]
            for target in targets:
                changed = labels.copy()
                changed[moved] = target
                rises.append(problem.costs(changed)[0] - result.cost)
            assert result.margins[moved].tolist() == pytest.approx(
                [min(rises)] * len(moved), abs=1e-9
            )


def test_disagreements_are_the_overruled_pairs_heaviest_first():
    result = gl.cluster([*CHAIN, ("d", "e", -4)], apart=[("b", "d")], together=[("d", "e")])
    assert result.disagreements[["source", "target", "score", "forced"]].to_numpy().tolist() == [
        ["d", "e", -4, True],
        ["b", "c", 1, False],
    ]
    assert result.cost == 5 and "within the constraints" in str(result)
    assert gl.cluster([("a", "b", 1), ("b", "c", -1)]).disagreements.empty


def test_contradictions_show_their_chain():
    together = [("c", "d"), ("b", "a"), ("b", "c")]
    with pytest.raises(gl.InputError, match=r"a.* = .*b.* = .*c.* = .*d.*`apart` separates"):
        gl.cluster(CHAIN, together=together, apart=[("a", "d")])
    with pytest.raises(gl.InputError, match=r"joins .b. = .c. = .d., but .* both of .shop."):
        gl.cluster(CHAIN, together=together, one_per={"b": "shop", "d": "shop", "a": "other"})
    with pytest.raises(gl.InputError, match="with itself"):
        gl.cluster(CHAIN, apart=[("a", "a")])
    with pytest.raises(gl.InputError, match=r"names .z., which is not in the data"):
        gl.cluster(CHAIN, together=[("a", "z")])


def test_constraints_stand_in_for_negative_scores():
    assert gl.cluster(CHAIN[:3], apart=[("a", "d")]).labels.tolist() == [0, 0, 1, 1]


def test_a_huge_score_hides_no_gain_in_a_matching():
    scores = np.full((4, 4), np.nan)
    scores[0, 2], scores[0, 3], scores[1, 2], scores[1, 3] = 1e18, 1, 1, 2
    problem = Problem(np.fmax(scores, scores.T), 0.0, [], [], np.array([0, 0, 1, 1]))
    result = problem.solved()
    assert result.lower_bound <= result.cost == 2


def test_a_checkpoint_refuses_other_constraints(tmp_path):
    given = {"apart": [("a", "c"), ("b", "d")], "one_per": dict(zip("abcd", "xyzx", strict=True))}
    gl.cluster(CHAIN, checkpoint=tmp_path / "s", **given)
    again = gl.cluster(
        CHAIN, checkpoint=tmp_path / "s", **given | {"apart": [("d", "b"), ("c", "a")]}
    )
    assert "Resumed" in " ".join(again.notes)
    for other, message in [
        ({"apart": [("a", "c")]}, "other `apart`"),
        ({"apart": None}, "other `apart`"),
        ({"together": [("a", "b")]}, "no `together`"),
        ({"one_per": dict(zip("abcd", "xyzy", strict=True))}, "other `one_per`"),
    ]:
        with pytest.raises(gl.InputError, match=message):
            gl.cluster(CHAIN, checkpoint=tmp_path / "s", **given | other)
