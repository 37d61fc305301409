"""A lookup model as tables that a person can read, and as a workbook."""

import re
from calendar import month_abbr
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from tnframe.export.bands import FIRST_LEVEL, MISSING, UNSEEN, Bands
from tnframe.export.model import LookupModel
from tnframe.export.names import Names
from tnframe.tables.spellings import labels

_PARTS = {
    "hour": "hour",
    "weekday": "weekday from Sunday = 0",
    "day_of_month": "day of the month",
    "day_of_year": "100 × month + day",
}
_RULES = {
    "identity": "base + the effects + the interactions",
    "log": "base × the relativities × exp(the interactions)",
    "logit": "1 / (1 + exp(−s)), for the log odds s = base + the effects + the interactions",
    "softmax": "exp(s) over its sum for all classes, for s = base + the effects + the interactions",
}
_NO_END = 1e300  # a workbook has no infinity


def to_tables(model: LookupModel, names: Names) -> dict[str, pd.DataFrame]:
    """The table "base", and one for each main effect and for each factor of an interaction."""
    link, outputs = model.link, names.outputs[-model.outputs :]
    multiplies = link.name == "log"
    base = pd.DataFrame(
        {"output": outputs, "base": np.exp(model.base) if multiplies else model.base}
    )
    if not link.of_classes:
        base = base.assign(least=link.low, most=link.high)
    rule = _RULES[link.name] + ". An interaction is the product of its factors."
    tables = {"base": base.assign(rule=rule + " Multiply by the exposure." * bool(names.exposure))}
    count = 0
    for term in model.terms:
        is_main = len(term.tables) == 1
        count += not is_main
        for number, table in term.tables.items():
            axis = model.axes[number]
            title = names.columns[axis.column] + (
                f" ({_PARTS[axis.part]})" if axis.part in _PARTS else ""
            )
            title += " (seconds)" * (names.kinds[axis.column] == "duration")
            title = title if is_main else f"interaction {count}: {title}"
            title = f"{outputs[term.output]}: {title}" if model.outputs > 1 else title
            while title in tables:
                title += " (column)"
            heading = "factor" if not is_main else "relativity" if multiplies else "effect"
            values = np.exp(table) if heading == "relativity" else table
            rows = _rows(axis, values, names.levels[axis.column])
            tables[title] = pd.DataFrame(
                rows, columns=["band", "level" if axis.part == "category" else "from", heading]
            )
            if is_main:
                tables[title]["reference"] = tables[title][heading] == multiplies
    return tables


def _rows(
    axis: Bands, table: np.ndarray, levels: tuple[str, ...]
) -> Iterator[tuple[str, Any, float]]:
    """Each band in words, its level or its least value, and its entry."""
    if axis.part == "category":
        yield from zip(levels, levels, table[FIRST_LEVEL:], strict=True)
        yield "(any other)", None, table[UNSEEN]
    else:
        axis, merged = axis.merged(table[:, None])
        edges: list[Any] = axis.edges.tolist()
        words, first = labels(axis.edges), -np.inf
        if axis.part == "day_of_year":
            words = [f"{month_abbr[int(edge) // 100]} {edge % 100:.0f}" for edge in edges]
        if axis.part == "time":
            edges = list(axis.edges.astype("int64").astype("datetime64[s]").astype(object))
            words, first = [str(e).removesuffix(" 00:00:00") for e in edges], pd.Timestamp("1900")
            first = min([first, *(edge - pd.Timedelta(days=1) for edge in edges[:1])])
        for low, high, start, value in zip(
            ["", *words], [*words, ""], [first, *edges], merged[1:, 0], strict=True
        ):
            band = (
                f"{low} to under {high}"
                if low and high
                else f"from {low}"
                if low
                else f"under {high}"
            )
            yield band if words else "(any)", start, value
    yield "(missing)", None, table[MISSING]


def write_workbook(tables: dict[str, pd.DataFrame], file: BinaryIO) -> None:
    """A sheet for each table, under its full title. No text is ever taken for a formula."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook()
    for number, (title, table) in enumerate(tables.items()):
        sheet = book.create_sheet() if number else book.active
        sheet.title = f"{number} {re.sub(r'[^0-9A-Za-z_]+', ' ', title)}"[:31].strip()
        table = table.replace([-np.inf, np.inf], [-_NO_END, _NO_END]).astype(object)
        for row in [title], list(table), *table.where(table.notna(), None).to_numpy().tolist():
            if bad := [own for own in row if ILLEGAL_CHARACTERS_RE.search(str(own))]:
                raise ValueError(f"A workbook cannot hold the control characters in {bad[0]!r}.")
            sheet.append(row)
        for cell in (
            each for row in sheet.iter_rows() for each in row if isinstance(each.value, str)
        ):
            cell.data_type, cell.quotePrefix = "s", True
        for letter in "ABC":
            sheet.column_dimensions[letter].width = 26
    book.save(file)
