"""Dense references for the uncertainty methods, on the full weight tensor. For tiny networks only.

Everything is NumPy, in units of the scaled target. A `design` is a `dense.jacobian` or one core's.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from tnframe.decompositions import Network
from tnframe.testing import dense


def norm_precision(network: Network, strength: float) -> np.ndarray:
    """strength × blockdiag(I ⊗ Γ_d).

    Parameters
    ----------
    network : Network
    strength : float
        That of ALS's prior precision is Nλ/σ².

    Returns
    -------
    array of shape (P, P)
    """
    lifts = (dense.embedding(network, index) for index in range(network.n_modes))
    return strength * block_diag(*(lift.T @ lift for lift in lifts))


def laplace(design: np.ndarray, weight: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The cores' covariance A⁻¹, with A = JᵀWJ + precision.

    Parameters
    ----------
    design : array of shape (n, P)
        J.
    weight : array of shape (n,)
        The diagonal of W, which includes 1/σ².
    precision : array of shape (P, P)

    Returns
    -------
    array of shape (P, P)
    """
    matrix = (design.T * weight) @ design + precision
    # A column that is switched off has a precision beside which all else would count as zero.
    scales = np.where(matrix.diagonal() > 0, matrix.diagonal(), 1.0) ** -0.5
    scales = np.outer(scales, scales)
    return scales * np.linalg.pinv(scales * matrix, rcond=1e-14, hermitian=True)


def sandwich(design: np.ndarray, weight: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The cores' covariance A⁻¹·JᵀWJ·A⁻¹ under the delta method. The arguments are as in `laplace`.

    Returns
    -------
    array of shape (P, P)
    """
    bread = laplace(design, weight, precision)
    return bread @ (design.T * weight) @ design @ bread


def unscented_transform(
    network: Network,
    covariances: Sequence[np.ndarray],
    alpha: float = 1.0,
    beta: float = 2.0,
    kappa: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of vec W for independent normal cores: Smeenk's Algorithm 4.

    Parameters
    ----------
    network : Network
        Its cores are the means.
    covariances : sequence of array
        One for each mode's core.
    alpha, beta, kappa : float, default 1, 2 and 0
        The transform's constants.

    Returns
    -------
    mean, covariance : array
    """
    mean = np.concatenate([core.ravel() for core in network.cores[:-1]])
    count = len(mean)
    tau = alpha**2 * (count + kappa) - count
    steps = np.sqrt(count + tau) * np.linalg.cholesky(block_diag(*covariances)).T
    points = [mean, *(mean + steps), *(mean - steps)]
    moved = np.array([dense.weights(network.with_vector(point)).ravel() for point in points])
    for_mean = np.r_[tau, np.full(2 * count, 0.5)] / (count + tau)
    for_covariance = np.r_[for_mean[0] + 1 - alpha**2 + beta, for_mean[1:]]
    center = for_mean @ moved
    return center, ((moved - center).T * for_covariance) @ (moved - center)
