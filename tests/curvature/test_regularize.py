import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

import geomlens as gl


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize("epsilon", [0, 0.01, 1])
@pytest.mark.parametrize("lengths", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_theorem_3_1(seed, lengths, epsilon):
    """The new graph is simple and 3-regular, and its distances are within the stated bound."""
    graph, rng = nx.gnm_random_graph(40, 35 + 10 * seed, seed=seed), np.random.default_rng(seed)
    graph.add_edges_from((0, node) for node in range(1, 5 * seed))
    if lengths:
        nx.set_edge_attributes(graph, {e: rng.uniform(0.5, 2) for e in graph.edges}, "length")
    result = gl.regularize(graph, epsilon=epsilon)
    regular = nx.from_pandas_edgelist(
        result.graph.to_frame(), edge_attr=True, create_using=nx.MultiGraph
    )
    assert {len(regular[node]) for node in regular} == {3} == set(dict(regular.degree).values())
    assert not nx.number_of_selfloops(regular) and set(result.left_out) == set(nx.isolates(graph))
    sizes = {v: {1: 5, 2: 4, 3: 1}.get(degree, degree) for v, degree in graph.degree if degree}
    assert result.origin.value_counts().to_dict() == sizes

    origin = result.origin.to_numpy()
    before = nx.floyd_warshall_numpy(graph, weight="length")[np.ix_(origin, origin)]
    after = dijkstra(nx.to_scipy_sparse_array(regular, range(len(origin)), weight="length"))
    crossing = epsilon * max(2, max(dict(graph.degree).values()) // 2)
    shortest = min(length for *_, length in graph.edges(data="length", default=1))
    assert (result.stretch, result.offset) == pytest.approx((1 + crossing / shortest, crossing))
    assert (before <= after + 1e-9).all()
    assert (after <= result.stretch * before + result.offset + 1e-9).all()


def test_edges_of_length_zero_leave_a_finite_bound():
    path = nx.path_graph(9)
    nx.set_edge_attributes(path, {(v, v + 1): float(v == 7) for v in range(8)}, "length")
    result = gl.regularize(path, epsilon=0.1)
    regular = nx.from_pandas_edgelist(result.graph.to_frame(), edge_attr=True)
    after = nx.floyd_warshall_numpy(regular, result.origin.index, weight="length")
    before = nx.floyd_warshall_numpy(path, weight="length")[np.ix_(result.origin, result.origin)]
    assert np.isfinite(result.stretch)
    assert (after <= result.stretch * before + result.offset + 1e-9).all()


def test_a_3_regular_graph_stays_as_it_is():
    result = gl.regularize(nx.petersen_graph(), epsilon=0.5)
    edges = result.graph.to_frame()
    assert nx.is_isomorphic(nx.from_pandas_edgelist(edges), nx.petersen_graph())
    assert set(edges.length) == {1}


@pytest.mark.parametrize("epsilon", [-1, np.inf, np.nan, "small"])
def test_a_bad_epsilon_is_refused(epsilon):
    with pytest.raises(gl.InputError, match="epsilon"):
        gl.regularize(nx.path_graph(3), epsilon=epsilon)
