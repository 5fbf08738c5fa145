"""Matrix Market files, through SciPy."""

import io

import numpy as np

from geomlens.core.data import Data
from geomlens.core.errors import InputError
from geomlens.io.objects import from_array, from_sparse
from geomlens.io.options import Options

BANNER = b"\n%%matrixmarket"
_MOST_NODES = 20_000_000


def from_matrix_market(content: bytes, where: str, options: Options) -> Data:
    """A coordinate file as a graph with nodes "1" to "n", and an array file as a table."""
    from scipy.io import mminfo, mmread

    if not content[: len(BANNER)].lower() == BANNER:
        raise InputError(
            f"{where} lacks the %%MatrixMarket line, so its first row may be a size or an edge. "
            "Add that line, or remove any size line and give --format text."
        )
    content = content[1:]
    try:
        rows, columns, entries, *_ = mminfo(io.BytesIO(content))
        # SciPy allocates what the size line claims, before it reads any entry.
        if max(rows, columns) > _MOST_NODES or entries > 2 * len(content):
            raise ValueError(f"it claims {rows:,} rows and {entries:,} entries")
        matrix = mmread(io.BytesIO(content))
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{where} cannot be read as Matrix Market: {str(error).rstrip('.')}. Correct the "
            "file, or save it as an edge list in CSV."
        ) from None
    if isinstance(matrix, np.ndarray):
        return from_array(matrix, options, where)
    return from_sparse(matrix, options, where, tuple(map(str, range(1, rows + 1))))
