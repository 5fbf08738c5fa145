"""`read` and `load`: from anything that a user has to a graph, distances, points or a tree."""

from __future__ import annotations

import os
import sys
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Data, Distances, Graph, Names, Points
from geomlens.core.errors import InputError, check_choice
from geomlens.core.options import called_as_read, reading_option
from geomlens.distances.compositions import COMPOSITIONS, needs_pseudocount
from geomlens.distances.neighbors import GREAT_CIRCLE
from geomlens.distances.tree import Tree, flattened, is_tree, tree_of_graph
from geomlens.distances.view import refuse_negative
from geomlens.io.formats.dispatch import from_file
from geomlens.io.formats.registry import FORMATS, FormatName
from geomlens.io.interpret import objects
from geomlens.io.interpret.anndata import from_anndata
from geomlens.io.interpret.columns import refuse_columns, refuse_key
from geomlens.io.interpret.edges import (
    Arcs,
    from_arcs,
    refuse_hops_of_similarities,
    with_values_in_use,
)
from geomlens.io.interpret.globe import on_globe, with_globe_hint
from geomlens.io.interpret.options import Kind, Options, Weights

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
    bipartite: bool = False,
    transpose: bool | None = None,
    exact_neighbors: bool = False,
) -> Data | Tree:
    """Read a file or an object as a `Graph`, `Distances`, `Points` or `Tree`, without changing it.

    Columns titled source and target are edges. A square table with a zero or empty diagonal, or a
    triangle, is distances. Two leading columns of ids, in up to four columns, are edges. Any other
    numeric table is points. The result's `notes` say what was merged, mirrored or skipped.

    Parameters
    ----------
    source
        The path of a file, which may be gzipped: a text table, xlsx, Parquet, PHYLIP, Newick,
        GraphML, GEXF, GML, Pajek, a mesh, Matrix Market, npy, npz, MATLAB, h5ad or HDF5. Or a
        NumPy array, nested lists, a SciPy sparse matrix, a DataFrame, a NetworkX graph, a
        scikit-bio distance matrix, an AnnData object or a geomlens object.
    kind
        "graph", "distances", "points" or "tree", in place of the rules above.
    format
        Such as "csv", "text", "phylip" or "pajek", in place of what the file shows.
    weights
        What edge values are: "length", "similarity" (length = 1 / value) or "ignore". By default
        they are lengths if titled distance, length or cost, and else ignored with a warning.
    encoding
        The encoding of a file.
    neighbors, metric
        Points are joined to this many nearest neighbors (15 by default, 0 for all pairs), under
        this metric of SciPy's ``cdist`` ("euclidean" by default), or "great-circle" for
        kilometers between latitudes and longitudes.
    header
        Whether the first row holds titles, where the rules cannot tell.
    source_column, target_column, value_column
        The columns of an edge list: titles, or places counted from 0. The value may also be an
        edge attribute of a graph.
    key
        The array, variable or sheet to take from a source that holds several.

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
    """What most stages call: `load_as_given`, with a tree as its graph or its distances."""
    data = load_as_given(source, **given)
    if isinstance(data, Graph):
        refuse_hops_of_similarities(data)
    return flattened(data) if isinstance(data, Tree) else data


def load_pairs(source: Source, **given: Any) -> tuple[Names, Offsets, Offsets]:
    """The names in a table of pairs, and each row's two ends, with repeats and in order."""
    found = load_as_given(
        source, **given | {"kind": "graph", "weights": "ignore", "purpose": "pairs"}
    )
    if not isinstance(found, Graph):
        raise InputError(f"The input is {found}. Give a list of pairs.")
    return found.names, found.sources.astype(np.int64), found.targets.astype(np.int64)


def load_as_given(source: Source, **given: Any) -> Data | Tree:
    """`read`, with its options and the other fields of `Options`, such as the `purpose`."""
    options = Options(**given)
    if options.format is not None:
        check_choice("format", options.format, FORMATS)
    if options.kind == "tree":
        # Data that was read already keeps its kind, so that a refusal can name it.
        kind = None if isinstance(source, Distances | Points) else "graph"
        return _as_tree(_from_source(source, replace(options, kind=kind)))
    data = _from_source(source, options)
    if isinstance(data, Tree) and options.kind is not None:
        data = _from_data(flattened(data), options)
    if not isinstance(data, Points):
        return data
    if options.metric == GREAT_CIRCLE != data.metric:
        data = on_globe(data)
    elif options.metric is None and options.label_column is None and data is not source:
        data = with_globe_hint(data)
    neighbors = data.neighbors if options.neighbors is None else int(options.neighbors)
    metric = options.metric or data.metric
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
    if isinstance(source, str | os.PathLike):
        return from_file(Path(source), options)
    # An object of another library can only exist once that library is imported.
    if (anndata := sys.modules.get("anndata")) and isinstance(source, anndata.AnnData):
        return from_anndata(source, options)
    refuse_key(f"The {type(source).__name__}", options)
    if isinstance(source, Tree | Graph | Distances | Points):
        refuse_columns(repr(source), options)
    match source:
        case Tree() if options.weights == "ignore":
            return replace(source, lengths=(source.parents >= 0).astype(np.float64))
        case Tree():
            return source
        case Graph() | Distances() | Points():
            return _from_data(source, options)
        case pd.DataFrame():
            return objects.from_frame(source, options)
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
        return objects.from_networkx(source, options)
    raise InputError(
        f"An object of type {type(source).__name__} cannot be read. Give a path, a NumPy array, a "
        "SciPy sparse matrix, a DataFrame, a NetworkX graph, a DistanceMatrix or AnnData."
    )


def _from_data(data: Data, options: Options) -> Data:
    """The same object, unless an option changes it."""
    same_kind = options.kind in (None, data.kind)
    if isinstance(data, Points) or options.kind == "points":
        if not same_kind:
            raise InputError(
                f"{data!r} cannot be read as {options.kind}. Leave out {reading_option('kind')}."
            )
        return data
    has_lengths = isinstance(data, Distances) or data.lengths is not None
    if has_lengths and options.weights in ("similarity", "complement"):
        raise InputError(
            f"{data!r} has lengths already. Give {reading_option('weights', options.weights)} when "
            "first reading it."
        )
    values: Floats | None
    if isinstance(data, Distances):
        if same_kind and options.weights != "ignore":
            return data
        first, second = np.nonzero(np.triu(~np.isnan(data.matrix), 1))
        arcs = Arcs(where=repr(data), names=data.names, first=first, second=second)
        values = data.matrix[first, second]
    else:
        has_values = data.values is not None
        complete = len(data.sources) == len(data) * (len(data) - 1) // 2
        repair_changes = options.needs_lengths and (has_values or (has_lengths and complete))
        settled = "length" if has_lengths else None if has_values else "ignore"
        if same_kind and options.weights in (None, settled) and not repair_changes:
            return data
        arcs = Arcs(where=repr(data), names=data.names, first=data.sources, second=data.targets)
        arcs = replace(arcs, self_similarity=data.self_similarity)
        values = data.lengths if has_lengths else data.values
    notes = with_values_in_use(data.notes)
    arcs = replace(arcs, values=values, title="length" if has_lengths else "", notes=notes)
    again = replace(from_arcs(arcs, options), column_roles=data.column_roles)
    if options.weights in (None, "length"):
        again = replace(again, sides=data.sides)
    if isinstance(again, Graph) and isinstance(data, Graph) and data.directions is not None:
        # Pairs with a similarity of zero are gone.
        before, after = (g.sources.astype(np.int64) * len(g) + g.targets for g in (data, again))
        again = replace(again, directions=data.directions[np.searchsorted(before, after)])
    return again
