"""What to review: the pairs that were overruled, and the records that nearly moved."""

import numpy as np
import pandas as pd

from geomlens.clustering.instance import Instance, Tags, clashes, sums, tags_of
from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.data import name_index
from geomlens.core.signed import SignedGraph


def disagreements(signed: SignedGraph, labels: Indices, nodes: Indices, tags: Tags) -> pd.DataFrame:
    """The listed pairs on the wrong side, heaviest first. Records lie in `nodes` with `tags`."""
    together = labels[signed.sources] == labels[signed.targets]
    wrong = np.flatnonzero(np.where(together, signed.scores < 0, signed.scores > 0))
    wrong = wrong[np.argsort(-np.abs(signed.scores[wrong]), kind="stable")]
    sources, targets, names = signed.sources[wrong], signed.targets[wrong], name_index(signed.names)
    forced = nodes[sources] == nodes[targets]
    if len(tags.values):
        forced |= clashes(tags, nodes[sources], nodes[targets])
    table = pd.DataFrame(
        {
            "source": names[sources],
            "target": names[targets],
            "score": signed.scores[wrong],
            "source_cluster": labels[sources].astype(np.int64),
            "target_cluster": labels[targets].astype(np.int64),
            "forced": forced,
        }
    )
    if signed.probabilities is not None:
        table["probability"] = signed.probabilities[wrong]
    return table


def margins(instance: Instance, labels: Indices) -> Floats:
    """How much the cost rises if a node moves to its best other cluster, or infinity for none.

    It may move to a cluster of its own, or to any that it has a pair with and no tag of.
    """
    sizes, volumes = instance.sizes, sums(labels, instance.sizes)
    ends = instance.sources, instance.targets
    codes = (np.append(*ends).astype(np.int64) << 32) + labels[np.append(*ends[::-1])]
    codes, places = np.unique(codes, return_inverse=True)
    nodes, clusters = codes >> 32, codes & 0xFFFFFFFF
    own = clusters == labels[nodes]
    pulls = sums(places, np.tile(instance.scores, 2))
    if instance.unlisted:
        spans = sizes[nodes] * (volumes[clusters] - own * sizes[nodes])
        pulls += instance.unlisted * (spans - sums(places, np.tile(instance.spans, 2)))
    best = np.where(volumes[labels] > sizes, 0.0, -np.inf)
    rivals = np.flatnonzero(~own & (pulls > best[nodes]))
    rivals = rivals[~_barred(instance.tags, labels, nodes[rivals], clusters[rivals])]
    np.maximum.at(best, nodes[rivals], pulls[rivals])
    return np.asarray(sums(nodes[own], pulls[own], len(labels)) - best)


def _barred(tags: Tags, labels: Indices, nodes: Offsets, clusters: Offsets) -> Flags:
    """Whether each node shares a tag with its cluster, which is tested as one more node."""
    if not len(tags.values):
        return np.zeros(len(nodes), np.bool_)
    owners = tags.owners
    both = np.append(owners, len(labels) + labels[owners])
    tags = tags_of(2 * len(labels), both, np.tile(tags.values, 2))
    return clashes(tags, nodes.astype(np.int32), (len(labels) + clusters).astype(np.int32))
