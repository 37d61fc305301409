"""The contract of a decomposition."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tnframe.backend import Array
from tnframe.part import Part, TableShape


class Decomposition(Part):
    """How the cores of a network connect.

    A network is a chain of cores: one per mode, then the *head*, whose mode runs over the outputs.
    A core has shape (M, \\*bonds). Contracted with its features it gives one *slice* per row,
    of shape (\\*bonds, n). A *message* is the product of the slices on one side of a core. It has
    any shape, with rows on its last axis, which may have length 1 and is then broadcast.

    `EinsumDecomposition` derives all but `bond_shapes` from one equation.
    """

    kind = "decomposition"

    @abstractmethod
    def bond_shapes(self, count: int, table: TableShape) -> list[tuple[int, ...]]:
        """The bonds of each of `count` cores, the head included."""

    @abstractmethod
    def identity(self, bonds: tuple[int, ...]) -> np.ndarray:
        """The slice of this shape that passes a message on unchanged."""

    @abstractmethod
    def ends(self, cores: Sequence[Array]) -> tuple[Array, Array]:
        """The messages left of the first core and right of the last, for one row."""

    @abstractmethod
    def pass_right(self, left: Array, slices: Array) -> Array:
        """The left message of the next core, from this core's left message and slices."""

    @abstractmethod
    def pass_left(self, slices: Array, right: Array) -> Array:
        """The right message of the previous core, from this core's slices and right message."""

    @abstractmethod
    def environment(self, left: Array, right: Array) -> tuple[Array, ...]:
        """Factors (K_i, n) whose Kronecker product e, in each row, gives f = e · slice.ravel()."""

    @abstractmethod
    def norm_matrix(self, cores: Sequence[Array], index: int) -> Array:
        """Γ (K × K) with ‖W‖²_F = tr(V Γ Vᵀ), for V the core at `index` as an M × K matrix."""

    def norm_matrices(self, cores: Sequence[Array]) -> Iterator[Array]:
        """Γ of each core in turn. Between two, the caller may replace cores up to the next one."""
        return (self.norm_matrix(cores, index) for index in range(len(cores)))

    def shift_right(self, core: Array, following: Array) -> tuple[Array, Array]:
        """Normalise `core`, and move its scale into the next one. The function stays the same."""
        return core, following

    def shift_left(self, preceding: Array, core: Array) -> tuple[Array, Array]:
        """Normalise `core`, and move its scale into the one before. The function stays the same."""
        return preceding, core

    @abstractmethod
    def to_tensorly(self, cores: Sequence[Array]) -> Any:
        """TensorLy's form of the weight tensor. With several outputs, they are its last mode."""

    @abstractmethod
    def from_tensorly(self, tensor: Any) -> list[Array]:
        """The cores, with a head of one output, of a tensor in TensorLy's form."""
