"""The Tucker decomposition for tnframe."""

from collections.abc import Sequence

from tensorly.tucker_tensor import TuckerTensor

from tnframe import hookimpl
from tnframe.backend import Array, backend_of
from tnframe.decompositions import TreeDecomposition, for_tensorly
from tnframe.part import TableShape, check_count, check_number

__all__ = ["Tucker"]

_MAX_DEFAULT_CORE = 1024


class Tucker(TreeDecomposition):
    """One core tensor over all columns: f(x) = ⟨G, U_1ᵀz_1(x_1) ⊗ ⋯ ⊗ U_Dᵀz_D(x_D)⟩.

    Each factor U_d is a leaf (M, 1, r). G is an inner core with r^D entries, so this suits tables
    of few columns.

    Parameters
    ----------
    rank : int, optional
        r. By default the largest, from 2 to 6, at which G stays within the table's budget per
        column and within 1,024 entries. Beyond ten modes there is none.
    output_rank : int, default 1
        How many core tensors the head mixes. Only a network of several outputs, such as that of
        `TensorKernelGP`, gains from more than one.
    """

    def __init__(self, rank: int | None = None, output_rank: int = 1) -> None:
        self.rank = rank
        self.output_rank = output_rank

    def check_settings(self) -> None:
        check_count(self, "rank")
        check_number(self, "output_rank", 1, integer=True)

    def ranks(self, modes: int, table: TableShape) -> list[int]:
        if not self.rank and 2**modes > _MAX_DEFAULT_CORE:
            raise ValueError(
                f"Tucker's core over {modes} modes would have {2**modes:,} entries or more, and by "
                f"default has up to {_MAX_DEFAULT_CORE:,}. Set a rank, or choose another form."
            )
        room = min(table.budget, _MAX_DEFAULT_CORE)
        rank = self.rank or max((r for r in range(2, 7) if r**modes <= room), default=2)
        return [*[rank] * modes, self.output_rank]

    def children(self, count: int) -> list[Sequence[int]]:
        modes = count - 2
        return [*[()] * modes, range(modes), [modes]]

    def to_tensorly(self, cores: Sequence[Array]) -> TuckerTensor:
        *leaves, inner, head = cores
        core, factors = inner[0], [leaf[:, 0] for leaf in leaves]
        # TensorLy wants at least two factors, so a lone mode keeps its head as a second.
        if len(head) == 1 and len(leaves) > 1:
            core = core @ head[0, :, 0]
        else:
            factors.append(head[..., 0])
        core, *factors = for_tensorly([core, *factors])
        return TuckerTensor((core, factors))

    def from_tensorly(self, tensor: TuckerTensor) -> list[Array]:
        core, factors = tensor
        if len(factors) == 2 and len(factors[1]) == 1:
            return [factors[0][:, None], core[None], factors[1][..., None]]
        leaves = (factor[:, None] for factor in factors)
        return [*leaves, core[None, ..., None], backend_of(core).ones(1, 1, 1)]


@hookimpl
def tnframe_decompositions() -> dict[str, type]:
    return {"tucker": Tucker}
