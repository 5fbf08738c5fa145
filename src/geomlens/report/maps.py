"""The embedding itself: its points and edges in a picture of each factor."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from plotly.colors import sample_colorscale

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Distances, Graph
from geomlens.core.wording import figure
from geomlens.embedding.result import Embedding, internals
from geomlens.report.catalog import Links, catalog_of, edge_links, nearest_links, words_of
from geomlens.report.coloring import Coloring, Group, color_scale
from geomlens.report.figures import (
    BLUE,
    GRAY,
    GREEN,
    INK,
    LABELS,
    MOST_EDGES,
    MOST_POINTS,
    Figure,
    Section,
    as_text,
    broken_line,
    drawing_of,
    pair_marks,
    spaced,
    thinned,
)
from geomlens.report.flattening import Disk, Plane, flatten
from geomlens.spaces.layouts import model_unit

_MOST_FACTORS = 4
_EDGE_SHADES = 7
_NO_PAIRS = np.empty((0, 2), np.int64)
_QUIET = {"hoverinfo": "skip", "showlegend": False}

Trace: TypeAlias = dict[str, Any]


class EdgeColoring(NamedTuple):
    """A signed value for each edge, which is a row of `ends`: places among the embedded names."""

    title: str
    ends: Offsets
    values: Floats


class _Drawn(NamedTuple):
    """The points and edges on show. An edge is a row of `ends`, which are places among `names`."""

    names: list[str]
    ends: Offsets
    colorings: list[Coloring]
    edge_coloring: EdgeColoring | None
    predicted: Offsets


def map_sections(
    embedding: Embedding,
    colorings: list[Coloring],
    edge_coloring: EdgeColoring | None = None,
    predicted: Offsets = _NO_PAIRS,
) -> list[Section]:
    """A picture of each factor, with a menu of the colorings, and any `predicted` links."""
    factors, shape, *_ = internals(embedding)
    # The measured edges include the suspect ones, which the embedding has set aside.
    points, ends = (
        len(embedding.names),
        edge_coloring.ends if edge_coloring else _edges_of(embedding),
    )
    shown = thinned(points, MOST_POINTS)
    place = np.full(points, -1)
    place[shown] = np.arange(len(shown))
    edges = np.flatnonzero(place[ends].min(axis=1) >= 0)
    edges = edges[thinned(len(edges), MOST_EDGES)]
    drawn = _Drawn(
        [str(embedding.names[point]) for point in shown.tolist()],
        place[ends[edges]],
        [each._replace(values=each.values.iloc[shown]) for each in colorings],
        edge_coloring and edge_coloring._replace(values=edge_coloring.values[edges]),
        place[predicted[place[predicted].min(axis=1) >= 0]],
    )
    words = _thinning_words(len(shown), points, len(edges), len(ends))
    if len(drawn.predicted):
        words += f" Green lines are the {len(drawn.predicted):,} likeliest predicted links."
    parts = list(zip(shape.parts(embedding.coordinates), factors, shape.curvatures, strict=True))
    sections = []
    for number, ((columns, _), factor, curvature) in enumerate(parts[:_MOST_FACTORS]):
        picture = flatten(columns[shown], factor)
        title = f"The data in {embedding.space}"
        if len(factors) > 1:
            title += f": factor {number}, {factor}"
        text = picture.words + words
        if curvature:
            text += (
                f" The coordinates were fitted with a radius of {figure(model_unit(curvature))}."
            )
        sections.append(Section(title, text, _map(picture, drawn), wide=True))
    figures = [(each.title, each.values) for each in colorings]
    if len(ends):
        figures.insert(0, ("Degree", pd.Series(np.bincount(ends.ravel(), minlength=points))))
    catalog = catalog_of(embedding.names, figures, _links(embedding, ends, edge_coloring), shown)
    return [sections[0]._replace(catalog=catalog), *sections[1:]]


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


def _thinning_words(shown: int, points: int, lines: int, edges: int) -> str:
    words = f" A random {shown:,} of the {points:,} points are shown." * (shown < points)
    if lines < edges:
        return f"{words} Lines are {lines:,} of the {edges:,} edges."
    return words + " Lines are edges." * bool(edges)


def _map(picture: Plane, drawn: _Drawn) -> Figure:
    paths = picture.geodesics(drawn.ends)
    opacity = float(np.clip(22 / np.sqrt(len(drawn.ends) + 1), 0.2, 0.8))
    lines = [_lines(picture, paths, GRAY, 0.7) | {"opacity": opacity}]
    if len(drawn.predicted):
        lines.append(_lines(picture, picture.geodesics(drawn.predicted), GREEN, 1.2))
    choices = [(each.title, _points(picture, drawn, each)) for each in drawn.colorings]
    choices = choices or [("none", _points(picture, drawn, None))]
    if drawn.edge_coloring and np.isfinite(drawn.edge_coloring.values).any():
        edges = _colored_edges(picture, paths, drawn, drawn.edge_coloring)
        choices.append((drawn.edge_coloring.title, edges))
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
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1, "bgcolor": "white"}
    degrees = np.bincount(drawn.ends.ravel(), minlength=len(drawn.names))
    meta = {
        "names": drawn.names,
        "across": picture.across.round(5).tolist(),
        "up": picture.up.round(5).tolist(),
        # Hubs are labelled first.
        "order": np.argsort(-degrees, kind="stable").tolist(),
        "shrink": picture.shrink if isinstance(picture, Disk) else None,
    }
    return drawing_of(
        [*lines, *traces],
        700,
        updatemenus=[menu] if drawn.colorings else [],
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemsizing": "constant"},
        meta=meta,
        **picture.layout(),
    )


def _lines(picture: Plane, paths: Sequence[Floats], color: str, width: float) -> Trace:
    style = {"mode": "lines", "line": {"color": color, "width": width}}
    return picture.trace(*map(broken_line, paths)) | style | _QUIET


def _points(picture: Plane, drawn: _Drawn, coloring: Coloring | None) -> list[Trace]:
    names, labels = np.array(drawn.names, object), np.array(as_text(drawn.names), object)
    written = np.array(spaced(labels.tolist(), *picture.on_screen()), object)
    hover = labels + "<br>" + np.array(coloring.shown(), object) if coloring else labels
    size = float(np.clip(130 / np.sqrt(len(names)), 4, 10))
    plain: Group = np.ones(len(names), np.bool_), {"showlegend": False, "marker": {"color": BLUE}}
    return [
        picture.trace(picture.across[members].round(5), picture.up[members].round(5))
        | LABELS
        | settings
        | {
            "text": written[members].tolist(),
            "customdata": names[members].tolist(),
            "hovertext": hover[members].tolist(),
            "hoverinfo": "text",
            "marker": {"size": size, **settings["marker"]},
        }
        for members, settings in (coloring.groups() if coloring else [plain])
    ]


def _colored_edges(
    picture: Plane, paths: Sequence[Floats], drawn: _Drawn, coloring: EdgeColoring
) -> list[Trace]:
    """Lines in a few shades, since a trace has one color, and a dot on each to point at."""
    known = np.isfinite(coloring.values)
    values, paths = coloring.values[known], [path[known] for path in paths]
    scale = color_scale(coloring.title, values, signed=True)
    shares = np.clip(0.5 + values / (2 * scale["cmax"] or 1.0), 0, 1)
    shades = np.rint(shares * (_EDGE_SHADES - 1))
    colors = sample_colorscale(scale["colorscale"], _EDGE_SHADES)
    lines = [
        _lines(picture, [path[shades == shade] for path in paths], color, 1.4)
        for shade, color in enumerate(colors)
    ]
    dots = pair_marks(*np.array(drawn.names, object)[drawn.ends[known].T])
    pairs = zip(dots["hovertext"], words_of(pd.Series(values)), strict=True)
    dots |= {"hovertext": [f"{pair}<br>{coloring.title}: {value}" for pair, value in pairs]}
    dots |= {"hoverinfo": "text", "showlegend": False, "marker": scale | {"size": 3}}
    middles = [middle.round(5) for middle in picture.midpoints(drawn.ends[known])]
    (points,) = _points(picture, drawn, None)
    points["marker"] = {"color": INK, "size": points["marker"]["size"] / 2}
    return [*lines, picture.trace(*middles) | dots, points]
