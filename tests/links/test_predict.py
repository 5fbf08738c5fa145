import pickle
import runpy
import sys
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

import geomlens as gl
from geomlens.links import evidence, scoring, search

pytestmark = pytest.mark.filterwarnings("ignore:Only .* could be scored")
SIZE = 400
PAIRS = np.column_stack(np.triu_indices(SIZE, 1))
CLUB = nx.Graph(nx.karate_club_graph().edges)


def matrix_of(linked):
    half = csr_array((np.ones(linked.sum()), PAIRS[linked].T), (SIZE, SIZE))
    return half + half.T


def drawn(letter, rng):
    """The true chances of a model with about 14 edges at each node, and a graph drawn from it."""
    if letter == "H":
        angles, weights = rng.uniform(0, 2 * np.pi, (SIZE, 1)), rng.pareto(1.5, SIZE) + 1
        arcs = np.pi - np.abs(np.pi - pdist(angles))
        chances = 1 / (1 + (arcs / weights[PAIRS].prod(axis=1) / 0.01) ** 2)
    elif letter == "E":
        chances = expit(4 - 42 * pdist(rng.random((SIZE, 2))))
    else:
        chances = expit(4 - 12 * np.arccos(1 - pdist(rng.normal(size=(SIZE, 3)), "cosine")))
    return chances, rng.random(len(chances)) < chances


@pytest.mark.parametrize("letter", "ESH")
def test_the_true_space_wins_or_ties_and_the_probabilities_are_calibrated(letter):
    chances, linked = drawn(letter, np.random.default_rng(0))
    result = gl.predict_links(matrix_of(linked), PAIRS, dim=2)
    assert f"{letter}2" in (result.space, *result.ties) and result.beats_baselines
    stated = result.links["probability"]
    bins = (
        pd.DataFrame({"stated": stated, "true": chances})
        .groupby(np.digitize(stated, [0.01, 0.1, 0.3, 0.6]))
        .mean()
    )
    np.testing.assert_allclose(bins["stated"], bins["true"], rtol=0.2, atol=0.015)
    assert stated.sum() == pytest.approx(linked.sum(), rel=0.1)


def test_the_reported_figures_foretell_those_on_other_hidden_edges():
    rng = np.random.default_rng(1)
    linked = drawn("H", rng)[1]
    seen = linked & (rng.random(len(linked)) > 0.1)
    result = gl.predict_links(matrix_of(seen), PAIRS[~seen], space="H2")
    labels, scores = linked[~seen], result.links["probability"]
    assert result.held_out.index.tolist() == [
        "H2",
        "resource allocation",
        "degree product",
        "three-step paths",
        "linear model",
        "blend without geometry",
        "blend",
    ]
    auc, precision, _ = result.held_out.loc["blend"]
    assert roc_auc_score(labels, scores) == pytest.approx(auc, abs=0.02)
    # The trial counts the edges that were hidden from it as non-edges, so it errs low.
    assert 0.8 < average_precision_score(labels, scores) / precision < 2.5


def test_geometry_adds_nothing_to_a_rewired_graph():
    graph = nx.from_scipy_sparse_array(matrix_of(drawn("H", np.random.default_rng(2))[1]))
    nx.double_edge_swap(graph, 10 * len(graph.edges), max_tries=10**6, seed=0)
    result = gl.predict_links(list(graph.edges), space="H")
    assert not result.adds_to_degrees and not result.beats_baselines
    assert "geometry" not in result.uses and "adds nothing to the degrees" in str(result)


def test_the_likeliest_links_are_the_best_of_all_pairs_on_any_threads():
    missing = [pair for pair in combinations(CLUB, 2) if not CLUB.has_edge(*pair)]
    scored = gl.predict_links(CLUB, missing, space="H4", threads=1).links
    found = gl.predict_links(CLUB, top=20, space="H4", threads=3).links
    pd.testing.assert_frame_equal(found, scored.nlargest(20, "probability").reset_index(drop=True))
    assert len(gl.predict_links(CLUB, top=10**9, space="H4").links) == len(missing)


def test_a_search_among_candidates_finds_the_best_of_all_pairs(monkeypatch):
    graph = matrix_of(drawn("H", np.random.default_rng(3))[1])
    whole = gl.predict_links(graph, top=30, space="H8")
    monkeypatch.setattr(scoring, "_LEAST_CANDIDATES", 500)
    monkeypatch.setattr(search, "_NEAR_PAIRS", 0)
    partial = gl.predict_links(graph, top=30, space="H8")
    assert "not all pairs" in partial.notes[0] and partial.notes[1:] == whole.notes
    pd.testing.assert_frame_equal(partial.links, whole.links)


def test_a_hub_too_wide_to_walk_through_leaves_the_ranking_good(monkeypatch):
    monkeypatch.setattr(evidence, "_LEAST_FORKS", 0)
    monkeypatch.setattr(evidence, "_FORKS_PER_EDGE", 40)
    ring = nx.circulant_graph(SIZE, [1, 2, 3])
    ring.remove_edge(7, 8)
    ring.add_edges_from((SIZE, node) for node in range(SIZE))
    links = gl.predict_links(ring, top=3, space="S2").links
    assert links.iloc[0, :2].tolist() == [7, 8]


def test_pairs_keep_their_order_and_repeats_in_every_form(tmp_path):
    graph = nx.relabel_nodes(CLUB, "n{}".format)
    graph.add_node("alone")
    pairs = [("n9", "n1"), ("n1", "n9"), ("alone", "n0"), ("n9", "n1"), ("n0", "n1")]
    frame = pd.DataFrame(pairs, columns=["source", "target"])
    frame.assign(remark="x").to_csv(tmp_path / "pairs.csv", index=False)
    results = [
        gl.predict_links(graph, form, space="E3")
        for form in (pairs, np.array(pairs), frame, tmp_path / "pairs.csv")
    ]
    for result in results:
        assert list(zip(result.links["source"], result.links["target"], strict=True)) == pairs
        assert result.links["probability"].tolist() == results[0].links["probability"].tolist()
    chances = results[0].links["probability"]
    assert chances[0] == chances[1] == chances[3] and chances.between(0, 1).all()
    assert "include 1 edge of the graph" in " ".join(results[0].notes)


def test_without_a_blend_the_probability_falls_with_the_embedded_distance():
    missing = list(nx.non_edges(CLUB))
    result = pickle.loads(pickle.dumps(gl.predict_links(CLUB, missing, space="H3", blend=False)))
    order = np.argsort(result.embedding.distances(missing))
    assert (np.diff(result.links["probability"][order]) <= 1e-12).all()
    assert result.to_dict()["uses"] == ["geometry"] and "blend" not in result.held_out.index


@pytest.mark.filterwarnings("ignore:The degrees are so even")
@pytest.mark.parametrize(
    "graph", [nx.watts_strogatz_graph(80, 6, 0.05, seed=0), nx.grid_2d_graph(9, 9)]
)
def test_nodes_that_nothing_ties_to_the_rest_get_no_high_probability(graph):
    graph = nx.disjoint_union_all([graph, nx.empty_graph(2), nx.path_graph(2)])
    size = len(graph)
    pairs = [(loose, other) for loose in range(size - 4, size - 1) for other in range(loose)]
    result = gl.predict_links(graph, pairs, space="E3")
    assert result.links["probability"].max() < 0.03
    assert "2 nodes without an edge" in " ".join(result.notes)


def test_it_says_when_the_figures_mean_nothing_or_come_from_the_hiding():
    with pytest.warns(gl.GeomlensWarning, match="No method ranks .* better than chance"):
        result = gl.predict_links(nx.gnm_random_graph(200, 800, seed=1), space="E5")
    assert not result.beats_chance and "better than chance" in str(result)
    with pytest.warns(gl.GeomlensWarning, match="degrees are so even"):
        result = gl.predict_links(nx.random_regular_graph(6, 200, seed=0), space="H5")
    assert not result.adds_to_degrees


def test_a_time_limit_still_gives_links():
    with pytest.warns(gl.GeomlensWarning, match="cut short by the time limit"):
        result = gl.predict_links(CLUB, top=5, time_limit=0)
    assert len(result.ties) == 5 and "The best space" not in str(result)
    assert result.stopped_by == "time" and result.links["probability"].between(0, 1).sum() == 5


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (CLUB, {"pairs": [(0, 99)]}, "No node is named 99"),
        (CLUB, {"pairs": [(3, 3)]}, "to itself"),
        (CLUB, {"pairs": (0, 1)}, "must list pairs"),
        (CLUB, {"top": 0}, "top"),
        (CLUB, {"space": "H1"}, "is a line"),
        (nx.complete_graph(5), {}, "Every pair is an edge"),
        (nx.complete_bipartite_graph(6, 6), {}, "across the two sets is an edge"),
        (CLUB, {"directed": True}, "have no direction"),
        (CLUB, {"directed": "yes"}, "True, False or None"),
        (nx.empty_graph(5), {}, "no edges"),
        (nx.star_graph(30), {}, "a star or a clique"),
        (np.random.default_rng(0).random((9, 5)), {}, "predicted in a graph"),
    ],
)
def test_bad_input_is_refused(graph, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.predict_links(graph, **options)


def test_the_example_finds_the_edges_that_it_hid(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["predict_links.py"])
    runpy.run_path(Path(__file__).parents[2] / "examples/predict_links.py", run_name="__main__")
    printed = capsys.readouterr().out
    assert "The best space is H" in printed and int(printed.splitlines()[-1].split()[0]) > 50
