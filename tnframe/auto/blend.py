"""Several fitted models that answer as one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from tnframe.auto.boosting import Correction
from tnframe.auto.pooling import Opinions, Pool
from tnframe.auto.views import View
from tnframe.backend import Array, Backend, backend_of
from tnframe.model import Forecast, FunctionDraw, Model
from tnframe.records import record


@record("blend")
@dataclass(frozen=True, eq=False)
class Blend:
    """`Model`'s methods for `members`, the heaviest first, each with its view of the table.

    The `correction`, if there is one, moves the function and adds no doubt of its own.
    `leaderboard` has one dict of plain values for each network that was tried. `skill` is the
    share of a constant's error that the blend explained on held-out rows.
    """

    members: tuple[Model, ...]
    views: tuple[View, ...]
    pool: Pool
    correction: Correction | None
    leaderboard: tuple[dict[str, Any], ...]
    skill: float

    @property
    def lead(self) -> Model:
        """The heaviest member, which stands for the blend where one network is asked for."""
        return self.members[0]

    def on(self, backend: Backend) -> Self:
        """The same blend on another backend."""
        members = tuple(member.on(backend) for member in self.members)
        return replace(
            self, members=members, correction=self.correction and self.correction.on(backend)
        )

    def mean(self, X: Array, threads: int = 1) -> Array:
        """The mean of the function."""
        return self.pool.gain * self._weights(X) @ self._means(X, threads) + self._offset(
            X, threads
        )

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        """The function's mean and variance, and the noise."""
        pairs = zip(self.members, self.views, strict=True)
        pooled = self.pool(Opinions.of([each.forecast(view(X), threads) for each, view in pairs]))
        return replace(pooled, mean=pooled.mean + self._offset(X, threads))

    def covariance(self, X: Array) -> Array:
        """The function's (n, n) covariance: within the members, and between them."""
        weights, means = self._weights(X), self._means(X)
        apart = means - weights @ means
        total = (apart.T * weights) @ apart
        for weight, member, view in zip(weights, self.members, self.views, strict=True):
            total = total + weight * member.covariance(view(X))
        return self.pool.gain**2 * self.pool.widening * total

    def interval(
        self, X: Array, level: float, noise: bool, threads: int = 1
    ) -> tuple[Array, Array]:
        """The ends of the central interval, for observations or for the function."""
        return self.forecast(X, threads).distribution(noise).interval(level)

    def draw(self, rng: np.random.Generator) -> Callable[[Array], Array]:
        """A few members' draws, with weights that sum to 1 and whose squares sum to the widening.

        That gives the blend's mean and covariance, at the cost of a few networks.
        """
        count = max(math.ceil(1 / self.pool.widening), 2)
        lean = math.sqrt(max(self.pool.widening * count - 1, 0) / (count - 1))
        weights = self.pool.gain * ((1 - lean) / count + lean * np.eye(count)[0])
        numbers = rng.choice(len(self.members), count, p=self.pool.weights)
        draws = [(self.members[number].draw(rng), self.views[number]) for number in numbers]
        return partial(self._combined, weights, draws)

    def _combined(
        self, weights: np.ndarray, draws: list[tuple[FunctionDraw, View]], X: Array
    ) -> Array:
        xp = backend_of(X)
        values = xp.stack([function(view(X)) for function, view in draws])
        return xp.asarray(weights) @ values + self._offset(X)

    def _offset(self, X: Array, threads: int = 1) -> Array:
        return self.correction(X, threads) if self.correction else 0.0

    def _weights(self, X: Array) -> Array:
        return backend_of(X).asarray(self.pool.weights)

    def _means(self, X: Array, threads: int = 1) -> Array:
        pairs = zip(self.members, self.views, strict=True)
        return backend_of(X).stack([member.mean(view(X), threads) for member, view in pairs])
