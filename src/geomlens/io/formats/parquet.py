"""Parquet files, through PyArrow."""

from importlib import import_module

import pandas as pd

from geomlens.core.data import Data
from geomlens.io.interpret.objects import from_frame
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, parsing
from geomlens.io.raw.sizes import refuse_swollen, refuse_unreadable


def from_parquet(file: File, options: Options) -> Data:
    return from_frame(parquet_frame(file), options, file.where)


def parquet_frame(file: File) -> pd.DataFrame:
    parquet = import_module("pyarrow.parquet")
    with parsing(file.where, "Parquet"):
        source = parquet.ParquetFile(file.stream, pre_buffer=False)
        groups = [source.metadata.row_group(group) for group in range(source.num_row_groups)]
        size = sum(
            max(group.total_byte_size, 8 * group.num_rows * group.num_columns) for group in groups
        )
        refuse_swollen(size, file.size, file.where)
        refuse_unreadable(4 * size, file.where)
        # A thread that cannot start, as under a cap on memory, would end the process.
        table = source.read(use_threads=False)
        table.validate(full=True)
        frame: pd.DataFrame = table.to_pandas(use_threads=False)
    return frame
