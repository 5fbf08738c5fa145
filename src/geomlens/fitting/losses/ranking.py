"""The ranking loss, which wants some chosen nodes nearer to each node than all others.

Each wanted node stands in a softmax of distances against the node's rivals. Those are the nearest
others that it has met, and a few new ones. Random rivals would almost all be too far to matter.
"""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.dot import sum_to
from geomlens.core.draws import draw_below, stream
from geomlens.core.kernel import inlined_kernel, kernel
from geomlens.core.lanes import magnitude, store, where
from geomlens.runtime.run import Run
from geomlens.spaces.distances import (
    ROW,
    TILE,
    Model,
    gather,
    load,
    measure,
    new_batch,
)
from geomlens.spaces.elementary import exp
from geomlens.spaces.gradients import add_gradients, scatter

_FRESH, _UNIFORM = 16, 2
#: Each share of the nodes adds up its gradients apart, so that no sum depends on the threads.
MOST_SHARES = 4
_LEAST_NODES_PER_SHARE = 500


class Lists(NamedTuple):
    """Node v has the ``entries[starts[v]:starts[v + 1]]``."""

    starts: Offsets
    entries: Indices

    def owners(self) -> Indices:
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))


class Rules(NamedTuple):
    """A node's turn takes up to `most_wanted`, keeps `most_rivals`, and meets some by `walks`.

    Slopes below the `slightest` count as none, or a layout would keep spreading once it is right.
    However much nearer than a wanted node a rival is, it counts at most `heaviest` times.
    """

    most_wanted: int
    most_rivals: int
    walks: int
    slightest: float
    heaviest: float = math.inf


class Contest(NamedTuple):
    """What each node wants near it, and the `links` along which rivals are found.

    In a softmax at the node's temperature, a wanted node counts `allowances` times.
    """

    wanted: Lists
    links: Lists
    temperatures: Floats
    allowances: Floats
    rules: Rules


class Ranking:
    """The loss, with each node's memory of its rivals."""

    def __init__(self, contest: Contest, model: Model, rng: np.random.Generator, run: Run) -> None:
        size, rules = len(contest.temperatures), contest.rules
        self._contest, self._model, self._rng, self._run = contest, model, rng, run
        self.rivals = rng.integers(size, size=(size, rules.most_rivals), dtype=np.int32)
        shares = min(math.ceil(size / _LEAST_NODES_PER_SHARE), MOST_SHARES)
        self._gradients = np.empty((shares, size, model.starts[-1]))
        self._loads = np.empty((shares, size))

    def gradients(self, points: Floats) -> tuple[Floats, Floats]:
        """One sample's summed gradients, and each node's load: the sum of its slopes' sizes."""
        contest, model, shares = self._contest, self._model, len(self._loads)
        rivals, seed = self.rivals, int(self._rng.integers(2**62))
        self.rivals = np.empty_like(rivals)

        def add(share: int) -> None:
            gradients, loads = self._gradients[share], self._loads[share]
            gradients[:] = loads[:] = 0.0
            nodes = np.arange(share, len(points), shares, dtype=np.int32)
            _add_up(contest, model, points, nodes, rivals, seed, gradients, loads, self.rivals)

        self._run.map(add, range(shares))
        return self._gradients.sum(axis=0), self._loads.sum(axis=0)


@inlined_kernel
def _pick(starts: Offsets, entries: Indices, node: int, state: int) -> tuple[int, int]:
    """The next state, and one of the node's entries, or the node itself if it has none."""
    count = starts[node + 1] - starts[node]
    state, place = draw_below(state, count)
    return state, entries[starts[node] + place] if count else node


@inlined_kernel
def _meet(
    contest: Contest, rivals: Indices, node: int, state: int, seen: Indices, others: Indices
) -> tuple[int, int]:
    """List some wanted nodes and then distinct rivals. Return the wanted ones and the total."""
    (starts, entries), links, _, _, rules = contest
    first, degree = starts[node], starts[node + 1] - starts[node]
    seen[node] = node
    for slot in range(first, first + degree):
        seen[entries[slot]] = node
    wanted = count = min(degree, rules.most_wanted)
    state, offset = draw_below(state, degree)
    for at in range(wanted):
        place = offset + at * degree // wanted
        others[at] = entries[first + (place if place < degree else place - degree)]
    for turn in range(-rules.most_rivals, _FRESH):
        if turn < 0:
            other = rivals[node, turn]
        elif turn < _UNIFORM:
            state, other = draw_below(state, len(rivals))
        elif turn < _UNIFORM + rules.walks:
            # A link of a wanted node, or in every other turn of any node that is listed so far.
            state, place = draw_below(state, wanted if turn % 2 else count + 1)
            middle = others[place] if place < count else node
            state, other = _pick(links.starts, links.entries, middle, state)
        else:
            state, place = draw_below(state, count)
            state, slot = draw_below(state, rules.most_rivals)
            other = rivals[others[place] if count else node, slot]
        others[count] = other
        count += seen[other] != node
        seen[other] = node
    return wanted, count


@inlined_kernel
def _fill_scores(rows: Floats, wanted: int, count: int, temperature: float) -> None:
    """Each node's ``exp(-distance / temperature)``, in units of the nearest rival's."""
    nearest = math.inf
    for at in range(wanted, count):
        nearest = min(nearest, rows[ROW.length, at])
    for at in range(0, count, TILE):
        store(rows, ROW.given, at, exp((nearest - load(rows, ROW.length, at)) * (1 / temperature)))


@inlined_kernel
def _fill_slopes(rows: Floats, wanted: int, count: int, allowance: float) -> None:
    """The slopes of the mean of ``temperature * log(1 + crowd / (allowance * score))``."""
    crowd = pressure = 0.0
    for at in range(wanted, count):
        crowd += rows[ROW.given, at]
    for at in range(wanted):
        rows[ROW.slope, at] = crowd / (wanted * (crowd + allowance * rows[ROW.given, at]))
        pressure += rows[ROW.slope, at]
    share = -pressure / crowd
    for at in range(wanted, count):
        rows[ROW.slope, at] = share * rows[ROW.given, at]


@inlined_kernel
def _fill_capped_slopes(
    rows: Floats, wanted: int, count: int, allowance: float, damping: float
) -> None:
    """As `_fill_slopes`, where a rival of score r adds ``r / (score + damping * r)`` intruders."""
    for rival in range(wanted, count):
        rows[ROW.slope, rival] = 0.0
    for at in range(wanted):
        score = rows[ROW.given, at]
        intruders = growth = 0.0
        for rival in range(wanted, count):
            inverse = 1 / (score + damping * rows[ROW.given, rival])
            weight = rows[ROW.given, rival] * inverse
            rows[ROW.weight, rival] = weight * score * inverse
            intruders += weight
            growth += rows[ROW.weight, rival]
        share = 1 / (wanted * (allowance + intruders))
        rows[ROW.slope, at] = share * growth
        for rival in range(wanted, count):
            rows[ROW.slope, rival] -= share * rows[ROW.weight, rival]


@inlined_kernel
def _keep_nearest(others: Indices, lengths: Floats, first: int, last: int, kept: int) -> None:
    """Bring the nearest few of these entries to their front. Most are there already."""
    worst = -1
    for at in range(first + kept, last):
        if worst < 0:
            worst, longest = first, lengths[first]
            for place in range(first + 1, first + kept):
                worst = place if lengths[place] > longest else worst
                longest = max(longest, lengths[place])
        if lengths[at] < lengths[worst]:
            others[worst], lengths[worst], worst = others[at], lengths[at], -1


@kernel
def _add_up(
    contest: Contest,
    model: Model,
    points: Floats,
    nodes: Indices,
    rivals: Indices,
    seed: int,
    gradients: Floats,
    loads: Floats,
    next_rivals: Indices,
) -> None:
    _, _, temperatures, allowances, rules = contest
    batch = new_batch(rules.most_wanted + rules.most_rivals + _FRESH, model, points)
    columns, column_gradients, rows = batch
    seen, others = np.full(len(points), -1, np.int32), np.empty(rows.shape[1], np.int32)
    by_scale, lengths, sizes = np.zeros(len(model.signs)), rows[ROW.length], rows[ROW.spare]
    for node in nodes:
        wanted, count = _meet(contest, rivals, node, stream(seed, node), seen, others)
        for at in range(count):
            gather(points, others[at], columns, at)
        measure(model, columns, points[node], rows, count)
        _fill_scores(rows, wanted, count, temperatures[node])
        if rules.heaviest < math.inf:
            _fill_capped_slopes(rows, wanted, count, allowances[node], 1 / rules.heaviest)
        else:
            _fill_slopes(rows, wanted, count, allowances[node])
        for at in range(0, count, TILE):
            slope = load(rows, ROW.slope, at)
            store(rows, ROW.slope, at, where(magnitude(slope) < rules.slightest, 0, slope))
            store(rows, ROW.spare, at, magnitude(load(rows, ROW.slope, at)))
        add_gradients(model, batch, points[node], count, gradients[node], by_scale, True)
        loads[node] += sum_to(count, sizes)
        for at in range(count):
            if sizes[at]:
                scatter(column_gradients, at, gradients, others[at])
                loads[np.uintp(others[at])] += sizes[at]
        _keep_nearest(others, lengths, wanted, count, rules.most_rivals)
        for at in range(rules.most_rivals):
            next_rivals[node, at] = others[wanted + at] if wanted + at < count else node
