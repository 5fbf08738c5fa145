"""The embedding itself, and its distances against the given ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.data import Graph
from geomlens.core.wording import percent
from geomlens.embedding.result import Embedding, internals
from geomlens.report.coloring import Coloring
from geomlens.report.figures import (
    BLUE,
    GRAY,
    INK,
    LABELS,
    MOST_EDGES,
    MOST_POINTS,
    Section,
    as_text,
    axis,
    broken_line,
    diagonal,
    drawing_of,
    figure_of,
    spaced,
    thinned,
)
from geomlens.report.flattening import Plane, flatten
from geomlens.runtime.run import Run, row_blocks

_MOST_SOURCES, _FEWEST_SOURCES, _MOST_ENTRIES = 300, 16, 2**22
_MOST_PAIRS = 2500
_MOST_FACTORS = 4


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
        given = np.vstack([view.known_rows(sources[b], run) for b in row_blocks(count, points)])
    embedded, counts = internals(embedding).rows(sources), given > 0
    errors = np.abs(np.divide(embedded, given, out=np.ones_like(given), where=counts) - 1)
    seen = counts.sum(axis=0)
    by_point = np.divide(errors.sum(axis=0), seen, out=np.full(points, np.nan), where=seen > 0)
    places = np.flatnonzero(counts)
    rows, columns = np.divmod(places[thinned(len(places), _MOST_PAIRS)], points)
    pairs = np.column_stack([sources[rows], columns])
    return Errors(by_point, pairs, given[rows, columns], embedded[rows, columns])


def map_sections(
    embedding: Embedding, colorings: list[Coloring], errors: Errors | None
) -> list[Section]:
    """A picture of each factor, with a menu of the colorings."""
    if errors:
        colorings = [*colorings, Coloring("Error, %", pd.Series(100 * errors.by_point))]
    points = len(embedding.names)
    shown = thinned(points, MOST_POINTS)
    edges, words = _edges(embedding, shown)
    if len(shown) < points:
        words = f" A random {len(shown):,} of the {points:,} points are shown.{words}"
    names = [str(embedding.names[point]) for point in shown.tolist()]
    colorings = [each._replace(values=each.values.iloc[shown]) for each in colorings]
    factors, shape, *_ = internals(embedding)
    parts = zip(shape.parts(embedding.coordinates), factors, strict=True)
    sections = []
    for number, ((columns, _), factor) in enumerate(list(parts)[:_MOST_FACTORS]):
        picture = flatten(columns[shown], factor)
        title = f"The data in {embedding.space}"
        if len(factors) > 1:
            title += f": factor {number}, {factor}"
        figure = _map(picture, names, edges, colorings)
        sections.append(Section(title, picture.words + words, figure, wide=True))
    return sections


def _edges(embedding: Embedding, shown: Offsets) -> tuple[Offsets, str]:
    """The edges among the shown points, by their places there, and words on any thinning."""
    view = internals(embedding).view
    graph = view and view.data
    if not isinstance(graph, Graph):
        return np.empty((0, 2), np.int64), ""
    place = np.full(len(graph), -1)
    place[shown] = np.arange(len(shown))
    ends = np.column_stack([place[graph.sources], place[graph.targets]])
    ends = ends[ends.min(axis=1) >= 0]
    ends = ends[thinned(len(ends), MOST_EDGES)]
    if len(ends) == len(graph.sources):
        return ends, " Lines are edges."
    return ends, f" Lines are {len(ends):,} of the {len(graph.sources):,} edges."


def _map(
    picture: Plane, names: list[str], edges: Offsets, colorings: list[Coloring]
) -> dict[str, Any]:
    across, up, labels = (
        picture.across.round(5),
        picture.up.round(5),
        np.array(as_text(names), object),
    )
    written = np.array(spaced(labels.tolist(), *picture.on_screen()), object)
    quiet = {"hoverinfo": "skip", "showlegend": False}
    opacity = float(np.clip(22 / np.sqrt(len(edges) + 1), 0.2, 0.8))
    lines = {"mode": "lines", "line": {"color": GRAY, "width": 0.7}, "opacity": opacity, **quiet}
    traces = [picture.trace(*map(broken_line, picture.geodesics(edges))) | lines]
    owners: list[int | None] = [None]
    size = float(np.clip(130 / np.sqrt(len(names)), 4, 10))
    choices: Sequence[Coloring | None] = colorings if colorings else (None,)
    for number, coloring in enumerate(choices):
        plain: list[tuple[Flags, dict[str, Any]]] = [
            (np.ones(len(names), np.bool_), {"showlegend": False, "marker": {"color": BLUE}})
        ]
        hover = labels + "<br>" + np.array(coloring.shown(), object) if coloring else labels
        for members, settings in coloring.groups() if coloring else plain:
            marks: dict[str, Any] = {
                **LABELS,
                "text": written[members].tolist(),
                "hoverinfo": "text",
            }
            marks["hovertext"] = hover[members].tolist()
            marks |= {**settings, "marker": {"size": size, **settings["marker"]}}
            traces.append(
                picture.trace(across[members], up[members]) | marks | {"visible": not number}
            )
            owners.append(number)
    # The page's search box moves this last trace to the points that it finds.
    ring = {"size": 18, "symbol": "circle-open", "color": INK, "line": {"width": 2.5}}
    found = {"mode": "markers+text", "marker": ring, "textposition": "top center", **quiet}
    traces.append(picture.trace([], []) | found)
    buttons = [
        {
            "label": f"Color: {title}",
            "method": "restyle",
            "args": [{"visible": [owner in (None, number) for owner in (*owners, None)]}],
        }
        for number, title in enumerate(as_text(each.title for each in colorings))
    ]
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1, "bgcolor": "white"}
    return drawing_of(
        traces,
        660,
        updatemenus=[menu] if buttons else [],
        legend={"x": 1, "y": 0.5, "itemsizing": "constant"},
        meta={"names": names, "across": across.tolist(), "up": up.tolist()},
        **picture.layout(),
    )


def error_section(embedding: Embedding, errors: Errors) -> Section:
    names, top = embedding.names, float(errors.given.max(initial=0.0))
    hover = as_text(f"{names[first]} - {names[second]}" for first, second in errors.pairs.tolist())
    marks = {"color": BLUE, "size": 4, "opacity": 0.35}
    dots = {"x": errors.given, "y": errors.embedded, "mode": "markers", "marker": marks}
    traces = [diagonal(top), dots | {"hovertext": hover, "hoverinfo": "text+x+y"}]
    view = internals(embedding).view
    is_graph = view is not None and isinstance(view.data, Graph)
    across = axis("Given: the shortest path" if is_graph else "Given")
    return Section(
        "Embedded against given distances",
        "Each dot is a random pair, and a perfect fit puts all on the line. "
        f"Over all pairs the error is {percent(embedding.distortion)} on average.",
        figure_of(traces, xaxis=across, yaxis=axis("Embedded"), showlegend=False),
    )
