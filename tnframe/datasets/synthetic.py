"""What every generator returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Synthetic:
    """Inputs `X`, noisy targets `y`, and the true `function`, whose values at `X` are `f`."""

    X: np.ndarray
    y: np.ndarray
    f: np.ndarray
    function: Callable[[np.ndarray], np.ndarray]
    noise_std: float
