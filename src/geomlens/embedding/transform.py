"""Placing new points among known ones, by the descent that placed those."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.data import Names
from geomlens.core.errors import warned, whole_number
from geomlens.core.wording import counted, percent
from geomlens.embedding.new_points import check_unreached, read_new_points
from geomlens.fitting.place import Listed, place
from geomlens.paths.graphs import chosen
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import Shape, model_rows, rescaled

# Each new point is fitted to this many of its nearest and of all other points, with repeats.
_NEAR, _FAR = 32, 224
_NEAREST_OF_A_TABLE = 8
_NEAR_WEIGHTS = {"distances": 0.0, "balanced": 1.0, "neighbors": 8.0}
_POOR_FIT = 0.25
_POINTS_PER_STEP = 2048


class Placed(NamedTuple):
    """The part of an embedding that new points are fitted to."""

    names: Names
    left_out: Names
    coordinates: Floats
    shape: Shape
    space: str
    given: str
    preserve: str
    distortion: float


def transform(
    embedding: Placed, new: Any, *, seed: int, threads: int | None, progress: bool
) -> tuple[Names, Floats]:
    """The names and model coordinates of the new points."""
    rng = np.random.default_rng(whole_number("seed", seed, least=0))
    names, links, edges = read_new_points(new, embedding.names, embedding.given)
    size, shape = len(embedding.names), embedding.shape
    refuse_unfit(
        (size + len(names)) * (100 + 24 * embedding.coordinates.shape[1]) + 20 * links.nnz,
        f"Placing {len(names):,} new among {size:,} known points",
    )
    anchors = np.resize(rng.permutation(size), _FAR)
    sample = embedding.coordinates[anchors]
    scale = float(model_rows(sample, sample, shape).mean()) or 1.0
    known, unit_shape = rescaled(embedding.coordinates, shape, 1 / scale)
    points = np.concatenate([known, np.zeros((len(names), known.shape[1]))])
    placed, loose = np.arange(len(points)) < size, 0
    errors = np.zeros(len(names))
    weight = _NEAR_WEIGHTS[embedding.preserve]
    with Run(threads=threads, progress=progress) as run, run.task("Placing new points") as update:
        # New points that are joined only to new ones wait until those have their places.
        while not placed.all():
            wave = _next_wave(links, placed, size)
            if not len(wave):
                check_unreached(chosen(names, ~placed[size:]), len(names), embedding.left_out)
                break
            for part in blocks(len(wave), _POINTS_PER_STEP):
                rows = [_usable(links, row, placed, scale) for row in wave[part].tolist()]
                loose += sum(len(ends) <= sum(shape.dims) for ends, _ in rows)
                far = anchors if edges else None
                listed = _listed(rows, points, unit_shape, far, weight, size, rng)
                points[size + wave[part]] = place(points, unit_shape, listed, rng, run)[0]
                errors[wave[part]] = _errors(points[size + wave[part]], listed, points, unit_shape)
                update((placed[size:].sum() + part.stop) / len(names))
            placed[size + wave] = True
    if loose and not edges:
        warned(
            f"{counted(loose, 'new point')} had fewer than the {sum(shape.dims) + 1} distances "
            f"that fix a place in {embedding.space}, so other places fit as well."
        )
    if (misfits := errors > max(_POOR_FIT, 3 * embedding.distortion)).any():
        warned(
            f"{counted(int(misfits.sum()), 'new point')} could not be placed well: the distances "
            f"of {names[int(errors.argmax())]} are off by {percent(errors.max())}. Check that they "
            "are distances, in the embedding's unit, and not far beyond its own."
        )
    done = placed[size:]
    return chosen(names, done), rescaled(points[size:][done], unit_shape, scale)[0]


def _errors(fitted: Floats, listed: Listed, points: Floats, shape: Shape) -> Floats:
    """Each new point's errors to its far partners, as a share of the distances."""
    partners, given = listed.partners[:, _NEAR:], listed.distances[:, _NEAR:].astype(np.float64)
    found = np.vstack(
        [model_rows(fitted[at : at + 1], points[ends], shape) for at, ends in enumerate(partners)]
    )
    return np.asarray(np.abs(found - given).sum(axis=1) / np.maximum(given.sum(axis=1), 1.0))


def _next_wave(links: csr_array, placed: Flags, known: int) -> Offsets:
    """The new points without a place that have a link to a point with one."""
    reached = np.append(0, np.cumsum(placed[links.indices]))[links.indptr]
    return np.flatnonzero((np.diff(reached) > 0) & ~placed[known:])


def _usable(links: csr_array, row: int, placed: Flags, scale: float) -> tuple[Offsets, Floats]:
    """A new point's links to placed points, shortest first."""
    entries = slice(links.indptr[row], links.indptr[row + 1])
    kept = placed[links.indices[entries]]
    return links.indices[entries][kept].astype(np.int64), links.data[entries][kept] / scale


def _listed(
    rows: list[tuple[Offsets, Floats]],
    points: Floats,
    shape: Shape,
    anchors: Offsets | None,
    near_weight: float,
    known: int,
    rng: np.random.Generator,
) -> Listed:
    """Each point's near and far partners. Through edges, the far ones are the `anchors`."""
    size = len(rows), _NEAR + _FAR
    listed = Listed(np.empty(size, np.int32), np.empty(size, np.float32), np.ones(size, np.float32))
    for at, (ends, lengths) in enumerate(rows):
        near = min(len(ends), _NEAREST_OF_A_TABLE if anchors is None else _NEAR)
        slots = np.arange(_NEAR) % near
        if anchors is None:
            drawn = np.resize(rng.permutation(len(ends)), _FAR)
            far, distances, among = ends[drawn], lengths[drawn], len(ends)
        else:
            onward = model_rows(points[ends], points[anchors], shape)
            far, distances, among = anchors, (lengths[:, None] + onward).min(axis=0), known
        listed.partners[at] = np.append(ends[slots], far)
        listed.distances[at] = np.append(lengths[slots], distances)
        # Where the far partners are a sample, the near ones count at least for their true share.
        share = near / among * _FAR / _NEAR if among > _FAR else 0.0
        listed.weights[at, :_NEAR] = max(near_weight, share)
    return listed
