"""Placing the new rows of an array in an embedding whose names are the numbers of earlier rows."""

from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, issparse, vstack

from geomlens.core.arrays import Floats
from geomlens.core.data import Points
from geomlens.core.errors import warned
from geomlens.core.wording import counted
from geomlens.distances.metrics import Measure
from geomlens.distances.neighbors import neighbor_count
from geomlens.embedding.result import Embedding
from geomlens.paths.graphs import graph_of_pairs
from geomlens.runtime.run import row_blocks

# As `as_graph` links the points of a matrix.
_LINKED_SHARE, _LEAST_LINKED = 0.05, 3


def place_by_features(embedding: Embedding, points: Points, **running: Any) -> Floats:
    """The `points` are the embedded ones and then the new, which are joined as those were."""
    measure, size = Measure(points), len(embedding.names)
    known, new = np.arange(size), np.arange(size, len(points))
    tables = (
        measure.lengths(measure.between(new[part], known)) for part in row_blocks(len(new), size)
    )
    if embedding.measured_against == "direct":
        return np.vstack([place_by_lengths(embedding, table, **running) for table in tables])
    edges = vstack([_nearest(table, neighbor_count(points)) for table in tables])
    return place_by_lengths(embedding, edges, **running)


def place_by_lengths(embedding: Embedding, rows: Any, **running: Any) -> Floats:
    """Dense rows are distances to the earlier ones, with NaN where unknown. Sparse rows are edges.

    A row that has nothing to do with the embedded points gets NaN, as a left-out one does.
    """
    (count, size), known = rows.shape, np.array(embedding.names)
    if not issparse(rows) and embedding.preserve == "links":
        rows = _nearest(rows, min(max(int(np.ceil(_LINKED_SHARE * size)), _LEAST_LINKED), size))
    placed = np.full((count, embedding.coordinates.shape[1]), np.nan)
    new: Any
    tied: Any
    if issparse(rows):
        edges = coo_array(cast("Any", rows))
        kept = np.isin(edges.col, known) & np.isfinite(edges.data)
        tied, owners = np.unique(edges.row[kept], return_inverse=True)
        ends, partners = np.unique(edges.col[kept], return_inverse=True)
        names = (*ends.tolist(), *(size + tied).tolist())
        lengths = None if embedding.measured_against == "hops" else edges.data[kept]
        new = graph_of_pairs(names, partners, len(ends) + owners, lengths)
    else:
        tied = np.flatnonzero(np.isfinite(rows[:, known]).any(axis=1))
        new = pd.DataFrame(rows[np.ix_(tied, known)], size + tied, pd.Index(known.tolist()))
    if len(tied):
        placed[tied] = embedding.transform(new, **running).to_numpy()
    if loose := count - len(tied):
        warned(f"Nothing ties {counted(loose, 'new row')} to the embedded points. Those are NaN.")
    return placed


def _nearest(table: Floats, count: int) -> coo_array:
    """Each row's `count` least entries."""
    columns = np.argpartition(table, count - 1, axis=1)[:, :count].ravel()
    rows = np.arange(len(table)).repeat(count)
    return coo_array((table[rows, columns], (rows, columns)), table.shape)
