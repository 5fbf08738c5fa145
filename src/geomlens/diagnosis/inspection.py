"""`inspect`: what the data is, and whether it is a metric."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from geomlens.core.data import Data, Distances, Graph, Names, Points
from geomlens.core.options import option
from geomlens.core.result import Result
from geomlens.core.wording import counted
from geomlens.distances.check import (
    Violation,
    check_seconds,
    outsized_notes,
    sample_for_check,
    worst_violation,
)
from geomlens.distances.measurements import disagreeing_pairs
from geomlens.distances.neighbors import resolve_points
from geomlens.distances.tree import Tree, flattened, has_negative_length
from geomlens.distances.view import known_pairs
from geomlens.io import Source, Weights, load_as_given
from geomlens.io.interpret.meanings import has_unexplained_values
from geomlens.paths.graphs import component_labels
from geomlens.runtime.run import Run


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Inspection(Result):
    """The data's `kind` and size. `edges` counts a matrix's known pairs, or points' links.

    The first and last node of `witness` are `worst_violation` farther apart than the way through
    the nodes between them. A witness of two nodes has a negative distance. A metric has none.
    `is_metric` is None for a graph whose values differ, while nothing says what they mean, and
    where `analyze` had no time for the check.
    `disagreeing_pairs` counts those whose repeats or two directions differ. The check takes the
    mean of such a pair in a matrix, and its shortest edge in a graph.
    `columns` says which columns of a table became what, as `column_roles` does for the data.
    """

    kind: str
    nodes: int
    edges: int
    components: int
    is_metric: bool | None
    worst_violation: float
    witness: Names
    columns: Mapping[str, tuple[str, ...]] | None = None
    disagreeing_pairs: int = 0
    _counts_hops: bool

    def _sentences(self) -> list[str]:
        return [self._in_words()]

    def _in_words(self) -> str:
        node, edge = {
            "graph": ("node", "edge"),
            "distances": ("point", "known distance"),
            "points": ("point", "link"),
            "tree": ("point", "tree edge"),
        }[self.kind]
        size = f"{counted(self.nodes, node)} and {counted(self.edges, edge)}"
        if self.components > 1:
            size += f" in {self.components:,} components"
        if self.stopped_by:
            return f"{size}, which there was no time to check for shorter detours."
        if self.is_metric is None:
            return f"{size}, with values that are not checked until {option('weights')} names them."
        if self._counts_hops:
            return f"{size}, with no lengths in use. Hop counts are always a metric."
        if self.is_metric and self.disagreeing_pairs:
            one = "shortest" if self.kind == "graph" else "mean"
            pairs = counted(self.disagreeing_pairs, "pair")
            return f"{size}: {pairs} with values that differ, and a metric if each gets its {one}."
        if self.is_metric:
            return f"{size}: consistent (a metric)."
        return f"{size}: not a metric, since {Violation(self.worst_violation, self.witness)}."


def inspect(
    data: Source,
    *,
    weights: Weights | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Inspection:
    """Count the data's parts, and check that no distance is longer than a detour.

    The check is exact, and takes cubic time on a matrix. A violation of up to 1e-9 of the largest
    distance counts as rounding. A graph without lengths is always a metric.

    Parameters
    ----------
    data
        Anything that `read` takes, or its result.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    threads
        How many threads to use. By default, one for each core.
    progress
        Whether to show the progress on standard error.

    Returns
    -------
    Inspection
        The kind and size of the data, and the worst violation of the triangle inequality.
    """
    with Run(threads=threads, progress=progress) as run:
        data = load_as_given(data, weights=weights)
        if isinstance(data, Tree):
            if not has_negative_length(data):
                return _inspect_tree(data)
            data = flattened(data)
        return inspect_data(data, resolve_points(data, run, substitute=False), run)


def _inspect_tree(tree: Tree) -> Inspection:
    return Inspection(
        names=tree.names,
        notes=tree.notes,
        kind=tree.kind,
        nodes=len(tree),
        edges=len(tree.parents) - 1,
        components=1,
        is_metric=True,
        worst_violation=0.0,
        witness=(),
        _counts_hops=False,
    )


def inspect_data(
    data: Data, resolved: Graph | Distances, run: Run, *, sampled: bool = False
) -> Inspection:
    """`inspect`, given the data as it was read and with points resolved."""
    checked, notes = resolved, (*resolved.notes, *outsized_notes(resolved))
    if sampled and isinstance(resolved, Distances):
        checked, sample_notes = sample_for_check(resolved)
        notes += sample_notes
    # The distances of a neighbor graph are its shortest paths, so they cannot be at fault.
    by_paths = isinstance(data, Points) and isinstance(resolved, Graph)
    found = run.attempt(
        lambda: (None if by_paths else worst_violation(checked, run),),
        0.0 if by_paths else check_seconds(checked),
    )
    (violation,) = found or (None,)
    graph = resolved if isinstance(resolved, Graph) else known_pairs(resolved)
    return Inspection(
        names=data.names,
        notes=notes,
        kind=data.kind,
        nodes=len(data),
        edges=len(data) * (len(data) - 1) // 2 if graph is None else len(graph.sources),
        components=1 if graph is None else len(np.unique(component_labels(graph))),
        stopped_by=None if found else run.stopped_by,
        is_metric=None if not found or has_unexplained_values(resolved) else violation is None,
        worst_violation=violation.size if violation else 0.0,
        witness=violation.detour if violation else (),
        columns=data.column_roles,
        disagreeing_pairs=disagreeing_pairs(resolved),
        _counts_hops=isinstance(resolved, Graph) and resolved.lengths is None,
    )
