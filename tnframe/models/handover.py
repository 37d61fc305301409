"""A model that leaves other dates than those of training to a second one."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.calculus import Function
from tnframe.distributions import Forecast
from tnframe.distributions.either import either
from tnframe.models.base import Details, draw_in_target_units, mean_in_target_units, rescaled
from tnframe.models.stack import Combined
from tnframe.records import record


@record("handover")
@dataclass(frozen=True, eq=False)
class Handover(Combined):
    """The first of two `members` answers within the `ranges`, and the second beyond any of them.

    Each range is a column's position, and its least and greatest value.
    """

    ranges: tuple[tuple[int, float, float], ...]

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        beyond = self._beyond(X)
        if beyond.all() or not beyond.any():
            return self.members[bool(beyond.any())].forecast(X, threads)
        (near, far), xp = (own.forecast(X, threads) for own in self.members), backend_of(X)
        second = (xp.asarray(beyond) + 0 * xp.moveaxis(near.prediction, 0, -1)).swapaxes(0, -1)
        return Forecast(
            xp.where(second > 0, far.prediction, near.prediction),
            either(near.function, far.function, second),
            either(near.target, far.target, second),
        )

    def draw(self, rng: np.random.Generator, output: int = 0) -> Function:
        return partial(self._either, *(draw_in_target_units(m, rng, output) for m in self.members))

    def mean_function(self, output: int = 0) -> Function:
        return partial(self._either, *(mean_in_target_units(m, output) for m in self.members))

    def covariance(self, X: Array) -> Array:
        own = self.members[bool(self._beyond(X).any())].covariance(X)
        return rescaled(own, self.forecast(X).function.std())

    def drawn_values(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        return self.members[bool(self._beyond(X).any())].drawn_values(X, count, rng)

    def shifted(self, amount: float) -> Self:
        return replace(self, members=(self.members[0].shifted(amount), self.members[1]))

    def exposed(self) -> Self:
        return replace(self, members=tuple(member.exposed() for member in self.members))

    def details(self) -> tuple[Details, ...]:
        return self.members[0].details()

    def _beyond(self, X: Array) -> Array:
        return sum((X[:, at] < low) | (X[:, at] > high) for at, low, high in self.ranges) > 0

    def _either(self, near: Function, far: Function, X: Array) -> Array:
        beyond = self._beyond(X)
        return backend_of(X).where(beyond, far(X), near(X)) if beyond.any() else near(X)
