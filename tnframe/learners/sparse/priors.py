"""The priors that a factor chooses among: a process over its ordered bins, and an amplitude.

Prior number j has the amplitude j % AMPLITUDES. The first BANDED are the autoregressive
`PROCESSES`, and the last are a single step at a uniform position. Bins that have no order are
independent under all of them.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

PROCESSES = ((1, 0.0), (1, 0.2), (1, 2.0), (2, 0.1), (2, 0.35), (2, 1.2))
"""The order of each, and its lengthscale as a share of the ordered bins."""
AMPLITUDES = 4
BANDED = len(PROCESSES) * AMPLITUDES
PRIORS = BANDED + AMPLITUDES
ROUGH = 2 * AMPLITUDES
"""So many of the first priors can follow single bins."""
BAND_ROWS = 5
"""A stationary process's precision has five kinds of row: two at each end, and the interior."""


class Priors(NamedTuple):
    """The priors of one kind of slot, for every axis.

    `bands` (axes, 5, 3·BANDED) holds the precision's diagonal and the two entries left of it.
    `log_determinants` (axes, BANDED) is that of the precision, less that of the interior's
    diagonal entry once for each bin. `precisions` (AMPLITUDES,) is 1 / amplitude².
    """

    bands: np.ndarray
    log_determinants: np.ndarray
    precisions: np.ndarray


def priors_of(ordered: np.ndarray, amplitudes: np.ndarray) -> Priors:
    """The priors of axes that have these numbers of ordered bins."""
    precisions, each = 1 / np.square(amplitudes), [_processes(int(count)) for count in ordered]
    bands = np.array([band for band, _ in each])[..., None] * precisions
    logs = np.repeat([log for _, log in each], AMPLITUDES, axis=1)
    return Priors(bands.reshape(len(ordered), BAND_ROWS, -1), logs, precisions)


@lru_cache(maxsize=1024)
def _processes(bins: int) -> tuple[np.ndarray, np.ndarray]:
    """The (5, 3, processes) bands at variance 1, and their log-determinants as in `Priors`."""
    bands, logs = np.zeros((BAND_ROWS, 3, len(PROCESSES))), np.zeros(len(PROCESSES))
    bands[2, 0], size = 1.0, min(bins, BAND_ROWS)
    for number, (order, lengthscale) in enumerate(PROCESSES if bins else ()):
        root = _whitening(order, np.exp(-1 / (lengthscale * bins)) if lengthscale else 0.0, size)
        precision = np.pad(root.T @ root, ((0, 0), (2, 0)))
        for i in range(size):
            bands[i if i < 2 else i + BAND_ROWS - size, :, number] = precision[i, i : i + 3][::-1]
        diagonal = 2 * np.log(np.r_[root.diagonal(), np.full(bins - size, root[-1, -1])])
        logs[number] = diagonal.sum() - bins * np.log(bands[2, 0, number])
    return bands, logs


def _whitening(order: int, rho: float, size: int) -> np.ndarray:
    """The matrix that takes the process to white noise. AR(2) has the double root rho."""
    root, correlation = np.eye(size), rho if order == 1 else 2 * rho / (1 + rho**2)
    for i in range(1, size):
        if order == 1 or i == 1:
            root[i, i - 1 : i + 1] = np.array([-correlation, 1]) / np.sqrt(1 - correlation**2)
        else:
            innovation = np.sqrt((1 - rho**2) ** 3 / (1 + rho**2))
            root[i, i - 2 : i + 1] = np.array([rho**2, -2 * rho, 1]) / innovation
    return root
