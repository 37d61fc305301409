"""Building TensorLy's containers without selecting a TensorLy backend."""

from collections.abc import Sequence

import numpy as np
import tensorly

from tnframe.backend import Array, to_numpy


def for_tensorly(arrays: Sequence[Array]) -> list[Array]:
    """Copies on the backend that the user selected in TensorLy, which its containers validate."""
    copies = [np.array(to_numpy(array)) for array in arrays]
    return [tensorly.tensor(copy, dtype=getattr(tensorly, copy.dtype.name)) for copy in copies]
