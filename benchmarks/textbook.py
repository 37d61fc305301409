"""CP-ALS and a Gibbs sweep as a textbook writes them: build the design C, then BLAS for CᵀC."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve


def als_sweep(bases, cores, y, regularization):
    """One sweep over (M, R) factors, in place, with (N, M) features. Returns the objective."""
    rows, (size, rank) = len(y), cores[0].shape
    projections = [z @ core for z, core in zip(bases, cores, strict=True)]
    rights = [np.ones((rows, rank))]
    for projection in projections[:0:-1]:
        rights.append(rights[-1] * projection)
    left = np.ones((rows, rank))
    for d, z in enumerate(bases):
        design = (z[:, :, None] * (left * rights.pop())[:, None, :]).reshape(rows, -1)
        gamma = np.prod([core.T @ core for p, core in enumerate(cores) if p != d], axis=0)
        penalty = regularization * np.kron(np.eye(size), gamma)
        w = cho_solve(cho_factor(design.T @ design + rows * penalty), design.T @ y)
        cores[d] = w.reshape(size, rank)
        if d < len(cores) - 1:
            cores[d] /= np.linalg.norm(cores[d], axis=0)
        left = left * (z @ cores[d])
    return np.mean((y - left.sum(1)) ** 2) + w @ penalty @ w
