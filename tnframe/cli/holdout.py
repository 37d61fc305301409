"""Testing a model on rows that were held out. `data` holds the arguments of its `fit`."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit

from tnframe.cli.evaluate import report
from tnframe.cli.messages import note
from tnframe.tables.files.arguments import rows
from tnframe.tables.pieces import PIECE_ROWS


def fit_and_test(
    model: Any, data: dict[str, Any], share: float, level: float, seed: int
) -> tuple[Any, str]:
    """A clone fitted without a `share` of the rows, and its report. None if there is no test."""
    if not share:
        return None, ""
    split = _test_split(data, share, is_classifier(model), seed)
    if split is None:
        note("There are too few rows to hold any out, so the model is not tested.")
        return None, ""
    # In the table's order, so that a mapped file is read from end to end.
    fitted, held_out = map(np.sort, split)
    del split
    tested = clone(model).fit(**rows(data, fitted))
    starts = range(0, len(held_out), PIECE_ROWS)
    _, lines = report(tested, (rows(data, held_out[at : at + PIECE_ROWS]) for at in starts), level)
    return tested, f"Test on {len(held_out):,} held-out rows, fitted to {len(fitted):,}:\n{lines}\n"


def _test_split(
    data: dict[str, Any], share: float, stratify: bool, seed: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows to fit and to test on, with every class among the former where that can be."""
    y, groups = data["y"], data.get("groups")
    count = int(share * len(y))
    if not count or len(y) - count < 2:
        return None
    if groups is not None:
        return next(GroupShuffleSplit(1, test_size=share, random_state=seed).split(y, y, groups))
    y = pd.factorize(np.asarray(y), sort=True)[0] if stratify else y
    classes = np.bincount(y) if stratify else np.zeros(1)
    even = classes.min() > 1 and len(classes) <= min(count, len(y) - count)
    splitter = StratifiedShuffleSplit if even else ShuffleSplit
    return next(splitter(1, test_size=count, random_state=seed).split(y, y))
