"""Warnings that keep a poor fit from passing for a good one."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tnframe.backend import Array, to_numpy
from tnframe.engine import Problem, Rows, Run
from tnframe.engine.functions import flat_fisher_weight
from tnframe.learners.task import Task
from tnframe.likelihoods import Noise
from tnframe.likelihoods.base import mean_variance
from tnframe.models import FittedModel
from tnframe.tables.pieces import PIECE_ROWS, loaded
from tnframe.uncertainty import Posterior

_PROBE_ROWS = 1024
_MOST_ROWS = 16 * _PROBE_ROWS
# Chance explains about this many rows' worth of a constant's error. Few rows get the benefit of it.
_CHANCE_SKILL, _MIN_SKILL = 8.0, 0.02
_MAX_BIAS = 0.03
# Some methods overstate the leverage of a close fit, which must not be taken for no fit.
_MAX_LEVERAGE = 0.5


class LearntNothingWarning(ConvergenceWarning):
    """The fitted function predicts new rows no better than a constant."""


@dataclass(frozen=True)
class _Probe:
    """Means over training rows: the deviance of the fit and of a constant, and the `leverage`.

    The leverage h is the function's variance in units of the noise.
    """

    error: float
    constant_error: float
    leverage: float

    @property
    def gain(self) -> float:
        """The share of a constant's deviance that the fit would explain on new rows.

        This is generalised cross-validation, error / (1 − h)². A network also chooses its own
        directions, which that does not count: on pure noise it gains up to about h more.
        """
        leverage = min(self.leverage, _MAX_LEVERAGE)
        return 1 - self.error / (1 - leverage) ** 2 / self.constant_error - leverage

    def interpolates(self, rows: float) -> bool:
        """Whether each row decides its own fitted value, and so leaves next to no residual."""
        # The noise is corrected as if one row were left over, so the error is at least 1 / rows.
        return self.leverage > 0.8 and self.error < max(0.2, 1.5 / rows)


def warn_if_poor(
    problem: Problem, posterior: Posterior, noises: Sequence[Noise], run: Run | None = None
) -> float:
    """Warn if a solver's `run` had not settled, or a fit met every row. Returns its skill."""
    probe = _probe(problem, posterior, noises)
    # A sampler averages over the noise, and a stated noise needs no residuals.
    needs_residuals = problem.likelihood.learns_variance and not (run and run.sampled)
    if run and not run.converged:
        warnings.warn(
            f"The solver had not converged after {run.history.shape[1]} sweeps. "
            "Raise its sweeps, or fit again with warm_start=True.",
            ConvergenceWarning,
            stacklevel=6,
        )
    rows = problem.total_weight
    if needs_residuals and probe.interpolates(rows) and problem.n_parameters >= rows:
        warnings.warn(
            f"With {problem.n_parameters:,} coefficients the model passes through all "
            f"{rows:,.0f} rows, so the noise is unknown and its intervals cannot "
            "be trusted. Lower the rank or size, regularize more, or use solver='gibbs' or "
            "uncertainty='conformal'.",
            ConvergenceWarning,
            stacklevel=6,
        )
    if run and not run.sampled:
        # Under a penalty, a sampling variance understates the leverage. The noise's correction by
        # N / (N − degrees of freedom) does not.
        spent = 1 - run.ends[-1].noise.variance / noises[-1].variance
        probe = replace(probe, leverage=max(probe.leverage, spent))
    return probe.gain


def warn_if_useless(task: Task, model: FittedModel) -> None:
    """Warn if an output's skill is within chance of none, or for classes if every class's is."""
    skills = [each.skill for each in model.details() if each.skill is not None]
    least = min(_MIN_SKILL, _CHANCE_SKILL / min(len(task.rows), _MOST_ROWS))
    if skills and (max if task.classes else min)(skills) < least:
        warnings.warn(
            "The model learnt nothing: it predicts about as well as a constant. The columns may "
            "say nothing about the target, the rows may be too few, or the regularization too "
            "strong.",
            LearntNothingWarning,
            stacklevel=5,
        )


def warn_if_biased(task: Task, model: FittedModel) -> None:
    """Warn if the predictions of an amount, which is never negative, miss its total."""
    if task.classes or task.target.values[0] < 0 or not task.target.mean:
        return
    rows = _probe_rows(task, _MOST_ROWS // 4)
    ratios = task.predict(model, rows.X) / task.target.mean
    ratio = np.average(ratios, weights=rows.weight)
    error = ratios.std() * math.sqrt(1 / len(rows) - 1 / len(task.rows))
    if abs(ratio - 1) > _MAX_BIAS + 2 * error:
        warnings.warn(
            f"The predictions add up to {ratio:.0%} of the targets' total. A likelihood that "
            "discounts noisy rows biases the mean of a skewed target. Where totals matter, use "
            "an estimator with likelihood='gaussian'.",
            stacklevel=5,
        )


def _probe_rows(owner: Problem | Task, count: int) -> Rows:
    """Rows evenly spaced in the targets' order, so that a rare class or a tail gets its share."""
    rows = owner.rows
    if len(rows) > PIECE_ROWS:
        rows = rows[np.sort(owner.rng("probe").choice(len(rows), _MOST_ROWS, replace=False))]
    order, count = np.argsort(loaded(rows.y), kind="stable"), min(len(rows), count)
    middles = (np.arange(count) + 0.5) * len(order) / count
    return rows[np.sort(order[middles.astype(int)])].loaded()


def _probe(problem: Problem, posterior: Posterior, noises: Sequence[Noise]) -> _Probe:
    """A weak signal shows only in many rows, which are taken if the first few are inconclusive."""
    probe = _probe_at(problem, posterior, noises, _probe_rows(problem, _PROBE_ROWS))
    if probe.gain < 5 * _MIN_SKILL and len(problem.rows) > _PROBE_ROWS:
        return _probe_at(problem, posterior, noises, _probe_rows(problem, _MOST_ROWS))
    return probe


def _probe_at(
    problem: Problem, posterior: Posterior, noises: Sequence[Noise], rows: Rows
) -> _Probe:
    likelihood, bases = problem.likelihood, problem.bases(rows)
    starts = range(0, bases[0].shape[1], _PROBE_ROWS)
    tiles = [posterior.moments([z[:, at : at + _PROBE_ROWS] for z in bases]) for at in starts]
    fitted, variance = map(problem.backend.concatenate, zip(*tiles, strict=True))
    if not np.isfinite(to_numpy(fitted)).all():
        raise ValueError(
            "The solver diverged: the fitted function is not finite. "
            "Try more regularization, a lower learning rate, or dtype='float64'."
        )
    if not np.ptp(rows.y):  # a constant is the right answer to a constant target
        return _Probe(0.0, math.inf, 0.0)
    seen = problem.observations(rows, bases, fitted)
    noise = Noise(mean_variance(noises), noises[-1].coefficients)

    def average(values: Array) -> float:
        by_function = to_numpy(values).reshape(-1, len(rows))
        return float(np.average(by_function, 1, rows.weight).mean())

    means = [0 * each + average(each) for each in fitted.reshape(-1, len(rows))]
    constant = problem.observations(rows, bases, problem.backend.concatenate(means))
    return _Probe(
        average(likelihood.deviance(seen, noise)),
        average(likelihood.deviance(constant, noise)),
        average(variance * flat_fisher_weight(likelihood, seen, noise)) / noise.variance,
    )
