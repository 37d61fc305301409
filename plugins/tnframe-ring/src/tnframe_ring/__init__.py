"""The tensor-ring decomposition for tnframe."""

import math
from collections.abc import Sequence

from tensorly.tr_tensor import TRTensor

from tnframe import hookimpl
from tnframe.backend import Array, backend_of
from tnframe.decompositions import TT, EinsumDecomposition, for_tensorly
from tnframe.part import TableShape, check_count

__all__ = ["Ring"]


class Ring(EinsumDecomposition):
    """A closed product of matrices: f(x) = tr(G_1(x_1) ⋯ G_D(x_D) H).

    A core is (M, r, r). A ring has no ends, so a message is a whole matrix, (r, r, n).

    Parameters
    ----------
    rank : int, optional
        r. By default, √(the table's budget per column / its default size), from 2 to 4.
    """

    equation = "ab,bc,ca"

    def __init__(self, rank: int | None = None) -> None:
        self.rank = rank

    def check_settings(self) -> None:
        check_count(self, "rank")

    def bond_shapes(self, count: int, table: TableShape) -> list[tuple[int, ...]]:
        rank = self.rank or min(max(round(math.sqrt(table.budget / table.size)), 2), 4)
        return [(rank, rank)] * count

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


@hookimpl
def tnframe_decompositions() -> dict[str, type]:
    return {"ring": Ring}
