"""Amounts that are often zero."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from tnframe.backend import Array, backend_of
from tnframe.distributions import Exp, Mixture, Transform, WithZeros
from tnframe.features import Column
from tnframe.likelihoods.amounts import Gamma, LogNormal
from tnframe.likelihoods.base import (
    Level,
    Likelihood,
    NewRows,
    Noise,
    Observations,
    RowSums,
    Working,
)
from tnframe.likelihoods.softmax import Softmax, log_sigmoid
from tnframe.tables.facts import NOT_NEGATIVE
from tnframe.tables.targets import Targets

_AMOUNTS = {"gamma": Gamma(), "lognormal": LogNormal()}
_OCCURRENCE = Softmax()
_ODDS_SPREAD = 3.0
_NO_WEIGHT = 1e-12  # of a zero, for the amount


class Hurdle(Likelihood):
    """Zero, or else a positive amount: one function for its log odds, and one for its logarithm.

    An `exposure` multiplies the odds, and the amount by what then makes the mean proportional: so
    it makes a rare event likelier, and a sure one larger. A drawn function is the logarithm of the
    chance times the amount.

    Parameters
    ----------
    amount : {"gamma", "lognormal"}, default "gamma"
    """

    inverse_link = Exp()
    domain = NOT_NEGATIVE
    usual_exposure_ = 1.0  # at which the second function is the amount's own

    def __init__(self, amount: str = "gamma") -> None:
        self.amount = amount

    def check_settings(self) -> None:
        if self.amount not in tuple(_AMOUNTS):
            raise ValueError(f"Hurdle's amount must be in {list(_AMOUNTS)}; got {self.amount!r}.")

    def count_functions(self, classes: int) -> int:
        return 2

    def prepare(self, target: Column, targets: Targets, exposure: float) -> None:
        self.usual_exposure_ = exposure

    def exposed(self, f: Mixture, exposure: Array) -> Mixture:
        xp, usual = backend_of(exposure), self.usual_exposure_
        own, usually = (Likelihood.exposed(self, f, e) for e in (exposure, 0 * exposure + usual))
        larger = xp.log(exposure / usual) + _log_chance(usually) - _log_chance(own)
        return own.plus_normal(xp.stack([0 * larger, larger], 1), 0.0)

    def prior_levels(self, target: Column) -> list[Level]:
        positive = target.values > 0
        if not positive.any():
            raise ValueError("Every target is zero, so a hurdle model has no amount to learn.")
        chance = (target.weights[positive].sum() + 0.5) / (target.weights.sum() + 1)
        amounts = Column.of(target.values[positive], target.weights[positive])
        odds = Level(float(special.logit(chance)), _ODDS_SPREAD)
        return [odds, *self._amount.prior_levels(amounts)]

    def mean_link(self, noises: Sequence[Noise]) -> Transform | None:
        return self._amount.mean_link(noises)

    def mean_shifts(self, noises: Sequence[Noise]) -> np.ndarray:
        return np.array([[0.0, 0.0], [1.0, 0.0]])

    def link_value(self, f: Array) -> Array:
        usual = math.log(self.usual_exposure_)
        return log_sigmoid(f[0] + usual) + f[1] - usual

    def link_distribution(self, f: Mixture) -> Mixture:
        """Normal, and such that its exponential has the right mean."""
        log_chance, mean, variance = _log_chance(f), f.mean(), f.var()
        added = (1 - backend_of(mean).exp(log_chance)) ** 2 * variance[:, 0]
        return Mixture.normal(log_chance + mean[:, 1] - added / 2, variance[:, 1] + added)

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        amount = self._amount.log_density(self._amounts(rows), noise)
        return _OCCURRENCE.log_density(_signs(rows), noise) + (rows.y > 0) * amount

    def deviance(self, rows: Observations, noise: Noise) -> Array:
        amount = self._amount.deviance(self._amounts(rows), noise)
        return _OCCURRENCE.deviance(_signs(rows), noise) + (rows.y > 0) * amount

    def working(self, rows: Observations, noise: Noise) -> Working:
        if not rows.function:
            working = _OCCURRENCE.working(_signs(rows), noise)
            return Working(working.target, working.weight * noise.variance)
        xp, amounts, seen = backend_of(rows.f), self._amounts(rows), rows.y > 0
        working = self._amount.working(amounts, noise)
        target = working.target - (amounts.f - rows.f[1])
        return Working(
            xp.where(seen, target, rows.f[1]), xp.where(seen, working.weight, _NO_WEIGHT)
        )

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        if not rows.function:
            return _OCCURRENCE.fisher_weight(_signs(rows), noise) * noise.variance
        return backend_of(rows.f).exp(log_sigmoid(rows.f[0]))

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        def positive(rows: Observations) -> Observations:
            return replace(self._amounts(rows), sample_weight=rows.sample_weight * (rows.y > 0))

        return self._amount.update(table.of(positive), noise, rng)

    def predictive_distribution(self, rows: NewRows) -> WithZeros:
        f = Mixture.normal(rows.f.mean()[:, 1], rows.f.var()[:, 1])
        amount = replace(rows, f=f).distribution(self._amount)
        return WithZeros(backend_of(f.means).exp(_log_chance(rows.f)), amount)

    def _amounts(self, rows: Observations) -> Observations:
        xp, (odds, f) = backend_of(rows.f), rows.f
        if "exposure" in rows.facts:
            logs = xp.log(rows.facts["exposure"] / self.usual_exposure_)
            f = f + logs + log_sigmoid(odds - logs) - log_sigmoid(odds)
        return replace(rows, y=xp.where(rows.y > 0, rows.y, 1.0), f=f)

    @property
    def _amount(self) -> Likelihood:
        return _AMOUNTS[self.amount]


def _signs(rows: Observations) -> Observations:
    return replace(rows, y=2 * backend_of(rows.f).asarray(rows.y > 0) - 1, f=rows.f[0])


def _log_chance(f: Mixture) -> Array:
    """Of a positive amount, averaged over normal log odds by MacKay's approximation."""
    return log_sigmoid(f.mean()[:, 0] / (1 + math.pi / 8 * f.var()[:, 0]) ** 0.5)
