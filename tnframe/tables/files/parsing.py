"""From a column of a file's cells to numbers, times or categories."""

import re
import string
import unicodedata
import warnings
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from tnframe.tables.columns import kind_of
from tnframe.tables.files.cells import Cells, Dialect
from tnframe.tables.spellings import AMOUNT_OR_DATE, MISSING_MARKS, labels, matched
from tnframe.tables.times import as_times, date_formats, iso_time, stated_times

# What else people write for a quantity or a date: "1,5", "(3)", "12 kg", "about 1.20", "FY 2021".
_QUANTITY = re.compile(rf"^\W*\d|\d[.,:]\d|\b(19|20)\d\d\b|{AMOUNT_OR_DATE.pattern}", re.IGNORECASE)
_GROUPED = re.compile(r"0|-?[1-9]\d{0,2}(\.\d{3})?")
_PRINTABLE = string.ascii_letters + string.digits + string.punctuation
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")


def read_column(
    table: Cells, name: str, kind: str | None = None, levels: Collection[str] = ()
) -> pd.Series:
    """A column as a "number", "time", "duration" or "category", or as the kind that it looks like.

    `levels` are the categories that a model knows.
    """
    cells, dialect = table.column(name), table.dialect
    if kind == "empty":
        return cells
    if name in table.unsolved:
        raise ValueError(
            f"{table.path}, cell {table.unsolved[name]} has a formula with no stored result. Open "
            "the workbook in a spreadsheet program, and save it."
        )
    if isinstance(cells.dtype, pd.CategoricalDtype):
        if cells.dtype.ordered and kind in (None, "category") and not levels:
            return _ordered(table, cells)
        cells, kind = cells.astype(object), kind or "category"
    if infer_dtype(cells) == "string":
        if kind == "number":
            return _parsed(table, cells.dropna(), kind, levels).reindex(cells.index)
        # Categories and dates repeat, so each is read only on the first line that has it.
        codes = pd.factorize(cells, use_na_sentinel=False)[0]
        firsts = cells.iloc[np.unique(codes, return_index=True)[1]]
        values = _parsed(table, firsts.dropna(), kind, levels).reindex(firsts.index)
        return values.iloc[codes].set_axis(cells.index)
    if dialect.missing and (marked := _is_marked(cells, dialect)).any():
        cells = (cells.astype("Int64") if cells.dtype.kind in "iu" else cells).mask(marked)
    if kind == "category":
        return _categories(cells, levels)
    if kind in (None, "time") and dialect.date_format and kind_of(cells) == "number":
        present = cells.dropna()
        text = pd.Series(labels(present), present.index, object, name)
        if kind or _are_dates(text.drop_duplicates(), dialect):
            return _parsed(table, text, "time", ()).reindex(cells.index)
    if kind == "number" and kind_of(cells) in ("time", "duration"):
        raise ValueError(f"{table.path}: column {name!r} holds times, and must hold numbers.")
    return cells


def _ordered(table: Cells, cells: pd.Series) -> pd.Series:
    """Categories in their declared order, each spelt as `read_column` would."""
    declared = pd.DataFrame({cells.name: cells.cat.categories})
    spelt = read_column(replace(table, frame=declared), cells.name, "category").astype(object)
    values = spelt.reindex(cells.cat.codes).set_axis(cells.index)
    return values.astype(pd.CategoricalDtype(spelt.dropna().unique(), ordered=True))


def is_category(column: pd.Series) -> bool:
    """Whether a column from `read_column` holds categories."""
    return kind_of(column) == "category"


def _parsed(table: Cells, cells: pd.Series, kind: str | None, levels: Collection[str]) -> pd.Series:
    """The values of those cells of text that are not missing."""
    known, marks = set(levels), {*MISSING_MARKS, *table.dialect.missing} - set(levels)
    tidy = cells.tolist()
    if not _is_made_of(tidy, _PRINTABLE):
        tidy = [c if c in known else unicodedata.normalize("NFC", c.strip()) for c in tidy]
    text = pd.Series(tidy, cells.index, object, cells.name)
    if not marks.isdisjoint(tidy):
        text = text[~text.isin(marks)]
    if table.dialect.missing:
        text = text[text.isin(known) | ~_is_marked(text, table.dialect)]
    dialect = table.dialect
    if kind in (None, "time") and not dialect.date_format:
        dialect = replace(dialect, date_format=_shown_format(table, text))
    kind = kind or _apparent_kind(text.drop_duplicates(), dialect)
    if kind == "category":
        return _categories(text, levels)
    if kind == "time" and dialect.date_format:
        dialect.shown_formats[text.name] = dialect.date_format
    values = _PARSERS[kind](text, dialect)
    if values.isna().any():
        line = values.isna().idxmax()
        advice = next(
            words for own, form, words in _ADVICE if own == kind and re.match(form, text[line])
        )
        raise ValueError(
            f"{table.place(line, text.name)}: {text[line]!r} is not a {kind}. {advice}"
        )
    if kind == "number" and _may_be_grouped(text, table.dialect):
        warnings.warn(
            f"In column {text.name!r}, a point is taken for the decimal mark. If it groups digits, "
            "as it often does between semicolons, pass --thousands . --decimal ','.",
            stacklevel=2,
        )
    return as_times(values) if kind == "time" else values


def _shown_format(table: Cells, text: pd.Series) -> str | None:
    """That of text which is unmistakably dates."""
    known = table.dialect.shown_formats.get(text.name)
    forms = date_formats(text, known)
    if len(forms) > 1:
        raise ValueError(
            f"{table.place(text.index[0], text.name)}: in {text.iloc[0]!r} and all other dates, "
            f"day and month could swap. Pass --date-format {forms[0]!r} or {forms[1]!r}."
        )
    return forms[0] if forms else known


def _is_made_of(cells: list[str], characters: str) -> bool:
    """Whether cells have only these ASCII characters, which one pass over all of them can tell."""
    joined = "".join(cells)
    return joined.isascii() and not joined.encode().translate(None, characters.encode())


def _may_be_grouped(text: pd.Series, dialect: Dialect) -> bool:
    """Whether 1.234 may be a thousand and more: every point has three digits after it."""
    if (dialect.delimiter, dialect.decimal, dialect.thousands) != (";", ".", ""):
        return False
    return all(map(_GROUPED.fullmatch, text)) and any("." in cell for cell in text)


def _is_marked(cells: pd.Series, dialect: Dialect) -> pd.Series:
    """Which cells have the value of a mark for a missing one, as -999.0 has that of -999."""
    marks = pd.Series(dialect.missing, dtype=object)
    plainly = replace(dialect, decimal=".", thousands="")
    numbers = _numbers(marks, dialect).fillna(_numbers(marks, plainly)).dropna()
    times = _times(marks, dialect).dropna()
    if infer_dtype(cells) == "string":
        marked = _numbers(cells, dialect).isin(numbers)
        return marked | _times(cells, dialect).isin(times) if len(times) else marked
    if cells.dtype.kind == "M":
        return cells.dt.tz_localize(None).isin([time.tz_localize(None) for time in times])
    if infer_dtype(cells) not in ("floating", "integer", "decimal"):
        return pd.Series(False, cells.index)
    # The float32 nearest to -999.9 is not the float64 nearest to it.
    dtype = np.float32 if str(cells.dtype).lower() == "float32" else float
    values = cells.to_numpy(dtype, na_value=np.nan)
    return pd.Series(np.isin(values, numbers.to_numpy(dtype)), cells.index)


def _apparent_kind(distinct: pd.Series, dialect: Dialect) -> str:
    """Half the distinct values decide, so that a stray cell is an error and changes no kind."""
    if _are_dates(distinct, dialect):
        return "time"
    if 2 * _numbers(distinct, dialect).count() >= len(distinct):
        if len(distinct) and all(map(_COMPACT_DATE.fullmatch, distinct)):
            warnings.warn(
                f"Column {distinct.name!r} is taken for numbers, though {distinct.iloc[0]} looks "
                "like a date. If it is one, pass --date-format %Y%m%d.",
                stacklevel=2,
            )
        return "number"
    if 2 * _times(distinct, dialect).count() >= len(distinct):
        return "time"
    quantities = sum(bool(_QUANTITY.search(text)) for text in distinct)
    return "number" if 2 * quantities >= len(distinct) else "category"


def _are_dates(distinct: pd.Series, dialect: Dialect) -> bool:
    """Whether most are times in the dialect's format. A year alone is as good as a number."""
    form, some = dialect.date_format or "", distinct.iloc[:: len(distinct) // 200 + 1]
    return form.count("%") > 1 and 2 * stated_times(some, form).count() > len(some)


def _categories(values: pd.Series, levels: Collection[str]) -> pd.Series:
    """Text in which TRUE is True and 2.0 is 2, as they are in a frame, unless a model knows it."""
    distinct, spellings = values.dropna().unique(), {}
    for value, label in zip(distinct, matched(distinct, levels), strict=True):
        usual = label.title() if label.lower() in ("true", "false") else label
        spellings[value] = label if label in levels else re.sub(r"^(-?\d+)[.,]0$", r"\1", usual)
    return values.astype(object).map(spellings).astype("category")


def _numbers(text: pd.Series, dialect: Dialect) -> pd.Series:
    """NaN where a cell is no finite number."""
    cells, numbers = text.tolist(), None
    # Among these characters, Python's own syntax is the dialect's, and is far quicker to check.
    if dialect.decimal == "." and _is_made_of(cells, "0123456789.eE+-"):
        with suppress(ValueError):
            numbers = np.array(cells, float)
    if numbers is None:
        numbers = _spelt_numbers(cells, dialect)
    return pd.Series(np.where(np.isinf(numbers), np.nan, numbers), text.index, name=text.name)


def _spelt_numbers(cells: list[str], dialect: Dialect) -> np.ndarray:
    point, digits, plain = re.escape(dialect.decimal), r"\d+", {"−": "-", dialect.decimal: "."}
    if dialect.thousands:
        # Spreadsheets group digits with spaces that do not break.
        marks = " \u00a0\u2009\u202f" if dialect.thousands.isspace() else dialect.thousands
        group, plain = f"[{re.escape(marks)}]", plain | dict.fromkeys(marks, "")
        digits = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
    form = re.compile(rf"[-+−]?(?:{digits}(?:{point}\d*)?|{point}\d+)(?:[eE][-+−]?\d+)?")
    joined = "\n".join([cell if form.fullmatch(cell) else "nan" for cell in cells])
    return np.array(joined.translate(str.maketrans(plain)).split(), float)


def _times(text: pd.Series, dialect: Dialect) -> pd.Series:
    """Timestamps, as objects."""
    codes, distinct = pd.factorize(text.to_numpy(object))
    times = pd.Series([iso_time(each) for each in distinct], dtype=object)
    if dialect.date_format:
        stated = stated_times(pd.Series(distinct, dtype=object), dialect.date_format)
        times = times.where(stated.isna(), stated.astype(object))
    return pd.Series(times.to_numpy()[codes], text.index, object, text.name)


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
