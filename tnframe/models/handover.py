"""A model that leaves rows beyond its range to a second one."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.calculus import Function
from tnframe.distributions import Classes, Distribution, Forecast, LinearPool
from tnframe.models.base import draw_in_target_units, mean_in_target_units
from tnframe.models.stack import Combined
from tnframe.records import record


@record("handover")
@dataclass(frozen=True, eq=False)
class Handover(Combined):
    """The first of two `members` answers within some columns' ranges, and the second beyond.

    Each of the `ranges` has a column's position and four rising values. The first member answers
    between the inner two, and fades out towards the outer two.
    """

    ranges: tuple[tuple[int, tuple[float, ...]], ...]

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        share = self._share(X)
        if (share == 1).all() or not share.any():
            return self.members[bool(share.any())].forecast(X, threads)
        near, far = (own.forecast(X, threads) for own in self.members)
        share = (share + 0 * near.prediction.swapaxes(0, -1)).swapaxes(0, -1)
        return Forecast(
            _between(near.prediction, far.prediction, share),
            _mixed(near.function, far.function, share),
            _mixed(near.target, far.target, share),
        )

    def draw(self, rng: np.random.Generator, output: int = 0) -> Function:
        return partial(self._either, *(draw_in_target_units(m, rng, output) for m in self.members))

    def mean_function(self, output: int = 0) -> Function:
        return partial(self._either, *(mean_in_target_units(m, output) for m in self.members))

    def covariance(self, X: Array) -> Array:
        return self._rescaled(self.members[bool(self._share(X).any())].covariance(X), X)

    def drawn_values(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        return self.members[bool(self._share(X).any())].drawn_values(X, count, rng)

    def shifted(self, amount: float) -> Self:
        return replace(self, members=(self.members[0].shifted(amount), self.members[1]))

    def _share(self, X: Array) -> Array:
        """The second member's, in each row."""
        xp, ends = backend_of(X), np.array([own for _, own in self.ranges])
        x, (least, low, high, most) = X[:, [at for at, _ in self.ranges]], xp.asarray(ends.T)
        x = xp.where(x == x, x, low)
        beyond = xp.maximum((low - x) / (low - least), (x - high) / (most - high))
        return xp.clip(xp.max(beyond, axis=1), 0.0, 1.0)

    def _either(self, near: Function, far: Function, X: Array) -> Array:
        share = self._share(X)
        return _between(near(X), far(X), share) if share.any() else near(X)


def _between(near: Array, far: Array, share: Array) -> Array:
    return (1 - share) * near + share * far


def _mixed(near: Distribution, far: Any, share: Array) -> Distribution:
    if not isinstance(near, Classes):
        return LinearPool((near, far), (1 - share, share))
    pairs = zip(vars(near).values(), vars(far).values(), strict=True)
    return Classes(*(_between(*pair, share) for pair in pairs))
