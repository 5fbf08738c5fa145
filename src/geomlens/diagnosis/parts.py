"""Data in several components: which of them the verdict weighs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geomlens.core.data import Data, Distances, Graph, Points
from geomlens.diagnosis.reading import THRESHOLDS
from geomlens.distances.components import is_one_place, labels_of, part_of

# With the nodes in order of their components' sizes, those at these ranks choose the components.
# So one that holds a tenth of the nodes is never missed, and many small ones have their say too.
_RANKS = np.arange(1, 10) / 10


class Parts(NamedTuple):
    """The components to examine beside the largest, and the number of all.

    `share` is that of the nodes whose components are large enough to have a geometry.
    """

    others: tuple[Graph | Distances, ...] = ()
    total: int = 1
    share: float = 1.0


def parts_to_weigh(data: Data) -> Parts:
    if isinstance(data, Points):
        return Parts()
    labels = labels_of(data)
    sizes = np.bincount(labels)
    is_large = sizes >= THRESHOLDS.least_points
    chosen = np.unique(np.searchsorted(np.cumsum(sizes), _RANKS * len(data), side="right"))
    drawn = (part_of(data, labels == label) for label in chosen if label and is_large[label])
    others = tuple(replace(part, notes=()) for part in drawn if not is_one_place(part))
    # A node without any distance says nothing for a geometry, or against it.
    return Parts(others, len(sizes), float(sizes[is_large].sum() / sizes[sizes > 1].sum()))
