"""What stands for a table's rows: its distinct inputs, or the centres of cells of nearby ones."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tnframe.tables import Rows
from tnframe.tables.copies import hashes

LEAST_ROWS = 3
_POWER_STEPS = 3


@dataclass(frozen=True, eq=False)
class Points:
    """The distinct inputs, with all that a normal likelihood knows of their rows.

    Each has its (points, width) `inputs`, its (points, outputs) mean `targets`, and a `weight`.
    Its rows' squares around that mean add up to `scatter`, with `repeats` degrees of freedom.
    """

    inputs: np.ndarray
    targets: np.ndarray
    weight: np.ndarray
    scatter: np.ndarray
    repeats: np.ndarray

    @classmethod
    def of(cls, rows: Rows, inputs: np.ndarray, Y: np.ndarray) -> tuple[Self, np.ndarray]:
        """From each row's inputs and targets. Also each row's point. Whole weights are copies."""
        own, weight = pd.factorize(hashes(rows.X))[0], rows.weight
        targets = cell_means(own, Y, weight)
        scatter = np.bincount(own, weight * ((Y - targets[own]) ** 2).sum(1))
        repeats = np.bincount(own, weight if (weight % 1 == 0).all() else None) - 1.0
        firsts = np.unique(own, return_index=True)[1]
        return cls(inputs[firsts], targets, np.bincount(own, weight), scatter, repeats), own

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(each[index] for each in vars(self).values()))


def cells_of(U: np.ndarray, size: int) -> np.ndarray:
    """Each row's cell, of `size` to 2·`size` − 1 rows, by halving along the widest direction."""
    order, starts = np.arange(len(U)), np.zeros(1, int)
    while True:
        counts = np.diff(starts, append=len(U))
        own, parts = np.repeat(np.arange(len(starts)), counts), counts // size
        if parts.max() < 2:
            return own[np.argsort(order)]
        C = U[order].astype(np.float32)
        C -= (np.add.reduceat(C, starts) / counts[:, None])[own]
        along = (C * C).sum(1) ** 2 * np.sign(C.sum(1))
        for _ in range(_POWER_STEPS):
            axes = np.add.reduceat(C * along[:, None], starts)
            axes /= np.linalg.norm(axes, axis=1, keepdims=True) + 1e-30
            along = np.einsum("ij,ij->i", C, axes[own])
        order = order[np.lexsort([along, own])]
        starts = np.union1d(starts, starts + counts * (parts // 2) // parts.clip(1))


def cell_means(cells: np.ndarray, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(cells, columns): the weighted means of the (n, columns) values."""
    sums = [np.bincount(cells, weight * column) for column in values.T]
    return np.transpose(sums / np.bincount(cells, weight))
