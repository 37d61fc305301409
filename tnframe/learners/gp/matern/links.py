"""From the process, which regresses the target or its classes' indicators, to a forecast.

Each link is fitted to what the process says of rows that it leaves out.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from tnframe.backend import Array, backend_of
from tnframe.distributions import Classes, Forecast, Grades, Mixture
from tnframe.likelihoods.softmax import log_sigmoid
from tnframe.records import record

_SCORES = special.ndtri((np.arange(8) + 0.5) / 8)
_SCORES /= _SCORES.std()
_LEAST_CHANCE = 1e-5


@record("gp_normal_link")
@dataclass(frozen=True, eq=False)
class NormalLink:
    """The function plus normal noise of this `variance`."""

    variance: float

    def __call__(self, f: Array) -> Array:
        return f

    def forecast(self, mean: Array, variance: Array) -> Forecast:
        """From the process's (n, 1) mean and (n,) variance."""
        function = Mixture.normal(mean[:, 0], variance)
        return Forecast(mean[:, 0], function, function.plus_normal(0.0, self.variance))


@record("gp_grade_link")
@dataclass(frozen=True, eq=False)
class GradeLink:
    """The one of the `values` in whose interval between `cutpoints` f plus noise falls."""

    values: Array
    cutpoints: Array
    variance: float

    @classmethod
    def of(
        cls, values: np.ndarray, y: np.ndarray, left: Forecast, weight: np.ndarray
    ) -> "GradeLink":
        """The likeliest noise and cutpoints, around the middles between the values."""
        steps, mean, variance = np.diff(values), left.prediction, left.function.var()
        noise = left.noise_variance().mean()

        def link(x: np.ndarray) -> "GradeLink":
            gaps = (steps[1:] + steps[:-1]) / 2 * np.exp(x[2:])
            first = values[0] + steps[0] * (0.5 + x[1])
            return cls(values, first + np.r_[0, gaps.cumsum()], float(noise * np.exp(x[0])))

        def loss(x: np.ndarray) -> float:
            chances = link(x)._chances(mean, variance)[np.arange(len(y)), grades]
            return x @ x - weight @ np.log(chances)

        grades = np.searchsorted(values, y)
        return link(optimize.minimize(loss, np.zeros(len(values)), method="L-BFGS-B", tol=1e-5).x)

    def __call__(self, f: Array) -> Array:
        return self._chances(f, 0 * f) @ self.values

    def forecast(self, mean: Array, variance: Array) -> Forecast:
        """As in `NormalLink`."""
        target, xp = Grades(self.values, self._chances(mean[:, 0], variance)), backend_of(mean)
        spread = self(mean + variance[:, None] ** 0.5 * xp.constant(_SCORES))
        spread = ((spread - target.mean()[:, None]) ** 2).mean(1)
        return Forecast(target.mean(), Mixture.normal(target.mean(), spread + 1e-18), target)

    def _chances(self, mean: Array, variance: Array) -> Array:
        xp = backend_of(mean)
        std = (variance + self.variance)[..., None] ** 0.5
        below = xp.ndtr((self.cutpoints - mean[..., None]) / std)
        ends = xp.concatenate([0 * below[..., :1], below, 0 * below[..., :1] + 1], axis=-1)
        least = _LEAST_CHANCE / len(self.values)
        return least + (1 - _LEAST_CHANCE) * (ends[..., 1:] - ends[..., :-1])


@record("gp_class_link")
@dataclass(frozen=True, eq=False)
class ClassLink:
    """A regressed indicator p has the logit `power`·log p₊ + `slope`·p.

    p₊ is a softplus of this `width`. With `two` classes, the one output is the second's indicator.
    """

    power: float
    width: float
    slope: float
    two: bool

    @classmethod
    def of(cls, Y: np.ndarray, mean: np.ndarray, weight: np.ndarray) -> "ClassLink":
        """The likeliest, under a weak prior around reading p as the probability."""
        two, centre = Y.shape[1] == 1, np.array([1.0, -3.0, 0.0])

        def link(x: np.ndarray) -> "ClassLink":
            return cls(float(x[0]), float(np.exp(x[1])), float(x[2]), two)

        def loss(x: np.ndarray) -> float:
            logs = link(x)._logs(link(x)(mean))
            return ((x - centre) ** 2).sum() / 20 - weight @ (logs * indicators).sum(1)

        indicators = np.c_[1 - Y, Y] if two else Y
        return link(optimize.minimize(loss, centre, bounds=[(0, 5), (-5, 0), (0, 20)], tol=1e-6).x)

    def __call__(self, f: Array) -> Array:
        return self._logit(f) - self._logit(1 - f) if self.two else self._logit(f)

    def forecast(self, mean: Array, variance: Array) -> Forecast:
        """From the process's (n, outputs) mean and (n,) variance."""
        xp, outputs = backend_of(mean), mean.shape[1]
        scores = np.array([np.roll(_SCORES, 3 * k) for k in range(outputs)]).T[:, None]
        draws = self(mean + variance[:, None] ** 0.5 * xp.asarray(scores))
        target = Classes.of(*(xp.exp(self._logs(each)) for each in (self(mean), draws)))
        draws = draws[..., 0] if self.two else draws
        spread = ((draws - draws.mean(0)) ** 2).mean(0) + 1e-18
        return Forecast(draws.mean(0), Mixture.normal(draws.mean(0), spread), target)

    def _logit(self, p: Array) -> Array:
        positive = -self.width * log_sigmoid(-p / self.width)
        return self.power * backend_of(p).log(positive + _LEAST_CHANCE) + self.slope * p

    def _logs(self, logits: Array) -> Array:
        xp = backend_of(logits)
        logits = xp.concatenate([0 * logits, logits], axis=-1) if self.two else logits
        return logits - xp.logsumexp(logits, -1)[..., None]


Link = NormalLink | GradeLink | ClassLink
