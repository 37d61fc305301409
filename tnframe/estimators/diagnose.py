"""Warnings that keep a poor fit from passing for a good one."""

import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tnframe.backend import to_numpy
from tnframe.engine import Problem
from tnframe.likelihoods.base import mean_variance
from tnframe.uncertainty import Predictor

_PROBE_ROWS = 512
_MIN_SIGNAL = 0.02


class LearntNothingWarning(ConvergenceWarning):
    """The fitted function is about constant."""


def warn_if_poor(problem: Problem, predictor: Predictor) -> None:
    """Warn if the solver had not settled, or if the function barely varies against the noise."""
    rows = problem.rows[:: math.ceil(len(problem.rows) / _PROBE_ROWS)]
    fitted = to_numpy(predictor.posterior.mean(problem.bases(rows)))
    if not np.isfinite(fitted).all():
        raise ValueError(
            "The solver diverged: the fitted function is not finite. "
            "Try more regularization, a lower learning rate, or dtype='float64'."
        )
    if not predictor.run.converged:
        warnings.warn(
            f"The solver had not converged after {predictor.run.history.shape[1]} sweeps. "
            "Raise its sweeps, or fit again with warm_start=True.",
            ConvergenceWarning,
            stacklevel=3,
        )
    noise = min(mean_variance(predictor.noises), 1.0)
    if rows.y.var() > 0 and fitted.var() < _MIN_SIGNAL * noise:
        warnings.warn(
            "The model learnt nothing: its predictions are about constant. The columns may say "
            "nothing about the target, the rows may be too few, or the regularization too strong.",
            LearntNothingWarning,
            stacklevel=3,
        )
