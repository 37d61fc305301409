"""Whether the copies of a row, and whole-number weights, are independent observations.

A row that comes back with exactly its target looks free of noise, so a model that believes in its
copies passes through it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from tnframe.tables.pieces import fold
from tnframe.tables.rows import Rows
from tnframe.tables.summary import Column
from tnframe.tables.weights import relative

_HASHED_ROWS = 20_000
_FEW_COPIES = 1.2  # in the geometric mean: so few do a fit no harm
_FEW_VALUES = 20
_MIN_SCATTER = 0.1  # of what independent copies would show, if the columns said nothing


@dataclass(frozen=True, eq=False)
class Copies:
    """A sample of the `distinct` rows of a table of `count` rows.

    Each has its `inputs`' hash and their `chance`, its `target`, how often it is `listed`, and its
    total weight in `copies`.
    """

    distinct: pd.DataFrame
    count: int

    @classmethod
    def of(cls, rows: Rows, columns: Sequence[Column], kinds: Sequence[str]) -> Self:
        """Given each column's summary and kind."""
        pairs = zip(kinds, columns, strict=True)
        discrete = all(kind == "category" or len(c.values) <= _FEW_VALUES for kind, c in pairs)
        sample = partial(_sample, math.ceil(len(rows) / _HASHED_ROWS), columns if discrete else ())
        table = fold(sample, pd.concat, rows.X, rows.y, rows.weight, *rows.facts.values())
        each = table.groupby(["inputs", "target", "chance"], as_index=False).weight
        return cls(each.agg(listed="size", copies="sum"), len(rows))

    def are_independent(self) -> bool:
        """Whether the table shows it, as one of frequencies does, or has no copies."""
        listed, copies = self.distinct.listed, self.distinct.copies
        if len(copies) < 2 or copies.max() == 1:
            return True
        if len(listed) > _FEW_VALUES and np.gcd.reduce(listed) > 1:  # chance is not so even
            return False
        if (copies == listed).all():
            return self._targets_scatter() or self._inputs_collide()
        # A table of frequencies lists each row once. Weights on rows that repeat are a survey's.
        return listed.mean() <= _FEW_COPIES and self._targets_scatter()

    def worth(self, numbers: bool) -> float:
        """That of a unit of weight. Copies that are not independent count as relative weights."""
        copies = self.distinct.copies.to_numpy()
        if self.are_independent() or copies @ np.log(copies / _FEW_COPIES) < 0:
            return 1.0
        effective = relative(copies, self.distinct.target.to_numpy() if numbers else None).sum()
        return float(np.float32(effective / copies.sum()))  # k of these add up to k times one

    def _targets_scatter(self) -> bool:
        """Whether inputs that repeat also have other targets, which are few enough to tie."""
        distinct = self.distinct
        if 2 * distinct.target.nunique() > len(distinct) > _FEW_VALUES:
            return False
        inputs = distinct.groupby("inputs").copies.agg(["size", "sum"]).query("sum > 1")
        shares = distinct.groupby("target").copies.sum() / distinct.copies.sum()
        alike = (np.c_[shares.nlargest(_FEW_VALUES)] ** inputs["sum"].to_numpy()).sum(0)
        return bool((inputs["size"] > 1).sum() >= _MIN_SCATTER * (1 - alike).sum())

    def _inputs_collide(self) -> bool:
        """Whether the columns have so few values that chance explains most of the copies."""
        extra = self.distinct.copies - 1
        return bool(2 * np.minimum(self.count * self.distinct.chance, extra).sum() > extra.sum())


def without_copies(rows: Rows) -> Rows:
    """Rows in memory, in their own order, with each one's later copies added to its weight."""
    numbers = pd.factorize(hashes(rows.X, rows.y, *rows.facts.values()))[0]
    firsts = np.unique(numbers, return_index=True)[1]
    return replace(rows[firsts], weight=np.bincount(numbers, rows.weight))


def hashes(*arrays: np.ndarray) -> np.ndarray:
    """One for each row of the arrays side by side."""
    table = pd.DataFrame(np.column_stack(arrays))
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _sample(stride: int, columns: Sequence[Column], *arrays: np.ndarray) -> pd.DataFrame:
    """One row in `stride`, chosen by its inputs, so that all of its copies are chosen too.

    Its chance is that of its inputs if the `columns` were independent, or 0 without them.
    """
    X, y, weight, *facts = arrays
    inputs, chance = hashes(X, *facts), np.full(len(y), float(bool(columns)))
    for x, column in zip(X.T, columns, strict=False):
        if len(column.values):
            shares = np.interp(x, column.values, column.weights / column.weights.sum())
            chance *= np.nan_to_num(shares, nan=1.0)
    table = pd.DataFrame({"inputs": inputs, "target": y, "weight": weight, "chance": chance})
    return table[inputs % stride == 0]
