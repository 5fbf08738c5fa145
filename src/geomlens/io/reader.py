"""`read` and `load`: from anything that a user has to a graph, distances, points or a tree."""

from __future__ import annotations

import csv
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats
from geomlens.core.data import Data, Distances, Graph, Points
from geomlens.core.errors import InputError
from geomlens.core.tree import Tree, flattened, is_tree, tree_of_graph
from geomlens.core.view import refuse_negative
from geomlens.io import newick, objects
from geomlens.io.edges import IGNORED, Arcs, from_arcs
from geomlens.io.files import suffix_of, text_of
from geomlens.io.kinds import from_table
from geomlens.io.matrices import from_square
from geomlens.io.matrix_market import BANNER, from_matrix_market
from geomlens.io.options import Options
from geomlens.io.sheet import find_sheet
from geomlens.io.text import parse_table
from geomlens.io.triangles import is_phylip, is_triangle, parse_triangle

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
    kind: str | None = None,
    format: str | None = None,
    weights: str | None = None,
    encoding: str | None = "utf-8",
    neighbors: int | None = None,
    metric: str | None = None,
    header: bool | None = None,
) -> Data | Tree:
    """Read a file or an object as a `Graph`, `Distances`, `Points` or `Tree`, without changing it.

    Columns titled source and target are edges. A square table with a zero or empty diagonal, or a
    triangle, is distances. Two leading columns of ids, in up to four columns, are edges. Any other
    numeric table is points. The result's `notes` say what was merged, mirrored or skipped.

    Parameters
    ----------
    source
        The path of a CSV, TSV, whitespace-separated, PHYLIP, Matrix Market or Newick file, which
        may be gzipped; or a NumPy array, nested lists, a SciPy sparse matrix, a DataFrame, a
        NetworkX graph or a geomlens object.
    kind
        "graph", "distances", "points" or "tree", in place of the rules above.
    format
        "csv", "tsv", "text", "phylip", "mtx" or "newick", in place of what the content shows.
    weights
        What edge values are: "length", "similarity" (length = 1 / value) or "ignore". By default
        they are lengths if titled distance, length or cost, and else ignored with a warning.
    encoding
        The encoding of a file.
    neighbors, metric
        Points are joined to this many nearest neighbors (15 by default, 0 for all pairs), under
        this metric of SciPy's ``cdist`` ("euclidean" by default).
    header
        Whether the first row holds titles, where the rules cannot tell.

    Raises
    ------
    InputError
        If the input is damaged or ambiguous. The message gives the place, the cause and the fix.

    Examples
    --------
    >>> read([("a", "b"), ("b", "c"), ("c", "d")])
    <Graph: a graph of 4 nodes and 3 edges>
    """
    return load_as_given(
        source,
        kind=kind,
        format=format,
        weights=weights,
        encoding=encoding,
        neighbors=neighbors,
        metric=metric,
        header=header,
    )


def load(source: Source, **given: Any) -> Data:
    """What most stages call: `load_as_given`, with a tree as its graph or its distances."""
    data = load_as_given(source, **given)
    return flattened(data) if isinstance(data, Tree) else data


def load_as_given(source: Source, *, for_repair: bool = False, **given: Any) -> Data | Tree:
    """`read`, with the same options.

    With `for_repair`, edge values of undeclared meaning are lengths, a graph with a length for
    every pair is distances, and so is any square table with a zero diagonal.
    """
    options = Options(for_repair=for_repair, **given)
    if options.kind == "tree":
        return _as_tree(_from_source(source, replace(options, kind="graph")))
    data = _from_source(source, options)
    if isinstance(data, Tree) and options.kind is not None:
        data = _from_data(flattened(data), options)
    if not isinstance(data, Points):
        return data
    neighbors = data.neighbors if options.neighbors is None else int(options.neighbors)
    metric = options.metric or data.metric
    if (neighbors, metric) == (data.neighbors, data.metric):
        return data
    return replace(data, neighbors=neighbors, metric=metric)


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
    match source:
        case Tree() if options.weights == "ignore":
            return replace(source, lengths=(source.parents >= 0).astype(np.float64))
        case Tree():
            return source
        case str() | os.PathLike():
            return _from_file(Path(source), options)
        case Graph() | Distances() | Points():
            return _from_data(source, options)
        case pd.DataFrame():
            return objects.from_frame(source, options)
        case np.ndarray():
            return objects.from_array(source, options)
        case list() | tuple():
            return objects.from_rows_of_lists(source, options)
    # An object of these libraries can only exist once its library is imported.
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(source):
        return objects.from_sparse(source, options)
    if (networkx := sys.modules.get("networkx")) and isinstance(source, networkx.Graph):
        return objects.from_networkx(source, options)
    raise InputError(
        f"An object of type {type(source).__name__} cannot be read. Give a path, a NumPy array, a "
        "SciPy sparse matrix, a DataFrame or a NetworkX graph."
    )


def _from_file(path: Path, options: Options) -> Data | Tree:
    try:
        return _from_text(path, options)
    except (csv.Error, pd.errors.ParserError):
        raise InputError(
            f"{path} has a quote that is never closed, or a cell of over 128 KB. Close the quote, "
            "or check that the file is a table."
        ) from None
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Use a part of it.") from None


def _from_text(path: Path, options: Options) -> Data | Tree:
    where, format, suffix = str(path), options.format, suffix_of(path)
    content = text_of(path, options.encoding, any_suffix=format is not None)
    looks_like_tree = suffix in newick.SUFFIXES or newick.is_newick(content)
    if format == "newick" or (format is None and looks_like_tree):
        if options.weights == "similarity":
            raise InputError(f"{where}: a tree's values are lengths. Leave out --weights.")
        return newick.from_newick(content.decode(), where, hops=options.weights == "ignore")
    has_banner = content[: len(BANNER)].lower() == BANNER
    if has_banner or format == "mtx" or (format is None and suffix == ".mtx"):
        return from_matrix_market(content, where, options)
    sheet = find_sheet(content, where, format, suffix)
    del content
    if options.kind != "points":
        phylip = format == "phylip" or is_phylip(sheet.sample)
        if phylip or is_triangle(sheet.sample):
            if phylip and options.weights is None:
                options = replace(options, kind=options.kind or "distances")
            return from_square(parse_triangle(sheet, counted_first=phylip), options)
    return from_table(parse_table(sheet, options.header), options)


def _from_data(data: Data, options: Options) -> Data:
    """The same object, unless an option changes it."""
    same_kind = options.kind in (None, data.kind)
    if isinstance(data, Points) or options.kind == "points":
        if not same_kind:
            raise InputError(f"{data!r} cannot be read as {options.kind}. Leave out --kind.")
        return data
    has_lengths = isinstance(data, Distances) or data.lengths is not None
    if has_lengths and options.weights == "similarity":
        raise InputError(
            f"{data!r} has lengths already. Give --weights similarity when first reading it."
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
        repair_changes = options.for_repair and (has_values or (has_lengths and complete))
        settled = "length" if has_lengths else None if has_values else "ignore"
        if same_kind and options.weights in (None, settled) and not repair_changes:
            return data
        arcs = Arcs(where=repr(data), names=data.names, first=data.sources, second=data.targets)
        values = data.lengths if has_lengths else data.values
    notes = tuple(note for note in data.notes if note != IGNORED)
    arcs = replace(arcs, values=values, title="length" if has_lengths else "", notes=notes)
    return from_arcs(arcs, options)
