"""From a path to the reader of its format."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from geomlens.core.data import Data
from geomlens.core.errors import InputError
from geomlens.distances.tree import Tree
from geomlens.io.advice import read_option
from geomlens.io.formats import (
    graph_files,
    hdf5,
    matlab,
    meshes,
    newick,
    numpy_files,
    pajek,
    parquet,
    workbook,
)
from geomlens.io.formats.detect import format_of
from geomlens.io.formats.matrix_market import from_matrix_market
from geomlens.io.formats.plain import from_plain_text
from geomlens.io.interpret.columns import refuse_columns, refuse_key
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, opened, text_of

_CONTAINERS = {
    "npz": numpy_files.from_npz,
    "mat": matlab.from_mat,
    "hdf5": hdf5.from_hdf5,
    "xlsx": workbook.from_workbook,
}
_READERS = {
    "npy": numpy_files.from_npy,
    "parquet": parquet.from_parquet,
    "mtx": from_matrix_market,
    "pajek": pajek.from_pajek,
    **dict.fromkeys(("graphml", "gexf", "gml"), graph_files.from_graph_file),
    **dict.fromkeys(("obj", "ply", "off", "stl"), meshes.from_mesh),
}


def from_file(path: Path, options: Options) -> Data | Tree:
    try:
        with table_errors(path), opened(path) as file:
            return _by_format(file, replace(options, format=format_of(file, options.format)))
    except MemoryError:
        pass
    # Raised out here, once the failed attempt has let go of its memory.
    raise InputError(f"{path} does not fit in memory. Use a part of it.")


@contextmanager
def table_errors(path: Path) -> Iterator[None]:
    """Explain the failures of the parsers of text tables."""
    try:
        yield
    except (csv.Error, pd.errors.ParserError) as error:
        if "out of memory" in str(error):
            raise MemoryError from None
        raise InputError(
            f"{path} has a quote that is never closed, or a cell of over 128 KB. Close the quote, "
            "or check that the file is a table."
        ) from None


def _by_format(file: File, options: Options) -> Data | Tree:
    if options.format in _CONTAINERS:
        return _CONTAINERS[options.format](file, options)
    if options.format in _READERS:
        refuse_key(file.where, options)
        return _READERS[options.format](file, options)
    content = text_of(file, options.encoding)
    if options.format == "newick" or (options.format is None and newick.is_newick(content)):
        refuse_columns(file.where, options)
        if options.weights == "similarity":
            raise InputError(
                f"{file.where}: a tree's values are lengths. Leave out {read_option('weights')}."
            )
        hops = options.weights == "ignore"
        return newick.from_newick(content.decode(), file.where, hops=hops, key=options.key)
    refuse_key(file.where, options)
    return from_plain_text(content, file.where, options, suffix=file.suffix)
