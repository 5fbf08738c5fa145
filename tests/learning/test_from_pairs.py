from itertools import combinations

import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import geomlens as gl
from independent import broken_by, cycle_rows, minimum


@pytest.mark.parametrize("balance", [0.2, 0.5])
@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e6])
def test_minimizes_the_stated_objective(balance, unit):
    rng = np.random.default_rng(0)
    lengths = pdist(rng.random((10, 2)))
    marks, pairs = rng.choice([-1, 0, 1], 45), np.transpose(np.triu_indices(10, 1))
    prior = squareform(lengths) * unit
    result = gl.learn_metric(
        pairs[marks > 0], pairs[marks < 0], prior=prior, balance=balance, pull=0.7, tol=1e-8
    )
    cost, start = (
        np.select([marks > 0, marks < 0], [balance, balance - 1]),
        lengths / lengths.mean(),
    )
    _, expected = minimum(lambda x: cost @ x + 0.35 * cp.sum_squares(x - start), cycle_rows(prior))
    x = squareform(np.asarray(result.distances)) / lengths.mean() / unit
    np.testing.assert_allclose(x, expected, atol=1e-4)
    assert result.objective_value == pytest.approx(cost @ x + 0.35 * np.sum((x - start) ** 2))
    assert result.objective_value - 1e-5 < result.lower_bound <= result.objective_value


def test_the_evidence_reaches_pairs_that_were_not_listed():
    rng, names = np.random.default_rng(1), [f"{group}{n}" for group in "abc" for n in range(15)]
    pairs = list(combinations(names, 2))
    seen = rng.random(len(pairs)) < 0.3
    alike = np.array([first[0] == second[0] for first, second in pairs])
    result = gl.learn_metric(np.array(pairs)[seen & alike], np.array(pairs)[seen & ~alike])
    table = result.distances.to_frame()
    learned = np.array([table.loc[pair] for pair in pairs])
    assert np.mean(learned[~seen & alike, None] < learned[~seen & ~alike]) > 0.95
    assert broken_by(table.to_numpy()) <= 1e-9


def test_a_graph_as_prior_gives_its_shortest_paths():
    result = gl.learn_metric([(0, 4)], [], prior=nx.path_graph(5), pull=1e6)
    np.testing.assert_allclose(result.distances.matrix[0], range(5), atol=1e-4)


@pytest.mark.parametrize(
    ("similar", "options", "message"),
    [
        ([], {}, "no pairs"),
        ([("a", "b"), ("a", "a")], {}, "with itself"),
        ([("a", "b", "c")], {}, "pairs of names"),
        ([("a", "b")], {"balance": 2}, "balance"),
        ([("a", "b")], {"prior": nx.path_graph(3)}, "a, which is not in the data"),
    ],
)
def test_bad_input_is_refused(similar, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.learn_metric(similar, [], **options)
