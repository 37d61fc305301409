"""A Parquet file's cells, a batch of rows at a time."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from tnframe.tables.columns import MAX_DISTINCT, first_occurrences
from tnframe.tables.files.cells import Cells, Dialect
from tnframe.tables.pieces import PIECE_ROWS

_BATCH_CELLS = 2**21
_BUFFER_BYTES = 2**16


def count_batches(path: Path) -> int:
    """How many batches the file has, from its footer."""
    with _opened(path) as file:
        return math.ceil(file.metadata.num_rows / _batch_rows(file))


def batches(path: Path, dialect: Dialect) -> Iterator[Cells]:
    """The cells, indexed by row number."""
    return (Cells(path, _frame(path, *batch), dialect) for batch in _numbered(path))


def whole(path: Path) -> pd.DataFrame:
    """All the cells at once."""
    with _opened(path) as file:
        table = file.read()
    return _frame(path, table, np.arange(len(table)))


def sample(path: Path) -> pd.DataFrame:
    """The first batch, and each later row with a new value in a column that has few values.

    So every column has the kind and the categories that it has in the whole file. One that starts
    with missing values also keeps its first 4,000 values, to show whether they repeat.
    """
    numbered = _numbered(path)
    kept, numbers = next(numbered)
    varied: set[int] = set()
    for batch, own in numbered:
        joined, new = pyarrow.concat_tables([kept, batch]), np.zeros(len(kept) + len(batch), bool)
        for position in set(range(joined.num_columns)) - varied:
            column = joined.column(position).to_pandas()
            firsts, enough = first_occurrences(column)
            new[firsts] = new[np.flatnonzero(column.notna())[:MAX_DISTINCT]] = True
            if enough:
                varied.add(position)
        rows = np.flatnonzero(new[len(kept) :])
        if len(rows):
            kept = pyarrow.concat_tables([kept, batch.take(rows)])
            numbers = np.r_[numbers, own[rows]]
    return _frame(path, kept, numbers)


def _opened(path: Path) -> Any:
    # Without a small buffer, Arrow reads whole row groups, and one may hold the whole table.
    # As nanoseconds, INT96 times beyond the year 2262 would wrap around.
    return pyarrow.parquet.ParquetFile(
        path, buffer_size=_BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="us"
    )


def _numbered(path: Path) -> Iterator[tuple[Any, np.ndarray]]:
    """Arrow tables, each with the positions of its rows."""
    with _opened(path) as file:
        start = 0
        for batch in file.iter_batches(_batch_rows(file), use_threads=False):
            yield pyarrow.Table.from_batches([batch]), np.arange(start, start + len(batch))
            start += len(batch)


def _batch_rows(file: Any) -> int:
    return min(math.ceil(_BATCH_CELLS / (len(file.schema_arrow) or 1)), PIECE_ROWS)


def _frame(path: Path, table: Any, positions: np.ndarray) -> pd.DataFrame:
    # As floats, integers beside a missing value would lose an identifier's last digits.
    cells = table.to_pandas(date_as_object=False, integer_object_nulls=True)
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict):  # pandas stores an evenly spaced index as its ends alone
            whole = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
            is_current = len(whole) == pyarrow.parquet.read_metadata(path).num_rows
            cells.index = whole[positions] if is_current else positions
    cells = cells.reset_index(drop=not any(cells.index.names), allow_duplicates=True)
    return cells.set_axis(pd.Index(positions + 1, name="row"))
