"""The contract of a decomposition."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tnframe.backend import Array
from tnframe.decompositions.topology import Topology, chain
from tnframe.part import Capability, IncompatibleParts, Part, TableShape

MULTILINEAR = Capability(
    "a network that is linear in each core. For tied cores, use the solver 'gauss_newton' or "
    "'adam', and the uncertainty method 'delta' or 'laplace'"
)
SQUARES = Capability(
    "a decomposition that knows the network of its own square, as the built-in ones and trees do"
)
NO_LOOPS = Capability(
    "a decomposition that any one bond cuts in two, such as decomposition='tt' or a tree"
)


class Decomposition(Part):
    """How the cores of a network connect.

    A network has a core for each mode, and ends with the *head*, whose mode runs over the outputs.
    A core has shape (M, \\*bonds). Contracted with its features it gives one *slice* per row,
    of shape (\\*bonds, n). A *message* is the product of the slices on one side of a core. It is
    an array of any shape, or a tuple of them, with rows on the last axis, which may have length 1
    and is then broadcast.

    The cores form a chain, unless `children` says otherwise. `EinsumDecomposition` derives a chain
    from one equation, and `TreeDecomposition` a tree from its branches.
    """

    kind = "decomposition"
    term_axis: int | None = None
    """The axis, if all cores share one, along which the network is a sum of separate terms."""

    def offers(self) -> set[Capability]:
        return {MULTILINEAR} if type(self).ties is Decomposition.ties else set()

    @abstractmethod
    def bond_shapes(self, count: int, table: TableShape) -> list[tuple[int, ...]]:
        """The bonds of each of `count` cores, the head included.

        Any more are those of *inner* cores, which read no column and come just before the head.
        """

    def core_shapes(self, sizes: Sequence[int], table: TableShape) -> list[tuple[int, ...]]:
        """The shape of every core, from the sizes of the modes and, last, the number of outputs."""
        bonds = self.bond_shapes(len(sizes), table)
        sizes = [*sizes[:-1], *[1] * (len(bonds) - len(sizes)), sizes[-1]]
        return [(size, *each) for size, each in zip(sizes, bonds, strict=True)]

    def children(self, count: int) -> Sequence[Sequence[int]]:
        """The cores whose messages each of `count` cores passes on towards the head."""
        return chain(count)

    def ties(self, count: int) -> Sequence[Sequence[int]]:
        """Groups of cores that are one and the same, among `count`. The head is in none."""
        return ()

    def squared(self) -> "Decomposition":
        """That of f², whose cores are (M², r₁², r₂², ...), if this one offers `SQUARES`.

        Where each axis of a core is a bond, it is the same decomposition.
        """
        return self

    def summands(self, cores: Sequence[Array]) -> "list[tuple[Decomposition, list[Array]]]":
        """The decomposition and the cores of each network that this one is the sum of."""
        return [(self, list(cores))]

    def added(self, first: Sequence[Array], second: Sequence[Array]) -> list[Array]:
        """The cores of the sum of two networks, whose ranks add up."""
        raise IncompatibleParts(
            f"The sum of two {type(self).__name__} networks is no such network."
        )

    def first_head(self, shape: tuple[int, ...]) -> np.ndarray:
        """The head that solvers start from, and that point solvers keep."""
        # Alternating signs keep the sum of many components, each about 1, near the targets' scale.
        # A head with two bonds must also be invertible, or it would cut a ring open.
        return (-1.0) ** np.indices(shape).max(0)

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

    def pass_up(self, lefts: Sequence[Array], slices: Array) -> Array:
        """`pass_right`, for a core with a left message from each child."""
        return self.pass_right(lefts[0], slices)

    def pass_down(
        self, siblings: Sequence[Array], slices: Array, right: Array, branch: int
    ) -> Array:
        """`pass_left` to the child of number `branch`, given the other children's messages."""
        return self.pass_left(slices, right)

    def node_environment(self, lefts: Sequence[Array], right: Array) -> tuple[Array, ...]:
        """`environment`, for a core with a left message from each child."""
        return self.environment(lefts[0], right)

    @abstractmethod
    def norm_matrix(self, cores: Sequence[Array], index: int) -> Array:
        """Γ (K × K) with ‖W‖²_F = tr(V Γ Vᵀ), for V the core at `index` as an M × K matrix."""

    def norm_matrices(self, cores: Sequence[Array]) -> Iterator[Array]:
        """Γ of each core in turn, averaged over any that it is tied to.

        Between two, the caller may replace the cores on the way from one to the next.
        """
        ties = self.ties(len(cores))
        for index in range(len(cores)):
            group = next((group for group in ties if index in group), (index,))
            yield sum(self.norm_matrix(cores, each) for each in group) / len(group)

    def shift(
        self, cores: Sequence[Array], topology: Topology, source: int, target: int
    ) -> tuple[Array, Array]:
        """Two neighbours, with the first normalised and its scale in the second."""
        if source < target:
            return self.shift_right(cores[source], cores[target])
        return self.shift_left(cores[target], cores[source])[::-1]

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
