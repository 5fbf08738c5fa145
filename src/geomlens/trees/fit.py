"""`fit_tree`: a tree whose path lengths match the data's distances."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.data import Distances, Graph, Names, Points
from geomlens.core.errors import check_choice
from geomlens.core.options import call, option
from geomlens.core.result import BULK, Result
from geomlens.core.seeds import Seed, whole_seed
from geomlens.distances.basis import Basis
from geomlens.distances.components import Components, covering, taken
from geomlens.distances.quality import (
    error_words,
    measure_quality,
    suspect_point_words,
    worst_pair_words,
)
from geomlens.distances.tree import Tree, is_tree, point_rows, tree_of_graph
from geomlens.distances.view import DistanceView, submatrix, view_distances
from geomlens.io import Source, Weights, load
from geomlens.outliers.view import trusted_view
from geomlens.runtime.limits import refuse_many_points
from geomlens.runtime.run import Run
from geomlens.trees.effort import (
    FULL,
    NEED_MATRIX,
    TreeEffort,
    method_for,
    method_for_given,
    refuse_large_fit,
    without_matrix,
)
from geomlens.trees.rooting import find_outgroup, with_root
from geomlens.trees.search import TreeSearch
from geomlens.trees.shapes import centered, resolved, tidy
from geomlens.trees.twins import first_twins, with_twins

Method: TypeAlias = Literal["auto", "best", "treerep", "nj", "bme"]
Loss: TypeAlias = Literal["relative", "squared"]
_FAR_FROM_A_TREE = 0.1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TreeFit(Result):
    """A `tree`, and how well its paths keep the distances.

    `method` is what gave its first topology: "treerep", "nj", "bme", or "given" for a graph
    that is a tree already. The other fields are those of `Embedding`, with path lengths as embedded
    distances. Each point of a matrix is a tip in the tree's Newick text.
    """

    tree: Tree = field(metadata=BULK)
    method: str
    measured_against: Basis | None = None
    distortion: float
    mean_average_precision: float
    additive_distortion: float
    multiplicative_distortion: float
    worst_pairs: pd.DataFrame
    sampled_points: int | None = None
    suspect_points: Names = ()

    def pairwise(self) -> Floats:
        """The square matrix of path lengths, in the input's unit."""
        return self.tree.pairwise()

    def to_newick(self, *, tips: bool | None = None) -> str:
        """The tree as Newick text. See `Tree.to_newick`."""
        return self.tree.to_newick(tips=tips)

    def _sentences(self) -> list[str]:
        error = error_words(self)
        way = " by minimum evolution" if self.method == "bme" else ""
        lines = [f"Fitted {self.tree}{way}{covering(self.left_out)}: distances are {error}."]
        lines += worst_pair_words(self.worst_pairs, self, "in the tree")
        return lines + suspect_point_words(self.suspect_points)


def fit_tree(
    data: Source,
    *,
    weights: Weights | None = None,
    method: Method = "auto",
    refit: bool = True,
    loss: Loss = "relative",
    root: Hashable = None,
    components: Components = "all",
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> TreeFit:
    """Find a tree with non-negative edge lengths whose paths match the distances.

    A tree metric is recovered exactly. Otherwise the topology is a heuristic's, since the best one
    is NP-hard to find. Unknown entries are not fitted, nor are those that `audit` suspects. Time
    is about quadratic. Past 6,000 nodes a graph's distances are found as they are needed, and no
    n-by-n matrix is made, unless the method is "nj" or "bme".

    Parameters
    ----------
    data
        A path, or anything that `read` takes.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    method
        "bme" is balanced minimum evolution, which best recovers a true phylogeny from noisy
        distances, and gives a binary tree with every point at a tip. "best" keeps the distances
        best: it starts from "treerep" and from "nj" (neighbor joining), and then moves subtrees to
        where the `loss` is least. "auto" is "bme" for a matrix, and "best" for a graph or points.
        Where it finds an exact tree, it leaves out the edges of length zero.
    refit
        Whether to fit the edge lengths to the `loss`. Without it, trees stay as their algorithms
        made them, apart from negative lengths, which become zero.
    loss
        "relative" is the mean of ``|tree - given| / given``, and "squared" the sum of ``(tree -
        given) ** 2``.
    root
        "midpoint" for the middle of the longest path, or the name of an outgroup, for the middle of
        its edge. By default the root means nothing.
    components
        Data of several components is refused, unless "largest" asks for that one alone.
    seed
        The same seed gives the same result on any number of threads.
    time_limit
        Seconds after which the best tree so far is returned, with a note.
    threads
        The default is every core.
    progress
        Whether to show progress on standard error.

    Returns
    -------
    TreeFit
        The `tree`, and how well its paths keep the distances.

    References
    ----------
    .. [1] A. C. Gilbert and R. Sonthalia, "Metric representations: Algorithms and Geometry", a
       talk that describes TreeRep.
    .. [2] R. Desper and O. Gascuel, "Fast and accurate phylogeny reconstruction algorithms based
       on the minimum-evolution principle", Journal of Computational Biology 9(5), 2002.

    Examples
    --------
    >>> fit_tree([[0, 3, 4], [3, 0, 5], [4, 5, 0]]).to_newick()
    '(0:1.0,1:2.0,2:3.0);'
    """
    check_choice("method", method, get_args(Method))
    check_choice("loss", loss, get_args(Loss))
    seed = whole_seed(seed)
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        given = load(data, weights=weights)
        chosen = method_for_given(given, method)
        if method in NEED_MATRIX and isinstance(given, Points):
            # Finding their neighbors first could take minutes.
            refuse_many_points(len(given), without_matrix())
        kept, left_out = taken(given, components, by="a tree")
        view = replace(trusted_view(kept, run), left_out=left_out)
        outgroup = None if root is None else find_outgroup(view.names, root)
        fit = fit_view(view, run, seed=seed, method=chosen, refit=refit, loss=loss)
    return (
        fit
        if root is None
        else replace(fit, tree=replace(with_root(fit.tree, outgroup), tips=fit.tree.tips))
    )


def fit_view(
    view: DistanceView,
    run: Run,
    *,
    seed: int,
    method: str = "auto",
    refit: bool = True,
    loss: str = "relative",
    effort: TreeEffort = FULL,
) -> TreeFit:
    """`fit_tree`, for data that is already read."""
    rng = np.random.default_rng(seed)
    search = TreeSearch(view, run, rng, loss == "squared", effort)
    with run.share_of_time(0.9):
        tree, method = find_tree(search, method, refit)
    quality = measure_quality(view, partial(point_rows, tree), rng, run, brief=True)
    notes = (*view.notes, *search.notes, *quality.notes)
    if method == "bme" and quality.distortion > _FAR_FROM_A_TREE:
        notes += (
            "Minimum evolution seeks a phylogeny, and these distances are far from one. "
            f"{call('fit_tree', 'tree')} with {option('method', 'best')} usually keeps them more "
            "closely.",
        )
    return TreeFit(
        names=view.names,
        left_out=view.left_out,
        notes=notes,
        stopped_by=run.stopped_by,
        tree=replace(tree, tips=view.basis == "direct"),
        method=method,
        measured_against=view.basis,
        distortion=quality.distortion,
        mean_average_precision=quality.mean_average_precision,
        additive_distortion=quality.additive_distortion,
        multiplicative_distortion=quality.multiplicative_distortion,
        worst_pairs=quality.worst_pairs,
        sampled_points=quality.sampled_points,
        suspect_points=view.suspect_points,
    )


def find_tree(search: TreeSearch, method: str = "best", refit: bool = True) -> tuple[Tree, str]:
    """The tree, and the method that started it."""
    data = search.view.data
    if isinstance(data, Graph) and is_tree(data):
        return replace(tree_of_graph(data), notes=()), "given"
    refuse_large_fit(data, method, search.effort, search.run)
    points = np.arange(len(data), dtype=np.int32)
    # Where entries are unknown, a twin may have the only known ones.
    matrix = None if search.view.has_gaps else search.small_matrix
    firsts = points if matrix is None else first_twins(matrix)
    distinct = search
    if matrix is not None and not (kept := firsts == points).all():
        whole = Distances(names=data.names, matrix=matrix)
        distinct = replace(search, view=view_distances(submatrix(whole, kept), search.run))
    found = distinct.find(method_for(data, method), refit)
    search.notes = distinct.notes
    # Zero lengths keep the splits of a phylogeny. In an exact tree those would be made up.
    is_binary = found.method == "bme" and (method == "bme" or not distinct.is_exact(found))
    tree = centered(found.tree) if is_binary else tidy(found.tree, len(distinct.view))
    if matrix is not None and distinct is not search:
        tree = with_twins(tree, firsts, matrix)
        if is_binary:
            tree = centered(resolved(tree, len(data)))
    return Tree(names=data.names, parents=tree.parents, lengths=tree.lengths), found.method
