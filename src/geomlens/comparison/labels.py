"""Labels for some of the nodes, and how well nearness predicts them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Data, Names, Points, attributes_of, name_index
from geomlens.core.errors import InputError, warned
from geomlens.core.names import places_of
from geomlens.core.options import option
from geomlens.core.wording import counted
from geomlens.io.attributes import read_attributes
from geomlens.runtime.run import row_blocks

LEAST_POINTS = 10
_MOST_SCORED = 5000
_MOST_VOTERS = 10


class Labels(NamedTuple):
    """Some `nodes`, and their `classes` as numbers from 0."""

    nodes: Indices
    classes: Indices

    @property
    def voters(self) -> int:
        """How many neighbors vote. A class of the usual size must be able to outvote the rest."""
        return int(np.clip(len(self.nodes) // (2 * self.classes.max() + 2), 1, _MOST_VOTERS))

    @property
    def guess(self) -> float:
        """The accuracy of always answering the commonest class."""
        return float(np.bincount(self.classes).max() / len(self.classes))

    def hits(self, rows: Callable[[slice], Floats]) -> Floats:
        """1 for each node whose nearest others vote for its class. `rows` are among the nodes."""
        size, count = len(self.nodes), self.voters
        hits = np.empty(size)
        for block in row_blocks(size, size):
            distances, own = rows(block), np.arange(size)[block]
            distances[np.arange(len(own)), own] = np.inf
            nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
            order = np.take_along_axis(distances, nearest, 1).argsort(axis=1, kind="stable")
            votes = self.classes[np.take_along_axis(nearest, order, 1)]
            # The first of the commonest votes is the nearest, which settles a tie.
            winners = (votes[:, :, None] == votes[:, None]).sum(axis=2).argmax(axis=1)
            hits[block] = votes[np.arange(len(own)), winners] == self.classes[block]
        return hits


def apart_from_labels(data: Data, labels: Any) -> tuple[Data, Any]:
    """Take a column of numbered classes out of the coordinates, so that no fit sees it."""
    titles = list(data.columns or ()) if isinstance(data, Points) else []
    if not isinstance(labels, str) or labels not in titles:
        return data, labels
    assert isinstance(data, Points)
    if len(titles) == 1:
        raise InputError(f"The points have no coordinates but {labels!r}, which holds the labels.")
    place = titles.index(labels)
    titles.remove(labels)
    others = replace(
        data,
        coordinates=np.delete(data.coordinates, place, axis=1),
        columns=tuple(titles),
        notes=(*data.notes, f"Took column {labels!r} as the labels, and not as a coordinate."),
    )
    return others, data.coordinates[:, place]


def read_labels(
    labels: Any, data: Data, names: Names, rng: np.random.Generator
) -> tuple[Labels, list[str]]:
    """The labels of these `names` of the data, and notes."""
    given = _as_series(labels, data).dropna()
    if given.index.has_duplicates:
        twice = given.index[given.index.duplicated()][0]
        raise InputError(f"The labels list {twice!r} twice. Keep one.")
    notes = []
    if len(strangers := given.index[places_of(given.index, data.names) < 0]):
        count = counted(len(strangers), "label")
        notes.append(f"The data has no node for {count}, such as that of {strangers[0]!r}.")
    places = places_of(given.index, names)
    # In random order, so that the order of the input settles no tie between equal distances.
    kept = rng.permutation(np.flatnonzero(places >= 0))
    if len(kept) > _MOST_SCORED:
        notes.append(f"{_MOST_SCORED:,} of the {len(kept):,} labels were scored.")
    kept = kept[:_MOST_SCORED]
    classes, kinds = pd.factorize(given.iloc[kept])
    if len(kept) < LEAST_POINTS or not 2 <= len(kinds) <= len(kept) / 2:
        raise InputError(
            f"The labels give {counted(len(kinds), 'value')} to {counted(len(kept), 'node')} of "
            f"the largest component. It takes {LEAST_POINTS} nodes, in two or more classes with "
            "several nodes each. Put the names in the first column, or the index."
        )
    if len(strangers):
        warned(notes[0])
    return Labels(places[kept].astype(np.int32), classes.astype(np.int32)), notes


def _as_series(labels: Any, data: Data) -> "pd.Series[Any]":
    attributes = attributes_of(data)
    if isinstance(labels, str) and attributes is not None and labels in attributes.columns:
        return attributes[labels].set_axis(name_index(data.names))
    if isinstance(labels, str | os.PathLike):
        labels = read_attributes(labels)
    if isinstance(labels, pd.DataFrame):
        if labels.shape[1] == 2 and isinstance(labels.index, pd.RangeIndex):
            return pd.Series(labels.iloc[:, 1].to_numpy(), labels.iloc[:, 0].to_numpy())
        if labels.shape[1] != 1:
            raise InputError(
                f"The labels have {labels.shape[1]} columns beside the names. Keep one."
            )
        return labels.iloc[:, 0]
    if isinstance(labels, pd.Series):
        return labels
    if isinstance(labels, Mapping):
        return pd.Series(list(labels.values()), name_index(tuple(labels)), dtype=object)
    if np.ndim(labels) != 1 or len(labels) != len(data):
        raise InputError(
            f"{option('labels')} must map names to classes, or have one entry for each of the "
            f"{len(data):,} names."
        )
    return pd.Series(list(labels), name_index(data.names), dtype=object)
