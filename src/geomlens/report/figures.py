"""What all figures share. They are Plotly's plain dictionaries until a user asks for one."""

import html
import math
import textwrap
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.report.colors import FAINT, GRAY, INK, MUTED, PALETTE, PAPER

Figure: TypeAlias = dict[str, Any]

#: A browser draws this many marks without a pause.
MOST_POINTS, MOST_EDGES = 5000, 6000
LABELS = {
    "mode": "markers+text",
    "textposition": "top center",
    "textfont": {"size": 11, "color": MUTED},
}
LETTER_PIXELS = 7
NO_PLACES = np.empty(0, np.int64)
_MOST_LABELED_POINTS = 120
_PICTURE_PIXELS = 520
# A line of this many letters fits on a phone.
_LINE_LETTERS = 36
_MOST_DECADE_TICKS = 4
_MOST_COUNT_TICKS = 10


class Section(NamedTuple):
    """A part of the page. Its `text` is plain, and says how to read the figure or the table.

    The page holds the first `most_rows` of a table. A `catalog` has what it says of selected names.
    """

    title: str
    text: str
    figure: Figure | None = None
    table: pd.DataFrame | None = None
    wide: bool = False
    most_rows: int = 1000
    catalog: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()


def as_text(values: Iterable[object]) -> list[str]:
    """Text that Plotly shows as it is, and does not read as its own HTML or templates."""
    return [html.escape(str(value), quote=False).replace("%{", "&#37;{") for value in values]


def wrapped(label: str) -> str:
    """As `as_text`, on as many lines as a narrow figure needs."""
    return "<br>".join(as_text(textwrap.wrap(label, _LINE_LETTERS)))


def pair_marks(sources: Iterable[object], targets: Iterable[object]) -> dict[str, Any]:
    """Settings for dots that stand for pairs. On the page, a click selects a dot's names."""
    pairs = [[str(source), str(target)] for source, target in zip(sources, targets, strict=True)]
    hover = list(map("<br>".join, map(as_text, pairs)))
    return {"mode": "markers", "customdata": pairs, "hovertext": hover, "hoverinfo": "text+x+y"}


def spaced(labels: list[str], across: Floats, up: Floats) -> list[str]:
    """The labels, with those blank that would cover an earlier one. Large pictures get none.

    These are for `plot()`. The page chooses its own at each zoom.
    """
    kept = [""] * len(labels)
    if len(labels) > _MOST_LABELED_POINTS:
        return kept
    pixels = _PICTURE_PIXELS / (max(np.ptp(across), np.ptp(up)) or 1.0)
    widths = np.array([LETTER_PIXELS * len(label) for label in labels])
    placed = np.zeros(len(labels), np.bool_)
    for at, label in enumerate(labels):
        beside = np.abs(across - across[at]) * pixels < (widths + widths[at]) / 2
        if not (placed & beside & (np.abs(up - up[at]) * pixels < 2 * LETTER_PIXELS)).any():
            placed[at], kept[at] = True, label
    return kept


def thinned(count: int, most: int, kept: Offsets = NO_PLACES) -> Offsets:
    """Up to `most` of `count` places, in order: the `kept`, and random others that never change."""
    if count <= most:
        return np.arange(count)
    random = np.random.default_rng(0).choice(count, most, replace=False)
    return np.sort(pd.unique(np.append(kept, random))[:most])


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title}, "gridcolor": FAINT, "zeroline": False, **settings}


def count_axis(title: str, count: int) -> dict[str, Any]:
    """An axis of `count` whole numbers, which has no ticks between them."""
    return axis(title, dtick=1) if count <= _MOST_COUNT_TICKS else axis(title)


def log_axis(title: str, values: Floats) -> dict[str, Any]:
    """An axis with few ticks. Plotly's own, which it puts at every digit, would overlap."""
    decades = math.log10(values.max() / values.min())
    step = math.ceil(decades / _MOST_DECADE_TICKS) if decades > 1.5 else "D2"
    return axis(title, type="log", dtick=step, tickformat=",~g", automargin=True)


def figure_of(traces: list[dict[str, Any]], height: int = 340, **layout: Any) -> Figure:
    shared = {
        "height": height,
        "margin": {"l": 64, "r": 16, "t": 36, "b": 48},
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "colorway": PALETTE,
        "dragmode": "zoom",
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": PAPER, "bordercolor": GRAY, "font": {"color": INK}},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": shared | layout}


def drawing_of(traces: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    """A figure without axes, in which a unit is equally long in both directions."""
    shared = {
        "xaxis": {"visible": False},
        "yaxis": {"visible": False, "scaleanchor": "x"},
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
    }
    return figure_of(traces, height, **shared | layout)


def broken_line(paths: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """One coordinate of several paths, a row each, as one line with gaps."""
    return np.column_stack([paths, np.full(len(paths), np.nan, paths.dtype)]).ravel()


def picture_meta(
    kind: str,
    names: list[str],
    across: Floats,
    up: Floats,
    order: Offsets,
    zoom: float = 1.0,
    shrink: float | None = None,
) -> dict[str, Any]:
    """What the page needs to move a picture, to mark its points, and to label them in `order`."""
    return {
        "kind": kind,
        "names": names,
        "across": across,
        "up": up,
        "order": order,
        "zoom": zoom,
        "shrink": shrink,
    }


def diagonal(top: float) -> dict[str, Any]:
    """The line on which both axes agree."""
    line = {"color": GRAY, "width": 1}
    return {"x": [0, top], "y": [0, top], "mode": "lines", "line": line, "hoverinfo": "skip"}
