from itertools import combinations

import numpy as np
import pytest

from geomlens.clustering.cost import cost_of
from geomlens.clustering.instance import unconstrained
from geomlens.clustering.search.levels import contract, finest_level, renumber, worth
from geomlens.clustering.search.moves import anneal, clusters_of, escape
from geomlens.clustering.search.multilevel import COLD, recombine, v_cycle
from geomlens.clustering.search.rounding import rounded
from geomlens.io.signed import load_signed
from geomlens.runtime.run import Run


def instance_of(scores, missing=None):
    return unconstrained(load_signed(scores, missing=missing))


def random_graph(rng, missing):
    scores = rng.choice([-1.0, 0, 1, 2], (60, 60), p=[0.1, 0.8, 0.07, 0.03])
    return instance_of(np.triu(scores, 1), missing=missing)


def random_labels(rng, nodes, count):
    labels = rng.integers(count, size=nodes, dtype=np.int32)
    renumber(labels)
    return labels


@pytest.mark.parametrize("missing", ["unknown", -0.25])
def test_contracting_groups_keeps_differences_in_cost(missing):
    rng = np.random.default_rng(0)
    signed = random_graph(rng, missing)
    groups = random_labels(rng, 60, 20)
    coarse = contract(finest_level(signed), groups, int(groups.max()) + 1)
    tried = [random_labels(rng, len(coarse.sizes), count) for count in (1, 3, 9)]
    assert len({cost_of(signed, labels[groups]) + worth(coarse, labels) for labels in tried}) == 1


@pytest.mark.parametrize("missing", ["unknown", -0.25])
def test_cold_steps_never_raise_the_cost(missing):
    rng = np.random.default_rng(1)
    for _ in range(20):
        signed = random_graph(rng, missing)
        level = finest_level(signed)
        one, other = (v_cycle(level, random_labels(rng, 60, 5), rng, Run()) for _ in range(2))
        assert cost_of(signed, v_cycle(level, one, rng, Run())) <= cost_of(signed, one)
        assert cost_of(signed, recombine(level, one, other, rng, Run())) <= cost_of(signed, one)


def test_a_chain_finds_two_moves_that_only_gain_together():
    alike = [(0, 1, 2), (0, 2, 2), (1, 2, 2), (1, 3, 3), (2, 3, 3)]
    signed = instance_of([*alike, (0, 3, -20), (0, 4, 9), (3, 5, 9)])
    level, labels = finest_level(signed), np.array([0, 0, 0, 1, 0, 1], np.int32)
    clusters, order = clusters_of(level, labels, np.random.default_rng(0)), np.arange(6)
    anneal(level, clusters, order, COLD, Run())
    assert cost_of(signed, labels) == 6
    escape(level, clusters, order, 1000)
    assert cost_of(signed, labels) == 4


def test_a_cycle_merges_clusters_that_no_single_node_would_leave():
    pairs = [(a, b, 5 if a // 20 == b // 20 else 1) for a, b in combinations(range(40), 2)]
    signed = instance_of(pairs, missing="negative")
    halves = np.repeat(np.arange(2, dtype=np.int32), 20)
    assert not v_cycle(finest_level(signed), halves, np.random.default_rng(0), Run()).any()


def test_rounding_gives_back_the_clustering_that_a_metric_stands_for():
    rng = np.random.default_rng(2)
    signed = instance_of(np.triu(rng.normal(size=(30, 30)), 1))
    planted = random_labels(rng, 30, 4)
    lengths = np.where(planted[signed.sources] == planted[signed.targets], 0.0, 1.0)
    labels = rounded(signed, lengths, rng, Run())
    assert labels.tolist() == planted.tolist()
