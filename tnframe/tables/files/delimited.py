"""A CSV file's cells as text, a batch of rows at a time."""

import csv
import gzip
import io
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

import pandas as pd

from tnframe.tables.files.cells import LAYOUT_ADVICE, Cells, Dialect
from tnframe.tables.spellings import listing

STANDARD_INPUT = Path("-")
_BATCH_CELLS, _MOST_CHARACTERS = 2**17, 2**31 - 1

Row = tuple[int, list[str]]


def batches(path: Path, dialect: Dialect) -> Iterator[Cells]:
    """The cells, indexed by the line on which each row starts."""
    name = "Standard input" if path == STANDARD_INPUT else path
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    binary = sys.stdin.buffer if path == STANDARD_INPUT else opener(path, "rb")
    with io.TextIOWrapper(binary, dialect.encoding, newline="") as file:
        lines = islice(enumerate(file, 1), dialect.skip_lines, None)
        first, header = next(((n, line) for n, line in lines if line.strip(",; \t\r\n")), (0, ""))
        dialect = replace(dialect, delimiter=dialect.delimiter or _delimiter(header))
        rows = _rows(chain([header], file), first, name, str(dialect.delimiter))
        yield from under_header(rows, name, dialect, "line")


def under_header(
    rows: Iterable[Row], path: Path | str, dialect: Dialect, unit: str
) -> Iterator[Cells]:
    """Batches of numbered rows of text, of which the first that is not blank is the header."""
    rows = dropwhile(lambda row: _is_blank(row[1]), rows)
    first, header = next(rows, (0, [""]))
    records = _records(rows, first, header, path)
    while batch := dict(islice(records, math.ceil(_BATCH_CELLS / len(header)))):
        frame = pd.DataFrame(batch.values(), pd.Index(batch, name=unit), header, dtype=object)
        yield Cells(path, frame, dialect)


def _delimiter(header: str) -> str:
    with suppress(csv.Error):  # a single column has none
        return csv.Sniffer().sniff(header[:1000], ",;\t").delimiter
    return ","


def _rows(lines: Iterable[str], first: int, path: Path | str, delimiter: str) -> Iterator[Row]:
    """Each row, with the line on which it starts."""
    csv.field_size_limit(_MOST_CHARACTERS)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first
    try:
        for row in reader:
            yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {line} is not valid CSV ({error}). Check its quotes. {LAYOUT_ADVICE}"
        ) from error


def _records(rows: Iterable[Row], first: int, header: list[str], path: Path | str) -> Iterator[Row]:
    """The rows, each as wide as the header.

    A blank line is no row, except above a row of a single column, where it is an empty cell.
    """
    width, blank_lines = len(header), []
    for line, row in rows:
        # Nearly every row, for which the checks below take longer than the csv module does.
        if len(row) == width > 1 and row[0].strip():
            yield line, row
            continue
        if not row or (width > 1 and len(row) == 1 and _is_blank(row)):
            blank_lines.append((line, [""]))
            continue
        if width == 1:
            yield from blank_lines
        blank_lines.clear()
        if _is_blank(row):
            row = [""] * width
        elif len(row) < width or not _is_blank(row[width:]):
            raise ValueError(
                f"{path}, line {line} has {len(row)} cells ({listing(row)}), and the header on "
                f"line {first} has {width} ({listing(header)}). "
                + (LAYOUT_ADVICE if line < first + 10 else "Mend or delete that line.")
            )
        yield line, row[:width]


def _is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))
