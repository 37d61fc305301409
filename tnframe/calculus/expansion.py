"""A function as a constant, plus tensor trains, plus whatever has no such form."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Self, TypeAlias

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.calculus.measure import Measure
from tnframe.calculus.trains import Trains
from tnframe.records import record

Function: TypeAlias = Callable[[Array], Array]
"""From (n, columns) inputs to (n,) values."""

_MAX_PRODUCT_ENTRIES = 2**26
_AVERAGED_ROWS = 64
_BATCH_ROWS = 2**14


@dataclass(frozen=True)
class Composed:
    """outer(inner(X)). Unlike a closure it can be pickled, and equals another of the same two."""

    outer: Function
    inner: Function

    def __call__(self, X: Array) -> Array:
        return self.outer(self.inner(X))


@record("expansion")
@dataclass(frozen=True, eq=False)
class Expansion:
    """f(X) = constant + Σ blocks(X) + Σ weight·function(X), for the pairs in `opaque`.

    The blocks have an exact calculus. An opaque function can only be called, and so is sampled.
    """

    constant: float = 0.0
    blocks: tuple[Trains, ...] = ()
    opaque: tuple[tuple[float, Function], ...] = ()

    @classmethod
    def of(cls, function: Function) -> "Expansion":
        """Any function, with its structure if it has one."""
        return function if isinstance(function, Expansion) else cls(opaque=((1.0, function),))

    @classmethod
    def total(cls, functions: Iterable[Function], weights: Iterable[float]) -> Self:
        """The weighted sum."""
        terms = [cls.of(f).scaled(float(w)) for f, w in zip(functions, weights, strict=True)]
        blocks = (block for term in terms for block in term.blocks)
        exact = cls.of_blocks(sum(term.constant for term in terms), blocks)
        return replace(exact, opaque=tuple(pair for term in terms for pair in term.opaque))

    @classmethod
    def of_blocks(cls, constant: float, blocks: Iterable[Trains]) -> Self:
        """Their sum, in which trains of one rank become one block."""
        alike = defaultdict(list)
        for block in blocks:
            alike[block.rank, block.extrapolate].append(block)
        return cls(constant, tuple(map(Trains.joined, alike.values())))

    @property
    def exact(self) -> bool:
        """Whether no part is opaque."""
        return not self.opaque

    def __call__(self, X: Array) -> Array:
        xp = backend_of(X)
        total = sum((block(X) for block in self.blocks), xp.zeros(len(X)) + self.constant)
        return sum((weight * xp.asarray(function(X)) for weight, function in self.opaque), total)

    def gradient(self, X: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(n, columns). Opaque parts take central differences, along each step that is not 0."""
        total = sum((block.gradient(X) for block in self.blocks), np.zeros(X.shape))
        rest = type(self)(opaque=self.opaque)
        for column in np.flatnonzero(steps) if self.opaque else ():
            move = steps * (np.arange(len(steps)) == column)
            total[:, column] += (rest(X + move) - rest(X - move)) / (2 * steps[column])
        return total

    def scaled(self, scale: float, shift: float = 0.0) -> Self:
        """shift + scale·f."""
        blocks = tuple(block.scaled(scale) for block in self.blocks)
        opaque = tuple((scale * weight, function) for weight, function in self.opaque)
        return type(self)(shift + scale * self.constant, blocks, opaque)

    def __add__(self, other: Function) -> Self:
        return self.total([self, other], [1.0, 1.0])

    def __mul__(self, other: Self) -> "Expansion":
        pairs = list(product(self.blocks, other.blocks))
        if sum(first.product_size(second) for first, second in pairs) > _MAX_PRODUCT_ENTRIES:
            warnings.warn(
                "The product's ranks are too high to hold, so its calculus is sampled. Round both "
                "functions first, to keep it exact.",
                stacklevel=4,
            )
        elif self.exact and other.exact:
            mixed = Expansion(blocks=tuple(first * second for first, second in pairs))
            terms = [
                (mixed, 1.0),
                (self, other.constant),
                (replace(other, constant=0), self.constant),
            ]
            return self.total(*zip(*(term for term in terms if term[1]), strict=True))
        return self.of(partial(_product, self, other))

    def within_range(self) -> list[Trains]:
        """The blocks that do not vanish in the training range."""
        return [block for block in self.blocks if not block.extrapolate]

    def after(self, transform: Function, blocks: Callable[[Trains], Trains]) -> Self:
        """f(transform(X)), given what that does to a block."""
        opaque = tuple((w, Composed(function, transform)) for w, function in self.opaque)
        return type(self)(self.constant, tuple(map(blocks, self.blocks)), opaque)

    def reading(self, columns: Sequence[int]) -> Self:
        """The same function of a wider table, in which its own columns have these rising places."""
        return self.after(partial(_selected, list(columns)), lambda own: own.renumbered(columns))

    def averaged(self, measure: Measure, columns: Sequence[int], width: int) -> Self:
        """The mean over some of `width` columns, as a function of the others."""
        kept = [column for column in range(width) if column not in columns]
        places = {column: place for place, column in enumerate(kept)}
        blocks = (block.averaged(columns, measure.mean).renumbered(places) for block in self.blocks)
        if self.exact or not columns:
            return replace(self, blocks=tuple(blocks))
        own = Measure({column: measure.points[column] for column in columns})
        single = all(len(values) == 1 for values, _ in own.points.values())
        rows = own.sample(1 if single else _AVERAGED_ROWS, np.random.default_rng(0))
        order = np.argsort([*kept, *columns]).tolist()
        mean = partial(_mean_over, type(self)(opaque=self.opaque), rows, order)
        return type(self)(self.constant, tuple(blocks), ((1.0, mean),))


def _product(first: Function, second: Function, X: Array) -> Array:
    return first(X) * second(X)


def _selected(columns: list[int], X: Array) -> Array:
    return X[:, columns]


def _mean_over(function: Function, rows: np.ndarray, order: list[int], X: Array) -> Array:
    """At each row of X, the mean over `rows` of the other columns. `order` puts all in place."""
    xp, step, means = backend_of(X), max(_BATCH_ROWS // len(rows), 1), []
    for own in (X[at : at + step] for at in range(0, len(X), step)):
        ones = xp.ones(len(own), len(rows), 1)
        pairs = xp.concatenate([own[:, None] * ones, xp.asarray(rows) * ones], axis=2)
        values = function(pairs.reshape(-1, len(order))[:, order])
        means.append(values.reshape(len(own), -1).mean(1))
    return xp.concatenate(means)
