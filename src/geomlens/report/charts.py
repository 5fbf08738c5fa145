"""Charts and tables of figures: fits, distributions, suspects and convergence."""

from typing import Any

import numpy as np
import pandas as pd

from geomlens.clustering.cluster import Clustering
from geomlens.core.arrays import Floats
from geomlens.core.wording import percent
from geomlens.curvature.growth.score import GrowthScore
from geomlens.curvature.ricci.measures import RicciCurvature
from geomlens.diagnosis.result import Diagnosis, rungs_of
from geomlens.nearness.repair import Repair
from geomlens.report.figures import (
    BLUE,
    GRAY,
    GREEN,
    NEGATIVE,
    ORANGE,
    POSITIVE,
    Section,
    as_text,
    axis,
    diagonal,
    figure_of,
)

_MOST_ROWS, _MOST_CHANGES, _MOST_BARS, _BINS = 12, 2500, 60, 40
_CLASSES = {"sublinear": ORANGE, "linear": GREEN, "exponential": BLUE}


def fits_section(diagnosis: Diagnosis) -> Section:
    spaces, errors = diagnosis.fits["space"].tolist(), diagnosis.fits["distortion"].to_numpy()
    bars = {
        "type": "bar",
        "x": spaces,
        "y": 100 * errors,
        "text": [percent(error) for error in errors],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "marker": {"color": [BLUE if space == diagnosis.space else GRAY for space in spaces]},
    }
    return Section(
        "Fits by space",
        "The best fit of a sample of the points in flat (E), spherical (S) and hyperbolic (H) "
        "space. Lower is better. A curved space is chosen only if it gains clearly.",
        figure_of([bars], xaxis=axis("Space"), yaxis=axis("Average error, %")),
    )


def dimensions_section(diagnosis: Diagnosis) -> Section:
    rungs = rungs_of(diagnosis)
    shared = {"x": [rung.dim for rung in rungs], "mode": "lines+markers"}
    traces = [
        shared | {"name": "flat", "y": [100 * rung.flat_error for rung in rungs]},
        shared | {"name": "with the best curvature", "y": [100 * rung.error for rung in rungs]},
    ]
    errors = axis("Error, % of the mean distance", rangemode="tozero", hoverformat=".3g")
    return Section(
        "Fits by dimension",
        "Quick least-squares fits of one sample. The dimension is where the error stops falling by "
        "much, and the space between the lines is what curvature gains.",
        figure_of(
            traces,
            xaxis=axis("Dimension", tickvals=shared["x"], type="log"),
            yaxis=errors,
            colorway=(GRAY, BLUE),
        ),
    )


def changes_section(repair: Repair) -> Section:
    changes = repair.changes.head(_MOST_CHANGES)
    pairs = zip(changes["source"], changes["target"], strict=True)
    dots = {
        "x": changes["before"].to_numpy(),
        "y": changes["after"].to_numpy(),
        "hovertext": as_text(f"{source} - {target}" for source, target in pairs),
        "hoverinfo": "text+x+y",
        "mode": "markers",
    }
    traces = [diagonal(float(changes["after"].to_numpy().max(initial=0.0))), dots]
    return Section(
        "What changed",
        f"The {len(changes):,} largest changes. Dots far from the line are the suspects.",
        figure_of(traces, xaxis=axis("Before"), yaxis=axis("After"), showlegend=False),
        wide=True,
    )


def suspects_section(repair: Repair) -> Section:
    shown = f"the {_MOST_ROWS} largest of the {len(repair.changes):,}"
    return Section(
        "Suspect entries",
        f"These are {shown if len(repair.changes) > _MOST_ROWS else 'all the'} changes that made "
        "the distances consistent. A large one is likely a typo: check it at its source, since the "
        "new value is consistent, but seldom the true one.",
        table=repair.changes.head(_MOST_ROWS),
    )


def worst_pairs_section(worst_pairs: pd.DataFrame) -> Section:
    table = worst_pairs.head(_MOST_ROWS).set_axis(
        ["source", "target", "given", "fitted", "error, %"], axis=1
    )
    return Section(
        "Pairs that fit worst",
        "They may be errors in the data, or structure that this fit cannot hold.",
        table=table.assign(**{"error, %": 100 * table["error, %"]}),
    )


def convergence_section(history: pd.DataFrame) -> Section:
    traces = []
    for column, name in (
        ("gap", "relative gap to the bound"),
        ("max_violation", "worst violation"),
    ):
        if column in history:
            values = history[column].where(np.isfinite(history[column]) & (history[column] > 0))
            line = {"x": history.index.tolist(), "y": values.to_numpy(), "name": name}
            traces.append(line | {"mode": "lines+markers", "marker": {"size": 4}})
    return Section(
        "The solver's convergence",
        "The gap is how far the answer lies above its lower bound. The violation is that of the "
        "solver's working point, which the result does not share.",
        figure_of(traces, xaxis=axis("Round"), yaxis=axis("", type="log", exponentformat="power")),
    )


def ricci_section(ricci: RicciCurvature) -> Section:
    values = ricci.edges["curvature"].dropna().to_numpy()
    edges = _bin_edges(values)
    bars = _histogram(values, edges)
    sides = np.sign(edges[:-1]) + np.sign(edges[1:])
    bars["marker"] = {
        "color": np.select([sides < -1, sides > 1], [NEGATIVE, POSITIVE], GRAY).tolist()
    }
    name = f"{ricci.method.title()} curvature"
    return Section(
        f"{name} of the edges",
        f"It is negative on {ricci.negative_share:.0%} of them, as on bridges and in trees, and "
        f"positive on {ricci.positive_share:.0%}, as in close-knit groups.",
        figure_of([bars], xaxis=axis(name), yaxis=axis("Edges"), showlegend=False, bargap=0.05),
    )


def growth_section(growth: GrowthScore) -> Section:
    sizes = growth.nodes["ball_size"].to_numpy(np.float64)
    edges = _bin_edges(sizes)
    traces = [
        _histogram(sizes[(growth.nodes["class"] == name).to_numpy()], edges)
        | {"name": name, "marker": {"color": color}}
        for name, color in _CLASSES.items()
    ]
    across = axis(f"Nodes within radius {growth.radius}")
    return Section(
        "How neighborhoods grow",
        f"{growth} The score follows dimension more than curvature, so it has no part in the "
        "verdict.",
        figure_of(traces, xaxis=across, yaxis=axis("Nodes"), barmode="stack", bargap=0.05),
    )


def cluster_sections(clustering: Clustering) -> list[Section]:
    labels = clustering.labels
    sizes = np.bincount(labels)[:_MOST_BARS]
    members = labels[labels < len(sizes)].groupby(labels).head(8)
    hover = [
        "<br>".join(as_text(members.index[members == cluster]) + ["..."] * int(size > 8))
        for cluster, size in enumerate(sizes)
    ]
    bars = {"type": "bar", "y": sizes, "hovertext": hover, "hoverinfo": "text+y"}
    steps = {"mode": "lines+markers", "line": {"shape": "hv"}, "marker": {"size": 4}}
    history = clustering.history
    lines = [
        {"y": history[column].to_numpy(), "name": name, "hovertext": history["stage"].tolist()}
        | steps
        for column, name in (("cost", "best clustering"), ("lower_bound", "lower bound"))
    ]
    return [
        Section(
            "The clusters",
            f"The sizes of the {len(sizes):,} largest. Point at a bar to see members.",
            figure_of([bars], xaxis=axis("Cluster"), yaxis=axis("Nodes")),
        ),
        Section(
            "Cost and bound",
            "The best possible cost lies between the two lines. Where they meet, it was found.",
            figure_of(lines, xaxis=axis("Step"), yaxis=axis("Cost", rangemode="tozero")),
        ),
    ]


def _bin_edges(values: Floats) -> Floats:
    """Whole numbers get bins of a whole width, which spares the chart a false comb."""
    if len(values) and (values % 1 == 0).all():
        width = np.ceil((np.ptp(values) + 1) / _BINS)
        return np.arange(values.min() - 0.5, values.max() + width, width)
    return np.histogram_bin_edges(values.round(12), _BINS)


def _histogram(values: Floats, edges: Floats) -> dict[str, Any]:
    counts = np.histogram(values.clip(edges[0], edges[-1]), edges)[0]
    return {"type": "bar", "x": (edges[:-1] + edges[1:]) / 2, "y": counts}
