"""A table's columns as an estimator takes them."""

import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from tnframe.tables.files.cells import Cells, folded
from tnframe.tables.files.parsing import is_category, read_column
from tnframe.tables.schema import Schema, check_size
from tnframe.tables.spellings import labels, listing, warn_of_unseen

_MAX_CODED_CLASSES = 10
_MIN_IDENTIFIERS = 20


def input_names(table: Cells, others: Sequence[str]) -> list[str]:
    """Every named column but the `others`. The header is all that this needs."""
    names = [name for name in table.names if name and name not in others]
    if not names:
        raise ValueError(f"{table.path} has no column left to predict from.")
    check_size(len(names))
    return table.require(names)


def training_inputs(table: Cells, names: Sequence[str], categorical: Sequence[str]) -> pd.DataFrame:
    """These columns, each of the kind that it looks like."""
    for position, name in enumerate(table.names):
        if not name and table.frame.iloc[:, position].astype(str).str.strip().any():
            warnings.warn(f"Column {position + 1} has no name, so it is left out.", stacklevel=2)
    columns = [read_column(table, n, "category" if n in categorical else None) for n in names]
    for column in filter(is_category, columns):
        unique = column.nunique() > max(_MIN_IDENTIFIERS, 0.8 * column.count())
        if unique and column.name not in categorical:
            raise ValueError(
                f"Column {column.name!r} has another text in nearly every row "
                f"({listing(column.dropna(), 2)}). Pass --ignore {column.name!r} if it is an "
                "identifier, --date-format if these are dates, or --categorical to keep it."
            )
        _note_spellings(column)
    return pd.concat(columns, axis=1)


def training_targets(table: Cells, names: Sequence[str], task: str | None) -> tuple[Any, str]:
    """The targets, and the task: classes are text, or a few whole numbers that repeat."""
    if len(names) > 1:
        if task == "classification":
            raise ValueError("Classification takes one --target.")
        task = "regression"
    kind = {None: None, "regression": "number", "classification": "category"}[task]
    columns = [read_column(table, name, kind) for name in names]
    y = columns[0]
    if task is None and not is_category(y):
        if y.dtype.kind in "mM":
            raise ValueError(f"The target {y.name!r} holds times. It must hold numbers or classes.")
        few = 2 <= y.nunique() <= min(_MAX_CODED_CLASSES, y.count() / 4)
        task = "classification" if few and (y.dropna() % 1 == 0).all() else "regression"
    if task == "regression":
        return (y if len(names) == 1 else pd.concat(columns, axis=1)), task
    y = read_column(table, names[0], "category")
    _note_spellings(y)
    # So that the saved model, loaded in Python, predicts the integers that a frame would hold.
    whole = y.cat.categories.astype(str).str.fullmatch(r"0|-?[1-9][0-9]{0,14}").all()
    if y.cat.ordered:
        return y.cat.rename_categories(int) if whole else y, "classification"
    return (y.astype(float).astype("Int64") if whole else y).astype(object), "classification"


def known_inputs(table: Cells, schema: Schema) -> pd.DataFrame:
    """A schema's columns. Any unseen category gets a warning."""
    if schema.names is None:
        raise ValueError(
            "The model was fitted on an array, so its columns cannot be found by name. "
            "Fit it on a data frame, or with tnframe fit."
        )
    names = list(map(str, schema.names))
    table.require(names)
    table.dialect.shown_formats.update(zip(names, schema.forms or (), strict=False))
    columns = [
        read_column(table, *each) for each in zip(names, schema.kinds, schema.levels, strict=True)
    ]
    for name, column, levels in zip(names, columns, schema.levels, strict=True):
        if levels and (unseen := set(column.dropna().unique()) - set(levels)):
            warn_of_unseen(name, unseen)
    return pd.concat(columns, axis=1, keys=schema.names)


def known_targets(table: Cells, names: Sequence[str], classes: Any, flat: bool) -> Any:
    """The columns `names` as numbers, in a series if `flat`, or else as these `classes`."""
    table.require(names)
    if classes is None:
        y = pd.concat([read_column(table, name, "number") for name in names], axis=1)
        return y.iloc[:, 0] if flat else y
    known = dict(zip(labels(classes), classes, strict=True))
    y = read_column(table, names[0], "category", known).astype(object)
    if len(unknown := y[y.notna() & ~y.isin(known)]):
        raise ValueError(
            f"{table.place(unknown.index[0], y.name)}: {unknown.iloc[0]!r} is not one of the "
            f"model's classes, {listing(known)}."
        )
    return y.map(known)


def _note_spellings(column: pd.Series) -> None:
    seen = pd.Series(labels(column.dropna().unique()), dtype=object)
    if len(alike := seen[seen.map(folded).duplicated(keep=False)]):
        warnings.warn(
            f"In {column.name!r}, these count as different categories: {listing(alike)}.",
            stacklevel=2,
        )
