"""Dask arrays and frames, read and predicted partition by partition."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import Any, TypeVar

import dask.array as da
import numpy as np
import pandas as pd
from dask.base import compute, persist
from dask.delayed import delayed

from tnframe.tables.columns import first_occurrences, numerals_read, plain
from tnframe.tables.pieces import (
    PIECE_ROWS,
    active_client,
    in_pieces,
    is_dask,
    merged,
    persisted,
    transformed,
)
from tnframe.tables.schema import Schema, as_table, columns_of

T = TypeVar("T")


def read_partitions(
    X: Any, schema: Schema | None, owner: str, max_categories: int
) -> tuple[Schema, Any]:
    """The schema, unless one is given, and the numbers as an array in the workers' memory."""
    active_client()
    blank = as_table(blank_row(X), owner)
    parts, counts = _persisted(X, "X")
    if isinstance(X, da.Array):
        table = in_pieces(_joined(parts, counts, X.shape[1:], X.dtype))
        table = persisted(transformed(partial(as_table, owner=owner), table))
        schema = schema or Schema.of(table)
        return schema, transformed(partial(schema.numbers, owner=owner), table)
    if schema is None:
        values = merged(map(delayed(_distinct_values), parts), delayed(_merge_values))
        columns = list(map(_decimals_restored, values.compute()))
        schema = Schema.of_columns(blank, columns, max_categories)
    numbers = list(map(delayed(partial(schema.numbers, owner=owner)), parts))
    return schema, persisted(in_pieces(_joined(numbers, counts, blank.shape[1:], float)))


def read_values(values: Any) -> Any:
    """Targets or weights of any kind, as an array in the workers' memory."""
    if not is_dask(values):
        return persisted(in_pieces(da.from_array(np.atleast_1d(plain(values)), PIECE_ROWS)))
    parts, counts = _persisted(values, "y or sample_weight")
    arrays, example = list(map(delayed(plain), parts)), plain(values._meta)
    shape = (values if isinstance(values, da.Array) else example).shape[1:]
    return persisted(in_pieces(_joined(arrays, counts, shape, example.dtype)))


def blank_row(X: Any) -> Any:
    """One row of NaN with a table's columns, which shows what is wrong with them at no cost."""
    _require_collection(X, "X")
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, and has {X.ndim} dimensions.")
    if not isinstance(X, da.Array):
        return pd.DataFrame(np.nan, [0], X.columns)
    if X.dtype.kind in "mM":
        raise ValueError("X is a Dask array of dates or durations: pass X.to_dask_dataframe().")
    if np.isnan(X.shape[1]):
        raise ValueError("The number of columns of X is unknown: call X.compute_chunk_sizes().")
    return np.full((1, X.shape[1]), np.nan)


def answered_lazily(answer: Callable[[Any], T], X: Any, example: T) -> T:
    """`answer(X)`, chunked as X is. It is an array, or a tuple of them, like the `example`."""
    several = isinstance(example, tuple)
    examples: Any = example if several else (example,)
    nothing = tuple(each[:0] for each in examples)
    answers = _answers(answer, X, nothing if several else nothing[0])
    counts = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(answers)
    arrays: Any = tuple(
        _joined([a[number] if several else a for a in answers], counts, each.shape[1:], each.dtype)
        for number, each in enumerate(examples)
    )
    return arrays if several else arrays[0]


def joined_lazily(answer: Callable[[Any], T], X: Any, join: Callable[[list[T]], T]) -> Any:
    """The partitions' answers, joined into one delayed value."""
    answers = _answers(answer, X, None)
    return delayed(lambda each: join([own for own in each if own is not None]))(answers)


def _answers(answer: Callable[[Any], Any], X: Any, nothing: Any) -> list[Any]:
    # As a value in the graph, the model is sent once, and not with each partition.
    model = delayed((answer, nothing), traverse=False)
    return [delayed(_answered)(model, part) for part in _partitions(X)]


def _answered(model: tuple[Callable[[Any], T], T], part: Any) -> T:
    answer, nothing = model
    return answer(part) if len(part) else nothing


def _require_collection(values: Any, name: str) -> None:
    if not hasattr(type(values), "to_dask_array") and not isinstance(values, da.Array):
        raise ValueError(
            f"{name} is a Dask {type(values).__name__}, and must be an array, a frame or a series."
        )


def _partitions(values: Any) -> list[Any]:
    if isinstance(values, da.Array):
        return list(values.rechunk(dict.fromkeys(range(1, values.ndim), -1)).to_delayed().ravel())
    return values.to_delayed()


def _persisted(values: Any, name: str) -> tuple[list[Any], list[int]]:
    """The partitions that have rows, computed once, and their lengths."""
    _require_collection(values, name)
    if not values.ndim:
        raise ValueError(f"{name} is a single Dask value, and must have one for each row.")
    parts = persist(*_partitions(values))
    counts = compute(*map(delayed(len), parts))
    if not any(counts):
        raise ValueError(f"{name} has no rows.")
    return list(compress(parts, counts)), list(filter(None, counts))


def _joined(parts: list[Any], counts: Sequence[float], shape: tuple[int, ...], dtype: Any) -> Any:
    pairs = zip(parts, counts, strict=True)
    return da.concatenate([da.from_delayed(part, (n, *shape), dtype) for part, n in pairs])


def _distinct_values(frame: pd.DataFrame) -> list[pd.Series]:
    return list(map(_distinct, columns_of(frame)))


def _merge_values(parts: list[list[pd.Series]]) -> list[pd.Series]:
    columns = (
        [each for each in column if len(each)] or column for column in zip(*parts, strict=True)
    )
    return [_distinct(_concatenated(list(column))) for column in columns]


def _concatenated(parts: list[pd.Series]) -> pd.Series:
    """pandas gives up the category type where the parts' categories differ."""
    whole = pd.concat(parts)
    return whole.astype("category") if parts[0].dtype == "category" else whole


def _distinct(column: pd.Series) -> pd.Series:
    """Enough of a column's values to tell its kind and its categories."""
    column = column.dropna().reset_index(drop=True)
    if column.dtype.kind in "iufmM":
        return column.head(1)
    return column.iloc[first_occurrences(column)[0]]


def _decimals_restored(column: pd.Series) -> pd.Series:
    """Dask turns objects into text. Numerals that are all whole may have been codes all along."""
    numbers = numerals_read(column)
    return numbers if numbers is not column and column.str.contains(r"[.eE]").any() else column
