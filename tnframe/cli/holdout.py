"""Testing a model on rows that were held out. `data` holds the arguments of its `fit`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit

from tnframe.cli.messages import Mistake, note
from tnframe.cli.report import report
from tnframe.cli.training import fit_to
from tnframe.estimators.base import TensorEstimator
from tnframe.tables import Rows
from tnframe.tables.columns import MAX_SPARSE_CATEGORIES
from tnframe.tables.copies import Copies, hashes
from tnframe.tables.files import Cells, TableFile
from tnframe.tables.files.arguments import order_kind, rows
from tnframe.tables.inputs import read_inputs
from tnframe.tables.pieces import PIECE_ROWS, fold


@dataclass(frozen=True)
class Holdout:
    """A `share` of the rows: random ones, or the latest by the column that `order` describes."""

    share: float
    seed: int = 0
    order: tuple[str, str] | None = None

    def test(
        self, model: TensorEstimator, data: dict[str, Any], file: TableFile, level: float
    ) -> tuple[Any, str]:
        """A clone fitted to the other rows, and its report. None if there is no test."""
        if not self.share:
            return None, ""
        which, split = "", None
        if self.order:
            split, which = _latest_split(np.asarray(data["order"], float), self.share, *self.order)
        elif (split := _random_split(data, self.share, model, self.seed)) is None:
            note("There are too few rows to hold any out, so the model is not tested.")
            return None, ""
        # In the table's order, so that a mapped file is read from end to end.
        fitted, held_out = map(np.sort, split)
        del split
        tested = fit_to(clone(model), rows(data, fitted), file)
        starts = range(0, len(held_out), PIECE_ROWS)
        batches = (rows(data, held_out[at : at + PIECE_ROWS]) for at in starts)
        title = f"Test on {len(held_out):,} held-out rows{which}, fitted to {len(fitted):,}"
        return tested, f"{title}:\n{report(tested, batches, level)[1]}\n"


def order_of(table: Cells, column: str, share: float) -> tuple[str, str]:
    """The name and the kind of the column of --test-latest."""
    if not share:
        raise Mistake("--test-latest needs a test, which --test-share 0 and --continue-from skip.")
    (name,) = table.require([column])
    return name, order_kind(table, name)


def groups_of(data: dict[str, Any], weighting: str = "auto") -> np.ndarray | None:
    """What a split must not part: the given groups, or else copies that are not independent."""
    if "groups" in data or weighting == "frequency":
        return data.get("groups")
    schema, X = read_inputs(data["X"], None, "", True, MAX_SPARSE_CATEGORIES)
    y = 1.0 * pd.factorize(np.asarray(data["y"]).reshape(len(X), -1)[:, 0])[0]
    own = Rows(X, y, np.ones(len(y)))
    if Copies.of(own, own.summarize_inputs(), schema.kinds).are_independent():
        return None
    return fold(hashes, np.concatenate, X, y)


def _latest_split(
    order: np.ndarray, share: float, name: str, kind: str
) -> tuple[tuple[np.ndarray, np.ndarray], str]:
    """The cut between two dates that comes nearest to the share, and the words for it."""
    values, counts = np.unique(order, return_counts=True)
    if len(values) < 2:
        raise Mistake(f"Column {name!r} has one value, so no row is later than another.")
    later = len(order) - np.cumsum(counts)[:-1]
    first = values[1 + abs(later - share * len(order)).argmin()]
    text = f"{first:.15g}"
    if kind == "time":
        text = str(pd.Timestamp(round(first * 1e6), unit="us")).removesuffix(" 00:00:00")
    return (np.flatnonzero(order < first), np.flatnonzero(order >= first)), f" ({name} from {text})"


def _random_split(
    data: dict[str, Any], share: float, model: TensorEstimator, seed: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows to fit and to test on, with every class among the former where that can be."""
    y, groups, stratify = data["y"], groups_of(data, model.weighting), is_classifier(model)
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
