"""Kruskal's stress, which asks only that distances rise in the order of the dissimilarities.

References
----------
J. B. Kruskal, "Nonmetric multidimensional scaling: a numerical method", Psychometrika 29 (1964).
"""

import math

import numpy as np
import scipy

from geomlens.core.arrays import Floats, Indices
from geomlens.fitting.refine import Bounds, refine_pairs
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Layout, pair_distances, to_model


class Order:
    """The loss of some pairs. Equal dissimilarities may have any distances among themselves.

    Formula 1 divides the squared errors by the squared distances. In hyperbolic space, points that
    all move outward would lower that without fitting any better, since every distance grows by the
    same amount. Formula 2 divides by their squared differences from the mean, and has no such flaw.
    """

    def __init__(self, first: Indices, second: Indices, given: Floats, formula: int = 1) -> None:
        self.first, self.second, self.given, self._formula = first, second, given, formula
        self._order = np.argsort(given)
        _, sizes = np.unique(given, return_counts=True)
        self._tied = np.flatnonzero(np.repeat(sizes > 1, sizes))
        self._levels = np.repeat(np.arange(len(sizes)), sizes)[self._tied]

    @classmethod
    def of_rows(cls, sources: Indices, rows: Floats, formula: int = 1) -> "Order":
        """Each known pair of one of the `sources` and any point, once."""
        turns = np.full(rows.shape[1], len(sources))
        turns[sources] = np.arange(len(sources))
        row, second = np.nonzero((turns > turns[sources, None]) & ~np.isnan(rows))
        return cls(sources[row], second.astype(np.int32), rows[row, second], formula)

    def disparities(self, lengths: Floats) -> Floats:
        """The values nearest to the lengths that never fall as the dissimilarities rise."""
        order = self._order.copy()
        tied = order[self._tied]
        order[self._tied] = tied[np.argsort(self._levels * (2 * lengths.max()) + lengths[tied])]
        fitted = np.empty(len(lengths))
        fitted[order] = scipy.optimize.isotonic_regression(lengths[order]).x
        return fitted

    def __call__(self, lengths: Floats) -> tuple[float, Floats]:
        """The squared stress times the number of pairs, and its slopes.

        Stress has no scale, so a second term holds the mean distance at 1.
        """
        square, slopes = self._squared_stress(lengths)
        excess = float(lengths.sum()) / len(lengths) - 1
        return len(lengths) * (square + excess**2), len(lengths) * slopes + 2 * excess

    def _squared_stress(self, lengths: Floats) -> tuple[float, Floats]:
        errors = lengths - self.disparities(lengths)
        sizes = lengths if self._formula == 1 else lengths - lengths.sum() / len(lengths)
        total = float(np.einsum("i,i", sizes, sizes)) + 1e-100
        square = float(np.einsum("i,i", errors, errors)) / total
        # The disparities are the best for these lengths, so their own change has no effect.
        return square, (errors - square * sizes) * (2 / total)

    def lengths(self, layout: Layout) -> Floats:
        return pair_distances(to_model(layout), layout.shape, self.first, self.second)

    def stress(self, lengths: Floats) -> float:
        return math.sqrt(self._squared_stress(lengths)[0])

    def curve(self, lengths: Floats, knots: int) -> tuple[Floats, Floats]:
        """Some of the dissimilarities, evenly by rank, and the mean disparity of each."""
        given, fitted = self.given[self._order], self.disparities(lengths)[self._order]
        chosen = np.unique(given[np.linspace(0, len(given) - 1, knots).astype(np.int64)])
        firsts, lasts = given.searchsorted(chosen), given.searchsorted(chosen, "right")
        return chosen, np.array([fitted[a:b].mean() for a, b in zip(firsts, lasts, strict=True)])

    def minimized(
        self, start: Layout, bounds: Bounds, run: Run, steps: int, tolerance: float
    ) -> Layout:
        pairs = self.first, self.second
        return refine_pairs(self, *pairs, start, bounds, run, steps=steps, tolerance=tolerance)[0]
