"""Warnings that keep a poor fit from passing for a good one."""

import math
import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tnframe.backend import Array, to_numpy
from tnframe.engine import Problem
from tnframe.likelihoods import Noise, Observations
from tnframe.likelihoods.base import mean_variance
from tnframe.uncertainty import Predictor

_PROBE_ROWS = 1024
_MIN_GAIN = 0.02
# Some methods overstate the leverage of a close fit, which must not be taken for no fit.
_MAX_LEVERAGE = 0.5


class LearntNothingWarning(ConvergenceWarning):
    """The fitted function predicts new rows no better than a constant."""


def warn_if_poor(problem: Problem, predictor: Predictor) -> None:
    """Warn if the solver had not settled, or if the function is no better than a constant."""
    gain = _gain(problem, predictor)
    if not predictor.run.converged:
        warnings.warn(
            f"The solver had not converged after {predictor.run.history.shape[1]} sweeps. "
            "Raise its sweeps, or fit again with warm_start=True.",
            ConvergenceWarning,
            stacklevel=3,
        )
    if gain < _MIN_GAIN:
        warnings.warn(
            "The model learnt nothing: it predicts about as well as a constant. The columns may "
            "say nothing about the target, the rows may be too few, or the regularization too "
            "strong.",
            LearntNothingWarning,
            stacklevel=3,
        )


def _gain(problem: Problem, predictor: Predictor) -> float:
    """The share of a constant's deviance that the fit would explain on new rows.

    This is generalised cross-validation: the training deviance over (1 − h)², where the leverage h
    is the function's variance in units of the noise. A network also chooses its own directions,
    which that does not count: on pure noise it gains up to about h more, which is taken off.
    """
    # Spread over the targets' order, so that a rare class or a tail gets its share.
    order, count = np.argsort(problem.rows.y, kind="stable"), min(len(problem.rows), _PROBE_ROWS)
    rows = problem.rows[order[np.linspace(0, len(order) - 1, count).round().astype(int)]]
    xp, likelihood, bases = problem.backend, problem.likelihood, problem.bases(rows)
    fitted, variance = predictor.posterior.moments(bases)
    if not np.isfinite(to_numpy(fitted)).all():
        raise ValueError(
            "The solver diverged: the fitted function is not finite. "
            "Try more regularization, a lower learning rate, or dtype='float64'."
        )
    if not np.ptp(rows.y):
        return math.inf
    seen = Observations(xp.asarray(rows.y), fitted, xp.asarray(rows.weight), problem.modes, bases)
    noise = Noise(mean_variance(predictor.noises), predictor.noises[-1].coefficients)

    def average(values: Array) -> float:
        return float(np.average(to_numpy(values), weights=rows.weight))

    leverage = average(variance * likelihood.fisher_weight(seen, noise)) / noise.variance
    leverage = min(leverage, _MAX_LEVERAGE)
    error = average(likelihood.deviance(seen, noise)) / (1 - leverage) ** 2
    constant = replace(seen, f=0 * fitted + average(fitted))
    return 1 - error / average(likelihood.deviance(constant, noise)) - leverage
