"""Hard constraints: their contradictions, and the instance that they leave to solve."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geomlens.clustering.instance import (
    Instance,
    Tags,
    clashes,
    contested,
    sums,
    tags_of,
    unconstrained,
)
from geomlens.core.arrays import Indices, Offsets
from geomlens.core.data import Graph, Names
from geomlens.core.errors import InputError
from geomlens.core.options import option
from geomlens.core.signed import SignedGraph
from geomlens.io.output.checkpoint import fingerprint
from geomlens.io.tables.cells import shown
from geomlens.paths.graphs import component_labels, graph_of_pairs, shortest_path

_LONGEST_CHAIN = 30


class Constraints(NamedTuple):
    """Pairs of records by number, and each record's place in `group_names`, or -1 for none."""

    together: tuple[Offsets, Offsets]
    apart: tuple[Offsets, Offsets]
    groups: Offsets
    group_names: Names

    def fingerprints(self) -> dict[str, dict[str, str] | None]:
        """For a checkpoint, by option. The order in which pairs were listed does not count."""
        arrays = {
            "together": np.unique(np.column_stack(self.together), axis=0).ravel(),
            "apart": np.unique(np.column_stack(self.apart), axis=0).ravel(),
            "one_per": self.groups if self.group_names else self.groups[:0],
        }
        return {
            name: {"fingerprint": fingerprint(array)} if len(array) else None
            for name, array in arrays.items()
        }


def constrained(signed: SignedGraph, constraints: Constraints) -> tuple[Instance, Indices]:
    """The instance in which any clustering costs what it does on the records, and their nodes."""
    first, second = constraints.together
    bonds = graph_of_pairs(signed.names, first[first != second], second[first != second])
    nodes = component_labels(bonds)
    instance = merged(signed, nodes) if len(bonds.sources) else unconstrained(signed)
    grouped = np.flatnonzero(constraints.groups >= 0)
    # The groups are numbered first, so that a node's first tag is its group if it has one.
    numbers = len(constraints.group_names) + np.arange(len(constraints.apart[0]))
    records = np.concatenate([grouped, *constraints.apart])
    values = np.concatenate([constraints.groups[grouped], numbers, numbers])
    if not len(values):
        return instance, nodes
    by_record = tags_of(len(signed), records, values)
    if (twice := contested(by_record, nodes)).any():
        tag, node = by_record.values[twice][0], nodes[by_record.owners[twice][0]]
        one, other = records[(values == tag) & (nodes[records] == node)][:2]
        raise _contradiction(bonds, constraints, int(tag), int(one), int(other))
    return tagged(instance, tags_of(len(instance), nodes[records], values)), nodes


def tagged(instance: Instance, tags: Tags) -> Instance:
    """With these tags. What the pairs that they forbid would gain goes to the constant."""
    free = ~clashes(tags, instance.sources, instance.targets)
    return replace(
        instance,
        sources=instance.sources[free],
        targets=instance.targets[free],
        scores=instance.scores[free],
        constant=instance.constant + float(instance.scores[~free].clip(min=0).sum()),
        tags=tags,
    )


def merged(signed: SignedGraph, nodes: Indices) -> Instance:
    """Sum the scores between nodes. What cancels, or lies inside a node, goes to the constant."""
    counts = np.bincount(nodes)
    low, high = np.sort([nodes[signed.sources], nodes[signed.targets]], axis=0).astype(np.int64)
    inside = low == high
    unlisted_inside = (counts * (counts - 1) // 2).sum() - inside.sum()
    constant = -signed.scores[inside].clip(max=0).sum() - signed.unlisted * unlisted_inside
    codes, pairs = np.unique((low * len(counts) + high)[~inside], return_inverse=True)
    sources, targets = np.divmod(codes, len(counts))
    alike, unlike = (sums(pairs, (s * signed.scores[~inside]).clip(min=0)) for s in (1, -1))
    unlike = unlike - signed.unlisted * (counts[sources] * counts[targets] - np.bincount(pairs))
    between = SignedGraph(
        names=tuple(range(len(counts))),
        sources=sources.astype(np.int32),
        targets=targets.astype(np.int32),
        scores=alike - unlike,
        unlisted=signed.unlisted,
        constant=float(signed.constant + constant + np.minimum(alike, unlike).sum()),
    )
    return replace(unconstrained(between), sizes=counts.astype(np.float64))


def _contradiction(
    bonds: Graph, constraints: Constraints, tag: int, one: int, other: int
) -> InputError:
    start, end = shown(bonds.names[one]), shown(bonds.names[other])
    if one == other:
        return InputError(f"{option('apart')} lists {start} with itself. Remove that pair.")
    path, _ = shortest_path(bonds, np.ones(len(bonds.sources)), one, other)
    chain = [shown(bonds.names[record]) for record in path]
    if (hidden := len(chain) - _LONGEST_CHAIN) > 1:
        chain[_LONGEST_CHAIN // 2 : -_LONGEST_CHAIN // 2] = [f"({hidden:,} more)"]
    if tag < len(constraints.group_names):
        group = shown(constraints.group_names[tag])
        reason = f"{start} and {end} are both of {group}, which {option('one_per')} allows once"
    else:
        reason = f"{option('apart')} separates {start} and {end}"
    return InputError(
        f"The constraints contradict each other: {option('together')} joins {' = '.join(chain)}, "
        f"but {reason}. Remove one of these constraints."
    )
