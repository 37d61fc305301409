"""From the y that users pass to one array of numbers for each output."""

from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy.sparse import issparse
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from tnframe.records import record
from tnframe.tables.columns import plain, quantities, standard
from tnframe.tables.pieces import Deferred, extremes, fold, is_dask, transformed

MAX_CLASSES = 100
# Variances are kept in raw units, so the targets' squares must fit a float.
_MAX_TARGET = 1e120


@record("targets")
@dataclass(frozen=True, eq=False)
class Targets:
    """What y looked like: whether it was one-dimensional, and its classes and names, if any.

    `ranks` has each class's place in the order that its type declared.
    """

    flat: bool = True
    classes: np.ndarray | None = None
    names: tuple[str, ...] | None = None
    ranks: np.ndarray | None = None


def read_numbers(y: Any, owner: str) -> tuple[Targets, list[Any]]:
    """A description of numeric targets, and each output's values."""
    y = transformed(partial(_numbers, owner), y)
    largest = abs(extremes(y)).max()
    if largest and not 1 / _MAX_TARGET < largest < _MAX_TARGET:
        raise ValueError("The targets' magnitude must lie between 1e-120 and 1e120: rescale y.")
    if y.ndim == 1:
        return Targets(flat=True), [y]
    columns = [transformed(itemgetter((..., output)), y) for output in range(y.shape[1])]
    return Targets(flat=False), columns


def declared_type(y: Any) -> pd.CategoricalDtype | None:
    """The type of targets that are declared categories, in any library's form."""
    y = y[:1] if isinstance(y, Deferred) else y._meta if is_dask(y) else y
    y = y.to_pandas() if hasattr(type(y), "to_pandas") else y
    y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) and y.shape[1] else y
    dtype = getattr(standard(y) if isinstance(y, pd.Series) else y, "dtype", None)
    return dtype if isinstance(dtype, pd.CategoricalDtype) else None


def read_classes(
    y: Any, dtype: pd.CategoricalDtype | None, weight: Any, earlier: Targets | None
) -> tuple[Targets, list[Any]]:
    """The sorted classes, or those of an `earlier` fit, and each row's position among them."""
    declared, order = dtype is not None, dtype.categories if dtype and dtype.ordered else None
    y = transformed(_labels, y)
    check_consistent_length(y, weight)
    find = partial(_classes, declared)
    present = fold(find, lambda parts: np.unique(np.concatenate(parts)), y, weight)
    classes = present if earlier is None else np.asarray(earlier.classes)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes)} class{'es' * (len(classes) != 1)}, and a classifier takes "
            f"from 2 to {MAX_CLASSES}."
        )
    if not np.isin(present, classes).all():
        raise ValueError(f"warm_start cannot add a class to {classes.tolist()}.")
    ranks = earlier.ranks if earlier else None
    if order is not None:
        ranks = np.argsort(np.argsort(order.get_indexer(classes)))
    return Targets(classes=classes, ranks=ranks), [transformed(partial(_positions, classes), y)]


def accuracy(y: Any, predicted: np.ndarray, sample_weight: Any = None) -> float:
    """scikit-learn's accuracy, also of classes that it refuses, such as those of `pandas.cut`."""
    if infer_dtype(predicted) in ("interval", "floating"):
        codes = pd.factorize(np.concatenate([_labels(y), predicted]))[0]
        y, predicted = codes[: len(y)], codes[len(y) :]
    return accuracy_score(y, predicted, sample_weight=sample_weight)


def target_names(y: Any) -> tuple[str, ...] | None:
    """The names of a series or of a frame's columns, if they are all text."""
    if is_dask(y) and hasattr(type(y), "chunks"):  # an array's name is a key in its graph
        return None
    y = y[:1] if isinstance(y, Deferred) else y
    names = list(getattr(y, "columns", [getattr(y, "name", "")]))
    return tuple(names) if all(isinstance(name, str) and name for name in names) else None


def _numbers(owner: str, y: Any) -> np.ndarray:
    y = y if issparse(y) else quantities(y, "y")
    return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=owner)


def _labels(y: Any) -> np.ndarray:
    y = column_or_1d(plain(y), warn=True)
    if pd.isna(y).any():
        raise ValueError("Input y contains NaN: every row needs a class.")
    return np.asarray(pd.Series(y, dtype=object).infer_objects()) if y.dtype == object else y


def _classes(declared: bool, labels: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The classes of the rows that count. Any values will do if they are `declared` categories."""
    assert_all_finite(labels, input_name="y")
    if not declared and infer_dtype(labels) != "interval":
        check_classification_targets(labels)
    return np.unique(labels[weight > 0])


def _positions(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.searchsorted(classes, labels).astype(float)
