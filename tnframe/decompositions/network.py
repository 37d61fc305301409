"""A weight tensor kept as cores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from tnframe.backend import Array, Backend, backend_of, row_products
from tnframe.decompositions.base import Decomposition
from tnframe.records import moved, record


@record("network")
@dataclass(frozen=True, eq=False)
class Network:
    """A weight tensor, kept as cores that are never changed in place.

    `bases` below is one (M_d, n) array of features per mode.

    Parameters
    ----------
    decomposition : Decomposition
    cores : tuple of array
        One per mode, then the head.
    """

    decomposition: Decomposition
    cores: tuple[Array, ...]

    @classmethod
    def from_tensorly(cls, decomposition: Decomposition, tensor: Any) -> Self:
        """The network of a TensorLy tensor, such as a `CPTensor` for `CP()`."""
        return cls(decomposition, tuple(decomposition.from_tensorly(tensor)))

    def to_tensorly(self) -> Any:
        """The weight tensor in TensorLy's form, on the backend that is selected in TensorLy."""
        return self.decomposition.to_tensorly(self.cores)

    @property
    def head(self) -> Array:
        """The last core, of shape (outputs, \\*bonds)."""
        return self.cores[-1]

    @property
    def n_modes(self) -> int:
        """The number of cores before the head."""
        return len(self.cores) - 1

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

    def to_vector(self) -> Array:
        """The modes' cores, flat and end to end. The head is redundant, and is left out."""
        return backend_of(self.head).concatenate([core.reshape(-1) for core in self.cores[:-1]])

    def with_vector(self, vector: Array) -> Self:
        """The network whose `to_vector` is `vector`."""
        vector, cores = backend_of(self.head).asarray(vector), []
        for core in self.cores[:-1]:
            size = math.prod(core.shape)
            cores.append(vector[:size].reshape(core.shape))
            vector = vector[size:]
        return replace(self, cores=(*cores, self.head))

    def shifted(self, start: int, stop: int) -> Self:
        """The same function, with the cores from `start` normalised and their scale in `stop`."""
        cores = list(self.cores)
        for d in range(start, stop):
            cores[d : d + 2] = self.decomposition.shift_right(cores[d], cores[d + 1])
        for d in range(start, stop, -1):
            cores[d - 1 : d + 1] = self.decomposition.shift_left(cores[d - 1], cores[d])
        return replace(self, cores=tuple(cores))

    def norm_matrix(self, index: int) -> Array:
        """Γ for the core at `index`."""
        return self.decomposition.norm_matrix(self.cores, index)

    def squared_norm(self) -> Array:
        """‖W‖²_F of the full tensor, which is never built."""
        head = self.head.reshape(len(self.head), -1)
        return ((head @ self.norm_matrix(self.n_modes)) * head).sum()

    def outputs(self, bases: Sequence[Array]) -> Array:
        """Every output at each row: (outputs, n)."""
        left, right = self.decomposition.ends(self.cores)
        for core, basis in zip(self.cores[:-1], bases, strict=True):
            left = self.decomposition.pass_right(left, slices(core, basis))
        environment = row_products(self.decomposition.environment(left, right))
        return self.head.reshape(len(self.head), -1) @ environment

    def predict(self, bases: Sequence[Array]) -> Array:
        """The first output at each row: (n,)."""
        return self.outputs(bases)[0]


def slices(core: Array, basis: Array) -> Array:
    """A core (M, \\*bonds) contracted with its features (M, n): (\\*bonds, n)."""
    flat = backend_of(basis).product(core.reshape(len(core), -1).T, basis)
    return flat.reshape(*core.shape[1:], basis.shape[1])
