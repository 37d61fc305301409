"""The priors that a factor chooses among: a process over its ordered bins, and an amplitude.

Prior number j has the amplitude j % AMPLITUDES. The first BANDED are the autoregressive
`PROCESSES`, the next a single step at a uniform position, and the last a line. On a cycle, the
processes' ends meet, the step is a window of bins, and the line is a sine wave.
Bins that have no order are independent under all of them.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

PROCESSES = ((1, 0.0), (1, 0.2), (1, 2.0), (2, 0.1), (2, 0.35), (2, 1.2))
"""The order of each, and its lengthscale as a share of the ordered bins."""
AMPLITUDES = 4
BANDED = len(PROCESSES) * AMPLITUDES
LINES = BANDED + AMPLITUDES
PRIORS = LINES + AMPLITUDES
ROUGH = 2 * AMPLITUDES
"""The priors below it can follow single bins."""
WIDTHS = (1, 7)
"""A window's bins, up to half a cycle. Seven days times a weekday is a holiday that moves."""
BAND_ROWS = 5
"""A stationary process's precision has five kinds of row: two at each end, and the interior."""


PLAIN, MARGINS, CYCLE = range(3)
"""An ordered axis's shapes. Margins are outer knots, far beyond the rows."""


class Shapes(NamedTuple):
    """Each axis's shape, the two functions (axes, 2, bins) of its line, and the bins with rows."""

    shapes: np.ndarray
    lines: np.ndarray
    filled: np.ndarray

    @classmethod
    def of(cls, knots: Sequence[np.ndarray], shapes: Sequence[int], codes: Any = None) -> "Shapes":
        """From each axis's knots, which may be none, and the rows' `codes`."""
        lines = np.zeros((len(knots), 2, max(map(len, knots))))
        filled = np.ones(lines[:, 0].shape, bool)
        for axis, (line, own, shape) in enumerate(zip(lines, knots, shapes, strict=True)):
            if len(own) and codes is not None:
                seen = np.bincount(codes[axis], minlength=len(own))[: len(own)] > 0
                filled[axis, : len(own)] = seen | (seen.sum() < 2)
            if shape == CYCLE:
                angles = 2 * np.pi * np.arange(len(own)) / len(own)
                line[:, : len(own)] = np.cos(angles), np.sin(angles)
            elif len(own):
                own = (own - own[0]) / np.ptp(own)
                inner = own[(own > 0.33) & (own < 0.67)] if shape == MARGINS else own
                line[0, : len(own)], line[1, : len(own)] = 1.0, (own - inner.mean()) / inner.std()
        return cls(np.array(shapes, np.int64), lines, filled)


class Priors(NamedTuple):
    """The priors of one kind of slot, for every axis.

    `bands` (axes, 5, 3·BANDED) holds the precision's diagonal and the two entries left of it.
    `log_determinants` (axes, BANDED) is that of the precision, less that of the interior's
    diagonal entry once for each bin. `precisions` (AMPLITUDES,) is 1 / amplitude².
    `closures` (axes, 2, BANDED) has the variances of one step and of the difference between the
    ends. The rest are those of `Shapes`.
    """

    bands: np.ndarray
    log_determinants: np.ndarray
    precisions: np.ndarray
    closures: np.ndarray
    shapes: np.ndarray
    lines: np.ndarray
    filled: np.ndarray

    def times(self, gain: float) -> "Priors":
        """With all amplitudes multiplied by `gain`."""
        own = {"bands": self.bands / gain**2, "precisions": self.precisions / gain**2}
        return self._replace(**own, closures=self.closures * gain**2)


def priors_of(ordered: np.ndarray, amplitudes: np.ndarray, shapes: Shapes | None = None) -> Priors:
    """Those of axes that have these numbers of ordered bins: by default, plain and even ones."""
    shapes = shapes or Shapes.of([np.r_[:count:1.0] for count in ordered], [PLAIN] * len(ordered))
    precisions, each = 1 / np.square(amplitudes), [_processes(int(count)) for count in ordered]
    bands, logs, closures = map(np.array, zip(*each, strict=True))
    bands = (bands[..., None] * precisions).reshape(len(ordered), BAND_ROWS, -1)
    closures = (closures[..., None] / precisions).reshape(len(ordered), 2, -1)
    return Priors(bands, np.repeat(logs, AMPLITUDES, axis=1), precisions, closures, *shapes)


@lru_cache(maxsize=1024)
def _processes(bins: int) -> tuple[np.ndarray, ...]:
    """The (5, 3, processes) bands at variance 1, their log-determinants and their closures."""
    bands, logs = np.zeros((BAND_ROWS, 3, len(PROCESSES))), np.zeros(len(PROCESSES))
    bands[2, 0], size = 1.0, min(bins, BAND_ROWS)
    closures = np.repeat([[1e30], [0.0]], len(PROCESSES), 1)
    for number, (order, lengthscale) in enumerate(PROCESSES if bins else ()):
        rho, lags = np.exp(-1 / (lengthscale * bins)) if lengthscale else 0.0, np.r_[1, bins - 1]
        if rho:  # independent bins have no ends to meet
            correlations = rho**lags * (1 + (order - 1) * lags * (1 - rho**2) / (1 + rho**2))
            closures[:, number] = 2 * (1 - correlations)
        root = _whitening(order, rho, size)
        precision = np.pad(root.T @ root, ((0, 0), (2, 0)))
        for i in range(size):
            bands[i if i < 2 else i + BAND_ROWS - size, :, number] = precision[i, i : i + 3][::-1]
        diagonal = 2 * np.log(np.r_[root.diagonal(), np.full(bins - size, root[-1, -1])])
        logs[number] = diagonal.sum() - bins * np.log(bands[2, 0, number])
    return bands, logs, closures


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
