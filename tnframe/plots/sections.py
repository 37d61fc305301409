"""Cuts through a table: some columns vary, and the others are held at a typical value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from tnframe.backend import is_tensor, to_numpy
from tnframe.tables.schema import as_table, columns_of
from tnframe.tables.times import date_format, read_times

_DAY, _WEEK = pd.Timedelta(days=1), pd.Timedelta(weeks=1)
_STEPS_PER_DAY = 8


@dataclass(frozen=True, eq=False)
class Section:
    """A `table`, and the `positions` of the columns that vary."""

    table: pd.DataFrame
    positions: tuple[int, ...]

    @classmethod
    def of(cls, estimator: Any, X: Any, columns: Sequence[int | str]) -> Self:
        """The cut along columns of numbers or times, each given by name or by position."""
        table = as_table(X, "A plot")
        table = pd.DataFrame(to_numpy(table) if is_tensor(table) else table)
        table = pd.concat([_as_read(estimator, each) for each in columns_of(table)], axis=1)
        positions = tuple(_position(table, column) for column in columns)
        if len(set(positions)) < len(positions):
            raise ValueError(f"A plot needs different columns; got {columns!r}.")
        for position in positions:
            if not _is_ordered(table.iloc[:, position]) or table.iloc[:, position].nunique() < 2:
                raise ValueError(
                    f"Column {table.columns[position]!r} cannot be an axis: "
                    "that takes numbers or times, and not all the same."
                )
        return cls(table, positions)

    def values(self, axis: int) -> pd.Series:
        """One of the columns that vary."""
        return self.table.iloc[:, self.positions[axis]]

    def name(self, axis: int) -> str:
        """That column's name."""
        name = self.values(axis).name
        return name if isinstance(name, str) else f"column {name}"

    def grid(self, axis: int, count: int, margin: float) -> pd.Series:
        """About `count` even steps over its range, and `margin` ranges beyond each end."""
        values = self.values(axis)
        low, high = values.min(), values.max()
        if values.dtype.kind == "M":
            reach = margin * (high - low)
            if (days := _whole_days(values, low - reach, high + reach, count)) is not None:
                return days
        if types.is_numeric_dtype(values):
            low, high = float(low), float(high)
        return low + pd.Series(np.linspace(-margin, 1 + margin, count)) * (high - low)

    def rows(self, *varying: pd.Series) -> pd.DataFrame:
        """Rows with these values, and the other columns at their median or commonest value."""
        typical = [_typical(column) for _, column in self.table.items()]
        rows = pd.concat(typical, axis=1).iloc[[0] * len(varying[0])].reset_index(drop=True)
        for position, values in zip(self.positions, varying, strict=True):
            rows.isetitem(position, values.array)
        return rows


def _whole_days(times: pd.Series, low: Any, high: Any, count: int) -> pd.Series | None:
    """Steps of a day or of whole weeks, unless `count` steps resolve the hours that the times have.

    Any other step would turn a daily or weekly cycle into waves that the model does not have.
    """
    step, present = (high - low) / count, times.dropna()
    if step < _DAY / _STEPS_PER_DAY and (present.dt.time != present.dt.time.iloc[0]).any():
        return None
    step = _DAY if step <= _DAY else math.ceil(step / _WEEK) * _WEEK
    middle = _typical(times).iloc[0]
    steps = np.arange(math.floor((low - middle) / step), math.ceil((high - middle) / step) + 1)
    return pd.Series(pd.date_range(middle + steps[0] * step, periods=len(steps), freq=step))


def held_calendar(*axes: Any) -> str | None:
    """What the times along these axes have in common, such as "on Mondays at 09:00"."""
    for values in map(pd.Series, axes):
        if values.dtype.kind == "M" and len(values) > 1:
            middle, step = values.iloc[len(values) // 2], values.iloc[1] - values.iloc[0]
            day = f"on {middle.day_name()}s" * (not step % _WEEK)
            hour = f"at {middle:%H:%M}" * (not step % _DAY and middle != middle.normalize())
            if day or hour:
                return f"{day} {hour}".strip()
    return None


def _as_read(estimator: Any, column: pd.Series) -> pd.Series:
    """As times, if it is text that the estimator takes for dates."""
    schema = getattr(getattr(estimator, "fit_", None), "schema", None)
    if not (schema and schema.forms and column.name in (schema.names or ())):
        return column
    at = schema.position(column.name)
    form = date_format(column, schema.forms[at]) if schema.kinds[at] == "time" else None
    return read_times(column, form) if form else column


def _position(table: pd.DataFrame, column: int | str) -> int:
    if isinstance(column, str) and column in table.columns:
        return list(table.columns).index(column)
    if isinstance(column, int | np.integer) and -table.shape[1] <= column < table.shape[1]:
        return int(column) % table.shape[1]
    raise ValueError(f"There is no column {column!r}. The columns are: {list(table.columns)}.")


def _is_ordered(column: pd.Series) -> bool:
    return column.dtype.kind in "iufmM"


def _typical(column: pd.Series) -> pd.Series:
    """One of the column's own values, so that it keeps its type and is a known category."""
    present = column.dropna() if column.notna().any() else column
    if _is_ordered(column):
        return present.sort_values().iloc[[len(present) // 2]].reset_index(drop=True)
    return present.mode(dropna=False).iloc[:1]
