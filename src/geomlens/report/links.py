"""Predicted links, and how well each method found the edges that were hidden from it."""

from dataclasses import replace

import pandas as pd

from geomlens.links.result import MEASURES, LinkPrediction
from geomlens.report.catalog import ends_among, tally_catalog
from geomlens.report.coloring import Coloring
from geomlens.report.figures import Section, axis, figure_of
from geomlens.report.maps import Layers, map_sections

_MOST_DRAWN_LINKS = 100


def link_sections(prediction: LinkPrediction) -> list[Section]:
    text = (
        "A probability is the chance that such a pair is an edge, judged from the rest of the "
        "graph. Click a row to see the pair in the picture."
    )
    tally = tally_catalog(prediction.names, "Listed links", prediction.links)
    return [
        Section("Predicted links", text, table=prediction.links, catalog=tally),
        _held_out_section(prediction.held_out, prediction.hidden_edges),
        *_pictures(prediction),
    ]


def _pictures(prediction: LinkPrediction) -> list[Section]:
    names = prediction.names
    ends = ends_among(names, prediction.links.nlargest(_MOST_DRAWN_LINKS, "probability"))
    ends = ends[ends.min(axis=1) >= 0]
    if not prediction.directed:
        return map_sections(prediction.embedding, Layers(predicted=ends))
    # The places of the targets follow those of the sources. Both go by the table's names.
    ends[:, 1] += len(names)
    roles = Coloring("Role", pd.Series(["source", "target"]).repeat(len(names)))
    embedding = replace(prediction.embedding, names=names * 2)
    twice = "Each node is drawn twice: as the source of links, and as their target."
    return [
        each._replace(text=f"{each.text} {twice}", catalog=None)
        for each in map_sections(embedding, Layers([roles], predicted=ends))
    ]


def _held_out_section(held_out: pd.DataFrame, hidden_edges: int) -> Section:
    shared = {"type": "bar", "orientation": "h", "y": held_out.index.tolist()}
    shared |= {"texttemplate": "%{x:.3f}", "hoverinfo": "skip"}
    traces = [
        shared | {"x": held_out[column].to_numpy(), "name": MEASURES[column]}
        for column in held_out.columns
    ]
    return Section(
        "Finding hidden edges",
        f"Each method ranked {hidden_edges:,} edges that it had not seen against the pairs without "
        "an edge. The AUC is the chance that a hidden edge ranks above such a pair, so 0.5 is a "
        "guess. Average precision is high only if the top of the ranking is right.",
        figure_of(
            traces,
            130 + 16 * held_out.size,
            xaxis=axis("Higher is better", range=[0, 1]),
            yaxis={"autorange": "reversed", "automargin": True},
        ),
    )
