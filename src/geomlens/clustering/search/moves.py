"""Moving nodes between clusters: annealed sweeps, and Kernighan-Lin chains.

Both keep a `hope` for each node, an upper bound on the gain of its best move. A neighbor's move
updates it in constant time, so a node is weighed again only once it might want to move. The bound
ignores changes in the sizes of clusters, which at worst delays a move until the next call.
"""

from typing import NamedTuple

import numpy as np

from geomlens.clustering.search.holders import Holders, enter, holders_of, leave, rival
from geomlens.clustering.search.levels import Level
from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.draws import next_state
from geomlens.core.kernel import kernel
from geomlens.runtime.run import Run, blocks

# Annealing skips a node whose best move loses more than this many times the temperature.
_FROZEN = 7.0
_MOST_GREEDY_SWEEPS = 50
_SLOTS_PER_CALL = 2_000_000
# A chain ends after this many moves without a new best, or after this many in all.
_PATIENCE = 12
_LONGEST_CHAIN = 200
# A node's outlook when it was last weighed: the gain of its best move, the gain of a better one
# that a tag bars, and the node that holds the tag there.
_FREE, _BARRED, _HOLDER = 0, 1, 2


class Clusters(NamedTuple):
    """Each node's label, and each cluster's volume. There are twice as many labels as nodes.

    `pull` and `near` are scratch space. `counters` holds the random state and a label to try next
    for a new cluster. `outlook` is kept only where there are tags.
    """

    labels: Indices
    volumes: Floats
    pull: Floats
    near: Indices
    counters: Offsets
    holders: Holders
    outlook: Floats


def clusters_of(level: Level, labels: Indices, rng: np.random.Generator) -> Clusters:
    """The state in which the kernels change `labels` in place. Clashing tags are parted first."""
    room, holders = 2 * len(labels), holders_of(level.tags, labels)
    volumes = np.asarray(np.bincount(labels, level.sizes, room), np.float64)
    counters = np.array([rng.integers(2**62), len(labels)], np.int64)
    outlook = np.full((len(labels) if len(level.tags.values) else 0, 3), -np.inf)
    scratch = np.zeros(room), np.empty(room, np.int32)
    return Clusters(labels, volumes, *scratch, counters, holders, outlook)


@kernel
def _uniform(counters: Offsets) -> float:
    """A number in (0, 1] from the high bits of the next state."""
    counters[0] = next_state(counters[0])
    return float(((counters[0] >> 32) & 0xFFFFFFFF) + 1) / 2.0**32


@kernel
def _best_move(level: Level, clusters: Clusters, node: int) -> tuple[int, float]:
    """The best other cluster for a node, or -1 for a new one, and the gain. Ties fall at random."""
    starts, neighbors, weights, sizes, penalty, tags = level
    labels, volumes, pull, near, counters, holders, outlook = clusters
    count = 0
    for slot in range(starts[node], starts[node + 1]):
        label = labels[neighbors[slot]]
        near[count] = label
        count += pull[label] == 0
        pull[label] += weights[slot]
    own, push = labels[node], penalty * sizes[node]
    held = pull[own] - push * (volumes[own] - sizes[node])
    best, most, ties = -1, 0.0 if volumes[own] > sizes[node] else -np.inf, 1
    barring, most_barred = -1, -np.inf
    for place in range(count):
        label = near[place]
        # A cluster whose pull passed through zero is listed twice.
        if pull[label] == 0:
            continue
        gain = pull[label] - push * volumes[label]
        pull[label] = 0.0
        if gain >= most and label != own:
            holder = rival(tags, holders, labels, node, label)
            if holder >= 0:
                if gain > most_barred:
                    barring, most_barred = holder, gain
                continue
            ties = ties + 1 if gain == most else 1
            if ties == 1 or _uniform(counters) * ties <= 1:
                best, most = label, gain
    if len(outlook):
        outlook[node, _FREE], outlook[node, _HOLDER] = most - held, barring
        outlook[node, _BARRED] = most_barred - held if most_barred > most else -np.inf
    return best, most - held


@kernel
def _move(level: Level, clusters: Clusters, node: int, target: int, hope: Floats) -> None:
    """Move a node, and update the hope of its neighbors."""
    starts, neighbors, weights, sizes, _, tags = level
    labels, volumes, _, _, counters, holders, _ = clusters
    if target < 0:
        while volumes[counters[1]] > 0:
            counters[1] = (counters[1] + 1) % len(volumes)
        target = counters[1]
    source, labels[node] = labels[node], target
    leave(tags, holders, node, source)
    enter(tags, holders, node, target)
    volumes[source] -= sizes[node]
    volumes[target] += sizes[node]
    for slot in range(starts[node], starts[node + 1]):
        other, weight = neighbors[slot], weights[slot]
        loosened = weight * ((labels[other] == source) - (labels[other] == target))
        hope[other] += loosened + (abs(weight) if loosened >= 0 else 0.0)


@kernel
def _displace(
    level: Level, clusters: Clusters, node: int, holder: int, least: float, hope: Floats
) -> float:
    """Move a node into the cluster that `holder` bars, and the holder on, if that gains `least`.

    Without this, changing partners would mean first giving up a whole match. Returns the gain.
    """
    starts, neighbors, weights, sizes, penalty, _ = level
    labels = clusters.labels
    own, wanted = int(np.int64(labels[node])), int(np.int64(labels[holder]))
    if clusters.volumes[wanted] == sizes[holder]:
        return 0.0
    total = penalty * sizes[holder] * (clusters.volumes[wanted] - sizes[holder])
    for slot in range(starts[holder], starts[holder + 1]):
        total -= weights[slot] * (labels[neighbors[slot]] == wanted)
    _move(level, clusters, holder, int(np.int64(-1)), hope)
    target, gain = _best_move(level, clusters, node)
    if target == wanted:
        _move(level, clusters, node, target, hope)
        target, onward = _best_move(level, clusters, holder)
        total += gain + max(onward, 0.0)
        if total > least:
            if onward > 0:
                _move(level, clusters, holder, target, hope)
            hope[holder] = np.inf
            return float(total)
        _move(level, clusters, node, own, hope)
    _move(level, clusters, holder, wanted, hope)
    return 0.0


def anneal(
    level: Level, clusters: Clusters, order: Offsets, temperatures: Floats, run: Run
) -> None:
    """Sweep once at each temperature, and then greedily until no move gains or the run is overdue.

    A move that loses L is taken with probability exp(-L / temperature).
    """
    hope = np.full(len(order), np.inf)
    at_once = _SLOTS_PER_CALL // (len(level.neighbors) + len(order)) + 1
    for block in blocks(len(temperatures) + _MOST_GREEDY_SWEEPS, at_once):
        sweeps = block.start, block.stop
        if run.overdue or _sweep(level, clusters, order, temperatures, sweeps, hope):
            return


@kernel
def _sweep(
    level: Level,
    clusters: Clusters,
    order: Offsets,
    temperatures: Floats,
    sweeps: tuple[int, int],
    hope: Floats,
) -> bool:
    """Make this range of sweeps. Returns whether a greedy one has gained nothing."""
    outlook = clusters.outlook
    for sweep in range(sweeps[0], sweeps[1]):
        greedy = sweep >= len(temperatures)
        temperature = 0.0 if greedy else temperatures[sweep]
        gained = False
        for node in order:
            if hope[node] < -_FROZEN * temperature:
                continue
            least = temperature * np.log(_uniform(clusters.counters)) if temperature else 0.0
            if hope[node] < least:
                continue
            target, gain = _best_move(level, clusters, node)
            hope[node] = gain
            # Moves that gain nothing cross plateaus. Taken every time, they would only flip back.
            if gain > least or (gain == least and _uniform(clusters.counters) < 0.5):
                _move(level, clusters, node, target, hope)
                hope[node] = -gain if gain < 0 else 0.0
                gained |= gain > 0
            elif len(outlook) and outlook[node, _BARRED] > 0:
                holder = int(outlook[node, _HOLDER])
                yielding = outlook[holder, _FREE]
                if outlook[holder, _HOLDER] == node:
                    yielding = max(yielding, outlook[holder, _BARRED])
                # In the first sweep, the holder may not have been weighed yet.
                hope[node] = max(gain, outlook[node, _BARRED] + yielding) if sweep else np.inf
                if sweep and hope[node] > least:
                    displaced = _displace(level, clusters, node, holder, least, hope)
                    hope[node] = gain
                    gained |= displaced > 0
        if greedy and not gained:
            return True
    return False


@kernel
def escape(level: Level, clusters: Clusters, order: Offsets, allowance: int) -> None:
    """From each node, force a chain of best moves, and keep its best beginning.

    A chain spreads to the neighbors of the nodes that it has moved, and moves none twice. No new
    chain starts once about `allowance` slots have been visited.
    """
    starts, neighbors = level.starts, level.neighbors
    hope, before = np.empty(len(order)), np.empty(len(order))
    for node in range(len(order)):
        hope[node] = before[node] = _best_move(level, clusters, node)[1]
    # The first nodes of `reached` have moved, from the clusters in `origins`.
    reached, origins = np.empty(len(order), np.int64), np.empty(_LONGEST_CHAIN, np.int64)
    chain_of = np.zeros(len(order), np.int64)
    for chain in range(1, len(order) + 1):
        if allowance < 0:
            break
        reached[0] = order[chain - 1]
        chain_of[reached[0]] = chain
        count, moved, kept, total, best = 1, 0, 0, 0.0, 0.0
        while moved < count and moved - kept < _PATIENCE and moved < _LONGEST_CHAIN:
            top = moved
            for place in range(moved + 1, count):
                if hope[reached[place]] > hope[reached[top]]:
                    top = place
            node = reached[top]
            target, gain = _best_move(level, clusters, node)
            allowance -= count + starts[node + 1] - starts[node]
            if gain < hope[node]:
                hope[node] = gain
                continue
            if gain == -np.inf:
                break
            reached[top], reached[moved] = reached[moved], node
            origins[moved] = clusters.labels[node]
            _move(level, clusters, node, target, hope)
            moved, total = moved + 1, total + gain
            if total > best:
                kept, best = moved, total
            for slot in range(starts[node], starts[node + 1]):
                other = neighbors[slot]
                if chain_of[other] != chain and hope[other] > before[other]:
                    chain_of[other], reached[count] = chain, other
                    count += 1
        for place in range(moved - 1, kept - 1, -1):
            _move(level, clusters, reached[place], origins[place], hope)
        for place in range(moved):
            for slot in range(starts[reached[place]], starts[reached[place] + 1]):
                hope[neighbors[slot]] = before[neighbors[slot]]
        for place in range(count):
            hope[reached[place]] = before[reached[place]]
        for place in range(kept):
            node = reached[place]
            hope[node] = before[node] = _best_move(level, clusters, node)[1]
