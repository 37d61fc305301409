"""The arguments of an estimator's `fit`, from a file's typed columns: also weights and facts."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tnframe.tables.columns import kind_of
from tnframe.tables.facts import FACTS
from tnframe.tables.files.cells import Cells
from tnframe.tables.files.parsing import read_column
from tnframe.tables.times import as_times, seconds

_SIGNS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True)
class Roles:
    """The columns that say something about a row besides its inputs and its targets.

    Each of the `facts` is a column's name, or one number for all rows. `order` names the column
    that tells the latest rows, and its kind.
    """

    weight: str | None = None
    groups: str | None = None
    facts: dict[str, str | float] = field(default_factory=dict)
    order: tuple[str, str] | None = None


def fit_arguments(
    table: Cells, X: pd.DataFrame, y: Any, kept: pd.Series, roles: Roles
) -> dict[str, Any]:
    """The arguments of `fit` for the rows that are `kept`, with their "line" and any "order"."""
    columns = {"X": X, "y": y, "line": table.frame.index.to_numpy()}
    if roles.weight is not None:
        columns["sample_weight"] = _read_weight(table, roles.weight, kept)
    if roles.groups is not None:
        columns["groups"] = _complete(table, roles.groups, "category", kept)
    if roles.order is not None:
        name, kind = roles.order
        order = _complete(table, name, kind, kept)
        columns["order"] = seconds(as_times(order)) if kind == "time" else order
    columns |= {fact: read_fact(table, fact, source, kept) for fact, source in roles.facts.items()}
    return rows(columns, np.flatnonzero(kept))


def rows(data: dict[str, Any], positions: np.ndarray) -> dict[str, Any]:
    """Some of the rows. A column of objects regains its own type once no value is missing."""
    return {
        key: values.iloc[positions].infer_objects()
        if hasattr(values, "iloc")
        else values[positions]
        for key, values in data.items()
    }


def read_fact(table: Cells, fact: str, source: str | float, kept: pd.Series) -> pd.Series:
    """A fact's column, checked in the rows that are `kept`, or one number for all rows."""
    if not isinstance(source, str):
        return pd.Series(source, table.frame.index)
    values = _complete(table, source, "category" if fact == "censored" else "number", kept)
    if fact == "censored":
        text = values.astype(object).astype(str).str.casefold()
        text = text.str.replace("−", "-").replace(_SIGNS)
        values = pd.to_numeric(text.str.replace(table.dialect.decimal, "."), errors="coerce")
    values, domain = values.astype(float), FACTS[fact]
    if (wrong := ~(np.isfinite(values) & domain.holds(values.to_numpy())) & kept).any():
        line = wrong.idxmax()
        raise ValueError(
            f"{table.place(line, source)}: --{fact.replace('_', '-')} must be "
            f"{domain.description}; got {table.column(source)[line]}."
        )
    return values


def _read_weight(table: Cells, name: str, kept: pd.Series) -> pd.Series:
    """Sample weights. The estimator checks only the rows that it fits, and not those held out."""
    weight = _complete(table, name, "number", kept)
    values = weight[kept].astype(float)
    if (wrong := (values < 0) | np.isinf(values)).any():
        place = table.place(wrong.idxmax(), name)
        raise ValueError(f"{place}: a weight must be finite and not negative.")
    return weight


def order_kind(table: Cells, name: str) -> str:
    """Whether the column that orders the rows in time holds "time" or "number" values."""
    kind = kind_of(read_column(table, name))
    if kind not in ("time", "number"):
        raise ValueError(
            f"{table.path}: column {name!r} must hold dates or numbers to tell which rows are the "
            "latest. If it holds dates, pass --date-format, such as %d/%m/%Y."
        )
    return kind


def _complete(table: Cells, name: str, kind: str, kept: pd.Series) -> pd.Series:
    """A column of this kind, which has a value in every row that is `kept`."""
    column = read_column(table, name, kind)
    if (missing := column.isna() & kept).any():
        raise ValueError(f"{table.place(missing.idxmax(), name)}: the value is missing.")
    return column
