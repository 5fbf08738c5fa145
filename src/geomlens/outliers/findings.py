"""What the search asks of a model, what it found, and the estimates that follow."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.outliers.entries import Entries, Singles
from geomlens.outliers.noise import Noise, log_ratios
from geomlens.outliers.rounding import rounded, widened
from geomlens.outliers.settings import SETTINGS
from geomlens.outliers.triangles import Triangles, measure_slack
from geomlens.runtime.run import Run

Method: TypeAlias = Literal["space", "ranges", "quartets", "triangles"]


class Estimator(Protocol):
    @property
    def method(self) -> Method: ...

    def estimate(self, asked: Entries, run: Run) -> Singles:
        """The distances of these pairs, or NaN where the other entries do not fix them."""


class Predictor(Estimator, Protocol):
    """A model that the search fits, and judges entries by."""

    def predict(self, asked: Entries, run: Run) -> Singles:
        """What to compare these entries with, or NaN."""

    def refitted(self, entries: Entries, trusted: Flags, noise: Noise, run: Run) -> "Predictor":
        """The same model, for a better idea of which entries to trust."""

    def firm_scores(self, asked: Entries, noise: Noise, run: Run) -> Singles:
        """As `Noise.scores`, but smaller where the prediction itself is in doubt."""

    def row_ratios(self, row: Entries, factors: Floats, run: Run) -> Floats:
        """For each factor on the entries of the point `row.first`, log ratios to predictions."""


class Estimates(NamedTuple):
    """In the data's unit and to its last place. `values` is NaN where no model predicts them."""

    values: Floats
    low: Floats
    high: Floats

    def take(self, places: Offsets | Flags) -> "Estimates":
        return Estimates._make(column[places] for column in self)


@dataclass(frozen=True, eq=False)
class Findings:
    """The `suspects` among the `entries`, surest first, and the entries that are `trusted`.

    `noise` is a relative standard deviation, or None if the data has no structure. `entries` has
    the rows of the points in `factors` divided by those. `codes` are wrong by their value alone.
    """

    entries: Entries
    triangles: Triangles
    suspects: Offsets
    trusted: Flags
    noise: float | None
    model: Estimator | None = None
    factors: dict[int, float] = field(default_factory=dict)
    codes: Offsets = field(default_factory=lambda: np.zeros(0, np.int64))

    def estimate(self, asked: Entries, run: Run) -> Estimates:
        """Predictions, within the ranges that hold for all but 0.5% of the trusted entries."""
        if not len(asked):
            return Estimates(*np.zeros((3, 0)))
        witnesses = self.triangles(self.entries, self.trusted, run)
        found = witnesses(asked, measure_slack(self.entries, self.trusted, witnesses, 0.995))
        # Noise can make two triangles contradict each other.
        low, high = np.sort([found.low, found.high], axis=0)
        values = np.full(len(asked), np.nan)
        if self.model and (self.noise or 0.0) <= SETTINGS.most_noise:
            predicted = self.model.estimate(asked, run)
            allowed = predicted.clip(low, high)
            is_borne_out = np.abs(log_ratios(predicted, allowed)) < SETTINGS.close
            values[is_borne_out] = allowed[is_borne_out]
        place = asked.rounding * asked.unit
        low, high = (end.astype(np.float64) * asked.unit for end in (low, high))
        low, high = widened(low, high, place)
        return Estimates(rounded(values * asked.unit, place).clip(low, high), low, high)
