"""A file's rows as the arguments of `fit`, and a fit whose errors name the file's own lines."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from tnframe.cli.messages import Mistake
from tnframe.estimators.base import TensorEstimator
from tnframe.registry import name_of, resolve
from tnframe.tables.files import Cells, TableFile
from tnframe.tables.files.arguments import Roles, fit_arguments
from tnframe.tables.files.inputs import known_inputs, known_targets
from tnframe.tables.files.labelled import labelled, labelled_batches
from tnframe.tables.files.spill import spilled
from tnframe.tables.schema import Schema
from tnframe.tables.targets import MAX_CLASSES, declared_type

_ROW = re.compile(r"(?<=; )row (\d+)")


def training_data(
    file: TableFile,
    table: Cells,
    X: pd.DataFrame,
    y: Any,
    roles: Roles,
    skip: bool,
    model: TensorEstimator,
) -> dict[str, Any]:
    """All labelled rows, given the file's sample as a `table` and its X and y.

    A large file is read by the schema and the classes of the `model`, if that is fitted.
    """
    if not file.is_large:
        return fit_arguments(table, X, y, labelled(table, y, skip), roles)
    fit = model.fit_ if model.__sklearn_is_fitted__() else None
    schema = fit.schema if fit else Schema.of(X, model._learner().max_categories)
    classes = fit.targets.classes if fit else _classes(model, y)
    names, ordered = list(pd.DataFrame(y).columns), declared_type(y) is not None
    read_targets = partial(known_targets, names=names, classes=classes, flat=y.ndim == 1)
    batches = (
        fit_arguments(
            each, known_inputs(each, schema), own.astype(y.dtype) if ordered else own, kept, roles
        )
        for each, own, kept in labelled_batches(file.batches(), read_targets, skip)
    )
    return spilled(batches, schema, classes)


def fitted_targets(table: Cells, model: TensorEstimator, names: Sequence[str]) -> Any:
    """The targets of a fitted model, from the columns `names`."""
    count = 1 if is_classifier(model) else model.fit_.model.outputs
    if len(names) != count:
        raise ValueError(f"Name the model's {count} target{'s' * (count > 1)} with --target.")
    targets = model.fit_.targets
    return known_targets(table, names, targets.classes, targets.flat)


def fit_to(model: TensorEstimator, data: dict[str, Any], file: TableFile) -> Any:
    """The model, fitted to some of the file's rows."""
    with _naming_lines(data, file):
        return model.fit(**{key: data[key] for key in data if key not in ("line", "order")})


def check_targets(model: TensorEstimator, data: dict[str, Any], file: TableFile) -> None:
    """Refuse targets that a chosen likelihood cannot hold, among rows that no fit may see too."""
    chosen = model.likelihood
    if is_classifier(model) or chosen in (None, "auto"):
        return
    likelihood = resolve("likelihood", chosen)
    if likelihood.domain is None or "censored" in data:  # a fit reads times of 0 as censored
        return
    y = np.asarray(data["y"], dtype=float)
    subject = f"For the likelihood {name_of(likelihood)!r}, y"
    counted = np.asarray(data.get("sample_weight", np.ones(len(y))), dtype=float) > 0
    with _naming_lines({"line": np.asarray(data["line"])[counted]}, file):
        for values in y.reshape(len(y), -1).T:
            likelihood.domain.check(subject, values[counted])


@contextmanager
def _naming_lines(data: dict[str, Any], file: TableFile) -> Iterator[None]:
    """An estimator counts its rows from 0, and is given only some of the file's."""
    try:
        yield
    except ValueError as error:
        if not (found := _ROW.search(str(error))):
            raise
        (line,) = data["line"][int(found[1]) : int(found[1]) + 1]
        place = f"{file.head.path}, {file.head.frame.index.name} {int(line)}"
        raise Mistake(str(error).replace(found[0], place, 1)) from error


def _classes(model: TensorEstimator, y: Any) -> np.ndarray | None:
    """The sorted classes among a classifier's targets."""
    if not is_classifier(model):
        return None
    if y.nunique() > MAX_CLASSES:
        raise Mistake(
            f"{y.name!r} has more than the {MAX_CLASSES} classes that a classifier takes."
        )
    return np.unique(y.dropna().infer_objects())
