"""From rows in memory to what the compiled sweep reads."""

import numpy as np

from tnframe.learners.sparse.axes import SPECIAL_CODES
from tnframe.learners.sparse.binning import Bins
from tnframe.learners.sparse.calendar import CYCLES, PERIODS
from tnframe.learners.sparse.points import Bases, points_of, prior_stds
from tnframe.learners.sparse.priors import CYCLE, MARGINS, PLAIN, Shapes
from tnframe.learners.sparse.sweep import Design


def shapes_of(bins: Bins, design: Design) -> Shapes:
    """What the priors need to know of each axis."""
    knots = list(map(bins.knots_of, range(len(bins.parts))))
    lows = [-np.inf] * len(knots) if bins.ranges is None else bins.ranges[:, 0]
    shapes = [
        PLAIN if not len(own) else CYCLE if part in CYCLES else MARGINS if own[0] < low else PLAIN
        for part, own, low in zip(bins.parts, knots, lows, strict=True)
    ]
    return Shapes.of(knots, shapes, design.codes)


def design_of(
    bins: Bins, X: np.ndarray, monotone: bool = False, groups: np.ndarray | None = None
) -> Design:
    """In a `monotone` model, a basis also has points without rows, within its range and beyond."""
    codes, counts, features, stds = bins.codes(X), bins.counts.copy(), [], []
    for axis in (n for n, part in enumerate(bins.parts) if part in PERIODS):
        # A period's rows count at one knot of their trend, so that it can trade with their shock.
        trend, units = list(bins.columns).index(bins.columns[axis]), codes[axis]
        means = np.bincount(units, codes[trend]) / np.bincount(units).clip(1)
        codes[trend] = np.where(units < SPECIAL_CODES, codes[trend], means.round()[units])
    if bins.grouped and groups is not None:
        labels, own = np.unique(groups, return_inverse=True)
        counts[-1, 1] = len(labels) + SPECIAL_CODES
        codes = codes.astype(np.uint32) if counts.max() > 2**16 else codes
        codes[-1] = own + SPECIAL_CODES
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
