"""The training rows, and how they are cut into blocks."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tnframe.features import Column
from tnframe.likelihoods.random import SPAN

DEFAULT_MEMORY = 4 * 2**30
BLOCK_ROWS = 8192
GPU_BLOCK_ROWS = 2**20
SUMMARY_ROWS = 2**16


@dataclass(frozen=True)
class Resources:
    """What a fit may use: threads, bytes for cached features and messages, and a progress bar."""

    threads: int = 1
    max_memory: int = DEFAULT_MEMORY
    verbose: bool = False


@dataclass(frozen=True, eq=False)
class Rows:
    """Inputs (n, columns), targets (n,) and positive weights (n,), as NumPy arrays.

    `X` may be memory-mapped: it is only ever read a block at a time. `groups` labels the rows for
    a splitter.
    """

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Any) -> Self:
        groups = None if self.groups is None else self.groups[index]
        return type(self)(self.X[index], self.y[index], self.weight[index], groups)

    @property
    def total_weight(self) -> float:
        """N: a row of weight k counts as k rows."""
        return float(self.weight.sum())

    def scaled(self, shift: float, scale: float) -> Self:
        """The same rows with the targets (y − shift) / scale."""
        return replace(self, y=(self.y - shift) / scale)

    def summarize_inputs(self) -> list[Column]:
        """A summary of each column."""
        return [self._summarize(self.X[:, column]) for column in range(self.X.shape[1])]

    def summarize_target(self) -> Column:
        """A summary of the targets."""
        return self._summarize(self.y)

    def canonical(self) -> Self:
        """Sorted, with identical rows merged into one of their total weight.

        A sampler amplifies rounding, so this is what makes a fit independent of the rows' order,
        and a weight of k exactly k copies. Tables above 65,536 rows stay as they are.
        """
        if len(self) > SUMMARY_ROWS:
            return self
        table = np.c_[self.X, self.y]
        order = np.lexsort(table.T)
        table = table[order]
        same = (table[1:] == table[:-1]) | (np.isnan(table[1:]) & np.isnan(table[:-1]))
        firsts = np.flatnonzero(np.r_[True, ~same.all(1)])
        weight = np.add.reduceat(self.weight[order], firsts)
        return type(self)(table[firsts, :-1], table[firsts, -1], weight)

    def _summarize(self, values: np.ndarray) -> Column:
        cuts = [slice(start, start + SUMMARY_ROWS) for start in range(0, len(self), SUMMARY_ROWS)]
        return Column.merge([Column.of(values[cut], self.weight[cut]) for cut in cuts])


def block_slices(count: int, largest: int) -> list[slice]:
    """Nearly equal blocks that start at multiples of SPAN: one, or else an even number."""
    blocks = 1 if count <= largest // 2 else 2 * math.ceil(count / (2 * largest))
    starts = [round(count * block / blocks / SPAN) * SPAN for block in range(blocks)]
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], count], strict=True)]
