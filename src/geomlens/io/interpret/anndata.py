"""AnnData, as an object or from a file: which of its arrays to take, and as what."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geomlens.core.data import Data, Points, name_index
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.columns import find_key, key_notes, refuse_columns, refuse_transpose
from geomlens.io.interpret.objects import dense, from_frame, from_sparse
from geomlens.io.interpret.options import Options
from geomlens.io.tables import titles
from geomlens.io.tables.cells import shown

GROUPS = ("obsm", "layers", "obsp")


def from_anndata(adata: Any, options: Options) -> Data:
    places = {"X": None} if adata.X is not None else {}
    places |= {f"{group}/{key}": None for group in GROUPS for key in getattr(adata, group) if key}

    def fetch(place: str) -> Any:
        group, _, key = place.partition("/")
        # A slice also reads an array that is backed by a file.
        return getattr(adata, group)[key] if key else adata.X[:]

    return from_annotated("The AnnData object", places, fetch, adata.obs, options)


def from_annotated(
    where: str,
    places: Collection[str],
    fetch: Callable[[str], Any],
    observations: pd.DataFrame,
    options: Options,
) -> Data:
    """`places` are X and the likes of obsm/X_pca. Those in obsp hold pairs, and the rest points."""
    refuse_columns(where, options)
    refuse_transpose(where, options)
    short = [place.partition("/")[2] or place for place in places]
    keys = {
        key if short.count(key) == 1 and options.key != place else place: place
        for key, place in zip(short, places, strict=True)
    }
    key = find_key(where, options, keys, [k for k in ("X_pca", "X") if k in keys][:1], "array")
    matrix, where = fetch(keys[key]), f"{where}, array {shown(key)}"
    names = pd.Index(observations.index.tolist(), dtype=object)
    if len(matrix.shape) != 2 or matrix.shape[0] != len(names) or not _is_numeric(matrix):
        raise InputError(
            f"{where} does not hold a row of numbers for each of the {len(names):,} observations. "
            f"Give {reading_option('key')} another array."
        )
    if keys[key].startswith("obsp/") and options.kind != "points":
        data = _pairs(matrix, names, key, where, options)
    elif options.kind in (None, "points"):
        frame = pd.DataFrame(dense(matrix, where), index=names, dtype=np.float64)
        data = from_frame(frame, replace(options, kind="points", transpose=False), where)
        assert isinstance(data, Points)
        labels = observations.set_axis(name_index(data.names)).copy()
        data = replace(
            data, columns=None, attributes=labels if labels.shape[1] else None, column_roles=None
        )
    else:
        raise InputError(
            f"{where} holds points, and not pairs. Leave out {reading_option('kind')}, or give a "
            f"{reading_option('key')} in obsp."
        )
    return replace(data, notes=(*key_notes(key, keys, options), *data.notes))


def _is_numeric(matrix: Any) -> bool:
    dtypes = matrix.dtypes if isinstance(matrix, pd.DataFrame) else [matrix.dtype]
    return all(dtype.kind in "biuf" for dtype in dtypes)


def _pairs(matrix: Any, names: "pd.Index[Any]", key: str, where: str, options: Options) -> Data:
    if not names.is_unique or matrix.shape[1] != len(names):
        raise InputError(
            f"{where} is not square, or the observations' names repeat. Call obs_names_make_unique."
        )
    if isinstance(matrix, np.ndarray):
        return from_frame(pd.DataFrame(matrix, index=names, columns=names), options, where)
    if titles.is_length(key) and options.purpose != "scores":
        options = replace(options, weights=options.weights or "length")
    return from_sparse(matrix, options, where, tuple(names))
