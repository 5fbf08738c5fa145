"""Every loss in every kind of space, against finite differences of its definition.

A loss here takes points and their shape. It returns the engine's summed gradients, and its value as
a plain function of the matrix of distances.
"""

from functools import partial

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import isotonic_regression

import geomlens as gl
from geomlens.core.data import adjacency
from geomlens.fitting import refine
from geomlens.fitting.losses import stress, tsne
from geomlens.fitting.losses.likelihood import Likelihood, add_likelihood
from geomlens.fitting.losses.order import Order
from geomlens.fitting.losses.ranking import Contest, Lists, Ranking, Rules
from geomlens.runtime.run import Run
from geomlens.spaces.distances import new_batch
from geomlens.spaces.gradients import pair_gradients, to_tangents
from geomlens.spaces.layouts import Layout, pair_distances, shape_of, to_model
from geomlens.spaces.spaces import parse_space, space_name
from geomlens.spaces.steps import advance, to_polar
from model_spaces import product_distances

SPACES = ["E2", "S2", "H2", "H5", "M3", "C3", "H2xS2xE1", "C2xH3xM2"]
SIZE = 14
GRAPH = nx.connected_watts_strogatz_graph(SIZE, 4, 0.4, seed=0)
LINKED, LINKS = nx.to_numpy_array(GRAPH) > 0, adjacency(gl.read(GRAPH))
PAIRS = np.tril_indices(SIZE, -1)


def stress_loss(points, shape, rng):
    targets, weights = rng.random((2, SIZE, SIZE))
    factors = np.zeros((2, len(shape.dims)))
    sums = refine.Sums(shape.model, points, 0 * points, factors[0], np.zeros(SIZE), factors[1])
    stress.add_stress(
        stress.Stress(targets, weights, 0.3), sums, new_batch(SIZE, shape.model, points)
    )

    def value(distances):
        return 2 * 0.3 * np.hypot(weights * (distances - targets), 0.3)[PAIRS].sum()

    return sums.gradients, value


def order_loss(points, shape, rng, formula=1):
    given = rng.integers(20, size=(SIZE, SIZE)).astype(float)
    loss = Order.of_rows(np.arange(SIZE, dtype=np.int32), given, formula)
    _, slopes = loss(pair_distances(points, shape, loss.first, loss.second))

    def value(distances):
        lengths = distances.T[PAIRS][np.lexsort((distances.T[PAIRS], given.T[PAIRS]))]
        errors = lengths - isotonic_regression(lengths).x
        total = lengths.var() if formula == 2 else np.mean(lengths**2)
        return errors @ errors / total + len(lengths) * (lengths.mean() - 1) ** 2

    return pair_gradients(shape.model, points, loss.first, loss.second, slopes)[0], value


def ranking_loss(points, shape, rng, heaviest=np.inf):
    temperatures, allowances = rng.uniform(0.5, 2, (2, SIZE))
    links = Lists(*LINKS[:2])
    rules = Rules(SIZE, most_rivals=SIZE, walks=3, slightest=0.0, heaviest=heaviest)
    with Run() as run:
        loss = Ranking(
            Contest(links, links, temperatures, allowances, rules), shape.model, rng, run
        )
        # By the last turn, every node has met all its rivals.
        gradients = [loss.gradients(points)[0] for _ in range(60)][-1]

    def value(distances):
        scores = np.exp(-distances / temperatures[:, None])
        rivals = (scores * (~LINKED & ~np.eye(SIZE, dtype=bool)))[:, None]
        intruders = (rivals / (scores[:, :, None] + rivals / heaviest)).sum(axis=2)
        losses = np.log1p(intruders / allowances[:, None])
        return temperatures @ losses.mean(axis=1, where=LINKED)

    return gradients, value


def likelihood_loss(points, shape, rng):
    order, masses = np.arange(SIZE, dtype=np.int32), np.arange(SIZE + 1.0)
    loss = Likelihood(LINKS, np.empty(0, bool), 2.0, 0, order, masses, np.zeros((1, 0)))
    gradients = 0 * points
    add_likelihood(loss, shape.model, points.astype(np.float32), (0, 1), gradients)

    def value(distances):
        return (np.logaddexp(0, 2 - distances) - LINKED * (2 - distances))[PAIRS].sum()

    return gradients, value


def tsne_loss(points, shape, rng):
    weights, cells = (
        np.full(len(LINKS.neighbors), SIZE / LINKED.sum()),
        tsne.cells_of(points, shape),
    )
    with Run() as run:
        gradients = tsne.tsne_gradients(points, shape, cells, LINKS, weights, 1.0, run)

    def value(distances):
        half_angles = np.sqrt(complex(*shape.curvatures)) * distances[PAIRS] / 2
        affinities = 1 / (1 + np.abs(distances[PAIRS] * np.sinc(half_angles / np.pi)) ** 2)
        return -SIZE / 4 * np.log(affinities / affinities.sum())[LINKED[PAIRS]].mean()

    return gradients, value


LOSSES = [stress_loss, order_loss, partial(order_loss, formula=2), ranking_loss, likelihood_loss]
CASES = [(loss, space) for loss in LOSSES for space in SPACES]
CASES += [(partial(ranking_loss, heaviest=3.0), space) for space in ("E2", "H2xS2xE1")]
# Maps are drawn in these alone.
CASES += [(tsne_loss, space) for space in ("E2", "S2", "H2")]


@pytest.mark.parametrize("polar", [False, True])
@pytest.mark.parametrize(("loss", "name"), CASES)
def test_a_small_step_changes_each_loss_as_its_gradient_says(loss, name, polar):
    rng, space = np.random.default_rng(0), parse_space(name)
    shape = shape_of(space, (factor.sign * rng.uniform(0.5, 2) for factor in space))
    points, model = to_model(Layout(rng.normal(size=(SIZE, sum(shape.dims))), shape)), shape.model
    gradients, value = loss(points, shape, rng)
    to_tangents(model, points, gradients)
    if polar:
        to_polar(model, points, gradients)
        # A polar move is in radii.
        gradients *= np.repeat(np.where(model.signs < 0, model.units, 1), np.diff(model.starts))

    def after(moves):
        moved = points.copy()
        advance(model, moved, moves, polar)
        return value(product_distances(moved, space_name(space), shape.curvatures))

    steps = np.eye(points.size).reshape(-1, *points.shape)
    slopes = np.array([(after(1e-6 * step) - after(-1e-6 * step)) / 2e-6 for step in steps])
    np.testing.assert_allclose(gradients.ravel(), slopes, atol=1e-4 * np.abs(slopes).max())
