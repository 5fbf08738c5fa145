"""Routing from many sources at once, by Bellman and Ford's passes on vectors."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from geomlens.clustering.relaxation.conflict_paths import links_of, wide
from geomlens.clustering.relaxation.conflicts import Conflicts, scrambled, with_room
from geomlens.clustering.relaxation.traffic import (
    TYPICAL_HOPS,
    Routed,
    Traffic,
    limit_of,
    take_row,
    toll_of,
    tolls_of,
)
from geomlens.core.arrays import Indices, Offsets
from geomlens.core.kernel import inlined_kernel, instructions, kernel
from geomlens.core.signed import SignedGraph
from geomlens.runtime.run import Run, blocks

# So many sources' distances fill a cache line.
_SOURCES = 32
# Distances are 16-bit numbers up to this one, so that no sum of two overflows.
_FAR = 2**15 - 1
# Links that a pass relaxes while a search from both ends scans one.
_PASS_SPEED = 10
# Few passes find only the paths of few links, which are the ones wanted until a hop is this cheap.
_FEW_PASSES, _MANY_PASSES, _CHEAP_HOP = 3, 7, 3e-4
_MOST_ROWS_PER_PAIR = 4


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


def work_per_source(roads: Roads, traffic: Traffic) -> float:
    """In links that a search from both ends could scan in the same time."""
    return _passes(traffic) * len(roads.edges) / (_PASS_SPEED * _SOURCES)


def route_together(
    roads: Roads, traffic: Traffic, pairs: Offsets, sources: Indices, run: Run
) -> list[Routed]:
    """Route pairs that are grouped by their `sources`."""
    steps = (tolls_of(traffic)[roads.edges] * _steps_per_unit(traffic) + 1).clip(max=_FAR)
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


@kernel
def _passes(traffic: Traffic) -> int:
    return _FEW_PASSES if traffic.hop > _CHEAP_HOP else _MANY_PASSES


@kernel
def _steps_per_unit(traffic: Traffic) -> float:
    return _FAR / (1 + TYPICAL_HOPS * (traffic.hop + traffic.caution))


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
            if table[target, lane] >= limit_of(traffic, pair) * unit - 1:
                continue
            for _ in range(_MOST_ROWS_PER_PAIR):
                if entries + nodes > len(columns):
                    columns = with_room(columns, entries + nodes)
                columns[entries], node, last = pair, target, entries + 1
                while table[node, lane]:
                    slot = _way_back(roads, steps, table, node, lane, rows + last)
                    columns[last], node = edges[slot], wide(neighbors[slot])
                    last += 1
                violations[rows] = take_row(traffic, columns[entries:last])
                if not violations[rows]:
                    break
                for entry in range(entries + 1, last):
                    edge = wide(columns[entry])
                    toll = min(toll_of(traffic, edge) * unit + 1, _FAR)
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
