"""A sheet of an Excel workbook, as the text that a CSV file of it would hold."""

import datetime
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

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
    yield from under_header(texts, path, dialect, "row")


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)
