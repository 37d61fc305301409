"""What every generator returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Synthetic:
    """A sample of a problem whose true function is known.

    Parameters
    ----------
    X : array of shape (n, columns)
    y, f : arrays of shape (n,)
        The noisy targets, and the true function's values.
    function : callable
        The true function of such an X.
    noise_std : float
    """

    X: np.ndarray
    y: np.ndarray
    f: np.ndarray
    function: Callable[[np.ndarray], np.ndarray]
    noise_std: float
