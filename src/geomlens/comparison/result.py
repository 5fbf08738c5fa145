"""The result of `compare`, and its words."""

from dataclasses import dataclass, field
from textwrap import indent
from typing import Any, Literal

import pandas as pd

from geomlens.comparison.trials import SPECTRAL
from geomlens.core.result import BULK, Result
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted, percent
from geomlens.distances.basis import Basis, basis_words
from geomlens.embedding.result import Embedding

_SMALLEST = "No smaller dimension ties with the best."


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Result):
    """Each space and dimension, scored on what its fit never saw.

    Attributes
    ----------
    table : DataFrame
        A row for each fit: its ``space``, ``dimension``, what it was to ``preserve``, its ``score``
        and ``standard_error``, whether it ``ties`` with the best, and whether it is the one
        ``chosen``. With labels, rows of the space "spectral" are the baseline.
    best : Embedding or None
        The chosen row, for every node: of those that tie, the one of the smallest dimension. None
        where no row beats guessing.
    score : {"distortion", "accuracy"}
        The mean relative error on hidden pairs or, with labels, the share of labelled nodes whose
        class their nearest labelled neighbors vote for.
    voters : int or None
        How many neighbors vote.
    guess : float
        The score of a guess: of always answering the commonest class or, without labels, of
        telling a distance from how remote each of its two points is from all others.
    measured_against : {"direct", "paths", "hops"}
        The distances that were fitted.
    """

    table: pd.DataFrame
    best: Embedding | None = field(metadata=BULK)
    score: Literal["distortion", "accuracy"]
    voters: int | None = None
    guess: float | None = None
    measured_against: Basis
    _is_whole: bool = False

    def __str__(self) -> str:
        title = f"The {self.score} of each fit, with * where it ties with the best:"
        return "\n".join([*self._sentences(), title, indent(self._grid(), "  ")])

    def _sentences(self) -> list[str]:
        table = self.table
        if self.stopped_by and not self._is_whole:
            fits = counted(int((table["space"] != SPECTRAL).sum()), "fit")
            return [
                f"No space is recommended, since {STOP_WORDS[self.stopped_by]} ended the "
                f"comparison after {fits}."
            ]
        if self.score == "distortion":
            return self._on_hidden_pairs()
        if not table["chosen"].any():
            return [
                f"No row beats guessing, which is right for {self.guess:.0%} of the labels. "
                "Nearness in these fits does not tell them."
            ]
        row: Any = table[table["chosen"]].iloc[0]
        lines = [
            f"Use {row.space}, fitted to {row.preserve}: a vote of the {self.voters} nearest "
            f"labelled neighbors is right for {row.score:.1%} of the labels, and a guess for "
            f"{self.guess:.1%}.",
            _SMALLEST,
        ]
        if len(spectral := table[table["space"] == SPECTRAL]):
            rival: Any = spectral.iloc[int(spectral["score"].argmax())]
            lines.append(
                f"Spectral coordinates reach {rival.score:.1%}, in {rival.dimension} dimensions."
            )
        return lines

    def _on_hidden_pairs(self) -> list[str]:
        chosen, against = self.table[self.table["chosen"]], basis_words(self.measured_against)
        guess = (
            []
            if self.guess is None
            else [f"A guess from each point's mean distance alone is off by {percent(self.guess)}."]
        )
        if chosen.empty:
            least = percent(self.table["score"].min())
            best = f"The best is off by {least} on hidden pairs, against {against}."
            return ["No row beats guessing, so no space is recommended.", best, *guess]
        row: Any = chosen.iloc[0]
        error = f"{percent(row.score)} on hidden pairs"
        return [f"Use {row.space}: it is off by {error}, against {against}.", *guess, _SMALLEST]

    def _grid(self) -> str:
        table = self.table
        shown = percent if self.score == "distortion" else "{:.1%}".format
        cells = table["score"].map(shown) + table["ties"].map({True: "*", False: " "})
        grid = table.assign(line=line_names(self), cell=cells)
        grid = grid.pivot(index="line", columns="dimension", values="cell")
        order = list(dict.fromkeys(line_names(self)))
        return grid.loc[order].rename_axis(index=None).fillna("").to_string()


def line_names(comparison: Comparison) -> list[str]:
    """For each row, its kind of space and, where losses compete, its loss."""
    kinds = comparison.table["space"].str.rstrip("0123456789")
    return [
        kind if comparison.score == "distortion" or kind == SPECTRAL else f"{kind}, {preserve}"
        for kind, preserve in zip(kinds, comparison.table["preserve"], strict=True)
    ]
