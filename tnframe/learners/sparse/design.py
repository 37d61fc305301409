"""From rows in memory to what the compiled sweep reads."""

import numpy as np

from tnframe.learners.sparse.binning import Bins
from tnframe.learners.sparse.points import Bases, points_of, prior_stds
from tnframe.learners.sparse.sweep import Design


def design_of(bins: Bins, X: np.ndarray, monotone: bool = False) -> Design:
    """In a `monotone` model, a basis also has points without rows, within its range and beyond."""
    codes, counts, features, stds = bins.codes(X), bins.counts.copy(), [], []
    for axis, basis in bins.with_bases():
        codes[axis], own = points_of(basis, X[:, bins.columns[axis]], monotone)
        counts[axis, 1] = own.shape[1]
        features.append(own)
        stds.append(prior_stds(basis, codes[axis], own))
    if not features:
        return Design(codes, counts)
    has_basis = np.array(bins.parts) == "basis"
    numbers = np.where(has_basis, np.cumsum(has_basis) - 1, -1)
    sizes = bins.counts[has_basis, 1]
    return Design(codes, counts, Bases(numbers, sizes, _padded(features), _padded(stds)))


def _padded(arrays: list[np.ndarray]) -> np.ndarray:
    shape = np.max([each.shape for each in arrays], 0)
    return np.array([np.pad(each, np.c_[[0, 0], shape - each.shape]) for each in arrays])
