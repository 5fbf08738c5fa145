"""From coordinates to an `Embedding`, whose distortion is measured within each component."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geomlens.core.arrays import Flags, Floats, Indices
from geomlens.core.data import Distances, Graph, adjacency
from geomlens.core.errors import warned
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import figure
from geomlens.distances.components import labels_of, part_of
from geomlens.distances.footprints import paths_bytes, quality_bytes
from geomlens.distances.quality import least_distorting_scale, measure_quality, worst_pair_words
from geomlens.distances.view import DistanceView
from geomlens.embedding.result import Embedding
from geomlens.fitting.anneal import TINY
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Shape, model_rows, rescaled
from geomlens.spaces.spaces import space_name

_SCALING_ENTRIES, _LEAST_SCALING_ROWS = 2**18, 8


@dataclass(frozen=True, eq=False)
class WholeView(DistanceView):
    """All components at once. The distances between two of them are unknown."""

    def known_rows(self, sources: Indices, run: Run) -> Floats:
        rows = super().known_rows(sources, run)
        rows[np.isinf(rows)] = np.nan
        return rows


def whole_view(data: Graph | Distances) -> WholeView:
    return WholeView(data, data if isinstance(data, Graph) else None, (), data.notes)


def measuring_bytes(data: Graph | Distances, run: Run) -> float:
    return paths_bytes(data) + quality_bytes(data, run.threads)


def cut_short_notes(run: Run) -> list[str]:
    if not (stop := run.stopped_by):
        return []
    return [warned(f"The fit was cut short by {STOP_WORDS[stop]}: a longer run may fit better.")]


def in_best_unit(
    view: DistanceView, points: Floats, shape: Shape, rng: np.random.Generator, run: Run
) -> tuple[Floats, Shape, float]:
    """The points with their distances multiplied by the factor that distorts least, and that."""
    count = max(_SCALING_ENTRIES // len(view), _LEAST_SCALING_ROWS)
    sources = rng.permutation(np.flatnonzero(_linked(view.data)))[:count].astype(np.int32)
    given = view.timely_known_rows(sources, run)
    fitted = model_rows(points[sources[: len(given)]], points, shape)
    factor = least_distorting_scale(fitted[given > 0] / given[given > 0])
    return *rescaled(points, shape, factor), factor


def measured(
    view: DistanceView,
    coordinates: Floats,
    shape: Shape,
    rng: np.random.Generator,
    run: Run,
    notes: Sequence[str],
) -> Embedding:
    """The embedding, with the view's notes, these `notes`, and those on its quality."""
    seen, points = view, coordinates
    if isinstance(view, WholeView) and not (linked := _linked(view.data)).all():
        seen, points = (
            replace(whole_view(part_of(view.data, linked)), straight=view.straight),
            coordinates[linked],
        )

    def fitted_rows(sources: Indices) -> Floats:
        return model_rows(points[sources], points, shape)

    with run.share_of_time(1.0):
        quality = measure_quality(seen, fitted_rows, rng, run)
        if stop := run.stopped_by:
            notes = (*notes, f"Measuring the fit was cut short by {STOP_WORDS[stop]}.")
    labels = labels_of(view.data) if isinstance(view, WholeView) else None
    return Embedding(
        names=view.names,
        suspect_points=view.suspect_points,
        stopped_by=run.stopped_by,
        space=space_name(shape.space),
        coordinates=coordinates,
        curvatures=shape.curvatures,
        components=labels if labels is not None and labels.any() else None,
        _view=view,
        **vars(replace(quality, notes=(*view.notes, *notes, *quality.notes))),
    )


def lost_notes(embedding: Embedding, mean_distance: float) -> list[str]:
    """A warning where a distance was too small beside the others to be kept."""
    worst = embedding.worst_pairs
    lost = worst[(worst["distance"] < 10 * TINY * mean_distance) & (worst["relative_error"] > 0.5)]
    return [
        warned(
            f"The shortest distances are lost beside the mean of {figure(mean_distance)}. {pair} "
            "Merge such points, or embed them apart."
        )
        for pair in worst_pair_words(lost, embedding, "here")
    ]


def _linked(data: Graph | Distances) -> Flags:
    """Whether each point has a distance to any other."""
    if isinstance(data, Graph):
        return np.diff(adjacency(data).starts) > 0
    return np.asarray(np.isnan(data.matrix).sum(axis=1) < len(data) - 1)
