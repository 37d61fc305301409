"""A few smooth features of each axis, for a likelihood whose noise depends on the inputs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.features import Mode
from tnframe.learners.sparse.binning import Bins
from tnframe.learners.sparse.hats import Hats

_COSINES = 4
_MAX_INDICATORS = 32


class Modes(Sequence[Mode]):
    """One mode for each axis, whose basis reads the axis's column. Most likelihoods read none."""

    def __init__(self, bins: Bins) -> None:
        self.bins = bins

    def __len__(self) -> int:
        return len(self.bins.parts)

    def __getitem__(self, axis: Any) -> Any:
        ordered, size = self.bins.counts[axis]
        if own := dict(self.bins.with_bases()).get(axis):
            return Mode(own.features, own.constant, np.r_[0, 0, own.roughness])
        basis = partial(_basis, self.bins.of_axis(axis))
        if ordered:
            return Mode.graded(basis, min(ordered, _COSINES))
        count = size if size <= _MAX_INDICATORS else 1
        return Mode(basis, np.ones(count), np.zeros(count))


class AxisFeatures(Sequence[Array]):
    """The features of `Modes` at some rows, each computed when it is first read."""

    def __init__(self, bins: Bins, X: Array) -> None:
        self.bins, self.X = bins, X
        self._known: list[Array] = [None] * len(bins.parts)

    def __len__(self) -> int:
        return len(self.bins.parts)

    def __getitem__(self, axis: Any) -> Any:
        if self._known[axis] is None:
            self._known[axis] = Modes(self.bins)[axis].basis(self.X[:, self.bins.columns[axis]])
        return self._known[axis]


def _basis(bins: Bins, x: Array) -> Array:
    """Cosines of the position among ordered bins, with a missing value at their mean."""
    ((ordered, size),), (lower,) = bins.counts, bins.locate(to_numpy(x)[:, None])[0]
    if ordered:
        xp, degrees = backend_of(x), np.arange(min(ordered, _COSINES))[:, None]
        position = Hats(bins).values(xp.asarray(np.c_[:size]), x)  # which keeps x's gradient
        cosines = xp.cos(xp.asarray(np.pi * degrees / (ordered - 1)) * position)
        return xp.where(xp.asarray(lower < ordered) > 0, cosines, xp.asarray(degrees == 0))
    own = np.arange(size)[:, None] == lower if size <= _MAX_INDICATORS else np.ones((1, len(x)))
    return backend_of(x).asarray(own.astype(float))
