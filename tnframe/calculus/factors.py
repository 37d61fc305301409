"""One column's part of a sum of tensor trains.

Bonds come first and rows last: k trains have slices (r, r, k, n) and messages (r, k, n).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.calculus.bases import Basis
from tnframe.records import record

ALL = slice(None)


@record("factor")
@dataclass(frozen=True, eq=False)
class Factor:
    """G(x) = Σ_m z(x)[m]·core[m] for the trains in `members`, and the identity for all others.

    `core` is (M, r, r, members), and the members' numbers rise.
    """

    column: int
    basis: Basis
    members: np.ndarray
    core: Array

    def features(self, x: np.ndarray) -> np.ndarray:
        """z(x)."""
        return self.basis.values(np.eye(len(self.core)), x)

    def slices(self, x: Array) -> Array:
        """G(x)."""
        flat = backend_of(x).asarray(self.core).reshape(len(self.core), -1)
        return self.basis.values(flat, x).reshape(*self.core.shape[1:], len(x))

    def slopes(self, x: np.ndarray) -> np.ndarray:
        """G′(x)."""
        flat = self.core.reshape(len(self.core), -1)
        return self.basis.slopes(flat, x).reshape(*self.core.shape[1:], len(x))


class ColumnFactors:
    """The product of all factors that read one column: a date's calendar parts, or its modes.

    `at` indexes the trains that read the column, among all `count`.
    """

    def __init__(self, factors: Sequence[Factor], count: int) -> None:
        self.factors, self.column, self.rank = factors, factors[0].column, factors[0].core.shape[1]
        self.members = reduce(np.union1d, (factor.members for factor in factors))
        self.at: Any = ALL if len(self.members) == count else self.members
        self._places = [
            ALL if len(f.members) == len(self.members) else np.searchsorted(self.members, f.members)
            for f in factors
        ]

    def slices(self, x: Array) -> Array:
        """The members' slices at the column's values x."""
        return self._product([factor.slices(x) for factor in self.factors])

    def slopes(self, x: np.ndarray) -> np.ndarray:
        """Their derivative, by the product rule."""
        parts = [factor.slices(x) for factor in self.factors]
        total = np.zeros((self.rank, self.rank, len(self.members), len(x)))
        for number, (factor, at) in enumerate(zip(self.factors, self._places, strict=True)):
            own = [each.copy() for each in parts]
            own[number] = factor.slopes(x)
            total[:, :, at] += self._product(own)[:, :, at]
        return total

    def restricted(self, members: np.ndarray) -> tuple[Factor, ...]:
        """The factors of some trains, which are numbered anew."""
        factors = []
        for factor in self.factors:
            _, theirs, ours = np.intersect1d(factor.members, members, True, return_indices=True)
            factors.append(replace(factor, members=ours, core=factor.core[..., theirs]))
        return tuple(factor for factor in factors if len(factor.members))

    def _product(self, parts: Sequence[Array]) -> Array:
        xp, pairs = backend_of(parts[0]), list(zip(parts, self._places, strict=True))
        if self._places[0] is ALL:
            total = pairs.pop(0)[0]
        else:
            ones = xp.ones(len(self.members), parts[0].shape[3])
            total = xp.eye(self.rank)[..., None, None] * ones
        for part, at in pairs:
            total = updated(total, (ALL, ALL, at), times(total[:, :, at], part))
        return total


def updated(array: Array, index: tuple[Any, ...], values: Array) -> Array:
    """With new values at an index. The whole is replaced and not overwritten, for autograd."""
    if index[-1] is ALL:
        return values
    array[index] = values
    return array


def dot(a: Array, b: Array) -> Array:
    """Σ_i a[i]·b[i], where the other axes broadcast."""
    return a[0] * b[0] if len(a) == 1 else backend_of(b).sum_products(a, b)


def pass_right(left: Array, slices: Array) -> Array:
    """leftᵀ·G."""
    return dot(left[:, None], slices)


def pass_left(slices: Array, right: Array) -> Array:
    """G·right."""
    return dot(slices.swapaxes(0, 1), right[:, None])


def times(first: Array, second: Array) -> Array:
    """The matrix product of two slices."""
    return dot(first.swapaxes(0, 1)[:, :, None], second[:, None])
