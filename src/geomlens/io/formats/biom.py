"""BIOM count tables, whose samples are the points. Version 1 is JSON, and version 2 is HDF5.

The biom-format library trusts a file's indices, and crashes the interpreter on damaged ones.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geomlens.core.data import Points, name_index
from geomlens.core.errors import InputError
from geomlens.core.options import reading_option
from geomlens.io.interpret.columns import refuse_columns, refuse_key
from geomlens.io.interpret.objects import dense
from geomlens.io.interpret.options import Options
from geomlens.io.interpret.square import distinct_names


class Counts(NamedTuple):
    """`matrix` and `metadata` have a row for each sample."""

    samples: list[str]
    features: list[str]
    matrix: Any
    metadata: pd.DataFrame


def counts_of_json(table: dict[str, Any]) -> Counts:
    from scipy.sparse import coo_array

    features, samples = ([str(each["id"]) for each in table[axis]] for axis in ("rows", "columns"))
    shape, entries = (len(features), len(samples)), np.array(table["data"], np.float64)
    if table.get("matrix_type") == "dense":
        matrix: Any = entries.reshape(shape)
    else:
        rows, columns, values = entries.reshape(-1, 3).T
        matrix = coo_array((values, (rows.astype(np.int64), columns.astype(np.int64))), shape)
    metadata = pd.DataFrame([each.get("metadata") or {} for each in table["columns"]])
    return Counts(samples, features, matrix.T, metadata.map(str, na_action="ignore"))


def from_counts(counts: Counts, where: str, options: Options) -> Points:
    """The samples, or the features if `transpose` is False, as for the table that it prints as."""
    refuse_columns(where, options)
    refuse_key(where, options)
    if options.kind not in (None, "points"):
        raise InputError(
            f"{where} is a table of counts, whose samples are points. Leave out "
            f"{reading_option('kind')}."
        )
    values = dense(counts.matrix, where).astype(np.float64)
    if not values.size or not np.isfinite(values).all():
        raise InputError(
            f"{where} has no counts, or one that is not a finite number. Save it again."
        )
    samples, features = (distinct_names(ids, where) for ids in (counts.samples, counts.features))
    if options.transpose is False:
        return Points(names=features, columns=samples, coordinates=np.ascontiguousarray(values.T))
    note = (
        f"The samples were read as the points; give {reading_option('transpose', False)} for the "
        "features."
    )
    points = Points(
        names=samples, columns=features, coordinates=np.ascontiguousarray(values), notes=(note,)
    )
    if counts.metadata.empty:
        return points
    return replace(points, attributes=counts.metadata.set_axis(name_index(samples)))
