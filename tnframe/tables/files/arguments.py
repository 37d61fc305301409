"""The arguments of an estimator's `fit`, from a file's typed columns."""

from typing import Any

import numpy as np
import pandas as pd

from tnframe.tables.files.cells import Cells
from tnframe.tables.files.parsing import read_column


def fit_arguments(
    table: Cells, X: pd.DataFrame, y: Any, kept: pd.Series, weight: str | None, groups: str | None
) -> dict[str, Any]:
    """The arguments of the estimator's `fit`, for the rows that are `kept`."""
    columns = {"X": X, "y": y}
    for key, name, kind in (("sample_weight", weight, "number"), ("groups", groups, "category")):
        if name is not None:
            columns[key] = read_column(table, name, kind)
            if (missing := columns[key].isna() & kept).any():
                raise ValueError(f"{table.place(missing.idxmax(), name)}: the value is missing.")
    arguments = rows(columns, np.flatnonzero(kept))
    # The estimator checks only the rows that it fits, and not those that are held out.
    if weight is not None:
        given = arguments["sample_weight"]
        values = np.asarray(given, dtype=float)
        if (wrong := (values < 0) | np.isinf(values)).any():
            place = table.place(given.index[wrong.argmax()], weight)
            raise ValueError(f"{place}: a weight must be finite and not negative.")
    return arguments


def rows(data: dict[str, Any], positions: np.ndarray) -> dict[str, Any]:
    """Some of the rows. A column of objects regains its own type once no value is missing."""
    return {
        key: values.iloc[positions].infer_objects()
        if hasattr(values, "iloc")
        else values[positions]
        for key, values in data.items()
    }
