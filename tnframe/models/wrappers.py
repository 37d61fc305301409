"""Fitted models that change one thing about another."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, Self, runtime_checkable

import numpy as np

from tnframe.backend import Array, Backend, backend_of
from tnframe.calculus import Expansion, Function
from tnframe.calculus.expansion import Composed
from tnframe.distributions import Affine, Forecast, Transform
from tnframe.models.base import Continuation, Details, FittedModel, merged
from tnframe.records import moved, record


@dataclass(frozen=True, eq=False)
class Wrapper(FittedModel):
    """Answers as another model does at `inputs(X)`. A subclass overrides what it changes."""

    model: FittedModel

    def inputs(self, X: Array) -> Array:
        """What the inner model reads."""
        return X

    def outer(self, function: Expansion) -> Function:
        """This model's function, from the inner model's."""
        return function

    @property
    def outputs(self) -> int:
        return self.model.outputs

    @property
    def has_uncertainty(self) -> bool:
        return self.model.has_uncertainty

    @property
    def has_own_intervals(self) -> bool:
        return self.model.has_own_intervals

    @property
    def inverse_link(self) -> Transform | None:
        return self.model.inverse_link

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        return self.model.forecast(self.inputs(X), threads)

    def draw(self, rng: np.random.Generator, output: int = 0) -> Function:
        return self.outer(Expansion.of(self.model.draw(rng, output)))

    def mean_function(self, output: int = 0) -> Function:
        return self.outer(Expansion.of(self.model.mean_function(output)))

    def inverse_link_of(self, output: int) -> Transform | None:
        return self.inverse_link or self.model.inverse_link_of(output)

    def predict(self, X: Array, threads: int = 1) -> Array:
        return self.model.predict(self.inputs(X), threads)

    def interval(
        self, X: Array, level: float, noise: bool, threads: int = 1
    ) -> tuple[Array, Array]:
        return self.model.interval(self.inputs(X), level, noise, threads)

    def covariance(self, X: Array) -> Array:
        return self.model.covariance(self.inputs(X))

    def drawn_values(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        return self.model.drawn_values(self.inputs(X), count, rng)

    def by_draw(self) -> list[list[FittedModel]]:
        return [[replace(self, model=own) for own in chain] for chain in self.model.by_draw()]

    def shifted(self, amount: float) -> FittedModel:
        model = self.model.shifted(amount)
        return self if model is self.model else replace(self, model=model)

    def exposed(self) -> Self:
        return replace(self, model=self.model.exposed())

    def details(self) -> tuple[Details, ...]:
        return self.model.details()

    def on(self, backend: Backend) -> Self:
        return replace(self, model=self.model.on(backend))


@runtime_checkable
class InputMap(Protocol):
    """A transform of inputs that knows what it does to tensor trains."""

    def pull_back(self, function: Expansion) -> Function:
        """A function of the transformed inputs, as one of the table."""


@record("transformed_input")
@dataclass(frozen=True, eq=False)
class TransformedInput(Wrapper):
    """A model of transformed inputs, such as some of the columns or a rotation of them.

    `transform` is a callable record, from (n, columns) to what `model` reads, on any backend. An
    `InputMap` can keep the model's functions exact.
    """

    transform: Callable[[Array], Array]

    def inputs(self, X: Array) -> Array:
        return self.transform(X)

    def outer(self, function: Expansion) -> Function:
        if isinstance(self.transform, InputMap):
            return self.transform.pull_back(function)
        return Composed(function, self.transform)

    def exposed(self) -> Self:
        return replace(super().exposed(), transform=partial(_but_last, self.transform))


def _but_last(transform: Callable[[Array], Array], X: Array) -> Array:
    return backend_of(X).concatenate([transform(X[:, :-1]), X[:, -1:]], axis=1)


@record("sum")
@dataclass(frozen=True, eq=False)
class Corrected(Wrapper):
    """A model plus the predictions of others, which move its forecasts and leave their width.

    The `model` is of a continuous target, with no link. The `terms`' sum is held within ± `limit`.
    """

    terms: tuple[FittedModel, ...]
    limit: float = np.inf

    def correction(self, X: Array, threads: int = 1) -> Array:
        """What the terms add."""
        total = sum(term.predict(X, threads) for term in self.terms)
        return backend_of(X).clip(total, -self.limit, self.limit)

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        return self.model.forecast(X, threads).transformed(Affine(self.correction(X, threads)))

    def outer(self, function: Expansion) -> Function:
        return function + self.correction

    def predict(self, X: Array, threads: int = 1) -> Array:
        return self.model.predict(X, threads) + self.correction(X, threads)

    def interval(
        self, X: Array, level: float, noise: bool, threads: int = 1
    ) -> tuple[Array, Array]:
        low, high = self.model.interval(X, level, noise, threads)
        correction = self.correction(X, threads)
        return low + correction, high + correction

    def on(self, backend: Backend) -> Self:
        return replace(super().on(backend), terms=tuple(term.on(backend) for term in self.terms))


@record("point_estimate")
@dataclass(frozen=True, eq=False)
class PointEstimate(Wrapper):
    """A model that was fitted with ``uncertainty=None``."""

    has_uncertainty = False

    def continuation(self) -> Continuation:
        return self.model.continuation()


@record("described")
@dataclass(frozen=True, eq=False)
class Described(Wrapper):
    """A model with more to show than it knows itself, such as the search that found it.

    What is not None in `added` replaces the model's own. One serves all of the model's outputs.
    """

    added: tuple[Details, ...]

    def details(self) -> tuple[Details, ...]:
        return merged(self.added, self.model.details())

    def on(self, backend: Backend) -> Self:
        return replace(super().on(backend), added=moved(self.added, backend))

    def continuation(self) -> Continuation:
        return self.model.continuation()
