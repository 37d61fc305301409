"""A table's cells as they stand in a file."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from tnframe.tables.spellings import listing

LAYOUT_ADVICE = (
    "If a title or comments stand above the header, pass --skip-lines with their number. "
    "For another mark between cells pass --delimiter, and for another sheet --sheet."
)


@dataclass(frozen=True)
class Dialect:
    """How a file is written, as the user states it. With no `delimiter`, the header shows it.

    `shown_formats` are those that columns of dates have shown, in earlier rows or in training.
    """

    delimiter: str | None
    decimal: str
    thousands: str
    skip_lines: int
    encoding: str
    missing: tuple[str, ...]
    date_format: str | None
    sheet: str | None
    shown_formats: dict[str, str | None] = field(default_factory=dict, compare=False)


@dataclass(frozen=True, eq=False)
class Cells:
    """`frame` has the file's own text (or Parquet's own types), indexed by line (or row) number.

    `unsolved` has the first cell of each column of a sheet whose formula has no stored result.
    """

    path: Path | str
    frame: pd.DataFrame
    dialect: Dialect
    unsolved: dict[str, str] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        """The columns' names, without the spaces around them."""
        return [str(name).strip() for name in self.frame.columns]

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            places.setdefault(name, []).append(at)
        return places

    def positions(self, name: str) -> list[int]:
        """The columns of this name or, if there is none, of this name in another letter case."""
        exact = self._by_name.get(name)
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

    def filled(self) -> Self:
        """Without the rows of a CSV file or a sheet in which every cell is empty."""
        if any(dtype.kind != "O" for dtype in self.frame.dtypes):
            return self
        empty = self.frame
        for position in range(empty.shape[1]):
            empty = empty[empty.iloc[:, position].isin([""])]
        return replace(self, frame=self.frame.drop(index=empty.index)) if len(empty) else self

    def place(self, index: int, name: object) -> str:
        """Where a cell is, to begin a message with."""
        return f"{self.path}, {self.frame.index.name} {index}, column {name!r}"


def folded(text: str) -> str:
    """Text without the differences that a reader overlooks."""
    return unicodedata.normalize("NFKC", text).casefold().strip(" .")
