"""Fitted models whose predictive distributions are mixed, each keeping its own shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, Backend, backend_of
from tnframe.calculus import Expansion, Function
from tnframe.distributions import Classes, Forecast, LinearPool
from tnframe.models.base import (
    Details,
    FittedModel,
    draw_in_target_units,
    mean_in_target_units,
    normal_scores,
)
from tnframe.records import record


@dataclass(frozen=True, eq=False)
class Combined(FittedModel):
    """Models of one target that answer as one. By default the first gives the `details`."""

    members: tuple[FittedModel, ...]
    has_own_intervals = False

    @property
    def outputs(self) -> int:
        return self.members[0].outputs

    def shifted(self, amount: float) -> Self:
        return replace(self, members=tuple(member.shifted(amount) for member in self.members))

    def exposed(self) -> Self:
        return replace(self, members=tuple(member.exposed() for member in self.members))

    def details(self) -> tuple[Details, ...]:
        return self.members[0].details()

    def on(self, backend: Backend) -> Self:
        return replace(self, members=tuple(member.on(backend) for member in self.members))


@record("stack")
@dataclass(frozen=True, eq=False)
class Stack(Combined):
    """The linear pool of models of one target (Yao, Vehtari, Simpson and Gelman, 2018).

    The `weights` are positive, and sum to 1. The first of the `members` gives the `details`.
    """

    weights: tuple[float, ...]
    classes: bool = False

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        each = [member.forecast(X, threads) for member in self.members]
        return Forecast(
            sum(weight * own.prediction for weight, own in zip(self.weights, each, strict=True)),
            LinearPool(tuple(own.function for own in each), self.weights),
            self._pooled(each),
        )

    def draw(self, rng: np.random.Generator, output: int = 0) -> Function:
        member = self.members[rng.choice(len(self.members), p=self.weights)]
        return draw_in_target_units(member, rng, output)

    def mean_function(self, output: int = 0) -> Function:
        means = [mean_in_target_units(member, output) for member in self.members]
        return Expansion.total(means, self.weights)

    def covariance(self, X: Array) -> Array:
        means = [member.forecast(X).function.mean() for member in self.members]
        return mixture_covariance(self.members, self.weights, backend_of(X).stack(means), X)

    def drawn_values(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        return mixture_values(self.members, np.array(self.weights), X, count, rng)

    def _pooled(self, each: Sequence[Forecast]) -> Any:
        pool: Any = Classes.pooled if self.classes else LinearPool
        return pool(tuple(own.target for own in each), self.weights)


def mixture_values(
    members: tuple[FittedModel, ...], weights: Array, X: Array, count: int, rng: np.random.Generator
) -> Array:
    """As `FittedModel.drawn_values`, where each draw is from one of the members."""
    xp, values = backend_of(X), []
    for member, own in zip(members, rng.multinomial(count, weights).tolist(), strict=True):
        if own:
            function, scores = member.forecast(X).function, normal_scores(member, X, own, rng)
            values.append(function.mean() + function.std() * xp.asarray(scores))
    return xp.concatenate(values)


def mixture_covariance(
    members: tuple[FittedModel, ...], weights: Array, means: Array, X: Array
) -> Array:
    """The covariance within the members, and between their (members, n) `means`."""
    weights = backend_of(X).asarray(weights)
    apart = means - weights @ means
    within = sum(weight * each.covariance(X) for weight, each in zip(weights, members, strict=True))
    return (apart.T * weights) @ apart + within
