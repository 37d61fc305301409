"""A table's cells as they stand in a file."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from tnframe.tables.columns import listing

LAYOUT_ADVICE = (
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
class Cells:
    """`frame` has the file's own text (or Parquet's own types), indexed by line (or row) number."""

    path: Path
    frame: pd.DataFrame
    dialect: Dialect

    @cached_property
    def names(self) -> list[str]:
        """The columns' names, without the spaces around them."""
        return [str(name).strip() for name in self.frame.columns]

    def positions(self, name: str) -> list[int]:
        """The columns of this name or, if there is none, of this name in another letter case."""
        exact = [at for at, own in enumerate(self.names) if own == name]
        return exact or [at for at, own in enumerate(self.names) if folded(own) == folded(name)]

    def require(self, names: Sequence[str]) -> list[str]:
        """The header's own spelling of these names, each of which must fit exactly one column."""
        found = {name: self.positions(name) for name in names}
        if absent := [name for name, places in found.items() if not places]:
            # Where some names were found, the layout was read correctly.
            advice = LAYOUT_ADVICE * (len(absent) == len(found))
            message = f"{self.path} has no column {listing(absent)}. Its header reads"
            raise ValueError(f"{message} {listing(self.names)}. {advice}".strip())
        if twice := [name for name, places in found.items() if len(places) > 1]:
            raise ValueError(
                f"{self.path} has several columns named {listing(twice)}: rename them."
            )
        return [self.names[places[0]] for places in found.values()]

    def column(self, name: str) -> pd.Series:
        """The cells of one column."""
        return self.frame.iloc[:, self.positions(name)[0]].rename(name)

    def place(self, index: int, name: object) -> str:
        """Where a cell is, to begin a message with."""
        return f"{self.path}, {self.frame.index.name} {index}, column {name!r}"


def folded(text: str) -> str:
    """Text without the differences that a reader overlooks."""
    return unicodedata.normalize("NFKC", text).casefold().strip(" .")
