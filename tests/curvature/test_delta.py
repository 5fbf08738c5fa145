import json

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.curvature.delta import exact as delta_exact
from geomlens.curvature.delta.measure import measure_delta
from geomlens.distances.view import view_distances
from geomlens.runtime.run import Run
from geomlens.runtime.work_budget import Effort
from independent import delta_of

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")


def check(result, d, delta):
    """The bounds hold, and the witness gives the lower one. Nodes are rows of `d`."""
    assert result.lower - 1e-9 <= delta <= result.upper + 1e-9
    assert result.exact == (result.lower == result.upper)
    a, b, c, e = result.witness
    gap = d[a, b] + d[c, e] - max(d[a, c] + d[b, e], d[a, e] + d[b, c])
    assert len({a, b, c, e}) == 4 and gap / 2 == pytest.approx(result.lower, abs=1e-9)


def random_graph(seed, lengths, size=30):
    """A random tree with some more edges, which leaves it several biconnected pieces."""
    rng, graph = np.random.default_rng(seed), nx.empty_graph(size)
    graph.add_edges_from((v, int(rng.integers(max(v - 5, 0), v))) for v in range(1, size))
    for _ in range(rng.choice([2, size // 5, size // 2, 2 * size])):
        graph.add_edge(*rng.choice(size, 2, replace=False).tolist())
    draws = {"real": rng.lognormal, "whole": lambda: rng.integers(0, 4)}
    if lengths in draws:
        nx.set_edge_attributes(graph, {e: float(draws[lengths]()) for e in graph.edges}, "length")
    return graph, nx.floyd_warshall_numpy(graph, weight="length")


def test_reference_values(shared):
    reference = json.loads((shared / "reference/curvature.json").read_text())
    del reference["about"]
    for name, stated in reference.items():
        file = shared / stated["file"].split(",")[0]
        result = gl.gromov_delta(
            nx.Graph(nx.karate_club_graph().edges) if name == "karate" else file,
            components="largest",
        )
        assert (result.lower, result.upper) == (stated["delta"], stated["delta"])
        assert len(result.names) == stated["nodes"]


@pytest.mark.parametrize("lengths", ["none", "real", "whole"])
@pytest.mark.parametrize("first_pairs", [4, 2**17])
def test_graphs_agree_with_brute_force(lengths, first_pairs, monkeypatch):
    monkeypatch.setattr(delta_exact, "_FIRST_PAIRS", first_pairs)
    for seed in range(20):
        graph, d = random_graph(seed, lengths)
        result = gl.gromov_delta(graph)
        check(result, d, delta_of(d))
        assert result.exact and result.diameter == pytest.approx(d.max())
        assert result.relative == pytest.approx(2 * result.lower / d.max())


def test_odd_gaps_agree_with_brute_force():
    """An odd gap may be found only among the points between the ends of a longer pair."""
    odd = 0
    for seed in range(150):
        size = 70 if seed % 15 == 0 else 10 + seed % 12
        graph = nx.connected_watts_strogatz_graph(size, 2, 0.2, seed=seed)
        graph.add_edges_from(nx.gnm_random_graph(size, size // (1 + seed % 4), seed=seed).edges)
        d, result = nx.floyd_warshall_numpy(graph), gl.gromov_delta(graph)
        check(result, d, delta_of(d))
        assert result.exact
        odd += result.lower % 1 > 0
    assert odd > 30


@pytest.mark.parametrize("kind", ["metric", "no metric", "ties", "unknown"])
def test_matrices_agree_with_brute_force(kind):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        entries = pdist(rng.random((4 + 2 * seed, 3)))
        if kind == "no metric":
            entries *= rng.lognormal(sigma=seed / 10, size=len(entries))
        elif kind == "ties":
            entries = np.round(4 * entries)
        given = d = squareform(entries)
        if kind == "unknown":
            hidden = np.triu(rng.random(d.shape) < 0.3, 2)
            given = np.where(hidden | hidden.T, np.nan, d)
            d = nx.floyd_warshall_numpy(nx.from_numpy_array(np.nan_to_num(given)))
        result = gl.gromov_delta(gl.read(given, kind="distances"))
        check(result, d, delta_of(d))
        assert result.exact and result.diameter == pytest.approx(d.max())


@pytest.mark.parametrize("kind", ["none", "real", "matrix", "near tree"])
def test_bounds_hold_wherever_the_search_stops(kind):
    data, d = random_graph(1, kind, size=105)
    if kind == "near tree":
        d = nx.floyd_warshall_numpy(nx.full_rary_tree(2, 105))
    if kind in ("matrix", "near tree"):
        data = d = d + squareform(np.random.default_rng(0).random(105 * 52)) / 10
    delta, results = delta_of(d), []
    with Run() as run:
        view = view_distances(gl.read(data), run)
        for budget in (0, *np.geomspace(1e5, 1e8, 16), np.inf):
            results.append(measure_delta(view, Effort(run, budget)))
            check(results[-1], d, delta)
    assert results[-1].exact and not results[0].exact
    with pytest.warns(gl.GeomlensWarning, match="only bounded"):
        check(gl.gromov_delta(data, time_limit=0), d, delta)


def test_known_values():
    assert gl.gromov_delta(nx.cycle_graph(400)).relative == 1
    assert gl.gromov_delta(nx.grid_2d_graph(9, 14)).upper == 8
    for flat in (nx.full_rary_tree(3, 5000), nx.complete_graph(30), nx.path_graph(3)):
        assert gl.gromov_delta(flat).upper == 0
    assert gl.gromov_delta(1 - np.eye(3)).witness == ()


def test_a_tree_metric_needs_no_search():
    tree = nx.random_labeled_tree(400, seed=0)
    nx.set_edge_attributes(tree, {edge: 1 / (1 + sum(edge) % 7) for edge in tree.edges}, "weight")
    with Run() as run:
        view = view_distances(gl.read(nx.floyd_warshall_numpy(tree)), run)
        assert measure_delta(view, Effort(run, 5e7)).upper == 0


def test_neither_unit_nor_threads_matter():
    matrix = squareform(pdist(np.random.default_rng(0).random((200, 4))))
    expected = gl.gromov_delta(matrix, threads=1)
    assert gl.gromov_delta(matrix, threads=3).to_dict() == expected.to_dict()
    for unit in (1e-6, 1e6):
        assert gl.gromov_delta(matrix * unit).upper == pytest.approx(expected.lower * unit)


def test_every_component_counts():
    graph = nx.disjoint_union_all([nx.cycle_graph(8), nx.path_graph(9), nx.path_graph(2)])
    assert gl.gromov_delta(graph).upper == 2
    result = gl.gromov_delta(graph, components="largest")
    assert result.upper == 0 and result.left_out == (*range(8), 17, 18)


def test_too_many_pairs_end_the_search_with_bounds_and_no_promise(monkeypatch):
    monkeypatch.setattr(delta_exact, "_MOST_PAIRS", 10)
    matrix = squareform(pdist(np.random.default_rng(0).random((30, 3))))
    with pytest.warns(gl.GeomlensWarning, match="too large for the exact search"):
        result = gl.gromov_delta(matrix, time_limit=np.inf)
    check(result, matrix, delta_of(matrix))
