"""A linear regression with normal noise, whose posterior is known in closed form.

With one column, a network is such a regression on that column's features Z. The rows outweigh any
reasonable prior, so the coefficients are N((ZZᵀ)⁻¹Zy, s²(ZZᵀ)⁻¹), with s² the residual variance.
"""

import numpy as np
from numpy.polynomial.legendre import legval

from tnframe.engine import Problem
from tnframe.tables import Rows
from tnframe.testing.expect import require
from tnframe.uncertainty import Posterior

NOISE = 0.3
SIZE = 8
"""The number of Legendre polynomials to fit."""


def linear_rows() -> Rows:
    """400 rows of a polynomial, none of whose coefficients a prior could take for zero."""
    rng = np.random.default_rng(0)
    x, coefficients = rng.uniform(size=400), 0.35 * np.sqrt(2 * np.arange(SIZE) + 1)
    f = legval(2 * x - 1, coefficients * rng.choice([-1, 1], SIZE))
    return Rows(x[:, None], f + NOISE * rng.standard_normal(len(x)), np.ones(len(x)))


def check_posterior(posterior: Posterior, problem: Problem, subject: str) -> None:
    """`check_moments` of a posterior at the problem's rows."""
    bases = problem.bases(problem.rows)
    check_moments(*posterior.moments(bases), posterior.covariance(bases), problem, subject)


def check_moments(
    mean: np.ndarray, variance: np.ndarray, covariance: np.ndarray, problem: Problem, subject: str
) -> None:
    """Compare those at the problem's rows with the exact ones, in units that make these 0 and I."""
    (Z,), y = problem.bases(problem.rows), problem.rows.y
    directions = np.linalg.qr(Z.T).Q
    exact = directions @ (y @ directions)
    noise_variance = ((y - exact) ** 2).sum() / (len(y) - len(Z))
    offset = (np.sum((mean - exact) ** 2) / len(Z) / noise_variance) ** 0.5
    require(offset < 1, f"{subject}: the mean is {offset:.1f} deviations from the exact one")
    ratios = (directions.T @ covariance @ directions).diagonal() / noise_variance
    averages = {"variance": variance.sum() / len(Z) / noise_variance, "covariance": ratios.mean()}
    for name, ratio in averages.items():
        require(0.65 < ratio < 1.5, f"{subject}: the {name} is {ratio:.2g} times the exact one")
    require(
        ratios.min() > 0.1 and ratios.max() < 4,
        f"{subject}: by direction, it is {ratios.min():.2g} to {ratios.max():.2g} times the exact",
    )
