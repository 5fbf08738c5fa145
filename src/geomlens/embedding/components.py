"""`embed` with ``components="all"``: each component fitted alone, and then all set side by side."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Distances, Graph, entries_of
from geomlens.core.errors import warned
from geomlens.core.options import option
from geomlens.core.wording import figure
from geomlens.distances.view import DistanceView, known_pairs, view_distances
from geomlens.embedding.fit_distances import fit_in_shape
from geomlens.embedding.isometries import translated
from geomlens.embedding.packing import Packing, pack
from geomlens.paths.graphs import component_labels
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import (
    Layout,
    Shape,
    from_model,
    model_rows,
    model_unit,
    pair_distances,
    to_model,
)
from geomlens.spaces.spaces import space_name

# In hyperbolic space, the textbook formula keeps five digits within the first of these radii. The
# Poincaré ball and our own distances keep four within the second.
_NEAR_RADII, _FAR_RADII = 13.0, 28.0
# The first limit is kept if that adds no more than this to the largest component's distortion.
_MOST_SACRIFICE = 0.05
_MOST_GAP_RADII = 4.0
_GROWTH, _SAMPLED_ROWS = 1.05, 50


class Component(NamedTuple):
    """Some `nodes` and the data among them. Components with the same `key` are alike."""

    nodes: Offsets
    data: Graph | Distances
    key: Hashable


def labels_of(data: Graph | Distances) -> Indices:
    """Each point's component, numbered from the largest down."""
    graph = data if isinstance(data, Graph) else known_pairs(data)
    labels = np.zeros(len(data), np.int32) if graph is None else component_labels(graph)
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    return ranks[labels].astype(np.int32)


class Arrangement(NamedTuple):
    """Every point's coordinates, the least distance between components, and their outermost."""

    points: Floats
    shape: Shape
    gap: float
    extent: float


def place_components(
    data: Graph | Distances,
    labels: Indices,
    largest: DistanceView,
    fitted: Floats,
    shape: Shape,
    preserve: str,
    rng: np.random.Generator,
    run: Run,
) -> tuple[Floats, Shape, list[str]]:
    """Everyone's coordinates, their shape and notes, given those `fitted` to the largest part."""
    components, factor = _components(data, labels), _roomiest(shape)

    def arranged(points: Floats, shape: Shape, most_radii: float) -> Arrangement:
        """A space that has no room is made flatter, and then every component is fitted again."""
        while True:
            everyone = _fit_others(len(data), components, shape, preserve, rng, run)
            everyone[labels == 0] = points
            gap, radii = _gap(data, everyone, shape, factor), np.zeros(labels.max() + 1)
            np.maximum.at(radii, labels, _reaches(everyone, shape, factor))
            # A Chebyshev distance can be shorter than the Euclidean one by the root of 2.
            room = gap * (math.sqrt(2) if shape.space[factor].normed else 1)
            dim, curvature = shape.dims[factor], shape.curvatures[factor]
            if _fits(packing := pack(radii, room, dim, curvature), curvature, most_radii):
                _move(everyone, shape, factor, packing, labels)
                return Arrangement(everyone, shape, gap, packing.extent / model_unit(curvature))
            while not _fits(pack(radii * _GROWTH, room, dim, curvature), curvature, most_radii):
                curvature /= _GROWTH**2
            bends = (*shape.curvatures[:factor], curvature, *shape.curvatures[factor + 1 :])
            shape = shape._replace(curvatures=bends)
            with run.share_of_time(0.5):
                points = fit_in_shape(largest, shape, preserve, None, rng, run)

    def too_far(found: Arrangement) -> bool:
        return shape.curvatures[factor] < 0 and found.extent > _NEAR_RADII

    best = arranged(fitted, shape, math.pi if shape.curvatures[factor] > 0 else _FAR_RADII)
    if too_far(best) and preserve != "neighbors" and not run.expired:
        near = arranged(fitted, shape, _NEAR_RADII)
        sources = rng.permutation(len(largest))[:_SAMPLED_ROWS].astype(np.int32)
        given = largest.known_rows(sources, run)

        def distortion(found: Arrangement) -> float:
            own = found.points[labels == 0]
            rows = model_rows(own[sources], own, found.shape)
            return float(np.abs(rows[given > 0] / given[given > 0] - 1).mean())

        best = near if distortion(near) <= distortion(best) + _MOST_SACRIFICE else best
    notes = [
        f"The {labels.max() + 1:,} components lie at least {figure(best.gap)} apart, in the space "
        "that suits the largest. Distances between them mean nothing, and the distortion is "
        "measured within them."
    ]
    advice = f"Give {option('space', f'{space_name(shape.space)}xE1')} to avoid that."
    if best.shape != shape:
        before, after = (
            figure(model_unit(each.curvatures[factor])) for each in (shape, best.shape)
        )
        notes.append(
            warned(
                f"To make room for all components, the radius of {shape.space[factor]} grew from "
                f"{before} to {after}, which distorts more. {advice}"
            )
        )
    if too_far(best):
        notes.append(
            warned(
                f"Some components lie up to {best.extent:.0f} radii out, where the hyperboloid's "
                f"textbook formula loses its digits. The Poincaré ball's does not. {advice}"
            )
        )
    return best.points, best.shape, notes


def _move(points: Floats, shape: Shape, factor: int, packing: Packing, labels: Indices) -> None:
    """Take each component from the origin to its place, within one factor."""
    headings = np.zeros((len(packing.angles), shape.dims[factor] + 1))
    headings[:, 0], headings[:, 1] = np.cos(packing.angles), np.sin(packing.angles)
    part, curvature = list(shape.parts(points))[factor]
    part[:] = translated(part, curvature, headings[labels, :-1], packing.lengths[labels, None])


def _roomiest(shape: Shape) -> int:
    """The factor in which the components are parted: a flat one if any, and a sphere last."""
    bends = shape.curvatures
    return min(range(len(bends)), key=lambda at: (bends[at] > 0, abs(bends[at]), -shape.dims[at]))


def _fits(packing: Packing, curvature: float, most_radii: float) -> bool:
    return not curvature or packing.extent <= most_radii * model_unit(curvature)


def _reaches(points: Floats, shape: Shape, factor: int) -> Floats:
    """How far each point lies from the origin in this factor, or in the plane of the packing."""
    normal = np.split(from_model(points, shape).normal, np.cumsum(shape.dims)[:-1], axis=1)[factor]
    return np.asarray(np.linalg.norm(normal if shape.curvatures[factor] else normal[:, :2], axis=1))


def _gap(data: Graph | Distances, points: Floats, shape: Shape, factor: int) -> float:
    """More than any edge, as given and as embedded. In a matrix, every known pair is an edge."""
    longest = float(np.nanmax(entries_of(data), initial=0.0)) or 1.0
    if isinstance(data, Distances):
        return 1.1 * longest
    embedded = float(pair_distances(points, shape, data.sources, data.targets).max())
    # In hyperbolic space, one edge that the fit has stretched must not use up the precision.
    curvature = shape.curvatures[factor]
    most = _MOST_GAP_RADII * model_unit(curvature) if curvature < 0 else math.inf
    return max(2 * longest, min(1.1 * embedded, most))


def _components(data: Graph | Distances, labels: Indices) -> list[Component]:
    """Those after the largest that have two points or more."""
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    starts, count = np.append(0, np.cumsum(sizes)), int((sizes > 1).sum())
    if isinstance(data, Graph):
        number = (np.argsort(order) - starts[labels]).astype(np.int32)
        by_label = np.argsort(labels[data.sources], kind="stable")
        firsts = np.searchsorted(labels[data.sources[by_label]], np.arange(count + 1))
    components = []
    for label in range(1, count):
        nodes = order[starts[label] : starts[label + 1]]
        names = tuple(data.names[node] for node in nodes.tolist())
        own: Graph | Distances
        key: tuple[bytes, ...]
        if isinstance(data, Graph):
            edges = by_label[firsts[label] : firsts[label + 1]]
            ends = number[data.sources[edges]], number[data.targets[edges]]
            lengths = None if data.lengths is None else data.lengths[edges]
            own = Graph(names=names, sources=ends[0], targets=ends[1], lengths=lengths)
            key = ends[0].tobytes(), ends[1].tobytes(), entries_of(own).tobytes()
        else:
            own = Distances(names=names, matrix=data.matrix[np.ix_(nodes, nodes)])
            key = (own.matrix.tobytes(),)
        components.append(Component(nodes, own, key))
    return components


def _fit_others(
    size: int,
    components: list[Component],
    shape: Shape,
    preserve: str,
    rng: np.random.Generator,
    run: Run,
) -> Floats:
    """Each of these components centered on the origin, and every other point on it."""
    points = to_model(Layout(np.zeros((1, sum(shape.dims))), shape)).repeat(size, axis=0)
    fitted: dict[Hashable, Floats] = {}
    with run.task("Embedding the other components") as update:
        for done, (nodes, data, key) in enumerate(components):
            if key not in fitted:
                # Points that all lie in one place have no fit.
                spread = not entries_of(data).size or (entries_of(data) > 0).any()
                view = view_distances(data, run) if spread else None
                fitted[key] = (
                    points[nodes]
                    if view is None
                    else fit_in_shape(view, shape, preserve, None, rng, run)
                )
                update(done / len(components))
            points[nodes] = fitted[key]
    return points
