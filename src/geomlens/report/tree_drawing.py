"""A tree drawn without a root: edges have their lengths, and subtrees an angle by their size."""

import numpy as np

from geomlens.distances.tree import Tree, branches_of
from geomlens.distances.tree_paths import top_down
from geomlens.report.figures import (
    BLUE,
    GRAY,
    LABELS,
    MOST_POINTS,
    Section,
    as_text,
    broken_line,
    drawing_of,
    spaced,
    thinned,
)


def tree_section(tree: Tree, text: str) -> Section:
    shown = thinned(len(tree), MOST_POINTS)
    parents, order = tree.parents.tolist(), top_down(branches_of(tree)).tolist()
    counts = np.bincount(shown, minlength=len(parents)).tolist()
    for node in order[:0:-1]:
        counts[parents[node]] += counts[node]
    drawn = [node for node in order[1:] if counts[node]]
    # Where each node's next child starts, in points from the start of the full turn.
    free, places = [0] * len(parents), np.zeros(len(parents), complex)
    for node in drawn:
        free[node] = free[parents[node]]
        free[parents[node]] += counts[node]
        turn = 2 * np.pi * (free[node] + counts[node] / 2) / len(shown)
        places[node] = places[parents[node]] + tree.lengths[node] * np.exp(1j * turn)
    places /= np.abs(places).max() or 1.0
    ends = np.column_stack([places[drawn], places[tree.parents[drawn]]])
    labels = as_text(tree.names[point] for point in shown.tolist())
    edges = {"x": broken_line(ends.real), "y": broken_line(ends.imag), "hoverinfo": "skip"}
    across, up = places[shown].real.round(5), places[shown].imag.round(5)
    points = {"x": across, "y": up, "text": spaced(labels, across, up), "hovertext": labels}
    marks = {"color": BLUE, "size": float(np.clip(90 / np.sqrt(len(shown)), 3, 8))}
    traces = [
        edges | {"mode": "lines", "line": {"color": GRAY, "width": 0.8}},
        points | {**LABELS, "marker": marks, "hoverinfo": "text"},
    ]
    text += " Distances run along the branches, and the angles mean nothing."
    if len(shown) < len(tree):
        text += f" A random {len(shown):,} of the {len(tree):,} points are shown."
    return Section("The tree", text, drawing_of(traces, 560, showlegend=False), wide=True)
