"""Weighted means over rows that come in batches."""

from collections import defaultdict
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

Measure: TypeAlias = tuple[str, str | pd.DataFrame]
"""A title, and its value or its table."""


class Means:
    """Running means by name. A NaN leaves its row out, and a mean of no rows is NaN."""

    def __init__(self) -> None:
        self._sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))

    def add(self, weight: np.ndarray, **columns: Any) -> None:
        """Take in each column, which has a value for each row or one for all."""
        for name, column in columns.items():
            values = np.broadcast_to(np.asarray(column, dtype=float), weight.shape)
            counted = (weight > 0) & ~np.isnan(values)
            self._sums[name] += weight[counted] @ values[counted], weight[counted].sum()

    def __contains__(self, name: str) -> bool:
        return name in self._sums

    def __getitem__(self, name: str) -> float:
        total, weight = self._sums.get(name, (0, 0))
        return float(total / weight) if weight else np.nan


def column_of(batch: dict[str, Any], key: str, default: float) -> np.ndarray:
    """A batch's weights or one of its facts, with a default for each row if it has none."""
    return np.asarray(batch.get(key, default), dtype=float) + np.zeros(len(batch["y"]))
