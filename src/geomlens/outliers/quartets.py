"""Predicting a distance from those between the neighbors of its two ends.

For k near i and l near j, the prediction of d(i, j) is
``max(d(i, k) + d(j, l), d(i, l) + d(j, k)) - d(k, l)``. In a tree this is the four-point condition:
it is exact if the two sums differ, and an upper bound if they do not. On any smooth surface or road
network it is right to second order in the distances to the neighbors.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.kernel import kernel
from geomlens.outliers.entries import Entries, Singles, sample_of
from geomlens.outliers.findings import Method
from geomlens.outliers.noise import Noise, log_ratios
from geomlens.outliers.settings import SETTINGS
from geomlens.runtime.run import Run, blocks, row_blocks

_NEIGHBORS = 24
_FEWEST_QUARTETS = 9
_MOST_QUARTETS = 36
_QUARTETS_PER_PASS = 1e8
_PAIRS_PER_BLOCK = 2**15
# What a median rests on: no resolved quartets, some that all share one neighbor, or more.
_BOUND, _FRAIL, _FIRM = range(3)


@dataclass(frozen=True, eq=False)
class Quartets:
    """A `matrix` of trusted entries, and each point's nearest `neighbors` in it.

    Two sums count as different if they are more than the share `resolution` apart.
    """

    method: ClassVar[Method] = "quartets"

    matrix: Singles
    neighbors: Indices
    resolution: float

    @classmethod
    def among(cls, entries: Entries, trusted: Flags) -> "Quartets":
        matrix = entries.matrix(trusted)
        gaps = np.append(log_ratios(*_largest_sums(matrix)), 0.0)
        resolution = np.clip(6 * np.median(gaps), 0.03, 0.2)
        return cls(matrix, nearest_in(matrix, _NEIGHBORS), float(resolution))

    def predict(self, asked: Entries, run: Run) -> Singles:
        medians, support = self._medians(asked, self.resolution, run)
        # Siblings in a tree may be any distance apart, up to the bound.
        medians[(support == _BOUND) & (asked.given < (1 - 2 * self.resolution) * medians)] = np.nan
        return medians

    def estimate(self, asked: Entries, run: Run) -> Singles:
        medians, support = self._medians(asked, self.resolution, run)
        return np.where(support == _BOUND, np.float32(np.nan), medians)

    def is_tree(self, noise: Noise) -> bool:
        gaps = noise.scores(*_largest_sums(self.matrix))
        return bool((gaps > SETTINGS.low_cut).sum() + 1 < SETTINGS.unequal_quartets * len(gaps))

    def refitted(self, entries: Entries, trusted: Flags, noise: Noise, run: Run) -> "Quartets":
        return self.among(entries, trusted)

    def firm_scores(self, asked: Entries, noise: Noise, run: Run) -> Singles:
        # On roads most predictions are exact too, but those that are not prove nothing.
        if not self.is_tree(noise):
            return np.zeros(len(asked), np.float32)
        medians, support = self._medians(asked, 2 * self.resolution, run)
        past_bound = noise.scores(asked.given, self._medians(asked, -1.0, run)[0]).clip(0.0)
        return np.where(support == _FIRM, noise.scores(asked.given, medians), past_bound)

    def row_ratios(self, row: Entries, factors: Floats, run: Run) -> Floats:
        own, nearest = self.matrix[row.first[0]], self.neighbors[row.first[0]]
        kept = own.copy(), nearest.copy()
        some = row.take(sample_of(len(row), 300))
        ratios = []
        for factor in factors.astype(np.float32):
            own[row.second] = row.given * factor
            nearest[:] = np.argsort(own)[: len(nearest)]
            ratios.append(log_ratios(some.given * factor, self._medians(some, -1.0, run)[0]))
        own[:], nearest[:] = kept
        return np.array(ratios, np.float64)

    def _medians(self, asked: Entries, resolution: float, run: Run) -> tuple[Singles, Indices]:
        medians, support = np.empty(len(asked), np.float32), np.empty(len(asked), np.int32)
        wanted = np.clip(_QUARTETS_PER_PASS // (len(asked) + 1), _FEWEST_QUARTETS, _MOST_QUARTETS)

        def fill(block: slice) -> None:
            ends = asked.first[block], asked.second[block]
            found = medians[block], support[block]
            _fill_medians(self.matrix, self.neighbors, *ends, (resolution, int(wanted)), *found)

        run.map(fill, blocks(len(asked), _PAIRS_PER_BLOCK))
        return medians, support


def _largest_sums(d: Singles) -> tuple[Singles, Singles]:
    """Half of the two largest sums of random quartets, which in a tree are equal."""
    i, j, k, m = np.random.default_rng(0).integers(len(d), size=(4, 20_000))
    sums = np.sort([d[i, j] + d[k, m], d[i, k] + d[j, m], d[i, m] + d[j, k]], axis=0)
    _, second, largest = sums[:, ~np.isnan(sums[2])] / 2
    return largest, second


def nearest_in(matrix: Singles, count: int) -> Indices:
    """The columns of each row's smallest entries, in order. NaN comes last."""
    count, parts = min(count, len(matrix) - 1), []
    for block in row_blocks(*matrix.shape):
        columns = np.argpartition(matrix[block], count - 1, axis=1)[:, :count]
        order = np.take_along_axis(matrix[block], columns, 1).argsort(axis=1, kind="stable")
        parts.append(np.take_along_axis(columns, order, 1).astype(np.int32))
    return np.concatenate(parts)


@kernel
def _fill_medians(
    d: Singles,
    neighbors: Indices,
    first: Indices,
    second: Indices,
    settings: tuple[float, int],
    medians: Singles,
    support: Indices,
) -> None:
    """Take ever farther neighbors until enough quartets are resolved, or else use the others."""
    resolution, wanted = settings
    values, counts = np.empty((2, wanted)), np.zeros(2, np.int64)
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        counts[0] = counts[1] = 0
        key_k = key_l = -1
        without_k = without_l = 0
        for shell in range(neighbors.shape[1]):
            for step in range(2 * shell + 1):
                k = neighbors[i, shell if step & 1 else step >> 1]
                m = neighbors[j, step >> 1 if step & 1 else shell]
                if k in (j, m) or m == i:
                    continue
                near, far = d[i, k] + d[j, m], d[i, m] + d[k, j]
                longer = max(near, far)
                value = longer - d[k, m]
                kind = int(abs(far - near) > resolution * longer)
                if not near + far + value > 0 or counts[kind] == wanted:
                    continue
                place = counts[kind]
                while place and values[kind, place - 1] > value:
                    values[kind, place] = values[kind, place - 1]
                    place -= 1
                values[kind, place] = value
                counts[kind] += 1
                if kind and counts[1] == 1:
                    key_k, key_l = k, m
                without_k += kind and key_k != k and key_k != m
                without_l += kind and key_l != k and key_l != m
            if counts[1] == wanted:
                break
        kind = int(counts[1] >= 3)
        count = counts[kind]
        middle = values[kind, max(count - 1, 0) >> 1] + values[kind, count >> 1]
        medians[pair] = max(middle / 2, 0.0) if count >= 3 else np.nan
        support[pair] = _FIRM if min(without_k, without_l) >= 3 else _FRAIL if kind else _BOUND
