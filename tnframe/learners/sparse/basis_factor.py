"""A factor h = Zᵀw over a basis, given the rest of the model: its evidence, and a draw.

With the histograms (A, B) over the points and the prior w ~ N(0, S²), let I + S·Z·diag(A)·Zᵀ·S be
LLᵀ and u = L⁻¹·S·Z·B. The log evidence is ‖u‖² / 2 − log|L|, and a draw is S·L⁻ᵀ(u + ξ).
"""

import math

import numpy as np

from tnframe.backend.compiler import kernel
from tnframe.learners.sparse.points import POWERS, Bases
from tnframe.learners.sparse.priors import AMPLITUDES, PRIORS

# For each of the bins' processes, the step and the line: the power of about the same smoothness.
_POWER_OF = np.array([0, 1, 1, 2, 2, 3, 0, 3])
_SHAPES = len(POWERS)


@kernel
def moments(bases: Bases, number: int, sums: np.ndarray, points: int, out: np.ndarray) -> None:
    """The lower triangle of Z·diag(A)·Zᵀ, and Z·B in the row below it."""
    Z, size, weighted = bases.features[number], bases.sizes[number], np.empty(points)
    for i in range(size + 1):
        for b in range(points):
            weighted[b] = sums[0, b] * Z[i, b] if i < size else sums[1, b]
        for j in range(min(i + 1, size)):
            total = 0.0
            for b in range(points):
                total += weighted[b] * Z[j, b]
            out[i, j] = total


@kernel
def _factorize(
    gram: np.ndarray, stds: np.ndarray, scale: float, size: int, out: np.ndarray
) -> float:
    """The log evidence, from `moments` and S = scale·stds. `out` gets L, and u below it."""
    evidence = 0.0
    for i in range(size + 1):
        own = scale * stds[i] if i < size else 1.0
        for j in range(min(i + 1, size)):
            value = own * gram[i, j] * scale * stds[j]
            for k in range(j):
                value -= out[i, k] * out[j, k]
            out[i, j] = math.sqrt(1 + max(value, 0.0)) if i == j else value / out[j, j]
    for j in range(size):
        evidence += out[size, j] ** 2 / 2 - math.log(out[j, j])
    return evidence


@kernel
def add_basis_evidence(
    bases: Bases,
    number: int,
    precisions: np.ndarray,
    gram: np.ndarray,
    root: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each prior's log evidence to `out`."""
    for shape in range(_SHAPES):
        for amplitude in range(AMPLITUDES):
            stds, scale = bases.stds[number, shape], 1 / math.sqrt(precisions[amplitude])
            evidence = _factorize(gram, stds, scale, bases.sizes[number], root)
            for j in range(amplitude, PRIORS, AMPLITUDES):
                out[j] += evidence if _POWER_OF[j // AMPLITUDES] == shape else 0.0


@kernel
def draw_basis_factor(
    bases: Bases,
    number: int,
    prior: int,
    precisions: np.ndarray,
    gram: np.ndarray,
    root: np.ndarray,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    """Fill `out` with the factor's values at the points, and then its coefficients."""
    stds, size = bases.stds[number, _POWER_OF[prior // AMPLITUDES]], bases.sizes[number]
    scale, Z = 1 / math.sqrt(precisions[prior % AMPLITUDES]), bases.features[number]
    _factorize(gram, stds, scale, size, root)
    white, values = root[size], np.zeros(len(out) - size)
    for i in range(size - 1, -1, -1):
        white[i] += rng.standard_normal()
        for k in range(i + 1, size):
            white[i] -= root[k, i] * white[k]
        white[i] /= root[i, i]
        out[len(values) + i] = coefficient = scale * stds[i] * white[i]
        for b in range(len(values)):
            values[b] += coefficient * Z[i, b]
    for b in range(len(values)):
        out[b] = values[b]
