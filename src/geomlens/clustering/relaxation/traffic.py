"""The state of a rough search for violated conflicts, which routes the unlike pairs as traffic.

A link's toll is what its error would be with a little more load, so paths prefer the links that
have weight to spare. Each row is projected onto at once, on a copy, and later paths go round it.
"""

from typing import NamedTuple

import numpy as np

from geomlens.clustering.relaxation.conflicts import Conflicts
from geomlens.clustering.relaxation.projector import FREE, GIVE
from geomlens.core.arrays import Floats, Indices
from geomlens.core.kernel import inlined_kernel

#: A path is worth tracing if it would be violated without the surcharges of so many links.
TYPICAL_HOPS = 4


class Traffic(NamedTuple):
    """A copy of the projector's `state` that routing changes, and the iterate `x` that it left.

    A link's toll is `hop`, and its error if that were raised by `caution` before clipping. Rows
    that are violated by less than `least` are not taken.
    """

    ends: tuple[Indices, Indices]
    x: Floats
    state: Floats
    hop: float
    caution: float
    least: float


class Routed(NamedTuple):
    """Rows, the violation of each at `x`, and how many links were scanned."""

    conflicts: Conflicts
    violations: Floats
    work: int


def tolls_of(traffic: Traffic) -> Floats:
    return np.asarray(traffic.hop + (traffic.state[:, FREE] + traffic.caution).clip(min=0))


@inlined_kernel
def toll_of(traffic: Traffic, edge: int) -> float:
    return float(traffic.hop + max(traffic.state[edge, FREE] + traffic.caution, 0.0))


@inlined_kernel
def limit_of(traffic: Traffic, pair: int) -> float:
    return float(traffic.x[pair] - traffic.least + TYPICAL_HOPS * (traffic.hop + traffic.caution))


@inlined_kernel
def take_row(traffic: Traffic, row: Indices) -> float:
    """Project onto a row if it is still violated. Returns its violation at `x` if so, or else 0."""
    x, state = traffic.x, traffic.state
    violation = lack = x[row[0]]
    give = state[row[0], GIVE]
    for edge in row[1:]:
        violation -= x[edge]
        lack -= max(state[edge, FREE], 0.0)
        give += state[edge, GIVE]
    if lack <= traffic.least:
        return 0.0
    for edge in row[1:]:
        state[edge, FREE] += lack / give * state[edge, GIVE]
    return float(violation)
