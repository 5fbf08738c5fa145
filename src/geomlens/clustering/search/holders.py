"""Which node holds each tag in each cluster: a chained hash table over the entries of `Tags`."""

from typing import NamedTuple

import numpy as np

from geomlens.clustering.instance import Tags
from geomlens.core.arrays import Indices
from geomlens.core.kernel import inlined_kernel, kernel

_MIX = 0x5851F42D4C957F2D


class Holders(NamedTuple):
    """Each bucket's first entry, and each entry's `following` one and node. -1 ends a chain."""

    heads: Indices
    following: Indices
    owners: Indices


def holders_of(tags: Tags, labels: Indices) -> Holders:
    """The table for `labels`, which are below the number of nodes.

    A node whose cluster holds one of its tags already is given a label of its own, above those.
    """
    entries = len(tags.values)
    heads = np.full(1 << entries.bit_length(), -1, np.int32)
    holders = Holders(heads, np.empty(entries, np.int32), np.empty(entries, np.int32))
    if entries:
        _enter_all(tags, holders, labels)
    return holders


@kernel
def _enter_all(tags: Tags, holders: Holders, labels: Indices) -> None:
    for node in range(len(labels)):
        if rival(tags, holders, labels, node, labels[node]) >= 0:
            labels[node] = len(labels) + node
        enter(tags, holders, node, labels[node])


@inlined_kernel
def _bucket(heads: Indices, label: int, tag: int) -> int:
    mixed = ((np.int64(label) << 32) + tag) * _MIX
    return int((((mixed ^ (mixed >> 29)) * _MIX) >> 32) & (len(heads) - 1))


@inlined_kernel
def rival(tags: Tags, holders: Holders, labels: Indices, node: int, label: int) -> int:
    """A node of the cluster `label` that shares a tag with this one, or -1."""
    heads, following, owners = holders
    for entry in range(tags.starts[node], tags.starts[node + 1]):
        tag = tags.values[entry]
        held = heads[_bucket(heads, label, tag)]
        while held >= 0:
            if tags.values[held] == tag and labels[owners[held]] == label:
                return int(np.int64(owners[held]))
            held = following[held]
    return -1


@inlined_kernel
def enter(tags: Tags, holders: Holders, node: int, label: int) -> None:
    heads, following, owners = holders
    for entry in range(tags.starts[node], tags.starts[node + 1]):
        bucket = _bucket(heads, label, tags.values[entry])
        following[entry], owners[entry], heads[bucket] = heads[bucket], node, entry


@inlined_kernel
def leave(tags: Tags, holders: Holders, node: int, label: int) -> None:
    heads, following, _ = holders
    for entry in range(tags.starts[node], tags.starts[node + 1]):
        bucket = _bucket(heads, label, tags.values[entry])
        before = heads[bucket]
        if before == entry:
            heads[bucket] = following[entry]
        else:
            while following[before] != entry:
                before = following[before]
            following[before] = following[entry]
