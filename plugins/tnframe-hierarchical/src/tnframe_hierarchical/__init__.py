"""The hierarchical Tucker decomposition for tnframe."""

from tnframe import hookimpl
from tnframe.decompositions import TreeDecomposition
from tnframe.part import TableShape, check_count, check_number

__all__ = ["Hierarchical"]


class Hierarchical(TreeDecomposition):
    """A balanced binary tree: each node sends u[c] = Σ_ab B[a, b, c]·left[a]·right[b] upwards.

    A leaf sends U_dᵀz_d(x_d). Any two columns are at most 2·log₂ D bonds apart, where in a tensor
    train they can be D apart. The root would be a mere matrix, so its first child absorbs it.

    Parameters
    ----------
    rank : int, optional
        r, the size of every bond. By default the cube root of the table's budget per column,
        from 2 to 8.
    output_rank : int, default 1
        The size of the bond to the head. Only a network of several outputs, such as that of
        `TensorKernelGP`, gains from more than one.
    """

    def __init__(self, rank: int | None = None, output_rank: int = 1) -> None:
        self.rank = rank
        self.output_rank = output_rank

    def check_settings(self) -> None:
        check_count(self, "rank")
        check_number(self, "output_rank", 1, integer=True)

    def ranks(self, modes: int, table: TableShape) -> list[int]:
        room = table.budget * min(table.columns / modes, 1)  # a column's modes share its budget
        rank = self.rank or min(max(round(room ** (1 / 3)), 2), 8)
        return [*[rank] * max(2 * modes - 3, 0), self.output_rank]

    def children(self, count: int) -> list[tuple[int, ...]]:
        modes = (count + 1) // 2
        if modes < 3:
            return [(), *((core,) for core in range(count - 1))]
        children: list[tuple[int, ...]] = [()] * modes

        def node(start: int, stop: int, *others: int) -> int:
            if stop - start == 1:
                return start
            middle = (start + stop + 1) // 2
            children.append((node(start, middle), node(middle, stop), *others))
            return len(children) - 1

        half = (modes + 1) // 2
        top = node(0, half, node(half, modes))
        return [*children, (top,)]


@hookimpl
def tnframe_decompositions() -> dict[str, type]:
    return {"hierarchical": Hierarchical}
