"""A tree with a row for each point, so that every name can be read."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.distances.components import covering
from geomlens.distances.quality import error_words
from geomlens.distances.tree import Tree, branches_of
from geomlens.distances.tree_paths import top_down
from geomlens.report.catalog import catalog_of
from geomlens.report.colors import BLUE, GRAY
from geomlens.report.figures import (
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
from geomlens.report.repairs import solver_sections
from geomlens.report.tables import worst_pairs_section

if TYPE_CHECKING:
    from geomlens.trees.fit import TreeFit
    from geomlens.trees.nearest import HyperbolicMetric

_ROW_PIXELS = 15
_MARGIN = {"l": 8, "t": 48, "b": 8}
# Beside the names, the width of a figure outside the page.
_BRANCH_PIXELS = 600


def tree_sections(tree: Tree) -> list[Section]:
    return [tree_section(tree, f"This is {tree}.")]


def fit_sections(fit: "TreeFit") -> list[Section]:
    return [fitted_tree_section(fit), worst_pairs_section(fit.worst_pairs)]


def nearest_sections(nearest: "HyperbolicMetric") -> list[Section]:
    text = "Its paths are the distances that were found."
    trees = [] if nearest.tree is None else [tree_section(nearest.tree, text)]
    return trees if trees and len(nearest.history) < 2 else [*trees, *solver_sections(nearest)]


def fitted_tree_section(fit: "TreeFit") -> Section:
    error = error_words(fit)
    return tree_section(fit.tree, f"Its paths{covering(fit.left_out)} are {error}.")


def tree_section(tree: Tree, text: str) -> Section:
    shown = thinned(len(tree), MOST_POINTS)
    drawn, depths, rows = _laid_out(tree, shown)
    above = tree.parents[drawn]
    # Each edge goes down from its parent, and then across by its length.
    edges = {
        "x": broken_line(np.column_stack([depths[above], depths[above], depths[drawn]])),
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
    room = LETTER_PIXELS * (max(map(len, names)) + 2)
    span = (float(depths[shown].max()) or 1.0) * np.array([-0.01, 1.01])
    figure = figure_of(
        [edges, points],
        _ROW_PIXELS * len(shown) + _MARGIN["t"] + _MARGIN["b"],
        xaxis=axis("Distance from the root", side="top", fixedrange=True, range=span.tolist()),
        yaxis={"visible": False, "fixedrange": True, "range": [len(shown) - 0.5, -0.5]},
        margin=_MARGIN | {"r": room},
        showlegend=False,
        width=room + _BRANCH_PIXELS,
        meta={"kind": "tree", "names": names},
    )
    text += " The distance between two points is the sum of the horizontal lines between them."
    if len(shown) < len(tree):
        text += f" A random {len(shown):,} of the {len(tree):,} points are shown."
    catalog = catalog_of(names, [("Distance from the tree's root", pd.Series(depths[shown]))])
    return Section("The tree", text, figure, wide=True, catalog=catalog)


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
