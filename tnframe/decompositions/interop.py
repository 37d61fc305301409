"""Building TensorLy's containers without selecting a TensorLy backend."""

import sys
from collections.abc import Sequence

import numpy as np
import tensorly

from tnframe.backend import Array, to_numpy


def for_tensorly(arrays: Sequence[Array]) -> list[Array]:
    """Copies on the backend that the user selected in TensorLy, which its containers validate."""
    copies = [np.array(to_numpy(array)) for array in arrays]
    # tensorly.float64 stays that of the backend at import, and torch's `tensor` rounds to float32.
    if tensorly.get_backend() == "pytorch":
        return [sys.modules["torch"].from_numpy(copy) for copy in copies]
    return [tensorly.tensor(copy, dtype=copy.dtype) for copy in copies]
