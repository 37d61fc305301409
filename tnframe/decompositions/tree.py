"""Decompositions whose cores form a tree, from which every contraction follows."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tnframe.backend import Array, backend_of, row_products
from tnframe.decompositions.base import NO_LOOPS, SQUARES, Decomposition
from tnframe.decompositions.bonds import direct_sum, orthonormal_factors, times
from tnframe.decompositions.interop import Cores
from tnframe.decompositions.messages import absorb
from tnframe.decompositions.topology import MessagePassing, Topology
from tnframe.part import Capability, TableShape


class TreeDecomposition(Decomposition):
    """A decomposition from its `children` and its `ranks`.

    A core is (M, a bond for each child, the bond to its parent), and a message is (r, n). As in a
    tensor train, a bond of size 1 stands in for a leaf's children and for the head's parent.
    The modes' cores come first. Any *inner* cores follow, which read no column and have M = 1.

    Examples
    --------
    The Tucker decomposition: every mode hangs from one inner core, and that from the head.

    >>> from tnframe.decompositions import TreeDecomposition
    >>> class Star(TreeDecomposition):
    ...     def ranks(self, modes, table):
    ...         return [2] * modes + [1]
    ...
    ...     def children(self, count):
    ...         return [*[()] * (count - 2), range(count - 2), [count - 2]]
    >>> Star().bond_shapes(4, None)
    [(1, 2), (1, 2), (1, 2), (2, 2, 2, 1), (1, 1)]
    """

    @abstractmethod
    def ranks(self, modes: int, table: TableShape) -> list[int]:
        """The size of the bond to its parent, for each mode's core and then each inner core."""

    @abstractmethod
    def children(self, count: int) -> Sequence[Sequence[int]]:
        """The children of each of `count` cores, inner ones and the head included."""

    def offers(self) -> set[Capability]:
        return super().offers() | {SQUARES, NO_LOOPS}

    def bond_shapes(self, count: int, table: TableShape) -> list[tuple[int, ...]]:
        ranks = [*self.ranks(count - 1, table), 1]
        pairs = zip(Topology.of(self.children(len(ranks))).children, ranks, strict=True)
        return [(*([ranks[child] for child in own] or [1]), rank) for own, rank in pairs]

    def identity(self, bonds: tuple[int, ...]) -> np.ndarray:
        """A diagonal, so that neutral cores make a CP network, whose terms alternate in sign."""
        diagonal = np.arange(min([size for size in bonds if size > 1], default=1))
        slice_ = np.zeros(bonds)
        signs = (-1.0) ** diagonal if bonds[-1] == 1 else 1.0
        slice_[tuple(diagonal % size for size in bonds)] = signs
        return slice_

    def added(self, first: Sequence[Array], second: Sequence[Array]) -> list[Array]:
        shared = [[] if children else [1] for children in self.children(len(first))]
        shared[-1].append(first[-1].ndim - 1)
        return list(map(direct_sum, first, second, shared))

    def ends(self, cores: Sequence[Array]) -> tuple[Array, Array]:
        one = backend_of(cores[0]).ones(1, 1)
        return one, one

    def pass_up(self, lefts: Sequence[Array], slices: Array) -> Array:
        return absorb(slices, _few(lefts))

    def pass_down(
        self, siblings: Sequence[Array], slices: Array, right: Array, branch: int
    ) -> Array:
        return absorb(backend_of(slices).moveaxis(slices, branch, -2), _few([*siblings, right]))

    def node_environment(self, lefts: Sequence[Array], right: Array) -> tuple[Array, ...]:
        return _few([*lefts, right])

    def pass_right(self, left: Array, slices: Array) -> Array:
        return self.pass_up([left], slices)

    def pass_left(self, slices: Array, right: Array) -> Array:
        return self.pass_down([], slices, right, 0)

    def environment(self, left: Array, right: Array) -> tuple[Array, ...]:
        return self.node_environment([left], right)

    def norm_matrix(self, cores: Sequence[Array], index: int) -> Array:
        return _Norms(self, cores).matrix(cores, index)

    def norm_matrices(self, cores: Sequence[Array]) -> Iterator[Array]:
        if self.ties(len(cores)):
            return super().norm_matrices(cores)
        norms = _Norms(self, cores)
        return (norms.matrix(cores, index) for index in range(len(cores)))

    def shift(
        self, cores: Sequence[Array], topology: Topology, source: int, target: int
    ) -> tuple[Array, Array]:
        core, scale = orthonormal_factors(cores[source], topology.axis(source, target))
        return core, times(cores[target], topology.axis(target, source), scale.T)

    def to_tensorly(self, cores: Sequence[Array]) -> Any:
        bonds = []
        for index, children in enumerate(self.children(len(cores))):
            below = [f"bond {child}" for child in children] or [f"leaf {index}"]
            bonds.append([*below, f"bond {index}"])
        return Cores(cores, bonds)

    def from_tensorly(self, tensor: Any) -> list[Array]:
        return list(tensor.cores)


class _Norms(MessagePassing):
    """The messages of a network contracted with itself: an r × r matrix on each bond."""

    def __init__(self, decomposition: Decomposition, cores: Sequence[Array]) -> None:
        super().__init__()
        topology = Topology.of(decomposition.children(len(cores)))
        self._restart(tuple(cores), topology, *decomposition.ends(cores))

    def matrix(self, cores: Sequence[Array], index: int) -> Array:
        self._forget(self._changed(cores))
        self._cores = tuple(cores)
        gamma, *others = *self._lefts(index), self._right(index)
        for other in others:
            gamma = (gamma[:, None, :, None] * other[:, None]).reshape(len(gamma) * len(other), -1)
        return gamma

    def _pass_up(self, core: int, lefts: list[Any]) -> Any:
        return _squared_pass(self._cores[core], lefts)

    def _pass_down(self, core: int, siblings: list[Any], right: Any, branch: int) -> Any:
        own = self._cores[core]
        return _squared_pass(backend_of(own).moveaxis(own, 1 + branch, -1), [*siblings, right])


def _squared_pass(core: Array, messages: Sequence[Array]) -> Array:
    """The message out of a core's last bond, from those into the others."""
    weighted = core
    for axis, message in enumerate(messages, 1):
        weighted = times(weighted, axis, message)
    return core.reshape(-1, core.shape[-1]).T @ weighted.reshape(-1, core.shape[-1])


def _few(factors: Sequence[Array]) -> tuple[Array, ...]:
    """The same Kronecker product in at most three factors, or else two of about equal length."""
    if len(factors) <= 3:
        return tuple(factors)
    sizes = list(map(len, factors))
    cut = min(range(1, len(sizes)), key=lambda at: math.prod(sizes[:at]) + math.prod(sizes[at:]))
    return row_products(factors[:cut]), row_products(factors[cut:])
