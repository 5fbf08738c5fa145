"""What the page says of a name that the reader selects: its figures and its neighbors."""

from collections.abc import Container, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Names, name_index
from geomlens.core.wording import figure
from geomlens.runtime.run import row_blocks

#: Past these sizes the page would be slow to open, and lists only what it draws.
MOST_NAMES, _MOST_LINKS = 100_000, 400_000
_NEAREST = 8


class Links(NamedTuple):
    """Arcs from `sources` to `targets`, by their places among the names, and a value for each."""

    title: str
    sources: Offsets
    targets: Offsets
    values: Floats | None = None


def ends_among(names: Names, pairs: pd.DataFrame) -> Offsets:
    """The places of each pair's source and target among the names, or -1."""
    index = name_index(names)
    ends = [
        index.get_indexer(name_index(tuple(pairs[end].tolist()))) for end in ("source", "target")
    ]
    return np.column_stack(ends)


def edge_links(ends: Offsets, values: Floats | None = None, measure: str = "") -> Links:
    """Both directions of each row of `ends`, with the `values` of a named `measure`."""
    title = "Neighbors" if values is None else f"Neighbors, with the edge's {measure}"
    both = None if values is None else np.tile(values, 2)
    return Links(title, ends.T.ravel(), ends.T[::-1].ravel(), both)


def nearest_links(matrix: Floats) -> Links:
    """Each point's nearest others, by the known distances."""
    size, count = len(matrix), min(_NEAREST, len(matrix) - 1)
    targets = np.empty((size, count), np.int64)
    for block in row_blocks(size, size):
        rows = matrix[block].copy()
        np.fill_diagonal(rows[:, block], np.nan)
        targets[block] = np.argpartition(rows, count - 1, axis=1)[:, :count]
    sources, ends = np.repeat(np.arange(size), count), targets.ravel()
    values = matrix[sources, ends]
    kept = ~np.isnan(values) & (sources != ends)
    return Links("Nearest, with the given distance", sources[kept], ends[kept], values[kept])


def catalog_of(
    names: Iterable[object],
    figures: Iterable[tuple[str, "pd.Series[Any]"]],
    links: Links | None = None,
    drawn: Offsets | None = None,
) -> dict[str, Any]:
    """The page's catalog. If it would be too large, it holds only the points that are `drawn`."""
    texts = np.array([str(name) for name in names], object)
    kept = np.arange(len(texts))
    if len(texts) > MOST_NAMES or (links and len(links.sources) > _MOST_LINKS):
        kept = kept[:MOST_NAMES] if drawn is None else drawn
    return {
        "names": texts[kept].tolist(),
        "figures": [(title, words_of(values.iloc[kept])) for title, values in figures],
        "neighbors": links and _neighbor_lists(links, kept, len(texts)),
    }


def tally_catalog(
    names: Names, title: str, pairs: pd.DataFrame, many: Container[Hashable] = ()
) -> dict[str, Any]:
    """In how many of the `pairs` each name is, unless it is known to be in `many`."""
    ends = ends_among(names, pairs)
    counts = np.bincount(ends[ends >= 0], minlength=len(names)).tolist()
    tally = [
        "many" if name in many else count or "none"
        for name, count in zip(names, counts, strict=True)
    ]
    return catalog_of(names, [(title, pd.Series(tally, dtype=object))])


def words_of(values: "pd.Series[Any]") -> list[str]:
    """Each value for people to read. Whole numbers, which may be years or ids, stay as typed."""

    def word(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else figure(value)

    if values.dtype in (np.float64, np.int64):
        # Many values are the same, and each is worded once.
        codes, distinct = pd.factorize(values)
        worded = np.array([*map(word, distinct.tolist()), "no value"], object)
        words: list[str] = worded[codes].tolist()
        return words
    pairs = zip(values, values.isna(), strict=True)
    return ["no value" if missing else word(value) for value, missing in pairs]


def _neighbor_lists(links: Links, kept: Offsets, size: int) -> dict[str, Any] | None:
    place = np.full(size, -1)
    place[kept] = np.arange(len(kept))
    sources, targets = place[links.sources], place[links.targets]
    arcs = np.flatnonzero((sources >= 0) & (targets >= 0))
    if len(arcs) > _MOST_LINKS:
        return None
    arcs = arcs[
        np.lexsort(((targets if links.values is None else links.values)[arcs], sources[arcs]))
    ]
    return {
        "title": links.title + " (only those on this page)" * (len(kept) < size),
        "starts": np.searchsorted(sources[arcs], np.arange(len(kept) + 1)).tolist(),
        "ends": targets[arcs].tolist(),
        "values": None if links.values is None else words_of(pd.Series(links.values[arcs])),
    }
