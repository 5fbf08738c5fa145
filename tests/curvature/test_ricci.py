import json
import time

import networkx as nx
import numpy as np
import ot
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from geomlens.curvature.ricci import lengths as ricci_lengths
from geomlens.curvature.ricci.alarm import alarm
from geomlens.curvature.ricci.max_flow import new_flow, send_most, start_flow
from geomlens.curvature.ricci.transport import least_cost
from geomlens.runtime.run import Run

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")


def by_edge(result):
    return {frozenset((u, v)): value for u, v, value in result.edges.itertuples(index=False)}


def by_pot(graph, alpha):
    distance = dict(nx.all_pairs_dijkstra_path_length(graph, weight="length"))

    def measure(node):
        return [node, *graph[node]], [alpha] + [(1 - alpha) / len(graph[node])] * len(graph[node])

    found = {}
    for u, v in graph.edges:
        (here, supply), (there, demand) = measure(u), measure(v)
        costs = np.array([[distance[x][y] for y in there] for x in here], float)
        moved = ot.emd2(np.array(supply), np.array(demand), costs)
        found[frozenset((u, v))] = 1 - moved / distance[u][v] if distance[u][v] else np.nan
    return found


def mixed_graph(seed):
    """Several components, with pieces that share a node, bridges, leaves and an isolated node."""
    rng = np.random.default_rng(seed)
    dense = nx.gnp_random_graph(20, rng.uniform(0.1, 0.7), seed=seed)
    graph = nx.disjoint_union(dense, nx.gnm_random_graph(40, 48, seed=seed))
    graph = nx.disjoint_union(graph, nx.barabasi_albert_graph(25, 3, seed=seed))
    graph.add_edges_from([(0, 20), (0, 21), (20, 21)])
    graph.add_node("alone")
    return graph


def with_lengths(graph, draw):
    nx.set_edge_attributes(graph, {edge: float(draw()) for edge in graph.edges}, "length")
    return graph


@pytest.mark.parametrize("alpha", [0, 0.5])
def test_reference_values(shared, alpha):
    reference = json.loads((shared / "reference/curvature.json").read_text())
    karate = gl.ollivier_ricci(nx.Graph(nx.karate_club_graph().edges), alpha=alpha)
    key = f"ollivier_alpha_{alpha}"
    expected = {frozenset((u, v)): value for u, v, value in reference["karate"][key]["per_edge"]}
    assert by_edge(karate) == pytest.approx(expected, abs=1e-9)
    results = {"karate": karate}
    for name in ("diseasome", "phd", "power"):
        results[name] = gl.ollivier_ricci(shared / reference[name]["file"], alpha=alpha)
    if key in reference["grqc"]:
        whole = nx.from_pandas_edgelist(gl.read(shared / "data/graphs/CA-GrQc.txt").to_frame())
        results["grqc"] = gl.ollivier_ricci(
            whole.subgraph(max(nx.connected_components(whole), key=len))
        )
    for name, result in results.items():
        values, stated = result.edges.curvature, reference[name]
        assert (len(result.nodes), len(values)) == (stated["nodes"], stated["edges"])
        expected = [stated[key][figure] for figure in ("mean", "min", "max")]
        assert [result.mean, values.min(), values.max()] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("lengths", ["none", "wild", "tied", "zeros"])
@pytest.mark.parametrize(("seed", "alpha"), [*enumerate([0, 0, 0.05, 1 / 3, 0.5, 0.97, 1])])
def test_ollivier_agrees_with_pot(lengths, seed, alpha):
    graph, rng = mixed_graph(seed), np.random.default_rng(seed)
    draws = {
        # Many of these edges are longer than a detour.
        "wild": lambda: rng.lognormal(sigma=1.5),
        "tied": lambda: rng.integers(1, 4),
        "zeros": lambda: rng.integers(0, 5),
    }
    if lengths in draws:
        with_lengths(graph, draws[lengths])
    found = by_edge(gl.ollivier_ricci(graph, alpha=alpha))
    assert found == pytest.approx(by_pot(graph, alpha), abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("lengths", [False, True])
def test_neighborhoods_of_over_64_nodes_agree_with_pot(lengths):
    graph, rng = nx.gnm_random_graph(300, 500, seed=1), np.random.default_rng(1)
    for hub in range(4):
        graph.add_edges_from((hub, int(v)) for v in rng.integers(hub + 1, 300, 60 * hub + 70))
    graph.add_edges_from([(0, 1), (1, 2), (2, 3)])
    if lengths:
        with_lengths(graph, rng.lognormal)
    assert by_edge(gl.ollivier_ricci(graph, alpha=0.1)) == pytest.approx(
        by_pot(graph, 0.1), abs=1e-9
    )


def test_a_table_for_each_block_gives_what_one_for_all_does(monkeypatch):
    graph = with_lengths(mixed_graph(3), np.random.default_rng(0).lognormal)
    expected = by_pot(graph, 0.2)
    monkeypatch.setattr(ricci_lengths, "_MOST_ENTRIES", 200)
    for work in (0, np.inf):
        monkeypatch.setattr(ricci_lengths, "table_work", lambda _, work=work: work)
        assert by_edge(gl.ollivier_ricci(graph, alpha=0.2)) == pytest.approx(expected, abs=1e-9)


def test_hubs_of_over_512_neighbors_agree_with_pot():
    graph, rng = nx.gnm_random_graph(1300, 1500, seed=2), np.random.default_rng(2)
    for hub, degree in enumerate([1100, 600, 90]):
        graph.add_edges_from((hub, int(v)) for v in 3 + rng.permutation(1297)[:degree])
    graph.add_edges_from([(0, 1), (1, 2), (0, 2)])
    links = nx.to_scipy_sparse_array(graph)
    distance, found = shortest_path(links, unweighted=True), by_edge(gl.ollivier_ricci(graph))
    for u, v in [(0, 1), (1, 2), (0, 2), *list(graph.edges)[::40]]:
        moved = ot.emd2([], [], distance[np.ix_(list(graph[u]), list(graph[v]))])
        assert found[frozenset((u, v))] == pytest.approx(1 - moved, abs=1e-9)


def test_a_flow_that_runs_out_of_parcels_says_so():
    # The greedy start gives column 0 to row 0, which must then move to column 1.
    arcs = np.array([[0b11], [0b01]])

    def sent(parcels):
        flow, levels = new_flow(2, 2, parcels)
        flow.left[:] = flow.short[:] = 1
        start_flow(flow)
        return send_most(arcs, 2, flow.wanting.copy(), flow, levels)

    assert np.isnan(sent(3)) and sent(8) == 2


def test_theorem_3_3():
    """Trees are negative, lattices are not positive, and cycles are flat."""
    for branching in (2, 3, 5):
        tree = nx.balanced_tree(branching, 4)
        inner = [node for node in tree if tree.degree[node] > 1]
        assert (gl.ollivier_ricci(tree).nodes[inner] < 0).all()
        assert (gl.forman_ricci(tree).nodes[inner] < 0).all()
    lattice = nx.grid_2d_graph(12, 12)
    assert (gl.ollivier_ricci(lattice).nodes <= 0).all()
    assert (gl.forman_ricci(lattice).nodes < 0).all()
    for measure in (gl.ollivier_ricci, gl.forman_ricci):
        assert (measure(nx.cycle_graph(30)).nodes == 0).all()


@pytest.mark.parametrize("triangles", [False, True])
def test_forman_follows_its_definition(triangles):
    graph = mixed_graph(0)

    def faces(u, v):
        return 3 * triangles * len(list(nx.common_neighbors(graph, u, v)))

    plain = {frozenset(e): 4 - sum(dict(graph.degree(e)).values()) + faces(*e) for e in graph.edges}
    assert by_edge(gl.forman_ricci(graph, triangles=triangles)) == plain
    with_lengths(graph, np.random.default_rng(0).lognormal)
    weighted = {}
    for u, v, own in graph.edges(data="length"):
        beside = [w for x, y, w in graph.edges((u, v), data="length") if {x, y} != {u, v}]
        value = own * (2 / own - sum((own * w) ** -0.5 for w in beside))
        weighted[frozenset((u, v))] = value + faces(u, v)
    assert by_edge(gl.forman_ricci(graph, triangles=triangles)) == pytest.approx(weighted)


@pytest.mark.parametrize("measure", [gl.ollivier_ricci, gl.forman_ricci])
def test_nodes_and_summaries_follow_from_the_edges(measure):
    graph = with_lengths(mixed_graph(1), np.random.default_rng(0).lognormal)
    graph.edges[0, 20]["length"] = 0.0
    with pytest.warns(gl.GeomlensWarning, match="undefined for 1 edge "):
        result = measure(graph)
    values = by_edge(result)
    assert np.isnan(values.pop(frozenset((0, 20)))) and np.isnan(result.nodes["alone"])
    assert result.stopped_by is None and result.mean == pytest.approx(
        np.mean(list(values.values()))
    )
    for node in (0, 20, 70):
        own = [value for edge, value in values.items() if node in edge]
        assert result.nodes[node] == pytest.approx(np.mean(own))
    assert result.lowest.curvature.tolist() == sorted(values.values())[:10]
    assert json.loads(json.dumps(result.to_dict()))["highest"][0]["curvature"] == max(
        values.values()
    )


@pytest.mark.parametrize("measure", [gl.ollivier_ricci, gl.forman_ricci])
def test_neither_unit_nor_threads_matter(measure):
    points = np.random.default_rng(0).random((1000, 3))
    expected = measure(points, threads=1).edges
    assert measure(points, threads=3).edges.equals(expected)
    for unit in (1e-6, 1e6):
        assert np.allclose(measure(points * unit).edges.curvature, expected.curvature, atol=1e-9)


def test_a_matrix_becomes_its_neighbor_graph():
    matrix = squareform(pdist(np.random.default_rng(0).random((50, 2))))
    graph = nx.Graph((v, w) for v, row in enumerate(np.argsort(matrix)[:, 1:4]) for w in row)
    result = gl.ollivier_ricci(matrix)
    assert by_edge(result) == pytest.approx(by_pot(graph, 0)) and "nearest 5%" in result.notes[-1]


@pytest.mark.parametrize("lengths", [False, True])
def test_a_time_limit_leaves_gaps_but_no_wrong_value(lengths):
    graph = mixed_graph(2)
    if lengths:
        with_lengths(graph, np.random.default_rng(0).lognormal)
    with pytest.warns(gl.GeomlensWarning, match="time limit left"):
        hurried = gl.ollivier_ricci(graph, time_limit=0)
    done = hurried.edges.dropna()
    assert hurried.stopped_by and 0 < len(done) < len(hurried.edges)
    assert np.allclose(done.curvature, gl.ollivier_ricci(graph).edges.curvature[done.index])


def test_one_edge_between_hubs_ends_with_the_time():
    with Run(time_limit=0) as run, alarm(run) as halt:
        while not halt[0]:
            time.sleep(0.01)
        assert np.isnan(least_cost(np.ones((2, 2)), np.ones(2), np.ones(2), halt))


def test_triangles_that_the_time_limit_cut_off_leave_gaps():
    with pytest.warns(gl.GeomlensWarning, match="time limit left"):
        hurried = gl.forman_ricci(mixed_graph(2), triangles=True, time_limit=0)
    assert hurried.stopped_by == "time" and hurried.edges.curvature.isna().all()
    assert gl.forman_ricci(mixed_graph(2), time_limit=0).stopped_by is None


def test_bad_input_is_refused():
    for alpha in (-0.1, 1.5, np.nan, "half"):
        with pytest.raises(gl.InputError, match="alpha"):
            gl.ollivier_ricci(nx.path_graph(3), alpha=alpha)
    with pytest.raises(gl.InputError, match="triangles"):
        gl.forman_ricci(nx.path_graph(3), triangles="no")
    for measure in (gl.ollivier_ricci, gl.forman_ricci):
        with pytest.raises(gl.InputError, match="no edges"):
            measure(nx.empty_graph(3))
        with pytest.raises(gl.InputError, match="negative"):
            measure(with_lengths(nx.path_graph(3), lambda: -1))


def test_points_that_nearly_coincide_get_a_warning_with_the_median():
    graph = nx.path_graph(6)
    nx.set_edge_attributes(
        graph, {edge: 1e-12 if edge == (2, 3) else 1 for edge in graph.edges}, "length"
    )
    with pytest.warns(gl.GeomlensWarning, match="below -100 on 1 edge.*2 - 3.*median"):
        gl.ollivier_ricci(graph)
    with pytest.warns(gl.GeomlensWarning, match="on 2 edges.*2 - 3 has length.*median"):
        gl.forman_ricci(graph)


@pytest.mark.parametrize("measure", [gl.forman_ricci, gl.growth_score])
def test_a_graph_that_the_time_limit_spoiled_stops_the_result(measure, monkeypatch):
    def hurried(data, run, **_):
        run.cut_short()
        return data

    monkeypatch.setattr("geomlens.curvature.as_edges.resolve_points", hurried)
    assert measure(mixed_graph(0), time_limit=1000).stopped_by == "time"
