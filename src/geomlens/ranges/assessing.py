"""What a fitted layout says of each point and each range."""

from dataclasses import dataclass, replace

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.ranges.adjustment import springs_at
from geomlens.ranges.cholesky import Cholesky
from geomlens.ranges.connectivity import joined_by
from geomlens.ranges.curvature import Curvature, curvature_of
from geomlens.ranges.errors import covariances, own_errors, radii
from geomlens.ranges.network import Network, norms
from geomlens.ranges.search import Layout, Problem
from geomlens.ranges.trial import relative_errors

# A range is wrong if the others contradict it by this many deviations, and by this share.
_WRONG_SCORE = 5.0
_WRONG_SHARE = 1e-4
_MOST_WRONG = 0.4
_LEAST_CHECK = 0.02
# Ranges fit if their median held-out error is below this, or this share of a constant guess's.
_FAIR_ERROR = 0.15
_SHARE_OF_GUESS = 0.65
# The whole is strained if it errs this many times as much as its patches did.
_STRAIN = 1.5
# A point is loose if its neighbors leave it an error of this share of its mean range.
_LOOSE_SHARE = 0.5
# For a median.
_ENOUGH_ROWS = 100_000


@dataclass(frozen=True, kw_only=True, eq=False)
class RangeFit:
    """Positions and their errors, as `Location` documents them.

    For each row: what the other rows have `predicted`, give or take its `deviation`, or NaN; and
    by how many of those it is off, as its `score`. `noise` is relative to the median range, and
    `held_out_distortion` is the mean relative error of the rows that are not wrong. `strained` says
    that the whole fits much worse than its patches did. An anchor is `misplaced` if most of its
    ranges are wrong. A fit `is_rough` if there was no time to find its errors.
    """

    positions: Floats
    components: Indices
    covariances: Floats
    standard_errors: Floats
    radii: Floats
    ambiguous: Flags
    folded: Flags
    misplaced: Flags
    predicted: Floats
    deviation: Floats
    score: Floats
    wrong: Flags
    absolute_noise: float
    relative_noise: float
    noise: float
    held_out_error: float
    held_out_distortion: float
    curvature: Curvature
    dim_errors: dict[int, float]
    fits: bool
    strained: bool
    is_rough: bool = False

    def distances(self, first: Indices, second: Indices) -> Floats:
        """NaN where the ranges do not fix them."""
        is_free = np.isinf(self.standard_errors)
        lengths = norms(self.positions[first] - self.positions[second])
        return np.where(is_free[first] | is_free[second], np.nan, lengths)

    def in_unit(self, unit: float, rows: int) -> "RangeFit":
        """With every length multiplied by `unit`, for the first `rows` alone."""
        return replace(
            self,
            positions=self.positions * unit,
            covariances=self.covariances * unit**2,
            standard_errors=self.standard_errors * unit,
            radii=self.radii * unit,
            predicted=self.predicted[:rows] * unit,
            deviation=self.deviation[:rows] * unit,
            score=self.score[:rows],
            wrong=self.wrong[:rows],
            absolute_noise=self.absolute_noise * unit,
        )


def fair_error(network: Network) -> float:
    """The largest median error with which positions can be said to explain the ranges."""
    guesses = relative_errors(np.ones(len(network)), network.lengths)
    return max(_FAIR_ERROR, _SHARE_OF_GUESS * float(np.median(guesses)))


def unassessed(problem: Problem, positions: Floats, dim_errors: dict[int, float]) -> RangeFit:
    """Positions with unknown errors, which accuse no range."""
    network, _, anchors = problem
    points, dim = positions.shape
    errors = np.where(anchors.free(points), np.nan, 0.0)
    nobody = np.zeros(points, np.bool_)
    unknown = np.full(len(network), np.nan)
    some = network.rows(np.arange(0, len(network), len(network) // _ENOUGH_ROWS + 1))
    misses = relative_errors(some.fitted(positions), some.lengths)
    return RangeFit(
        positions=positions,
        components=np.zeros(points, np.int32),
        covariances=errors[:, None, None] * np.ones((dim, dim)),
        standard_errors=errors,
        radii=errors,
        ambiguous=nobody,
        folded=nobody,
        misplaced=nobody,
        predicted=unknown,
        deviation=unknown,
        score=np.zeros(len(network)),
        wrong=np.zeros(len(network), np.bool_),
        absolute_noise=np.nan,
        relative_noise=np.nan,
        noise=np.nan,
        held_out_error=np.nan,
        held_out_distortion=np.nan,
        curvature=Curvature(np.nan, np.nan),
        dim_errors=dim_errors,
        fits=bool(np.median(misses) < fair_error(some)),
        strained=False,
        is_rough=True,
    )


def meaningless(rough: RangeFit, held_out_error: float) -> RangeFit:
    """A rough fit as the last word, where the ranges fit no space and so pin down no point."""
    unbounded = np.full(len(rough.positions), np.inf)
    return replace(
        rough,
        standard_errors=unbounded,
        radii=unbounded,
        ambiguous=np.ones(len(unbounded), np.bool_),
        held_out_error=held_out_error,
        fits=False,
        is_rough=False,
    )


def assessed(problem: Problem, layout: Layout, dim_errors: dict[int, float]) -> RangeFit:
    network, stated, anchors = problem
    noise, residuals, checked = layout.noise, layout.residuals, layout.residuals.checked
    dim = layout.positions.shape[1]
    free = anchors.free(network.points)
    fitted = network.fitted(layout.positions)
    predicted = np.maximum(network.lengths + (fitted - network.lengths) / residuals.spare, 0.0)
    errors = relative_errors(predicted, network.lengths)
    error = float(np.median(errors[checked])) if checked.any() else np.nan
    # These residuals do not know how many layouts were tried, so they flatter random numbers. They
    # must be well below the limit to overrule the trial.
    limit = fair_error(network)
    fits = not error >= (limit if dim_errors.get(dim, 0.0) < limit else limit / 2)
    wrong = (np.abs(residuals.scores) > _WRONG_SCORE) & (errors > _WRONG_SHARE)
    # A range that the fit follows almost wholly has a prediction too uncertain to accuse it by.
    wrong &= residuals.spare > _LEAST_CHECK
    # Any numbers can be fitted exactly by giving up enough of them.
    fits &= bool(wrong.mean() < _MOST_WRONG)
    wrong &= fits
    misplaced = ~free & (network.at_points(wrong) > network.degrees / 2)
    # A range that nothing checks can leave a second way to assemble the parts, but in a simplex.
    is_simplex = network.points <= dim + 1
    holding = (checked | is_simplex) & ~wrong
    # The last ranges of a misplaced anchor fit by chance.
    holding &= ~misplaced[network.first] & ~misplaced[network.second]
    rival = layout.rival * (not is_simplex)
    loose = ~joined_by(network.rows(holding), dim + 1, ~free)
    mean_ranges = network.at_points(network.lengths) / np.maximum(network.degrees, 1)
    springs = springs_at(network, noise, layout.positions, free)[0]
    # An uncoupled row holds each end less firmly for the doubt about the other.
    firmness = np.where(layout.tree.uncoupled, (1 + residuals.spare) / 2, 1.0)
    factors = Cholesky(layout.tree, springs._replace(along=springs.along * firmness))
    loose |= own_errors(network, springs) > _LOOSE_SHARE * mean_ranges
    loose |= free & (not fits)
    ambiguous = loose | (rival > 0)
    frame = ~ambiguous if np.sum(~ambiguous) > dim else ~loose
    blocks = covariances(layout, factors, frame & free.all())
    freedom = float(residuals.spare[holding].sum()) if stated is None else 1e6
    sizes = np.sqrt(np.maximum(np.einsum("nii->n", blocks), 0.0))
    # With no range to spare, and no stated deviations, nothing tells the noise.
    known = 1.0 if stated is not None or checked.any() else np.nan
    sound = checked & ~wrong
    is_relative = noise.relative > 50 * noise.absolute[0]
    return RangeFit(
        positions=layout.positions,
        components=np.zeros(network.points, np.int32),
        covariances=np.where(loose[:, None, None], np.nan, blocks * known),
        standard_errors=np.where(loose, np.inf, np.hypot(sizes, rival) * known),
        radii=np.where(loose, np.inf, (radii(blocks, freedom) + rival) * free * known),
        ambiguous=ambiguous,
        folded=layout.folded & fits,
        misplaced=misplaced,
        predicted=np.where(checked, predicted, np.nan),
        deviation=noise.deviations(predicted) * np.sqrt(1 + residuals.doubt),
        score=np.abs(residuals.scores),
        wrong=wrong,
        absolute_noise=0.0 if is_relative else float(np.median(noise.absolute)) * known,
        relative_noise=noise.typical() if is_relative else noise.relative * known,
        noise=noise.typical(),
        held_out_error=error,
        held_out_distortion=float(errors[sound].mean()) if sound.any() else np.nan,
        curvature=curvature_of(layout, springs, factors),
        dim_errors=dim_errors,
        fits=fits,
        strained=error > _STRAIN * dim_errors.get(dim, np.inf) + _WRONG_SHARE,
    )
