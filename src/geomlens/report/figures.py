"""What all figures share. They are Plotly's plain dictionaries until a user asks for one."""

import html
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets

Figure: TypeAlias = dict[str, Any]

# Okabe and Ito's colors, which stay apart for color-blind readers, and three more.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#b8a900", "#332288", "#882255", "#44aa99"),
)
BLUE, ORANGE, GREEN = PALETTE[:3]
NEGATIVE, POSITIVE = "#2166ac", "#b2182b"
INK, GRAY, FAINT = "#1f2933", "#9aa5b1", "#e4e7eb"
#: A browser draws this many marks without a pause.
MOST_POINTS, MOST_EDGES = 5000, 6000
LABELS = {
    "mode": "markers+text",
    "textposition": "top center",
    "textfont": {"size": 11, "color": "#52606d"},
}
LETTER_PIXELS = 7
_MOST_LABELED_POINTS, _PICTURE_PIXELS = 120, 520


class Section(NamedTuple):
    """A part of the page. Its `text` is plain, and says how to read the figure or the table.

    The page holds the first `most_rows` of a table, and the first `catalog` that any section has.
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


def pair_marks(sources: Iterable[object], targets: Iterable[object]) -> dict[str, Any]:
    """Settings for dots that stand for pairs. On the page, a click selects a dot's names."""
    pairs = [[str(source), str(target)] for source, target in zip(sources, targets, strict=True)]
    hover = as_text(map(" - ".join, pairs))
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


def thinned(count: int, most: int) -> Offsets:
    """All places up to `count`, or the same random `most` of them each time, in order."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title}, "gridcolor": FAINT, "zeroline": False, **settings}


def figure_of(traces: list[dict[str, Any]], height: int = 340, **layout: Any) -> Figure:
    shared = {
        "height": height,
        "margin": {"l": 64, "r": 16, "t": 36, "b": 48},
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "colorway": PALETTE,
        "dragmode": "zoom",
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": GRAY, "font": {"color": INK}},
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


def broken_line(paths: np.ndarray[Any, Any], decimals: int | None = 5) -> np.ndarray[Any, Any]:
    """One coordinate of several paths, a row each, as one line with gaps."""
    line = np.column_stack([paths, np.full(len(paths), np.nan)]).ravel()
    return line if decimals is None else line.round(decimals)


def diagonal(top: float) -> dict[str, Any]:
    """The line on which both axes agree."""
    line = {"color": GRAY, "width": 1}
    return {"x": [0, top], "y": [0, top], "mode": "lines", "line": line, "hoverinfo": "skip"}
