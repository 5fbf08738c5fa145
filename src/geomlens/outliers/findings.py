"""What a search found, and the estimates that follow from it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Offsets
from geomlens.outliers.entries import Entries, Singles, sample_of
from geomlens.outliers.predictor import Method, Predictor
from geomlens.outliers.triangles import Triangles, measure_slack
from geomlens.runtime.run import Run

# Ranges are as wide as it takes to hold this share of the trusted entries.
_COVERED = 0.995


class Estimates(NamedTuple):
    """In the unit of the entries. `values` is NaN where no triangle or prediction tells."""

    values: Singles
    low: Singles
    high: Singles


@dataclass(frozen=True, eq=False)
class Findings:
    """The `suspects` among the `entries`, surest first, and the entries that are `trusted`.

    `factors` maps each point whose whole row is off to how many times too long it is, or to NaN.
    `entries` has those rows divided by their factors. `noise` is a relative standard deviation.
    """

    entries: Entries
    triangles: Triangles
    suspects: Offsets
    trusted: Flags
    noise: float
    predictor: Predictor | None = None
    factors: dict[int, float] = field(default_factory=dict)
    has_structure: bool = True

    @property
    def method(self) -> Method:
        return self.predictor.method if self.predictor else "triangles"

    def estimate(self, asked: Entries, run: Run) -> Estimates:
        """The prediction, or else the middle of the range, kept within the range."""
        if not len(asked):
            return Estimates(asked.given, asked.given, asked.given)
        witnesses = self.triangles(self.entries, self.trusted, run)
        found = witnesses(asked, measure_slack(self.entries, self.trusted, witnesses, _COVERED))
        # Noise can make two triangles contradict each other.
        low, high = np.minimum(found.low, found.high), np.maximum(found.low, found.high)
        values = (low + high) / 2
        if self.predictor:
            predicted = self.predictor.predict(asked, run)
            values = np.where(np.isnan(predicted), values, predicted)
        elif len(some := self._some_trusted()):
            # Triangles with two long sides say little about the third.
            values = np.where(high > 3 * low, np.median(some), values)
        values = np.where(
            np.isfinite(high) | np.isfinite(values) & bool(self.predictor), values, np.nan
        )
        return Estimates(values.clip(low, high), low, high)

    def _some_trusted(self) -> Singles:
        places = sample_of(len(self.entries))
        return self.entries.given[places[self.trusted[places]]]
