"""A table's cells as they stand in a file."""

import csv
import gzip
import io
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from tnframe.cli import parquet
from tnframe.cli.messages import Mistake, listing

_LAYOUT_ADVICE = (
    "If semicolons or tabs separate the cells, pass --delimiter ';' or --delimiter tab. "
    "If a title or comments stand above the header, pass --skip-lines with their number."
)


@dataclass(frozen=True)
class Dialect:
    """How a file is written. The user states it, and nothing is guessed."""

    delimiter: str
    decimal: str
    thousands: str
    skip_lines: int
    encoding: str
    missing: tuple[str, ...]
    date_format: str | None


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` has the file's own text (or Parquet's own types), indexed by line (or row) number."""

    path: Path
    cells: pd.DataFrame
    dialect: Dialect

    @cached_property
    def names(self) -> list[str]:
        """The columns' names, without the spaces around them."""
        return [str(name).strip() for name in self.cells.columns]

    def positions(self, name: str) -> list[int]:
        """The columns of this name or, if there is none, of this name in another letter case."""
        exact = [at for at, own in enumerate(self.names) if own == name]
        return exact or [at for at, own in enumerate(self.names) if folded(own) == folded(name)]

    def require(self, names: Sequence[str]) -> list[str]:
        """The header's own spelling of these names, each of which must fit exactly one column."""
        found = {name: self.positions(name) for name in names}
        if absent := [name for name, places in found.items() if not places]:
            # Where some names were found, the layout was read correctly.
            advice = _LAYOUT_ADVICE * (len(absent) == len(found))
            message = f"{self.path} has no column {listing(absent)}. Its header reads"
            raise Mistake(f"{message} {listing(self.names)}. {advice}".strip())
        if twice := [name for name, places in found.items() if len(places) > 1]:
            raise Mistake(f"{self.path} has several columns named {listing(twice)}: rename them.")
        return [self.names[places[0]] for places in found.values()]

    def column(self, name: str) -> pd.Series:
        """The cells of one column."""
        return self.cells.iloc[:, self.positions(name)[0]].rename(name)

    def place(self, index: int, name: object) -> str:
        """Where a cell is, to begin a message with."""
        return f"{self.path}, {self.cells.index.name} {index}, column {name!r}"


@dataclass(frozen=True, eq=False)
class TableFile:
    """Parquet, gzipped CSV or CSV, as its name says. Only Parquet comes in several batches."""

    path: Path
    dialect: Dialect

    @cached_property
    def is_large(self) -> bool:
        """Whether there are several batches."""
        with self._explained():
            return self._is_parquet and parquet.count_batches(self.path) > 1

    def whole(self) -> Table:
        """Every row."""
        with self._explained():
            cells = parquet.whole(self.path) if self._is_parquet else _csv(self.path, self.dialect)
        if cells.empty:
            raise Mistake(f"{self.path} has no rows.")
        return Table(self.path, cells, self.dialect)

    def digest(self) -> Table:
        """Every row or, of a large file, enough to tell each column's kind and categories."""
        if not self.is_large:
            return self.whole()
        with self._explained():
            return Table(self.path, parquet.digest(self.path), self.dialect)

    def batches(self) -> Iterator[Table]:
        """Every row, with one batch in memory at a time."""
        if not self.is_large:
            yield self.whole()
            return
        with self._explained():
            for cells in parquet.batches(self.path):
                yield Table(self.path, cells, self.dialect)

    @property
    def _is_parquet(self) -> bool:
        return self.path.suffix.lower() in (".parquet", ".pq")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise Mistake(
                f"{self.path} is not {self.dialect.encoding.removesuffix('-sig')} text. Name its "
                "encoding, such as --encoding cp1252 or --encoding utf-16. Save a workbook as CSV "
                "first. A compressed or Parquet file's name must end in .gz or .parquet."
            ) from error
        except (ValueError, OSError, EOFError, zlib.error) as error:
            form = "Parquet" if self._is_parquet else "CSV"
            raise Mistake(f"{self.path} cannot be read as {form}: {error}") from error


def folded(text: str) -> str:
    """Text without the differences that a reader overlooks."""
    return unicodedata.normalize("NFKC", text).casefold().strip(" .")


def _csv(path: Path, dialect: Dialect) -> pd.DataFrame:
    opened = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
    with io.TextIOWrapper(opened, dialect.encoding, newline="") as file:
        rows = dict(_rows(file, path, dialect))
    if len(rows) < 2:
        raise Mistake(f"{path} has no rows under a header.")
    first = next(iter(rows))
    header = rows.pop(first)
    for line, row in rows.items():
        if len(row) < len(header) or any(cell.strip() for cell in row[len(header) :]):
            raise Mistake(
                f"{path}, line {line} has {len(row)} cells ({listing(row)}), and the header on "
                f"line {first} has {len(header)} ({listing(header)}). "
                + (_LAYOUT_ADVICE if line < first + 10 else "Mend or delete that line.")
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
        raise Mistake(
            f"{path}, line {line} is not valid CSV ({error}). Check its quotes. {_LAYOUT_ADVICE}"
        ) from error
