"""NumPy's npy and npz files, and what all files of named arrays share. Pickles are never run."""

import io
import math
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from geomlens.core.data import Data, Points
from geomlens.core.errors import InputError
from geomlens.io.formats.frames import as_distances
from geomlens.io.interpret.columns import find_key, key_notes, refuse_key
from geomlens.io.interpret.objects import from_array, from_sparse
from geomlens.io.interpret.options import Options
from geomlens.io.output.atomic import Outputs
from geomlens.io.raw.files import File, parsing
from geomlens.io.raw.sizes import refuse_swollen, refuse_swollen_archive, refuse_unreadable
from geomlens.io.tables.cells import shown

_SPARSE_PARTS = {"format", "shape", "data"}


def from_npy(file: File, options: Options) -> Data:
    with parsing(file.where, "npy"):
        size = file.stream.seek(0, io.SEEK_END)
        file.stream.seek(0)
        _checked_shape(file.stream, size, file)
        refuse_unreadable(size, file.where)
        file.stream.seek(0)
        array = _loaded(file.stream, file.where)
    return from_array(array, options, file.where)


def write_npy(data: Data, path: Path, outputs: Outputs) -> None:
    array = (
        data.coordinates
        if isinstance(data, Points)
        else as_distances(data, path, outputs.notes).matrix
    )
    with outputs.binary(path) as stream:
        np.save(stream, array, allow_pickle=False)
    if data.names != tuple(range(len(data))):
        outputs.notes.append(f"{path.name} holds no names; its rows are in the input's order.")


def from_npz(file: File, options: Options) -> Data:
    """One of the arrays, or the sparse matrix that SciPy's ``save_npz`` wrote."""
    notes: tuple[str, ...]
    with parsing(file.where, "npz"), zipfile.ZipFile(file.stream) as archive:
        refuse_swollen_archive(archive, file.size, file.where)
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        shapes = {}
        for key, member in members.items():
            with archive.open(member) as stream:
                shapes[key] = _checked_shape(stream, member.file_size, file)
        if members.keys() >= _SPARSE_PARTS:
            from scipy.sparse import load_npz

            refuse_key(file.where, options)
            refuse_unreadable(2 * sum(member.file_size for member in members.values()), file.where)
            file.stream.seek(0)
            matrix, where, notes = checked_sparse(load_npz(file.stream)), file.where, ()
        else:
            key = find_matrix(file.where, options, shapes)
            where, notes = f"{file.where}, array {shown(key)}", key_notes(key, shapes, options)
            refuse_unreadable(members[key].file_size, where)
            with archive.open(members[key]) as stream:
                matrix = _loaded(stream, where)
    return from_matrix(matrix, where, options, notes)


def _checked_shape(stream: IO[bytes], size: int, file: File) -> tuple[int, ...]:
    """The shape in an array's header, since NumPy allocates it before it reads any entry."""
    header = np.lib.format
    is_first = header.read_magic(stream) == (1, 0)
    shape, _, dtype = (header.read_array_header_1_0 if is_first else header.read_array_header_2_0)(
        stream
    )
    entries = math.prod(shape)
    if not dtype.hasobject and entries * max(dtype.itemsize, 1) > size:
        raise ValueError(f"it claims the shape {shape}, and holds only {size:,} bytes")
    refuse_swollen(entries * max(dtype.itemsize, 8), file.size, file.where)
    return (*shape, len(dtype.names)) if dtype.names else shape


def _loaded(stream: IO[bytes], where: str) -> Any:
    try:
        return np.lib.format.read_array(stream, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"{where} holds pickled Python objects, which could run code. Save it as numbers or "
            "text with astype, or with scipy.sparse.save_npz if it is sparse."
        ) from None


def checked_sparse(matrix: Any) -> Any:
    """SciPy's compiled code trusts the indices, and crashes on damaged ones."""
    if hasattr(matrix, "check_format"):
        # The full check passes over a matrix whose last pointer says that it is empty.
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("its sparse matrix is out of order")
        matrix.check_format(full_check=True)
    return matrix


def find_matrix(
    where: str,
    options: Options,
    shapes: Mapping[str, tuple[int, ...]],
    sparse: tuple[str, ...] = (),
) -> str:
    """The key that was given, else the only square `sparse` matrix, else the only matrix."""
    tables = [key for key, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    graphs = [key for key in tables if key in sparse and len(set(shapes[key])) == 1]
    likely = graphs or tables or (list(shapes) if len(shapes) == 1 else [])
    return find_key(where, options, shapes, likely, "array")


def from_matrix(
    matrix: Any,
    where: str,
    options: Options,
    notes: tuple[str, ...],
    *,
    from_one: bool = False,
    sums_repeats: bool = True,
) -> Data:
    """A dense or sparse matrix, whose rows are named "1" to "n" if it counts `from_one`."""
    if isinstance(matrix, np.ndarray):
        data = from_array(matrix, options, where)
    else:
        data = from_sparse(matrix, options, where, first_number=from_one, sums_repeats=sums_repeats)
    rows = matrix.shape[-1 if options.transpose else 0]
    is_by_row = isinstance(data, Points) or matrix.shape == (rows, rows)
    if from_one and is_by_row and data.names == tuple(range(rows)):
        refuse_unreadable(80 * rows, where)
        data = replace(data, names=tuple(map(str, range(1, rows + 1))))
    return replace(data, notes=(*notes, *data.notes))
