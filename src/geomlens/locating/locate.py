"""`locate`: positions from sparse measured ranges, with their errors."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from geomlens.core.arrays import Floats
from geomlens.core.data import Names, name_index
from geomlens.core.errors import InputError, warned, whole_number
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.wording import counted, percent
from geomlens.distances.measurements import measurements
from geomlens.embedding.measuring import cut_short_notes
from geomlens.io import Source, Weights
from geomlens.locating.figures import located_fields
from geomlens.locating.inputs import read_anchors, read_ranges
from geomlens.locating.result import Location
from geomlens.paths.graphs import chosen
from geomlens.ranges.fit import RangeFit, fit_ranges
from geomlens.ranges.network import Network
from geomlens.ranges.start import Anchors
from geomlens.ranges.stated import stated_deviations
from geomlens.runtime.run import Run

_COPLANAR = 1e-6
_FINISHING_SECONDS_PER_ROW = 2e-7


def locate(
    ranges: Source,
    dim: int | None = None,
    anchors: Any = None,
    *,
    deviations: Hashable = None,
    weights: Weights | None = None,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Location:
    """Find positions in flat space from the measured distances of some pairs.

    Each row is one measurement. The fit minimizes a robust sum of squared misses over the measured
    pairs alone, in time and memory that follow their number.

    Parameters
    ----------
    ranges
        A list of source, target and distance, or a matrix with gaps, in any form that `read` takes.
    dim
        The dimension. By default it is that of the anchors, or else the least that predicts hidden
        ranges as well as any.
    anchors
        Known positions by name, in the unit of the ranges: a mapping, a table, or the path of one.
        They hold still, and give the frame.
    deviations
        The title of the column of standard deviations, or "none". By default a title such as sd,
        std or sigma is taken. Without one, the noise is found to be absolute, relative or a mix.
    weights
        As in `read`. Values with no telling title are taken for lengths.
    seed
        The same seed gives the same result on any number of threads.
    time_limit
        Seconds after which the best layout so far is returned, with a note.
    threads
        The default is every core.
    progress
        Whether to show progress on standard error.

    Returns
    -------
    Location
        The `coordinates` with their `standard_errors`, the `ambiguous` points and the `suspects`.

    References
    ----------
    Cucuringu, Lipman and Singer, "Sensor network localization by eigenvector synchronization over
    the Euclidean group", 2012.
    Hendrickson, "Conditions for unique graph realizations", 1992.

    Examples
    --------
    >>> posts = {"A": (0, 0), "B": (6, 0), "C": (0, 8)}
    >>> found = locate([("tag", "A", 10), ("tag", "B", 8), ("tag", "C", 6)], anchors=posts)
    >>> found.to_frame().loc["tag"].round(3).tolist()
    [6.0, 8.0]
    """
    rng = np.random.default_rng(whole_seed(seed))
    dim = None if dim is None else whole_number("dim", dim, least=1)
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        data = read_ranges(ranges, weights=weights)
        names = data.names
        network = Network(len(data), *measurements(data))
        if not (network.lengths > 0).any():
            raise InputError("The data has no two points with a distance between them.")
        if dim is not None and dim >= len(names):
            most = counted(len(names) - 1, "dimension")
            raise InputError(f"{len(names):,} points span at most {most}.")
        stated, notes = stated_deviations(data, deviations)
        if _is_mirrored(network):
            once = network.first < network.second
            network, stated = network.rows(once), None if stated is None else stated[once]
            notes.append(
                "Every row is also listed in reverse with the same range, so it counts once."
            )
        held, unused = (None, []) if anchors is None else read_anchors(anchors, names, dim)
        with run.share_of_time(spare=_FINISHING_SECONDS_PER_ROW * len(network)):
            fit = fit_ranges(network, rng, run, dim=dim, anchors=held, stated=stated)
        anchored = () if held is None else tuple(names[point] for point in held.points)
        if held is not None and (heights := _heights(fit.positions, held)).any():
            fit = _with_mirror_images(fit, heights)
            notes.append(
                "The anchors span fewer dimensions than the points, so the whole layout can turn "
                "or be mirrored about them. Add an anchor off their line or plane."
            )
        notes += unused + _doubts(fit, len(anchored), run, is_chosen=dim is None and held is None)
        index = name_index(names)
        return Location(
            **located_fields(names, network, fit),
            notes=(*data.notes, *notes, *cut_short_notes(run)),
            stopped_by=run.stopped_by,
            standard_errors=pd.Series(fit.standard_errors, index, name="standard_error"),
            radii=pd.Series(fit.radii, index, name="radius_95"),
            covariances=fit.covariances,
            ambiguous=chosen(names, fit.ambiguous),
            folded=chosen(names, fit.folded),
            anchors=anchored,
            suspect_points=chosen(names, fit.misplaced),
            suspects=_suspects(names, network, fit),
            held_out_error=fit.held_out_error,
            absolute_noise=fit.absolute_noise,
            relative_noise=fit.relative_noise,
            dimension_errors=fit.dim_errors,
            fits=fit.fits,
            checked=len(network),
            rough=fit.is_rough,
        )


def _is_mirrored(network: Network) -> bool:
    """Whether the rows are a symmetric matrix written out, whose copies are no new measurements."""
    if 2 * np.count_nonzero(network.first < network.second) != len(network):
        return False
    ahead, back = (
        np.column_stack([*ends, network.lengths])[np.lexsort((network.lengths, *ends))]
        for ends in ((network.first, network.second), (network.second, network.first))
    )
    return np.array_equal(ahead, back)


def _heights(positions: Floats, anchors: Anchors) -> Floats:
    """How far each point lies from the line or plane of the anchors. 0 if they span the space."""
    center = anchors.places.mean(axis=0)
    across = null_space(anchors.places - center, rcond=_COPLANAR)
    heights = np.linalg.norm((positions - center) @ across, axis=1)
    heights[anchors.points] = 0.0
    return np.asarray(heights)


def _with_mirror_images(fit: RangeFit, heights: Floats) -> RangeFit:
    return replace(
        fit,
        ambiguous=fit.ambiguous | (heights > 0),
        standard_errors=np.maximum(fit.standard_errors, 2 * heights),
        radii=np.where(fit.ambiguous, np.maximum(fit.radii, 2 * heights), fit.radii + 2 * heights),
    )


def _suspects(names: Names, network: Network, fit: RangeFit) -> pd.DataFrame:
    # The ranges of a misplaced anchor are not at fault.
    rows = np.flatnonzero(
        fit.wrong & ~fit.misplaced[network.first] & ~fit.misplaced[network.second]
    )
    rows = rows[np.argsort(-fit.score[rows], kind="stable")]
    index = name_index(names)
    return pd.DataFrame(
        {
            "source": index[network.first[rows]],
            "target": index[network.second[rows]],
            "given": network.lengths[rows],
            "estimate": fit.predicted[rows],
            "low": np.maximum(fit.predicted - 2 * fit.deviation, 0.0)[rows],
            "high": (fit.predicted + 2 * fit.deviation)[rows],
        }
    )


def _doubts(fit: RangeFit, anchors: int, run: Run, *, is_chosen: bool) -> list[str]:
    dim = fit.positions.shape[1]
    notes = []
    if is_chosen and dim not in fit.dim_errors:
        lack = "There was no time" if run.stopped_by else "The ranges are too few"
        notes.append(f"{lack} to choose a dimension, so {dim} is used.")
    if fit.fits and fit.strained:
        cause = "The anchors may be wrong or in another unit" if anchors else "It may be curved"
        notes.append(
            warned(
                f"The whole layout predicts ranges to {percent(fit.held_out_error)}, and its parts "
                f"alone to {percent(fit.dim_errors[dim])}. {cause}, or it may be folded."
            )
        )
    return notes
