"""Warnings that keep a poor fit from passing for a good one."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tnframe.backend import Array, to_numpy
from tnframe.engine import Problem, Rows, Run
from tnframe.likelihoods import Noise
from tnframe.likelihoods.base import mean_variance
from tnframe.tables.pieces import PIECE_ROWS, loaded
from tnframe.uncertainty import Posterior

_PROBE_ROWS = 1024
_CANDIDATES = 16 * _PROBE_ROWS
_MIN_GAIN = 0.02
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

    @property
    def interpolates(self) -> bool:
        """Whether each row decides its own fitted value, and so leaves next to no residual."""
        return self.leverage > 0.8 and self.error < 0.2


def warn_if_poor(
    problem: Problem, posterior: Posterior, noises: Sequence[Noise], run: Run | None = None
) -> None:
    """Warn if a solver's `run` had not settled, or a fit learnt nothing or met every row."""
    probe = _probe(problem, posterior, noises)
    # A sampler averages over the noise, and a stated noise needs no residuals.
    needs_residuals = problem.likelihood.learns_variance and not (run and run.sampled)
    if run and not run.converged:
        warnings.warn(
            f"The solver had not converged after {run.history.shape[1]} sweeps. "
            "Raise its sweeps, or fit again with warm_start=True.",
            ConvergenceWarning,
            stacklevel=5,
        )
    warn_if_useless(probe.gain, stacklevel=6)
    if needs_residuals and probe.interpolates and problem.n_parameters >= problem.total_weight:
        warnings.warn(
            f"With {problem.n_parameters:,} coefficients the model passes through all "
            f"{problem.total_weight:,.0f} rows, so the noise is unknown and its intervals cannot "
            "be trusted. Lower the rank or size, regularize more, or use solver='gibbs' or "
            "uncertainty='conformal'.",
            ConvergenceWarning,
            stacklevel=5,
        )


def warn_if_useless(gain: float, stacklevel: int = 5) -> None:
    """Warn if a fit explains next to none of a constant's error on new rows."""
    if gain < _MIN_GAIN:
        warnings.warn(
            "The model learnt nothing: it predicts about as well as a constant. The columns may "
            "say nothing about the target, the rows may be too few, or the regularization too "
            "strong.",
            LearntNothingWarning,
            stacklevel=stacklevel,
        )


def _probe_rows(problem: Problem) -> Rows:
    """Rows spread over the targets' order, so that a rare class or a tail gets its share."""
    rows = problem.rows
    if len(rows) > PIECE_ROWS:
        rows = rows[np.sort(problem.rng("probe").choice(len(rows), _CANDIDATES, replace=False))]
    order, count = np.argsort(loaded(rows.y), kind="stable"), min(len(rows), _PROBE_ROWS)
    return rows[np.sort(order[np.linspace(0, len(order) - 1, count).round().astype(int)])].loaded()


def _probe(problem: Problem, posterior: Posterior, noises: Sequence[Noise]) -> _Probe:
    rows = _probe_rows(problem)
    likelihood, bases = problem.likelihood, problem.bases(rows)
    fitted, variance = posterior.moments(bases)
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
        return float(np.average(to_numpy(values), weights=rows.weight))

    constant = replace(seen, f=0 * fitted + average(seen.f))
    return _Probe(
        average(likelihood.deviance(seen, noise)),
        average(likelihood.deviance(constant, noise)),
        average(variance * likelihood.fisher_weight(seen, noise)) / noise.variance,
    )
