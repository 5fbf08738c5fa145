"""Cuts, prices, remainders and ties, against every clustering of small inputs."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import geomlens as gl
from clustering.enumeration import partitions, random_problem
from geomlens.clustering import schedule, settling, sparse_bound, stages
from geomlens.clustering.constraints import Constraints, constrained, contracted
from geomlens.clustering.cost import cost_of
from geomlens.clustering.instance import contested, unconstrained
from geomlens.clustering.relaxation import hubs
from geomlens.clustering.relaxation.scout import Scout
from geomlens.clustering.relaxation.solve import Relaxation
from geomlens.clustering.remainder import by_reduced_costs, drawn_to_cores, without_surplus_leaves
from geomlens.clustering.search.contraction import greedy_contraction
from geomlens.clustering.search.levels import finest_level
from geomlens.clustering.search.neighborhoods import Neighborhoods
from geomlens.io.signed import load_signed
from geomlens.runtime.run import Run

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")


def instances(seeds, unlisted, *, nodes=8, thin=False):
    """Random problems as the solvers see them. A `thin` one is little more than a hub."""
    for seed in seeds:
        problem = random_problem(seed, nodes)
        if thin:
            keep = np.random.default_rng(seed).random((nodes, nodes)) < 0.1
            problem.scores[1:, 1:][~keep[1:, 1:]] = np.nan
            problem.scores[0] = np.abs(problem.scores[0])
        problem = problem._replace(unlisted=unlisted)
        if seed % 2:
            problem = problem._replace(apart=[], groups=np.full(nodes, -1))
        pairs = (np.array(each, int).reshape(-1, 2).T for each in (problem.together, problem.apart))
        constraints = Constraints(*map(tuple, pairs), problem.groups, tuple(range(nodes)))
        try:
            instance, _ = constrained(problem.signed(), constraints)
        except gl.InputError:
            continue
        if (instance.scores > 0).any():
            yield instance


def all_costs(instance):
    """The cost of each of the partitions, or infinity where tags clash."""
    labels = partitions(len(instance))
    scores = instance.unlisted * np.outer(instance.sizes, instance.sizes)
    scores[instance.sources, instance.targets] = instance.scores
    first, second = np.triu_indices(len(instance), 1)
    joined, scores = labels[:, first] == labels[:, second], scores[first, second]
    costs = (joined != (scores > 0)) @ np.abs(scores) + instance.constant
    for tag in set(instance.tags.values):
        for one, other in combinations(instance.tags.owners[instance.tags.values == tag], 2):
            costs[labels[:, one] == labels[:, other]] = np.inf
    return costs


def best_lifted_cost(instance, remainder):
    rest = remainder.instance
    components = settling.connected_parts(rest, np.zeros(len(rest), np.int32))
    labels, settled = settling.settle(rest, components, Run(threads=1))
    labels = remainder.lifted(labels)
    assert settled.all() and not contested(instance.tags, labels).any()
    return cost_of(instance, labels)


@pytest.mark.parametrize("unlisted", [0, -0.3])
def test_greedy_contraction_merges_the_best_pair_until_none_gains(unlisted):
    for instance in instances(range(60), unlisted, nodes=12):
        if len(np.unique(instance.scores)) < len(instance.scores) or len(instance.scores) < 12:
            continue
        labels = np.arange(len(instance), dtype=np.int32)
        while True:
            ends = zip(labels[instance.sources], labels[instance.targets], strict=True)
            merges = [np.where(labels == one, other, labels) for one, other in set(ends)]
            allowed = [each for each in merges if not contested(instance.tags, each).any()]
            merged = min([labels, *allowed], key=lambda each: cost_of(instance, each))
            if merged is labels:
                break
            labels = merged
        found = greedy_contraction(finest_level(instance), Run())
        assert cost_of(instance, found) == pytest.approx(cost_of(instance, labels))


@pytest.mark.parametrize("unlisted", [0, -0.3])
def test_a_clustering_of_groups_costs_what_it_does_on_their_nodes(unlisted):
    groups, labels = np.array([0, 1, 2, 0, 3, 1, 4, 0, 5], np.int32), partitions(6)
    for instance in instances(range(1, 40, 2), unlisted, nodes=11):
        if len(instance) == 9:
            expected = [cost_of(instance, each[groups]) for each in labels]
            assert all_costs(contracted(instance, groups)) == pytest.approx(expected)
            return
    pytest.fail("No instance had nine nodes.")


@pytest.mark.parametrize("unlisted", [0, -0.3])
def test_neighborhoods_grow_until_they_hold_the_optimum(unlisted, monkeypatch):
    monkeypatch.setattr("geomlens.clustering.search.neighborhoods._FIRST_FREED", 2)
    rng = np.random.default_rng(0)
    for instance in instances(range(16), unlisted):
        alone, lengths = np.arange(len(instance), dtype=np.int32), rng.random(len(instance.scores))
        labels = Neighborhoods(instance, Run()).improved(alone, lengths, rng)
        assert not contested(instance.tags, labels).any()
        assert cost_of(instance, labels) == pytest.approx(all_costs(instance).min())


def test_the_nodes_drawn_to_a_core_are_together_in_a_best_clustering():
    drawn = 0
    for instance in instances(range(150), 0):
        groups, labels, costs = (
            drawn_to_cores(instance),
            partitions(len(instance)),
            all_costs(instance),
        )
        firsts = np.unique(groups, return_index=True)[1][groups]
        assert costs[(labels == labels[:, firsts]).all(axis=1)].min() == pytest.approx(costs.min())
        drawn += len(groups) - groups.max() - 1
    assert drawn > 50


def test_a_remainder_holds_a_best_clustering_if_the_gap_allows_one():
    merged, run = 0, Run(threads=1)
    for instance in instances(range(100), 0):
        one = np.zeros(len(instance), np.int32)
        relaxed, optimum = Relaxation(instance, one, None, run).advance(), all_costs(instance).min()
        gap = optimum - instance.constant - relaxed.node_bounds.sum() + 1e-9
        spare = gl.SignedGraph(
            names=instance.names,
            sources=instance.sources,
            targets=instance.targets,
            scores=relaxed.spare * (instance.scores > 0),
        )
        remainder = by_reduced_costs(instance, one, spare, np.array([gap]), run)
        assert best_lifted_cost(instance, remainder) == pytest.approx(optimum)
        merged += len(instance) - remainder.groups.max() - 1
    assert merged > 150


@pytest.mark.parametrize("unlisted", [-0.1, -1])
def test_surplus_leaves_and_the_prices_of_hubs_leave_the_optimum(unlisted, monkeypatch):
    monkeypatch.setattr(hubs, "_LEAST_RETURN", 0)
    dropped = priced = 0
    for instance in instances(range(100), unlisted, thin=True):
        remainder, optimum = without_surplus_leaves(instance), all_costs(instance).min()
        assert best_lifted_cost(instance, remainder) == pytest.approx(optimum)
        cheaper, bounds = hubs.without_hubs(instance)
        assert bounds.sum() + all_costs(cheaper).min() <= optimum + 1e-9
        dropped += len(instance) - len(remainder.instance)
        priced += bounds.any()
    assert dropped > 10 and priced > 3


def test_cuts_pass_the_linear_program_and_leave_valid_reduced_costs():
    passed, run, labels = 0, Run(threads=1), partitions(8)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        scores = np.triu(rng.choice([-2.0, -1, 0, 1], (8, 8), p=[0.2, 0.3, 0.3, 0.2]), 1)
        scores[0, 1:] = rng.integers(1, 3, 7)
        instance = unconstrained(load_signed(scores))
        relaxation = Relaxation(instance, np.zeros(8, np.int32), None, run)
        plain = relaxation.advance(tol=1e-6).value
        relaxation.start_cutting()
        if seed % 8 == 0:
            scout = Scout(instance, run)
            for _ in range(3):
                scout.advance(np.arange(8, dtype=np.int32), 16)
            relaxation.take_cuts(scout.handed_over())
        cut = relaxation.advance(tol=0, rounds=10)
        wrong = (labels[:, instance.sources] == labels[:, instance.targets]) != (
            instance.scores > 0
        )
        assert (all_costs(instance) >= cut.node_bounds.sum() + wrong @ cut.spare - 1e-9).all()
        passed += cut.node_bounds.sum() > plain + 0.1
    assert passed > 10


@pytest.mark.parametrize("unlisted", [0, -0.3])
def test_large_components_end_where_the_russian_dolls_do(unlisted, monkeypatch):
    monkeypatch.setattr(settling, "_SHARED_STEPS", 10**10)
    monkeypatch.setattr(schedule, "SETTINGS", schedule.Settings(most_generations=2))
    monkeypatch.setattr(stages, "DENSE_SHARE", 2)
    monkeypatch.setattr(stages, "_MOST_MATRIX_NODES", 0)
    proved = 0
    for seed in range(24):
        problem = random_problem(seed, 18)._replace(together=[], unlisted=unlisted)
        problem.scores[np.random.default_rng(seed).random((18, 18)) < 0.5] = np.nan
        if seed % 3:
            problem = problem._replace(groups=np.full(18, -1))
        monkeypatch.setattr(settling, "_MOST_EXACT_NODES", 64)
        dolls = problem.solved(threads=1)
        monkeypatch.setattr(settling, "_MOST_EXACT_NODES", 4)
        result = problem.solved(threads=1)
        assert dolls.optimal and result.history["lower_bound"].max() <= dolls.cost * (1 + 1e-9)
        assert result.cost == pytest.approx(problem.costs(result.labels)[0])
        proved += result.optimal
    assert proved > 8


def test_a_large_hub_is_proved(monkeypatch):
    monkeypatch.setattr(schedule, "SETTINGS", schedule.Settings(most_generations=1))
    monkeypatch.setattr(stages, "_MOST_MATRIX_NODES", 100)
    result = gl.cluster(nx.star_graph(300), missing="negative")
    assert (result.cost, result.lower_bound, result.optimal) == (299, 299, True)
    # The hub keeps one of its 200 pairs of friends.
    result = gl.cluster(nx.windmill_graph(200, 3), missing="negative")
    assert result.cost == 398 and 395 <= result.lower_bound <= 398


def test_a_bound_that_was_saved_without_the_prices_of_hubs_is_not_added_to_them(
    monkeypatch, tmp_path
):
    monkeypatch.setattr(schedule, "SETTINGS", schedule.Settings(most_generations=1))
    monkeypatch.setattr(stages, "_MOST_MATRIX_NODES", 0)
    monkeypatch.setattr(settling, "_MOST_EXACT_NODES", 0)
    options = {"missing": "negative", "checkpoint": tmp_path / "hub.npz"}
    with monkeypatch.context() as earlier:
        earlier.setattr(sparse_bound, "without_hubs", lambda given: (given, np.zeros(len(given))))
        gl.cluster(nx.windmill_graph(60, 3), **options)
    # A bound above the cost would be cut down to it, and would look like a proof.
    resumed = gl.cluster(nx.windmill_graph(60, 3), **options)
    assert (
        resumed.lower_bound
        == gl.cluster(nx.windmill_graph(60, 3), missing="negative").lower_bound
        < 118
    )


def test_a_huge_cost_that_is_forced_does_not_make_the_rest_optimal():
    rng = np.random.default_rng(0)
    pairs = [(a, b, rng.normal()) for a, b in combinations(range(70), 2)]
    result = gl.cluster([*pairs, (70, 71, 1e12)], apart=[(70, 71)], time_limit=0)
    assert result.lower_bound < result.cost and not result.optimal


def test_a_tie_is_reported_just_where_several_clusterings_are_best():
    ties = 0
    for problem in (random_problem(seed, 7) for seed in range(150)):
        costs, labels = problem.costs(partitions(7)), partitions(7)
        if costs.min() == np.inf:
            continue
        # Clusterings count as one if they join the same positive pairs.
        first, second = np.nonzero(problem.scores > 0)
        best = labels[np.isclose(costs, costs.min(), rtol=1e-12, atol=0)]
        several = len(np.unique(best[:, first] == best[:, second], axis=0)) > 1
        result = problem.solved(threads=1)
        assert result.tied.any() == ("cost the same" in str(result))
        if not problem.together:
            assert result.tied.any() == several
            ties += several
    assert ties > 5


def test_a_tie_between_large_groups_is_reported():
    pairs = [(a, b, 1) for a, b in combinations(range(80), 2) if a // 40 == b // 40]
    assert gl.cluster([*pairs, (0, 40, 2), (1, 41, -2)]).tied[[0, 40]].all()
    assert not gl.cluster([*pairs, (0, 40, 2), (1, 41, -3)]).tied.any()
