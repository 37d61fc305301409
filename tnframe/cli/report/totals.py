"""Predicted against actual totals, in all and by tenth of the prediction."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tnframe.cli.report.means import Measure
from tnframe.tables.spellings import readable

_CELLS, _PARTS = 1000, 10


class Totals:
    """Takes rows in batches, and keeps the sums of up to a thousand cells of each."""

    def __init__(self) -> None:
        self._cells: list[np.ndarray] = []

    def add(self, weight: np.ndarray, predicted: np.ndarray, y: np.ndarray) -> None:
        """Take in some rows."""
        self._cells.append(_by_prediction(weight * np.array([1 + 0 * y, predicted, y]), _CELLS))

    def measures(self, suffix: str) -> Iterator[Measure]:
        """The totals, and a table of their tenths if there are rows for so many."""
        _, predicted, actual = _by_prediction(np.hstack(self._cells), _PARTS)
        line = f"{_text(predicted.sum())} predicted, {_text(actual.sum())} actual"
        is_amount = (actual >= 0).all() and actual.any()
        yield (
            f"Total{suffix}",
            f"{line} ({predicted.sum() / actual.sum():.1%})" if is_amount else line,
        )
        if len(actual) == _PARTS:
            table = pd.DataFrame([predicted, actual], ["predicted", "actual"], range(1, _PARTS + 1))
            yield f"Totals by tenth of the prediction{suffix}, from the lowest", table.map(_text)


def _by_prediction(sums: np.ndarray, count: int) -> np.ndarray:
    """Columns of (Σw, Σw·prediction, Σw·y), added up into at most `count` of about equal weight."""
    sums = sums[:, sums[0] > 0]
    sums = sums[:, np.argsort(sums[1] / sums[0], kind="stable")]
    middles = (np.cumsum(sums[0]) - sums[0] / 2) / sums[0].sum()
    cells = np.unique((count * middles).astype(int), return_inverse=True)[1]
    return np.array([np.bincount(cells, each) for each in sums])


def _text(total: float) -> str:
    return readable(float(f"{total:.4g}"))
