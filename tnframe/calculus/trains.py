"""A sum of tensor trains, which is the one form of every function that has an exact calculus."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.calculus.factors import (
    ALL,
    ColumnFactors,
    Factor,
    dot,
    pass_left,
    pass_right,
    times,
    updated,
)
from tnframe.records import record

_TILE_ENTRIES = 2**17
_MIN_TILE_ROWS = 16


@record("trains")
@dataclass(frozen=True, eq=False)
class Trains:
    """f(x) = Σ_k e₀ᵀ·G_1k(x)⋯G_Fk(x)·weights[:, k], with r × r matrices G.

    A CP network has many trains with r = 1, and a sparse one's trains each skip most factors.
    The `factors` are in their columns' order. Trains that `extrapolate` vanish within the data.
    """

    weights: Array
    factors: tuple[Factor, ...] = ()
    extrapolate: bool = False

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        """Their sum, with zeros to fill up the lower ranks."""
        if len(blocks) == 1:
            return blocks[0]
        rank, first = max(block.rank for block in blocks), 0
        alike: dict[Any, list[Factor]] = defaultdict(list)
        for block in blocks:
            passed: Counter[int] = Counter()
            for factor in block.factors:
                # A train's matrices must keep their order, and so their place in the column.
                key = factor.column, passed[factor.column], factor.basis.key
                core = _padded(factor.core, rank, 1, 2)
                alike[key].append(replace(factor, members=factor.members + first, core=core))
                passed[factor.column] += 1
            first += block.count
        factors = (_joined(alike[key]) for key in sorted(alike, key=lambda key: key[:2]))
        weights = np.concatenate([_padded(block.weights, rank, 0) for block in blocks], 1)
        return cls(weights, tuple(factors), all(block.extrapolate for block in blocks))

    @property
    def rank(self) -> int:
        """r."""
        return len(self.weights)

    @property
    def count(self) -> int:
        """The number of trains."""
        return self.weights.shape[1]

    @cached_property
    def columns(self) -> list[ColumnFactors]:
        """Those that some train reads, in their order."""
        used = (factor for factor in self.factors if len(factor.members))
        return [
            ColumnFactors(list(own), self.count) for _, own in groupby(used, attrgetter("column"))
        ]

    def tiles(self, X: Array, copies: int = 1) -> Iterator[Array]:
        """The rows, in pieces whose slices stay in the cache if there are this many of each."""
        step = max(_TILE_ENTRIES // (self.count * self.rank**2 * copies), _MIN_TILE_ROWS)
        step = step if backend_of(X).device == "cpu" else 256 * step
        return (X[at : at + step] for at in range(0, len(X), step))

    def __call__(self, X: Array) -> Array:
        weights = backend_of(X).asarray(self.weights).reshape(-1)
        return backend_of(X).concatenate([weights @ self.ends(rows) for rows in self.tiles(X)])

    def ends(self, X: Array) -> Array:
        """(rank·count, n): what the `weights` multiply. At rank 1, each train's product."""
        xp = backend_of(X)
        left = xp.eye(self.rank)[0][:, None, None] * xp.ones(self.count, len(X))
        for own in self.columns:
            passed = pass_right(left[:, own.at], own.slices(X[:, own.column]))
            left = updated(left, (ALL, own.at), passed)
        return left.reshape(-1, len(X))

    def responses(
        self, slices: Sequence[np.ndarray], changes: Sequence[np.ndarray]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each column, and f with that column's `changes` in place of its `slices`.

        Both have an entry for each of `columns`. A train that skips the column adds nothing.
        """
        ones = np.ones((self.count, *slices[0].shape[3:]))
        left, lefts = np.multiply.outer(np.eye(self.rank)[0], ones), []
        for own, matrices in zip(self.columns, slices, strict=True):
            lefts.append(left[:, own.at])
            left = updated(left, (ALL, own.at), pass_right(lefts[-1], matrices))
        right = (self.weights.T * ones.T[..., None]).T.copy()
        for own, matrices, change in zip(
            self.columns[::-1], slices[::-1], changes[::-1], strict=True
        ):
            after = right[:, own.at]
            yield own.column, dot(lefts.pop(), pass_left(change, after)).sum(0)
            right = updated(right, (ALL, own.at), pass_left(matrices, after))

    def gradient(self, X: np.ndarray) -> np.ndarray:
        """(n, columns)."""
        tiles = []
        for rows in self.tiles(X):
            tiles.append(np.zeros(rows.shape))
            slices = [own.slices(rows[:, own.column]) for own in self.columns]
            slopes = [own.slopes(rows[:, own.column]) for own in self.columns]
            for column, values in self.responses(slices, slopes) if slices else ():
                tiles[-1][:, column] = values
        return np.concatenate(tiles)

    def scaled(self, factor: float) -> Self:
        """factor·f."""
        return replace(self, weights=factor * self.weights)

    def renumbered(self, columns: Sequence[int] | Mapping[int, int]) -> Self:
        """The same function of a table in which column c is at `columns[c]`, in the same order."""
        return replace(
            self, factors=tuple(replace(f, column=columns[f.column]) for f in self.factors)
        )

    def averaged(
        self, columns: Container[int], mean: Callable[[ColumnFactors], np.ndarray]
    ) -> Self:
        """With the (r, r, k) `mean` of each of these columns multiplied into what follows it."""
        identity = np.eye(self.rank)[..., None]
        pending, kept = np.repeat(identity, self.count, 2), []
        means = {own.column: own for own in self.columns if own.column in columns}
        for factor in self.factors:
            if own := means.pop(factor.column, None):
                pending[:, :, own.at] = times(pending[:, :, own.at], mean(own))
            elif factor.column not in columns:
                core = np.einsum("abk,mbck->mack", pending[:, :, factor.members], factor.core)
                kept.append(replace(factor, core=core))
                pending[:, :, factor.members] = identity
        return replace(self, weights=pass_left(pending, self.weights), factors=tuple(kept))

    def product_size(self, other: Self) -> int:
        """The entries of the cores of `self * other`."""
        pairs = (self, other), (other, self)
        return sum(f.core.size * b.count * b.rank**2 for a, b in pairs for f in a.factors)

    def __mul__(self, other: Self) -> Self:
        """A train for each pair, whose matrices are the Kronecker products G ⊗ I and I ⊗ H."""
        rank = self.rank * other.rank
        pairs, factors = np.arange(self.count * other.count).reshape(self.count, -1), []
        for own, rest, order in (self, other, "macbdkl"), (other, self, "mcadblk"):
            identities = np.repeat(np.eye(rest.rank)[..., None], rest.count, 2)
            for factor in own.factors:
                members = pairs[factor.members] if order[1] == "a" else pairs[:, factor.members]
                core = np.einsum(f"mabk,cdl->{order}", factor.core, identities)
                core = core.reshape(len(core), rank, rank, members.size)
                factors.append(replace(factor, members=members.ravel(), core=core))
        weights = np.kron(self.weights, other.weights)
        beyond = self.extrapolate or other.extrapolate
        return type(self)(weights, tuple(sorted(factors, key=attrgetter("column"))), beyond)


def _padded(array: np.ndarray, size: int, *axes: int) -> np.ndarray:
    if all(array.shape[axis] == size for axis in axes):
        return array
    return np.pad(array, [(0, (size - n) * (axis in axes)) for axis, n in enumerate(array.shape)])


def _joined(factors: Sequence[Factor]) -> Factor:
    members = np.concatenate([factor.members for factor in factors])
    return replace(factors[0], members=members, core=np.concatenate([f.core for f in factors], 3))


def chain(
    bases: Sequence[tuple[int, Any]], cores: Sequence[np.ndarray], weights: np.ndarray
) -> Trains:
    """From each mode's column and basis, its core (M, r, r′, k), and the (r′, k) weights."""
    rank, members = max(max(core.shape[1:3]) for core in cores), np.arange(weights.shape[1])
    each = zip(bases, cores, strict=True)
    factors = (Factor(*place, members, _padded(core, rank, 1, 2)) for place, core in each)
    return Trains(_padded(weights, rank, 0), tuple(factors))
