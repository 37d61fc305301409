"""The canonical polyadic decomposition."""

from collections.abc import Sequence

from tensorly.cp_tensor import CPTensor

from tnframe.backend import Array, backend_of
from tnframe.decompositions.einsum import EinsumDecomposition
from tnframe.decompositions.interop import for_tensorly
from tnframe.part import TableShape, check_count


class CP(EinsumDecomposition):
    """A sum of products: f(x) = Σ_r h_r Π_d z_d(x_d)ᵀ W_d[:, r].

    A core is (M, R) and a message is (R, n).

    Parameters
    ----------
    rank : int, optional
        R. By default, the table's budget per column over its default size, from 3 to 16.
    """

    equation = "r,r,r"

    def __init__(self, rank: int | None = None) -> None:
        self.rank = rank

    def check_settings(self) -> None:
        check_count(self, "rank")

    def bond_shapes(self, count: int, table: TableShape) -> list[tuple[int, ...]]:
        return [(self.rank or min(max(round(table.budget / table.size), 3), 16),)] * count

    # The messages run over rows, where these products are faster than an einsum.
    def pass_right(self, left: Array, slices: Array) -> Array:
        return left * slices

    def pass_left(self, slices: Array, right: Array) -> Array:
        return slices * right

    def environment(self, left: Array, right: Array) -> tuple[Array, ...]:
        return (left * right,)

    def shift_right(self, core: Array, following: Array) -> tuple[Array, Array]:
        norms = (core**2).sum(0) ** 0.5
        norms = norms + (norms == 0)
        return core / norms, following * norms

    def shift_left(self, preceding: Array, core: Array) -> tuple[Array, Array]:
        core, preceding = self.shift_right(core, preceding)
        return preceding, core

    def to_tensorly(self, cores: Sequence[Array]) -> CPTensor:
        *factors, head = for_tensorly(cores)
        return CPTensor((head[0], factors) if len(head) == 1 else (None, [*factors, head]))

    def from_tensorly(self, tensor: CPTensor) -> list[Array]:
        weights, factors = tensor
        xp = backend_of(factors[0])
        head = xp.ones(factors[0].shape[1]) if weights is None else xp.asarray(weights)
        return [*factors, head[None]]
