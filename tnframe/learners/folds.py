"""Which rows a learner holds out."""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, check_cv

from tnframe.tables import Rows
from tnframe.tables.copies import hashes

_FOLDS, _MAX_SPLITS = 4, 5
_HELD_OUT = (2000, 5000)


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions of the rows to fit, and of those to test on."""

    train: np.ndarray
    test: np.ndarray


def without_leaks(folds: list[Fold], rows: Rows) -> list[Fold]:
    """Each without the training rows that are copies of a test row, unless all of them are."""
    own = hashes(rows.X, rows.y, *rows.facts.values())
    kept = (fold.train[~np.isin(own[fold.train], own[fold.test])] for fold in folds)
    pairs = zip(kept, folds, strict=True)
    return [Fold(train, fold.test) if len(train) else fold for train, fold in pairs]


def in_parts(rows: Rows) -> Rows:
    """A table of frequencies with each row cut into a few, so that every fold gets its share."""
    if (rows.weight % 1).any():
        return rows
    parts = rows.weight.clip(1, 2 * _FOLDS).astype(int)
    own = np.repeat(np.arange(len(rows)), parts)
    turn = np.arange(len(own)) - np.searchsorted(own, own)
    return replace(rows[own], weight=(rows.weight[own] + turn) // parts[own])


def make_folds(rows: Rows, splitter: Any, rng: np.random.Generator) -> list[Fold]:
    """The splitter's last five splits, latest first.

    Without one: as many of four random folds as hold out 2,000 rows, and at most 5,000.
    """
    units = len(rows) if rows.groups is None else len(np.unique(rows.groups))
    if units < 2:
        what = "distinct row" if rows.groups is None else "group"
        raise ValueError(f"The search holds rows out, and the table has 1 sample: only one {what}.")
    count = _MAX_SPLITS
    if splitter is None:
        shares = max(_FOLDS, math.ceil(len(rows) / _HELD_OUT[1]))
        count = math.ceil(_HELD_OUT[0] * shares / len(rows))
        kind = KFold if rows.groups is None else GroupKFold
        splitter = kind(min(shares, units), shuffle=True, random_state=int(rng.integers(2**32)))
    splits = deque(check_cv(splitter).split(rows.X, rows.y, rows.groups), maxlen=count)
    return [Fold(train, test) for train, test in reversed(splits)]
