import json
import math
import re
import runpy
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.clustering import settling, stages


@pytest.fixture
def without_exact_search(monkeypatch):
    """Send small inputs to the later stages, where HiGHS can check them."""
    monkeypatch.setattr(settling, "_MOST_EXACT_NODES", 0)


@pytest.fixture
def without_matrices(without_exact_search, monkeypatch):
    """Send every input through the sparse search and the relaxation alone."""
    monkeypatch.setattr(stages, "DENSE_SHARE", 2)
    monkeypatch.setattr(stages, "_MOST_MATRIX_NODES", 0)


def random_scores(nodes, seed, *, listed=0.6, whole=False):
    rng = np.random.default_rng(seed)
    count = nodes * (nodes - 1) // 2
    scores = rng.choice([-2, -1, 1, 3], count) if whole else rng.normal(0.1, size=count)
    return squareform(scores * (rng.random(count) < listed)).astype(float)


def filled(matrix, unlisted):
    return squareform(np.where(squareform(matrix) == 0, unlisted, squareform(matrix)))


def disagreement(matrix, labels):
    labels = np.asarray(labels)
    together = labels[:, None] == labels
    return np.abs(np.triu(matrix, 1))[together != (matrix > 0)].sum()


def integer_optimum(matrix):
    """HiGHS on a 0/1 variable for each pair, with every triangle inequality."""
    column = squareform(np.arange(len(matrix) * (len(matrix) - 1) // 2))
    i, j, k = np.array(list(combinations(range(len(matrix)), 3))).T
    sides = np.column_stack([column[i, j], column[i, k], column[j, k]])
    sides = np.vstack([np.roll(sides, turn, axis=1) for turn in range(3)])
    places = np.repeat(np.arange(len(sides)), 3), sides.ravel()
    rows = coo_array((np.tile([1, -1, -1], len(sides)), places))
    scores = squareform(matrix)
    found = milp(
        scores,
        constraints=LinearConstraint(rows, ub=0),
        integrality=np.ones(len(scores)),
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 0},
    )
    return found.fun - scores[scores < 0].sum()


@pytest.mark.parametrize("missing", ["unknown", -0.4])
@pytest.mark.parametrize("seed", range(6))
def test_small_inputs_are_solved_exactly(seed, missing):
    matrix = random_scores(8 + seed, seed, whole=seed % 2)
    full = matrix if missing == "unknown" else filled(matrix, missing)
    result = gl.cluster(matrix, missing=missing)
    assert result.optimal and result.lower_bound == result.cost
    assert result.cost == pytest.approx(integer_optimum(full))
    assert result.cost == pytest.approx(disagreement(full, result.labels))


@pytest.mark.usefixtures("without_matrices")
@pytest.mark.parametrize("gamma", [None, 1])
@pytest.mark.parametrize("missing", ["unknown", -0.5])
@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_optimum_and_the_bound_stays_below_it(seed, missing, gamma):
    matrix = random_scores(13, seed, whole=seed % 2)
    full = matrix if missing == "unknown" else filled(matrix, missing)
    optimum, result = integer_optimum(full), gl.cluster(matrix, missing=missing, gamma=gamma)
    assert 0.5 * optimum < result.lower_bound <= optimum + 1e-9
    assert result.cost == pytest.approx(optimum)
    assert result.cost == pytest.approx(disagreement(full, result.labels))
    assert result.optimal == (result.lower_bound >= (1 - 1e-6) * result.cost)


@pytest.mark.parametrize("missing", ["unknown", -0.5])
def test_no_time_still_gives_clusters_and_a_valid_bound(missing):
    matrix = random_scores(12, 7)
    full = matrix if missing == "unknown" else filled(matrix, missing)
    result = gl.cluster(matrix, missing=missing, time_limit=0)
    assert 0 <= result.lower_bound <= integer_optimum(full) <= result.cost + 1e-9
    assert result.cost == pytest.approx(disagreement(full, result.labels))


@pytest.mark.parametrize("instance", ["wang", "unit"])
def test_karate_reaches_the_integer_optimum(shared, instance):
    reference = json.loads((shared / "reference/solver.json").read_text())["karate"][instance]
    result = gl.cluster(np.array(reference["signed_weights"]))
    assert result.cost == pytest.approx(reference["integer"], rel=1e-9)
    assert reference["lp"] * (1 - 1e-4) <= result.lower_bound <= result.cost


@pytest.mark.usefixtures("without_matrices")
def test_a_fractional_bound_is_not_called_optimal():
    # A star whose leaves are all unlike costs 5, and 3 with every spoke half cut.
    star = [(*pair, -1 if pair[0] else 1) for pair in combinations(range(7), 2)]
    result = gl.cluster(star, missing=-2)
    assert (result.cost, result.lower_bound, result.optimal) == (5, 3, False)
    assert "optimal" not in str(result) and "40%" in str(result)


@pytest.mark.usefixtures("without_matrices")
@pytest.mark.parametrize("unit", [1, 0.1])
@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
def test_the_bound_rounds_up_to_a_cost_that_is_possible(unit):
    # With three leaves the relaxation gives 1.5, and every cost is a whole number.
    result = gl.cluster([(0, leaf, unit) for leaf in (1, 2, 3)], missing=-unit)
    assert result.optimal and result.lower_bound == pytest.approx(2 * unit)


@pytest.mark.parametrize(("missing", "listed"), [("unknown", 0.08), ("negative", 0.08), (None, 1)])
def test_neither_threads_nor_the_unit_change_the_result(missing, listed, monkeypatch):
    monkeypatch.setattr(stages, "_WORK_PER_ENTRY", 1e4)
    matrix = random_scores(70, 1, listed=listed, whole=True)
    plain = gl.cluster(matrix, missing=missing, threads=1)
    threaded = gl.cluster(matrix, missing=missing, threads=3)
    pd.testing.assert_series_equal(threaded.labels, plain.labels)
    pd.testing.assert_frame_equal(threaded.history, plain.history)
    for unit in (1e-6, 1e6):
        scaled = gl.cluster(matrix * unit, missing=missing)
        pd.testing.assert_series_equal(scaled.labels, plain.labels)
        assert scaled.cost == pytest.approx(plain.cost * unit)
        assert scaled.lower_bound == pytest.approx(plain.lower_bound * unit, rel=1e-3)


def test_many_small_components_cost_what_each_does_alone():
    rng = np.random.default_rng(0)
    kinds = [random_scores(nodes, nodes, listed=0.9) for nodes in (3, 5, 6, 9)]
    names, rows, picks = iter(rng.permutation(40_000)), [], rng.integers(4, size=3000)
    for matrix in (kinds[pick] for pick in picks):
        own = [next(names) for _ in matrix]
        links = zip(*np.nonzero(np.triu(matrix)), strict=True)
        rows += [(own[first], own[second], matrix[first, second]) for first, second in links]
        rows.append((own[0], 40_000, -1.0))
    result = gl.cluster(pd.DataFrame(rows, columns=["source", "target", "score"]))
    assert result.optimal
    assert result.cost == pytest.approx(np.array(list(map(integer_optimum, kinds)))[picks].sum())


def test_planted_clusters_are_found_when_unlisted_pairs_are_unlike():
    graph = nx.planted_partition_graph(30, 12, 0.85, 0.004, seed=0)
    result = gl.cluster(graph, missing=-0.5)
    assert {frozenset(group.index) for _, group in result.labels.groupby(result.labels)} == set(
        map(frozenset, graph.graph["partition"])
    )


def test_nodes_are_not_joined_without_a_positive_reason():
    result = gl.cluster([("a", "b", 1), ("c", "d", 1), ("d", "e", 2), ("e", "f", -1)])
    assert result.labels.to_dict() == {"a": 1, "b": 1, "c": 0, "d": 0, "e": 0, "f": 2}
    assert result.cost == 0 and result.optimal


def test_the_history_closes_in_on_the_result(monkeypatch):
    monkeypatch.setattr(stages, "_WORK_PER_ENTRY", 1e4)
    first, second = random_scores(80, 2, listed=0.1), random_scores(6, 3)
    matrix = np.block([[first, np.zeros((80, 6))], [np.zeros((6, 80)), second]])
    result = gl.cluster(matrix)
    history = result.history
    assert {"search", "relaxation"} <= set(history["stage"])
    assert (history["cost"].diff().dropna() <= 1e-9).all()
    assert (history["lower_bound"].diff().dropna() >= -1e-9).all()
    assert history[["cost", "lower_bound"]].iloc[-1].tolist() == [result.cost, result.lower_bound]
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("name", "optimum"), [("highlandtribes", 2), ("congress", 18)])
def test_small_signed_networks_are_proved_optimal(shared, name, optimum):
    result = gl.cluster(shared / f"data/signed/{name}.csv", time_limit=600)
    assert result.cost == result.lower_bound == optimum


def test_jaccard_signs_follow_their_definition():
    graph = nx.gnp_random_graph(90, 0.12, seed=0)
    signed = gl.jaccard_signs(graph)
    listed = dict(zip(zip(signed.sources, signed.targets, strict=True), signed.scores, strict=True))
    ties = set()
    for first, second, index in nx.jaccard_coefficient(graph, list(combinations(graph, 2))):
        score = math.log((1 + index - 0.05) / (1 - index + 0.05))
        if index == 0.05:
            score = 0.01 if graph.has_edge(first, second) else -0.01
            ties.add(score)
        elif index:
            score += math.copysign(0.01, score)
        assert listed.get((first, second), signed.unlisted) == pytest.approx(score)
    assert len(ties) == 2


def test_jaccard_signs_join_points_and_distances_to_their_nearest_neighbors():
    points = np.random.default_rng(0).normal(size=(40, 2)) + np.repeat([[0], [50]], 20, axis=0)
    matrix = squareform(pdist(points))
    for data in (points, gl.read(matrix)):
        labels = gl.cluster(gl.jaccard_signs(data)).labels
        assert set(labels[:20]).isdisjoint(labels[20:]) and labels.nunique() < 20
    with pytest.raises(gl.InputError, match='kind="distances"'):
        gl.jaccard_signs(matrix)


@pytest.mark.parametrize("huge", [1e5, 1e18])
def test_a_huge_score_binds_its_pair_and_hides_no_other(huge):
    matrix = random_scores(10, 4)
    matrix[0, 1] = matrix[1, 0] = 1e3
    optimum = integer_optimum(matrix)
    matrix[0, 1] = matrix[1, 0] = huge
    result = gl.cluster(matrix)
    assert result.cost == pytest.approx(optimum) and result.lower_bound <= optimum + 1e-9


@pytest.mark.parametrize(
    "option", [{"gamma": 0}, {"seed": -1}, {"missing": 1}, {"missing": "no"}, {"threshold": 1}]
)
def test_bad_options_are_refused_by_name(option):
    with pytest.raises(gl.InputError, match=next(iter(option))):
        gl.cluster([("a", "b", 1), ("b", "c", -1)], **option)


def test_the_example_beats_connected_components(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/merge_duplicates.py", run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    chained, clustered = (
        next(sum(map(int, line.split()[-2:])) for line in lines if line.startswith(method))
        for method in ("connected components", "geomlens.cluster")
    )
    assert clustered < chained / 5


def test_the_printed_result_sets_its_cost_beside_those_of_no_groups():
    # With the unlisted pairs of d, the weights sum to 10.
    pairs = [("a", "b", 3), ("b", "c", 1), ("a", "c", -3)]
    printed = str(gl.cluster(pairs, missing=-1, records=list("abcd")))
    assert re.findall(r"(\d+)(?:\.0)?%", printed) == ["10", "60", "40"]


def test_jaccard_scores_say_when_they_favor_one_large_cluster():
    assert "one large cluster" in " ".join(gl.jaccard_signs(nx.karate_club_graph()).notes)
    assert "one large cluster" not in " ".join(gl.jaccard_signs(nx.ring_of_cliques(30, 5)).notes)
