"""Keeping every term monotone in some axes, by projecting each factor's draw.

A factor over such an axis is monotone, and its term's other factors keep one sign. Most terms can
only lead with such an axis, and their later factors are then never negative. In a signed term the
leading factor also keeps a sign, so that any slot can take such an axis, and two can interact.
"""

from typing import NamedTuple

import numpy as np

from tnframe.backend.compiler import kernel

# Above −1, so that 1 + h is not negative after a table is rounded for storage.
FLOOR, _LEAST = -0.997, -0.998
_SIGNS = (0, 0, 1, 0, 0, -1)


class Monotone(NamedTuple):
    """Each axis's direction and each term's sign: 1, −1, or 0 if it is free."""

    directions: np.ndarray
    signs: np.ndarray


def monotone_terms(directions: np.ndarray, terms: int) -> Monotone:
    """A third of the terms are signed, if there are two monotone axes to interact."""
    return Monotone(directions, np.resize(_SIGNS, terms) * (np.count_nonzero(directions) > 1))


@kernel
def allows(
    monotone: Monotone,
    term: int,
    slot: int,
    axis: int,
    axes: np.ndarray,
    tables: np.ndarray,
    bins: np.ndarray,
) -> bool:
    """Whether the slot may take this axis, given its term's `axes` and `tables`."""
    if not monotone.directions[axis] or monotone.signs[term]:
        return True
    for other in range(1, len(axes)):
        for i in range(bins[axes[other], 1] if axes[other] >= 0 else 0):
            if tables[other, i] < _LEAST:
                return False
    return slot == 0


@kernel
def _pool_adjacent_violators(table: np.ndarray, sign: int, weights: np.ndarray) -> None:
    """The nearest table that rises, or for a negative `sign` falls, in these weights plus 1."""
    means, totals = np.empty(len(table)), np.empty(len(table))
    stops, top = np.empty(len(table), np.int64), -1
    for i in range(len(table)):
        top += 1
        means[top], totals[top], stops[top] = sign * table[i], weights[i] + 1, i + 1
        while top and means[top - 1] > means[top]:
            top -= 1
            totals[top] += totals[top + 1]
            means[top] += (means[top + 1] - means[top]) * totals[top + 1] / totals[top]
            stops[top] = i + 1
    pool = 0
    for i in range(len(table)):
        pool += i >= stops[pool]
        table[i] = sign * means[pool]


@kernel
def flatten_opposed(
    monotone: Monotone, term: int, slot: int, axis: int, ordered: int, sums: np.ndarray
) -> None:
    """Pool a histogram whose trend opposes its axis, since a projection would leave none of it.

    Its evidence would otherwise win the slot from axes that can help.
    """
    sign = monotone.directions[axis] * (monotone.signs[term] if slot else 1)
    a = b = ia = ib = 1e-300
    for i in range(ordered * abs(sign)):
        a, b, ia, ib = a + sums[0, i], b + sums[1, i], ia + i * sums[0, i], ib + i * sums[1, i]
    for i in range(ordered * (sign * (ib * a - ia * b) < 0)):
        sums[1, i] = sums[0, i] * b / a


@kernel
def _stays_positive(monotone: Monotone, term: int, slot: int, axes: np.ndarray) -> bool:
    led = axes[0] >= 0 and monotone.directions[axes[0]] != 0
    return slot > 0 and (monotone.signs[term] != 0 or led)


@kernel
def shrink(
    monotone: Monotone, term: int, slot: int, axes: np.ndarray, points: int, table: np.ndarray
) -> None:
    """As `project` for a factor over a basis, which can be scaled but not clipped."""
    least = 0.0
    for i in range(points if _stays_positive(monotone, term, slot, axes) else 0):
        least = min(least, table[i])
    if least < FLOOR:
        for i in range(len(table)):
            table[i] *= FLOOR / least


@kernel
def project(
    monotone: Monotone,
    term: int,
    slot: int,
    axes: np.ndarray,
    ordered: int,
    weights: np.ndarray,
    table: np.ndarray,
) -> None:
    """Move a slot's table to the nearest that keeps its term monotone."""
    sign, direction = monotone.signs[term], monotone.directions[axes[slot]]
    if direction:
        _pool_adjacent_violators(table[:ordered], direction * (sign if slot else 1), weights)
    if _stays_positive(monotone, term, slot, axes):
        for i in range(len(table)):
            table[i] = max(table[i], FLOOR)
    elif not slot and sign:
        for i in range(len(table)):
            table[i] = sign * max(sign * table[i], 0.0)
