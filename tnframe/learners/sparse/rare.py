"""Telling rare effects, such as holidays, from rare noise."""

import numpy as np
from scipy import special

from tnframe.learners.sparse.sweep import Design

_FAR = 3.0  # deviations
_MOST_ROWS = 0.75  # of a bin. With fewer, it only has a higher chance of far values.
_FALSE_ALARMS = 0.01


class RareEffects:
    """Marks the `rows` of bins that outliers of one sign fill, as chance would not.

    A mixture noise would keep such rows, since a row that it takes for far no longer pulls at f.
    """

    def __init__(self, design: Design) -> None:
        self.codes, self.rows = design.codes, np.zeros(design.codes.shape[1], bool)
        sizes = design.bins[:, 1]
        self.firsts = (np.cumsum(sizes) - sizes)[:, None]
        each = zip(self.codes, sizes, strict=True)
        self.counts = np.concatenate([np.bincount(own, minlength=size) for own, size in each])
        self.shared = np.sort(self.counts[self.counts > 1])

    def look_at(self, scores: np.ndarray) -> None:
        """Mark more rows, given the residuals in units of the noise."""
        for side in (scores > _FAR, scores < -_FAR):
            found = np.bincount((self.codes[:, side] + self.firsts).ravel(), None, len(self.counts))
            full = np.flatnonzero((found > 1) & (found >= _MOST_ROWS * self.counts))
            chances = special.bdtrc(found[full] - 1, self.counts[full], side.mean())
            rivals = np.searchsorted(self.shared, self.counts[full], "right")  # as easily filled
            for number in full[chances * rivals < _FALSE_ALARMS]:
                axis = np.searchsorted(self.firsts[:, 0], number, "right") - 1
                self.rows |= side & (self.codes[axis] == number - self.firsts[axis])
