"""A likelihood from one method that returns a SciPy distribution."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.distributions import Compound, Mixture
from tnframe.features import Column
from tnframe.likelihoods.base import (
    Level,
    Likelihood,
    NewRows,
    Noise,
    Observations,
    RowSums,
    Working,
)
from tnframe.likelihoods.family import Family, is_discrete
from tnframe.likelihoods.steps import langevin, next_positive, with_overdispersion
from tnframe.tables.facts import Domain
from tnframe.tables.targets import Targets

# The log density of a row that the distribution rules out, or that SciPy cannot compute.
_LEAST_LOG = -1e30
# How many times smaller or larger a parameter may grow than it is in the best constant model.
_RATIOS = (1e-8, 1e8)
_MAX_STEP, _MAX_SPREAD = 1.0, 2.0
_LEAST_WEIGHT, _MOST_WEIGHT = 0.25, 1e3  # times the information at the best constant
_ROUNDS, _REFINEMENTS = 3, 4
_LEVEL_STEPS = np.r_[0, np.outer(np.geomspace(1e-3, 1e6, 40), [1, -1]).ravel()]
_RATIO_STEPS = np.exp(np.r_[0, np.outer(np.geomspace(0.1, 20, 10), [1, -1]).ravel()])


class ParametricLikelihood(Likelihood):
    """A subclass gives `parameters` and `distribution`, and the rest is derived numerically.

    The distribution needs a finite mean that moves one way with f, and a support that does not. It
    takes censored rows, and an exposure if its mean is proportional to exp(f).

    Attributes
    ----------
    parameters : dict
        The starting value of each of the distribution's positive parameters, which are learnt.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import stats
    >>> from tnframe.likelihoods import ParametricLikelihood
    >>> class Weibull(ParametricLikelihood):
    ...     parameters = {"shape": 1.0}
    ...     def distribution(self, f, shape):
    ...         return stats.weibull_min(shape, scale=np.exp(f))
    >>> Weibull().domain.description
    'above 0'
    """

    parameters: ClassVar[Mapping[str, float]] = {}
    facts = ("censored",)
    learns_variance = False

    # As in `Family`; f's prior spread; and the parameters and mean of the best constant.
    unit_, centre_, shifts_, spread_ = 1.0, 0.0, False, 1.0
    starts_: Sequence[float] = ()
    mean_: float | None = None

    @abstractmethod
    def distribution(self, f: np.ndarray, *args: Any, **parameters: Any) -> Any:
        """The frozen SciPy distribution of y, for a NumPy array f and each parameter by name."""

    def check_settings(self) -> None:
        for name, value in self.parameters.items():
            if not 0 < value < math.inf:
                raise ValueError(
                    f"{type(self).__name__}'s parameter {name} must start from a positive number; "
                    f"got {value!r}."
                )
        if not hasattr(frozen := self._family([self.start()]).at([0.5]), "dist"):
            raise ValueError(
                f"{type(self).__name__}'s distribution must return a frozen SciPy distribution, "
                f"such as stats.norm(f, scale); got {frozen!r}."
            )
        with np.errstate(all="ignore"):
            ends = np.array(self._raw(self.start().coefficients).at([-1.5, 0.5, 1.5]).support())
        if ends.ndim < 2:
            raise ValueError(f"{type(self).__name__}'s distribution does not depend on f.")
        if (ends != ends[:, :1]).any():
            raise ValueError(
                f"{type(self).__name__}'s distribution needs one support for every f. At −1.5, 0.5 "
                f"and 1.5 it is {ends.T.tolist()}. Keep its arguments in range by a link, such as "
                "np.exp(f) or special.expit(f)."
            )

    @property
    def domain(self) -> Domain:  # type: ignore[override]
        """The distribution's support. A density may have no finite value at its ends."""
        own = self._family([self.start()]).at(self.centre_ + 0.5)
        low, high = map(float, own.support())
        words = ("at least", "at most") if is_discrete(own) else ("above", "below")
        ends = [f"{w} {e:g}" for w, e in zip(words, (low, high), strict=True) if math.isfinite(e)]
        text = " and ".join(["a whole number"] * is_discrete(own) + ends) or "finite"
        if is_discrete(own):
            return Domain(lambda y: (low <= y) & (y <= high) & (y % 1 == 0), text)
        return Domain(lambda y: (low < y) & (y < high), text)

    def takes(self, fact: str) -> bool:
        if fact != "exposure":
            return super().takes(fact)
        means = self._family([self.start()])(self.centre_ + np.log([1.0, 2.0, 4.0]))
        return bool(np.allclose(means[1:], 2 * means[:-1], atol=0))

    def prepare(self, target: Column, targets: Targets, exposure: float) -> None:
        """Fit a constant. That gives f's level, its direction and its spread, and the starts."""
        if not self.domain.holds(target.values).all():  # the check of the rows names the first
            return
        with np.errstate(all="ignore"):
            level, values = self._best_constant(target)
            family, step = self._raw(values), 1e-4 * max(abs(level), 1.0)
            below, above = family(level + np.array([-step, step]))
            spread = (target.std or abs(target.mean) or 1.0) * 2 * step / abs(above - below)
            low, middle, high = family(level + max(spread, 1.0) * np.array([-1.0, 0.0, 1.0]))
            self.shifts_ = bool(abs(low - 2 * middle + high) < 1e-6 * abs(high - low))
        if not np.isfinite(spread):
            raise ValueError(
                f"{type(self).__name__}'s distribution needs a finite mean that changes with f. "
                f"Around f = {level:.3g} it goes from {below:.3g} to {above:.3g}."
            )
        # An f in the target's own units, as under a softplus, would soon pass a link's reach.
        gentle = (
            spread > _MAX_SPREAD and 0.5 < (high - low) * step / (spread * (above - below)) < 1.5
        )
        self.unit_ = math.copysign(spread if self.shifts_ or gentle else 1.0, above - below)
        self.centre_, self.starts_, self.mean_ = level / self.unit_, values.tolist(), float(middle)
        self.spread_ = float(np.clip(spread / abs(self.unit_), 0.01, _MAX_SPREAD))

    def prior_levels(self, target: Column) -> list[Level]:
        return [Level(self.centre_, self.spread_)]

    def mean_link(self, noises: Sequence[Noise]) -> Family:
        return self._family(noises)

    def start(self) -> Noise:
        return Noise(1.0, np.array(self.starts_ or [*self.parameters.values()], float))

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        return backend_of(rows.f).asarray(self._logs(rows, noise))

    def deviance(self, rows: Observations, noise: Noise) -> Array:
        """Against the f whose mean is about y."""
        family, (y, _, side) = self._family([noise]), _arrays(rows)
        distances, means = family.table()
        perfect = family.log_density(y, self.centre_ + np.interp(y, means, distances))
        perfect = np.where(np.isfinite(perfect) & (side is None or side == 0), perfect, 0.0)
        return backend_of(rows.f).asarray(2 * (perfect - self._logs(rows, noise)))

    def working(self, rows: Observations, noise: Noise) -> Working:
        """Fisher scoring, with a larger weight where that would overshoot."""
        family, (y, f, side) = self._family([noise]), _arrays(rows)
        information = family.information(f)
        score, curvature = family.derivatives(y, f, side, 1e-3 / np.sqrt(information.clip(1)))
        if (lost := ~np.isfinite(curvature)).any():  # so far from y that its density rounds to 0
            mean = np.nan_to_num(family(f), nan=np.inf * (f - self.centre_))
            score[lost], curvature[lost] = (np.where(y > mean, 1, -1) * information)[lost], 0.0
        weight = np.max([information, curvature, abs(score) / _MAX_STEP], 0)
        # Where the likelihood is flat, a step would be as long as the prior allows. Where it is a
        # wall, one row would drown all others.
        usual = family.information(np.array([self.centre_]))
        held = np.minimum(_MOST_WEIGHT * np.maximum(usual, information) / weight, 1.0)
        score, weight = held * score, (held * weight).clip(_LEAST_WEIGHT * usual)
        information = information if side is None else np.where(side, curvature, information)
        xp = backend_of(rows.f).accurate
        return langevin(rows, noise, *map(xp.asarray, (score, information, weight)))

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        """For a censored row, the curvature that was observed."""
        family, (y, f, side) = self._family([noise]), _arrays(rows)
        weight = family.information(f)
        if side is not None:
            observed = np.nan_to_num(family.derivatives(y, f, side)[1], posinf=0.0)
            weight = np.where(side, observed.clip(1e-6), weight)
        return backend_of(rows.f).asarray(weight)

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        """One parameter after another, each by a Newton step in its logarithm."""
        values = to_numpy(noise.coefficients).astype(float)
        for number in range(len(values)):
            values = self._moved(table, values, number, rng)
        family = self._family([noise := Noise(1.0, values)])

        def scores(rows: Observations) -> tuple[Array, Array]:
            (y, f, side), xp = _arrays(rows), backend_of(rows.f).accurate
            score = np.nan_to_num(family.derivatives(y, f, side)[0], posinf=0.0, neginf=0.0)
            return xp.asarray(score), xp.asarray(family.information(f))

        return with_overdispersion(table, noise, scores) if rng else noise

    def predictive_distribution(self, rows: NewRows) -> Compound:
        points, weights = map(to_numpy, Mixture.normal(rows.f.mean(), rows.f.var()).quadrature())
        return Compound(self._family(rows.noises).at(points), weights.astype(float))

    def _moved(
        self, table: RowSums, values: np.ndarray, number: int, rng: np.random.Generator | None
    ) -> np.ndarray:
        """With the next value of one parameter, unless the mean would then not be finite."""
        start, own = self.start().coefficients[number], np.arange(len(values)) == number

        def logs(rows: Observations, ratio: float) -> Array:
            noise = Noise(1.0, np.where(own, ratio * start, values))
            return backend_of(rows.f).accurate.asarray(self._logs(rows, noise))

        ratio = next_positive(table, logs, values[number] / start, _RATIOS, rng)
        moved = np.where(own, ratio * start, values)
        mean = self._raw(moved).at(self.unit_ * self.centre_).mean()
        return moved if np.isfinite(mean) else values

    def _family(self, noises: Sequence[Noise]) -> Family:
        """At the parameters' geometric means.

        A parameter may move the mean, as a gamma's shape does, and could then move only as fast as
        f makes up for that. So f is offset to keep the mean at its centre where it started.
        """
        values = np.exp(np.log([to_numpy(noise.coefficients) for noise in noises]).mean(0, float))
        own = replace(self._raw(values), unit=self.unit_, centre=self.centre_, shifts=self.shifts_)
        return own if self.mean_ is None else own.anchored(self.mean_)

    def _raw(self, values: np.ndarray) -> Family:
        """With f as `distribution` takes it."""
        named = dict(zip(self.parameters, values, strict=True))
        return Family(partial(self.distribution, **named), shifts=True)

    def _logs(self, rows: Observations, noise: Noise) -> np.ndarray:
        return _finite(self._family([noise]).log_density(*_arrays(rows)))

    def _best_constant(self, target: Column) -> tuple[float, np.ndarray]:
        """About the most likely parameters, each tried in turn, and the f that gives y's mean."""
        # Half an event stands in for none at all.
        mean = target.mean or 0.5 / target.weights.sum() * (not target.std)
        values = np.array([*self.parameters.values()], float)

        def level_of(values: np.ndarray) -> float:
            level = 0.0
            for _ in range(_REFINEMENTS):
                levels = np.r_[level + _LEVEL_STEPS, mean]
                level = levels[np.argmax(_finite(-abs(self._raw(values)(levels) - mean)))]
            return float(level)

        def fit(values: np.ndarray) -> float:
            family, level = self._raw(values), np.array(level_of(values))
            logs = _finite(family.log_density(target.values, level)) @ target.weights
            return logs if np.isfinite(family(level)) else -np.inf

        for own in [*np.eye(len(values))] * _ROUNDS:
            values = max((values * ratio**own for ratio in _RATIO_STEPS), key=fit)
        return level_of(values), values


def _arrays(rows: Observations) -> tuple[np.ndarray, np.ndarray, Any]:
    """y, f and any side of censoring, on the host and in float64."""
    side = rows.facts.get("censored")
    y, f = (to_numpy(each).astype(float) for each in (rows.y, rows.f))
    return y, f, None if side is None else to_numpy(side)


def _finite(logs: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(logs), logs, _LEAST_LOG).clip(_LEAST_LOG)
