"""What `audit` returns."""

import math
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from geomlens.core.data import Distances, Graph, Names
from geomlens.core.result import BULK, Result
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted, figure, percent
from geomlens.outliers.findings import Method

_SHOWN = 10
_SOURCES = {
    "space": "a space fitted to them",
    "ranges": "straight distances between the positions that they give",
    "quartets": "what those between their neighbors predict",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Audit(Result):
    """The entries that are wrong, and what they should be.

    Attributes
    ----------
    suspects
        One row for each wrong entry, surest first, with the columns source, target, given,
        estimate, and the low and high that the triangles of trusted entries allow. The estimate is
        NaN where no model predicts the entry: it is inconsistent, and is kept.
    suspect_points
        The names of points that hold many wrong entries. Their entries are not listed one by one.
    point_factors
        For each suspect point, how many times too long its distances are. NaN where no one factor
        explains them, and they are kept.
    distances
        The input in its own form, with estimates for the suspects and gaps that have one, and the
        rows of suspect points divided by their factors.
    method
        What predicted the entries: "space", "ranges", "quartets", or "triangles" where nothing did.
    noise
        The relative standard deviation of the other entries about their predictions. For
        "triangles", the share by which nine in ten break them at most. None with no structure.
    checked, filled
        The number of pairs that were given, and of gaps that were filled.
    """

    suspects: pd.DataFrame
    suspect_points: Names
    point_factors: tuple[float, ...]
    distances: Distances | Graph = field(metadata=BULK)
    method: Method
    noise: float | None
    checked: int
    filled: int

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "suspect_count": len(self.suspects)}

    def __str__(self) -> str:
        lines = [self._headline() + (":" if len(self.suspects) or self.suspect_points else ".")]
        lines += [_suspect_in_words(*row) for row in self.suspects.head(_SHOWN).to_numpy(object)]
        if (more := len(self.suspects) - _SHOWN) > 0:
            lines.append(f"  and {more:,} more")
        return "\n".join(lines + self._details())

    def _sentences(self) -> list[str]:
        return [f"{self._headline()}.", *self._details()]

    def _details(self) -> list[str]:
        lines = []
        if kept := int(self.suspects["estimate"].isna().sum()):
            lines.append(f"Kept {counted(kept, 'inconsistent distance')} that no model predicts.")
        lines += map(_point_in_words, self.suspect_points[:_SHOWN], self.point_factors)
        if (more := len(self.suspect_points) - _SHOWN) > 0:
            lines.append(f"The distances of {counted(more, 'more point')} are off too.")
        if self.noise is not None and not (self.stopped_by and self.method == "triangles"):
            lines.append(self._noise_in_words(self.noise))
        if self.filled:
            lines.append(f"Filled {counted(self.filled, 'gap')} with estimates.")
        return lines

    def _headline(self) -> str:
        entries, count = counted(self.checked, "distance"), len(self.suspects)
        if count:
            return f"{count:,} of the {entries} {'looks' if count == 1 else 'look'} wrong"
        if self.suspect_points:
            return f"{counted(len(self.suspect_points), 'point')} with many distances that are off"
        if self.stopped_by:
            return f"No suspect was found before {STOP_WORDS[self.stopped_by]} ended the search"
        if self.noise is None:
            return (
                f"None of the {entries} is accused: they break triangles as unrelated numbers "
                "would, so nothing tells the wrong ones from the right"
            )
        return f"None of the {entries} stands out as wrong"

    def _noise_in_words(self, noise: float) -> str:
        has_suspects = len(self.suspects) or self.suspect_points
        which = "The other distances" if has_suspects else "The distances"
        if self.method != "triangles":
            return f"{which} stray by {percent(noise)} from {_SOURCES[self.method]}."
        kept = "no longer than any detour"
        if noise >= 1e-5:
            kept = f"at most {percent(noise)} longer than their shortest detour"
        return (
            f"{which} fit no model, so only one that breaks several triangles can be found. Nine "
            f"in ten are {kept}."
        )


def _suspect_in_words(source: object, target: object, *values: float) -> str:
    given, estimate, low, high = values
    claim = "is inconsistent" if math.isnan(estimate) else f"should be about {figure(estimate)}"
    words = f"  {source} - {target}: {figure(given)} {claim}"
    if high == math.inf or (math.isnan(estimate) and low <= given <= high):
        return words
    return f"{words} (the triangles allow {figure(low)} to {figure(high)})"


def _point_in_words(name: object, factor: float) -> str:
    if math.isnan(factor):
        return f"Many distances of {name} are inconsistent with the rest. They were kept."
    return f"The distances of {name} are about {figure(factor)} times what they should be."
