"""Tags in the relaxation, which knows only scores.

A node joins at most one of its neighbors that have a given tag. Each such star gets a price, which
is taken off the scores of its spokes and yields a part of the bound. The relaxation bounds what is
left, with a few of the forbidden pairs listed as unlike. Any prices and any pairs keep it valid.
"""

import numpy as np

from geomlens.clustering.instance import Instance, Tags, clash, sums
from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel
from geomlens.core.signed import SignedGraph

_PASSES = 30
# Only a node's first few tags make stars, so that a hub with many cannot square the work.
_MOST_TAGS = 4
# Each node looks through this many links for at most this many nodes that it must avoid.
_LINKS_SCANNED, _MOST_AVOIDED = 200, 4
_PRICE_MARGIN = 1e-13


def without_tags(instance: Instance) -> tuple[SignedGraph, Floats]:
    """Scores under which any allowed clustering costs less, by at least the sum of the bounds.

    The bounds are by node. The result does not weigh unlisted pairs by the sizes of their nodes,
    which only makes them cheaper.
    """
    nodes = len(instance)
    if not len(instance.tags.values):
        return instance, np.zeros(nodes)
    scores, bounds = _priced(instance)
    first, second = _near_clashes(instance.links, scores, instance.tags)
    codes = np.unique(
        np.minimum(first, second).astype(np.int64) * nodes + np.maximum(first, second)
    )
    ends = np.append(instance.sources, instance.targets)
    strengths = sums(ends, np.tile(scores.clip(min=0), 2), nodes)
    # No conflicts through a pair can take more than either end has.
    avoided = -np.minimum(strengths[codes // nodes], strengths[codes % nodes])
    codes = np.append(instance.sources.astype(np.int64) * nodes + instance.targets, codes)
    order = np.argsort(codes)
    return SignedGraph(
        names=instance.names,
        sources=(codes[order] // nodes).astype(np.int32),
        targets=(codes[order] % nodes).astype(np.int32),
        scores=np.append(scores, avoided)[order],
        unlisted=instance.unlisted,
    ), bounds


def _priced(instance: Instance) -> tuple[Floats, Floats]:
    """The scores less the prices of their stars, and the bounds that the prices give."""
    nodes, (starts, values) = len(instance), instance.tags
    alike = np.flatnonzero(instance.scores > 0)
    ends = instance.sources[alike], instance.targets[alike]
    centers, leaves = np.append(*ends).astype(np.int64), np.append(*ends[::-1])
    codes, spokes = [], []
    for place in range(_MOST_TAGS):
        tagged = np.flatnonzero(starts[leaves] + place < starts[leaves + 1])
        codes.append((centers[tagged] << 32) + values[starts[leaves[tagged]] + place])
        spokes.append(alike[tagged % len(alike)])
    order = np.argsort(np.concatenate(codes), kind="stable")
    stars, firsts = np.unique(np.concatenate(codes)[order], return_index=True)
    scores, prices = instance.scores.copy(), np.zeros(len(stars))
    _set_prices(np.append(firsts, len(order)), np.concatenate(spokes)[order], scores, prices)
    taken = instance.scores.clip(min=0) - scores.clip(min=0)
    taken -= _PRICE_MARGIN * instance.scores * (scores != instance.scores)
    bounds = sums(instance.sources, taken, nodes)
    return scores, bounds - sums(stars >> 32, prices * (1 + _PRICE_MARGIN), nodes)


@kernel
def _set_prices(starts: Offsets, spokes: Offsets, scores: Floats, prices: Floats) -> None:
    """Coordinate ascent: any price between a star's two best spokes is optimal for that star."""
    given = scores.copy()
    for remaining in range(_PASSES - 1, -1, -1):
        for star in range(len(prices)):
            best = second = 0.0
            for spoke in spokes[starts[star] : starts[star + 1]]:
                score = scores[spoke] + prices[star]
                best, second = max(best, score), max(second, min(best, score))
            # The middle leaves other stars room. The lower end leaves most to the relaxation.
            price = (best + second) / 2 if remaining > 1 and second > 0 else second
            for spoke in spokes[starts[star] : starts[star + 1]]:
                scores[spoke] += prices[star] - price
            prices[star] = price
    # Afresh, so that rounding errors have not piled up.
    for pair in range(len(scores)):
        scores[pair] = given[pair]
    for star in range(len(prices)):
        for spoke in spokes[starts[star] : starts[star + 1]]:
            scores[spoke] -= prices[star]


@kernel
def _near_clashes(links: Adjacency, scores: Floats, tags: Tags) -> tuple[Indices, Indices]:
    """Pairs that share a tag and are few positive links apart, by breadth-first search."""
    starts, neighbors, edges = links
    nodes = len(starts) - 1
    first, second = np.empty((2, _MOST_AVOIDED * nodes), np.int32)
    seen_by, queue = np.zeros(nodes, np.int64), np.empty(_LINKS_SCANNED + 1, np.int64)
    count = 0
    for source in range(nodes):
        if tags.starts[source] == tags.starts[source + 1]:
            continue
        queue[0], seen_by[source] = source, source + 1
        head, tail, left, last = 0, 1, _LINKS_SCANNED, count + _MOST_AVOIDED
        while head < tail:
            node = queue[head]
            head += 1
            for slot in range(starts[node], min(starts[node + 1], starts[node] + left)):
                left -= 1
                other = neighbors[slot]
                if scores[edges[slot]] <= 0 or seen_by[other] == source + 1 or count == last:
                    continue
                seen_by[other] = source + 1
                if clash(tags, source, other):
                    first[count], second[count] = source, other
                    count += 1
                else:
                    queue[tail] = other
                    tail += 1
    return first[:count], second[:count]
