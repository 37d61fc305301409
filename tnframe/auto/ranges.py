"""How far beyond the training rows the held-out ones still speak for a pool."""

from collections.abc import Sequence

import numpy as np

from tnframe.learners.folds import Fold
from tnframe.learners.task import Task

_TAIL_ROWS = 6


def ranges_of(task: Task, folds: Sequence[Fold]) -> tuple[tuple[int, tuple[float, ...]], ...]:
    """As `Handover` takes them, for each ordered column that the folds do not look ahead in.

    By chance, a new row seldom lies further out than the last few rows reach in. Where those share
    one value, as a date's rows do, the next value is beyond.
    """
    ranges, (train, test) = [], (task.rows.X[own] for own in (folds[0].train, folds[0].test))
    for at, (kind, column) in enumerate(zip(task.schema.kinds, task.columns, strict=True)):
        values = column.values
        if kind == "category" or len(values) < 3:
            continue
        if np.mean(test[:, at] > np.nanmax(train[:, at], initial=-np.inf)) > 0.5:
            continue
        tail, ends = min(_TAIL_ROWS / column.weights.sum(), 0.5), values[[0, -1]]
        reach = (ends - [column.quantile(tail), column.quantile(1 - tail)]) * (kind != "time")
        fade = reach + (ends - values[[1, -2]]) / 2
        (low, high), (least, most) = (ends + reach).tolist(), (ends + reach + fade).tolist()
        if least < low and high < most:  # or else the steps are lost in rounding
            ranges.append((at, (least, low, high, most)))
    return tuple(ranges)
