"""How well each dimension predicts ranges that are hidden from the fit, on a few patches."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.ranges.adjustment import adjust, mixed_noise, spread
from geomlens.ranges.dissection import Dissection
from geomlens.ranges.network import Network
from geomlens.ranges.patches import Grower
from geomlens.ranges.unfolding import unfolded, unfolding_seconds
from geomlens.runtime.run import Run

MOST_DIMS = 10
_PATCH_POINTS = 120
# A patch grows until its points keep this share of their ranges, or this many rows each.
_KEPT_SHARE = 0.6
_ENOUGH_ROWS = 12
_HIDDEN_SHARE = 0.08
_ENOUGH_HIDDEN = 250
_LEAST_SPLITS = 3
_MOST_SPLITS = 12
# More dimensions must lower the typical error by this share, and by this many standard errors.
_GAIN = 0.08
_SURE = 2.5
# Errors are compared by their logarithms, and below this all are as good as none.
_EXACT = 1e-5


class Split(NamedTuple):
    shown: Network
    hidden: Network


class Trial(NamedTuple):
    """For each dimension that was tried, the relative error of each hidden range."""

    splits: list[Split]
    errors: dict[int, Floats]

    def best_dim(self) -> int | None:
        """The least dimension that no higher one clearly beats."""
        for dim, own in self.errors.items():
            if not any(beats(other, own) for higher, other in self.errors.items() if higher > dim):
                return dim
        return None


def beats(errors: Floats, others: Floats) -> bool:
    """Whether the first errors are clearly less than the others, on the same ranges."""
    floor = max(float(min(np.median(errors), np.median(others))), _EXACT)
    gains = np.log((others + floor) / (errors + floor))
    return bool(gains.mean() > max(_GAIN, _SURE * gains.std() / np.sqrt(len(gains))))


def relative_errors(predicted: Floats, given: Floats) -> Floats:
    return np.abs(predicted - given) / np.maximum((predicted + given) / 2, 1e-300)


def draw_splits(network: Network, most_points: int, rng: np.random.Generator) -> list[Split]:
    """Patches with some rows hidden. There are none if no patch up to this size is dense enough."""
    grower = Grower(network)
    wanted = min(_KEPT_SHARE * len(network) / network.points, _ENOUGH_ROWS)
    size = _PATCH_POINTS
    splits: list[Split] = []
    for row in rng.integers(len(network), size=_MOST_SPLITS):
        patch = grower.around(int(row), size).network
        while len(patch) < wanted * patch.points and patch.points == size:
            if (size := 3 * size) > most_points:
                return splits
            patch = grower.around(int(row), size).network
        if len((split := _split(patch, rng)).hidden):
            splits.append(split)
        enough = len(splits) >= _LEAST_SPLITS or size > _PATCH_POINTS
        if enough and sum(len(split.hidden) for split in splits) >= _ENOUGH_HIDDEN:
            break
    return splits


def _split(patch: Network, rng: np.random.Generator) -> Split:
    """Hide pairs between well-held points, with all their rows, and no two of one point."""
    held = np.minimum(patch.degrees[patch.first], patch.degrees[patch.second])
    rows = rng.permutation(np.flatnonzero(held >= max(np.median(held), 3)))
    rows = rows[: min(int(_HIDDEN_SHARE * len(patch)) + 1, _ENOUGH_HIDDEN)]
    low, high = np.sort([patch.first, patch.second], axis=0).astype(np.int64)
    spent = np.zeros(patch.points)
    keys = []
    for a, b in zip(low[rows], high[rows], strict=True):
        if max(spent[a], spent[b]) < 1:
            spent[[a, b]] += 5 / patch.degrees[[a, b]]
            keys.append(a * patch.points + b)
    hidden = np.isin(low * patch.points + high, keys)
    # A pair that is the only link between two parts stays.
    labels = patch.rows(~hidden).components()
    hidden &= labels[low] == labels[high]
    return Split(patch.rows(~hidden), patch.rows(hidden))


def try_dims(splits: list[Split], dims: range, rng: np.random.Generator, run: Run) -> Trial:
    """Try each in turn, until two more have not helped, or the ranges would not hold the points."""
    trial = Trial(splits, {})
    for dim in dims:
        best = trial.best_dim()
        if not _is_braced(splits, dim) or run.expired or (best is not None and dim > best + 2):
            break
        work = [
            (split, dim, own, run)
            for split, own in zip(splits, rng.spawn(len(splits)), strict=True)
        ]
        trial.errors[dim] = np.concatenate(run.map(lambda task: _errors(*task), work))
    return trial


def try_whole(
    network: Network, dim: int, rng: np.random.Generator, run: Run
) -> tuple[Floats, Floats]:
    """A quick layout of all points, and its relative errors on ranges that were hidden from it."""
    shown, hidden = _split(network, rng)
    positions = unfolded(shown, dim, rng, run.affords(unfolding_seconds(shown, dim, 1)))
    return positions, relative_errors(hidden.fitted(positions), hidden.lengths)


def _is_braced(splits: list[Split], dim: int) -> bool:
    """Whether there are at least as many pairs as freedoms."""
    spare = 0
    for shown, _ in splits:
        pairs = np.unique(np.sort([shown.first, shown.second], axis=0), axis=1).shape[1]
        spare += pairs - dim * shown.points + dim * (dim + 1) // 2
    return bool(splits) and spare >= 0 and dim < max(split.shown.points for split in splits) - 1


def _errors(split: Split, dim: int, rng: np.random.Generator, run: Run) -> Floats:
    shown, hidden = split
    positions = unfolded(shown, dim, rng, 1 if shown.points <= _PATCH_POINTS else 4)
    noise = mixed_noise(shown, 0.5)
    # Relaxation leaves errors of its own, which would hide a thin extra dimension of exact ranges.
    for _ in range(2):
        size = spread(noise.misses(shown.fitted(positions), shown.lengths), np.ones(len(shown)))
        if size < 0.01 and shown.points <= _PATCH_POINTS:
            free = np.ones(shown.points, np.bool_)
            adjust(
                Dissection(shown, positions, free),
                noise.times(3 * size + _EXACT),
                positions,
                free,
                4,
                run,
            )
    return relative_errors(hidden.fitted(positions), hidden.lengths)
