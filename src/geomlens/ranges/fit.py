"""From ranges to positions: the dimension, the layout, and its errors."""

from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.ranges.assessing import RangeFit, assessed, fair_error, meaningless, unassessed
from geomlens.ranges.network import Network
from geomlens.ranges.search import PATCH_SIZES, Layout, Problem, best_layout
from geomlens.ranges.start import Anchors, braced, no_anchors
from geomlens.ranges.trial import MOST_DIMS, Trial, draw_splits, try_dims, try_whole
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run

__all__ = ["RangeFit", "fit_ranges"]

_USUAL_DIM = 2
# In median ranges, the length of the ties between components.
_TIE = 3.0
# One more dimension must bring the held-out error down to this share.
_HIGHER_GAIN = 0.8


def fit_ranges(
    network: Network,
    rng: np.random.Generator,
    run: Run,
    *,
    dim: int | None = None,
    anchors: Anchors | None = None,
    stated: Floats | None = None,
    trial: Trial | None = None,
    attempts: int = len(PATCH_SIZES),
) -> RangeFit:
    """Locate all points. The `trial` of dimensions is made here, unless it is given."""
    dim = dim if anchors is None else anchors.places.shape[1]
    work = f"Locating {network.points:,} points"
    refuse_unfit(_bytes(network, dim or 3), work)
    unit = network.median_length()
    scaled = replace(network, lengths=network.lengths / unit)
    # Map coordinates are in the millions, and would leave few digits for the ranges.
    origin = 0.0 if anchors is None else anchors.places.mean(axis=0)
    held = anchors and Anchors(anchors.points, (anchors.places - origin) / unit)
    whole = braced(scaled, held) if held else scaled
    components = _ranked(whole.components(), held)
    # One tie holds nothing still and checks nothing, so all components can be fitted as one.
    one_each = np.unique(components, return_index=True)[1]
    tied = scaled.joined(one_each[:-1], one_each[1:], np.full(len(one_each) - 1, _TIE))
    if stated is not None:
        stated = np.append(stated, np.full(len(one_each) - 1, np.median(stated))) / unit
    if trial is None:
        with run.task("Trying dimensions"), run.share_of_time(0.3):
            dims = range(1, MOST_DIMS + 1) if dim is None else range(dim, dim + 1)
            trial = try_dims(draw_splits(whole, 3 * network.points, rng), dims, rng, run)
    fit = _in_best_dim(tied, stated, held, dim, trial, attempts, rng, run)
    fit = fit.in_unit(unit, len(network))
    positions = _set_apart(fit.positions, components, unit) + origin
    if anchors:
        positions[anchors.points] = anchors.places
    return replace(fit, positions=positions, components=components)


def _bytes(network: Network, dim: int) -> float:
    """But for the factors, whose size is known only once there is a layout."""
    return (300 + 60 * dim) * len(network) + (1000 + 500 * dim**2) * network.points


def _in_best_dim(
    network: Network,
    stated: Floats | None,
    anchors: Anchors | None,
    dim: int | None,
    trial: Trial,
    attempts: int,
    rng: np.random.Generator,
    run: Run,
) -> RangeFit:
    tried = {each: float(np.median(errors)) for each, errors in trial.errors.items()}
    chosen = dim or trial.best_dim() or 1
    if dim is None and _USUAL_DIM not in tried:
        # Ranges too few to hold a plane can often be folded onto a line, as a grid can.
        chosen = min(_USUAL_DIM, network.points - 1)
    is_promising = tried.get(chosen, 0.0) < fair_error(network)

    def fitted_in(dim: int) -> RangeFit:
        problem = Problem(network, stated, anchors or no_anchors(dim))
        # The errors take a fraction of the time of one round.
        with run.share_of_time(0.85):
            layout = best_layout(problem, rng, run, attempts if is_promising or anchors else 0)
        if not isinstance(layout, Layout):
            return unassessed(problem, layout, tried)
        with run.task("Finding the errors"):
            fit = run.attempt(lambda: assessed(problem, layout, tried), network.fitting_seconds)
        return fit or unassessed(problem, layout.positions, tried)

    if not is_promising and not anchors:
        # A full fit is slowest where no space suits, so a quick one must first show some promise.
        positions, errors = try_whole(network, chosen, rng, run)
        if len(errors) and (error := float(np.median(errors))) >= fair_error(network):
            rough = unassessed(Problem(network, stated, no_anchors(chosen)), positions, tried)
            return rough if run.stopped_by else meaningless(rough, error)
    fit = fitted_in(chosen)
    if dim is None and is_promising and fit.strained and not run.expired:
        # Every patch of a ring is a line, and every patch of a shell is a plane.
        higher = fitted_in(chosen + 1)
        if not higher.folded.any() and higher.held_out_error < _HIGHER_GAIN * fit.held_out_error:
            return higher
    return fit


def _ranked(labels: Indices, anchors: Anchors | None) -> Indices:
    """Components from the largest down, after that of the anchors."""
    sizes = np.bincount(labels)
    if anchors:
        sizes[labels[anchors.points]] = len(labels)
    return np.argsort(np.argsort(-sizes, kind="stable"))[labels].astype(np.int32)


def _set_apart(positions: Floats, components: Indices, gap: float) -> Floats:
    """Shift the other components into a row beside the first."""
    count = int(components.max()) + 1
    low = np.full((count, positions.shape[1]), np.inf)
    np.minimum.at(low, components, positions)
    widths = np.zeros(count)
    np.maximum.at(widths, components, positions[:, 0] - low[components, 0] + gap)
    shifts = low[0] - low
    shifts[:, 0] += np.cumsum(widths) - widths
    return np.asarray(positions + shifts[components], np.float64)
