"""Sines and cosines of a column that goes round: an angle, an hour or a season."""

import datetime
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from tnframe.backend import Array, backend_of, is_tensor
from tnframe.features.base import MAX_SIZE, FeatureMap, Mode, ProductBasis
from tnframe.part import TableShape, check_count, check_number
from tnframe.tables.summary import Column

_DURATIONS = datetime.timedelta, np.timedelta64
_MOST_CYCLES = 50


class Periodic(FeatureMap):
    """The Fourier basis 1, cos θ, sin θ, cos 2θ, sin 2θ, …, with θ = 2π·x / period.

    The function repeats for ever, so no value counts as an extrapolation.

    Parameters
    ----------
    size : int, optional
        Basis functions, at most 256. By default the table's default size, or twice the number of
        distinct values if that is less, rounded up to an odd number.
    period : float, str or timedelta, optional
        In the column's units, which are seconds for dates and durations. Those also take a
        duration, such as "7D" or "365.25D". By default the training values are taken for one whole
        cycle: their range plus the median gap between them, so 24 for the hours 0 to 23.
        "learn" finds the period, `period_`, among those of up to 50 cycles in the range.
    """

    def __init__(self, size: int | None = None, period: Any = None) -> None:
        self.size = size
        self.period = period

    def check_settings(self) -> None:
        check_count(self, "size", 1, MAX_SIZE)
        if self._learns:
            return
        if isinstance(self.period, (str, *_DURATIONS)):
            _seconds(self.period)
        else:
            check_number(self, "period", strict=True, optional=True)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, with a duration as text, which a model file can hold."""
        settings = super().get_params(deep)
        if isinstance(self.period, _DURATIONS):
            settings["period"] = str(pd.Timedelta(self.period))
        return settings

    def fit(self, column: Column, table: TableShape) -> Self:
        values = column.values
        if self.period is None or self._learns:
            gaps = np.diff(values)
            self.period_ = float(np.ptp(values) + np.median(gaps)) if len(gaps) else 1.0
        elif isinstance(self.period, (str, *_DURATIONS)):
            self.period_ = _seconds(self.period)
        else:
            self.period_ = float(self.period)
        if self._learns:  # a cycle needs a few values
            self.span_, self.cycles_ = self.period_, max(min(len(values) / 3, _MOST_CYCLES), 1)
        self.origin_ = float(values[0] % self.period_)
        self.size_ = int(self.size or min(table.size, 2 * len(values)) | 1)
        return self

    def learnable(self) -> dict[str, np.ndarray]:
        return {"period_": self.span_ / np.arange(self.cycles_, 0.4, -0.2)} if self._learns else {}

    @property
    def _learns(self) -> bool:
        return isinstance(self.period, str) and self.period == "learn"

    def modes(self) -> list[Mode]:
        products = ProductBasis(partial(self._waves, self._span_size), self._coefficients)
        frequencies, _ = _frequencies_and_phases(self.size_)
        return [Mode(self._basis, np.eye(self.size_)[0], frequencies, products)]

    def extrapolation_distance(self, x: Array) -> Array:
        return backend_of(x).zeros(len(x))

    def perturb_inputs(self, x: Array) -> tuple[Array, float]:
        step = 0.1
        return x + step * self.period_, step

    @property
    def _span_size(self) -> int:
        """Products reach twice the highest frequency."""
        return 4 * (self.size_ // 2) + 1

    @property
    def _amplitudes(self) -> np.ndarray:
        """Under a learnt period the harmonics fall off, or its multiples would do as well."""
        return _frequencies_and_phases(self.size_)[0].clip(1) ** -float(self._learns)

    def _basis(self, x: Array) -> Array:
        waves = self._waves(self.size_, x)
        return waves * backend_of(x).constant(self._amplitudes[:, None]) if self._learns else waves

    def _waves(self, count: int, x: Array) -> Array:
        xp = backend_of(x)
        frequencies, phases = (xp.constant(v[:, None]) for v in _frequencies_and_phases(count))
        # The remainder is exact, so values a whole number of periods apart get the same bits.
        period = xp.asarray(self.period_) if is_tensor(self.period_) else self.period_
        angle = (x % period - self.origin_) * (2 * np.pi / period)
        return xp.cos(frequencies * angle - phases)

    def _coefficients(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """cos a · cos b = (cos(a + b) + cos(a − b)) / 2, where a and b are each k·θ − φ."""
        k, phase = _frequencies_and_phases(self.size_)
        own_k, own_phase = _frequencies_and_phases(self._span_size)

        def wave(k: np.ndarray, phase: np.ndarray) -> np.ndarray:
            phase = np.where(k < 0, -phase, phase)
            return (abs(k)[:, None] == own_k) * np.cos(phase[:, None] - own_phase).round()

        both = wave(k[i] + k[j], phase[i] + phase[j]) + wave(k[i] - k[j], phase[i] - phase[j])
        return both * (self._amplitudes[i] * self._amplitudes[j] / 2)[:, None]


def _frequencies_and_phases(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The k and φ of each basis function cos(k·θ − φ)."""
    position = np.arange(count)
    is_sine = (position > 0) & (position % 2 == 0)
    return np.ceil(position / 2), np.pi / 2 * is_sine


def _seconds(period: Any) -> float:
    # pandas would take text without a unit for nanoseconds.
    bare = isinstance(period, str) and pd.notna(pd.to_numeric(period, errors="coerce"))
    duration = pd.NaT if bare else pd.to_timedelta(period, errors="coerce")
    if not duration > pd.Timedelta(0):
        raise ValueError(
            "Periodic's period must be 'learn', a positive number, or a fixed duration such as "
            f"'24h', '7D' or, for a year, '365.25D'; got {period!r}."
        )
    return duration / pd.Timedelta(1, "s")
