"""What the search asks of a model of the distances."""

from typing import Literal, Protocol, TypeAlias

from geomlens.core.arrays import Flags, Floats
from geomlens.outliers.entries import Entries, Singles
from geomlens.outliers.noise import Noise
from geomlens.runtime.run import Run

Method: TypeAlias = Literal["space", "quartets", "triangles"]


class Predictor(Protocol):
    """Predicts each entry from the others."""

    @property
    def method(self) -> Method: ...

    @property
    def optimism(self) -> float:
        """About how many times larger its errors would be on entries that it has not seen."""

    def predict(self, asked: Entries, run: Run) -> Singles:
        """The distances of these pairs, or NaN where it cannot tell."""

    def refitted(self, entries: Entries, trusted: Flags, noise: Noise, run: Run) -> "Predictor":
        """The same model, for a better idea of which entries to trust."""

    def firm_scores(self, asked: Entries, noise: Noise, run: Run) -> Singles:
        """As `Noise.scores`, but smaller where the prediction itself is in doubt."""

    def row_ratios(self, row: Entries, factors: Floats, run: Run) -> Floats:
        """For each factor on one point's entries, some of their log ratios to their predictions.

        That point is the `first` of each entry.
        """
