"""The bands of one column, or of a calendar part, that a lookup table has a value for."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.calculus.bases import TableBasis
from tnframe.learners.sparse.calendar import on_clock, parts_of
from tnframe.records import record
from tnframe.tables import Column, Schema

MISSING, UNSEEN, FIRST_LEVEL = 0, 1, 2
"""The places of a category's bands. A number has `MISSING`, and then its ranges."""
DAY = 86400.0
FUTURE = 0.5
"""How far a time's bands go on beyond its last value, as a share of its range."""
_MOST_BANDS, _MOST_TIME_BANDS, _FUTURE_BANDS = 128, 512, 24
_ZONE_YEARS = 30  # around the rows, for which a time zone's offsets are kept
_CYCLES = {
    "hour": np.arange(1.0, 24),
    "weekday": np.arange(1.0, 7),
    "day_of_month": np.arange(2.0, 32),
    "day_of_year": pd.date_range("2000-01-02", "2000-12-31").strftime("%m%d").to_numpy(float),
}


@record("bands")
@dataclass(frozen=True, eq=False)
class Bands(TableBasis):
    """One axis of lookup tables.

    Parameters
    ----------
    column : int
    part : str
        "category", "number" or "time", or a time's "hour", "weekday" from Sunday = 0,
        "day_of_month", or "day_of_year" as 100 × month + day.
    edges : array
        The least value of each range but the first. For a category, its levels' codes.
    zone : array of shape (2, changes), optional
        The seconds since 1970 from which a time zone has each offset, and those offsets.
    """

    column: int
    part: str
    edges: np.ndarray
    zone: np.ndarray | None = None

    @property
    def size(self) -> int:
        """The number of bands."""
        return len(self.edges) + 2

    @property
    def is_time(self) -> bool:
        """Whether it reads a time, which it does in whole seconds and on the local clock."""
        return self.part not in ("category", "number")

    def read(self, x: np.ndarray) -> np.ndarray:
        """What the edges are compared with."""
        if not self.is_time:
            return x
        x = np.floor(x)
        if self.zone is not None:
            x = x + self.zone[1, np.searchsorted(self.zone[0, 1:], x, "right")]
        if self.part in ("time", "hour", "weekday"):
            return {"time": x, "hour": x // 3600 % 24, "weekday": (x // DAY + 4) % 7}[self.part]
        days = np.nan_to_num(x // DAY).astype("int64").astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        day = (days - months).astype(int) + 1 + 0 * x
        return day if self.part == "day_of_month" else day + 100 * (months.astype(int) % 12 + 1)

    def codes(self, x: np.ndarray) -> np.ndarray:
        """Each value's band."""
        if self.part == "category":  # whose code is −2 if missing, and about −1 if unseen
            return (np.floor(np.nan_to_num(x, nan=-2.0)) + FIRST_LEVEL).astype(np.intp)
        x = self.read(x)
        return (np.searchsorted(self.edges, x, "right") + 1) * (x == x)

    def merged(self, tables: np.ndarray) -> tuple[Self, np.ndarray]:
        """Without the edges at which no table of (bands, count) changes, and those tables."""
        if self.part == "category":
            return self, tables
        kept = (tables[2:] != tables[1:-1]).any(1)
        return replace(self, edges=self.edges[kept]), tables[np.r_[True, True, kept]]

    @property
    def constant(self) -> np.ndarray:
        return np.ones(self.size)

    def values(self, core: Array, x: Array) -> Array:
        return core[backend_of(x).indices(self.codes(to_numpy(x)))].T

    def slopes(self, core: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.zeros((core.shape[1], len(x)))

    def located(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.codes(x), np.zeros(len(x))

    def labels(self, name: Hashable, levels: tuple[str, ...]) -> pd.Index:
        own = ["(unseen)", *levels] if self.part == "category" else [-np.inf, *self.edges]
        return pd.Index([np.nan, *own], name=(name, self.part) if self.part in _CYCLES else name)


def bands_of(schema: Schema, number: int, column: Column, plain: bool) -> Iterator[Bands]:
    """Those of the column at this position. A time that is not `plain` has calendar parts too."""
    kind, zone = schema.kinds[number], schema.zones[number] if schema.zones else None
    if kind == "category":
        yield Bands(number, kind, np.arange(float(len(schema.levels[number]))))
    elif kind in ("number", "duration"):
        yield Bands(number, "number", _edges(column.values, column.weights, _MOST_BANDS))
    elif kind == "time" and len(column.values):
        own = Bands(number, kind, np.empty(0), _offsets(zone, column.values) if zone else None)
        clock = Column.of(own.read(column.values), column.weights)
        past = _edges(clock.values, clock.weights, _MOST_TIME_BANDS, of_times=True)
        future = clock.values[-1] + np.linspace(0, FUTURE, _FUTURE_BANDS) * np.ptp(clock.values)
        yield replace(own, edges=np.r_[past, _edges(np.unique(future // 1), 1, len(future), True)])
        for part in () if plain else parts_of(column, zone):
            yield replace(own, part=part, edges=_CYCLES[part])


def _edges(values: np.ndarray, weights: Array, count: int, of_times: bool = False) -> np.ndarray:
    """Round numbers between sorted values, about even in the mean of quantile and position."""
    lows, highs = values[:-1], values[1:]
    if len(values) > count:
        blend = (values - values[0]) / np.ptp(values) + np.cumsum(weights) / weights.sum()
        places = np.linspace(blend[0], blend[-1], 2 * count)[1:-1]
        lows, highs = np.interp(places, blend, values).reshape(-1, 2).T
    pairs = zip(lows.tolist(), highs.tolist(), strict=True)
    return np.unique([_roundest(low, high, of_times) for low, high in pairs])


def _roundest(low: float, high: float, of_times: bool) -> float:
    """The roundest number above `low`, and at most `high`."""
    if of_times:
        each = (high // step * step for step in (DAY, 3600.0, 60.0, 1.0))
    else:
        top = math.ceil(math.log10(max(abs(low), abs(high), 1e-300)))
        steps = ((digit, power) for power in range(top, top - 17, -1) for digit in (5, 1))
        each = (float(f"{math.floor(high / (d * 10.0**p) + 1e-9) * d}e{p}") for d, p in steps)
    return next((value for value in each if low < value <= high), high)


def _offsets(zone: str, seconds: np.ndarray) -> np.ndarray:
    reach, step = _ZONE_YEARS * 365 * DAY, 900
    ends = np.clip([seconds[0] - reach, seconds[-1] + reach], -2e9, 5e9)
    times = step * np.arange(ends[0] // step, ends[1] // step)
    offsets = on_clock(times, zone) - times
    return np.array([times, offsets])[:, np.r_[True, np.diff(offsets) != 0]]
