"""Two sets, directions and values, and how many of the listed links are real."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import geomlens as gl
from geomlens.io.links import network_of

pytestmark = pytest.mark.filterwarnings("ignore:Only .* could be scored")


def tastes(rng, users=120, items=60):
    """Whether each user has each item. Both have a place on a circle."""
    gaps = rng.uniform(0, 2 * np.pi, (users, 1)) - rng.uniform(0, 2 * np.pi, items)
    return rng.random((users, items)) < 0.8 * np.exp(8 * (np.cos(gaps) - 1))


def named(linked):
    return [(f"u{user}", f"i{item}") for user, item in np.argwhere(linked)]


def pairs_of(result):
    return list(zip(result.links["source"], result.links["target"], strict=True))


def test_only_pairs_across_two_sets_are_listed_and_as_many_are_real_as_was_said():
    rng = np.random.default_rng(0)
    linked = tastes(rng)
    hidden = linked & (rng.random(linked.shape) < 0.1)
    result = gl.predict_links(named(linked & ~hidden), space="S2")
    assert result.two_mode and "No cycle is odd" in " ".join(result.notes)
    assert all(user[0] + item[0] == "ui" for user, item in pairs_of(result))
    least, most = result.expected_hits_range
    assert 0 < least <= len(set(pairs_of(result)) & set(named(hidden))) <= most < 70
    assert f"({least} to {most})" in str(result)


def test_pairs_of_declared_sets_go_by_their_ids_and_one_within_a_set_is_impossible():
    graph = gl.read(np.argwhere(tastes(np.random.default_rng(1), 40, 30)), bipartite=True)
    pairs = [("left:3", "right:3"), ("right:3", "left:3"), ("left:3", "left:4")]
    chances = gl.predict_links(graph, pairs, space="S2").links["probability"]
    assert chances[0] == chances[1] > chances[2] == 0
    assert gl.predict_links(graph, [(3, 3)], space="S2").links.values.tolist() == [
        [3, 3, chances[0]]
    ]


@pytest.mark.parametrize(
    "graph",
    [
        nx.bipartite.random_graph(60, 90, 0.12, seed=0),
        nx.gnp_random_graph(80, 0.1, seed=0, directed=True),
    ],
)
def test_a_random_graph_does_not_beat_chance(graph):
    with pytest.warns(gl.GeomlensWarning, match="better than chance"):
        result = gl.predict_links(graph, space="H4")
    assert not result.beats_chance and result.expected_hits < 6


@pytest.mark.filterwarnings("ignore:The degrees are so even")
def test_no_hits_are_expected_where_every_clique_is_whole():
    assert gl.predict_links(nx.caveman_graph(8, 8), space="E2").expected_hits < 3


def test_a_near_tree_is_not_taken_for_two_sets():
    assert network_of(gl.read(nx.grid_2d_graph(2, 8))).second_set is None
    assert network_of(gl.read(nx.grid_2d_graph(8, 8))).second_set.sum() == 32


@pytest.mark.filterwarnings("ignore:The degrees are so even")
def test_arcs_are_predicted_in_their_direction():
    arcs = [(node, (node + step) % 60) for node in range(60) for step in range(1, 7)]
    missing = [(10, 13), (44, 48)]
    graph = nx.DiGraph([arc for arc in arcs if arc not in missing])
    result = gl.predict_links(graph, top=2, space="S2")
    assert sorted(pairs_of(result)) == missing and "10 -> 13" in str(result)
    chances = gl.predict_links(graph, [(10, 13), (13, 10)], space="S2").links["probability"]
    assert chances[0] > 20 * chances[1]
    near, far = result.embedding.distances([("source:10", "target:13"), ("source:13", "target:10")])
    assert near < far and result.plot().data


def test_a_list_with_some_pairs_both_ways_is_asked_about():
    rows = list(nx.karate_club_graph().edges)
    back = [(second, first) for first, second in rows]
    for call in (gl.predict_links, lambda data: gl.embed(data, preserve="links")):
        with pytest.raises(
            gl.InputError, match=r"9 pairs both ways.*directed=True.*directed=False"
        ):
            call(rows + back[:9])
    assert not any(network_of(gl.read(each)).directed for each in (rows, rows + back))
    for directed, points in ((True, 68), (False, 34)):
        fit = gl.embed(rows + back[:9], space="E2", preserve="links", directed=directed)
        assert len(fit.names) == points


def test_the_values_of_edges_are_evidence():
    # Strong edges lie within groups, and weak ones are noise.
    rng = np.random.default_rng(0)
    strong = nx.planted_partition_graph(30, 8, 0.6, 0, seed=0)
    weak = nx.difference(nx.gnm_random_graph(240, 1500, seed=0), strong)
    rows = pd.DataFrame([*strong.edges, *weak.edges], columns=["source", "target"])
    rows["weight"] = np.where(rows.index < len(strong.edges), 5, 1) + rng.random(len(rows))
    valued, plain = (
        gl.predict_links(rows, space="E3", weights=weights).held_out.loc["blend"]
        for weights in (None, "ignore")
    )
    assert valued["average_precision"] > 1.3 * plain["average_precision"]


def test_an_embedding_of_two_sets_counts_no_pair_within_one(tmp_path):
    linked = tastes(np.random.default_rng(2))
    gl.embed(named(linked), space="E2", preserve="links").save(tmp_path / "fit.json")
    fit = gl.load_embedding(tmp_path / "fit.json")
    beyond = fit.distances(named(np.ones_like(linked))) - fit.connection_radius
    expected = (1 / (1 + np.exp(beyond / (2 * fit.temperature)))).sum()
    assert expected == pytest.approx(linked.sum(), rel=0.05)
    items = [item for user, item in named(linked) if user == "u0"]
    placed = fit.transform([("twin", item) for item in items])
    assert fit.pairwise(placed)[0, fit.names.index("u0")] < fit.connection_radius / 3
