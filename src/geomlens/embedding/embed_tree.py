"""`embed_tree`: a tree in hyperbolic space, with a bound on the worst pair's distortion."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.errors import InputError, number_between, warned, whole_number
from geomlens.core.options import option
from geomlens.core.result import BULK
from geomlens.distances.footprints import quality_bytes
from geomlens.distances.quality import measure_quality
from geomlens.distances.tree import Tree, has_negative_length
from geomlens.distances.tree_view import view_tree, without_negative_lengths
from geomlens.distances.view import DistanceView
from geomlens.embedding.result import Embedding
from geomlens.embedding.sarkar.coordinates import (
    FLOAT_BITS,
    bits_needed,
    coordinates_of,
    too_many_bits,
)
from geomlens.embedding.sarkar.layout import TreeLayout, lay_out, layout_rows
from geomlens.io import Source, Weights, load_as_given
from geomlens.runtime.limits import refuse_unfit
from geomlens.runtime.run import Run, row_blocks
from geomlens.spaces.spaces import HYPERBOLIC, Factor, Request
from geomlens.trees.fit import TreeFit, find_tree
from geomlens.trees.search import TreeSearch

MOST_DIMENSIONS = 100
DEFAULT_EPSILON = 0.1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TreeEmbedding(Embedding):
    """An `Embedding` that keeps its layout for distances, and makes coordinates on first use."""

    coordinates: Floats = field(init=False, metadata=BULK)
    _layout: TreeLayout

    def __getattr__(self, name: str) -> Any:
        if name != "coordinates":
            raise AttributeError(f"An embedding has no attribute {name!r}.")
        object.__setattr__(self, name, coordinates_of(self._layout))
        return self.coordinates

    def __getstate__(self) -> dict[str, Any]:
        # Unpickled mpmath numbers would compute in 53 bits, so they are made again instead.
        return {name: value for name, value in vars(self).items() if name != "coordinates"}

    @property
    def _tree(self) -> Tree:
        """The tree that was laid out, with every point a tip."""
        parents, lengths, _, place, scale, _ = self._layout
        points = len(place)
        return Tree(
            names=self.names,
            parents=np.append(place + points, np.where(parents < 0, parents, parents + points)),
            lengths=np.append(np.zeros(points), lengths / scale),
        )

    def _rows(self, sources: Indices) -> Floats:
        return layout_rows(self._layout, sources)

    def _between(self, first: Indices, second: Indices) -> Floats:
        sources, row = np.unique(first, return_inverse=True)
        order, distances = np.argsort(row), np.empty(len(first))
        for block in row_blocks(len(sources), len(self.names)):
            own = order[slice(*np.searchsorted(row, [block.start, block.stop], sorter=order))]
            distances[own] = self._rows(sources[block])[row[own] - block.start, second[own]]
        return distances


def laid_out_tree(embedding: TreeEmbedding) -> Tree:
    return embedding._tree


def embed_tree(
    tree: "Source | TreeFit",
    *,
    weights: Weights | None = None,
    dim: int = 2,
    epsilon: float = DEFAULT_EPSILON,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Embedding:
    """Place a tree in hyperbolic space by Sarkar's construction.

    Every embedded distance lies between its path's length and that over ``1 + epsilon``. The price
    is precision: where the result's `precision` is over 53 bits, its `coordinates` are mpmath
    numbers, and lose the distances if rounded. `pairwise()` is exact at any depth without them.

    Parameters
    ----------
    tree
        A `Tree`, the result of `fit_tree`, a Newick file, or a graph without cycles.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    dim
        From 2 up. More dimensions need fewer bits where nodes have many neighbors.
    epsilon
        From 1e-6 to 1. The bits needed grow as ``1 / epsilon``.
    time_limit
        Seconds after which the quality is reported from the pairs measured so far.
    threads
        The default is every core.
    progress
        Whether to show progress on standard error.

    Returns
    -------
    Embedding

    References
    ----------
    Sarkar, "Low distortion Delaunay embedding of trees in hyperbolic plane", 2011.

    Examples
    --------
    >>> embed_tree([("a", "b"), ("b", "c"), ("b", "d")]).multiplicative_distortion < 1.1
    True
    """
    dim, epsilon = _checked(dim, epsilon)
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        given = (
            tree.tree
            if isinstance(tree, TreeFit)
            else load_as_given(tree, weights=weights, kind="tree")
        )
        assert isinstance(given, Tree)
        refuse_unfit(500 * len(given.parents), f"Embedding {given}")
        view = view_tree(given)
        if isinstance(tree, TreeFit):
            view = replace(view, left_out=tree.left_out, notes=tree.notes)
        notes: tuple[str, ...] = ()
        if has_negative_length(given):
            notes = (
                warned(
                    "No space has negative lengths, so those branches are laid out as zero. The "
                    "errors are measured against the tree as given, and can exceed epsilon."
                ),
            )
        laid_out = without_negative_lengths(given)
        return _embedded(laid_out, view, dim, epsilon, np.random.default_rng(0), run, notes)


def embed_via_tree(
    view: DistanceView, run: Run, *, dim: int, epsilon: float, seed: int
) -> Embedding:
    """Fit a tree and embed it. The quality is measured against the data, and not the tree."""
    search = TreeSearch(view, run, np.random.default_rng(seed), squared=False)
    with run.share_of_time(0.8):
        tree, _ = find_tree(search)
    return _embedded(tree, view, dim, epsilon, search.rng, run, search.notes)


def route_options(
    via: str | None, request: Request, epsilon: float | None, *, fitted: bool
) -> tuple[int, float]:
    """The dimension and epsilon of `embed` by way of a tree. `fitted` options do not go with it."""
    if via != "tree":
        raise InputError(f"via must be 'tree', not {via!r}, and epsilon goes only with that.")
    allowed = request.spaces(request.dim or 0)
    if fitted or (Factor(HYPERBOLIC, request.dim or 0),) not in allowed or request.dim is None:
        raise InputError(
            "A tree is placed in one hyperbolic space of a given dimension, such as H2, and takes "
            f"neither {option('preserve')} nor {option('pair_weights')}. Leave those out, or "
            f"{option('via')}."
        )
    return _checked(request.dim, DEFAULT_EPSILON if epsilon is None else epsilon)


def _checked(dim: object, epsilon: object) -> tuple[int, float]:
    axes = whole_number("dim", dim, least=2)
    if axes > MOST_DIMENSIONS:
        raise InputError(
            f"A tree is embedded in at most {MOST_DIMENSIONS} dimensions, not {axes:,}."
        )
    return axes, number_between("epsilon", epsilon, 1e-6, 1)


def _embedded(
    tree: Tree,
    view: DistanceView,
    dim: int,
    epsilon: float,
    rng: np.random.Generator,
    run: Run,
    notes: tuple[str, ...] = (),
) -> Embedding:
    def size(dim: int) -> float:
        return len(tree.parents) * (150 + 32 * dim) + quality_bytes(view.data, run.threads)

    work = f"Embedding {tree} in {dim} dimensions"
    refuse_unfit(size(dim), work, ("Embed in 2 dimensions.", size(2)))
    layout = lay_out(tree, dim, epsilon)
    quality = measure_quality(view, partial(layout_rows, layout), rng, run)
    if (bits := bits_needed(layout)) > FLOAT_BITS:
        notes += (
            warned(
                too_many_bits(layout)
                or f"The coordinates need {bits:,} bits, where ordinary floats have {FLOAT_BITS}. "
                "They are mpmath numbers, written in full, and lose the distances if rounded."
            ),
        )
    return TreeEmbedding(
        names=view.names,
        left_out=view.left_out,
        stopped_by=run.stopped_by,
        space=f"H{dim}",
        curvatures=(-(layout.scale**2),),
        precision=bits,
        _layout=layout,
        suspect_points=view.suspect_points,
        _view=view,
        **vars(replace(quality, notes=(*view.notes, *notes, *quality.notes))),
    )
