"""Placing new points among known ones, by the descent that placed those."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import block_array, csr_array
from scipy.sparse.csgraph import dijkstra

from geomlens.core.arrays import Flags, Floats, Indices, Offsets
from geomlens.core.errors import warned
from geomlens.core.wording import counted, percent
from geomlens.embedding.new_points import NewPoints
from geomlens.fitting.descent import Listed
from geomlens.fitting.place import place
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import Shape, model_rows, pair_distances, rescaled
from geomlens.spaces.spaces import space_name

# Each new point is fitted to this many of its nearest and of all other points, with repeats.
_NEAR, _FAR = 32, 224
_NEAREST_OF_A_TABLE = 8
_NEAR_WEIGHTS = {"balanced": 1.0, "neighbors": 8.0}
_POOR_FIT = 0.25
_POINTS_PER_STEP = 2048
_SWEEPS = 3


class Placed(NamedTuple):
    """The part of an embedding that new points are fitted to."""

    coordinates: Floats
    labels: Indices
    shape: Shape
    preserve: str
    distortion: float


class _Far(NamedTuple):
    """Each new node's far `partners`, its `distances` to them, and how many they stand for."""

    partners: Offsets
    distances: Floats
    among: Offsets


def transform(embedding: Placed, new: NewPoints, rng: np.random.Generator, run: Run) -> Floats:
    """The model coordinates of the new points."""
    names, links, edges, _ = new
    size, shape = len(embedding.coordinates), embedding.shape
    refuse_unfit(
        (size + len(names)) * (100 + 24 * embedding.coordinates.shape[1])
        + 20 * links.nnz
        + 50 * _FAR * len(names) * edges,
        f"Placing {len(names):,} new among {size:,} known points",
    )
    sample = embedding.coordinates[rng.permutation(np.flatnonzero(embedding.labels == 0))[:_FAR]]
    scale = float(model_rows(sample, sample, shape).mean()) or 1.0
    known, unit_shape = rescaled(embedding.coordinates, shape, 1 / scale)
    links = csr_array((links.data / scale, links.indices, links.indptr), links.shape)
    far = (
        _far(new._replace(links=links), known, embedding.labels, unit_shape, rng) if edges else None
    )
    points = np.concatenate([known, np.zeros((len(names), known.shape[1]))])
    placed, errors = np.arange(len(points)) < size, np.zeros(len(names))
    with run.task("Placing new points") as update:
        for wave in _waves(links, placed, rng):
            for part in blocks(len(wave), _POINTS_PER_STEP):
                rows = wave[part]
                listed = _listed(
                    links, rows, placed, far, _NEAR_WEIGHTS.get(embedding.preserve, 0.0), rng
                )
                points[size + rows] = place(points, unit_shape, listed, rng, run)[0]
                errors[rows] = _errors(size + rows, listed, points, unit_shape)
                update(min((placed[size:].sum() + part.stop) / len(names), 1.0))
            placed[size + wave] = True
    if not edges and (loose := int((np.diff(links.indptr) <= sum(shape.dims)).sum())):
        warned(
            f"{counted(loose, 'new point')} had fewer than the {sum(shape.dims) + 1} distances "
            f"that fix a place in {space_name(shape.space)}, so other places fit as well."
        )
    if (misfits := errors > max(_POOR_FIT, 3 * embedding.distortion)).any():
        warned(
            f"{counted(int(misfits.sum()), 'new point')} could not be placed well: the distances "
            f"of {names[int(errors.argmax())]} are off by {percent(errors.max())}. Check that they "
            "are distances, in the embedding's unit, and not far beyond its own."
        )
    return rescaled(points[size:], unit_shape, scale)[0]


def _errors(nodes: Any, listed: Listed, points: Floats, shape: Shape) -> Floats:
    """Each new point's errors to its far partners, as a share of the distances."""
    partners, given = listed.partners[:, _NEAR:], listed.distances[:, _NEAR:].astype(np.float64)
    found = pair_distances(points, shape, nodes.repeat(_FAR), partners.ravel()).reshape(given.shape)
    return np.asarray(np.abs(found - given).sum(axis=1) / np.maximum(given.sum(axis=1), 1.0))


def _far(
    new: NewPoints, known: Floats, labels: Indices, shape: Shape, rng: np.random.Generator
) -> _Far:
    """A sample of each new node's component. A path to it follows new edges, and then the space."""
    size, count = len(known), len(new.names)
    order = np.lexsort((rng.random(size), labels))
    among = np.bincount(labels)[new.labels]
    firsts = np.searchsorted(labels[order], new.labels)
    partners = order[firsts[:, None] + np.arange(_FAR) % among[:, None]]
    distances = np.empty((count, _FAR))
    for row in range(count):
        ends, lengths = _links_of(new.links, row)
        onward = model_rows(known[ends[ends < size]], known[partners[row]], shape)
        distances[row] = (lengths[ends < size, None] + onward).min(axis=0, initial=np.inf)
    if (among_new := new.links[:, size:]).nnz:
        # One more node for each far partner, from which the search starts.
        starts = csr_array(np.maximum(distances.T, np.finfo(np.float64).tiny))
        graph: Any = block_array(
            [[among_new, None], [starts, csr_array((_FAR, _FAR))]], format="csr"
        )
        distances = dijkstra(graph, indices=count + np.arange(_FAR))[:, :count].T
    return _Far(partners, distances, among)


def _links_of(links: csr_array, row: int) -> tuple[Indices, Floats]:
    entries = slice(links.indptr[row], links.indptr[row + 1])
    return links.indices[entries], links.data[entries]


def _waves(links: csr_array, placed: Flags, rng: np.random.Generator) -> Iterator[Offsets]:
    """The new points to place at a time. The caller marks each wave as `placed`."""
    known = len(placed) - links.shape[0]

    def linked_to(ends: Flags) -> Flags:
        return np.diff(np.append(0, np.cumsum(ends[links.indices]))[links.indptr]) > 0

    while not placed.all():
        yield np.flatnonzero(linked_to(placed) & ~placed[known:])
    # Links among new points count once both ends have places, but both must not move at once.
    linked = np.flatnonzero(linked_to(np.arange(len(placed)) >= known))
    for _ in range(_SWEEPS):
        yield from np.array_split(rng.permutation(linked), 2)


def _listed(
    links: csr_array,
    rows: Offsets,
    placed: Flags,
    through: _Far | None,
    near_weight: float,
    rng: np.random.Generator,
) -> Listed:
    """Each point's near and far partners among the placed ones."""
    size = len(rows), _NEAR + _FAR
    listed = Listed(np.empty(size, np.int32), np.empty(size, np.float32), np.ones(size, np.float32))
    for at, row in enumerate(rows.tolist()):
        ends, lengths = _links_of(links, row)
        ends, lengths = ends[placed[ends]], lengths[placed[ends]]
        near = min(len(ends), _NEAREST_OF_A_TABLE if through is None else _NEAR)
        slots = np.arange(_NEAR) % near
        if through is None:
            drawn = np.resize(rng.permutation(len(ends)), _FAR)
            far, distances, among = ends[drawn], lengths[drawn], len(ends)
        else:
            far, distances, among = (table[row] for table in through)
        listed.partners[at] = np.append(ends[slots], far)
        listed.distances[at] = np.append(lengths[slots], distances)
        # Where the far partners are a sample, the near ones count at least for their true share.
        share = near / among * _FAR / _NEAR if through or among > _FAR else 0.0
        listed.weights[at, :_NEAR] = max(near_weight, share)
    return listed
