"""Stored draws at new rows."""

import math

import numpy as np

from tnframe.backend.compiler import kernel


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
                lower[axis, i] = 0 if math.isnan(x) else int(x + 2) if -2 <= x < size - 2 else 1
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
    stored: tuple[np.ndarray, ...],
    bins: np.ndarray,
    feature_rows: np.ndarray,
    lower: np.ndarray,
    share: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add draws' terms to `out` (draws, functions, n). `stored` is a `DrawSet`'s terms."""
    owners, axes, scales, tables, loadings = stored
    # Slices would cost more than a few rows do, and signed indices a test for being negative.
    term, first, one = np.empty(out.shape[2]), np.uint64(0), np.uint64(1)
    for r in range(len(axes)):
        for i in range(len(term)):
            term[i] = 1.0
        for slot in range(axes.shape[1]):
            if axes[r, slot] < 0:
                continue
            axis, scale = np.uint64(axes[r, slot]), np.float64(scales[r, slot])
            constant, last = min(slot, 1), first + np.uint64(bins[axis, 1] - 1)
            if bins[axis, 0]:
                for i in range(len(term)):
                    at = first + lower[axis, i]
                    left, right = tables[at], tables[min(at + one, last)]
                    term[i] *= constant + scale * (left + share[axis, i] * (right - left))
            elif feature_rows[axis]:
                for i in range(len(term)):
                    total, row = 0.0, np.uint64(feature_rows[axis])
                    for m in range(np.uint64(bins[axis, 1])):
                        total += tables[first + m] * share[row + m, i]
                    term[i] *= constant + scale * total
            else:
                for i in range(len(term)):
                    term[i] *= constant + scale * tables[first + lower[axis, i]]
            first = last + one
        for k in range(out.shape[1]):
            loading, owner = loadings[r, k], np.uint64(owners[r])
            for i in range(len(term)):
                out[owner, k, i] += loading * term[i]
