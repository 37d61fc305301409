"""The rows that have all their targets."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from tnframe.tables.files.cells import Cells


def labelled(table: Cells, y: Any, skip: bool) -> pd.Series:
    """Which rows have all their targets. Others are a mistake, unless they are to be skipped."""
    ((_, _, kept),) = labelled_batches([table], lambda _: y, skip)
    return kept


def labelled_batches(
    tables: Iterable[Cells], read_targets: Callable[[Cells], Any], skip: bool
) -> Iterator[tuple[Cells, Any, pd.Series]]:
    """Each batch that has any labelled row, with its targets and with which rows those are."""
    first_missing, left_out, last, total, largest = "", 0, None, 0.0, np.nan
    for table in tables:
        if (table := table.filled()).frame.empty:
            continue
        y = read_targets(table)
        missing = pd.DataFrame(y).isna()
        lacking = missing.any(axis=1)
        left_out += lacking.sum()
        if left_out and not first_missing:
            first_missing = _first(table, missing)
        if lacking.all():
            continue
        if first_missing and not skip:
            break
        numbers = pd.DataFrame(y)[~lacking].infer_objects().select_dtypes("number").astype(float)
        if (infinite := np.isinf(numbers)).any(axis=None):
            raise ValueError(f"{_first(table, infinite)}: the target is infinite.")
        numbers = pd.concat([last, numbers])
        rest, last = numbers.iloc[:-1], numbers.iloc[-1:]
        total, largest = total + rest.sum(), np.fmax(largest, rest.abs().max())
        yield table, y, ~lacking
    else:
        if last is None:
            place = first_missing or table.path
            raise ValueError(f"{place}: the target is missing. So it is in every row.")
    if first_missing and not skip:
        raise ValueError(
            f"{first_missing}: the target is missing. Fill it in, or pass --skip-unlabelled."
        )
    if left_out:
        warnings.warn(f"Rows left out for want of a target: {left_out:,}.", stacklevel=2)
    _refuse_totals(table, last, total, largest)


def _first(table: Cells, marked: pd.DataFrame) -> str:
    """Where the first marked cell is."""
    index = marked.any(axis=1).idxmax()
    return table.place(index, marked.loc[index].idxmax())


def _refuse_totals(table: Cells, last: pd.DataFrame, total: Any, largest: Any) -> None:
    """Given the `last` row's targets, and the sum and the largest magnitude of those above."""
    for name, value in last.iloc[0].items():
        if abs(value) > 2 * largest[name] and abs(value - total[name]) <= 1e-3 * abs(value):
            raise ValueError(
                f"{table.place(last.index[0], name)}: this is the sum of the rows above it. "
                "Delete the row of totals."
            )
