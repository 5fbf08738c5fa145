import networkx as nx
import numpy as np
import pytest

import geomlens as gl
from geomlens.io.links import network_of
from geomlens.links.low_rank import LowRank
from geomlens.links.walks import walks
from geomlens.runtime.run import Run


def ends_of(*flags):
    return (end.astype(np.int32) for end in np.nonzero(*flags))


def test_walks_are_the_products_of_the_adjacency_matrix_without_the_pairs_own_edge():
    graph = nx.powerlaw_cluster_graph(25, 3, 0.5, seed=0)
    matrix = nx.to_numpy_array(graph)
    first, second = ends_of(np.triu(np.ones_like(matrix), 1))
    with Run() as run:
        found = walks(gl.read(graph), np.arange(25, dtype=np.int32), first, second, run)[0]
    for at, (a, b) in enumerate(zip(first, second, strict=True)):
        rest = matrix.copy()
        rest[a, b] = rest[b, a] = 0
        degrees, shared = rest.sum(axis=1), rest @ rest[a]
        expected = {
            "two_steps": shared[b],
            "allocation": rest[a] / degrees @ rest[b],
            "three_steps": shared @ rest[b],
            "damped": rest[a] / degrees**0.5 @ rest @ (rest[b] / degrees**0.5),
            "likeness": shared / (degrees[a] + degrees - shared) @ rest[b],
        }
        assert {name: getattr(found, name)[at] for name in expected} == pytest.approx(
            expected, rel=1e-4, abs=1e-5
        )
    clustering = nx.clustering(graph)
    assert found.triangles == pytest.approx([clustering[a] for a in first])


def test_two_steps_follow_the_arcs():
    graph = nx.gnp_random_graph(20, 0.2, seed=0, directed=True)
    matrix, network = nx.to_numpy_array(graph), network_of(gl.read(graph))
    first, second = ends_of(1 - matrix - np.eye(20))
    twins = np.roll(np.arange(40, dtype=np.int32), 20)
    with Run() as run:
        ahead, behind = walks(network.graph, twins, first, twins[second], run)
    assert np.array_equal(ahead.two_steps, (matrix @ matrix)[first, second])
    assert np.array_equal(ahead.parallel, (matrix @ matrix.T)[first, second])
    assert np.array_equal(behind.parallel, (matrix.T @ matrix)[first, second])


def test_the_sparse_linear_model_is_close_to_the_dense_one():
    graph = nx.powerlaw_cluster_graph(400, 4, 0.5, seed=0)
    matrix = nx.to_numpy_array(graph)
    inverse = np.linalg.inv(matrix.T @ matrix + 100 * np.eye(400))
    dense = matrix @ (np.eye(400) - inverse / np.diag(inverse))
    first, second = ends_of(1 - matrix - np.eye(400))
    with Run() as run:
        model = LowRank(network_of(gl.read(graph)), 96, np.random.default_rng(0), run)
    three_steps = (matrix @ matrix @ matrix)[first, second]
    errors = (
        model.scores(first, second, three_steps)["linear 100 by columns"] - dense[first, second]
    )
    assert np.linalg.norm(errors) < 0.05 * np.linalg.norm(dense[first, second])
