import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

import geomlens as gl
from clustering.enumeration import partitions
from geomlens.clustering import stages
from geomlens.clustering.exact import branching
from geomlens.clustering.search.gain_table import GainTable
from geomlens.runtime.run import Run


def noise(nodes, seed=0):
    return squareform(np.random.default_rng(seed).normal(size=nodes * (nodes - 1) // 2))


def inside(scores, labels):
    return np.where(labels[..., None] == labels[..., None, :], scores, 0).sum(axis=(-1, -2)) / 2


@pytest.mark.parametrize("odd", [0.5, 1e9, -np.inf])
def test_annealing_with_the_table_finds_the_optimum(odd):
    for seed in range(10):
        scores, rng = noise(8, seed), np.random.default_rng(seed)
        scores[0, 1] = scores[1, 0] = odd
        with Run(threads=1) as run:
            labels = GainTable(scores, rng).anneal(None, 2000, rng, run)
        assert inside(scores, labels) == pytest.approx(
            inside(scores, partitions(8)).max(), abs=0.01
        )


def test_noise_is_not_called_optimal_and_the_stop_is_named(monkeypatch):
    monkeypatch.setattr(stages, "_WORK_PER_ENTRY", 1e4)
    scores = noise(90)
    result = gl.cluster(scores)
    assert not result.optimal and result.stopped_by == "work"
    assert 0.75 * result.cost < result.lower_bound < 0.97 * result.cost
    assert gl.cluster(scores, time_limit=0.2).stopped_by == "time"
    monkeypatch.setattr(branching, "fits", lambda size: False)
    with pytest.warns(gl.GeomlensWarning, match="memory limit"):
        assert gl.cluster(scores).stopped_by == "memory"


def test_dense_and_sparse_components_are_solved_side_by_side(monkeypatch):
    rng = np.random.default_rng(0)
    planted = rng.integers(4, size=70)
    dense = np.triu(noise(70) + np.where(planted[:, None] == planted, 1, -1), 1)
    sparse = np.triu(noise(100, 1) + 0.8, 1) * (rng.random((100, 100)) < 0.04)
    alone = [gl.cluster(part) for part in (dense, sparse)]
    both = np.block([[dense, np.zeros((70, 100))], [np.zeros((100, 70)), sparse]])
    order = rng.permutation(170)
    monkeypatch.setattr(stages, "_MOST_KEPT_ENTRIES", 0)
    result = gl.cluster((both + both.T)[np.ix_(order, order)])
    assert result.optimal and all(part.optimal for part in alone)
    assert result.cost == pytest.approx(sum(part.cost for part in alone))


@pytest.mark.parametrize("name", ["corr40-1", "hayes-roth", "rand100-100"])
def test_clique_partitioning_instances_reach_their_published_values(shared, name):
    folder = shared / "data/clustering/cplib"
    with gzip.open(folder / f"{name}.txt.gz", "rt") as file:
        scores = np.array(file.read().split()[1:], float)
    result = gl.cluster(squareform(scores))
    published = pd.read_csv(folder / "published.csv", index_col=0).loc[name]
    assert scores.clip(min=0).sum() - result.cost == published["best_value"]
    assert result.optimal == published["proved"]
