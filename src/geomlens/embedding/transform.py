"""Placing new points among known ones, by the descent that placed those."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import block_array, csr_array
from scipy.sparse.csgraph import dijkstra

from geomlens.core.arrays import Flags, Floats, Indices, Offsets, Singles
from geomlens.core.errors import warned
from geomlens.core.wording import counted, percent
from geomlens.embedding.new_points import NewPoints
from geomlens.fitting.descent import Listed
from geomlens.fitting.place import place
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.pacing import timely_blocks
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import Shape, model_rows, pair_distances, rescaled
from geomlens.spaces.spaces import space_name

# Each new point is fitted to this many of its nearest and of all other points, with repeats.
_NEAR, _FAR = 32, 224
_NEAREST_OF_A_TABLE = 8
_NEAR_WEIGHTS = {"balanced": 1.0, "neighbors": 8.0}
_POOR_FIT = 0.25
_POINTS_PER_STEP, _LINKS_PER_STEP = 2048, 2**20
_SWEEPS = 3


class Placed(NamedTuple):
    """The part of an embedding that new points are fitted to."""

    coordinates: Floats
    labels: Indices
    shape: Shape
    preserve: str
    distortion: float


class _Far(NamedTuple):
    """Each new node's `distances` to its far partners.

    Those lead the part of `order` that is its component: `among` points, from `firsts` on.
    """

    order: Offsets
    firsts: Offsets
    among: Offsets
    distances: Singles

    def partners(self, rows: Offsets | int) -> Offsets:
        places = self.firsts[rows, None] + np.arange(_FAR) % self.among[rows, None]
        return np.asarray(self.order[places])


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
    far = None
    if edges:
        with run.share_of_time(0.4):
            far = _far(new._replace(links=links), known, embedding.labels, unit_shape, rng, run)
    points = np.concatenate([known, np.zeros((len(names), known.shape[1]))])
    placed, errors = np.arange(len(points)) < size, np.zeros(len(names))
    near_weight, seed = _NEAR_WEIGHTS.get(embedding.preserve, 0.0), rng.integers(2**62)
    with run.task("Placing new points") as update:
        for rows in _turns(links, placed, rng):
            if run.overdue:
                break
            listed = _listed(links, rows, placed, far, near_weight)
            # Every turn has the same draws, so a point's place does not depend on its turn.
            draws = np.random.default_rng(seed)
            points[size + rows] = place(points, unit_shape, listed, draws, run)[0]
            errors[rows] = _errors(size + rows, listed, points, unit_shape)
            placed[size + rows] = True
            update(float(placed[size:].mean()))
    if len(late := np.flatnonzero(~placed[size:])):
        points[size + late] = known[_guides(links)[late]]
        warned(
            f"There was no time to fit {counted(len(late), 'new point')}, from {names[late[0]]} "
            "on. Each was put on a known point near it."
        )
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
    new: NewPoints, known: Floats, labels: Indices, shape: Shape, rng: np.random.Generator, run: Run
) -> _Far:
    """A sample of each new node's component. A path to it follows new edges, and then the space.

    The distances that there is no time for are NaN.
    """
    size, count = len(known), len(new.names)
    order = np.lexsort((rng.random(size), labels))
    among = np.bincount(labels)[new.labels]
    firsts = np.searchsorted(labels[order], new.labels)
    far = _Far(order, firsts, among, np.full((count, _FAR), np.nan, np.float32))
    for row in range(count):
        if run.overdue:
            return far
        entries = slice(new.links.indptr[row], new.links.indptr[row + 1])
        ends, lengths = new.links.indices[entries], new.links.data[entries]
        onward = model_rows(known[ends[ends < size]], known[far.partners(row)], shape)
        far.distances[row] = (lengths[ends < size, None] + onward).min(axis=0, initial=np.inf)
    among_new = new.links[:, size:]
    for slots in timely_blocks(_FAR if among_new.nnz else 0, 1, _FAR, run):
        # One more node for each far partner, from which the search starts.
        starts = csr_array(np.maximum(far.distances[:, slots].T, np.finfo(np.float32).tiny))
        width = starts.shape[0]
        parts: Any = [[among_new, None], [starts, csr_array((width, width))]]
        found = dijkstra(block_array(parts, format="csr"), indices=count + np.arange(width))
        far.distances[:, slots] = found[:, :count].T
    return far


def _guides(links: csr_array) -> Offsets:
    """For each new point its nearest known one, or else that of a new point that leads to it."""
    count, size = links.shape[0], links.shape[1] - links.shape[0]
    to_known = links[:, :size]
    tied = np.flatnonzero(np.diff(to_known.indptr))
    nearest = np.zeros(count, np.int64)
    shortest = np.minimum.reduceat(to_known.data, to_known.indptr[tied])
    hits = np.flatnonzero(to_known.data == shortest.repeat(np.diff(to_known.indptr)[tied]))
    nearest[tied] = to_known.indices[hits[np.searchsorted(hits, to_known.indptr[tied])]]
    found = dijkstra(links[:, size:], indices=tied, min_only=True, return_predecessors=True)
    return np.asarray(nearest[found[2]])


def _turns(links: csr_array, placed: Flags, rng: np.random.Generator) -> Iterator[Offsets]:
    """The new points to place at a time. The caller marks them as `placed`."""
    known = len(placed) - links.shape[0]

    def linked_to(ends: Flags) -> Flags:
        return np.logical_or.reduceat(ends[links.indices], links.indptr[:-1])

    def split(rows: Offsets) -> Iterator[Offsets]:
        size = min(_LINKS_PER_STEP * links.shape[0] // links.nnz + 1, _POINTS_PER_STEP)
        return (rows[part] for part in blocks(len(rows), size))

    while not placed.all():
        yield from split(np.flatnonzero(linked_to(placed) & ~placed[known:]))
    # Links among new points count once both ends have places, but both must not move at once.
    linked = np.flatnonzero(linked_to(np.arange(len(placed)) >= known))
    for _ in range(_SWEEPS):
        for half in np.array_split(rng.permutation(linked), 2):
            yield from split(half)


def _listed(
    links: csr_array, rows: Offsets, placed: Flags, through: _Far | None, near_weight: float
) -> Listed:
    """Each point's near and far partners among the placed ones."""
    own = links[rows]
    is_placed = placed[own.indices]
    ends, lengths = own.indices[is_placed], own.data[is_placed]
    counts = np.add.reduceat(is_placed, own.indptr[:-1], dtype=np.int64)[:, None]
    order = np.lexsort((ends, lengths, np.arange(len(rows)).repeat(counts[:, 0])))
    ends, lengths = ends[order], lengths[order]
    firsts = np.cumsum(counts)[:, None] - counts
    near = np.minimum(counts, _NEAREST_OF_A_TABLE if through is None else _NEAR)
    slots = firsts + np.arange(_NEAR) % near
    if through is None:
        # Evenly by rank, from the nearest to the farthest.
        drawn = firsts + np.arange(_FAR) * counts // _FAR
        far, distances, among = ends[drawn], lengths[drawn], counts
    else:
        far, among = through.partners(rows), through.among[rows, None]
        distances = np.where(np.isinf(through.distances[rows]), np.nan, through.distances[rows])
    # Where the far partners are a sample, the near ones count at least for their true share.
    shares = near / among * _FAR / _NEAR * ((among > _FAR) | (through is not None))
    weights = np.ones((len(rows), _NEAR + _FAR), np.float32)
    weights[:, :_NEAR] = np.maximum(near_weight, shares)
    partners = np.hstack([ends[slots], far], dtype=np.int32)
    return Listed(partners, np.hstack([lengths[slots], distances], dtype=np.float32), weights)
