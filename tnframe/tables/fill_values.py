"""Values such as 1e20 or −9999, which stand for a missing one and would swamp a column's range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.records import record
from tnframe.tables.summary import Column

# How many ranges of the other values away it must lie, and how many if those are few: a short
# list, such as 1e-8, 1e-4 and 1, may be meant on a logarithmic scale.
_FAR, _FAR_FROM_FEW, _FEW = 500.0, 1e12, 8
_FAR_TIME = 3.0  # dates have no long tails, and 1970 or 2099 stands for an unknown one


@record("valid_ranges")
@dataclass(frozen=True, eq=False)
class ValidRanges:
    """Values under `low` or over `high`, which have an entry for each column, count as missing."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Column], kinds: Sequence[str]) -> Self | None:
        """The ranges that leave out these columns' fill values, or None if there are none."""
        fars = (_FAR_TIME if kind == "time" else _FAR for kind in kinds)
        ends = np.array([_valid_range(c.values, far) for c, far in zip(columns, fars, strict=True)])
        return cls(*ends.T) if np.isfinite(ends).any() else None

    def __call__(self, X: Array) -> Array:
        xp = backend_of(X).accurate
        return xp.where((xp.asarray(self.low) > X) | (xp.asarray(self.high) < X), math.nan, X)


def _valid_range(values: np.ndarray, far: float) -> tuple[float, float]:
    """Peel lone values off the ends of the sorted distinct values, while they lie far out."""
    for lows, highs in (0, 1), (1, 0), (1, 1):
        rest = values[lows : len(values) - highs]
        if len(rest) < 2:
            break
        reach = (rest[-1] - rest[0]) * (far if len(rest) >= _FEW else _FAR_FROM_FEW)
        if (not lows or rest[0] - values[0] > reach) and (
            not highs or values[-1] - rest[-1] > reach
        ):
            low, high = _valid_range(rest, far)
            return (
                max(low, rest[0] - reach) if lows else low,
                min(high, rest[-1] + reach) if highs else high,
            )
    return -math.inf, math.inf
