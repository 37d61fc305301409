"""A table in a file, whole or in batches."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow

from tnframe.tables.files import delimited, parquet
from tnframe.tables.files.cells import Cells, Dialect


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

    def whole(self) -> Cells:
        """Every row."""
        with self._explained():
            cells = (
                parquet.whole(self.path)
                if self._is_parquet
                else delimited.whole(self.path, self.dialect)
            )
        if cells.empty:
            raise ValueError(f"{self.path} has no rows.")
        return Cells(self.path, cells, self.dialect)

    def sample(self) -> Cells:
        """Every row or, of a large file, enough to tell each column's kind and categories."""
        if not self.is_large:
            return self.whole()
        with self._explained():
            return Cells(self.path, parquet.sample(self.path), self.dialect)

    def batches(self) -> Iterator[Cells]:
        """Every row, with one batch in memory at a time."""
        if not self.is_large:
            yield self.whole()
            return
        with self._explained():
            for cells in parquet.batches(self.path):
                yield Cells(self.path, cells, self.dialect)

    @property
    def _is_parquet(self) -> bool:
        return self.path.suffix.lower() in (".parquet", ".pq")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise ValueError(
                f"{self.path} is not {self.dialect.encoding.removesuffix('-sig')} text. Name its "
                "encoding, such as --encoding cp1252 or --encoding utf-16. Save a workbook as CSV "
                "first. A compressed or Parquet file's name must end in .gz or .parquet."
            ) from error
        except (pyarrow.ArrowException, OSError, EOFError, zlib.error) as error:
            form = "Parquet" if self._is_parquet else "CSV"
            raise ValueError(f"{self.path} cannot be read as {form}: {error}") from error
