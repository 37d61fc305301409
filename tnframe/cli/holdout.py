"""Testing a model on rows that were held out. `data` holds the arguments of its `fit`."""

from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit

from tnframe.cli.evaluate import report
from tnframe.cli.messages import note


def fit_and_test(model: Any, data: dict[str, Any], share: float, level: float, seed: int) -> Any:
    """A clone fitted without a `share` of the rows, whose report is printed. None if too few."""
    split = _test_split(data, share, is_classifier(model), seed)
    if split is None:
        note("There are too few rows to hold any out, so the model is not tested.")
        return None
    tested, test = clone(model).fit(**rows(data, split[0])), rows(data, split[1])
    click.echo(f"Test on {len(split[1]):,} held-out rows, fitted to {len(split[0]):,}:")
    report(tested, test["X"], test["y"], level, test.get("sample_weight"))
    return tested


def rows(data: dict[str, Any], positions: np.ndarray) -> dict[str, Any]:
    """Some of the rows. A column that held objects only for its gaps regains its own type."""
    return {key: values.iloc[positions].infer_objects() for key, values in data.items()}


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
    classes = y.value_counts() if stratify else pd.Series([0])
    even = classes.min() > 1 and len(classes) <= min(count, len(y) - count)
    splitter = StratifiedShuffleSplit if even else ShuffleSplit
    return next(splitter(1, test_size=count, random_state=seed).split(y, y))
