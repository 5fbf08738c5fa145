"""How much work a tree's fit may do, and the memory that it needs."""

from functools import partial
from typing import NamedTuple

from geomlens.core.data import Data, Distances, Graph, Points, has_unknown
from geomlens.core.options import option
from geomlens.distances.footprints import paths_bytes, quality_bytes
from geomlens.runtime.limits import refuse_many_points, refuse_unfit_on_threads
from geomlens.runtime.run import Run
from geomlens.trees.joining import BYTES_PER_PAIR

NEED_MATRIX = ("nj", "bme")
_FEWEST_SOURCES = 64


class TreeEffort(NamedTuple):
    """Up to `matrix_points`, a fit holds a graph's distances, and "best" changes the topology.

    `pairs` is the number of pairs to spend on starts, and of those sampled from a larger graph.
    `treerep_work` is in links.
    """

    matrix_points: int
    pairs: int
    treerep_work: float

    def sources(self, points: int) -> int:
        return min(max(self.pairs // points, _FEWEST_SOURCES), points)


FULL = TreeEffort(matrix_points=6000, pairs=2**24, treerep_work=2e10)
QUICK = TreeEffort(matrix_points=1500, pairs=2**21, treerep_work=3e8)


def method_for(data: Graph | Distances, method: str) -> str:
    """What "auto" stands for."""
    if method != "auto":
        return method
    return "bme" if isinstance(data, Distances) else "best"


def method_for_given(given: Data, method: str) -> str:
    """Points are no phylogeny, also where they are then measured into a matrix."""
    return "best" if method == "auto" and isinstance(given, Points) else method


def without_matrix() -> str:
    return f"Use {option('method', 'treerep')} or {option('method', 'best')}, which need no matrix."


def refuse_large_fit(data: Graph | Distances, method: str, effort: TreeEffort, run: Run) -> None:
    """Before any work on a tree."""
    if method in NEED_MATRIX and isinstance(data, Graph):
        refuse_many_points(len(data), without_matrix())
    refuse_unfit_on_threads(
        partial(tree_bytes, data, method, effort),
        run.threads,
        f"Fitting a tree to {len(data):,} points",
        (f"Use {option('method', 'treerep')}.", tree_bytes(data, "treerep", effort, run.threads)),
    )


def tree_bytes(data: Graph | Distances, method: str, effort: TreeEffort, threads: int) -> float:
    points = len(data)
    method = method_for(data, method)
    holds = points <= effort.matrix_points
    joins = method in NEED_MATRIX or (method == "best" and holds)
    if isinstance(data, Graph):
        # Sampled rows come in blocks, which are then put together.
        rows = points if holds or joins else 2 * effort.sources(points)
    else:
        rows = points if has_unknown(data) else 0
    # A matrix that is held is copied if some of its points are duplicates.
    fitting = (BYTES_PER_PAIR * joins + 8 * holds) * points**2
    measuring = quality_bytes(data, threads)
    return paths_bytes(data) + (2000 + 8 * rows) * points + max(fitting, measuring)
