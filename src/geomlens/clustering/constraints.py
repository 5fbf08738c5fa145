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
    instance = unconstrained(signed)
    if len(bonds.sources):
        instance = contracted(instance, nodes)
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
    return _tagged(instance, tags_of(len(instance), nodes[records], values)), nodes


def _tagged(instance: Instance, tags: Tags) -> Instance:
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


def contracted(instance: Instance, groups: Indices) -> Instance:
    """Sum the scores between groups. What cancels, or lies inside a group, goes to the constant."""
    scores = instance.scores
    sizes = sums(groups, instance.sizes)
    low, high = np.sort([groups[instance.sources], groups[instance.targets]], axis=0)
    inside = low == high
    across = ~inside
    codes, pairs = np.unique(
        low[across].astype(np.int64) * len(sizes) + high[across], return_inverse=True
    )
    sources, targets = np.divmod(codes, len(sizes))
    alike, unlike = (sums(pairs, (sign * scores[across]).clip(min=0)) for sign in (1, -1))
    constant = instance.constant - scores[inside].clip(max=0).sum()
    if instance.unlisted:
        spans = instance.spans
        all_inside = ((sizes**2).sum() - (instance.sizes**2).sum()) / 2
        constant -= instance.unlisted * (all_inside - spans[inside].sum())
        unlike -= instance.unlisted * (sizes[sources] * sizes[targets] - sums(pairs, spans[across]))
    merged = Instance(
        names=tuple(range(len(sizes))),
        sources=sources.astype(np.int32),
        targets=targets.astype(np.int32),
        scores=alike - unlike,
        unlisted=instance.unlisted,
        constant=float(constant + np.minimum(alike, unlike).sum()),
        sizes=sizes,
        tags=tags_of(len(sizes), groups[instance.tags.owners], instance.tags.values),
    )
    return _tagged(merged, merged.tags)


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
