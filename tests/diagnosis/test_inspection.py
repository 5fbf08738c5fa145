from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from independent import broken_by, random_lengths


@pytest.mark.parametrize("known", [1.0, 0.3])
@pytest.mark.parametrize("as_graph", [False, True])
def test_the_witness_shows_the_violation(known, as_graph):
    matrix = random_lengths(30, 0, known=known)
    data = gl.read(gl.read(matrix), kind="graph") if as_graph else matrix
    result = gl.inspect(data)
    detour = sum(matrix[step] for step in pairwise(result.witness))
    excess = matrix[result.witness[0], result.witness[-1]] - detour
    assert not result.is_metric and result.worst_violation == pytest.approx(excess)
    assert result.edges == (np.isfinite(matrix).sum() - 30) // 2
    if known < 1:
        assert excess == pytest.approx(broken_by(matrix) * np.nanmax(matrix))


def test_rounding_is_no_violation_but_a_negative_entry_is():
    line = squareform(pdist(np.random.default_rng(0).random((50, 1))))
    assert gl.inspect(line).is_metric and gl.inspect(line).witness == ()
    result = gl.inspect(np.array([[0, -2.0], [-2, 0]]))
    assert (result.is_metric, result.worst_violation, result.witness) == (False, 2, (0, 1))


def test_counts_of_a_graph():
    result = gl.inspect(nx.disjoint_union(nx.cycle_graph(5), nx.empty_graph(2)))
    assert (result.kind, result.nodes, result.edges, result.components) == ("graph", 7, 5, 3)
    assert result.is_metric


def test_a_published_violation(shared):
    result = gl.inspect(shared / "data/formats/mantel_veg_dm_vegan.txt")
    assert result.worst_violation == pytest.approx(0.0019, abs=5e-5)
