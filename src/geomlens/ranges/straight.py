"""Whether the lengths of a sparse graph are straight distances in few dimensions, or routes.

The tests run from cheap to dear, and on ever larger patches, so that routes cost little time.
"""

from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np
import scipy
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Data, Distances, Graph, entries_of, unknown_pairs
from geomlens.core.errors import InputError, warned
from geomlens.core.options import call
from geomlens.core.rows import pair_keys
from geomlens.core.wording import counted, percent
from geomlens.distances.measurements import measured_rows, measurements
from geomlens.distances.merging import merged
from geomlens.distances.neighbors import NeighborGraph
from geomlens.distances.view import DistanceView
from geomlens.paths.graphs import graph_of_pairs, path_rows
from geomlens.ranges.assessing import RangeFit, fair_error
from geomlens.ranges.fit import fit_ranges
from geomlens.ranges.network import Network, norms
from geomlens.ranges.patches import Grower
from geomlens.ranges.stated import stated_deviations
from geomlens.ranges.trial import Split, Trial, beats, draw_splits, relative_errors, try_dims
from geomlens.runtime.run import Run

_MOST_DIMS = 3
# Trees, roads and the meshes of surfaces have no more edges for each point, by Euler's formula.
_PLANAR_PAIRS = 3
_MOST_KNOWN_SHARE = 0.5
# With more pairs than these, and all points within fewer hops, samples of the points fit well.
_MANY_PAIRS = 25
_MANY_PAIRS_SHARE = 0.04
_FEW_HOPS = 4
_MOST_TRIAL_POINTS = 1100
_FIRST_STAGE = 500
_STAGE_GROWTH = 6
_MOST_AMBIGUOUS = 0.5
_MOST_FOLDED = 0.05
# A curvature counts if it is this many standard errors, and either this large over the layout,
# or accounts for this share of the squared residuals.
_SURE = 4.0
_SLIGHT_CURVATURE = 0.05
_SLIGHT_SHARE = 0.05

# `analyze` asks twice, for the audit and for the view.
_known: "WeakKeyDictionary[Graph | Distances, RangeFit | None]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class RangeView(DistanceView):
    """The distances between located points. `data` holds the ranges that are not wrong."""

    data: Graph
    fit: RangeFit
    straight: bool = field(default=True, kw_only=True)

    @property
    def distortion(self) -> float:
        """The mean relative error of the ranges."""
        given = entries_of(self.data)
        steps = self.fit.positions[self.data.sources] - self.fit.positions[self.data.targets]
        return float(np.abs(norms(steps)[given > 0] / given[given > 0] - 1).mean())

    def known_rows(self, sources: Indices, run: Run) -> Floats:
        return scipy.spatial.distance.cdist(self.fit.positions[sources], self.fit.positions)

    def between(self, nodes: Indices, run: Run, *, timely: bool = False) -> Floats:
        return scipy.spatial.distance.cdist(self.fit.positions[nodes], self.fit.positions[nodes])


def range_view(view: DistanceView, run: Run) -> RangeView | None:
    """The view with straight distances in place of shortest paths, if its lengths are ranges."""
    if (fit := straight_fit(view.data, run)) is None:
        return None
    network = Network(len(view), *measurements(view.data))
    network = replace(
        network, lengths=np.where(fit.wrong, network.fitted(fit.positions), network.lengths)
    )
    # A point that has only wrong ranges keeps them, at their fitted lengths.
    labels = network.rows(~fit.wrong).components()
    network = network.rows(~fit.wrong | (labels[network.first] != labels[network.second]))
    pairs = merged(view.names, network.first, network.second, network.lengths, "mean")
    graph = graph_of_pairs(view.names, pairs.sources, pairs.targets, pairs.values)
    wrong = int(fit.wrong.sum())
    note = (
        f"The lengths are straight distances in {counted(fit.positions.shape[1], 'dimension')}, "
        f"and not routes: held out, they are predicted to {percent(fit.held_out_error)}. So the "
        f"points were located from them{f', without {wrong:,} that seemed wrong' if wrong else ''}."
        f" {call('locate')} gives the error of each position."
    )
    return RangeView(graph, None, view.left_out, (*view.notes, note), fit)


def route_notes(run: Run) -> tuple[str, ...]:
    """A warning, if the `range_view` in this share of the time was cut short."""
    if not run.stopped_by:
        return ()
    return (
        warned(
            "There was no time to find out whether the lengths are straight distances, so they "
            f"are taken as routes. If they are measured ranges, use {call('locate')}."
        ),
    )


def straight_fit(data: Data, run: Run) -> RangeFit | None:
    """The fit to the data's `measurements`, if they are sparse ranges in a flat space."""
    if not isinstance(data, Graph | Distances) or not _may_be_ranges(data):
        return None
    if data in _known:
        return _known[data]
    first, second, lengths = measurements(data)
    network = Network(len(data), first, second, np.maximum(lengths, 0.0))
    if not (np.isfinite(lengths).all() and np.ptp(network.lengths) > 0):
        return None

    def tried() -> RangeFit | None:
        if not _is_sparse(data, network, run):
            return None
        return _flat_fit(network, _stated(data), np.random.default_rng(0), run)

    with run.task("Checking whether the lengths are straight"), run.share_of_time():
        fit = None if run.expired else run.attempt(tried, network.fitting_seconds)
        if not run.stopped_by:
            _known[data] = fit
    return fit


def _may_be_ranges(data: Graph | Distances) -> bool:
    if isinstance(data, Distances):
        pairs = len(data) * (len(data) - 1) // 2 - unknown_pairs(data)
    elif (
        isinstance(data, NeighborGraph)
        or data.lengths is None
        or (data.rows is not None and measured_rows(data) is None)
    ):
        return False
    else:
        pairs = len(data.sources)
    every_pair = len(data) * (len(data) - 1) / 2
    return _PLANAR_PAIRS * len(data) < pairs < _MOST_KNOWN_SHARE * every_pair


def _is_sparse(data: Graph | Distances, network: Network, run: Run) -> bool:
    if np.median(network.degrees) < max(_MANY_PAIRS, _MANY_PAIRS_SHARE * len(data)):
        return True
    links = graph_of_pairs(data.names, network.first, network.second)
    return bool(
        path_rows(links, np.array([network.degrees.argmin()], np.int32), run).max() >= _FEW_HOPS
    )


def _stated(data: Graph | Distances) -> Floats | None:
    """A column of deviations that `locate` would ask about is passed over."""
    try:
        return stated_deviations(data, None)[0]
    except InputError:
        return None


def _flat_fit(
    network: Network, stated: Floats | None, rng: np.random.Generator, run: Run
) -> RangeFit | None:
    scaled = replace(network, lengths=network.lengths / network.median_length())
    trial = _straight_trial(scaled, rng, run)
    if trial is None:
        return None
    if run.lacks_time_for(network.fitting_seconds):
        return None
    dim = trial.best_dim()
    size = _FIRST_STAGE
    # Every patch of a sphere is flat, and only a larger one shows the curvature.
    while 3 * size < network.points:
        patch = Grower(network).around(int(rng.integers(len(network))), size).network
        # Long ranges leave a patch with too few of them to judge by.
        if len(patch) >= len(network) / network.points * size / 2 and patch.lengths.any():
            part = fit_ranges(patch, rng, run, dim=dim, trial=trial, attempts=1)
            if (
                run.expired
                or _is_curved(part, len(patch))
                or part.ambiguous.mean() > _MOST_AMBIGUOUS
            ):
                return None
        size *= _STAGE_GROWTH
    fit = fit_ranges(network, rng, run, dim=dim, stated=stated, trial=trial, attempts=1)
    if 0 < fit.folded.mean() <= _MOST_FOLDED and not _is_curved(fit, len(network)):
        fit = fit_ranges(network, rng, run, dim=dim, stated=stated, trial=trial)
    is_firm = fit.ambiguous.mean() <= _MOST_AMBIGUOUS and fit.folded.mean() <= _MOST_FOLDED
    return fit if is_firm and not fit.strained and not _is_curved(fit, len(network)) else None


def _is_curved(fit: RangeFit, rows: int) -> bool:
    """Whether the fit fails to show that the space is flat."""
    estimate, error = fit.curvature
    matters = abs(estimate) > _SLIGHT_CURVATURE or (estimate / error) ** 2 > _SLIGHT_SHARE * rows
    return fit.is_rough or not fit.fits or (abs(estimate) > _SURE * error and matters)


def _straight_trial(network: Network, rng: np.random.Generator, run: Run) -> Trial | None:
    """The trial of dimensions, if few predict hidden ranges well, and better than routes do."""
    trial = try_dims(
        draw_splits(network, _MOST_TRIAL_POINTS, rng), range(1, _MOST_DIMS + 1), rng, run
    )
    dim = trial.best_dim()
    if dim is None or np.median(trial.errors[dim]) >= fair_error(network):
        return None
    routes = np.concatenate([_route_errors(split) for split in trial.splits])
    # Where both are exact, as along a line, the routes need no fit.
    if beats(routes, trial.errors[dim]) or np.median(routes) < 1e-6:
        return None
    higher = try_dims(trial.splits, range(_MOST_DIMS + 1, _MOST_DIMS + 2), rng, run).errors
    return None if any(beats(each, trial.errors[dim]) for each in higher.values()) else trial


def _route_errors(split: Split) -> Floats:
    shown, hidden = split
    order = np.argsort(shown.lengths, kind="stable")
    keys = pair_keys(shown.first, shown.second, shown.points)[order]
    shown = shown.rows(order[np.unique(keys, return_index=True)[1]])
    graph = coo_array((shown.lengths, (shown.first, shown.second)), shape=(shown.points,) * 2)
    paths = dijkstra(graph.tocsr(), directed=False, indices=hidden.first)
    return relative_errors(paths[np.arange(len(hidden)), hidden.second], hidden.lengths)
