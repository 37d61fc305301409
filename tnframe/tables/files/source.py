"""A table in a file, whole or in batches."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd
import pyarrow

from tnframe.tables.files import delimited, parquet, workbook
from tnframe.tables.files.cells import Cells, Dialect

_FORMATS = {".parquet": "Parquet", ".pq": "Parquet", ".xlsx": "Excel", ".xlsm": "Excel"}
# openpyxl raises KeyError for an archive that is no workbook, and SyntaxError for broken XML.
_DAMAGE = pyarrow.ArrowException, OSError, EOFError, zlib.error, BadZipFile, KeyError, SyntaxError


@dataclass(frozen=True, eq=False)
class TableFile:
    """Parquet, Excel, gzipped CSV or CSV, as its name says. "-" is CSV on standard input.

    It may be a pipe, so its `batches` can be read once, and so can all of any file but Parquet.
    """

    path: Path
    dialect: Dialect

    def __post_init__(self) -> None:
        if self.dialect.sheet is not None and self._format != "Excel":
            raise ValueError(f"--sheet takes an .xlsx workbook, and {self.path} is none.")

    @cached_property
    def is_large(self) -> bool:
        """Whether it is Parquet of several batches, which is fitted without being held whole."""
        with self._explained():
            return self._format == "Parquet" and parquet.count_batches(self.path) > 1

    @cached_property
    def head(self) -> Cells:
        """The first batch."""
        for cells in self._stream:
            return cells
        raise ValueError(f"{self.path} has no rows under a header.")

    def batches(self) -> Iterator[Cells]:
        """Every row, even an empty one, with few in memory at a time."""
        yield self.head
        yield from self._stream

    def whole(self) -> Cells:
        """Every row that is not empty."""
        if self.is_large:  # the batches' types may differ
            with self._explained():
                return replace(self.head, frame=parquet.whole(self.path))
        cells = replace(self.head, frame=pd.concat(each.frame for each in self.batches())).filled()
        if cells.frame.empty:
            raise ValueError(f"{self.path} has no rows under a header.")
        return cells

    def sample(self) -> Cells:
        """Every row or, of a large file, enough to tell each column's kind and categories."""
        if not self.is_large:
            return self.whole()
        with self._explained():
            return replace(self.head, frame=parquet.sample(self.path))

    @property
    def _format(self) -> str:
        return _FORMATS.get(self.path.suffix.lower(), "CSV")

    @cached_property
    def _stream(self) -> Iterator[Cells]:
        reader = {"CSV": delimited, "Excel": workbook, "Parquet": parquet}[self._format]
        with self._explained():
            yield from reader.batches(self.path, self.dialect)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise ValueError(
                f"{self.path} is not {self.dialect.encoding.removesuffix('-sig')} text. Name its "
                "encoding, such as --encoding cp1252 or --encoding utf-16. The name of a "
                "compressed, Parquet or Excel file must end in .gz, .parquet or .xlsx."
            ) from error
        except _DAMAGE as error:
            raise ValueError(f"{self.path} cannot be read as {self._format}: {error}") from error
