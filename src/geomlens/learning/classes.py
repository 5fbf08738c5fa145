"""Class labels, and random pairs within and between classes."""

from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.arrays import Offsets
from geomlens.core.data import Points
from geomlens.core.errors import InputError
from geomlens.core.wording import counted
from geomlens.learning.itml import pair_keys


def class_numbers(points: Points, classes: Any) -> tuple[Offsets, tuple[str, ...]]:
    """Each point's class from 0 up, or -1 where it has none, and notes."""
    if isinstance(classes, str):
        columns = [] if points.attributes is None else list(points.attributes.columns)
        if points.attributes is None or classes not in columns:
            known = ", ".join(map(str, columns)) or "none"
            raise InputError(f"There is no column of labels named {classes}. There are: {known}.")
        classes = points.attributes[classes]
    labels = np.asarray(classes, object)
    if labels.shape != (len(points),):
        raise InputError(f"classes must have one label for each of the {len(points):,} points.")
    numbers = pd.factorize(pd.Series(labels).replace("", None))[0].astype(np.int64)
    sizes = np.bincount(numbers[numbers >= 0])
    if len(sizes) < 2 or sizes.max() < 2:
        raise InputError("Learning needs two or more classes, of which one has two or more points.")
    notes = points.notes
    if unlabeled := int((numbers < 0).sum()):
        notes += (f"No pair holds any of the {counted(unlabeled, 'point')} without a class.",)
    return numbers, notes


def class_pairs(numbers: Offsets, columns: int, generator: np.random.Generator) -> Offsets:
    """The keys of as many pairs within classes as between them, drawn without listing all pairs."""
    members = np.argsort(numbers, kind="stable")[np.count_nonzero(numbers < 0) :]
    sizes = np.bincount(numbers[members])
    first = generator.integers(len(members), size=1000 + 50 * max(columns, len(sizes)))
    own = numbers[members[first]]
    size, start = sizes[own], (np.cumsum(sizes) - sizes)[own]
    within = start + generator.integers(size)
    between = generator.integers(len(members) - size)
    between += np.where(between >= start, size, 0)
    return np.union1d(
        pair_keys(members[first], members[within], False, len(numbers)),
        pair_keys(members[first], members[between], True, len(numbers)),
    )
