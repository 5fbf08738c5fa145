"""Counting the nodes within several radii of each node, for a batch of close nodes at a time."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.bits import WORD
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.bit_parallel_bfs import Wave, advance, launch, new_wave
from geomlens.paths.reordering import Packed
from geomlens.runtime.run import Run, blocks
from geomlens.runtime.work_budget import BLOCK_WORK

_LANES = 16
_BLOCKS_PER_ROUND = 32
# Work that is done even after the time limit, so that there is always a score.
_LEAST_WORK = 1e8


class Balls(NamedTuple):
    """A packed graph and rising `radii`. `lengths` is empty where hops count."""

    links: Adjacency
    lengths: Floats
    radii: Floats

    @property
    def batch(self) -> int:
        return _LANES if len(self.lengths) else WORD


def ball_sizes(graph: Packed, radii: Floats, run: Run, budget: float, seed: int) -> Indices:
    """A row for each node and a column for each radius.

    Batches go in random order. If the budget or the time runs out, the others' rows stay zero.
    """
    balls, nodes = Balls(graph.links, graph.lengths, radii), len(graph.place)
    firsts = np.random.default_rng(seed).permutation(np.arange(0, nodes, balls.batch))
    sizes = np.zeros((len(firsts), balls.batch, len(balls.radii)), np.int32)
    done, spent = 0, 0.0

    # Where a budget may end the rounds, their size must not depend on the machine.
    per_round = _BLOCKS_PER_ROUND * (1 if budget < math.inf else run.width)
    with run.task("Measuring neighborhood growth") as update:
        size = per_block = 1
        while size > 0 and not (spent > _LEAST_WORK and run.expired):
            parts = [np.sort(firsts[done : done + size][part]) for part in blocks(size, per_block)]
            count = partial(_count_in_time, radii, must=not done or run.expired)
            for part, (found, work) in zip(parts, run.spread(count, graph, parts), strict=True):
                sizes[part // balls.batch] = found
                spent += work
            done += size
            update(done / len(firsts))
            # The batches so far say what the next ones will cost.
            each = spent / done
            most = max(int(BLOCK_WORK / each), 1)
            size = int(min(len(firsts) - done, 8 * done, per_round * most, (budget - spent) / each))
            if run.expired:
                size = min(size, math.ceil((_LEAST_WORK - spent) / each))
            worth_scratch = int((2e5 + 100 * nodes) / each)
            per_block = min(
                max(size // max(_BLOCKS_PER_ROUND, 2 * run.width), worth_scratch, 1), most
            )
    return sizes.reshape(-1, len(balls.radii))[graph.place]


def _count_in_time(
    radii: Floats, graph: Packed, firsts: Offsets, run: Run, *, must: bool
) -> tuple[Indices, float]:
    """The ball sizes of the batches that start at these nodes, and the work that they took."""
    balls = Balls(graph.links, graph.lengths, radii)
    sizes = np.zeros((len(firsts), balls.batch, len(balls.radii)), np.int32)
    if run.expired and not must:
        return sizes, 0.0
    if len(balls.lengths):
        nodes = len(graph.place)
        row_of, distances = np.full(nodes, -1, np.int32), np.empty((nodes, _LANES))
        return sizes, _count_by_length(balls, firsts, row_of, distances, sizes)
    return sizes, _count_by_hops(balls, firsts, new_wave(balls.links), sizes)


@kernel
def _count_by_hops(balls: Balls, firsts: Offsets, wave: Wave, sizes: Indices) -> float:
    # Word k holds bit k of all 64 counts, so that one addition serves every source.
    digits, visits = np.zeros(32, np.int64), 0
    for batch in range(len(firsts)):
        count = min(WORD, len(wave.seen) - firsts[batch])
        launch(wave, firsts[batch], count)
        for digit in range(32):
            digits[digit] = 0
        hops = 0
        for column in range(len(balls.radii)):
            while count and hops + 1 <= balls.radii[column]:
                count = advance(balls.links, wave, count)
                hops, visits = hops + 1, visits + count
                _add_frontier(wave, count, digits)
            for source in range(WORD):
                size = 1
                for digit in range(32):
                    size += ((digits[digit] >> source) & 1) << digit
                sizes[batch, source, column] = size
    return float(3.0 * wave.tally[1] + 15.0 * visits + 2e3 * len(firsts))


@kernel
def _add_frontier(wave: Wave, count: int, digits: Offsets) -> None:
    """Add each source's new nodes to its count. Sums of up to 63 stay in registers."""
    for first in range(0, count, 63):
        d0 = d1 = d2 = d3 = d4 = d5 = 0
        for place in range(np.uint32(first), np.uint32(min(first + 63, count))):
            carry = wave.fresh[np.uint32(wave.frontier[place])]
            d0, carry = d0 ^ carry, d0 & carry
            d1, carry = d1 ^ carry, d1 & carry
            d2, carry = d2 ^ carry, d2 & carry
            d3, carry = d3 ^ carry, d3 & carry
            d4, d5 = d4 ^ carry, d5 ^ (d4 & carry)
        carry = 0
        for digit in range(32):
            old = digits[digit]
            digits[digit], carry = old ^ d0 ^ carry, (old & d0) | (carry & (old ^ d0))
            d0, d1, d2, d3, d4, d5 = d1, d2, d3, d4, d5, 0


@kernel
def _count_by_length(
    balls: Balls, firsts: Offsets, row_of: Indices, distances: Floats, sizes: Indices
) -> float:
    """Bellman and Ford's search, with a row of distances from the whole batch at each node.

    Balls are a few hops wide, so this rereads little, and it needs no heap.
    """
    (starts, neighbors, _), lengths, radii = balls
    nodes, limit, work = len(row_of), radii[-1], 0.0
    reached, queue = np.empty(nodes, np.int32), np.empty(nodes + 1, np.int32)
    waiting, here = np.zeros(nodes, np.bool_), np.empty(_LANES)
    for batch in range(len(firsts)):
        count = min(_LANES, nodes - firsts[batch])
        for row in range(count):
            node = reached[row] = queue[row] = firsts[batch] + row
            row_of[node], waiting[node] = row, True
            for lane in range(_LANES):
                distances[row, lane] = 0.0 if lane == row else np.inf
        head, tail = 0, count
        while head != tail:
            node, nearest = queue[head], np.inf
            head, waiting[node] = (head + 1 if head < nodes else 0), False
            for lane in range(_LANES):
                here[lane] = distances[row_of[node], lane]
                nearest = min(nearest, here[lane])
            work += 50.0 + 25.0 * (starts[node + 1] - starts[node])
            for slot in range(starts[node], starts[node + 1]):
                neighbor, length = neighbors[slot], lengths[slot]
                if nearest + length > limit:
                    continue
                if row_of[neighbor] < 0:
                    row_of[neighbor], reached[count] = count, neighbor
                    for lane in range(_LANES):
                        distances[count, lane] = np.inf
                    count += 1
                target, closer = np.uint32(row_of[neighbor]), False
                for lane in range(len(here)):
                    new, old = here[lane] + length, distances[target, lane]
                    closer |= (new < old) & (new <= limit)
                    distances[target, lane] = new if new < old else old
                if closer and not waiting[neighbor]:
                    queue[tail], waiting[neighbor] = neighbor, True
                    tail = tail + 1 if tail < nodes else 0
        for row in range(count):
            row_of[reached[row]] = -1
            for column in range(len(radii)):
                for lane in range(_LANES):
                    sizes[batch, lane, column] += distances[row, lane] <= radii[column]
    return work
