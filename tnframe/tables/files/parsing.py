"""From a column of text to numbers, times or categories."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from tnframe.tables.columns import kind_of, labels
from tnframe.tables.files.cells import Cells, Dialect

MISSING_MARKS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null")
# What people write for a quantity or a date: "1,5", "$12", "(3)", "12 kg", "EUR 1.20", "May 2021".
_QUANTITY = r"^\W*\d|\d[.,:]\d|\b(?:19|20)\d\d\b"


def read_column(
    table: Cells, name: str, kind: str | None = None, levels: Collection[str] = ()
) -> pd.Series:
    """A column as a "number", "time", "duration" or "category", or as the kind that it looks like.

    `levels` are the categories that a model knows.
    """
    cells = table.column(name)
    if cells.dtype.kind != "O" or kind == "empty":
        return _categories(cells, levels) if kind == "category" else cells
    if isinstance(cells.dtype, pd.CategoricalDtype) and kind in (None, "category"):
        return _categories(cells, levels)
    if pd.api.types.infer_dtype(cells.astype(object)) != "string":
        return _categories(cells, levels) if kind == "category" else cells
    text = cells.astype(object)
    text = text.where(text.isin(levels), text.str.strip().str.normalize("NFC"))
    missing = {*MISSING_MARKS, *table.dialect.missing} - set(levels)
    text = text[text.notna() & ~text.isin(missing)]
    kind = kind or _apparent_kind(text, table.dialect)
    if kind == "category":
        return _categories(text, levels).reindex(cells.index)
    values = _PARSERS[kind](text, table.dialect)
    if values.isna().any():
        line = values.isna().idxmax()
        advice = next(
            words for own, form, words in _ADVICE if own == kind and re.match(form, text[line])
        )
        raise ValueError(f"{table.place(line, name)}: {text[line]!r} is not a {kind}. {advice}")
    return values.reindex(cells.index)


def is_category(column: pd.Series) -> bool:
    """Whether a column from `read_column` holds categories."""
    return kind_of(column) == "category"


def _apparent_kind(text: pd.Series, dialect: Dialect) -> str:
    """Half the distinct values decide, so that a stray cell is an error and changes no kind."""
    distinct = text.drop_duplicates()
    for kind in ("number", "time"):
        if 2 * _PARSERS[kind](distinct, dialect).count() >= len(distinct):
            return kind
    return "number" if distinct.str.contains(_QUANTITY).mean() >= 0.5 else "category"


def _categories(values: pd.Series, levels: Collection[str]) -> pd.Series:
    """Text in which TRUE is True and 2.0 is 2, as they are in a frame, unless a model knows it."""
    distinct = values.dropna().unique()
    spellings = {}
    for value, label in zip(distinct, labels(distinct), strict=True):
        usual = label.title() if label.lower() in ("true", "false") else label
        spellings[value] = label if label in levels else re.sub(r"^(-?\d+)[.,]0$", r"\1", usual)
    return values.astype(object).map(spellings).astype("category")


def _numbers(text: pd.Series, dialect: Dialect) -> pd.Series:
    point, digits = re.escape(dialect.decimal), r"\d+"
    text = text.str.replace("−", "-")
    if dialect.thousands:
        # Spreadsheets group digits with spaces that do not break.
        group = r"\s" if dialect.thousands.isspace() else re.escape(dialect.thousands)
        digits = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
    text = text.where(
        text.str.fullmatch(rf"[-+]?(?:{digits}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"), "nan"
    )
    if dialect.thousands:
        text = text.str.replace(group, "", regex=True)
    numbers = text.str.replace(dialect.decimal, ".").astype(float)
    return numbers.where(np.isfinite(numbers))


def _times(text: pd.Series, dialect: Dialect) -> pd.Series:
    # pandas would also take "today", or the number 2024.1, for ISO 8601.
    dated = text.where(text.str.match(r"\d{4}(-\d|[./]\d\d?[./]|\d{4}(T|$))"))
    times = pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True)
    if dialect.date_format:
        stated = pd.to_datetime(text, format=dialect.date_format, errors="coerce", utc=True)
        return stated.fillna(times)
    return times


def _durations(text: pd.Series, dialect: Dialect) -> pd.Series:
    # pandas would take a bare number for nanoseconds.
    return pd.to_timedelta(text.where(_numbers(text, dialect).isna()), errors="coerce")


_PARSERS = {"number": _numbers, "time": _times, "duration": _durations}
_OR_FIT = " To fit a column as categories pass --categorical, and to leave it out --ignore."
# For a cell that is not of its kind: the first advice whose pattern it begins with.
_ADVICE = (
    (
        "number",
        r"\d\d?[-/. ]\w+[-/. ]\d+",
        "For dates pass --date-format, such as %d/%m/%Y; for grouped digits, --thousands."
        + _OR_FIT,
    ),
    (
        "number",
        r"[-+]?\d+[.,'\s]\d[-+\deE.,'\s]*$",
        "Name the decimal mark, as in --decimal ',', and what groups digits, with --thousands.",
    ),
    (
        "number",
        "",
        "Write plain numbers, with no units. If that marks a missing value pass it to --missing, "
        "and if it is a date pass --date-format." + _OR_FIT,
    ),
    (
        "time",
        "",
        "Pass --date-format, such as %d/%m/%Y, or --missing if that marks a missing value.",
    ),
    (
        "duration",
        "",
        "Write it as 1:30:00 or 90min, or pass --missing if that marks a missing value.",
    ),
)
