"""A CSV file's cells, as text."""

import csv
import gzip
import io
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from tnframe.tables.columns import listing
from tnframe.tables.files.cells import LAYOUT_ADVICE, Dialect


def whole(path: Path, dialect: Dialect) -> pd.DataFrame:
    """All the cells, indexed by line number."""
    opened = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
    with io.TextIOWrapper(opened, dialect.encoding, newline="") as file:
        rows = dict(_rows(file, path, dialect))
    if len(rows) < 2:
        raise ValueError(f"{path} has no rows under a header.")
    first = next(iter(rows))
    header = rows.pop(first)
    for line, row in rows.items():
        if len(row) < len(header) or any(cell.strip() for cell in row[len(header) :]):
            raise ValueError(
                f"{path}, line {line} has {len(row)} cells ({listing(row)}), and the header on "
                f"line {first} has {len(header)} ({listing(header)}). "
                + (LAYOUT_ADVICE if line < first + 10 else "Mend or delete that line.")
            )
        del row[len(header) :]
    return pd.DataFrame(rows.values(), pd.Index(rows, name="line"), header, dtype=object)


def _rows(file: io.TextIOBase, path: Path, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    for _ in zip(range(dialect.skip_lines), file, strict=False):
        pass
    reader = csv.reader(file, delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
    line = dialect.skip_lines + 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield line, row
            line = dialect.skip_lines + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {line} is not valid CSV ({error}). Check its quotes. {LAYOUT_ADVICE}"
        ) from error
