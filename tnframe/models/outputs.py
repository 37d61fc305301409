"""Several independent models that answer side by side."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tnframe.backend import Array, Backend, backend_of
from tnframe.calculus import Function
from tnframe.distributions import Forecast, Transform
from tnframe.models.base import Details, FittedModel
from tnframe.records import record


@record("outputs")
@dataclass(frozen=True, eq=False)
class Outputs(FittedModel):
    """One model for each of several targets, or for each class against the rest.

    Every answer gains a last axis, which runs over the models.
    """

    models: tuple[FittedModel, ...]

    @property
    def outputs(self) -> int:
        return len(self.models)

    @property
    def has_uncertainty(self) -> bool:
        return all(model.has_uncertainty for model in self.models)

    @property
    def has_own_intervals(self) -> bool:
        return any(model.has_own_intervals for model in self.models)

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        return Forecast.join([model.forecast(X, threads) for model in self.models], outputs=True)

    def draw(self, rng: np.random.Generator, output: int = 0) -> Function:
        return self.models[output].draw(rng)

    def mean_function(self, output: int = 0) -> Function:
        return self.models[output].mean_function()

    def inverse_link_of(self, output: int) -> Transform | None:
        return self.models[output].inverse_link

    def predict(self, X: Array, threads: int = 1) -> Array:
        return backend_of(X).stack([model.predict(X, threads) for model in self.models], -1)

    def interval(
        self, X: Array, level: float, noise: bool, threads: int = 1
    ) -> tuple[Array, Array]:
        low, high = zip(*(m.interval(X, level, noise, threads) for m in self.models), strict=True)
        return backend_of(X).stack(low, -1), backend_of(X).stack(high, -1)

    def covariance(self, X: Array) -> Array:
        return backend_of(X).stack([model.covariance(X) for model in self.models], -1)

    def sample(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        return backend_of(X).stack([model.sample(X, count, rng) for model in self.models], -1)

    def exposed(self) -> Self:
        return type(self)(tuple(model.exposed() for model in self.models))

    def details(self) -> tuple[Details, ...]:
        return tuple(each for model in self.models for each in model.details())

    def on(self, backend: Backend) -> Self:
        return type(self)(tuple(model.on(backend) for model in self.models))
