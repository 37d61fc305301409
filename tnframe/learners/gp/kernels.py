"""Stationary kernels of unit variance, and functions drawn from them."""

import math
from dataclasses import dataclass

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.records import record

FREQUENCIES = 192
# The root has no gradient at 0, where rounding also leaves a square of either sign.
_LEAST_SQUARE = 1e-18


def distances(a: Array, b: Array) -> Array:
    """Between the rows of two matrices, or of each pair in two stacks of them."""
    squares = (-2 * a) @ b.swapaxes(-1, -2)
    squares += (a * a).sum(-1)[..., None]
    squares += (b * b).sum(-1)[..., None, :]
    return backend_of(a).clip(squares, _LEAST_SQUARE, None) ** 0.5


@record("matern")
@dataclass(frozen=True)
class Matern:
    """The mixture of the Matérn kernels of smoothness 1/2, 3/2 and 5/2, in these `shares`."""

    shares: tuple[float, float, float]

    def __call__(self, distance: Array) -> Array:
        _, middle, smooth = self.shares
        polynomial = (smooth / 3 * distance + (middle + smooth)) * distance + 1
        return polynomial * backend_of(distance).exp(-distance)

    def between(self, a: Array, b: Array) -> Array:
        """Of the `distances`."""
        return self(distances(a, b))

    def frequencies(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """(`FREQUENCIES`, size), from its spectrum: Student's t with 1, 3 or 5 degrees."""
        degrees = rng.choice([1, 3, 5], (FREQUENCIES, 1), p=self.shares)
        return rng.standard_normal((FREQUENCIES, size)) / np.sqrt(rng.chisquare(degrees))


def waves(frequencies: Array, scores: Array, points: Array) -> Array:
    """Random Fourier features at the columns of `points`, with two rows of normal `scores`.

    Over frequencies and scores, their covariance is the kernel that has that spectrum. A cosine and
    a sine under those two weights are one shifted cosine.
    """
    xp, (a, b) = backend_of(points), to_numpy(scores)
    phases = frequencies @ points - xp.asarray(np.arctan2(b, a))[:, None]
    return xp.asarray(np.hypot(a, b) / math.sqrt(len(frequencies))) @ xp.cos(phases)
