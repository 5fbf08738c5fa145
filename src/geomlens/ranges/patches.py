"""A layout stitched from small overlapping patches.

Paths bend around the bays and holes of a shape, so a layout from them twists and folds. Within a
small patch they are nearly straight. The stitching follows Cucuringu, Lipman and Singer (2012):
first every patch is turned, and then one linear system gives all positions.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array, diags_array
from scipy.sparse.linalg import splu

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.paths.heap import drop_first, push
from geomlens.ranges.network import Network, norms, sums_by
from geomlens.ranges.unfolding import unfolded
from geomlens.runtime.attempts import give_up_if_late
from geomlens.runtime.run import Run, blocks

# The share of a patch's members, the first to join, that are well inside it.
_CORE_SHARE = 0.7
_PATCHES_PER_BLOCK = 16
# A point takes part in the stitching through this many patches, those that it fits best.
_VOTES = 12
_ALIGNMENTS = 6
# Whatever is outvoted keeps this share of its weight, since it may be all that spans a neck.
_LEAST_SAY = 0.01


class Patch(NamedTuple):
    """Points in the order in which they joined, and the rows between them."""

    members: Indices
    rows: Indices
    network: Network


class _Copies(NamedTuple):
    """Each point's place in each of its patches, with a weight for how well it is held there."""

    patch: Offsets
    point: Indices
    place: Floats
    weight: Floats


class Grower:
    """Grows patches, in time that follows their size."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._pull = np.zeros(network.points)
        self._rank = np.full(network.points, -1, np.int32)

    def members(self, seed: int, size: int) -> Indices:
        seeds = np.array([seed], np.int32)
        return _grow(self._network.links, seeds, size, self._pull, self._rank)

    def around(self, row: int, size: int) -> Patch:
        whole = self._network
        seeds = np.array([whole.first[row], whole.second[row]], np.int32)
        members = _grow(whole.links, seeds, size, self._pull, self._rank)
        self._rank[members] = np.arange(len(members))
        first, second, rows = _inner_rows(whole.links, members, self._rank)
        self._rank[members] = -1
        return Patch(members, rows, Network(len(members), first, second, whole.lengths[rows]))


def stitched(
    network: Network, dim: int, size: int, rng: np.random.Generator, run: Run
) -> Floats | None:
    """Positions for connected points, from patches of `size`. None if time runs out.

    Also None where patches are not local: if most ranges end at hubs, or are so long that a patch
    holds few of them.
    """
    grower = Grower(network)
    busiest = np.maximum(network.degrees[network.first], network.degrees[network.second])
    sizes = [len(grower.around(row, size).rows) for row in rng.integers(len(network), size=5)]
    if np.median(busiest) > 2 * size or np.median(sizes) < size * min(
        dim, len(network) / network.points / 3
    ):
        return None
    covered = np.zeros(len(network), np.bool_)
    patches = []
    # Every row is well inside some patch, also in a neck, which patches from either side shun.
    for row in rng.permutation(len(network)).tolist():
        if not covered[row]:
            if run.expired:
                return None
            patch = grower.around(row, size)
            covered[patch.rows[patch.network.second < _CORE_SHARE * size]] = True
            patches.append(patch)
    seeds = rng.integers(2**63, size=len(patches))

    def solve(block: slice) -> list[_Copies]:
        numbers = range(block.start, block.start if run.expired else block.stop)
        return [_solved(patches[k], k, dim, np.random.default_rng(seeds[k])) for k in numbers]

    solved = run.each("Laying out patches", solve, blocks(len(patches), _PATCHES_PER_BLOCK))
    if run.expired:
        return None
    copies = _Copies(*map(np.concatenate, zip(*(c for part in solved for c in part), strict=True)))
    copies = copies._replace(weight=copies.weight * _agreement(copies, len(patches))[copies.patch])
    turns = _turns(copies, len(patches))
    held = copies.weight
    for _ in range(_ALIGNMENTS):
        give_up_if_late()
        copies = copies._replace(place=np.einsum("ij,ijk->ik", copies.place, turns[copies.patch]))
        positions, strays = _assembled(copies, network, len(patches))
        # A patch may have a flipped corner, which the others outvote.
        copies = copies._replace(
            weight=held * (_LEAST_SAY + (1 + strays / (2 * np.median(strays) + 0.01)) ** -4)
        )
        turns = _turns_onto(positions, copies, len(patches))
    return positions


def _solved(patch: Patch, number: int, dim: int, rng: np.random.Generator) -> _Copies:
    network = patch.network
    places = unfolded(network, dim, rng)
    squares = (network.fitted(places) - network.lengths) ** 2
    kept = network.at_points(1 / (1 + squares / (9 * np.median(squares) + 1e-4)))
    # As many ranges as dimensions fit anywhere, and prove nothing.
    weights = np.maximum(kept - dim, 0.1) ** 2 / (np.median(squares) + 1e-4)
    return _Copies(np.full(len(places), number), patch.members, places, weights)


def _agreement(copies: _Copies, count: int) -> Floats:
    """Near zero for a patch that its neighbors contradict, as when half of it is flipped."""
    first, second, products, squares = _overlaps(copies, count)
    misfits = squares - 2 * np.linalg.svd(products, compute_uv=False).sum(axis=1)
    ends = np.concatenate([first, second])
    sums = sums_by(ends, np.tile(np.stack([misfits, squares], axis=1), (2, 1)), count)
    shares = np.maximum(sums[:, 0], 0.0) / (sums[:, 1] + 1e-300)
    return np.asarray(
        _LEAST_SAY + 1 / (1 + (shares / (2 * np.median(shares) + 1e-4)) ** 3), np.float64
    )


def _turns(copies: _Copies, count: int) -> Floats:
    """A rotation or reflection for each patch.

    Groups of patches merge in pairs, the surest first, so that a doubtful reflection is settled
    only when the evidence of a long common border has been added up.
    """
    first, second, products, _ = _overlaps(copies, count)
    dim = copies.place.shape[1]
    turns = np.tile(np.eye(dim), (count, 1, 1))
    group = np.arange(count)
    while len(first):
        give_up_if_late()
        left, values, right = np.linalg.svd(products)
        leader = np.arange(count)
        turn = np.tile(np.eye(dim), (count, 1, 1))
        # The least singular value is what a mirror image would lose.
        order = np.argsort(-values[:, -1], kind="stable")
        busy = np.zeros(count, np.bool_)
        for pair in order[: len(order) // 4 + 1].tolist():
            a, b = first[pair], second[pair]
            if not busy[b] and leader[a] == a:
                busy[a] = busy[b] = True
                leader[b] = a
                turn[b] = (left[pair] @ right[pair]).T
        turns = turns @ turn[group]
        group = leader[group]
        products = turn[first].transpose(0, 2, 1) @ products @ turn[second]
        first, second, products = _summed(leader[first], leader[second], products, count)
    return turns


def _overlaps(copies: _Copies, count: int) -> tuple[Offsets, Offsets, Floats, Floats]:
    """The pairs of patches that share points, and those points' cross products and squares."""
    give_up_if_late()
    order = np.lexsort((-copies.weight, copies.point))
    points = copies.point[order]
    order = order[np.arange(len(order)) - np.searchsorted(points, points) < _VOTES]
    points = copies.point[order]
    shared = [(gap, np.flatnonzero(points[gap:] == points[:-gap])) for gap in range(1, _VOTES)]
    ends = np.concatenate([[order[at], order[at + gap]] for gap, at in shared], axis=1)
    # Copies are listed patch by patch.
    a, b = np.sort(ends, axis=0)
    keys, pair = np.unique(copies.patch[a] * count + copies.patch[b], return_inverse=True)
    weights = 1 / (1 / copies.weight[a] + 1 / copies.weight[b])[:, None]
    totals = sums_by(pair, weights, len(keys))
    here, there = (
        np.sqrt(weights) * (places - (sums_by(pair, weights * places, len(keys)) / totals)[pair])
        for places in (copies.place[a], copies.place[b])
    )
    products = sums_by(pair, here[:, :, None] * there[:, None], len(keys))
    squares = sums_by(pair, norms(here) ** 2 + norms(there) ** 2, len(keys))
    return keys // count, keys % count, products, squares


def _summed(
    first: Offsets, second: Offsets, products: Floats, count: int
) -> tuple[Offsets, Offsets, Floats]:
    """One sum of cross products for each pair of different groups."""
    products = np.where((first > second)[:, None, None], products.transpose(0, 2, 1), products)
    apart = first != second
    keys = (np.minimum(first, second) * count + np.maximum(first, second))[apart]
    keys, pair = np.unique(keys, return_inverse=True)
    return keys // count, keys % count, sums_by(pair, products[apart], len(keys))


def _turns_onto(positions: Floats, copies: _Copies, count: int) -> Floats:
    """The turn that brings each patch nearest to a layout of the whole."""
    weights = copies.weight[:, None]
    means = sums_by(copies.patch, weights * copies.place, count)
    means /= sums_by(copies.patch, weights, count)
    centered = weights * (copies.place - means[copies.patch])
    products = centered[:, :, None] * positions[copies.point][:, None]
    left, _, right = np.linalg.svd(sums_by(copies.patch, products, count))
    return np.asarray(left @ right, np.float64)


def _assembled(copies: _Copies, network: Network, count: int) -> tuple[Floats, Floats]:
    """Shift the turned patches so that the copies of each point agree.

    Returns the mean of each point's copies, and how far each copy lies from it.
    """
    shape = network.points, count
    weights = csr_array(coo_array((copies.weight, (copies.point, copies.patch)), shape=shape))
    totals = sums_by(copies.point, copies.weight[:, None], network.points)
    weighted = copies.weight[:, None] * copies.place
    means = sums_by(copies.point, weighted, network.points) / totals
    shares = csr_array(weights / totals)
    own = diags_array(sums_by(copies.patch, copies.weight, count) * (1 + 1e-12))
    laplacian = csc_array(own - weights.T @ shares)
    pulls = weights.T @ means - sums_by(copies.patch, weighted, count)
    shifts = splu(laplacian, "MMD_AT_PLUS_A").solve(pulls)
    positions = np.ascontiguousarray(means + shares @ shifts)
    return positions, norms(copies.place + shifts[copies.patch] - positions[copies.point])


@kernel
def _grow(links: Adjacency, seeds: Indices, size: int, pull: Floats, rank: Indices) -> Indices:
    """Take the point with most ranges to the members, counting the earlier members more.

    Such a patch is firm and round, and one wrong range to a far place does not lead it astray.
    """
    # A hub's further neighbors would add nothing.
    most = 2 * size
    keys = np.empty(size * most + len(seeds))
    waiting = np.empty(size * most + len(seeds), np.int32)
    touched = np.empty(size * most, np.int32)
    members = np.empty(size, np.int32)
    queued = len(seeds)
    for place in range(queued):
        keys[place] = -np.inf
        waiting[place] = seeds[place]
    count = 0
    reached = 0
    while queued and count < size:
        point = waiting[0]
        drop_first(keys, waiting, queued)
        queued -= 1
        if rank[point] >= 0:
            continue
        rank[point] = count
        members[count] = point
        count += 1
        start = links.starts[point]
        for slot in range(start, min(links.starts[point + 1], start + most)):
            other = links.neighbors[slot]
            if rank[other] < 0:
                pull[other] += (count + 2.0) ** -1.5
                push(keys, waiting, queued, -pull[other], other)
                queued += 1
                touched[reached] = other
                reached += 1
    for place in range(reached):
        pull[touched[place]] = 0.0
    for place in range(count):
        rank[members[place]] = -1
    return members[:count]


@kernel
def _inner_rows(links: Adjacency, members: Indices, rank: Indices) -> Indices:
    """Three lines: the ranks of the two ends of each row among the members, and the row."""
    slots = 0
    for point in members:
        slots += links.starts[point + 1] - links.starts[point]
    found = np.empty((3, slots // 2), np.int32)
    count = 0
    for point in members:
        for slot in range(links.starts[point], links.starts[point + 1]):
            if rank[links.neighbors[slot]] > rank[point]:
                found[0, count] = rank[point]
                found[1, count] = rank[links.neighbors[slot]]
                found[2, count] = links.edges[slot]
                count += 1
    return found[:, :count].copy()
