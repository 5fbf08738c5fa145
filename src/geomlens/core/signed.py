"""Pairs of nodes with evidence for and against their being alike."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Graph, Named
from geomlens.core.wording import counted


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SignedGraph(Named):
    """Scored pairs: a positive score says alike, a negative one unlike, and its size how surely.

    Pair e joins ``names[sources[e]]`` and ``names[targets[e]]``. Pairs are sorted and unique, with
    source < target. A listed pair may score 0, and then costs nothing either way.

    Every pair that is not listed scores `unlisted`: 0 where such pairs are unknown, and otherwise
    a negative number. `constant` is the cost that no clustering avoids, which arises where a pair
    has separate weights for and against. Where the scores were made from `probabilities`, these
    are kept for the review: each pair's own, or the mean of its repeats.
    """

    kind: ClassVar[str] = "signed"

    sources: Indices
    targets: Indices
    scores: Floats
    unlisted: float = 0.0
    constant: float = 0.0
    probabilities: Floats | None = None

    @property
    def pairs(self) -> Graph:
        """The listed pairs as a graph, without their scores."""
        return Graph(names=self.names, sources=self.sources, targets=self.targets)

    def __str__(self) -> str:
        alike, unlike = int((self.scores > 0).sum()), int((self.scores < 0).sum())
        pairs = f"{counted(len(self.scores), 'scored pair')} ({alike:,} alike, {unlike:,} unlike)"
        return f"{counted(len(self), 'node')} and {pairs}"


def typical_weight(signed: SignedGraph) -> float:
    """The median size of the scores that are not zero."""
    sizes = np.abs(signed.scores[signed.scores != 0])
    return float(np.quantile(sizes, 0.5, method="lower")) if len(sizes) else 1.0
