"""How held-out rows weigh the candidates' forecasts of them, and calibrate their pool."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import optimize, special, stats

from tnframe.distributions import Distribution, Forecast
from tnframe.fitting.diagnose import log_densities
from tnframe.learners import Task
from tnframe.models import ClassPool, FittedModel, ShapedPool, Stack
from tnframe.models.blend import BlendWeights
from tnframe.models.pools import class_logs, multiplied, shaped
from tnframe.tables import Rows

_LEVEL = 0.95
_STRETCHES = (0.3, 5.0)
_PRIOR_ROWS = 10  # for which the members' own width, or sharpness, is taken to be right

Combine = Callable[[tuple[FittedModel, ...]], FittedModel]


@dataclass(frozen=True, eq=False)
class Pool(ABC):
    """NumPy `forecasts` of held-out `rows`, one for each member."""

    rows: Rows
    forecasts: Sequence[Forecast]

    @abstractmethod
    def losses(self) -> Callable[[np.ndarray], np.ndarray]:
        """From the members' weights to each row's loss."""

    @abstractmethod
    def calibrated(self) -> tuple[np.ndarray, Combine]:
        """The weights of the leading members, and what makes one model of their final ones."""

    def carried_over(self, model: Any, task: Task) -> FittedModel:
        """The calibrated model, given how its final members differ from those that were judged."""
        return model

    def error(self, weights: np.ndarray) -> float:
        """The mean loss, as a squared error or what stands for one."""
        return self.rows.average(self.losses()(weights))

    def _evidence(self, mean_loss: float) -> float:
        """Minus the log likelihood, up to a constant."""
        return self.rows.total_weight * mean_loss

    @cached_property
    def weights(self) -> np.ndarray:
        """Those of the least loss. A Dirichlet prior keeps them even where rows cannot tell."""
        rows, losses, count = self.rows, self.losses(), len(self.forecasts)

        def penalized(logits: np.ndarray) -> float:
            logs = special.log_softmax(logits)
            return self._evidence(rows.average(losses(np.exp(logs)))) - logs.sum()

        return special.softmax(_minimum(penalized, count)) if count > 1 else np.ones(1)

    def least_error(self) -> float:
        """That at the `weights`."""
        return self.error(self.weights)

    def gain(self, member: int) -> float:
        """The share of the other members' error that a pool with this one removes."""
        others = [each for number, each in enumerate(self.forecasts) if number != member]
        without = replace(self, forecasts=others).least_error()
        return 1 - self.least_error() / without if without else 0.0

    def skill(self) -> float | None:
        """As in `Details`: R², also without the extremes, where outliers would hide it."""
        y, mean = self.rows.y, self.weights @ [each.prediction for each in self.forecasts]
        if self.rows.facts or not np.ptp(y):  # no constant stands for these
            return None
        targets = (own for own in (y, y.clip(*np.quantile(y, [0.1, 0.9]))) if np.ptp(own))
        return max(1 - float(np.var(own - mean) / np.var(own)) for own in targets)


class OfMeans(Pool):
    """For a number that is f plus noise: the members' mean, in the shape that suits it best."""

    def losses(self) -> Callable[[np.ndarray], np.ndarray]:
        means = np.array([each.prediction for each in self.forecasts])
        return lambda weights: (self.rows.y - weights @ means) ** 2

    def _evidence(self, mean_loss: float) -> float:
        return self._count / 2 * np.log(mean_loss + 1e-300)

    @cached_property
    def _count(self) -> float:
        """The rows of normal noise that these are worth, where a few large errors rule the sum."""
        losses = self.losses()(np.ones(len(self.forecasts)) / len(self.forecasts))
        kurtosis = self.rows.average((losses / (self.rows.average(losses) or 1.0)) ** 2)
        return self.rows.total_weight * 3 / max(kurtosis, 3)

    def calibrated(self) -> tuple[np.ndarray, Combine]:
        """The first member stays alone if a mean that rare values blur would spoil its shape."""
        options = [self._stretched(self.weights, shaper) for shaper in range(len(self.weights))]
        options += [self._stretched(np.ones(1), 0)] if len(options) > 1 else []
        _, own, shaper = min(options, key=lambda option: option[0])
        return own.weights, partial(ShapedPool, weights=own, shaper=shaper)

    def carried_over(self, model: ShapedPool, task: Task) -> FittedModel:
        """A shape is narrowed as far as the pool beat its member, which may since have caught up.

        So the narrowing is undone as far as that member has narrowed by itself. No target is read.
        """
        own, final = model.weights, task.forecast(model.members[model.shaper], self.rows)
        gained = np.median(self.forecasts[model.shaper].noise_variance() / final.noise_variance())
        factor = max(own.variance_factor, min(own.variance_factor * gained, 1.0))
        return replace(model, weights=BlendWeights.plain(own.weights, float(factor) ** 0.5))

    def _stretched(self, weights: np.ndarray, shaper: int) -> tuple[float, BlendWeights, int]:
        """The least loss of the shape, the coverage and the mean, and what gives it.

        Coverage is free within a standard error, and then soon outweighs a shape that is wrong.
        """

        def loss(log_stretch: float) -> float:
            target = shaped(own.forecasts, weights, shaper, np.exp(log_stretch)).target
            fit = self.rows.weight @ log_densities(target, self.rows, False)
            return _PRIOR_ROWS * log_stretch**2 + self._miscoverage(target) ** 4 / 4 - fit

        own = OfMeans(self.rows, self.forecasts[: len(weights)])
        found = optimize.minimize_scalar(loss, bounds=np.log(_STRETCHES), options={"xatol": 0.02})
        total = found.fun + self._evidence(own.error(weights))
        return total, BlendWeights.plain(weights, float(np.exp(found.x))), shaper

    def _miscoverage(self, target: Distribution) -> float:
        """In standard errors. A row at a bound is covered by the share of its mass that is."""
        y, tail = self.rows.y, (1 - _LEVEL) / 2
        low, high = target.cdf(np.nextafter(y, -np.inf)), target.cdf(y) + 1e-9
        inside = (high.clip(tail, 1 - tail) - low.clip(tail, 1 - tail)) / (high - low)
        error = (_LEVEL * (1 - _LEVEL) / self.rows.total_weight) ** 0.5
        return (self.rows.average(inside) - _LEVEL) / error


class OfClasses(Pool):
    """The members' probabilities are multiplied, and then made sharper or flatter."""

    def losses(self) -> Callable[..., np.ndarray]:
        logs, own = class_logs(self.forecasts), self.rows.y.clip(0).astype(int)
        return lambda *given: -multiplied(logs, *given)[np.arange(len(own)), own]

    def calibrated(self) -> tuple[np.ndarray, Combine]:
        def loss(x: np.ndarray) -> float:
            return _PRIOR_ROWS * x @ x + self.rows.weight @ losses(np.exp(x[0]) * weights, x[1:])

        weights, losses = self.weights, self.losses()
        classes = class_logs(self.forecasts[:1]).shape[2]
        log_sharpness, *offsets = _minimum(loss, 1 + classes).tolist()
        own = tuple(weights.tolist()), True, float(np.exp(log_sharpness)), tuple(offsets)
        return weights, lambda members: ClassPool(members, *own)

    def skill(self) -> float:
        constant = stats.entropy(np.bincount(self.rows.y.clip(0).astype(int), self.rows.weight))
        return 1 - self.least_error() / constant if constant else 1.0


class OfDensities(Pool):
    """For counts, grades, zeros and facts, whose masses cannot be moved: a mixture."""

    def losses(self) -> Callable[[np.ndarray], np.ndarray]:
        logs = np.array([log_densities(each.target, self.rows, False) for each in self.forecasts])
        return lambda weights: -special.logsumexp(logs.T, 1, weights)

    def error(self, weights: np.ndarray) -> float:
        """Under normal noise, exp(2 × log loss) is proportional to the squared error."""
        return float(np.exp(2 * super().error(weights)))

    def calibrated(self) -> tuple[np.ndarray, Combine]:
        own = tuple(self.weights.tolist())
        return self.weights, lambda members: Stack(members, own) if len(own) > 1 else members[0]


def _minimum(loss: Callable[[np.ndarray], float], count: int) -> np.ndarray:
    bounds = [(-12, 12)] * count
    return optimize.minimize(loss, np.zeros(count), method="L-BFGS-B", bounds=bounds, tol=1e-7).x
