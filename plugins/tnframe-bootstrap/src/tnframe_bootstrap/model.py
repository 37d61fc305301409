"""A fit and its refits, as one model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tnframe.backend import Array
from tnframe.calculus import Expansion
from tnframe.distributions import Affine, Censored, Forecast, Mixture, Transform
from tnframe.learners import Task
from tnframe.models import Continuation, FittedModel, Stack, Wrapper
from tnframe.records import record

_PROBE_ROWS = 512
_UNBOUNDED = (-np.inf, np.inf)


@record("tnframe_bootstrap.model")
@dataclass(frozen=True, eq=False)
class Bootstrapped(Stack):
    """The pool of the fit to all rows, which comes first, and its refits."""

    @classmethod
    def of(cls, whole: FittedModel, refits: Sequence[FittedModel], task: Task) -> Self:
        """The refits weigh as much as it takes for the function to vary as they do.

        So a learner's own variance is not counted twice: a point estimate leaves them all of the
        weight, and a posterior that they confirm leaves them none.
        """
        rows = task.rows.sample(_PROBE_ROWS)
        own, *others = (task.forecast(model, rows) for model in (whole, *refits))
        between = np.var([each.function.mean() for each in others], 0, ddof=1).mean()
        share = float(np.clip(1 - own.function.var().mean() / (between or np.inf), 1e-6, 1 - 1e-6))
        if own.target.support() == _UNBOUNDED:
            # A refit understates the noise. On all rows, a third of which it has not seen, its
            # error is the whole fit's plus the difference between the two.
            noise = own.noise_variance().mean() + share * between
            factors = (noise / each.noise_variance().mean() for each in others)
            refits = [Widened(r, float(f**0.5)) for r, f in zip(refits, factors, strict=True)]
        weights = 1 - share, *[share / len(refits)] * len(refits)
        return cls((whole, *refits), weights, bool(task.classes))

    @property
    def inverse_link(self) -> Transform | None:
        return self.members[0].inverse_link

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        """A few refits have no tails, so the function is normal."""
        pooled = super().forecast(X, threads)
        normal = Mixture.normal(pooled.function.mean(), pooled.function.var())
        ends = pooled.function.support()
        return replace(pooled, function=normal if ends == _UNBOUNDED else Censored(normal, *ends))

    def draw(self, rng: np.random.Generator, output: int = 0) -> Callable[[Array], Array]:
        return self.members[rng.choice(len(self.members), p=self.weights)].draw(rng, output)

    drawn_values = FittedModel.drawn_values

    def mean_function(self, output: int = 0) -> Callable[[Array], Array]:
        return Expansion.total([each.mean_function(output) for each in self.members], self.weights)

    def continuation(self) -> Continuation:
        return self.members[0].continuation()


@record("tnframe_bootstrap.widened")
@dataclass(frozen=True, eq=False)
class Widened(Wrapper):
    """A model whose observations stray `factor` times as far from its prediction."""

    factor: float

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        own = self.model.forecast(X, threads)
        stretch = Affine((1 - self.factor) * own.prediction, self.factor)
        return replace(own, target=own.target.transformed(stretch))
