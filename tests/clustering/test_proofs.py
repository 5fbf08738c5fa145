"""Star bounds, reductions and branching, against every clustering of small inputs."""

import gzip
import math
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import geomlens as gl
from clustering.enumeration import partitions, random_problem
from geomlens.clustering import settling
from geomlens.clustering.exact import branching, subproblem
from geomlens.clustering.exact.branching import Proof
from geomlens.clustering.exact.cuts import Cuts, renamed
from geomlens.clustering.exact.reductions import forced_pairs
from geomlens.clustering.exact.star_program import program_of, reduced_scores
from geomlens.runtime.run import Run


def matrix_of(seed, nodes=None):
    """The scores of a random problem, with minus infinity for some pairs."""
    problem = random_problem(seed, nodes)
    scores = np.nan_to_num(problem.scores, nan=problem.unlisted)
    for one, other in problem.apart:
        scores[one, other] = scores[other, one] = -np.inf
    np.fill_diagonal(scores, 0)
    return scores


def costs_of(scores, labels):
    first, second = np.triu_indices(len(scores), 1)
    joined, scores = labels[..., first] == labels[..., second], scores[first, second]
    costs = (joined != (scores > 0)) @ np.abs(np.nan_to_num(scores, neginf=0))
    return np.where(joined[..., scores == -np.inf].any(axis=-1), np.inf, costs)


def test_any_numbers_and_multipliers_give_a_bound_with_its_reduced_scores():
    rng = np.random.default_rng(0)
    for scores in (matrix_of(seed, 7) for seed in range(40)):
        nodes = np.concatenate([rng.choice(7, 5, replace=False) for _ in range(6)])
        parts = np.arange(0, 31, 5), nodes, rng.choice([-2, -1, 1, 1, 2], 30)
        cuts = Cuts(*(part.astype(np.int32) for part in parts), rng.random(6) / 4)
        cuts = renamed(cuts, np.arange(7, dtype=np.int32))
        reduced, bound = reduced_scores(program_of(cuts, scores), cuts.multipliers, scores)
        assert (costs_of(scores, partitions(7)) >= bound + costs_of(reduced, partitions(7))).all()


def test_forced_pairs_hold_in_every_clustering_below_the_gap():
    decided = 0
    for scores in (matrix_of(seed, 7) for seed in range(60)):
        costs = costs_of(scores, partitions(7))
        gap = np.sort(costs)[3] + 1e-9
        labels = partitions(7)[costs < gap]
        joined = labels[:, :, None] == labels[:, None, :]
        together, apart = forced_pairs(scores, gap)
        assert joined[:, together].all() and not joined[:, apart].any()
        decided += together.sum() + apart.sum()
    assert decided > 300


@pytest.mark.parametrize("crippled", [False, True])
def test_a_proof_from_poor_labels_brackets_the_optimum_at_every_step(crippled, monkeypatch):
    if crippled:
        # With one weak round for each branch and no rounding, the tree has to do the work.
        for name, value in [
            ("_PASSES", 1),
            ("_LEAST_OF_GAP", math.inf),
            ("_LEAST_OF_COST", math.inf),
        ]:
            monkeypatch.setattr(branching, name, value)
        monkeypatch.setattr(branching, "_MOST_WAITING_BYTES", 5000)
        monkeypatch.setattr(subproblem, "_MOVES_PER_ROUND", 1)
        rounded = subproblem.Subproblem.rounded

        def only_at_leaves(node, rng):
            return (None, math.inf) if (node.scores > 0).any() else rounded(node, rng)

        monkeypatch.setattr(subproblem.Subproblem, "rounded", only_at_leaves)
    for seed in range(150):
        scores = matrix_of(seed)
        if not (scores > 0).any():
            continue
        alone, optimum = np.arange(len(scores)), costs_of(scores, partitions(len(scores))).min()
        rng, whole = np.random.default_rng(seed), bool((scores == scores.round()).all())
        proof = Proof(scores, alone, float(costs_of(scores, alone)), rng, float(whole))
        with Run(threads=1) as run:
            while proof.advance(1, run):
                assert proof.lower_bound <= optimum * (1 + 1e-12)
        assert optimum * (1 - 1e-6) <= proof.lower_bound <= optimum * (1 + 1e-12)
        assert costs_of(scores, proof.labels) == pytest.approx(optimum)


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize("seed", range(6))
def test_branch_and_cut_agrees_with_the_russian_dolls(seed, monkeypatch):
    problem = random_problem(1000 + seed, 18)._replace(together=[])
    monkeypatch.setattr(settling, "_SHARED_STEPS", 10**10)
    dolls = problem.solved()
    assert dolls.history["stage"].tolist() == ["result"]
    monkeypatch.setattr(settling, "_MOST_EXACT_NODES", 0)
    result = problem.solved()
    assert result.optimal and result.cost == pytest.approx(dolls.cost)


def test_a_star_is_proved_where_triangles_show_half():
    result = gl.cluster(nx.star_graph(80), missing="negative")
    assert (result.cost, result.lower_bound, result.optimal) == (79, 79, True)


@pytest.mark.parametrize(("gamma", "relaxed"), [(None, 90), (1, 60)])
def test_a_sparse_component_is_closed_by_cuts_or_else_as_a_matrix(gamma, relaxed):
    # Each hub keeps one of its four spokes, and the ring that joins the hubs is never cut.
    pairs = [(hub, (hub + 1) % 30, 9) for hub in range(30)]
    for hub in range(30):
        leaves = range(30 + 4 * hub, 34 + 4 * hub)
        pairs += [(hub, leaf, 1) for leaf in leaves] + [
            (*two, -1) for two in combinations(leaves, 2)
        ]
    result = gl.cluster(pairs, gamma=gamma)
    assert result.optimal and result.cost == 90
    assert result.history.groupby("stage")["lower_bound"].max()["relaxation"] == relaxed


@pytest.mark.parametrize("name", ["exact017", "exact107", "exact141", "exact195"])
def test_cluster_editing_instances_are_proved(shared, name):
    folder = shared / "data/clustering/pace"
    with gzip.open(folder / f"{name}.gr.gz", "rt") as lines:
        edges = [line.split() for line in lines if line[0].isdigit()]
    result = gl.cluster(edges, missing=-1)
    published = pd.read_csv(folder / "published.csv", index_col=0)["best_cost"][name]
    assert result.cost == result.lower_bound == published
