"""How well an embedding ranks each node's ancestors."""

import math
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.fitting.losses.ranking import Lists
from geomlens.runtime.pacing import timely_blocks
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import Shape, model_rows

# Every node of up to 16,384 is measured.
_MOST_ENTRIES, _LEAST_ROWS, _ENTRIES_PER_BLOCK = 2**28, 500, 2**19


class Ranks(NamedTuple):
    """The measures that `Embedding` documents, with a note on any sampling."""

    mean_average_precision: float
    mean_rank: float
    ancestors_inside: float
    notes: tuple[str, ...]


def rank_ancestors(
    points: Floats, shape: Shape, ancestors: Lists, rng: np.random.Generator, run: Run
) -> Ranks:
    """Rank each node's ancestors among all other nodes by distance. Ties count against."""
    size, everyone = len(points), np.flatnonzero(np.diff(ancestors.starts)).astype(np.int32)
    nodes = rng.permutation(everyone)[: max(_MOST_ENTRIES // size, _LEAST_ROWS)]

    def intruders(part: Indices) -> list[Floats]:
        """For each node and ancestor, nearest first, how many other nodes are no farther."""
        counts = []
        for node, row in zip(part.tolist(), model_rows(points[part], points, shape), strict=True):
            own = ancestors.entries[ancestors.starts[node] : ancestors.starts[node + 1]]
            reaches = np.sort(row[own])
            row[own] = row[node] = np.inf
            rivals = np.sort(row[row <= reaches[-1]])
            counts.append(np.searchsorted(rivals, reaches, side="right").astype(np.float64))
        return counts

    parts = [nodes[part] for part in blocks(len(nodes), max(_ENTRIES_PER_BLOCK // size, 2))]
    counts: list[Floats] = []
    with run.task("Ranking the ancestors") as update:
        for step in timely_blocks(len(parts), 1, 16, run):
            counts += [each for part in run.map(intruders, parts[step]) for each in part]
            update(step.stop / len(parts))
    precisions = np.array([np.mean(1 / (1 + own / np.arange(1, len(own) + 1))) for own in counts])
    notes: tuple[str, ...] = ()
    if len(counts) < len(everyone):
        error = precisions.std(ddof=1) * math.sqrt(1 / len(counts) - 1 / len(everyone))
        notes = (
            f"The ancestors of {len(counts):,} random nodes were ranked. The standard error of the "
            f"mean average precision is {error:.2g}.",
        )
    inside = points[ancestors.entries, 0] < points[ancestors.owners(), 0]
    mean_rank = 1 + float(np.concatenate(counts).mean())
    return Ranks(float(precisions.mean()), mean_rank, float(inside.mean()), notes)
