"""What is left of large sparse components, once the choices that are sure have been made.

Each reduction keeps a best clustering, unless the known one is best already.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from geomlens.clustering.constraints import contracted
from geomlens.clustering.cost import grain_of
from geomlens.clustering.instance import (
    Instance,
    contested,
    ranks_within,
    strengths_of,
    sums,
    unconstrained,
    within_components,
)
from geomlens.clustering.settling import connected_parts, renumbered
from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.signed import SignedGraph, typical_weight
from geomlens.paths.biconnected import split_at_cuts
from geomlens.paths.graphs import pair_components
from geomlens.runtime.run import Run

# Flows are whole numbers. A gap counts as the first, and a typical weight at most as the second.
_GAP_STEPS, _WEIGHT_STEPS = 2**14, 2**10
_MOST_CAPACITY = 2**29
# New nodes are tried in batches that would fill this share of the links into the core.
_BATCH_SHARE, _MOST_BATCHES = 0.6, 12


class Remainder(NamedTuple):
    """An instance in which a clustering costs what it does once `lifted`, less a constant.

    The nodes of the whole are merged into `groups`, and `origin` has the group that each node of
    the `instance` stands for. A group may have several such copies, or none.
    """

    instance: Instance
    groups: Indices
    origin: Indices

    def lifted(self, labels: Indices) -> Indices:
        count, clusters = int(self.groups.max()) + 1, connected_parts(self.instance, labels)
        return pair_components(count + len(labels), self.origin, count + clusters)[self.groups]

    def projected(self, labels: Indices, whole: Instance) -> Indices:
        """Labels of the whole, where each group follows its strongest node."""
        strongest = _heaviest(self.groups, strengths_of(whole, whole.scores.clip(min=0)))
        return renumbered(labels[strongest][self.origin])


def by_reduced_costs(
    instance: Instance, components: Indices, spare: SignedGraph, gaps: Floats, run: Run
) -> Remainder:
    """The remainder where unlisted pairs are unknown.

    A clustering that is worth finding splits no more of the `spare` weights than its component's
    entry of `gaps`.
    """
    groups = _inseparable(spare, components, gaps, run)
    # No allowed clustering has such a group, but merging fewer nodes is always safe.
    clashing = np.isin(groups, groups[instance.tags.owners[contested(instance.tags, groups)]])
    groups = renumbered(np.where(clashing, len(groups) + np.arange(len(groups)), groups))
    smaller = contracted(instance, groups)
    drawn = drawn_to_cores(smaller)
    pieces, origin = _in_pieces(contracted(smaller, drawn))
    return Remainder(pieces, drawn[groups], origin)


def drawn_to_cores(instance: Instance) -> Indices:
    """Groups that join the strongest node of each component to the nodes that may as well follow.

    Each node sends its negative weight to that core, along positive pairs. The nodes beyond the
    minimum cut can always move into the core's cluster at no loss: whichever of them are elsewhere,
    the pairs that they regain carry all that they send, and all that reaches them across the cut.
    """
    nodes, scores = len(instance), instance.scores
    components = connected_parts(instance, np.zeros(nodes, np.int32))
    cores = _heaviest(components, strengths_of(instance, scores.clip(min=0)))
    grain, finest = grain_of(scores), typical_weight(instance) / _WEIGHT_STEPS
    # Rounded down, no link is stronger than it is, and no enemy weaker.
    steps = np.rint(scores / grain) if grain >= finest else np.floor(scores / finest)
    most = np.abs(steps) + (scores > 0) * (grain < finest)
    staying = (np.diff(instance.tags.starts) > 0) | (strengths_of(instance, most) > _MOST_CAPACITY)
    is_core = np.isin(np.arange(nodes), cores)
    staying &= ~is_core
    links = (scores > 0) & ~staying[instance.sources] & ~staying[instance.targets]
    # What was rounded off a link may be lost where it crosses the cut.
    supplies = strengths_of(instance, most - steps * links) * ~staying
    ends = instance.sources[links], instance.targets[links]
    _, before_the_cut = _flow(ends, steps[links], supplies, is_core)
    return renumbered(np.where(staying | before_the_cut, np.arange(nodes), cores[components]))


def without_surplus_leaves(instance: Instance) -> Remainder:
    """The remainder where unlisted pairs are negative.

    The leaves of a node repel each other, so it keeps the heaviest, and none that the heavier ones
    would outweigh.
    """
    nodes, ends = len(instance), (instance.sources, instance.targets)
    plain = strengths_of(instance, np.ones(len(instance.scores))) == 1
    plain &= (instance.sizes == 1) & (np.diff(instance.tags.starts) == 0)
    spokes = np.flatnonzero((instance.scores > 0) & (plain[ends[0]] != plain[ends[1]]))
    hubs, leaves = np.where(plain[ends[1]], ends, ends[::-1])[:, spokes]
    heavier = ranks_within(hubs, instance.scores[spokes])
    kept = np.ones(nodes, np.bool_)
    kept[leaves[instance.scores[spokes] <= -instance.unlisted * heavier]] = False
    rest = within_components(instance, kept.astype(np.int32), kept)
    return Remainder(rest, np.arange(nodes, dtype=np.int32), np.flatnonzero(kept).astype(np.int32))


def _inseparable(spare: SignedGraph, components: Indices, gaps: Floats, run: Run) -> Indices:
    """Groups of nodes between which more than the gap can flow."""
    steps = np.floor(spare.scores / gaps[components[spare.sources]] * _GAP_STEPS)
    wide, present = steps > _GAP_STEPS, steps > 0
    groups = pair_components(len(spare), spare.sources[wide], spare.targets[wide])
    for _ in range(_MOST_BATCHES):
        present &= groups[spare.sources] != groups[spare.targets]
        ends, count = (
            (groups[spare.sources[present]], groups[spare.targets[present]]),
            groups.max() + 1,
        )
        strengths = sums(np.append(*ends), np.tile(steps[present], 2), count)
        owners = np.zeros(count, np.int32)
        owners[groups] = components
        cores, ranks = _heaviest(owners, strengths), ranks_within(owners, strengths)
        batches = np.maximum(_BATCH_SHARE * strengths[cores] / _GAP_STEPS, 1)
        tried = (ranks > 0) & (ranks <= batches[owners]) & (strengths > _GAP_STEPS)
        if not tried.any() or run.expired:
            break
        # What all of them can send at once, each can send alone.
        sent, _ = _flow(ends, steps[present], np.where(tried, _GAP_STEPS + 1.0, 0), ranks == 0)
        if not (sure := tried & (sent > _GAP_STEPS)).any():
            break
        groups = renumbered(np.where(sure, cores[owners], np.arange(count)))[groups]
    return groups


def _flow(
    ends: tuple[Indices, Indices], capacities: Floats, supplies: Floats, sinks: Flags
) -> tuple[Floats, Flags]:
    """What each node sends in a maximum flow, and the nodes on the supplies' side of the cut."""
    source, sink = len(sinks), len(sinks) + 1
    places = np.where(sinks, sink, np.arange(source))
    senders = np.flatnonzero((supplies > 0) & ~sinks)
    tails = np.concatenate([places[ends[0]], places[ends[1]], np.full(len(senders), source)])
    heads = np.concatenate([places[ends[1]], places[ends[0]], senders])
    values = np.concatenate([capacities, capacities, supplies[senders]])
    arcs = tails.astype(np.int32), heads.astype(np.int32)
    network = coo_array((values, arcs), shape=(sink + 1, sink + 1)).tocsr()
    network.data = network.data.clip(max=_MOST_CAPACITY).astype(np.int32)
    flow = maximum_flow(network, source, sink).flow
    reached = np.zeros(sink + 1, np.bool_)
    reached[breadth_first_order(network - flow > 0, source, return_predecessors=False)] = True
    return flow[[source]].toarray()[0, :source], reached[:source]


def _in_pieces(instance: Instance) -> tuple[Instance, Indices]:
    """The biconnected pieces side by side, unless tags tie them together, and their origins."""
    nodes = len(instance)
    components = connected_parts(instance, np.zeros(nodes, np.int32))
    instance = within_components(instance, components, np.ones(nodes, np.bool_))
    if len(instance.tags.values) or not len(instance.scores):
        return instance, np.arange(nodes, dtype=np.int32)
    graph, origin, _ = split_at_cuts(instance.pairs)
    order = np.lexsort((graph.targets, graph.sources))
    pieces = SignedGraph(
        names=tuple(range(len(origin))),
        sources=graph.sources[order],
        targets=graph.targets[order],
        scores=instance.scores[order],
    )
    return unconstrained(pieces), origin


def _heaviest(owners: Indices, weights: Floats) -> Offsets:
    """Each owner's heaviest entry. Owners are numbered from 0 without gaps."""
    first = np.flatnonzero(ranks_within(owners, weights) == 0)
    return first[np.argsort(owners[first])]
