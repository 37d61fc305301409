"""Decompositions that declare one einsum equation, from which every contraction follows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from tnframe.backend import Array, backend_of, contract
from tnframe.decompositions.base import NO_LOOPS, SQUARES, Decomposition
from tnframe.decompositions.bonds import direct_sum
from tnframe.decompositions.interop import Cores
from tnframe.part import Capability


@dataclass(frozen=True)
class Indices:
    """The subscripts of a left message, a slice and a right message.

    `bonds` pairs each index by which the left message enters the slice with one by which it leaves.
    """

    left: str
    core: str
    right: str
    bonds: tuple[tuple[str, str], ...]

    @property
    def next_left(self) -> str:
        """The left message after it has passed through the slice."""
        return self.left.translate({ord(enters): leaves for enters, leaves in self.bonds})

    @property
    def next_right(self) -> str:
        """The right message after it has passed through the slice."""
        return self.right.translate({ord(leaves): enters for enters, leaves in self.bonds})


@cache
def parse(equation: str) -> Indices:
    """The indices of an equation "left,slice,right"."""
    terms = equation.replace(" ", "").removesuffix("->").split(",")
    letters = "".join(terms)
    if len(terms) == 3 and letters.isalpha() and letters.islower():
        left, core, right = terms
        entering = [index for index in core if index not in right]
        leaving = [index for index in core if index not in left]
        closed = all(sum(index in term for term in terms) > 1 for index in letters)
        if closed and len(entering) == len(leaving):
            return Indices(left, core, right, tuple(zip(entering, leaving, strict=True)))
    raise ValueError(
        "An equation gives the lower-case subscripts of the left message, the slice and the right "
        "message, such as 'a,ab,b'. Each index must be in two or three of them, and the slice must "
        f"have as many bonds on its left as on its right; got {equation!r}."
    )


class EinsumDecomposition(Decomposition):
    """A decomposition from its `equation` and its `bond_shapes`.

    Messages, environments, norms and the identity follow from the equation, through cached
    opt_einsum expressions. Override any of them with a faster form, and `to_tensorly` and
    `from_tensorly` if TensorLy has a container for the network.

    Attributes
    ----------
    equation : str
        f at one row, as the einsum of a left message, one core's slice and a right message:
        "r,r,r" for CP, "a,ab,b" for a tensor train, and "ab,bc,ca" for a tensor ring.

    Examples
    --------
    A sum of two tensor trains:

    >>> from tnframe.decompositions import EinsumDecomposition
    >>> class Trains(EinsumDecomposition):
    ...     equation = "ka,kab,kb"
    ...
    ...     def bond_shapes(self, count, table):
    ...         return [(2, 1, 3), *[(2, 3, 3)] * (count - 2), (2, 3, 1)]
    >>> Trains().identity((1, 2, 2))
    array([[[1., 0.],
            [0., 1.]]])
    """

    equation: ClassVar[str]

    @property
    def term_axis(self) -> int | None:  # type: ignore[override]
        indices = parse(self.equation)
        shared = set(indices.left) & set(indices.right)
        return next((axis for axis, i in enumerate(indices.core, 1) if i in shared), None)

    def offers(self) -> set[Capability]:
        indices = parse(self.equation)
        is_train = len(indices.core) == 2 and indices.core == indices.left + indices.right
        return super().offers() | ({SQUARES, NO_LOOPS} if is_train else {SQUARES})

    def identity(self, bonds: tuple[int, ...]) -> np.ndarray:
        indices = parse(self.equation)
        return _deltas(indices.core, bonds, indices.bonds)

    def added(self, first: Sequence[Array], second: Sequence[Array]) -> list[Array]:
        indices, shared = parse(self.equation), [list[int]() for _ in first]
        if set(indices.left) <= set(indices.core):  # the ends are open, and not a ring's
            shared[0], shared[-1] = (
                [1 + indices.core.index(bond[end]) for bond in indices.bonds] for end in (0, 1)
            )
        return list(map(direct_sum, first, second, shared))

    def ends(self, cores: Sequence[Array]) -> tuple[Array, Array]:
        indices, xp = parse(self.equation), backend_of(cores[0])
        return (
            xp.constant(_end(indices.left, indices.core, indices.right, cores[0].shape[1:])),
            xp.constant(_end(indices.right, indices.core, indices.left, cores[-1].shape[1:])),
        )

    def pass_right(self, left: Array, slices: Array) -> Array:
        indices = parse(self.equation)
        return _by_row(f"{indices.left}N,{indices.core}N->{indices.next_left}N", left, slices)

    def pass_left(self, slices: Array, right: Array) -> Array:
        indices = parse(self.equation)
        return _by_row(f"{indices.core}N,{indices.right}N->{indices.next_right}N", slices, right)

    def environment(self, left: Array, right: Array) -> tuple[Array, ...]:
        indices, factors = parse(self.equation), (left, right)
        # Messages that share no index stay two factors, which makes the Gram matrix cheaper.
        if indices.core != indices.left + indices.right:
            joint = _by_row(f"{indices.left}N,{indices.right}N->{indices.core}N", left, right)
            return (joint.reshape(-1, joint.shape[-1]),)
        return tuple(factor.reshape(-1, factor.shape[-1]) for factor in factors)

    def norm_matrix(self, cores: Sequence[Array], index: int) -> Array:
        indices, (left, right) = parse(self.equation), self._squared_ends(cores)
        for core in cores[:index]:
            left = _squared_pass(indices.left, indices.core, indices.next_left, left, core)
        for core in reversed(cores[index + 1 :]):
            right = _squared_pass(indices.right, indices.core, indices.next_right, right, core)
        return _norm_matrix(indices, left, right)

    def norm_matrices(self, cores: Sequence[Array]) -> Iterator[Array]:
        if type(self).norm_matrix is not EinsumDecomposition.norm_matrix or self.ties(len(cores)):
            yield from super().norm_matrices(cores)
            return
        indices, (left, *rights) = parse(self.equation), self._squared_ends(cores)
        for core in reversed(cores[1:]):
            passed = _squared_pass(
                indices.right, indices.core, indices.next_right, rights[-1], core
            )
            rights.append(passed)
        for index, right in enumerate(reversed(rights)):
            yield _norm_matrix(indices, left, right)
            left = _squared_pass(indices.left, indices.core, indices.next_left, left, cores[index])

    def to_tensorly(self, cores: Sequence[Array]) -> Any:
        indices, bonds = parse(self.equation), []
        # A ring closes: its last bond is its first.
        closes = any(index not in indices.core for index in indices.left)
        for position in range(len(cores)):
            after = (position + 1) % len(cores) if closes else position + 1
            names = {enters: f"{enters} {position}" for enters, _ in indices.bonds}
            names |= {leaves: f"{enters} {after}" for enters, leaves in indices.bonds}
            bonds.append([names.get(index, index) for index in indices.core])
        return Cores(cores, bonds)

    def from_tensorly(self, tensor: Any) -> list[Array]:
        return list(tensor.cores)

    def _squared_ends(self, cores: Sequence[Array]) -> list[Array]:
        """The end messages of the network contracted with itself."""
        ends = (end[..., 0] for end in self.ends(cores))
        return [end.reshape(*end.shape, *[1] * end.ndim) * end for end in ends]


def _deltas(indices: str, shape: Sequence[int], pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    """1 where the two indices of every pair are equal, and 0 elsewhere."""
    grid, array = dict(zip(indices, np.indices(shape), strict=True)), np.ones(shape)
    for first, second in pairs:
        array *= grid[first] == grid[second]
    return array


@cache
def _end(message: str, core: str, opposite: str, bonds: tuple[int, ...]) -> np.ndarray:
    """Ones, but an index that passes the slice by, to close a ring, is tied to one that enters."""
    sizes = dict(zip(core, bonds, strict=True))
    passing = [index for index in message if index not in core]
    ties = list(zip(passing, (index for index in message if index not in opposite), strict=False))
    sizes |= {index: sizes[entering] for index, entering in ties}
    return _deltas(message, [sizes[index] for index in message], ties)[..., None]


def _by_row(equation: str, a: Array, b: Array) -> Array:
    xp, rows = backend_of(a), max(a.shape[-1], b.shape[-1])
    return contract(equation, *(xp.broadcast_to(x, (*x.shape[:-1], rows)) for x in (a, b)))


def _squared_pass(before: str, bonds: str, after: str, message: Array, core: Array) -> Array:
    """A message of the network contracted with itself, through one core. Capitals are the copy."""
    equation = f"{_twice(before)},μ{bonds},μ{bonds.upper()}->{_twice(after)}"
    return contract(equation, message, core, core)


def _norm_matrix(indices: Indices, left: Array, right: Array) -> Array:
    equation = f"{_twice(indices.left)},{_twice(indices.right)}->{_twice(indices.core)}"
    gamma = contract(equation, left, right)
    return gamma.reshape(math.prod(gamma.shape[: len(indices.core)]), -1)


def _twice(indices: str) -> str:
    return indices + indices.upper()
