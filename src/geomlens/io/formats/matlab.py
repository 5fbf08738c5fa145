"""MATLAB files up to version 7, through SciPy. Version 7.3 is HDF5."""

import math
import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np

from geomlens.core.data import Data
from geomlens.io.formats.numpy_files import checked_sparse, find_matrix, from_matrix
from geomlens.io.interpret.columns import key_notes
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, parsing
from geomlens.io.raw.sizes import CHUNK, refuse_swollen, refuse_unreadable
from geomlens.io.tables.cells import shown

_HEADER_BYTES = 128
_ARRAY, _COMPRESSED = 14, 15
_PLAIN_TYPES = {*range(1, 8), 9, 12, 13, 16, 17, 18}
_SPARSE, _OPAQUE = 5, 17
_NESTING_CLASSES = {1, 2, 3, 16, _OPAQUE}
_COMPLEX = 0x800


def from_mat(file: File, options: Options) -> Data:
    """One variable, or a field such as Problem.A. Rows are named from 1, as in MATLAB."""
    from scipy.io import loadmat
    from scipy.sparse import issparse

    content = file.take(3)
    with parsing(file.where, "MATLAB"):
        if 0 not in content[:4]:
            _check_elements(content, file)
        found = dict(_matrices(loadmat(BytesIO(content), spmatrix=False), ""))  # type: ignore[arg-type]
        shapes = {key: matrix.shape for key, matrix in found.items()}
        sparse = tuple(key for key in found if issparse(found[key]))
        key = find_matrix(file.where, options, shapes, sparse)
        matrix = checked_sparse(found[key])
    where, notes = f"{file.where}, variable {shown(key)}", key_notes(key, found, options)
    return from_matrix(matrix, where, options, notes, from_one=True)


def _matrices(variables: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if name.startswith("__") or not hasattr(value, "dtype"):
            continue
        if value.dtype.names and value.size == 1:
            fields = {field: value.flat[0][field] for field in value.dtype.names}
            yield from _matrices(fields, f"{prefix}{name}.")
        elif value.dtype.kind in "biufc":
            yield prefix + name, value


def _check_elements(content: bytes, file: File) -> None:
    """SciPy's parser trusts each element's type and size, and crashes on damaged ones.

    SciPy 1.15 and 1.17 both do, also with ``spmatrix=False``. That only spares us the conversion
    of a sparse matrix whose indices have not been checked yet.
    """
    order = "<" if content[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">"
    elements = list(_elements(memoryview(content)[_HEADER_BYTES:], order))
    size = 0
    for packed in (body for kind, body in elements if kind == _COMPRESSED):
        inflater = zlib.decompressobj()
        while chunk := inflater.decompress(inflater.unconsumed_tail or packed, CHUNK):
            packed, size = packed[:0], size + len(chunk)
            refuse_swollen(size, file.size, file.where)
    refuse_unreadable(2 * size, file.where)
    for kind, body in elements:
        parts = _elements(memoryview(zlib.decompress(body)), order) if kind == _COMPRESSED else None
        for _, array in parts or [(kind, body)]:
            _check_array(array, order)


def _elements(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(content):
        kind, size = struct.unpack_from(f"{order}II", content, at)
        # An element of up to four bytes shares eight with its type and size.
        kind, size, start = (
            (kind & 0xFFFF, kind >> 16, at + 4) if kind >> 16 else (kind, size, at + 8)
        )
        if kind not in {*_PLAIN_TYPES, _ARRAY, _COMPRESSED} or start + size > len(content):
            raise ValueError("one of its parts has an unknown type, or ends past the file")
        yield kind, content[start : start + size]
        at = start + size + (0 if kind == _COMPRESSED else (at - start - size) % 8)


def _check_array(array: memoryview, order: str) -> None:
    if not (parts := list(_elements(array, order))):
        return
    (flags,) = struct.unpack_from(f"{order}I", parts[0][1])
    array_class, kinds = flags & 0xFF, {kind for kind, _ in parts}
    if array_class != _OPAQUE:
        shape = np.frombuffer(parts[1][1], f"{order}i4").tolist()
        is_larger = array_class != _SPARSE and math.prod(shape) > len(array)
        if len(shape) < 2 or min(shape) < 0 or is_larger:
            raise ValueError(f"it claims the shape {tuple(shape)} for {len(array):,} bytes")
    expected = 4 + 2 * (array_class == _SPARSE) + bool(flags & _COMPLEX)
    is_whole = array_class in _NESTING_CLASSES or (len(parts) == expected and kinds <= _PLAIN_TYPES)
    if len(parts[0][1]) != 8 or not is_whole:
        raise ValueError("an array lacks one of its parts")
    for kind, body in parts:
        if kind == _ARRAY:
            _check_array(body, order)
