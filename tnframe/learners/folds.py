"""Which rows a learner holds out."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, check_cv

from tnframe.tables import Rows

SMALL_ROWS = 3000
_SMALL_FOLDS = 4
_LARGE_FOLDS = 7
_MAX_HELD_OUT = 6000
_MAX_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions of the rows to fit, and of those to test on."""

    train: np.ndarray
    test: np.ndarray


def make_folds(rows: Rows, splitter: Any, rng: np.random.Generator) -> list[Fold]:
    """The splitter's last five splits, latest first.

    Without one: four random folds of a small table, or one seventh of a large one.
    """
    small = len(rows) <= SMALL_ROWS
    count = _MAX_FOLDS if splitter is not None else _SMALL_FOLDS if small else 1
    units = len(rows) if rows.groups is None else len(np.unique(rows.groups))
    if units < 2:
        what = "distinct row" if rows.groups is None else "group"
        raise ValueError(f"The search holds rows out, and the table has 1 sample: only one {what}.")
    if splitter is None:
        shares = _SMALL_FOLDS if small else max(_LARGE_FOLDS, math.ceil(len(rows) / _MAX_HELD_OUT))
        kind = KFold if rows.groups is None else GroupKFold
        splitter = kind(min(shares, units), shuffle=True, random_state=int(rng.integers(2**32)))
    splits = deque(check_cv(splitter).split(rows.X, rows.y, rows.groups), maxlen=count)
    return [Fold(train, test) for train, test in reversed(splits)]
