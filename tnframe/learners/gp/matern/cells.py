"""Cells of nearby rows, whose centres stand for the rows."""

import numpy as np

LEAST_ROWS = 3
_POWER_STEPS = 3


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
