"""A sheet of an Excel workbook, as the text that a CSV file of it would hold."""

import datetime
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from tnframe.tables.files.cells import Cells, Dialect
from tnframe.tables.files.delimited import under_header
from tnframe.tables.spellings import listing


def batches(path: Path, dialect: Dialect) -> Iterator[Cells]:
    """The cells of the dialect's sheet, or of the first, indexed by row number."""
    if not find_spec("openpyxl"):
        raise ImportError("Reading a workbook needs openpyxl: pip install 'tnframe[excel]'.")
    with pd.ExcelFile(path, engine="openpyxl") as book:
        if dialect.sheet not in (None, *book.sheet_names):
            names = listing(book.sheet_names)
            raise ValueError(f"{path} has no sheet {dialect.sheet!r}, only {names}.")
        sheet = pd.read_excel(book, dialect.sheet or 0, header=None, dtype=object, na_filter=False)
        unsolved = _unsolved(path, book.book[dialect.sheet or book.sheet_names[0]])
    sheet = sheet.iloc[dialect.skip_lines :]
    # pandas gives NaN for every error value, and "" for an empty cell.
    if len(errors := sheet.index[sheet.isna().any(axis=1)]):
        warnings.warn(
            f"{path} has errors such as #DIV/0! or #N/A, which count as missing values, in row "
            f"{listing(errors + 1)}.",
            stacklevel=2,
        )
    rows = sheet.fillna("").itertuples()
    texts = ((row + 1, [_text(cell, dialect.decimal) for cell in cells]) for row, *cells in rows)
    for cells in under_header(texts, path, dialect, "row"):
        named = {name: unsolved[at] for at, name in enumerate(cells.names) if at in unsolved}
        yield replace(cells, unsolved=named)


def _unsolved(path: Path, results: Any) -> dict[int, str]:
    """Each column's first formula with no stored result. One that gave empty text has that type."""
    from openpyxl import load_workbook

    found: dict[int, str] = {}
    with closing(load_workbook(path, read_only=True)) as book:
        formulas = book[results.title]
        formulas.reset_dimensions()
        for row, values in zip(formulas.rows, results.rows, strict=False):
            for cell, result in zip(row, values, strict=False):
                if cell.data_type == "f" and result.value is None and result.data_type == "n":
                    found.setdefault(cell.column - 1, cell.coordinate)
    return found


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)
