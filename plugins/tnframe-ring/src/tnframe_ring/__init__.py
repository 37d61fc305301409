"""The tensor-ring decomposition for tnframe."""

import math
from collections.abc import Sequence

import numpy as np
from tensorly.tr_tensor import TRTensor

from tnframe import hookimpl
from tnframe.backend import Array, backend_of, contract
from tnframe.decompositions import TT, Decomposition, for_tensorly
from tnframe.part import TableShape, check_count

__all__ = ["Ring"]


class Ring(Decomposition):
    """A closed product of matrices: f(x) = tr(G_1(x_1) ⋯ G_D(x_D) H).

    A core is (M, r, r). A ring has no ends, so a message is a whole matrix, (r, r, n).

    Parameters
    ----------
    rank : int, optional
        r. By default, √(the table's budget per column / its default size), from 2 to 4.
    """

    def __init__(self, rank: int | None = None) -> None:
        self.rank = rank

    def check_settings(self) -> None:
        check_count(self, "rank")

    def bond_shapes(self, count: int, table: TableShape) -> list[tuple[int, ...]]:
        rank = self.rank or min(max(round(math.sqrt(table.budget / table.size)), 2), 4)
        return [(rank, rank)] * count

    def identity(self, bonds: tuple[int, ...]) -> np.ndarray:
        return np.eye(bonds[0], bonds[1])

    def ends(self, cores: Sequence[Array]) -> tuple[Array, Array]:
        identity = backend_of(cores[0]).eye(cores[0].shape[1])[..., None]
        return identity, identity

    def pass_right(self, left: Array, slices: Array) -> Array:
        return _product(left, slices)

    def pass_left(self, slices: Array, right: Array) -> Array:
        return _product(slices, right)

    def environment(self, left: Array, right: Array) -> tuple[Array, ...]:
        """tr(L·G·R) = Σ_ab G[a, b]·(R·L)[b, a]."""
        around = _product(right, left).swapaxes(0, 1)
        return (around.reshape(-1, around.shape[-1]),)

    def norm_matrix(self, cores: Sequence[Array], index: int) -> Array:
        _, before, after = cores[index].shape
        around = backend_of(cores[0]).eye(after**2).reshape(after, after, after, after)
        for core in (*cores[index + 1 :], *cores[:index]):
            around = contract("pqab,mac,mbd->pqcd", around, core, core)
        return contract("pqab->apbq", around).reshape(before * after, -1)

    def shift_right(self, core: Array, following: Array) -> tuple[Array, Array]:
        return TT().shift_right(core, following)

    def shift_left(self, preceding: Array, core: Array) -> tuple[Array, Array]:
        return TT().shift_left(preceding, core)

    def to_tensorly(self, cores: Sequence[Array]) -> TRTensor:
        # TensorLy's rings have at least two factors, so a lone mode keeps its head as a second.
        if len(cores[-1]) == 1 and len(cores) > 2:
            cores = [*cores[:-2], cores[-2] @ cores[-1][0]]
        return TRTensor(for_tensorly([core.swapaxes(0, 1) for core in cores]))

    def from_tensorly(self, tensor: TRTensor) -> list[Array]:
        cores = [core.swapaxes(0, 1) for core in tensor]
        if len(cores) == 2 and len(cores[1]) == 1:
            return cores
        return [*cores, backend_of(cores[0]).eye(cores[0].shape[1])[None]]


def _product(a: Array, b: Array) -> Array:
    """The matrix product in each row."""
    return (a[:, :, None] * b).sum(1)


@hookimpl
def tnframe_decompositions() -> dict[str, type]:
    return {"ring": Ring}
