"""The best layout in a given dimension: a rough start, then rounds of mending and adjusting."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.ranges.adjustment import (
    Residuals,
    adjust,
    left_out,
    mixed_noise,
    spread,
    springs_at,
    total_loss,
)
from geomlens.ranges.cholesky import Cholesky
from geomlens.ranges.dissection import Dissection
from geomlens.ranges.mending import Mender, excess_loss
from geomlens.ranges.network import Network, Noise, sums_by
from geomlens.ranges.noise import likeliest_noise
from geomlens.ranges.start import Anchors, rough_layouts
from geomlens.ranges.unfolding import LEAST_NOISE
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run

#: Points in a patch for each dimension. A folded layout is begun again with the next size.
PATCH_SIZES = (40, 25, 60)
_ROUNDS = 10
_STEPS_PER_ROUND = 4
# Rounds of mending end once no more than this share of the points moves.
_MOVING_SHARE = 1e-3
# Beside the median range. Ranges with less noise count as exact.
_EXACT = 1e-7
# Were the noise to fall faster, whatever converges late would be dropped as wrong.
_FASTEST_FALL = 30
# The standard deviations by which the ranges around a point must cost too much, for a fold.
_FOLD_SCORE = 5.0
# Stated deviations count as this many residuals when their size is checked.
_STATED_WEIGHT = 4.0
# Ranges that miss by more deviations have no say in the kind of noise.
_FAR_OFF = 5.0


class Problem(NamedTuple):
    """Ranges, with their `stated` standard deviations if they have any, and anchors."""

    network: Network
    stated: Floats | None
    anchors: Anchors


class Layout(NamedTuple):
    """Fitted `positions`, with the `noise` that the `residuals` show.

    `rival` is as in `Mender`, and `folded` marks regions that fit far worse than the rest.
    """

    positions: Floats
    noise: Noise
    residuals: Residuals
    tree: Dissection
    rival: Floats
    folded: Flags


def best_layout(
    problem: Problem, rng: np.random.Generator, run: Run, attempts: int
) -> Layout | Floats:
    """Begin again while there are folds. With no `attempts`, make do with one round of one.

    Without time for a whole round there are only positions, whose residuals would prove nothing.
    """
    network, _, anchors = problem
    best = None
    for size in PATCH_SIZES[: max(attempts, 1)]:
        starts = rough_layouts(network, anchors, size * anchors.places.shape[1], rng, run)
        found = _refined(problem, starts, _ROUNDS if attempts else 1, rng, run)
        if found is None:
            return best or starts[0]
        if best is not None:
            noise = min(best.noise, found.noise, key=Noise.typical)
            gain = total_loss(network, noise, best.positions)
            gain -= total_loss(network, noise, found.positions)
            # Strain that comes back in the same place lies in the ranges, and not in the layout.
            is_same = (best.folded & found.folded).sum() > 0.8 * (best.folded | found.folded).sum()
            best = found if gain > 0 else best
            if is_same:
                break
        best = best or found
        if not best.folded.any() or run.expired:
            break
    assert best is not None
    return best


def _refined(
    problem: Problem, starts: list[Floats], rounds: int, rng: np.random.Generator, run: Run
) -> Layout | None:
    """The layout after the last round that there was time for."""
    last = None

    def refine() -> bool:
        nonlocal last
        for layout in _rounds(problem, starts, rounds, rng, run):
            last = layout
        return True

    if not run.expired:
        run.attempt(refine, problem.network.fitting_seconds)
    return last


def _rounds(
    problem: Problem, starts: list[Floats], rounds: int, rng: np.random.Generator, run: Run
) -> Iterator[Layout]:
    network, stated, anchors = problem
    free = anchors.free(network.points)
    positions, *others = starts
    tree = Dissection(network, positions, free)
    refuse_unfit(tree.factor_bytes(positions.shape[1]), f"Locating {network.points:,} points")
    noise = mixed_noise(network, 0.5) if stated is None else Noise(stated / np.median(stated), 0.0)
    size = spread(noise.misses(network.fitted(positions), network.lengths), np.ones(len(network)))
    noise = noise.times(max(1.5 * size, LEAST_NOISE))
    rival = np.zeros(network.points)
    size = 1.0
    with run.task("Adjusting the positions") as update:
        # A tolerant fit first closes the gaps that stitching leaves around a hole.
        for tolerance in 5, 1:
            adjust(tree, noise.times(tolerance), positions, free, 2, run)
        for number in range(rounds):
            if run.expired:
                return
            mender = Mender(network, noise, positions, free, rng, run)
            # While the noise of exact ranges is falling, a search would have to be repeated.
            if searched := size > 0.2:
                mender.mend(others if number < 2 else [])
            settled = adjust(tree, noise, positions, free, _STEPS_PER_ROUND, run)
            if run.expired:
                return
            springs = springs_at(network, noise, positions, free)[0]
            residuals = left_out(
                network, noise, positions, Cholesky(tree, springs).covariances()[1]
            )
            before = noise
            noise = _remeasured(problem, noise, positions, residuals)
            size = noise.typical() / before.typical()
            settled &= abs(noise.relative - size * before.relative) < 1e-6 * noise.typical()
            # Places that tied under a much greater noise need not tie under this.
            rival = np.maximum(rival, mender.rival) * (size > 0.4)
            update((number + 1) / rounds)
            is_still = mender.moved.sum() <= _MOVING_SHARE * network.points - (number == 0)
            residuals = residuals._replace(misses=residuals.misses / size)
            folded = _folds(network, noise, positions)
            yield Layout(positions.copy(), noise, residuals, tree, rival, folded)
            if searched and settled and is_still and size > 0.8:
                return


def _remeasured(problem: Problem, noise: Noise, positions: Floats, residuals: Residuals) -> Noise:
    network, stated, anchors = problem
    freedom = float(residuals.spare[residuals.checked].sum())
    size = spread(residuals.scores, residuals.spare * residuals.checked) if freedom else 0.0
    if stated is not None:
        claimed = float(np.median(stated)) / noise.typical()
        size = np.sqrt(np.average([size**2, claimed**2], weights=[freedom, _STATED_WEIGHT]))
    elif size > 0:
        free = anchors.free(network.points)
        sound = np.abs(residuals.scores) <= _FAR_OFF * size
        sound &= free[network.first] | free[network.second]
        kind = likeliest_noise(network.rows(sound), positions, free) if sound.any() else noise
        if abs(kind.relative / kind.typical() - noise.relative / noise.typical()) > 1e-6:
            size = kind.typical() / noise.typical()
            noise = mixed_noise(network, kind.relative / kind.typical()).times(noise.typical())
    return noise.times(max(size, 1 / _FASTEST_FALL, _EXACT / noise.typical()))


def _folds(network: Network, noise: Noise, positions: Floats) -> Flags:
    """The points around which many ranges fit badly. Wrong ranges alone would be scattered."""
    own = np.stack([excess_loss(network, noise, positions), network.degrees], axis=1)
    around = own + sums_by(network.first, own[network.second], network.points)
    around += sums_by(network.second, own[network.first], network.points)
    # A range can be counted at both of its ends.
    scores = around[:, 0] / np.sqrt(2 * np.maximum(around[:, 1], 1))
    return np.asarray((scores > _FOLD_SCORE) & (own[:, 0] > 0))
