"""A tree with a row for each point, so that every name can be read."""

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.distances.tree import Tree, branches_of
from geomlens.distances.tree_paths import top_down
from geomlens.report.figures import (
    BLUE,
    GRAY,
    LABELS,
    LETTER_PIXELS,
    MOST_POINTS,
    Section,
    as_text,
    axis,
    broken_line,
    figure_of,
    thinned,
)

_ROW_PIXELS, _MOST_NAME_PIXELS = 15, 400
_MARGIN = {"l": 8, "t": 48, "b": 8}


def tree_section(tree: Tree, text: str) -> Section:
    shown = thinned(len(tree), MOST_POINTS)
    drawn, depths, rows = _laid_out(tree, shown)
    above = tree.parents[drawn]
    # Each edge goes down from its parent, and then across by its length.
    edges = {
        "x": broken_line(np.column_stack([depths[above], depths[above], depths[drawn]]), None),
        "y": broken_line(np.column_stack([rows[above], rows[drawn], rows[drawn]])),
        "mode": "lines",
        "line": {"color": GRAY, "width": 1},
        "hoverinfo": "skip",
    }
    shown = shown[np.argsort(rows[shown])]
    names = [str(tree.names[point]) for point in shown.tolist()]
    points = LABELS | {
        "x": depths[shown],
        "y": rows[shown],
        "text": as_text(names),
        "textposition": "middle right",
        "customdata": names,
        "cliponaxis": False,
        "marker": {"color": BLUE, "size": 6},
        "hoverinfo": "text+x",
    }
    room = min(LETTER_PIXELS * (max(map(len, names)) + 2), _MOST_NAME_PIXELS)
    span = (float(depths[shown].max()) or 1.0) * np.array([-0.01, 1.01])
    figure = figure_of(
        [edges, points],
        _ROW_PIXELS * len(shown) + _MARGIN["t"] + _MARGIN["b"],
        xaxis=axis("Distance from the root", side="top", fixedrange=True, range=span.tolist()),
        yaxis={"visible": False, "fixedrange": True, "range": [len(shown) - 0.5, -0.5]},
        margin=_MARGIN | {"r": room},
        showlegend=False,
        meta={"names": names, "row_pixels": _ROW_PIXELS},
    )
    text += " The distance between two points is the sum of the horizontal lines between them."
    if len(shown) < len(tree):
        text += f" A random {len(shown):,} of the {len(tree):,} points are shown."
    return Section("The tree", text, figure, wide=True)


def _laid_out(tree: Tree, shown: Offsets) -> tuple[list[int], Floats, Floats]:
    """The nodes that lead to a shown point, and every node's depth and row.

    A point that is an inner node has the row above its subtrees, which come smallest first.
    """
    parents, order = tree.parents.tolist(), top_down(branches_of(tree)).tolist()
    own = np.bincount(shown, minlength=len(parents)).tolist()
    counts, levels, depths = own.copy(), [0] * len(parents), np.zeros(len(parents))
    for node in order[:0:-1]:
        counts[parents[node]] += counts[node]
    for node in order[1:]:
        levels[node] = levels[parents[node]] + 1
        depths[node] = depths[parents[node]] + tree.lengths[node]
    drawn = sorted((n for n in order[1:] if counts[n]), key=lambda n: (levels[n], counts[n]))
    first, free = [0] * len(parents), own.copy()
    children: dict[int, list[int]] = {}
    for node in drawn:
        first[node] = free[parents[node]]
        free[node] += first[node]
        free[parents[node]] += counts[node]
        children.setdefault(parents[node], []).append(node)
    rows = np.array(first, np.float64)
    for node, below in reversed(children.items()):
        if not own[node]:
            rows[node] = (rows[below[0]] + rows[below[-1]]) / 2
    return drawn, depths, rows
