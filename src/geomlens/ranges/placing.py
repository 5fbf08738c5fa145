"""One point at a time, among neighbors that stay where they are."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.ranges.network import Network, Noise
from geomlens.runtime.run import Run, blocks

#: The loss of a range that misses by z deviations is z² / (1 + z² / WRONG), which is Geman and
#: McClure's. It starts as least squares, and no range costs more than this.
WRONG = 36.0
_POINTS_PER_BLOCK = 500
_STARTS_IN_ALL = 10_000
_LEAST_STARTS = 8
_MOST_STARTS = 60
_STEPS = 10
# A new start first takes misses of up to this share of a range for noise.
_FIRST_TOLERANCE = 0.16
# Another place is one whose distance alone would cost this much, were the loss a bowl.
_APART = 9.0


class Rows(NamedTuple):
    """A network and its noise, for kernels."""

    links: Adjacency
    lengths: Floats
    absolute: Floats
    relative: float


def losses(misses: Floats) -> Floats:
    return misses**2 / (1 + misses**2 / WRONG)


def trust(misses: Floats) -> Floats:
    """The weights with which least squares has the gradient of `losses`."""
    return 1 / (1 + misses**2 / WRONG) ** 2


def settle(network: Network, noise: Noise, positions: Floats, free: Flags, sweeps: int) -> None:
    """Move each free point downhill in turn, in place."""
    rows = Rows(network.links, network.lengths, *noise)
    for _ in range(sweeps):
        _settle(rows, positions, np.flatnonzero(free))


def other_places(
    network: Network,
    noise: Noise,
    positions: Floats,
    points: Offsets,
    rng: np.random.Generator,
    run: Run,
) -> tuple[Offsets, Floats]:
    """Places apart from their own where these points fit fairly well, and whose each is."""
    rows = Rows(network.links, network.lengths, *noise)
    # The fewer the points, the more starts each can have.
    starts = int(np.clip(_STARTS_IN_ALL / max(len(points), 1), _LEAST_STARTS, _MOST_STARTS))
    draws = rng.random((starts, positions.shape[1]))
    offsets = rng.normal(size=draws.shape)

    def search(block: slice) -> tuple[Offsets, Floats]:
        places = np.full((block.stop - block.start, *draws.shape), np.nan)
        if not run.expired:
            _search(rows, positions, points[block], draws, offsets, places)
        which, start = np.nonzero(np.isfinite(places).all(axis=2))
        return points[block][which], places[which, start]

    found = run.map(search, blocks(len(points), _POINTS_PER_BLOCK) or [slice(0, 0)])
    return np.concatenate([part[0] for part in found]), np.concatenate([part[1] for part in found])


@kernel
def _loss(
    rows: Rows, positions: Floats, point: int, place: Floats, slack: float, system: Floats
) -> float:
    """The loss of a point at `place`, with `slack` added to the relative noise.

    Fills `system` with Gauss and Newton's matrix, and the gradient as a last column.
    """
    dim = len(place)
    links = rows.links
    relative = rows.relative + slack
    system[:] = 0.0
    total = 0.0
    for slot in range(links.starts[point], links.starts[point + 1]):
        other, row = np.uint32(links.neighbors[slot]), np.uint32(links.edges[slot])
        square = 1e-30
        for i in range(dim):
            square += (place[i] - positions[other, i]) ** 2
        fitted, given = np.sqrt(square), rows.lengths[row]
        precision = 1 / (rows.absolute[row] + relative * (fitted + given) / 2)
        miss = (fitted - given) * precision
        share = WRONG / (WRONG + miss**2)
        total += share * miss**2
        slope = (rows.absolute[row] + relative * given) * precision**2 / fitted
        for i in range(dim):
            along = share**2 * slope * (place[i] - positions[other, i])
            system[i, dim] += along * miss
            for j in range(i, dim):
                system[i, j] += along * slope * (place[j] - positions[other, j])
    return total


@kernel
def _step(system: Floats, damping: float, place: Floats, moved: Floats) -> None:
    """Write the place after a damped step into `moved`. Elimination spoils `system`."""
    dim = len(place)
    trace = 1e-300
    for i in range(dim):
        trace += system[i, i]
    for i in range(dim):
        system[i, i] += damping * trace
    for i in range(dim):
        for below in range(i + 1, dim):
            factor = system[i, below] / system[i, i]
            for j in range(below, dim + 1):
                system[below, j] -= factor * system[i, j]
    for i in range(dim - 1, -1, -1):
        for j in range(i + 1, dim):
            system[i, dim] -= system[i, j] * system[j, dim]
        system[i, dim] /= system[i, i]
        moved[i] = place[i] - system[i, dim]


@kernel
def _settle(rows: Rows, positions: Floats, points: Offsets) -> None:
    dim = positions.shape[1]
    system = np.empty((dim, dim + 1))
    moved = np.empty(dim)
    for point in points:
        place = positions[point]
        damping = 0.01
        for _ in range(3):
            before = _loss(rows, positions, point, place, 0.0, system)
            _step(system, damping, place, moved)
            if _loss(rows, positions, point, moved, 0.0, system) <= before:
                for i in range(dim):
                    place[i] = moved[i]
                break
            damping *= 10


@kernel
def _meet(
    rows: Rows, positions: Floats, point: int, draws: Floats, offset: Floats, place: Floats
) -> None:
    """Put `place` near where a few ranges meet. With luck, none of these is wrong."""
    links = rows.links
    start = links.starts[point]
    count = links.starts[point + 1] - start
    dim = len(place)
    for turn in range(4 * dim):
        slot = start + int(draws[turn % dim] * count)
        center = positions[links.neighbors[slot]]
        square = 1e-30
        for i in range(dim):
            if turn == 0:
                place[i] = center[i] + offset[i]
            square += (place[i] - center[i]) ** 2
        stretch = rows.lengths[links.edges[slot]] / np.sqrt(square)
        for i in range(dim):
            place[i] = center[i] + stretch * (place[i] - center[i])


@kernel
def _bowl(system: Floats, center: Floats, place: Floats) -> float:
    total = 0.0
    for i in range(len(place)):
        for j in range(i, len(place)):
            term = system[i, j] * (place[i] - center[i]) * (place[j] - center[j])
            total += term if i == j else 2 * term
    return total


@kernel
def _search(
    rows: Rows,
    positions: Floats,
    points: Offsets,
    draws: Floats,
    offsets: Floats,
    places: Floats,
) -> None:
    dim = positions.shape[1]
    system = np.empty((dim, dim + 1))
    at_home = np.empty((dim, dim + 1))
    place = np.empty(dim)
    for number in range(len(points)):
        point = points[number]
        home = positions[point]
        own = _loss(rows, positions, point, home, 0.0, at_home)
        for start in range(len(draws)):
            _meet(rows, positions, point, draws[start], offsets[start], place)
            slack = _FIRST_TOLERANCE / 4.0 ** (start % 3)
            for _ in range(_STEPS):
                _loss(rows, positions, point, place, slack, system)
                _step(
                    system, min(rows.relative + rows.absolute[0], 0.001) + slack / 4, place, place
                )
                slack *= 0.3
                if _bowl(at_home, home, place) < _APART:
                    break
            else:
                if _loss(rows, positions, point, place, 0.0, system) < own + 2.5 * WRONG:
                    for i in range(dim):
                        places[number, start, i] = place[i]
