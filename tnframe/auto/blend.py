"""Several fitted models that answer as one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from tnframe.auto.pooling import Opinions, Pool
from tnframe.auto.views import View
from tnframe.backend import Array, Backend, backend_of
from tnframe.model import Forecast, FunctionDraw, Model
from tnframe.records import record


@record("blend")
@dataclass(frozen=True, eq=False)
class Blend:
    """`Model`'s methods for `members`, the heaviest first, each with its view of the table.

    `leaderboard` has one dict of plain values for each network that was tried. `skill` is the
    share of a constant's error that the blend explained on held-out rows.
    """

    members: tuple[Model, ...]
    views: tuple[View, ...]
    pool: Pool
    leaderboard: tuple[dict[str, Any], ...]
    skill: float

    @property
    def lead(self) -> Model:
        """The heaviest member, which stands for the blend where one network is asked for."""
        return self.members[0]

    def on(self, backend: Backend) -> Self:
        """The same blend on another backend."""
        return replace(self, members=tuple(member.on(backend) for member in self.members))

    def mean(self, X: Array, threads: int = 1) -> Array:
        """The mean of the function."""
        return self.pool.gain * self._weights(X) @ self._means(X, threads)

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        """The function's mean and variance, and the noise."""
        pairs = zip(self.members, self.views, strict=True)
        return self.pool(Opinions.of([member.forecast(view(X), threads) for member, view in pairs]))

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
        return partial(
            _combined, weights, [(self.members[n].draw(rng), self.views[n]) for n in numbers]
        )

    def _weights(self, X: Array) -> Array:
        return backend_of(X).asarray(self.pool.weights)

    def _means(self, X: Array, threads: int = 1) -> Array:
        pairs = zip(self.members, self.views, strict=True)
        return backend_of(X).stack([member.mean(view(X), threads) for member, view in pairs])


def _combined(weights: np.ndarray, draws: list[tuple[FunctionDraw, View]], X: Array) -> Array:
    xp = backend_of(X)
    return xp.asarray(weights) @ xp.stack([function(view(X)) for function, view in draws])
