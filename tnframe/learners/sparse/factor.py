"""One factor given the rest of the model: its evidence under every prior, and a draw.

The rows enter through two histograms, ``sums`` = (A, B), as exp(Bᵀh − hᵀ diag(A) h / 2). With a
prior precision Q, the log evidence is (Bᵀ(Q + diag A)⁻¹B + log|Q| − log|Q + diag A|) / 2. The first
`ordered` of the `size` bins follow a process, and the rest are independent.

A cycle's process is also given that its ends differ by one step: vᵀh ~ N(0, s²), for v = e₁ − eₙ.
"""

import math

import numpy as np

from tnframe.backend.compiler import kernel
from tnframe.learners.sparse.priors import (
    AMPLITUDES,
    BAND_ROWS,
    BANDED,
    CYCLE,
    LINES,
    MARGINS,
    PRIORS,
    WIDTHS,
    Priors,
)

# The recursion's state under all banded priors. One array and constant offsets let it vectorise.
_INVERSE1, _INVERSE2, _Z1, _Z2, _L1, _L2, _FIT, _RATIO = range(0, 8 * BANDED, BANDED)
_V1, _V2, _VV, _VB, _STATE = range(8 * BANDED, 13 * BANDED, BANDED)
NEGLIGIBLE = 20.0
"""A choice whose log weight is this far below the best is never made."""


@kernel
def choose(weights: np.ndarray, count: int, rng: np.random.Generator) -> int:
    """One of the first `count` positions, in proportion to its weight."""
    total = 0.0
    for i in range(count):
        total += weights[i]
    left = total * rng.random()
    for i in range(count - 1):
        left -= weights[i]
        if left < 0:
            return i
    return count - 1


@kernel
def _band_row(i: int, ordered: int) -> int:
    return i if i < 2 else max(2, BAND_ROWS - (ordered - i))


@kernel
def _banded_evidence(
    priors: Priors, axis: int, sums: np.ndarray, ordered: int, out: np.ndarray
) -> None:
    """Twice the log evidence, less the prior's log-determinant, from Q + diag A = LDLᵀ."""
    state, bands, cyclic = np.zeros(_STATE), priors.bands[axis], priors.shapes[axis] == CYCLE
    for j in range(BANDED):
        state[_RATIO + j] = 1.0
    for i in range(ordered):
        row, a, b = _band_row(i, ordered), sums[0, i], sums[1, i]
        for j in range(BANDED):
            q2 = bands[row, 2 * BANDED + j]
            q1 = bands[row, BANDED + j] - q2 * state[_L1 + j]
            l1, l2 = q1 * state[_INVERSE1 + j], q2 * state[_INVERSE2 + j]
            inverse = 1 / (bands[row, j] + a - l1 * q1 - l2 * q2)
            z = b - l1 * state[_Z1 + j] - l2 * state[_Z2 + j]
            state[_FIT + j] += z * z * inverse
            state[_RATIO + j] *= inverse * bands[2, j]
            state[_INVERSE2 + j], state[_INVERSE1 + j] = state[_INVERSE1 + j], inverse
            state[_Z2 + j], state[_Z1 + j], state[_L1 + j] = state[_Z1 + j], z, l1
            state[_L2 + j] = l2
        end = 1.0 * (i == 0) - (i == ordered - 1)
        for j in range(BANDED if cyclic else 0):
            v = end - state[_L1 + j] * state[_V1 + j] - state[_L2 + j] * state[_V2 + j]
            state[_VV + j] += v * v * state[_INVERSE1 + j]
            state[_VB + j] += v * state[_Z1 + j] * state[_INVERSE1 + j]
            state[_V2 + j], state[_V1 + j] = state[_V1 + j], v
        # The determinant is a running product, because logarithms would cost more than all else.
        if i % 8 == 7:
            for j in range(BANDED):
                if not 1e-50 < state[_RATIO + j] < 1e50:
                    state[_FIT + j] += math.log(state[_RATIO + j])
                    state[_RATIO + j] = 1.0
    for j in range(BANDED):
        out[j] = state[_FIT + j] + math.log(state[_RATIO + j])
        if cyclic:
            step, apart = priors.closures[axis, 0, j], priors.closures[axis, 1, j]
            left = step + state[_VV + j]
            out[j] += math.log((step + apart) / left) - state[_VB + j] ** 2 / left


@kernel
def _independent_evidence(precision: float, sums: np.ndarray, start: int, stop: int) -> float:
    fit, ratio = 0.0, 1.0
    for i in range(start, stop):
        inverse = 1 / (precision + sums[0, i])
        fit += sums[1, i] ** 2 * inverse
        ratio *= precision * inverse
        if ratio < 1e-200:
            fit, ratio = fit + math.log(ratio), 1.0
    return (fit + math.log(ratio)) / 2


@kernel
def _split_evidence(
    precision: float, sums: np.ndarray, filled: np.ndarray, width: int, work: np.ndarray
) -> float:
    """The log evidence of two levels. ``work[0, i]`` is left with that of a split after bin i.

    The first level is that of the `width` bins of a cycle that end there, or for 0 of all so far.
    A step lies between bins with rows: beyond them, it would cost nothing and only blur forecasts.
    """
    total_a = total_b = a = b = 0.0
    count, best, total = len(filled), -math.inf, 0.0
    first, last = (0, count) if width else (count, 0)
    for i in range(count):
        total_a, total_b = total_a + sums[0, i], total_b + sums[1, i]
        if i >= count - width:
            a, b = a + sums[0, i], b + sums[1, i]
        if filled[i]:
            first, last = min(first, i), max(last, i)
    for i in range(count):
        a, b = a + sums[0, i], b + sums[1, i]
        if width:
            leaving = i - width + count * (i < width)
            a, b = max(a - sums[0, leaving], 0.0), b - sums[1, leaving]
        left, right = precision + a, precision + max(total_a - a, 0.0)
        work[0, i] = (first <= i < last) / (left * right)
        work[1, i] = (b * b * right + (total_b - b) ** 2 * left) * work[0, i] / 2
        best = max(best, work[1, i])
    for i in range(count):
        loss = best - work[1, i]
        work[0, i] = math.sqrt(work[0, i]) * math.exp(-loss) if loss < NEGLIGIBLE else 0.0
        total += work[0, i]
    return best + math.log(precision * total / (last - first))


@kernel
def _step_evidence(
    precision: float, sums: np.ndarray, ordered: int, priors: Priors, axis: int, work: np.ndarray
) -> float:
    """On a cycle it is the mean over the `WIDTHS`, and ``work[2]`` is left with their weights."""
    filled = priors.filled[axis, :ordered]
    if priors.shapes[axis] != CYCLE:
        return _split_evidence(precision, sums, filled, np.int64(0), work)
    count, best, total = 0, -math.inf, 0.0
    for number, width in enumerate(WIDTHS):
        work[2, number] = -math.inf
        if 2 * width <= ordered:
            work[2, number] = _split_evidence(precision, sums, filled, width, work)
            count, best = count + 1, max(best, work[2, number])
    for number in range(len(WIDTHS)):
        work[2, number] = math.exp(work[2, number] - best)
        total += work[2, number]
    return best + math.log(total / count)


@kernel
def _line_sums(line: np.ndarray, sums: np.ndarray, ordered: int) -> tuple[float, ...]:
    """The Gram matrix's three entries, and the right side's two."""
    uu = uv = vv = ub = vb = 0.0
    for i in range(ordered):
        u, v, a, b = line[0, i], line[1, i], sums[0, i], sums[1, i]
        uu, uv, vv, ub, vb = uu + a * u * u, uv + a * u * v, vv + a * v * v, ub + b * u, vb + b * v
    return uu, uv, vv, ub, vb


@kernel
def _line_root(precision: float, sums: tuple[float, ...]) -> tuple[float, ...]:
    """The three entries of the posterior precision's root L, and L⁻¹ times the right side."""
    uu, uv, vv, ub, vb = sums
    first = math.sqrt(uu + precision)
    cross = uv / first
    second = math.sqrt(max(vv - cross**2, 0.0) + precision)
    return first, cross, second, ub / first, (vb - cross * ub / first) / second


@kernel
def add_evidence(
    priors: Priors, axis: int, sums: np.ndarray, bins: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    """Add each prior's log evidence to `out`, unless it is −inf. `bins` is (ordered, size)."""
    ordered, size = bins[0], bins[1]
    if ordered:
        _banded_evidence(priors, axis, sums, ordered, work[0])
        for j in range(BANDED):
            out[j] += (work[0, j] + priors.log_determinants[axis, j]) / 2
    line = _line_sums(priors.lines[axis], sums, ordered)
    for amplitude in range(AMPLITUDES):
        precision = priors.precisions[amplitude]
        independent = _independent_evidence(precision, sums, ordered, size)
        for j in range(amplitude, PRIORS, AMPLITUDES):
            out[j] += independent
        first, _, second, z1, z2 = _line_root(precision, line)
        out[LINES + amplitude] += (z1**2 + z2**2) / 2 + math.log(precision / (first * second))
        if ordered and out[BANDED + amplitude] > -math.inf:
            out[BANDED + amplitude] += _step_evidence(precision, sums, ordered, priors, axis, work)


@kernel
def _draw_levels(
    precision: float,
    sums: np.ndarray,
    start: int,
    stop: int,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    """One value from bin `start`, which may be negative, to `stop`, and one for the rest."""
    for inside in True, False:
        a, b = precision, 0.0
        for i in range(len(out)):
            if ((i - start) % len(out) < stop - start) == inside:
                a, b = a + sums[0, i], b + sums[1, i]
        level = b / a + rng.standard_normal() / math.sqrt(a)
        for i in range(len(out)):
            if ((i - start) % len(out) < stop - start) == inside:
                out[i] = level


@kernel
def _draw_banded(
    bands: np.ndarray,
    prior: int,
    sums: np.ndarray,
    work: np.ndarray,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    """h = L⁻ᵀ(D⁻¹L⁻¹B + D^(−1/2) ξ) for standard normal ξ, in all of `out`."""
    inverse1 = inverse2 = z1 = z2 = l1 = 0.0
    for i in range(len(out)):
        row = _band_row(i, len(out))
        q2 = bands[row, 2 * BANDED + prior]
        q1 = bands[row, BANDED + prior] - q2 * l1
        l1, l2 = q1 * inverse1, q2 * inverse2
        inverse = 1 / (bands[row, prior] + sums[0, i] - l1 * q1 - l2 * q2)
        z = sums[1, i] - l1 * z1 - l2 * z2
        work[0, i] = z * inverse + rng.standard_normal() * math.sqrt(inverse)
        work[1, i], work[2, i], work[3, i] = l1, l2, inverse
        inverse2, inverse1, z2, z1 = inverse1, inverse, z1, z
    due1 = due2 = 0.0
    for i in range(len(out) - 1, -1, -1):
        value = work[0, i] - due1
        out[i], due1, due2 = value, due2 + work[1, i] * value, work[2, i] * value


@kernel
def _close(step: float, work: np.ndarray, rng: np.random.Generator, out: np.ndarray) -> None:
    """Move a draw from `_draw_banded` to one whose ends meet, by Matheron's rule."""
    last, v1, v2 = len(out) - 1, 0.0, 0.0
    for i in range(len(out)):
        v2, v1 = v1, 1.0 * (i == 0) - (i == last) - work[1, i] * v1 - work[2, i] * v2
        work[0, i] = v1 * work[3, i]
    due1 = due2 = 0.0
    for i in range(last, -1, -1):
        work[0, i] -= due1
        due1, due2 = due2 + work[1, i] * work[0, i], work[2, i] * work[0, i]
    gap = out[0] - out[last] + math.sqrt(step) * rng.standard_normal()
    share = gap / (step + work[0, 0] - work[0, last])
    for i in range(len(out)):
        out[i] -= share * work[0, i]


@kernel
def _wander(
    last: np.ndarray, prior: int, filled: np.ndarray, rng: np.random.Generator, out: np.ndarray
) -> None:
    """Beyond the last bin with rows, a process keeps its steps' size and no longer returns to 0.

    Otherwise a curve that is a line plus a process would be forecast to fall back to that line.
    `last` is the last row of the bands, which holds the recursion.
    """
    start = len(out)
    while start > 2 and not filled[start - 1]:
        start -= 1
    damping, std = math.sqrt(last[2 * BANDED + prior] / last[prior]), last[prior] ** -0.5
    for i in range(start, len(out)):
        out[i] = out[i - 1] + damping * (out[i - 1] - out[i - 2]) + std * rng.standard_normal()


@kernel
def _extend(places: np.ndarray, smooth: bool, out: np.ndarray) -> None:
    """Set the outer knots. A `smooth` process keeps its last fifth's slope, and others stay."""
    last, reach = len(out) - 1, max(len(out) // 5, 1)
    for outer, edge, inner in (0, 1, 1 + reach), (last, last - 1, last - 1 - reach):
        slope = (out[edge] - out[inner]) / (places[edge] - places[inner])
        out[outer] = out[edge] + smooth * slope * (places[outer] - places[edge])


@kernel
def draw_factor(
    priors: Priors,
    axis: int,
    prior: int,
    sums: np.ndarray,
    bins: np.ndarray,
    work: np.ndarray,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    """Draw the factor's table under one prior. `bins` is (ordered, size)."""
    ordered, precision = bins[0], priors.precisions[prior % AMPLITUDES]
    for i in range(ordered, bins[1]):
        a = precision + sums[0, i]
        out[i] = sums[1, i] / a + rng.standard_normal() / math.sqrt(a)
    if not ordered:
        return
    shape = priors.shapes[axis]
    if prior < BANDED:
        _draw_banded(priors.bands[axis], prior, sums, work, rng, out[:ordered])
        if shape == CYCLE:
            _close(priors.closures[axis, 0, prior], work, rng, out[:ordered])
        elif shape == MARGINS and prior >= AMPLITUDES:
            _wander(priors.bands[axis, -1], prior, priors.filled[axis], rng, out[:ordered])
    elif prior >= LINES:
        line = priors.lines[axis]
        first, cross, second, z1, z2 = _line_root(precision, _line_sums(line, sums, ordered))
        slope = (z2 + rng.standard_normal()) / second
        level = (z1 + rng.standard_normal() - cross * slope) / first
        for i in range(ordered):
            out[i] = level * line[0, i] + slope * line[1, i]
    else:
        _step_evidence(precision, sums, ordered, priors, axis, work)
        width = WIDTHS[choose(work[2], len(WIDTHS), rng)] if shape == CYCLE else 0
        if width:
            _split_evidence(precision, sums, priors.filled[axis, :ordered], width, work)
        stop = choose(work[0], ordered - (not width), rng) + 1
        _draw_levels(precision, sums, stop - width if width else 0, stop, rng, out[:ordered])
    if shape == MARGINS and prior < LINES:
        _extend(priors.lines[axis, 1], AMPLITUDES <= prior < BANDED, out[:ordered])
