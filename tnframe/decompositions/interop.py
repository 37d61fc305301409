"""Building TensorLy's containers without selecting a TensorLy backend."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import opt_einsum
import tensorly

from tnframe.backend import Array, to_numpy


def for_tensorly(arrays: Sequence[Array]) -> list[Array]:
    """Copies on the backend that the user selected in TensorLy, which its containers validate."""
    copies = [np.array(to_numpy(array)) for array in arrays]
    # tensorly.float64 stays that of the backend at import, and torch's `tensor` rounds to float32.
    if tensorly.get_backend() == "pytorch":
        return [sys.modules["torch"].from_numpy(copy) for copy in copies]
    return [tensorly.tensor(copy, dtype=copy.dtype) for copy in copies]


class Cores:
    """Stands in for a TensorLy container, where TensorLy has none. `bonds` names each core's."""

    def __init__(self, cores: Sequence[Array], bonds: Sequence[Sequence[str]]) -> None:
        self.cores = tuple(np.array(to_numpy(core)) for core in cores)
        self.bonds = bonds

    def to_tensor(self) -> np.ndarray:
        """The full tensor, by one einsum. The outputs are its last mode.

        An inner core leaves it an axis of length 1.
        """
        modes = [f"mode {index}" for index in range(len(self.cores))]
        operands: list[Any] = []
        for core, mode, bonds in zip(self.cores, modes, self.bonds, strict=True):
            operands += [core, [mode, *bonds]]
        return opt_einsum.contract(*operands, modes)
