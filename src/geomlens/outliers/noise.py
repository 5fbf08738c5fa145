"""How far sound entries stray from their predictions, and where the errors begin."""

import math
from dataclasses import dataclass

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.outliers.entries import BLOCK, Entries, Singles, sample_of
from geomlens.outliers.settings import SETTINGS
from geomlens.runtime.run import blocks

# So no entry within half a percent of its prediction, or two of the last place, is past the cut.
_LEAST_SPREAD = 1e-3
_ROUNDING_SPREAD = 0.45
# Short distances are few and behave least like the others, so their bands are narrow.
_BAND_EDGES = (0.01, 0.03, 0.08, 0.2, 0.4, 0.7, 0.9)
_FEWEST_IN_BAND = 60
# The 90th percentile of a normal error's size over its median.
_SPREAD_PER_MEDIAN = 2.44
_TINY = 1e-9


@dataclass(frozen=True)
class Noise:
    """The `spreads` of sound entries that are predicted to have these `lengths`.

    A spread is the 90th percentile of ``|log(given / predicted)|``.
    """

    lengths: Floats
    spreads: Floats
    rounding: float

    def spread(self, predicted: Singles | Floats) -> Singles:
        logs = np.log(np.maximum(predicted, _TINY))
        return np.interp(logs, np.log(self.lengths), self.spreads).astype(np.float32)

    @property
    def least_error(self) -> float:
        """The spread of the shortest distances as a length. Still shorter ones err as much."""
        return max(float(self.lengths[0] * self.spreads[0]), _ROUNDING_SPREAD * self.rounding)

    def errors(self, lengths: Floats) -> Floats:
        """The spread at these lengths, as a length."""
        return np.maximum(self.spread(lengths) * lengths, self.least_error)

    def scores(self, given: Singles, predicted: Singles) -> Singles:
        """Each entry's error in spreads, positive if it is too long. 0 with no prediction."""
        scores = np.empty(len(given), np.float32)
        for block in blocks(len(given), BLOCK):
            relative = log_ratios(given[block], predicted[block]) / self.spread(predicted[block])
            absolute = (given[block] - predicted[block]) / np.float32(self.least_error)
            scores[block] = np.where(np.abs(relative) < np.abs(absolute), relative, absolute)
        scores[np.isnan(scores)] = 0.0
        return scores


def log_ratios(given: Singles | Floats, predicted: Singles | Floats) -> Singles:
    return np.log(np.maximum(given, np.float32(_TINY)) / np.maximum(predicted, np.float32(_TINY)))


def measure_noise(entries: Entries, predicted: Singles) -> Noise:
    """From all entries, of which up to about 40% may be wrong."""
    places = sample_of(len(entries))
    places = places[predicted[places] > entries.rounding / 2 + _TINY]
    if not len(places):
        return Noise(np.ones(1), np.ones(1), entries.rounding)
    places = places[np.argsort(predicted[places], kind="stable")]
    errors = np.abs(log_ratios(entries.given[places], predicted[places]))
    edges = [0]
    for edge in (round(share * len(places)) for share in _BAND_EDGES):
        if min(edge - edges[-1], len(places) - edge) >= _FEWEST_IN_BAND:
            edges.append(edge)
    lengths = [band[len(band) // 2] for band in np.split(predicted[places], edges[1:])]
    spreads = [_spread(band) for band in np.split(errors, edges[1:])]
    # Short distances that are counts often fit exactly, and else far worse than long ones.
    widest = np.maximum.accumulate(spreads[::-1])[::-1]
    return Noise(np.array(lengths, np.float64), widest, entries.rounding)


def _spread(errors: Singles) -> float:
    """The 90th percentile of the errors that are within the low cut times itself."""
    errors = np.sort(errors)
    spread = max(_SPREAD_PER_MEDIAN * float(errors[len(errors) // 3]), _LEAST_SPREAD)
    for _ in range(20):
        count = int(np.searchsorted(errors, SETTINGS.low_cut * spread, "right"))
        spread = max(float(errors[int(0.9 * count)]), _LEAST_SPREAD)
    return spread


def own_cut(sizes: Singles, least: float) -> float:
    """A cut from `least` up that has few sizes just below it, beside the number above it.

    The tail of any noise thins out steadily, so it has no such cut. Errors stand apart from it.
    From the lowest such cut, it moves up to the valley between the two.
    """
    sizes = np.sort(sizes[sizes > least / 2])

    def between(low: Floats | float, high: Floats | float) -> Offsets:
        return np.asarray(sizes.searchsorted(high, "right") - sizes.searchsorted(low, "right"))

    cuts = np.append(least, sizes[sizes > least] * 0.999)
    clear = between(cuts / 1.5, cuts) + 1 <= 0.3 * between(cuts, math.inf)
    # The last few sizes of a tail are often far apart by chance, but seldom by a factor of two.
    clear |= between(cuts / 2, cuts) == 0
    if not clear.any():
        return math.inf
    step = 1.15
    cuts = cuts[clear.argmax()] * step ** np.arange(30)
    cuts = cuts[between(cuts, math.inf) >= 0.6 * between(cuts[0], math.inf)]
    near = between(cuts / step**2, cuts * step)
    # Counts vary by their square root, so the first that is level with the least will do.
    return float(cuts[(near <= near.min() + 2 * math.sqrt(near.min() + 1)).argmax()])
