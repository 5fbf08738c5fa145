"""The result of `predict_links`."""

from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import indent

import numpy as np
import pandas as pd

from geomlens.core.arrays import Flags
from geomlens.core.data import Graph
from geomlens.core.result import Result
from geomlens.core.wording import counted
from geomlens.embedding.embed_links import embedding_of_links
from geomlens.embedding.likelihood.fit import LinkFit
from geomlens.embedding.result import Embedding
from geomlens.links.evidence import BASELINES, GEOMETRY
from geomlens.links.trial import BLEND, FEW_HIDDEN, PRECISION, WITHOUT_GEOMETRY
from geomlens.paths.graphs import component_labels
from geomlens.runtime.run import Run

_SHOWN_LINKS = 5
#: The columns of `held_out`, in words.
MEASURES = {
    "auc": "AUC",
    "average_precision": "Average precision",
    PRECISION: "Share of the first 100",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinkPrediction(Result):
    """Probabilities of links, and how well such probabilities found edges that were hidden.

    Attributes
    ----------
    links
        `source`, `target` and `probability`: the given pairs in their order, or else the likeliest
        missing edges. A probability is the chance that such a pair is an edge in a graph like this
        one, judged from the rest of the graph.
    expected_hits, expected_hits_range
        How many of the listed links are real, and the least and most to expect, if a tenth of all
        links is missing at random. None for given pairs.
    directed, two_mode
        Whether a link runs from its source to its target, and whether it joins two sets of nodes.
    held_out
        The `auc`, the `average_precision` and the `precision_at_100` with which each `method`
        ranked the hidden edges against all non-edges: each space from the best down, the
        baselines, and their "blend" without and with the geometry. Only nodes that kept an edge
        are scored.
    space
        The space with the highest AUC.
    ties
        The other spaces whose AUC is not clearly lower.
    beats_baselines
        Whether that space alone has a clearly higher AUC than each baseline.
    adds_to_degrees
        Whether that space clearly improves on what the degrees and components alone predict.
    adds_to_baselines
        Whether the blend is clearly better with the geometry than without. None without a blend.
    beats_chance
        Whether the probabilities rank the hidden edges clearly better than chance.
    uses
        What the probabilities rest on: any of "geometry" and the baselines.
    hidden_edges
        The number of edges that `held_out` was measured on.
    """

    links: pd.DataFrame
    expected_hits: float | None = None
    expected_hits_range: tuple[int, int] | None = None
    directed: bool = False
    two_mode: bool = False
    held_out: pd.DataFrame
    space: str
    ties: tuple[str, ...]
    beats_baselines: bool
    adds_to_degrees: bool
    adds_to_baselines: bool | None = None
    beats_chance: bool
    uses: tuple[str, ...]
    hidden_edges: int
    _method: str
    _compared: bool
    _searched: bool
    _graph: Graph
    _right: Flags | None = None
    _fit: LinkFit

    @cached_property
    def embedding(self) -> Embedding:
        """The coordinates in `space`, as from ``embed(preserve="links")``, made on first use."""
        with Run() as run:
            made = embedding_of_links(
                self._graph, self._right, self._fit, np.random.default_rng(0), run
            )
        return replace(made, stopped_by=self.stopped_by)

    def _sentences(self) -> list[str]:
        found, *others = self._outcome()
        # A list that is no better than chance must not be headed as a finding.
        verdict = self._verdict_and_gain()
        return [found, *others, verdict] if self.beats_chance else [verdict, found, *others]

    def _outcome(self) -> list[str]:
        figures, count = self.held_out.loc[self._method], len(self.links)
        done = f"Found the {counted(count, 'likeliest missing edge')}"
        kind = " in two sets" if self.two_mode else ""
        basis = [self.space if each == GEOMETRY else each for each in self.uses]
        listed = " and ".join(filter(None, [", ".join(basis[:-1]), basis[-1]]))
        return [
            f"{done if self._searched else 'Scored ' + counted(count, 'pair')} among "
            f"{counted(len(self.names), 'node')}{kind}, by {listed}.",
            f"On {counted(self.hidden_edges, 'hidden edge')}, that has an AUC of "
            f"{figures['auc']:.3f} and an average precision of {figures['average_precision']:.3f}.",
            *hits_in_words(self),
        ]

    def _verdict_and_gain(self) -> str:
        return " ".join([self._verdict(), *self._gain()])

    def __str__(self) -> str:
        found, measured, *hits = self._outcome()
        table = self.held_out.rename(columns=MEASURES).rename_axis(None)
        lines = [
            f"{found} {measured}",
            *hits,
            self._verdict_and_gain(),
            "",
            indent(table.to_string(float_format="{:.3f}".format), "  "),
        ]
        if len(self.links):
            lines += [
                "",
                "The likeliest, with the chance that such a pair is linked in such a graph:",
            ]
            shown = self.links.nlargest(_SHOWN_LINKS, "probability").itertuples(index=False)
            sign = "->" if self.directed else "-"
            lines += [f"  {start} {sign} {end}: {chance:.4g}" for start, end, chance in shown]
        return "\n".join(lines)

    def _gain(self) -> list[str]:
        if self.adds_to_baselines is None or not (self._compared and self.adds_to_degrees):
            return []
        before, after = (self.held_out.loc[each] for each in (WITHOUT_GEOMETRY, BLEND))
        amount = "something" if self.adds_to_baselines else "nothing clear"
        return [
            f"To the blend of all other scores it adds {amount}: the AUC goes from "
            f"{before['auc']:.3f} to {after['auc']:.3f}, and the average precision from "
            f"{before['average_precision']:.3f} to {after['average_precision']:.3f}."
        ]

    def _verdict(self) -> str:
        if not self._compared:
            return "The fits were cut short, so the table does not show which space is best."
        if not self.adds_to_degrees and self.hidden_edges < FEW_HIDDEN:
            return "No geometry clearly beats the baselines on so few edges."
        if not (self.beats_chance or self.adds_to_degrees):
            return (
                "No method predicts the hidden edges better than chance: no geometry beats the "
                "baselines, and geometry adds nothing to the degrees."
            )
        if not self.adds_to_degrees:
            known = "degrees and components" if component_labels(self._graph).any() else "degrees"
            return f"No geometry beats the baselines: geometry adds nothing to the {known} here."
        tied = f" (tied with {', '.join(self.ties)})" if self.ties else ""
        if self.beats_baselines:
            return f"The best space is {self.space}{tied}, and its AUC beats each baseline's."
        rival = self.held_out["auc"].reindex(BASELINES).idxmax()
        return f"The best space is {self.space}{tied}, which does not clearly beat {rival}."


def hits_in_words(prediction: LinkPrediction) -> list[str]:
    """How many of the listed links are real, if that is known."""
    if prediction.expected_hits is None or prediction.expected_hits_range is None:
        return []
    least, most = prediction.expected_hits_range
    return [
        f"Expect about {prediction.expected_hits:,.0f} of them to be real ({least:,} to {most:,}), "
        "if a tenth of all links is missing at random."
    ]
