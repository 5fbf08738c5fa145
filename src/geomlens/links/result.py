"""The result of `predict_links`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from geomlens.core.data import Graph
from geomlens.core.result import Result
from geomlens.core.wording import counted
from geomlens.embedding.embed_links import embedding_of_links
from geomlens.embedding.likelihood.fit import LinkFit
from geomlens.embedding.result import Embedding
from geomlens.links.blend import ALLOCATION, DEGREES, GEOMETRY
from geomlens.links.trial import FEW_HIDDEN
from geomlens.paths.graphs import component_labels
from geomlens.runtime.run import Run

_SHOWN_LINKS = 5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinkPrediction(Result):
    """Probabilities of links, and how well such probabilities found edges that were hidden.

    Attributes
    ----------
    links
        `source`, `target` and `probability`: the given pairs in their order, or else the likeliest
        missing edges. A probability is the chance that such a pair is an edge in a graph like this
        one, judged from the rest of the graph.
    held_out
        The `auc` and the `average_precision` with which each `method` ranked the hidden edges
        against all non-edges: each space from the best down, "resource allocation", "degree
        product" and their "blend". Only nodes that kept an edge are scored.
    space
        The space with the highest AUC.
    ties
        The other spaces whose AUC is not clearly lower.
    beats_baselines
        Whether that space alone has a clearly higher AUC than each of the two baselines.
    adds_to_degrees
        Whether that space clearly improves on what the degrees and components alone predict.
    beats_chance
        Whether the probabilities rank the hidden edges clearly better than chance.
    uses
        What the probabilities rest on: any of "geometry" and the two baselines.
    hidden_edges
        The number of edges that `held_out` was measured on.
    """

    links: pd.DataFrame
    held_out: pd.DataFrame
    space: str
    ties: tuple[str, ...]
    beats_baselines: bool
    adds_to_degrees: bool
    beats_chance: bool
    uses: tuple[str, ...]
    hidden_edges: int
    _method: str
    _compared: bool
    _searched: bool
    _graph: Graph
    _fit: LinkFit

    @cached_property
    def embedding(self) -> Embedding:
        """The coordinates in `space`, as from ``embed(preserve="links")``, made on first use."""
        with Run() as run:
            made = embedding_of_links(self._graph, self._fit, np.random.default_rng(0), run)
        return replace(made, stopped_by=self.stopped_by)

    def __str__(self) -> str:
        figures = self.held_out.loc[self._method]
        count = len(self.links)
        done = f"Found the {counted(count, 'likeliest missing edge')}"
        basis = [self.space if each == GEOMETRY else each for each in self.uses]
        listed = " and ".join(filter(None, [", ".join(basis[:-1]), basis[-1]]))
        lines = [
            f"{done if self._searched else 'Scored ' + counted(count, 'pair')} among "
            f"{counted(len(self.names), 'node')}, by {listed}. On "
            f"{counted(self.hidden_edges, 'hidden edge')}, that has an AUC of "
            f"{figures['auc']:.3f} and an average precision of {figures['average_precision']:.3f}.",
            self._verdict(),
            "",
            f"  {'':<20}{'AUC':>6}  Average precision",
            *(f"  {name:<20}{auc:>6.3f}  {ap:.3f}" for name, auc, ap in self.held_out.itertuples()),
        ]
        if count:
            lines += [
                "",
                "The likeliest, with the chance that such a pair is linked in such a graph:",
            ]
            shown = self.links.nlargest(_SHOWN_LINKS, "probability").itertuples(index=False)
            lines += [f"  {source} - {target}: {chance:.4g}" for source, target, chance in shown]
        return "\n".join(lines)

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
            return f"The best space is {self.space}{tied}, and it beats both baselines."
        rival = self.held_out.loc[[ALLOCATION, DEGREES], "auc"].idxmax()
        return (
            f"No geometry alone clearly beats {rival}. The best space is {self.space}{tied}, and "
            "it does add to the degrees."
        )
