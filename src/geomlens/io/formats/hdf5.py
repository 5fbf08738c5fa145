"""HDF5 files, through h5py: AnnData, BIOM 2, MATLAB 7.3 and plain datasets.

Only the chosen array is read, where the anndata library would load the whole file.
"""

from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Data
from geomlens.core.errors import InputError
from geomlens.io.formats.biom import Counts, from_counts
from geomlens.io.formats.numpy_files import checked_sparse, find_matrix, from_matrix
from geomlens.io.interpret.anndata import GROUPS, from_annotated
from geomlens.io.interpret.columns import key_notes
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, parsing
from geomlens.io.raw.sizes import refuse_swollen, refuse_unreadable
from geomlens.io.tables.cells import shown


def from_hdf5(file: File, options: Options) -> Data:
    h5py = import_module("h5py")
    is_matlab = file.start(6) == b"MATLAB"
    with parsing(file.where, "HDF5"):
        root = h5py.File(file.stream, "r")
    with root:
        with parsing(file.where, "HDF5"):
            is_annotated = "obs" in root and "var" in root
            counts = (
                _biom(root, file) if "observation/ids" in root and "sample/ids" in root else None
            )
        if counts:
            return from_counts(counts, file.where, options)
        if is_annotated:
            return _annotated(root, file, options)
        with parsing(file.where, "HDF5"):
            _refuse_other_layouts(root, file.where)
            shapes, sparse = _catalog(root)
            key = find_matrix(file.where, options, shapes, sparse)
            matrix = _matrix(root[key], file)
    # MATLAB stores a dense matrix by columns.
    matrix = matrix.T if is_matlab and key not in sparse else matrix
    where, notes = f"{file.where}, array {shown(key)}", key_notes(key, shapes, options)
    return from_matrix(matrix, where, options, notes, from_one=is_matlab)


def _refuse_other_layouts(root: Any, where: str) -> None:
    """These spread one table over several arrays, of which any one alone would mislead."""
    for group in root.values():
        if "pandas_type" in getattr(group, "attrs", ()):
            raise InputError(
                f"{where}: pandas' HDF5 format is not supported. Save it as Parquet or CSV."
            )
        if hasattr(group, "keys") and {"barcodes", "indptr"} <= set(group):
            raise InputError(
                f"{where}: the 10x Genomics format is not supported. Save it as h5ad, with "
                "scanpy.read_10x_h5."
            )


def _catalog(root: Any) -> tuple[dict[str, tuple[int, ...]], tuple[str, ...]]:
    """The shape of each numeric array, and which of them are sparse."""
    shapes: dict[str, tuple[int, ...]] = {}
    sparse: list[str] = []

    def add(key: str, node: Any) -> None:
        if key.startswith(("#", *(f"{group}/" for group in sparse))):
            return
        # MATLAB stores text as 16-bit numbers, and an empty array as its shape.
        if (
            node.attrs.get("MATLAB_class") in (b"char", "char", b"string", "string")
            or "MATLAB_empty" in node.attrs
        ):
            return
        if "MATLAB_sparse" in node.attrs:
            shapes[key] = (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1)
            sparse.append(key)
        elif hasattr(node, "dtype") and node.dtype.kind in "biuf" and node.shape:
            shapes[key] = node.shape

    root.visititems(add)
    return shapes, tuple(sparse)


def _annotated(root: Any, file: File, options: Options) -> Data:
    with parsing(file.where, "AnnData"):
        places = ["X"] if "X" in root else []
        places += [f"{group}/{key}" for group in GROUPS for key in root.get(group, ())]
        observations = _frame(root["obs"], file)

    def fetch(place: str) -> Any:
        with parsing(file.where, "AnnData"):
            return _matrix(root[place], file)

    return from_annotated(file.where, places, fetch, observations, options)


def _biom(root: Any, file: File) -> Counts:
    from scipy.sparse import csr_array

    samples, features = (
        _values(root[f"{axis}/ids"], file).tolist() for axis in ("sample", "observation")
    )
    values, indices, starts = (
        _values(root[f"sample/matrix/{part}"], file) for part in ("data", "indices", "indptr")
    )
    matrix = csr_array(
        (values, indices.astype(np.int64), starts.astype(np.int64)),
        shape=(len(samples), len(features)),
    )
    columns = root.get("sample/metadata", {}).items()
    metadata = {
        title: _values(column, file)
        for title, column in columns
        if getattr(column, "shape", ()) == (len(samples),)
    }
    return Counts(samples, features, checked_sparse(matrix), pd.DataFrame(metadata))


def _values(dataset: Any, file: File) -> Any:
    if dataset.external or dataset.is_virtual:
        raise ValueError(f"{dataset.name} is stored in another file")
    refuse_swollen(dataset.size * max(dataset.dtype.itemsize, 8), file.size, file.where)
    is_text = dataset.dtype.kind in "OS"
    refuse_unreadable(dataset.size * (dataset.dtype.itemsize + 130 * is_text), file.where)
    return np.asarray((dataset.asstr("utf-8") if is_text else dataset)[()])


def _matrix(node: Any, file: File) -> Any:
    from scipy.sparse import csc_array, csr_array

    if hasattr(node, "dtype"):
        return _values(node, file)
    if "column-order" in node.attrs:
        return _frame(node, file)
    if "MATLAB_sparse" in node.attrs:
        parts, by_rows = ("ir", "jc"), False
        shape = (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1)
    else:
        layout = node.attrs.get("encoding-type", node.attrs.get("h5sparse_format"))
        parts, by_rows = ("indices", "indptr"), "csr" in str(layout)
        shape = tuple(node.attrs.get("shape", node.attrs.get("h5sparse_shape")))
    indices, starts = (_values(node[part], file).astype(np.int64) for part in parts)
    entries: Any = (_values(node["data"], file), indices, starts)
    return checked_sparse((csr_array if by_rows else csc_array)(entries, shape=shape))


def _frame(node: Any, file: File) -> pd.DataFrame:
    if hasattr(node, "dtype"):
        raise ValueError("it has the layout from before anndata 0.7")
    index = pd.Index(_column(node[node.attrs["_index"]], file), dtype=object)
    columns = {title: _column(node[title], file) for title in node.attrs["column-order"]}
    return pd.DataFrame(columns, index=index)


def _column(node: Any, file: File) -> Any:
    if "categories" in node.attrs:
        codes, categories = node, node.file[node.attrs["categories"]]
    elif hasattr(node, "dtype"):
        return _values(node, file)
    elif "codes" in node:
        codes, categories = node["codes"], node["categories"]
    else:
        known = pd.Series(_values(node["values"], file))
        return known.mask(_values(node["mask"], file)).to_numpy()
    return pd.Categorical.from_codes(_values(codes, file), pd.Index(_column(categories, file)))
