"""The training rows of one output."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from tnframe.tables.pieces import (
    PIECE_ROWS,
    chunks_of,
    fold,
    loaded,
    selected,
    share_of,
    transformed,
)
from tnframe.tables.summary import Column


@dataclass(frozen=True, eq=False)
class Rows:
    """A table's numbers, as NumPy arrays.

    The rows of a mapped file or a Dask collection are arrays that are read on demand: the methods
    here leave them where they are, but for `loaded` and a small table's `canonical`.

    Parameters
    ----------
    X : array of shape (n, columns)
    y, weight : array of shape (n,)
        Targets, and positive weights.
    groups : array of shape (n,), optional
        Labels for a splitter.
    facts : mapping of arrays of shape (n,), optional
        Any of "exposure", "censored" and "noise_std", and "gradients" of shape (n, columns).
    """

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray | None = None
    facts: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Any) -> Self:
        return self._each(lambda array: selected(array, index))

    def loaded(self) -> Self:
        """The same rows in this process's memory."""
        return self._each(loaded)

    def share(self, start: float, stop: float) -> Self:
        """The rows between two fractions of a fixed shuffle, in their own order."""
        return self if (start, stop) == (0, 1) else self[share_of(self.X, start, stop)]

    def sample(self, count: int = PIECE_ROWS) -> Self:
        """In memory and `canonical`: all rows, or a `share` of about `count` if they are more."""
        return self.share(0, min(count / len(self), 1)).loaded().canonical()

    def delayed(self) -> Any:
        """Rows on a Dask cluster as one delayed value, which a worker holds in its memory."""
        import dask.array as da
        from dask import delayed

        X, y, weight, *facts = (
            delayed(np.concatenate)(chunks_of(da.asarray(each)))
            for each in (self.X, self.y, self.weight, *self.facts.values())
        )
        return delayed(Rows)(X, y, weight, facts=dict(zip(self.facts, facts, strict=True)))

    @cached_property
    def total_weight(self) -> float:
        """N: a row of weight k counts as k rows."""
        return fold(lambda weight: float(weight.sum()), math.fsum, self.weight)

    @property
    def has_copies(self) -> bool:
        """Whether rows count for less than one each, as copies do. A split must not part those."""
        return self.total_weight < len(self)

    @property
    def group_numbers(self) -> np.ndarray:
        """Each row's group, numbered in their labels' order. Without groups, each is its own."""
        return (
            np.arange(len(self)) if self.groups is None else pd.factorize(self.groups, sort=True)[0]
        )

    def average(self, values: np.ndarray) -> float:
        """The weighted mean of one value for each row in memory."""
        return float(np.average(values, weights=self.weight))

    def scaled(self, shift: float, scale: float) -> Self:
        """The same rows with the targets (y − shift) / scale."""
        facts = dict(self.facts)
        for name in facts.keys() & {"noise_std", "gradients"}:
            facts[name] = transformed(lambda values: values / scale, facts[name])
        return replace(self, y=transformed(lambda y: (y - shift) / scale, self.y), facts=facts)

    def offsets(self, functions: int = 1) -> np.ndarray:
        """(functions, n) for rows in memory: the log exposure in the first function, or zeros."""
        offsets = np.zeros((functions, len(self)))
        offsets[0] = np.log(self.facts.get("exposure", 1.0))
        return offsets

    @cached_property
    def mean_exposure(self) -> float:
        """Or 1, if the rows have none."""
        if "exposure" not in self.facts:
            return 1.0
        return fold(np.dot, math.fsum, self.weight, self.facts["exposure"]) / self.total_weight

    def summarize_inputs(self) -> list[Column]:
        """A summary of each column."""
        return fold(_summarize_columns, _merge_columns, self.X, self.weight)

    def summarize_target(self) -> Column:
        """A summary of the targets."""
        return fold(Column.of, Column.merge, self.y, self.weight)

    def canonical(self) -> Self:
        """Sorted, with identical rows merged into one of their total weight.

        A sampler amplifies rounding, so this is what makes a fit independent of the rows' order,
        and a weight of k exactly k copies. Tables above 65,536 rows stay as they are.
        """
        if len(self) > PIECE_ROWS:
            return self
        rows = self.loaded()
        table = np.column_stack([rows.X, rows.y, *rows.facts.values()])
        order = np.lexsort(table.T)
        table = table[order]
        same = (table[1:] == table[:-1]) | (np.isnan(table[1:]) & np.isnan(table[:-1]))
        firsts = np.flatnonzero(np.r_[True, ~same.all(1)])
        weight = np.add.reduceat(rows.weight[order], firsts)
        merged = rows[order[firsts]]
        X, y = (each.astype(table.dtype, copy=False) for each in (merged.X, merged.y))
        return type(self)(X, y, weight, facts=merged.facts)

    def _each(self, change: Callable[[Any], Any]) -> Self:
        groups = None if self.groups is None else change(self.groups)
        facts = {name: change(values) for name, values in self.facts.items()}
        return type(self)(change(self.X), change(self.y), change(self.weight), groups, facts)


def _summarize_columns(X: np.ndarray, weight: np.ndarray) -> list[Column]:
    return [Column.of(x, weight) for x in X.T]


def _merge_columns(parts: list[list[Column]]) -> list[Column]:
    return [Column.merge(column) for column in zip(*parts, strict=True)]
