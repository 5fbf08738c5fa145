"""From directed edges to each node's parents, children and ancestors."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Indices, Offsets
from geomlens.core.data import Names
from geomlens.core.errors import InputError
from geomlens.core.kernel import kernel
from geomlens.fitting.losses.ranking import Lists
from geomlens.runtime.limits import refuse_unfit

#: The closure of a deep hierarchy is quadratic in its size.
MOST_PAIRS = 50_000_000
_SHOWN_OF_A_CYCLE = 8


class Hierarchy(NamedTuple):
    """A DAG whose nodes are numbered by depth, so that ancestors come before their descendants.

    `parents` are the direct ones, the deepest first, `children` are their reverse, and `relatives`
    are both. `nodes` gives each one's number in the input. The nodes of depth k are
    ``levels[k]:levels[k + 1]``.
    """

    nodes: Indices
    levels: Offsets
    parents: Lists
    children: Lists
    relatives: Lists
    ancestors: Lists


def hierarchy_of(names: Names, children: Indices, parents: Indices) -> Hierarchy:
    """The hierarchy of these arcs, which may skip generations. A cycle is refused."""
    size = len(names)
    depths = _depths(_lists(parents, children, size), np.bincount(children, minlength=size))
    if (depths < 0).any():
        raise _cycle_error(names, children, parents, depths < 0)
    nodes = np.argsort(depths, kind="stable").astype(np.int32)
    number = np.argsort(nodes).astype(np.int32)
    given = _lists(number[children], number[parents], size)
    # A node has at least as many ancestors as its depth, and in a tree exactly that many.
    room = max(int(depths.sum()), len(children))
    while True:
        if room > MOST_PAIRS:
            raise InputError(
                f"The hierarchy is {depths.max():,} levels deep, and has over {MOST_PAIRS:,} pairs "
                "of a node and an ancestor, which is the limit. Merge nodes along its long chains."
            )
        refuse_unfit(24 * room, f"Listing the ancestors of {size:,} nodes")
        ancestors = Lists(np.zeros(size + 1, np.int64), np.empty(room, np.int32))
        direct = np.zeros(len(given.entries), np.bool_)
        if _close(given, ancestors, direct):
            break
        room = min(2 * room, max(MOST_PAIRS, room + 1))
    lower, upper = given.owners()[direct], given.entries[direct]
    return Hierarchy(
        nodes,
        np.searchsorted(depths[nodes], np.arange(depths.max() + 2)),
        _lists(lower, upper, size),
        _lists(upper, lower, size),
        _lists(np.append(lower, upper), np.append(upper, lower), size),
        ancestors._replace(entries=ancestors.entries[: ancestors.starts[-1]]),
    )


def _lists(owners: Indices, entries: Indices, size: int) -> Lists:
    """Each owner's entries, the highest first."""
    starts = np.append(0, np.cumsum(np.bincount(owners, minlength=size)))
    return Lists(starts, entries[np.lexsort((-entries, owners))].astype(np.int32))


@kernel
def _depths(below: Lists, waiting: Offsets) -> Offsets:
    """Kahn's algorithm: each node's longest path up to a root, or -1 on or under a cycle."""
    depths, queue, count = np.full(len(waiting), -1), np.empty(len(waiting), np.int32), 0
    for node in range(len(waiting)):
        if waiting[node] == 0:
            depths[node], queue[count] = 0, node
            count += 1
    done = 0
    while done < count:
        node = queue[done]
        for slot in range(below.starts[node], below.starts[node + 1]):
            child = below.entries[slot]
            waiting[child] -= 1
            if waiting[child] == 0:
                depths[child], queue[count] = depths[node] + 1, child
                count += 1
        done += 1
    return depths


@kernel
def _close(given: Lists, ancestors: Lists, direct: Flags) -> bool:
    """Fill in the ancestors, and mark the arcs that no others imply. False if there is no room."""
    starts, entries = ancestors
    listed_for, count = np.full(len(starts) - 1, -1, np.int32), 0
    for node in range(len(starts) - 1):
        for slot in range(given.starts[node], given.starts[node + 1]):
            parent = given.entries[slot]
            direct[slot] = listed_for[parent] != node
            if not direct[slot]:
                continue
            for at in range(starts[parent] - 1, starts[parent + 1]):
                ancestor = parent if at < starts[parent] else entries[at]
                if listed_for[ancestor] != node:
                    if count == len(entries):
                        return False
                    entries[count], listed_for[ancestor] = ancestor, node
                    count += 1
        starts[node + 1] = count
    return True


def _cycle_error(names: Names, children: Indices, parents: Indices, stuck: Flags) -> InputError:
    # Each node that is stuck has a parent that is too, so a walk among them comes round.
    kept = stuck[children] & stuck[parents]
    above = dict(zip(children[kept].tolist(), parents[kept].tolist(), strict=True))
    node, walk = int(stuck.argmax()), dict[int, None]()
    while node not in walk:
        walk[node], node = None, above[node]
    cycle = [str(names[each]) for each in list(walk)[list(walk).index(node) :]]
    shown = cycle if len(cycle) <= _SHOWN_OF_A_CYCLE else [*cycle[: _SHOWN_OF_A_CYCLE - 1], "..."]
    return InputError(
        f"A hierarchy has no cycles, but {cycle[0]} is its own ancestor: "
        f"{' -> '.join([*shown, cycle[0]])}, from child to parent. Remove one of those "
        f"{len(cycle):,} rows, or merge the nodes."
    )
