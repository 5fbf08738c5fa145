"""The embedding itself: its points and edges in a picture of each factor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Distances, Graph
from geomlens.core.wording import figure
from geomlens.embedding.result import Embedding, internals
from geomlens.report.catalog import Links, catalog_of, edge_links, nearest_links
from geomlens.report.coloring import RING, Coloring, Group, color_scale
from geomlens.report.colors import BLUE, DIVERGING, GRAY, GREEN, INK, PAPER, sampled
from geomlens.report.figures import (
    LABELS,
    MOST_EDGES,
    MOST_POINTS,
    NO_PLACES,
    Figure,
    Section,
    as_text,
    broken_line,
    drawing_of,
    picture_meta,
    thinned,
)
from geomlens.report.flattening import Disk, Plane, flatten
from geomlens.spaces.layouts import model_unit

_MOST_FACTORS = 4
_EDGE_SHADES = 7
# However large the graph, this many of its most curved edges are drawn, of each sign.
_EXTREMES = 100
_NO_PAIRS = np.empty((0, 2), np.int64)
_QUIET = {"hoverinfo": "skip", "showlegend": False}

Trace: TypeAlias = dict[str, Any]


class EdgeColoring(NamedTuple):
    """A signed value for each edge, which is a row of `ends`: places among the embedded names."""

    title: str
    signs: str
    ends: Offsets
    values: Floats

    def extremes(self) -> Offsets:
        order = np.argsort(self.values, kind="stable")[: np.count_nonzero(~np.isnan(self.values))]
        return np.append(order[:_EXTREMES], order[-_EXTREMES:])


class Layers(NamedTuple):
    """What a picture shows beside the points. A `caution` replaces its words on the space."""

    colorings: Sequence[Coloring] = ()
    edge_coloring: EdgeColoring | None = None
    predicted: Offsets = _NO_PAIRS
    caution: str = ""


class _Drawn(NamedTuple):
    """The points on show, by their `places` in the embedding. All else refers to these alone."""

    places: Offsets
    names: list[str]
    ends: Offsets
    layers: Layers


def map_sections(embedding: Embedding, layers: Layers) -> list[Section]:
    """A picture of each factor, with a menu of the colorings."""
    factors, shape, *_ = internals(embedding)
    points = len(embedding.names)
    # The measured edges include the suspect ones, which the embedding has set aside.
    ends = layers.edge_coloring.ends if layers.edge_coloring else _edges_of(embedding)
    drawn = _choose(embedding, ends, layers)
    parts = list(zip(shape.parts(embedding.coordinates), factors, shape.curvatures, strict=True))
    sections = []
    for number, ((columns, _), factor, curvature) in enumerate(parts[:_MOST_FACTORS]):
        picture = flatten(columns[drawn.places], factor)
        if embedding.preserve == "hierarchy" and isinstance(picture, Disk):
            # Shortest paths run together toward the center, and would pass for branch points.
            picture = replace(picture, straight=True)
        title = f"The data in {embedding.space}"
        if len(factors) > 1:
            title += f": factor {number}, {factor}"
        words = [layers.caution or picture.words, *_drawn_in_words(drawn, points, len(ends))]
        if curvature and not layers.caution:
            radius = figure(model_unit(curvature))
            words.append(f"The coordinates were fitted with a radius of {radius}.")
        sections.append(Section(title, " ".join(words), _map(picture, drawn), wide=True))
    figures = [(each.title, each.values) for each in layers.colorings]
    if len(ends):
        figures.insert(0, ("Degree", pd.Series(np.bincount(ends.ravel(), minlength=points))))
    links = _links(embedding, ends, layers.edge_coloring)
    catalog = catalog_of(embedding.names, figures, links, drawn.places)
    return [sections[0]._replace(catalog=catalog), *sections[1:]]


def _choose(embedding: Embedding, ends: Offsets, layers: Layers) -> _Drawn:
    """A sample of the points and edges, which includes those that the page's tables begin with."""
    coloring = layers.edge_coloring
    extremes = coloring.extremes() if coloring else NO_PLACES
    shown = thinned(len(embedding.names), MOST_POINTS, np.append(ends[extremes], layers.predicted))
    place = np.full(len(embedding.names), -1)
    place[shown] = np.arange(len(shown))
    edges = np.flatnonzero(place[ends].min(axis=1) >= 0)
    edges = edges[thinned(len(edges), MOST_EDGES, np.flatnonzero(np.isin(edges, extremes)))]
    own = layers._replace(
        colorings=[each._replace(values=each.values.iloc[shown]) for each in layers.colorings],
        edge_coloring=coloring and coloring._replace(values=coloring.values[edges]),
        predicted=place[layers.predicted],
    )
    names = [str(embedding.names[point]) for point in shown.tolist()]
    return _Drawn(shown, names, place[ends[edges]], own)


def _edges_of(embedding: Embedding) -> Offsets:
    view = internals(embedding).view
    if view is None or not isinstance(view.data, Graph):
        return _NO_PAIRS
    return np.column_stack([view.data.sources, view.data.targets]).astype(np.int64)


def _links(embedding: Embedding, ends: Offsets, coloring: EdgeColoring | None) -> Links | None:
    view = internals(embedding).view
    if view is not None and isinstance(view.data, Distances):
        return nearest_links(view.data.matrix)
    if coloring:
        return edge_links(ends, coloring.values, "curvature")
    return edge_links(ends) if len(ends) else None


def _drawn_in_words(drawn: _Drawn, points: int, edges: int) -> list[str]:
    words = []
    if len(drawn.names) < points:
        words.append(f"A sample of {len(drawn.names):,} of the {points:,} points is shown.")
    if len(drawn.ends) < edges:
        among = ", the most curved among them" if drawn.layers.edge_coloring else ""
        words.append(f"Lines are {len(drawn.ends):,} of the {edges:,} edges{among}.")
    elif edges:
        words.append("Lines are edges.")
    if count := len(drawn.layers.predicted):
        words.append(f"Green lines are the {count:,} likeliest predicted links.")
    return words


def _map(picture: Plane, drawn: _Drawn) -> Figure:
    colorings, edge_coloring, predicted, _ = drawn.layers
    paths = picture.geodesics(drawn.ends)
    opacity = float(np.clip(22 / np.sqrt(len(drawn.ends) + 1), 0.2, 0.8))
    lines = [_lines(picture, paths, GRAY, 0.7) | {"opacity": opacity}]
    if len(predicted):
        lines.append(_lines(picture, picture.geodesics(predicted), GREEN, 1.2))
    dots = _Dots.of(picture, drawn.names)
    choices = [(each.title, dots.colored(each)) for each in colorings]
    choices = choices or [("none", [dots.plain(BLUE, dots.size)])]
    if edge_coloring and np.isfinite(edge_coloring.values).any():
        edges = _colored_edges(picture, paths, dots, drawn.ends, edge_coloring)
        choices.append((edge_coloring.title, [*edges, dots.plain(INK, dots.size / 2)]))
    owners = [None] * len(lines) + [at for at, (_, own) in enumerate(choices) for _ in own]
    traces = [
        trace | {"visible": not number} for number, (_, own) in enumerate(choices) for trace in own
    ]
    buttons = [
        {
            "label": f"Color: {title}",
            "method": "restyle",
            "args": [{"visible": [owner in (None, number) for owner in owners]}],
        }
        for number, title in enumerate(as_text(title for title, _ in choices))
    ]
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1, "bgcolor": PAPER}
    degrees = np.bincount(drawn.ends.ravel(), minlength=len(drawn.names))
    hubs_first = np.argsort(-degrees, kind="stable")
    shrink = picture.shrink if isinstance(picture, Disk) and not picture.straight else None
    return drawing_of(
        [*lines, *traces],
        700,
        updatemenus=[menu] if colorings else [],
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemsizing": "constant"},
        meta=picture_meta(
            picture.kind, drawn.names, picture.across, picture.up, hubs_first, picture.zoom, shrink
        ),
        **picture.layout(),
    )


def _lines(picture: Plane, paths: Sequence[Floats], color: str, width: float) -> Trace:
    style = {"mode": "lines", "line": {"color": color, "width": width}}
    # Lines are most of a page's size, and single precision is finer than any screen.
    return picture.trace(*(broken_line(path.astype(np.float32)) for path in paths)) | style | _QUIET


class _Dots(NamedTuple):
    """The points of a picture: their names, those as Plotly's text, and the labels that fit."""

    picture: Plane
    names: np.ndarray[Any, Any]
    texts: np.ndarray[Any, Any]
    labels: np.ndarray[Any, Any]
    size: float

    @classmethod
    def of(cls, picture: Plane, names: list[str]) -> "_Dots":
        texts = as_text(names)
        labels = np.array(picture.labels(texts), object)
        size = float(np.clip(130 / np.sqrt(len(names)), 4, 10))
        return cls(picture, np.array(names, object), np.array(texts, object), labels, size)

    def plain(self, color: str, size: float) -> Trace:
        settings = {"showlegend": False, "marker": {"color": color, "size": size}}
        return self._trace((np.ones(len(self.names), np.bool_), settings), self.texts)

    def colored(self, coloring: Coloring) -> list[Trace]:
        hover = self.texts + "<br>" + coloring.shown()
        return [self._trace(group, hover) for group in coloring.groups()]

    def _trace(self, group: Group, hover: np.ndarray[Any, Any]) -> Trace:
        members, settings = group
        marker = {"size": self.size, **settings["marker"]}
        if marker.get("symbol") == RING:
            # It shows around a dot in the same place.
            marker["size"] += 3
        return (
            self.picture.trace(self.picture.across[members], self.picture.up[members])
            | LABELS
            | settings
            | {
                "text": self.labels[members].tolist(),
                "customdata": self.names[members].tolist(),
                "hovertext": hover[members].tolist(),
                "hoverinfo": "text",
                "marker": marker,
            }
        )


def _colored_edges(
    picture: Plane, paths: Sequence[Floats], dots: _Dots, ends: Offsets, coloring: EdgeColoring
) -> list[Trace]:
    """Lines in a few shades, since a trace has one color, and a dot on each to point at."""
    known = np.isfinite(coloring.values)
    values = coloring.values[known]
    ends = ends[known]
    scale = color_scale(coloring.title, values, coloring.signs)
    shares = np.clip(0.5 + values / (2 * scale["cmax"] or 1.0), 0, 1)
    shades = np.rint(shares * (_EDGE_SHADES - 1))
    colors = sampled(DIVERGING, _EDGE_SHADES)
    flattest_first = sorted(range(_EDGE_SHADES), key=lambda shade: abs(shade - _EDGE_SHADES // 2))
    lines = [
        _lines(picture, [path[known][shades == shade] for path in paths], colors[shade], 1.4)
        for shade in flattest_first
    ]
    first, second = dots.texts[ends].T
    curvatures = Coloring(coloring.title, pd.Series(values)).shown()
    marks = {
        "mode": "markers",
        "customdata": dots.names[ends].tolist(),
        "hovertext": (first + "<br>" + second + "<br>" + curvatures).tolist(),
        "hoverinfo": "text",
        "showlegend": False,
        "marker": scale | {"size": 3},
    }
    return [*lines, picture.trace(*picture.midpoints(ends)) | marks]
