"""Stored draws at new rows."""

import math

import numpy as np

from tnframe.learners.sparse.compiler import kernel


@kernel
def locate(
    values: np.ndarray, knots: np.ndarray, bins: np.ndarray, lower: np.ndarray, share: np.ndarray
) -> None:
    """Each value's bin, and the share of the way to the next. The arrays are as in `Bins`."""
    first = 0
    for axis in range(len(values)):
        ordered, size = bins[axis, 0], bins[axis, 1]
        for i in range(values.shape[1]):
            x, low, high = values[axis, i], first, first + ordered - 1
            share[axis, i] = 0.0
            if not ordered:
                lower[axis, i] = 0 if math.isnan(x) else int(x) + 2 if -2 <= x < size - 2 else 1
            elif math.isnan(x):
                lower[axis, i] = ordered
            else:
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if knots[middle] <= x else (low, middle)
                lower[axis, i] = low - first
                share[axis, i] = min(max((x - knots[low]) / (knots[high] - knots[low]), 0.0), 1.0)
        first += ordered


@kernel
def add_terms(
    stored: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    bins: np.ndarray,
    lower: np.ndarray,
    share: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add a draw's terms to `out` (functions, n). `stored` is axes, scales, tables and loadings."""
    axes, scales, tables, loadings = stored
    term, first, one = np.empty(out.shape[1]), 0, np.uint32(1)
    for r in range(len(axes)):
        for i in range(len(term)):
            term[i] = 1.0
        for slot in range(axes.shape[1]):
            axis = axes[r, slot]
            if axis < 0:
                continue
            table, scale, constant = tables[first:], np.float64(scales[r, slot]), min(slot, 1)
            own, between, first = lower[axis], share[axis], first + bins[axis, 1]
            if bins[axis, 0]:
                last = np.uint32(bins[axis, 1] - 1)
                for i in range(len(term)):
                    left, right = table[own[i]], table[min(own[i] + one, last)]
                    term[i] *= constant + scale * (left + between[i] * (right - left))
            else:
                for i in range(len(term)):
                    term[i] *= constant + scale * table[own[i]]
        for k in range(len(out)):
            loading, total = loadings[r, k], out[k]
            for i in range(len(term)):
                total[i] += loading * term[i]
