"""A clustering: its sizes and members, what it overruled, and how near its bound it is."""

from typing import Any

import numpy as np
import pandas as pd

from geomlens.clustering.result import Clustering
from geomlens.report.catalog import MOST_NAMES, catalog_of
from geomlens.report.figures import Section, as_text, axis, count_axis, figure_of

_MOST_BARS, _MOST_POINTED_AT, _MOST_DISAGREEMENTS = 60, 8, 20_000


def cluster_sections(clustering: Clustering) -> list[Section]:
    labels = clustering.labels.iloc[np.argsort(clustering.labels.to_numpy(), kind="stable")]
    sizes = np.bincount(labels)
    names, ends = [str(name) for name in labels.index], np.cumsum(sizes).tolist()
    members = [names[end - size : end] for end, size in zip(ends, sizes.tolist(), strict=True)]
    figures: list[tuple[str, pd.Series[Any]]] = [("Cluster", labels)]
    if clustering.margins is not None:
        figures.append(("Cost of its best other cluster", clustering.margins.reindex(labels.index)))
    listed = max(int(np.searchsorted(ends, MOST_NAMES, side="right")), 1)
    return [
        _sizes_section(members[:_MOST_BARS])._replace(catalog=catalog_of(names, figures)),
        *([_bound_section(clustering)] if len(clustering.history) > 1 else []),
        *_disagreement_sections(clustering.disagreements),
        Section(
            "Members",
            "The largest clusters come first. Search for a name to see its cluster.",
            table=pd.DataFrame({"cluster": range(len(sizes)), "size": sizes, "members": members}),
            most_rows=listed,
            wide=True,
        ),
    ]


def _sizes_section(members: list[list[str]]) -> Section:
    hover = [
        "<br>".join(as_text(own[:_MOST_POINTED_AT]) + ["..."] * (len(own) > _MOST_POINTED_AT))
        for own in members
    ]
    bars = {
        "type": "bar",
        "y": [len(own) for own in members],
        "customdata": [
            {"title": f"Cluster {number}", "names": own[:MOST_NAMES]}
            for number, own in enumerate(members)
        ],
        "hovertext": hover,
        "hovertemplate": "Cluster %{x}, of size %{y}:<br>%{hovertext}<extra></extra>",
    }
    return Section(
        "The clusters",
        f"The sizes of the {len(members):,} largest. Click a bar to select its members.",
        figure_of(
            [bars],
            xaxis=count_axis("Cluster", len(members)),
            yaxis=count_axis("Nodes", len(members[0])),
        ),
    )


def _bound_section(clustering: Clustering) -> Section:
    history = clustering.history
    text = "The best possible cost lies between the two lines. Where they meet, it was found."
    if clustering.disagreements is not None and "probability" in clustering.disagreements:
        text += " A pair costs its probability's distance from the threshold, in log-odds."
    steps = {"mode": "lines+markers", "line": {"shape": "hv"}, "marker": {"size": 4}}
    lines = [
        {"y": history[column].to_numpy(), "name": name, "hovertext": history["stage"].tolist()}
        | steps
        for column, name in (("cost", "best clustering"), ("lower_bound", "lower bound"))
    ]
    return Section(
        "Cost and bound",
        text,
        figure_of(
            lines, xaxis=count_axis("Step", len(history)), yaxis=axis("Cost", rangemode="tozero")
        ),
    )


def _disagreement_sections(pairs: pd.DataFrame | None) -> list[Section]:
    if pairs is None or pairs.empty:
        return []
    outcome = np.where(pairs["score"] > 0, "split", "joined").astype(object)
    outcome += np.where(pairs["forced"], " by a constraint", "")
    table = pairs.drop(columns="forced").assign(outcome=outcome)
    given = "scores"
    if "probability" in table:
        given = "probabilities"
        # Near 0 and 1, a table's four digits would make all of them look the same.
        table["score"] = table.pop("probability").map("{:.8g}".format)
        table = table.rename(columns={"score": "probability"})
    text = (
        f"These listed pairs ended against their {given}: split though they are alike, or joined "
        "though they are unlike. The heaviest come first, and are the ones to review."
    )
    return [Section("Disagreements", text, table=table, most_rows=_MOST_DISAGREEMENTS, wide=True)]
