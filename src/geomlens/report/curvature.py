"""Local curvature: how it is spread, and which edges have the most."""

from typing import Any

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.result import sentences_of
from geomlens.curvature.growth.score import GrowthScore
from geomlens.curvature.ricci.measures import RicciCurvature
from geomlens.report.catalog import catalog_of, edge_links, ends_among
from geomlens.report.chance import chance_sections
from geomlens.report.colors import BLUE, GRAY, GREEN, NEGATIVE, ORANGE, POSITIVE
from geomlens.report.figures import Section, axis, figure_of

#: A line for beside a color bar.
SIGNS = {
    "ollivier": "Negative: bridges, hubs. Positive: close-knit groups.",
    "forman": "Negative: between hubs. Positive: at loose ends.",
}
_BINS, _MOST_EDGES = 40, 10_000
_MEANINGS = {
    "ollivier": "Ollivier's curvature compares the distance between two nodes with the distance "
    "between their neighborhoods: positive where those are nearer, and negative where farther.",
    "forman": "Forman's curvature of an edge falls with the degrees of its two ends, so it is most "
    "negative between hubs.",
}
_CLASSES = {"sublinear": ORANGE, "linear": GREEN, "exponential": BLUE}


def ricci_sections(ricci: RicciCurvature) -> list[Section]:
    ends = ends_among(ricci.names, ricci.edges)
    links = edge_links(ends, ricci.edges["curvature"].to_numpy(), "curvature")
    catalog = catalog_of(ricci.names, [("Mean curvature of its edges", ricci.nodes)], links)
    histogram, *tables = spread_sections(ricci, own_edges=False)
    return [histogram._replace(catalog=catalog, wide=True), *tables, *chance_sections(ricci)]


def spread_sections(ricci: RicciCurvature, *, own_edges: bool) -> list[Section]:
    """A histogram, and the most curved edges. `own_edges` says that the input was a graph."""
    edges, name = ricci.edges.dropna(), f"{ricci.method.title()} curvature"
    values = edges["curvature"].to_numpy()
    bins = _bin_edges(values)
    sides = np.sign(bins[:-1]) + np.sign(bins[1:])
    colors = np.select([sides < -1, sides > 1], [NEGATIVE, POSITIVE], GRAY).tolist()
    bars = _histogram(values, bins) | {"marker": {"color": colors}}
    text = (
        f"{_MEANINGS[ricci.method]} It is negative on {ricci.negative_share:.0%} of the edges, and "
        f"positive on {ricci.positive_share:.0%}."
    )
    if not own_edges:
        text += (
            " Where the input is distances or points, the edges join nearest neighbors. Their "
            "curvature then shows where the points clump or thin out, and is not that of the space."
        )
    figure = figure_of([bars], xaxis=axis(name), yaxis=axis("Edges"), showlegend=False, bargap=0.05)
    sections = [Section(f"{name} of the edges", text, figure)]
    for sign, word, meaning in (
        (-1, "negative", "Paths spread out from such edges, as from bridges and hubs."),
        (1, "positive", "Paths stay together around such edges, as in close-knit groups."),
    ):
        if len(curved := edges[sign * values > 0]):
            table = curved.sort_values("curvature", ascending=sign < 0, kind="stable")
            sections.append(
                Section(
                    f"Edges with the most {word} curvature",
                    meaning,
                    table=table,
                    most_rows=_MOST_EDGES,
                )
            )
    return sections


def growth_sections(growth: GrowthScore) -> list[Section]:
    sizes = growth.nodes["ball_size"].to_numpy(np.float64)
    edges = _bin_edges(sizes)
    traces = [
        _histogram(sizes[(growth.nodes["class"] == name).to_numpy()], edges)
        | {"name": name, "marker": {"color": color}}
        for name, color in _CLASSES.items()
    ]
    across = axis(f"Nodes within radius {growth.radius}")
    caution = "This score follows dimension more than curvature, so it has no part in the verdict."
    text = " ".join([caution, *sentences_of(growth), *growth.notes])
    figure = figure_of(traces, xaxis=across, yaxis=axis("Nodes"), barmode="stack", bargap=0.05)
    return [Section("How neighborhoods grow", text, figure)]


def _bin_edges(values: Floats) -> Floats:
    """Whole numbers get bins of a whole width, which spares the chart a false comb."""
    if len(values) and (values % 1 == 0).all():
        width = np.ceil((np.ptp(values) + 1) / _BINS)
        return np.arange(values.min() - 0.5, values.max() + width, width)
    return np.histogram_bin_edges(values.round(12), _BINS)


def _histogram(values: Floats, edges: Floats) -> dict[str, Any]:
    counts = np.histogram(values.clip(edges[0], edges[-1]), edges)[0]
    return {"type": "bar", "x": (edges[:-1] + edges[1:]) / 2, "y": counts}
