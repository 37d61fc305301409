"""The variance that each linearised or approximate part promises, from the full weight tensor."""

from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from tnframe.backend import to_numpy
from tnframe.engine import Problem
from tnframe.solvers import Solution, Variational
from tnframe.testing import dense
from tnframe.testing.dense_uncertainty import laplace, sandwich
from tnframe.uncertainty import Delta, Laplace, SingleCore, Unscented

_DRAWS = 400


@singledispatch
def dense_variance(
    part: Any, problem: Problem, solution: Solution, inflation: float
) -> np.ndarray | None:
    """f's variance at the problem's rows, or None for a part that has no formula.

    Give one for an approximate part of your own with ``@dense_variance.register``.

    Parameters
    ----------
    part : Uncertainty, or Solver with a posterior of its own
    problem : Problem
    solution : Solution
    inflation : float
        What the method multiplied the solution's noise variance by.
    """
    return None


@dense_variance.register
def _(part: Laplace, problem: Problem, solution: Solution, inflation: float) -> np.ndarray:
    return inflation * _linearized(problem, solution, _priors(solution))


@dense_variance.register
def _(part: Delta, problem: Problem, solution: Solution, inflation: float) -> np.ndarray:
    return inflation * _linearized(problem, solution, _priors(solution), sandwich)


@dense_variance.register
def _(part: Unscented, problem: Problem, solution: Solution, inflation: float) -> np.ndarray:
    each = [_linearized(problem, solution, {d: P}) for d, P in _priors(solution).items()]
    return inflation * np.sum(each, 0)


@dense_variance.register
def _(part: SingleCore, problem: Problem, solution: Solution, inflation: float) -> np.ndarray:
    index, usual = list(_priors(solution).items())[part.core]
    prior = np.eye(len(usual)) * inflation / part.prior_variance
    return inflation * _linearized(problem, solution, {index: prior})


@dense_variance.register
def _(part: Variational, problem: Problem, solution: Solution, inflation: float) -> np.ndarray:
    """Over networks whose cores are drawn, each by itself, from the mean field."""
    rng, cores = np.random.default_rng(0), []
    for mean, covariance in zip(*solution.posterior.moments, strict=True):
        drawn = rng.multivariate_normal(to_numpy(mean).ravel(), to_numpy(covariance), _DRAWS)
        cores.append(drawn.reshape(_DRAWS, *mean.shape))
    network, features = solution.state.network, dense.features(_bases(problem))
    each = (dense.weights(replace(network, cores=own)).ravel() for own in zip(*cores, strict=True))
    return np.var([features @ weights for weights in each], 0)


def _bases(problem: Problem) -> Sequence[np.ndarray]:
    return [to_numpy(basis) for basis in problem.bases(problem.rows)]


def _priors(solution: Solution) -> dict[int, np.ndarray]:
    """Each core's precision."""
    each = (np.kron(np.diag(to_numpy(p.by_feature)), to_numpy(p.by_bond)) for p in solution.priors)
    return dict(enumerate(each))


def _linearized(
    problem: Problem, solution: Solution, priors: dict[int, np.ndarray], formula: Any = laplace
) -> np.ndarray:
    """g·Σ·gᵀ over the cores that have `priors`, with the Fisher weights."""
    network, noise = solution.state.network, solution.state.noise
    rows, bases = problem.rows, _bases(problem)
    f = problem.backend.asarray(dense.predict(network, bases))
    seen = problem.observations(rows, problem.bases(rows), f)
    each = (replace(seen, function=k) for k in range(problem.functions))
    weights = [rows.weight * to_numpy(problem.likelihood.fisher_weight(r, noise)) for r in each]
    J = np.hstack([dense.design(network, bases, index) for index in priors])
    covariance = formula(J, np.concatenate(weights) / noise.variance, block_diag(*priors.values()))
    return ((J @ covariance) * J).sum(1)
