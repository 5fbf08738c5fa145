"""The rough search for violated conflicts, which routes each unlike pair as traffic would be.

A link's toll is what its error would be with a little more load, so paths prefer the links that
have weight to spare. Each row is projected onto at once, on a copy, and later paths go round it.

A pair is routed by a search from both ends. In a small world each such search is wide, and it is
faster to find all distances from many sources at once, by Bellman and Ford's passes on vectors.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from geomlens.clustering.relaxation.conflict_paths import (
    Frontiers,
    Links,
    links_of,
    new_frontiers,
    shortest_between,
    trace,
    wide,
)
from geomlens.clustering.relaxation.conflicts import Conflicts, scrambled, with_room
from geomlens.clustering.relaxation.projector import FREE, GIVE
from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import inlined_kernel, instructions, kernel
from geomlens.core.signed import SignedGraph
from geomlens.runtime.run import Run, blocks

# So many sources' distances fill a cache line.
_SOURCES = 32
# Distances are 16-bit numbers up to this one, so that no sum of two overflows.
_FAR = 2**15 - 1
# A path is worth tracing if it would be violated without the surcharges of so many links.
_TYPICAL_HOPS = 4
# Routing runs in this many independent lanes, whatever the number of threads.
_LANES = 2
_PAIRS_PER_BLOCK, _SAMPLED_PAIRS = 2048, 32
_QUICK_WORK = 100
# On a random graph, two searches meet after about the square root of its size.
_WORK_PER_ROOT = 20
# Links that a pass relaxes while a search from both ends scans one.
_PASS_SPEED = 10
# Few passes find only the paths of few links, which are the ones wanted until a hop is this cheap.
_FEW_PASSES, _MANY_PASSES, _CHEAP_HOP = 3, 7, 3e-4
_MOST_ROWS_PER_PAIR = 4


class Traffic(NamedTuple):
    """A copy of the projector's `state` that routing changes, and the iterate `x` that it left.

    A link's toll is `hop`, and its error if that were raised by `caution` before clipping. Rows
    that are violated by less than `least` are not taken.
    """

    ends: tuple[Indices, Indices]
    x: Floats
    state: Floats
    hop: float
    caution: float
    least: float


class Routed(NamedTuple):
    """Rows, the violation of each at `x`, and how many links were scanned."""

    conflicts: Conflicts
    violations: Floats
    work: int


class Roads(NamedTuple):
    """The alike links between nodes that are numbered by `rank`, with the hubs first."""

    rank: Indices
    starts: Offsets
    neighbors: Indices
    edges: Indices
    slots: Indices  # The two of each pair.


def roads_of(signed: SignedGraph) -> Roads:
    alike = np.flatnonzero(signed.scores > 0)
    ends = np.append(signed.sources[alike], signed.targets[alike])
    rank = np.empty(len(signed), np.int32)
    rank[np.argsort(-np.bincount(ends, minlength=len(rank)), kind="stable")] = np.arange(len(rank))
    links = links_of(len(rank), rank[signed.sources], rank[signed.targets], signed.scores, alike)
    slots = np.zeros((len(signed.scores), 2), np.int32)
    slots[alike] = np.argsort(links.edges, kind="stable").reshape(-1, 2)
    return Roads(rank, links.starts, links.neighbors, links.edges, slots)


def route(signed: SignedGraph, roads: Roads, traffic: Traffic, turn: int, run: Run) -> list[Routed]:
    """Route the unlike pairs that may be violated, in an order that changes with the `turn`."""
    nodes, (first, second) = len(signed), traffic.ends
    tolls = _tolls(traffic)
    alike = np.flatnonzero((signed.scores > 0) & (tolls < 1))
    links = links_of(nodes, first, second, tolls, alike[np.argsort(tolls[alike])])
    unlike = np.flatnonzero((signed.scores < 0) & (traffic.x > traffic.least))
    counts = np.bincount(np.append(first[unlike], second[unlike]), minlength=nodes)
    sources = np.where(counts[first] >= counts[second], first, second)
    places = np.random.default_rng(turn).permutation(nodes)
    unlike = unlike[np.argsort(places[sources[unlike]], kind="stable")]
    most_work = int(_WORK_PER_ROOT * math.sqrt(len(links.edges))) + _QUICK_WORK

    def route_lane(lane: int) -> list[Routed]:
        own = traffic._replace(state=traffic.state.copy())
        search, routed = new_frontiers(links), []

        def alone(pairs: Offsets, allowance: int) -> Offsets:
            extra, unfinished = _tolls(own) - tolls, [pairs[:0]]
            for block in blocks(len(pairs), _PAIRS_PER_BLOCK):
                if not run.expired:
                    part = _route_pairs(links, tolls, extra, own, pairs[block], allowance, search)
                    routed.append(part[0])
                    unfinished.append(part[1])
            return np.concatenate(unfinished)

        pairs = alone(unlike[places[sources[unlike]] % _LANES == lane], _QUICK_WORK)
        alone(pairs[:: len(pairs) // _SAMPLED_PAIRS + 1], most_work)
        if not len(pairs) or run.expired:
            return routed
        work_per_source = _passes(traffic) * len(roads.edges) / (_PASS_SPEED * _SOURCES)
        work_per_pair = routed[-1].work / min(len(pairs), _SAMPLED_PAIRS)
        shared = np.bincount(sources[pairs])[sources[pairs]] * work_per_pair > work_per_source
        alone(pairs[~shared], most_work)
        return routed + _route_together(roads, own, pairs[shared], sources[pairs[shared]], run)

    return [part for lane in run.map(route_lane, range(_LANES)) for part in lane]


def _route_together(
    roads: Roads, traffic: Traffic, pairs: Offsets, sources: Indices, run: Run
) -> list[Routed]:
    """Route pairs that are grouped by their `sources`."""
    steps = (_tolls(traffic)[roads.edges] * _steps_per_unit(traffic) + 1).clip(max=_FAR)
    steps = steps.astype(np.uint16)
    firsts = np.append(np.flatnonzero(np.diff(sources, prepend=-1)), len(pairs))
    # A row that straddled two cache lines would take twice as long to fetch.
    space = np.empty((len(roads.rank) + 1) * _SOURCES, np.uint16)
    table = space[-space.ctypes.data // 2 % _SOURCES :][: len(space) - _SOURCES].reshape(
        -1, _SOURCES
    )
    routed = []
    for block in blocks(len(firsts) - 1, _SOURCES):
        if not run.expired:
            starts = firsts[block.start : block.stop + 1]
            own = sources[starts[:-1]]
            routed.append(_route_sources(roads, steps, traffic, own, starts, pairs, table))
    return routed


def _tolls(traffic: Traffic) -> Floats:
    return np.asarray(traffic.hop + (traffic.state[:, FREE] + traffic.caution).clip(min=0))


@inlined_kernel
def _toll(traffic: Traffic, edge: int) -> float:
    return float(traffic.hop + max(traffic.state[edge, FREE] + traffic.caution, 0.0))


@inlined_kernel
def _limit(traffic: Traffic, pair: int) -> float:
    return float(traffic.x[pair] - traffic.least + _TYPICAL_HOPS * (traffic.hop + traffic.caution))


@inlined_kernel
def _take(traffic: Traffic, row: Indices) -> float:
    """Project onto a row if it is still violated. Returns its violation at `x` if so, or else 0."""
    x, state = traffic.x, traffic.state
    violation = lack = x[row[0]]
    give = state[row[0], GIVE]
    for edge in row[1:]:
        violation -= x[edge]
        lack -= max(state[edge, FREE], 0.0)
        give += state[edge, GIVE]
    if lack <= traffic.least:
        return 0.0
    for edge in row[1:]:
        state[edge, FREE] += lack / give * state[edge, GIVE]
    return float(violation)


@kernel
def _route_pairs(
    links: Links,
    tolls: Floats,
    extra: Floats,
    traffic: Traffic,
    pairs: Offsets,
    most_work: int,
    search: Frontiers,
) -> tuple[Routed, Offsets]:
    """Route each pair alone. Also returns the pairs for which `most_work` was not enough.

    The links have the lengths `tolls`, and `extra` holds how much each has risen since.
    """
    nodes = len(links.starts) - 1
    codes, sizes = np.empty(len(pairs), np.int64), np.empty(len(pairs), np.int32)
    columns, violations = np.empty(nodes, np.int32), np.empty(len(pairs))
    unfinished = np.empty(len(pairs), np.int64)
    rows = entries = work = left = 0
    for pair in pairs:
        start, end = wide(traffic.ends[0][pair]), wide(traffic.ends[1][pair])
        limit = _limit(traffic, pair)
        _, meeting, cost = shortest_between(links, extra, start, end, limit, most_work, search)
        work += cost
        violations[rows] = 0.0
        if meeting >= 0:
            columns = with_room(columns, entries + nodes)
            columns[entries] = pair
            last = trace(search, start, meeting, end, columns, entries + 1)
            violations[rows] = _take(traffic, columns[entries:last])
        if violations[rows]:
            for entry in range(entries + 1, last):
                edge = wide(columns[entry])
                extra[edge] = _toll(traffic, edge) - tolls[edge]
            codes[rows], sizes[rows] = start * nodes + end, last - entries
            rows, entries = rows + 1, last
        elif cost >= most_work:
            unfinished[left] = pair
            left += 1
    conflicts = Conflicts(codes[:rows], sizes[:rows], columns[:entries].copy())
    return Routed(conflicts, violations[:rows], work), unfinished[:left]


@kernel
def _passes(traffic: Traffic) -> int:
    return _FEW_PASSES if traffic.hop > _CHEAP_HOP else _MANY_PASSES


@kernel
def _steps_per_unit(traffic: Traffic) -> float:
    return _FAR / (1 + _TYPICAL_HOPS * (traffic.hop + traffic.caution))


@kernel
def _route_sources(
    roads: Roads,
    steps: NDArray[np.uint16],
    traffic: Traffic,
    sources: Indices,
    firsts: Offsets,
    pairs: Offsets,
    table: NDArray[np.uint16],
) -> Routed:
    """Route ``pairs[firsts[s]:firsts[s + 1]]``, which end in ``sources[s]``, for each s.

    `steps` has each slot's toll, and is kept current.
    """
    rank, starts, neighbors, edges, slots = roads
    nodes, unit = len(rank), _steps_per_unit(traffic)
    most = _MOST_ROWS_PER_PAIR * (firsts[-1] - firsts[0])
    table[:] = _FAR
    for lane in range(len(sources)):
        table[rank[sources[lane]], lane] = 0
    for _ in range(_passes(traffic)):
        for node in range(nodes):
            _relax(table, neighbors, steps, (node, starts[node], starts[node + 1]))
    codes, sizes = np.empty(most, np.int64), np.empty(most, np.int32)
    columns, violations = np.empty(nodes, np.int32), np.empty(most)
    rows = entries = 0
    for lane in range(len(sources)):
        for pair in pairs[firsts[lane] : firsts[lane + 1]]:
            start, end = wide(traffic.ends[0][pair]), wide(traffic.ends[1][pair])
            target = wide(rank[start + end - sources[lane]])
            if table[target, lane] >= _limit(traffic, pair) * unit - 1:
                continue
            for _ in range(_MOST_ROWS_PER_PAIR):
                if entries + nodes > len(columns):
                    columns = with_room(columns, entries + nodes)
                columns[entries], node, last = pair, target, entries + 1
                while table[node, lane]:
                    slot = _way_back(roads, steps, table, node, lane, rows + last)
                    columns[last], node = edges[slot], wide(neighbors[slot])
                    last += 1
                violations[rows] = _take(traffic, columns[entries:last])
                if not violations[rows]:
                    break
                for entry in range(entries + 1, last):
                    edge = wide(columns[entry])
                    toll = min(_toll(traffic, edge) * unit + 1, _FAR)
                    steps[slots[edge, 0]] = steps[slots[edge, 1]] = toll
                codes[rows], sizes[rows] = start * nodes + end, last - entries
                rows, entries = rows + 1, last
    conflicts = Conflicts(codes[:rows], sizes[:rows], columns[:entries].copy())
    return Routed(conflicts, violations[:rows], _passes(traffic) * len(neighbors) // _PASS_SPEED)


@inlined_kernel
def _way_back(
    roads: Roads,
    steps: NDArray[np.uint16],
    table: NDArray[np.uint16],
    node: int,
    lane: int,
    salt: int,
) -> int:
    """The slot of the best link to a node that is nearer to the source. Ties fall at random."""
    first, degree = roads.starts[node], roads.starts[node + 1] - roads.starts[node]
    offset = ((scrambled(salt) >> 33) & 0x3FFFFFFF) % degree
    here, best, shortest = table[node, lane], -1, 4 * _FAR
    for place in range(offset, offset + degree):
        slot = np.uint64(first + place - degree * (place >= degree))
        there = table[np.uint32(roads.neighbors[slot]), np.uint32(lane)]
        if wide(there + steps[slot]) < shortest and there < here:
            best, shortest = wide(slot), wide(there + steps[slot])
            if shortest <= here:
                break
    return best


@instructions
def _relax(_: Any, table: Any, neighbors: Any, steps: Any, row: Any) -> Any:
    """Lower a node's distances by those of its neighbors. `row` is the node and its range of slots.

    Written in vector instructions because the compiler would not keep the row in a register.
    """

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        distances, others, lengths = (
            context.make_array(kind)(context, build, value).data
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )
        vector, index = ir.VectorType(ir.IntType(16), _SOURCES), ir.IntType(32)
        rows = build.bitcast(distances, vector.as_pointer())
        node, first, last = cgutils.unpack_tuple(build, arguments[3])
        home = build.gep(rows, [node])
        best = cgutils.alloca_once_value(build, build.load(home, align=2))
        with cgutils.for_range(build, last, start=first) as loop:
            step = build.load(build.gep(lengths, [loop.index]))
            step = build.insert_element(vector(None), step, index(0))
            step = build.shuffle_vector(step, step, ir.VectorType(index, _SOURCES)(None))
            other = build.gep(rows, [build.load(build.gep(others, [loop.index]))])
            new, old = build.add(build.load(other, align=2), step), build.load(best)
            build.store(build.select(build.icmp_unsigned("<", old, new), old, new), best)
        build.store(build.load(best), home, align=2)

    return types.void(table, neighbors, steps, row), generate
