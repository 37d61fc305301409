"""Warnings that keep a poor fit from passing for a good one, from any model's forecasts."""

import sys
import warnings
from dataclasses import dataclass, replace
from itertools import takewhile
from traceback import walk_stack

import numpy as np
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning

from tnframe.distributions import Classes, Distribution, Forecast
from tnframe.fitting.balance import as_new_rows
from tnframe.learners import LearntNothingWarning, Task
from tnframe.likelihoods import Likelihood
from tnframe.models import Described, Details, FittedModel
from tnframe.registry import name_of
from tnframe.tables import Rows
from tnframe.tables.pieces import PIECE_ROWS

_PROBE_ROWS = 1024
_MOST_ROWS = 16 * _PROBE_ROWS
_OTHER_ROWS = 8  # whose forecasts stand for a constant
_LEAST_LOG = -50.0
# Chance explains about this many rows' worth of a constant's error. Few rows get the benefit of it.
_CHANCE_SKILL, _MIN_SKILL = 8.0, 0.02


def diagnosed(model: FittedModel, task: Task, likelihood: Likelihood) -> FittedModel:
    """The model with its skill and its noise's variance, after any warning that it earns."""
    task = as_new_rows(task, model)
    probe, details = _Probe.of(model, task, _PROBE_ROWS), model.details()
    skill = details[0].skill
    if skill is None:
        skill = probe.skill(details[0])
        if skill < 5 * _MIN_SKILL and len(task.rows) > _PROBE_ROWS:  # a weak signal needs many rows
            probe = _Probe.of(model, task, _MOST_ROWS)
            skill = probe.skill(details[0])
    for own in details:
        _warn_if_unsettled(own, probe)
    by_chance = min(_MIN_SKILL, _CHANCE_SKILL / min(len(task.rows), _MOST_ROWS))
    if skill < by_chance and not task.functionals:
        warn(
            "The model learnt nothing: it predicts about as well as a constant. The columns may "
            "say nothing about the target, the rows may be too few, or the regularization too "
            "strong.",
            LearntNothingWarning,
        )
    noise = None if task.classes else probe.rows.average(probe.forecast.noise_variance())
    if task.functionals and task.target.std and probe.misfit() > task.target.std**2 / 2:
        warn(
            "The model takes most of y for noise, in favour of the functionals. If y is exact, try "
            "the default solver and features, or more features.",
            ConvergenceWarning,
        )
    name = None if details[0].likelihood else name_of(likelihood)
    return Described(model, (Details(skill=skill, noise_variance=noise, likelihood=name),))


def log_densities(
    target: Distribution, rows: Rows, classes: bool, least: float = _LEAST_LOG
) -> np.ndarray:
    """Of rows in memory, down to `least` from their median. A censored one has its side's."""
    y = rows.y.clip(0) if classes else rows.y
    with np.errstate(divide="ignore"):
        logs = target.logpdf(y)
        if (side := rows.facts.get("censored")) is not None:
            logs = np.where(side, np.log(np.where(side > 0, target.sf(y), target.cdf(y))), logs)
    return logs.clip(np.median(logs) + least)


@dataclass(frozen=True, eq=False)
class _Probe:
    """A model's `forecast` of some of its training `rows`."""

    model: FittedModel
    task: Task
    rows: Rows
    forecast: Forecast

    @classmethod
    def of(cls, model: FittedModel, task: Task, count: int) -> "_Probe":
        rows = _probe_rows(task, count)
        forecast = task.forecast(model, rows)
        if not np.isfinite(forecast.prediction).all():
            raise ValueError(
                "The solver diverged: the fitted function is not finite. "
                "Try more regularization, a lower learning rate, or dtype='float64'."
            )
        return cls(model, task, rows, forecast)

    def misfit(self) -> float:
        """The mean squared residual."""
        return self.rows.average((self.rows.y - self.forecast.prediction) ** 2)

    def leverages(self) -> np.ndarray:
        """The function's variance in units of the noise: each row's degrees of freedom."""
        target = self.forecast.target
        if isinstance(target, Classes):  # Σ_k Var(p_k) / p_k
            slopes = stats.norm.pdf(target.scores()) / target.scale.clip(0, 1)
            between = self.model.details()[0].group_variance  # which is noise, and spends nothing
            own = (target.variance - (0.0 if between is None else between.mean())).clip(0)
            variances = (slopes**2 * own).reshape(len(self.rows), -1)
            each = (variances / (target.probabilities() + 1e-300)).sum(1)
        else:
            each = self.forecast.function.var() / (self.forecast.noise_variance() + 1e-300)
        return each.clip(0, 1)

    def skill(self, details: Details) -> float:
        """About Cox and Snell's R² on new rows.

        As in Watanabe's criterion, a posterior's log density is lower there by its degrees of
        freedom. An optimiser also chooses its own directions, which costs it as much again.
        """
        if not np.ptp(self.rows.y):  # a constant is the right answer to a constant target
            return 1.0
        with np.errstate(all="ignore"):  # an exact fit may have no noise
            own = log_densities(self.forecast.target, self.rows, bool(self.task.classes))
            gain = self.rows.average(own - self._constant_logs())
        # A variance overstates the leverage of a close fit, which must not be taken for no fit.
        least = (details.degrees_of_freedom or 0) / self.task.total_weight
        each = self.leverages().clip(least)
        spent = self.rows.average(each / (1 + each)) * (2 if details.traces is None else 1)
        return float(-np.expm1(2 * min(spent - gain, 50)))

    def _constant_logs(self) -> np.ndarray:
        """Each target's log density under other rows' forecasts, at its own exposure."""
        rows, classes, rng = self.rows, bool(self.task.classes), self.task.rng("others")
        logs, weights = np.empty((2, _OTHER_ROWS, len(rows)))
        for k in range(_OTHER_ROWS):
            others = rng.permutation(len(rows))
            weights[k] = rows.weight[others]
            if "exposure" in rows.facts:
                forecast = self.task.forecast(self.model, replace(rows, X=rows.X[others]))
                logs[k] = log_densities(forecast.target, rows, classes)
            else:  # it is cheaper to move the targets
                moved = replace(rows, X=rows.X[:, :0])[np.argsort(others)]
                logs[k] = log_densities(self.forecast.target, moved, classes)[others]
        return special.logsumexp(logs, 0, weights / weights.sum(0))


def _warn_if_unsettled(details: Details, probe: _Probe) -> None:
    """Warn if a solver stopped early, or each row decides its own fitted value."""
    if details.converged is False:
        warn(
            f"The solver had not converged after {details.history.shape[1]} sweeps. "
            "Raise its sweeps, or fit again with warm_start=True.",
            ConvergenceWarning,
        )
    rows, forecast = probe.task.total_weight, probe.forecast
    has_room = not probe.task.classes and (details.coefficients or 0) >= rows
    if not has_room or probe.rows.average(probe.leverages()) < 0.8:
        return
    residuals = probe.rows.y - forecast.prediction
    error = probe.rows.average(residuals**2 / forecast.noise_variance())
    # The noise is corrected as if one row were left over, so the error is at least 1 / rows.
    if np.ptp(probe.rows.y) and error < max(0.2, 1.5 / rows):
        warn(
            f"With {details.coefficients:,} coefficients the model passes through all "
            f"{rows:,.0f} rows, so the noise is unknown and its intervals cannot "
            "be trusted. Lower the rank or size, regularize more, or use solver='gibbs' or "
            "uncertainty='conformal'.",
            ConvergenceWarning,
        )


def _probe_rows(task: Task, count: int) -> Rows:
    """Rows evenly spaced in the targets' order, so that a rare class or a tail gets its share."""
    rows = task.rows
    if len(rows) > PIECE_ROWS:
        rows = rows[np.sort(task.rng("probe").choice(len(rows), _MOST_ROWS, replace=False))]
    rows = rows.loaded().canonical()
    order, count = np.argsort(rows.y, kind="stable"), min(len(rows), count)
    middles = (np.arange(count) + 0.5) * len(order) / count
    return rows[np.sort(order[middles.astype(int)])]


def warn(message: str, category: type[Warning]) -> None:
    """At the line that called `fit`: the first outside tnframe."""
    frames = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    depth = sum(1 for _ in takewhile(lambda name: name.startswith("tnframe."), frames))
    warnings.warn(message, category, stacklevel=depth + 1)
