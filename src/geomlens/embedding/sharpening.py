"""The end of a fit to neighbors: small steps on a loss that is near the precision itself.

A softmax pulls hardest on the neighbors that lie farthest off, which finds a layout's broad order.
But few dimensions cannot hold every neighbor, and those that are beyond saving then spoil the
others. So here the weight of a rival is capped, which lets go of them.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Graph, adjacency
from geomlens.fitting.losses.ranking import Contest, Lists, Ranking, Rules
from geomlens.fitting.steppers import Adam
from geomlens.runtime.pacing import paced
from geomlens.runtime.run import Run
from geomlens.spaces.gradients import to_tangents
from geomlens.spaces.layouts import (
    Layout,
    Shape,
    factor_vectors,
    from_model,
    pair_distances,
    to_model,
)
from geomlens.spaces.steps import advance, to_polar


class Settings(NamedTuple):
    rules: Rules = Rules(most_wanted=8, most_rivals=16, walks=3, slightest=1e-4, heaviest=8.0)
    # The first epochs only find the rivals, and this many nodes then set the scales below.
    scouting_epochs: int = 8
    sample: int = 2000
    # The temperature, as a share of the spread of a node's distances to its rivals.
    first_temperature: float = 0.4
    last_temperature: float = 0.1
    # A step is a share of the gap to a node's nearest rival, or along a radius a number of radii.
    step: float = 0.14
    radial_step: float = 0.05
    last_rate: float = 0.05


SETTINGS = Settings()


def sharpened(
    graph: Graph, start: Layout, epochs: int, rng: np.random.Generator, run: Run
) -> Layout:
    """A layout near this one, in which more of each node's neighbors are its nearest."""
    shape, model, links = start.shape, start.shape.model, Lists(*adjacency(graph)[:2])
    # A point at the origin, or on top of another, has no direction in which to move.
    points = to_model(Layout(rng.normal(start.normal, 1e-12 * start.normal.std()), shape))
    temperatures, allowances = np.ones(len(graph)), np.sqrt(np.diff(links.starts))
    loss = Ranking(Contest(links, links, temperatures, allowances, SETTINGS.rules), model, rng, run)
    adam, radii = Adam(len(graph), model), model.starts[:-1][model.signs < 0]
    with run.task(f"Sharpening the neighborhoods in {start.name}") as update:
        for _ in range(SETTINGS.scouting_epochs):
            if run.overdue:
                return start
            loss.gradients(points)
        nodes = rng.permutation(len(graph))[: SETTINGS.sample].astype(np.int32)
        spread, gaps = _scales(points, shape, nodes, loss.rivals[nodes])
        if not spread:
            return start
        cooling = spread * np.geomspace(
            SETTINGS.first_temperature, SETTINGS.last_temperature, epochs
        )
        for epoch in paced(epochs, run):
            temperatures[:] = cooling[epoch]
            moves = loss.gradients(points)[0]
            to_tangents(model, points, moves)
            to_polar(model, points, moves)
            rate = SETTINGS.last_rate ** (epoch / epochs)
            steps = SETTINGS.step * rate * gaps
            steps[radii] = SETTINGS.radial_step * rate**0.5
            adam.to_moves(moves, steps)
            advance(model, points, moves, True)
            update((epoch + 1) / epochs)
    return from_model(points, shape)


def _scales(points: Floats, shape: Shape, nodes: Indices, rivals: Indices) -> tuple[float, Floats]:
    """The typical spread of the rivals' distances, and for each column the gap to the nearest."""
    model = shape.model
    lengths = pair_distances(points, shape, nodes.repeat(rivals.shape[1]), rivals.ravel())
    # A node with few others to meet lists itself.
    itself = rivals == nodes[:, None]
    gaps = []
    for vectors, sign, unit in zip(
        factor_vectors(points, model), model.signs, model.units, strict=True
    ):
        apart = np.linalg.norm(vectors[rivals] - vectors[nodes, None], axis=2)
        nearest = np.where(itself, apart.max(), apart).min(axis=1)
        gaps.append(np.median(nearest) * (1 if sign < 0 else unit))
    spread = float(np.median(lengths.reshape(rivals.shape).std(axis=1)))
    return spread, np.repeat(gaps, np.diff(model.starts))
