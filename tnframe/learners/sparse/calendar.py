"""The parts of a time that repeat, on the clock of its own zone. Times are seconds since 1970."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tnframe.tables import Column

_HOUR, _DAY = 3600.0, 86400.0
_MARCH_FIRST = 59
_LAST_DAYS = 3  # of a month, which count back from its end
_MOST_PERIODS, _SHARING_ROWS = 10_000, 2

CYCLES = {"hour": 24, "weekday": 7, "day_of_month": 31, "day_of_year": 366}
"""How many values each part takes."""
PERIODS = {"each_hour": _HOUR, "each_day": _DAY}
"""The seconds of the periods whose rows may share a shock."""
WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")
"""In the order of their numbers, from 1 January 1970."""


def on_clock(seconds: np.ndarray, zone: str | None) -> np.ndarray:
    """The times in UTC at which its clocks show what the zone's show at these."""
    if zone is None:
        return seconds
    # pandas knows a zone's offsets only within its range of nanoseconds.
    times = pd.to_datetime(np.nan_to_num(seconds).clip(-9e9, 9e9) // 1, unit="s", utc=True)
    offsets = times.tz_convert(zone).tz_localize(None) - times.tz_localize(None)
    return seconds + offsets.total_seconds().to_numpy()


def parts_of(column: Column, zone: str | None) -> Iterator[str]:
    """The parts that vary, and whose cycle the column's span repeats."""
    if not len(column.values):
        return
    days, seconds = np.ptp(column.values) / _DAY, on_clock(column.values, zone)
    for part, least in zip(CYCLES, (2, 14, 90, 400), strict=True):
        if days >= least and np.ptp(calendar_part(part, seconds)):
            yield part


def shared_periods(seconds: np.ndarray, resolution: float) -> tuple[str, np.ndarray] | None:
    """The shortest period that rows usually share, and the numbers of those that have rows.

    A trend that can tell times within a period apart, by its `resolution`, follows shocks itself.
    """
    seconds, found = seconds[~np.isnan(seconds)], None
    for part, length in reversed(PERIODS.items()):
        seen = np.unique(seconds // length)
        is_shared = 1 < len(seen) <= min(len(seconds) / _SHARING_ROWS, _MOST_PERIODS)
        is_unit = length <= resolution or len(seen) == len(np.unique(seconds))
        if is_shared and is_unit and (found is None or len(seen) > len(found[1])):
            found = part, seen
    return found


def calendar_part(part: str, seconds: np.ndarray) -> np.ndarray:
    """Whole numbers from 0, or NaN. A date has the same day of the year in leap years."""
    if part == "hour":
        return seconds // _HOUR % 24
    if part == "weekday":
        return seconds // _DAY % 7
    days = np.nan_to_num(seconds // _DAY).astype("int64").astype("datetime64[D]")
    start = days.astype("datetime64[M]" if part == "day_of_month" else "datetime64[Y]")
    day, left = (days - start).astype(int), ((start + 1) - days).astype(int)
    if part == "day_of_month":
        day = np.where(left > _LAST_DAYS, day, CYCLES[part] - left)
    else:
        day = day + ((day + left == 365) & (day >= _MARCH_FIRST))
    return np.where(np.isnan(seconds), np.nan, day)
