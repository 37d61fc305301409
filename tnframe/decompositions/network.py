"""A weight tensor kept as cores."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Self

from tnframe.backend import Array, Backend, backend_of, check_real, row_products
from tnframe.decompositions.base import MULTILINEAR, NO_LOOPS, SQUARES, Decomposition
from tnframe.decompositions.bonds import paired_core, times, truncated_factors
from tnframe.decompositions.topology import Topology
from tnframe.part import Capability, IncompatibleParts
from tnframe.records import moved, record


@record("network")
@dataclass(frozen=True, eq=False)
class Network:
    """A weight tensor, kept as cores that are never changed in place.

    Networks of one decomposition add and subtract, and a number scales one.
    `bases` below is one (M_d, n) array of features per mode.

    Parameters
    ----------
    decomposition : Decomposition
    cores : tuple of array
        One per mode, then any inner cores, which read no column, and then the head.
    """

    decomposition: Decomposition
    cores: tuple[Array, ...]

    __array_ufunc__ = None  # so that NumPy's numbers leave the arithmetic to this class

    @classmethod
    def from_tensorly(cls, decomposition: Decomposition, tensor: Any) -> Self:
        """The network of a TensorLy tensor, such as a `CPTensor` for `CP()`."""
        cores = tuple(decomposition.from_tensorly(tensor))
        for core in cores:
            check_real(core, "The tensor")
        return cls(decomposition, cores)

    def to_tensorly(self) -> Any:
        """The weight tensor in TensorLy's form, on the backend that is selected in TensorLy."""
        return self.decomposition.to_tensorly(self.cores)

    @property
    def head(self) -> Array:
        """The last core, of shape (outputs, \\*bonds)."""
        return self.cores[-1]

    @property
    def n_modes(self) -> int:
        """The number of cores before the head. An inner core counts, as a mode of size 1."""
        return len(self.cores) - 1

    @property
    def topology(self) -> Topology:
        """Which cores are neighbours."""
        return Topology.of(self.decomposition.children(len(self.cores)))

    @property
    def n_parameters(self) -> int:
        """The number of entries in all cores, the head included."""
        return sum(math.prod(core.shape) for core in self.cores)

    def on(self, backend: Backend) -> Self:
        """The same network on another backend."""
        return moved(self, backend)

    def with_core(self, index: int, core: Array) -> Self:
        """The network with one core replaced by `core`, which may be flat."""
        cores = list(self.cores)
        cores[index] = core.reshape(cores[index].shape)
        return replace(self, cores=tuple(cores))

    def with_cores(self, cores: Mapping[int, Array]) -> Self:
        """The network with some cores replaced by others, whose ranks may differ."""
        return replace(self, cores=tuple(cores.get(d, own) for d, own in enumerate(self.cores)))

    def to_vector(self) -> Array:
        """The cores, flat and end to end. The head is redundant, and is left out."""
        return backend_of(self.head).concatenate([core.reshape(-1) for core in self.cores[:-1]])

    def with_vector(self, vector: Array) -> Self:
        """The network whose `to_vector` is `vector`, once that is `tied`."""
        vector, cores = self.tied(backend_of(self.head).asarray(vector)), []
        for core in self.cores[:-1]:
            size = math.prod(core.shape)
            cores.append(vector[:size].reshape(core.shape))
            vector = vector[size:]
        return replace(self, cores=(*cores, self.head))

    def tied(self, values: Array) -> Array:
        """Values whose first axis runs over `to_vector`, averaged over cores that are tied."""
        if not (groups := self.decomposition.ties(len(self.cores))):
            return values
        stops = accumulate((math.prod(core.shape) for core in self.cores[:-1]), initial=0)
        parts = [values[start:stop] for start, stop in pairwise(stops)]
        for group in groups:
            mean = sum(parts[index] for index in group) / len(group)
            parts = [mean if index in group else part for index, part in enumerate(parts)]
        return backend_of(values).concatenate(parts)

    def shifted(self, start: int, stop: int) -> Self:
        """The same function, with the cores on the way from `start` to `stop` normalised.

        Their scale ends in `stop`. A network with tied cores stays as it is.
        """
        if self.decomposition.ties(len(self.cores)):
            return self
        cores, topology = list(self.cores), self.topology
        for source, target in pairwise(topology.path(start, stop)):
            cores[source], cores[target] = self.decomposition.shift(cores, topology, source, target)
        return replace(self, cores=tuple(cores))

    def __add__(self, other: Any) -> Self:
        if not isinstance(other, Network):
            return NotImplemented
        self._check_alike(other)
        return replace(self, cores=tuple(self.decomposition.added(self.cores, other.cores)))

    def __mul__(self, factor: Any) -> Self:
        if isinstance(factor, Network):
            return NotImplemented
        return self.with_core(-1, factor * self.head)

    __rmul__ = __mul__

    def __neg__(self) -> Self:
        return self * -1.0

    def __sub__(self, other: Self) -> Self:
        return self + -other

    def paired(self, other: Self) -> "Network":
        """The network, of one feature in each mode, whose value is `inner`. It needs `SQUARES`."""
        self._check_alike(other)
        self._require(SQUARES)
        return Network(
            self.decomposition.squared(), tuple(map(paired_core, self.cores, other.cores))
        )

    def inner(self, other: Self) -> Array:
        """⟨W, V⟩ of the two full tensors, which are never built."""
        return self.paired(other).predict([backend_of(self.head).ones(1, 1)])[0]

    def orthogonalized(self, centre: int) -> Self:
        """The same function, with all other cores normalised towards the one at `centre`.

        Under `NO_LOOPS` they are orthonormal, and the centre has the norm of the full tensor.
        """
        network, topology = self, self.topology
        for index in topology.upward[:-1]:
            network = network.shifted(index, topology.parents[index])
        return network.shifted(self.n_modes, centre % len(self.cores))

    def rounded(self, tol: float = 1e-13, rank: int | None = None) -> Self:
        """Nearly the same tensor at lower ranks, by an SVD of each bond. It needs `NO_LOOPS`.

        Parameters
        ----------
        tol : float, default 1e-13
            The error allowed, as a share of the tensor's norm.
        rank : int, optional
            The highest rank, whatever error that leaves.
        """
        if not (tol >= 0 and (rank is None or rank >= 1)):
            raise ValueError(f"rounded needs tol ≥ 0 and rank ≥ 1; got {tol!r} and {rank!r}.")
        self._require(NO_LOOPS)
        network, topology, centre = self.orthogonalized(-1), self.topology, self.n_modes
        budget = tol * math.sqrt(float((network.head**2).sum()) / self.n_modes)
        for index in reversed(topology.upward[:-1]):
            parent = topology.parents[index]
            network, axis = network.shifted(centre, parent), topology.axis(parent, index)
            core, scale = truncated_factors(network.cores[parent], axis, budget, rank)
            child = times(network.cores[index], -1, scale.T)
            network, centre = network.with_cores({parent: core, index: child}), index
        return network

    def _require(self, capability: Capability) -> None:
        for need in capability, MULTILINEAR:
            if need not in self.decomposition.offers():
                name = type(self.decomposition).__name__
                raise IncompatibleParts(f"This needs {need.description}, which {name} is not.")

    def _check_alike(self, other: "Network") -> None:
        own, theirs = (
            f"{type(each.decomposition).__name__} with modes {[len(core) for core in each.cores]}"
            for each in (self, other)
        )
        if own != theirs:
            raise ValueError(f"The networks must be alike but for ranks; got {own} and {theirs}.")

    def norm_matrix(self, index: int) -> Array:
        """Γ for the core at `index`."""
        return self.decomposition.norm_matrix(self.cores, index)

    def squared_norm(self) -> Array:
        """‖W‖²_F of the full tensor, which is never built."""
        head = self.head.reshape(len(self.head), -1)
        return ((head @ self.norm_matrix(self.n_modes)) * head).sum()

    def outputs(self, bases: Sequence[Array]) -> Array:
        """Every output at each row: (outputs, n)."""
        if len(bases) > self.n_modes or any(len(c) > 1 for c in self.cores[len(bases) : -1]):
            raise ValueError(f"{len(bases)} arrays of features do not suit this network's modes.")
        padded = [*bases, *[None] * (self.n_modes - len(bases))]
        factors = self.head_environment(lambda index: slices(self.cores[index], padded[index]))
        return self.head.reshape(len(self.head), -1) @ row_products(factors)

    def head_environment(self, slices_of: Callable[[int], Array]) -> tuple[Array, ...]:
        """The factors of the head's environment, given the slices of the core at each index."""
        topology, (left, right) = self.topology, self.decomposition.ends(self.cores)
        passed: dict[int, Array] = {}

        def lefts(index: int) -> list[Array]:
            return [passed.pop(child) for child in topology.children[index]] or [left]

        for index in topology.upward[:-1]:
            passed[index] = self.decomposition.pass_up(lefts(index), slices_of(index))
        return self.decomposition.node_environment(lefts(self.n_modes), right)

    def predict(self, bases: Sequence[Array]) -> Array:
        """The first output at each row: (n,)."""
        return self.outputs(bases)[0]


def slices(core: Array, basis: Array | None) -> Array:
    """A core (M, \\*bonds) contracted with its features (M, n): (\\*bonds, n).

    An inner core has no features, and one slice for all rows.
    """
    if basis is None:
        return core.reshape(*core.shape[1:], 1)
    flat = backend_of(basis).product(core.reshape(len(core), -1).T, basis)
    return flat.reshape(*core.shape[1:], basis.shape[1])
