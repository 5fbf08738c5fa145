"""`read` and `load`: from anything that a user has to a graph, distances, points or a tree."""

from __future__ import annotations

import os
import sys
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from geomlens.core.arrays import Offsets
from geomlens.core.data import Data, Distances, Graph, Names, Points
from geomlens.core.errors import Ambiguity, InputError, check_choice
from geomlens.core.options import called_as_read, reading_option
from geomlens.distances.compositions import COMPOSITIONS, needs_pseudocount
from geomlens.distances.metrics import GREAT_CIRCLE, scipy_name
from geomlens.distances.tree import Tree, flattened, is_tree, tree_of_graph
from geomlens.distances.view import refuse_negative
from geomlens.io.advice import tried
from geomlens.io.formats.dispatch import from_file
from geomlens.io.formats.newick import from_scikit_bio_tree
from geomlens.io.formats.registry import FORMATS, FormatName
from geomlens.io.interpret import objects
from geomlens.io.interpret.anndata import from_anndata
from geomlens.io.interpret.arcs import rows_of
from geomlens.io.interpret.columns import refuse_columns, refuse_key
from geomlens.io.interpret.globe import is_on_globe, on_globe
from geomlens.io.interpret.graph_objects import from_igraph, from_networkx
from geomlens.io.interpret.meanings import ask_for_meaning
from geomlens.io.interpret.options import Kind, Options, Weights
from geomlens.io.raw.files import Piped, held
from geomlens.io.rereading import from_data

if TYPE_CHECKING:
    import networkx as nx
    from scipy.sparse import sparray, spmatrix

    Source: TypeAlias = (
        str
        | os.PathLike[str]
        | Data
        | Tree
        | np.ndarray[Any, Any]
        | list[Any]
        | tuple[Any, ...]
        | pd.DataFrame
        | sparray[Any, Any]
        | spmatrix[Any]
        | nx.Graph[Any]
    )
else:
    # Spelling the union out at run time would import SciPy and NetworkX.
    Source = Any


def read(
    source: Source,
    *,
    kind: Kind | None = None,
    format: FormatName | None = None,
    weights: Weights | None = None,
    encoding: str | None = "utf-8",
    neighbors: int | None = None,
    metric: str | None = None,
    header: bool | None = None,
    source_column: Hashable = None,
    target_column: Hashable = None,
    value_column: Hashable = None,
    key: str | None = None,
    bipartite: bool | None = None,
    transpose: bool | None = None,
    exact_neighbors: bool = False,
) -> Data | Tree:
    """Read a file or an object as a `Graph`, `Distances`, `Points` or `Tree`, without changing it.

    A table may be a list of pairs, a square matrix or points. Each such reading is kept or ruled
    out by what the titles and cells show, and where several remain, it asks. The result's
    `column_roles` say which columns became what, and its `notes` what was merged or skipped.

    Parameters
    ----------
    source
        The path of a file in one of the formats of docs/reference/formats.md, which may be gzipped,
        or "-" for standard input. Or a NumPy array, nested lists, a SciPy sparse matrix, a
        DataFrame, a NetworkX or igraph graph, a scikit-bio distance matrix or tree, an AnnData
        object or a geomlens object.
    kind
        "graph", "distances", "points" or "tree", which rules out the other readings. With
        "distances", a vector is a condensed matrix, as SciPy's ``pdist`` returns it.
    format
        Such as "csv", "text", "phylip" or "adjlist", in place of what the file shows.
    weights
        What edge values are: "length", "similarity" (length = 1 / value), "complement" (length =
        self-similarity - value) or "ignore". By default their title decides: distance,
        length, cost or a unit such as km means lengths, and count or strength means "similarity".
        Other values are kept, and a job whose answer depends on them asks.
    encoding
        The encoding of a file.
    neighbors, metric
        Points are measured along the paths through this many nearest neighbors, or directly with 0.
        By default they get paths only where they lie along something bent. Distances are those of
        this metric of SciPy's ``cdist`` ("euclidean" by default). There are also "hellinger" and
        "aitchison" for counts, and "great-circle" for kilometers between latitudes and longitudes.
    header
        Whether the first row holds titles, where the rules cannot tell.
    source_column, target_column, value_column
        The columns of an edge list: titles, or places counted from 0. The value may also be an
        edge attribute of a graph.
    key
        The array, variable, sheet or tree to take from a source that holds several.
    bipartite
        Whether the two ends of a pair, or the rows and columns of a matrix, are two sets such as
        users and films. Their names then start with "left:" and "right:". False says that
        they are one set. By default it asks, if ids that are in both may mean two things.
    transpose
        Whether the table's columns are its rows. By default they are in a count table whose corner
        is "#OTU ID", and in BIOM, so that the samples are the points.
    exact_neighbors
        Whether to find the exact nearest neighbors of points at any size.

    Returns
    -------
    Graph, Distances, Points or Tree
        The data, with the `names` of its points and the `notes` on how it was read.

    Raises
    ------
    InputError
        If the input is damaged or ambiguous. The message gives the place, the cause and the fix.

    Examples
    --------
    >>> read([("a", "b"), ("b", "c"), ("c", "d")])
    <Graph: a graph of 4 nodes and 3 edges>
    """
    with called_as_read():
        return load_as_given(
            source,
            kind=kind,
            format=format,
            weights=weights,
            encoding=encoding,
            neighbors=neighbors,
            metric=metric,
            header=header,
            source_column=source_column,
            target_column=target_column,
            value_column=value_column,
            key=key,
            bipartite=bipartite,
            transpose=transpose,
            exact_neighbors=exact_neighbors,
        )


def load(source: Source, **given: Any) -> Data:
    """What most stages call: `load_as_given`, with a tree as its graph or its distances.

    It asks what the values of a graph mean, if nothing says so.
    """
    data = load_as_given(source, **given)
    if isinstance(data, Graph):
        try:
            ask_for_meaning(data, links_only=given.get("purpose") == "links")
        except Ambiguity as question:
            if data.rows and data.rows.doubt:
                # Which column holds the values comes before what they mean.
                raise data.rows.doubt from None
            raise tried(
                question, partial(_load, data), Options(purpose=given.get("purpose"))
            ) from None
    return flattened(data) if isinstance(data, Tree) else data


def load_pairs(source: Source, **given: Any) -> tuple[Names, Offsets, Offsets]:
    """The names in a table of pairs, and each row's two ends, with repeats and in order."""
    found = load_as_given(
        source, **given | {"kind": "graph", "weights": "ignore", "purpose": "pairs"}
    )
    if not isinstance(found, Graph):
        raise InputError(f"The input is {found}. Give a list of pairs.")
    rows = rows_of(found)
    return found.names, rows.first.astype(np.int64), rows.second.astype(np.int64)


def load_as_given(source: Source, **given: Any) -> Data | Tree:
    """`read`, with its options and the other fields of `Options`, such as the `purpose`."""
    options = Options(**given)
    if options.format is not None:
        check_choice("format", options.format, FORMATS)
    found = held(Path(source)) if isinstance(source, str | os.PathLike) else source
    try:
        return _load(found, options)
    except Ambiguity as error:
        # Data that was read already has no columns left to try.
        if isinstance(source, Graph | Distances) and source.rows and source.rows.doubt:
            raise
        # Its frames hold on to the whole input.
        refusal = error.with_traceback(None)
    raise tried(refusal, partial(_load, found), options) from None


def _load(source: object, options: Options) -> Data | Tree:
    if options.kind == "tree":
        # Data that was read already keeps its kind, so that a refusal can name it.
        kind = None if isinstance(source, Distances | Points) else "graph"
        return _as_tree(_from_source(source, replace(options, kind=kind, wants_tree=True)))
    data = _from_source(source, options)
    rows = data.rows if isinstance(data, Graph | Distances) else None
    if options.bipartite and (rows is None or rows.right is None):
        raise InputError(
            f"The input is {data}, whose names are one set. Leave out "
            f"{reading_option('bipartite')}."
        )
    if isinstance(data, Tree) and options.kind is not None:
        data = from_data(flattened(data), options)
    if not isinstance(data, Points):
        return data
    is_new = data is not source and options.label_column is None
    if options.metric is None and is_new and is_on_globe(data):
        options = replace(options, metric=GREAT_CIRCLE)
    if options.metric == GREAT_CIRCLE != data.metric:
        data = on_globe(data)
    neighbors = data.neighbors if options.neighbors is None else int(options.neighbors)
    metric = scipy_name(options.metric or data.metric)
    exact = bool(options.exact_neighbors or data.exact_neighbors)
    if (neighbors, metric, exact) == (data.neighbors, data.metric, data.exact_neighbors):
        return data
    if metric != data.metric and metric in COMPOSITIONS:
        # A row that the metric cannot take is refused here, before any work.
        COMPOSITIONS[metric](data)
        if metric == "aitchison" and needs_pseudocount(data):
            note = "Added 1 to every count, because zero has no logarithm."
            data = replace(data, notes=(*data.notes, note))
    return replace(data, neighbors=neighbors, metric=metric, exact_neighbors=exact)


def _as_tree(data: Data | Tree) -> Tree:
    if isinstance(data, Tree):
        return data
    if not (isinstance(data, Graph) and is_tree(data)):
        raise InputError(
            f"The input is {data}, and not a tree: that is a connected graph without cycles. "
            "`geomlens tree` (fit_tree in Python) fits a tree to it."
        )
    refuse_negative(data)
    return tree_of_graph(data)


def _from_source(source: object, options: Options) -> Data | Tree:
    if isinstance(source, Path | Piped):
        return from_file(source, options)
    # An object of another library can only exist once that library is imported.
    if (anndata := sys.modules.get("anndata")) and isinstance(source, anndata.AnnData):
        return from_anndata(source, options)
    if (trees := sys.modules.get("skbio.tree")) and isinstance(source, trees.TreeNode):
        return from_scikit_bio_tree(source, options)
    refuse_key(f"The {type(source).__name__}", options)
    if isinstance(source, Tree | Graph | Distances | Points):
        refuse_columns(repr(source), options)
    match source:
        case Tree() if options.weights == "ignore":
            return replace(source, lengths=(source.parents >= 0).astype(np.float64))
        case Tree():
            return source
        case Points() if options.transpose:
            raise InputError(
                f"{source!r} was read already. Give {reading_option('transpose', True)} when first "
                "reading it."
            )
        case Graph() | Distances() | Points():
            return from_data(source, options)
        case pd.DataFrame():
            return objects.from_frame(source, options)
        case pd.Series():
            return objects.from_array(source.to_numpy(), options, "The series")
        case np.ndarray():
            return objects.from_array(source, options)
        case list() | tuple():
            return objects.from_rows_of_lists(source, options)
    # The class of all of scikit-bio's matrices has changed its name between releases.
    if "skbio" in sys.modules and hasattr(source, "redundant_form"):
        return objects.from_scikit_bio(source, options)
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(source):
        return objects.from_sparse(source, options)
    if (networkx := sys.modules.get("networkx")) and isinstance(source, networkx.Graph):
        return from_networkx(source, options)
    if (igraph := sys.modules.get("igraph")) and isinstance(source, igraph.Graph):
        return from_igraph(source, options)
    raise InputError(
        f"An object of type {type(source).__name__} cannot be read. Give a path, a NumPy array, a "
        "SciPy sparse matrix, a DataFrame, a NetworkX or igraph graph, a DistanceMatrix, a "
        "TreeNode or AnnData."
    )
