"""From the arguments of `fit` to arrays of numbers, which stay where the user's rows are."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from tnframe.backend import is_tensor, to_numpy
from tnframe.tables.columns import MAX_CATEGORIES, plain, quantities
from tnframe.tables.pieces import (
    PIECE_ROWS,
    Deferred,
    extremes,
    is_dask,
    is_mapped,
    loaded,
    transformed,
)
from tnframe.tables.schema import Schema, as_table
from tnframe.tables.times import holds_times

# A column's range must fit a float. The largest float also often stands for a missing value.
_MAX_INPUT = np.float64(1e305)


@dataclass(frozen=True, eq=False)
class CodedTable:
    """A table that is already the `numbers` of a `schema`. They may be read on demand."""

    schema: Schema
    numbers: Any

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.schema, self.numbers[rows])


def on_host(value: Any) -> Any:
    """A tensor, or rows that are read on demand, in this process's memory, and with no mask."""
    value = value.compute() if is_dask(value) else value
    if np.ma.isMaskedArray(value):
        return plain(value)
    return to_numpy(value) if is_tensor(value) else loaded(value)


def check_aligned(**given: Any) -> None:
    """Refuse pandas objects whose indexes show that one was sorted or shuffled without another."""
    indexes = [(n, v.index) for n, v in given.items() if isinstance(v, pd.Series | pd.DataFrame)]
    for (first, own), (name, other) in pairwise(indexes):
        if len(own) == len(other) and not own.equals(other) and set(own) == set(other):
            raise ValueError(
                f"The indexes of {first} and {name} hold the same labels in another order, and "
                f"rows are paired by position. Pass {name}.loc[{first}.index] to pair them by "
                f"label, or {name}.to_numpy() if the positions are right."
            )


def read_inputs(
    X: Any, schema: Schema | None, owner: str, streams: bool, max_categories: int = MAX_CATEGORIES
) -> tuple[Schema, Any]:
    """The table's schema, unless one is given, and its numbers.

    If the estimator `streams`, the numbers of a large mapped array are read on demand, and those of
    a Dask collection stay on the cluster.
    """
    if isinstance(X, CodedTable):
        schema, X = X.schema, X.numbers if streams else loaded(X.numbers)
    elif is_dask(X):
        if not streams:
            raise ValueError(
                f"{owner} needs the rows in memory: pass X.compute(), or a sample of it. "
                "The Auto, sparse and dense estimators fit on a Dask cluster."
            )
        from tnframe.tables.partitions import read_partitions

        schema, X = read_partitions(X, schema, owner, max_categories)
    else:
        if streams and is_mapped(X) and X.ndim == 2 and len(X) > PIECE_ROWS and not holds_times(X):
            X = Deferred.of(X)
        X = transformed(partial(as_table, owner=owner), to_numpy(X) if is_tensor(X) else X)
        schema = schema or Schema.of(X, max_categories)
        X = transformed(partial(schema.numbers, owner=owner), X)
    if (huge := (abs(extremes(X)) > _MAX_INPUT).any(0)).any():
        column = (schema.names or range(X.shape[1]))[huge.argmax()]
        raise ValueError(f"Column {column!r} reaches beyond 1e305: rescale it, or use NaN.")
    return schema, X


def read_new_rows(X: Any, schema: Schema, owner: str) -> Any:
    """The numbers of rows to predict, whose columns are those of a training table's `schema`."""
    return X.numbers if isinstance(X, CodedTable) else schema.numbers(as_table(X, owner), owner)


def held_like(X: Any, values: Any) -> Any:
    """Targets or weights, held in the same way as the numbers X."""
    if is_dask(X):
        from tnframe.tables.partitions import read_values

        return read_values(values if is_dask(values) else on_host(values))
    if not isinstance(X, Deferred):
        return on_host(values)
    if isinstance(values, Deferred):
        return values
    values = on_host(values)
    return Deferred.of(values if hasattr(values, "iloc") else np.atleast_1d(values))


def read_weights(X: Any, sample_weight: Any) -> Any:
    """A checked weight for each row of the numbers X."""
    if sample_weight is None or isinstance(sample_weight, Real):
        (each,) = checked_weights([1.0 if sample_weight is None else sample_weight])
        if isinstance(X, Deferred):
            return Deferred.of(np.broadcast_to(each, len(X)))
        return transformed(lambda rows: np.full(len(rows), each), X)
    weight = transformed(checked_weights, held_like(X, sample_weight))
    if weight.shape != (len(X),):
        raise ValueError(f"sample_weight.shape == {weight.shape}, expected {(len(X),)}!")
    return weight


def read_groups(groups: Any) -> np.ndarray:
    """A label for each row, in this process's memory."""
    labels = plain(on_host(groups))
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.ndim != 1:
        raise ValueError("groups must be one column of labels, such as table['person'].")
    if (missing := pd.isna(labels)).any():
        raise ValueError(
            f"Every row needs a group; row {missing.argmax()} has none. Give rows that belong to "
            "no group a label each."
        )
    return labels


def checked_weights(weight: Any, name: str = "sample_weight") -> np.ndarray:
    """Weights as floats that are finite and not negative."""
    return check_array(
        quantities(weight, name),
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name=name,
    )
