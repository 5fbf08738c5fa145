"""`embed`: coordinates whose distances match the data's."""

from functools import partial

import numpy as np

from geomlens.core.check import checked_view
from geomlens.core.data import Distances
from geomlens.core.errors import InputError, warned, whole_number
from geomlens.core.quality import measure_quality
from geomlens.core.run import Run
from geomlens.core.view import DistanceView
from geomlens.embedding.landmarks import Landmarks, draw_landmarks
from geomlens.embedding.pivots import extend
from geomlens.embedding.result import Embedding
from geomlens.embedding.search import LEAST_CURVATURE, NEGLIGIBLE, best_layouts, polish
from geomlens.embedding.spaces import (
    FLAT,
    Layout,
    Space,
    candidate_spaces,
    centered,
    model_rows,
    to_model,
)
from geomlens.io import Source, load

_LANDMARKS = 300
_MOST_POLISHED = 500
# Within 12 radii of the origin, the textbook formula for the hyperboloid keeps six digits.
_MOST_RADII_ACROSS = 24.0
_NEAR_TIE = 0.97


def embed(
    data: Source,
    *,
    space: str = "auto",
    dim: int | None = None,
    preserve: str = "distances",
    seed: int = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Embedding:
    """Place the data in a flat, spherical or hyperbolic space, and fit that space's curvature.

    Minimizes the distortion: the mean over pairs of ``|embedded - given| / given``. A graph's
    distances are its shortest paths, and a matrix's unknown entries are not fitted. No n-by-n
    matrix is made for a large graph.

    Args:
        data: A path, or anything that `read` takes.
        space: E, S or H with a dimension, such as "H2". "auto" takes whichever of the three
            distorts least, and the flat one on a near tie.
        dim: The dimension, where `space` names none. The default is 2.
        preserve: What the fit keeps, which must be "distances".
        seed: The same seed gives the same result on any number of threads.
        time_limit: Seconds after which the best layout so far is returned, with a note.
        threads: The default is every core.
        progress: Whether to show progress on standard error.
    """
    candidate_spaces(space, dim)
    whole_number("seed", seed, least=0)
    if preserve != "distances":
        raise InputError(f"preserve must be 'distances', not {preserve!r}.")
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        return embed_view(checked_view(load(data), run), run, space=space, dim=dim, seed=seed)


def embed_view(
    view: DistanceView, run: Run, *, space: str = "auto", dim: int | None = None, seed: int = 0
) -> Embedding:
    """`embed`, for data that is already read and checked."""
    fit_rng, measure_rng = np.random.default_rng(seed).spawn(2)
    with run.share_of_time(0.85):
        layout, scale, notes = _fit(view, candidate_spaces(space, dim), fit_rng, run)
    sign = layout.space.sign
    coordinates = centered(to_model(layout), sign) * (scale if sign == FLAT else 1.0)
    curvature = layout.curvature / scale**2
    quality = measure_quality(view, partial(model_rows, coordinates, curvature), measure_rng, run)
    return Embedding(
        names=view.names,
        left_out=view.left_out,
        notes=(*view.notes, *notes, *quality.notes),
        space=str(layout.space),
        coordinates=coordinates,
        curvatures=(curvature,),
        distortion=quality.distortion,
        mean_average_precision=quality.mean_average_precision,
        additive_distortion=quality.additive_distortion,
        multiplicative_distortion=quality.multiplicative_distortion,
        worst_pairs=quality.worst_pairs,
        worst_nodes=quality.worst_nodes,
    )


def _fit(
    view: DistanceView, spaces: tuple[Space, ...], rng: np.random.Generator, run: Run
) -> tuple[Layout, float, list[str]]:
    """A layout of every point, the length that is its unit, and notes."""
    whole = len(view) <= _MOST_POLISHED
    with run.share_of_time(1.0 if whole else 0.3):
        landmarks = draw_landmarks(view, _MOST_POLISHED if whole else _LANDMARKS, rng, run)
        lowest = -((_MOST_RADII_ACROSS / _diameter(view, landmarks, run)) ** 2)
        layout = _choose(landmarks, best_layouts(landmarks, spaces, lowest, rng, run))
        if whole:
            with run.task(f"Embedding in {layout.space}"):
                layout = polish(landmarks, layout, lowest, run, steps=200)
        hurried = run.expired
    notes = landmarks.typo_notes() + _curvature_notes(layout, lowest)
    if whole:
        layout = Layout(layout.normal[np.argsort(landmarks.nodes)], layout.curvature)
    else:
        if spaces != (Space(FLAT, layout.space.dim),):
            notes.append(f"The curvature was fitted on {len(landmarks)} random points.")
        layout, sampled, cut_short = extend(view, landmarks, layout, rng, run)
        notes += sampled
        hurried |= cut_short
    if hurried:
        notes.append(warned("The time limit ended the fit early: a longer run may distort less."))
    return layout, landmarks.scale, notes


def _choose(landmarks: Landmarks, layouts: list[Layout]) -> Layout:
    """The layout of least distortion, or the flat one on a near tie."""

    def score(layout: Layout) -> float:
        distortion = max(landmarks.distortion(layout), NEGLIGIBLE)
        return distortion * (_NEAR_TIE if layout.curvature == 0 else 1.0)

    return min(layouts, key=score)


def _diameter(view: DistanceView, landmarks: Landmarks, run: Run) -> float:
    """About the largest distance, in the landmarks' unit."""
    longest = float(landmarks.distances.max())
    if isinstance(view.data, Distances):
        # The largest entry of a matrix may be a typo.
        return longest
    end = view.rows(landmarks.nodes[:1], run).argmax(axis=1).astype(np.int32)
    return max(longest, float(np.float32(view.rows(end, run).max() / landmarks.scale)))


def _curvature_notes(layout: Layout, lowest: float) -> list[str]:
    space = layout.space
    if space.sign == FLAT:
        return []
    if layout.curvature <= lowest:
        return ["The curvature is the strongest that 53-bit coordinates can hold for this data."]
    if abs(layout.curvature) <= 10 * LEAST_CURVATURE:
        return [f"The best {space} is nearly flat, so its radius means little."]
    return []
