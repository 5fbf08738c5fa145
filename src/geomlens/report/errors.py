"""An embedding's distances against the given ones."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.distances.quality import error_words
from geomlens.embedding.keep_order import as_distances
from geomlens.embedding.result import Embedding, internals
from geomlens.report.colors import BLUE
from geomlens.report.figures import (
    Section,
    axis,
    diagonal,
    figure_of,
    pair_marks,
    thinned,
)
from geomlens.runtime.run import Run, row_blocks

_MOST_SOURCES, _FEWEST_SOURCES, _MOST_ENTRIES = 300, 16, 2**22
_MOST_PAIRS = 2500


class Errors(NamedTuple):
    """Each point's mean relative error, and a sample of pairs with both their distances."""

    by_point: Floats
    pairs: Offsets
    given: Floats
    embedded: Floats


def sample_errors(embedding: Embedding) -> Errors | None:
    """The errors from some points to all, or None for an embedding loaded without its data."""
    view, points = internals(embedding).view, len(embedding.names)
    if view is None:
        return None
    count = min(max(_MOST_ENTRIES // points, _FEWEST_SOURCES), _MOST_SOURCES)
    sources = thinned(points, count).astype(np.int32)
    with Run() as run:
        given = np.vstack([view.measured_rows(sources[b], run) for b in row_blocks(count, points)])
    embedded, counts = internals(embedding).rows(sources), given > 0
    curve = embedding.disparities
    wanted = given if curve is None else as_distances(given, curve).clip(1e-300)
    errors = np.abs(np.divide(embedded, wanted, out=np.ones_like(given), where=counts) - 1)
    seen = counts.sum(axis=0)
    by_point = np.divide(errors.sum(axis=0), seen, out=np.full(points, np.nan), where=seen > 0)
    places = np.flatnonzero(counts)
    rows, columns = np.divmod(places[thinned(len(places), _MOST_PAIRS)], points)
    pairs = np.column_stack([sources[rows], columns])
    return Errors(by_point, pairs, given[rows, columns], embedded[rows, columns])


def error_section(embedding: Embedding, errors: Errors) -> Section:
    names, top = embedding.names, float(errors.given.max(initial=0.0))
    pairs = pair_marks(*([names[end] for end in ends] for ends in errors.pairs.T.tolist()))
    marks = {"color": BLUE, "size": 4, "opacity": 0.35}
    dots = {"x": errors.given, "y": errors.embedded, "marker": marks}
    view = internals(embedding).view
    is_graph = view is not None and view.basis != "direct"
    across = axis("Given: the shortest path" if is_graph else "Given")
    title, line = "Embedded against given distances", diagonal(top)
    finding = f"Distances are {error_words(embedding)}."
    if embedding.preserve == "neighbors":
        finding = "This fit keeps neighbors, so do not read distances from its picture."
    if (curve := embedding.disparities) is not None:
        title = "Shepard plot"
        line |= {"x": curve["given"].to_numpy(), "y": curve["embedded"].to_numpy()}
        finding = f"Only their order was fitted, with a stress of {embedding.stress:.3f}."
    return Section(
        title,
        f"Each dot is a random pair, and a perfect fit puts all on the line. {finding}",
        figure_of([line, dots | pairs], xaxis=across, yaxis=axis("Embedded"), showlegend=False),
    )
