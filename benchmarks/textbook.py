"""CP-ALS as a textbook writes it: build the design C, then let BLAS form CᵀC on all cores."""

import numpy as np


class TextbookALS:
    """Takes (N, M) features and (M, R) factors. One buffer serves every design."""

    def __init__(self, bases, factors, y, regularization):
        self.bases, self.factors = bases, list(factors)
        self.y, self.regularization = y, regularization
        self.buffer = np.ones((len(y), *factors[0].shape))

    def sweep(self):
        """Update each factor once, and return the training error."""
        rows, size, rank = self.buffer.shape
        rights = [np.ones((rows, rank))]
        for z, factor in zip(self.bases[:0:-1], self.factors[:0:-1], strict=True):
            rights.append(rights[-1] * (z @ factor))
        left = np.ones((rows, rank))
        for d, z in enumerate(self.bases):
            np.multiply(z[:, :, None], (left * rights.pop())[:, None, :], out=self.buffer)
            design = self.buffer.reshape(rows, -1)
            gamma = np.prod([f.T @ f for p, f in enumerate(self.factors) if p != d], axis=0)
            penalty = self.regularization * np.kron(np.eye(size), gamma)
            w = np.linalg.solve(design.T @ design + rows * penalty, design.T @ self.y)
            self.factors[d] = w.reshape(size, rank)
            left = left * (z @ self.factors[d])
        return np.mean((self.y - left.sum(1)) ** 2)
