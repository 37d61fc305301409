"""A lookup model as one SELECT."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlglot import exp

from tnframe.export.bands import FIRST_LEVEL, MISSING, UNSEEN, Bands
from tnframe.export.links import MAX_SCORE
from tnframe.export.model import LookupModel
from tnframe.export.names import Names
from tnframe.tables.spellings import MISSING_MARKS, labels, matched

DIALECTS = ("sqlite", "duckdb", "postgres")
_SQLITE_PARTS = {"hour": "%H", "weekday": "%w", "day_of_month": "%d", "day_of_year": "%m%d"}
_PARTS = {"hour": "HOUR", "weekday": "DOW", "day_of_month": "DAY"}
_WHOLE = re.compile(r" *(-?[0-9]+)(\.0+)? *")
_TERMS_PER_SUM = 50  # a database limits the depth of an expression


@dataclass(frozen=True)
class Query:
    """Three layers: what each axis reads, each output's score, and the predictions."""

    model: LookupModel
    names: Names
    dialect: str

    def text(self, table: str | Sequence[str], keep: Sequence[str]) -> str:
        """The SELECT from a table, whose columns `keep` come first."""
        if self.dialect not in DIALECTS:
            raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}; got {self.dialect!r}.")
        source = ".".join(map(self._name, [table] if isinstance(table, str) else table))
        kept = {f"kept_{number}": name for number, name in enumerate(keep)}
        # A name without its table would be taken by SQLite for text, if there is no such column.
        read = {alias: f"t.{self._name(name)}" for alias, name in kept.items()}
        if self.names.exposure:
            read["exposure"] = f"CAST(t.{self._name(self.names.exposure)} AS DOUBLE PRECISION)"
        scores = {alias: alias for alias in read}
        read |= {f"a{number}": self._read(axis) for number, axis in enumerate(self.model.axes)}
        scores |= {f"s{output}": self._score(output) for output in range(self.model.outputs)}
        axes = self._layer(read or {"a": "0"}, f"{source} AS t", "axes")
        shown = [*kept.items(), *self._predictions()]
        if twice := set(keep) & set(self.names.outputs):
            raise ValueError(f"The query has its own column {min(twice)!r}, so it cannot keep one.")
        return _select(
            [(self._name(name), own) for own, name in shown], self._layer(scores, axes, "scores")
        )

    def _layer(self, columns: dict[str, str], source: str, alias: str) -> str:
        # The offset keeps the database from copying each expression to every place that uses it.
        barrier = "LIMIT -1 OFFSET 0" if self.dialect == "sqlite" else "OFFSET 0"
        return f"(\n{_select(columns.items(), source)} {barrier}\n) AS {alias}"

    def _name(self, name: str) -> str:
        return exp.to_identifier(_checked(name), quoted=True).sql(self.dialect)

    def _text(self, text: str) -> str:
        return exp.Literal.string(_checked(text)).sql(self.dialect)

    def _read(self, axis: Bands) -> str:
        cell, kind = (
            f"t.{self._name(self.names.columns[axis.column])}",
            self.names.kinds[axis.column],
        )
        is_sqlite = self.dialect == "sqlite"
        if kind == "category":
            return self._level(f"CAST({cell} AS TEXT)", self.names.levels[axis.column])
        if kind == "number" or (kind == "duration" and is_sqlite):
            x = f"CAST({cell} AS DOUBLE PRECISION)"
            if is_sqlite:
                x = f"CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN {x} END"
                x = _or_error(x, cell, "no number")
            else:
                x = f"NULLIF({x}, CAST('NaN' AS DOUBLE PRECISION))"
        elif is_sqlite:
            x = _or_error(f"CAST(STRFTIME('%s', {cell}) AS INTEGER)", cell, "no ISO 8601 time")
        else:
            x = f"CAST(EXTRACT(EPOCH FROM {cell}) AS DOUBLE PRECISION)"
            x = f"FLOOR({x})" if axis.is_time else x
        for sign, end in zip((">=", "<="), self.names.valid[:, axis.column], strict=True):
            x = f"CASE WHEN {x} {sign} {_number(end)} THEN {x} END" if math.isfinite(end) else x
        if axis.zone is not None:
            x = f"({x} + {_ranges(x, axis.zone[0, 1:], axis.zone[1])})"
        if axis.part not in _SQLITE_PARTS:
            return x
        if is_sqlite:
            return f"CAST(STRFTIME('{_SQLITE_PARTS[axis.part]}', {x}, 'unixepoch') AS INTEGER)"
        time = f"TIMESTAMP '1970-01-01' + {x} * INTERVAL '1 second'"
        if axis.part == "day_of_year":
            return f"100 * EXTRACT(MONTH FROM {time}) + EXTRACT(DAY FROM {time})"
        return f"EXTRACT({_PARTS[axis.part]} FROM {time})"

    def _level(self, text: str, levels: Sequence[str]) -> str:
        """With other spellings of a level put right, where Python would take them for it."""
        if matched([f" {levels[0]}"], levels) == [levels[0]]:  # spelling does not matter
            text = f"TRIM({text})"
        others = {"true", "True", "TRUE", "false", "False", "FALSE", "1", "0", "1.0", "0.0"}
        others |= {level.strip(" ") for level in levels}
        for whole in filter(None, map(_WHOLE.fullmatch, levels)):
            others |= {str(int(whole[1])), f"{int(whole[1])}.0"}
        spellings = sorted(others.difference(levels))
        cases = [
            f"WHEN {self._text(other)} THEN {self._text(level)}"
            for other, level in zip(spellings, matched(spellings, levels), strict=True)
            if level != other
        ]
        return f"CASE {text} {' '.join(cases)} ELSE {text} END" if cases else text

    def _score(self, output: int) -> str:
        own = (term for term in self.model.terms if term.output == output)
        products = [" * ".join(self._lookup(*each) for each in term.tables.items()) for term in own]
        starts = range(0, len(products), _TERMS_PER_SUM)
        sums = ("(" + "\n    + ".join(products[at : at + _TERMS_PER_SUM]) + ")" for at in starts)
        total = "\n    + ".join([_double(_number(self.model.base[output])), *sums])
        return (
            total
            if self.model.link.name == "identity"
            else self._held(total, -MAX_SCORE, MAX_SCORE)
        )

    def _lookup(self, number: int, table: np.ndarray) -> str:
        axis, x = self.model.axes[number], f"a{number}"
        missing = f"WHEN {x} IS NULL THEN {_number(table[MISSING])} "
        if axis.part != "category":
            axis, own = axis.merged(table[:, None])
            return _double(_ranges(x, axis.edges, own[1:, 0], missing))
        levels, values = np.array(self.names.levels[axis.column], object), table[FIRST_LEVEL:]
        cases = []
        for value in np.unique(values[values != table[UNSEEN]]):
            listed = ", ".join(map(self._text, levels[values == value]))
            cases.append(f"WHEN {x} IN ({listed}) THEN {_number(value)} ")
        return _double(f"CASE {missing}{''.join(cases)}ELSE {_number(table[UNSEEN])} END")

    def _held(self, value: str, low: float, high: float) -> str:
        functions = ("MAX", "MIN") if self.dialect == "sqlite" else ("GREATEST", "LEAST")
        for function, end in zip(functions, (low, high), strict=True):
            value = f"{function}({value}, {_number(end)})" if math.isfinite(end) else value
        return value

    def _predictions(self) -> Iterator[tuple[str, str]]:
        """Each one's expression and name."""
        link, names, scores = (
            self.model.link,
            self.names,
            [f"s{k}" for k in range(self.model.outputs)],
        )
        if not link.of_classes:
            for score, low, high, name in zip(
                scores, link.low, link.high, names.outputs, strict=True
            ):
                mean = self._held(f"EXP({score})" if link.name == "log" else score, low, high)
                yield mean + " * exposure" * bool(names.exposure), name
            return
        scores = [_double("0"), *scores] if link.name == "logit" else scores
        cases = []
        for at, (score, label) in enumerate(zip(scores, names.classes, strict=True)):
            is_best = " AND ".join(f"{score} >= {other}" for other in scores[at:])
            cases.append(f"WHEN {is_best} THEN {self._label(label)}")
        yield f"CASE {' '.join(cases)} END", names.outputs[0]
        for score, name in zip(scores, names.outputs[1:], strict=True):
            yield f"1 / ({' + '.join(f'EXP({other} - {score})' for other in scores)})", name

    def _label(self, label: Any) -> str:
        return str(label) if isinstance(label, int | float) else self._text(*labels([label]))


def _select(columns: Iterable[tuple[str, str]], source: str) -> str:
    return (
        "SELECT\n" + ",\n".join(f"  {own} AS {name}" for name, own in columns) + f"\nFROM {source}"
    )


def _or_error(value: str, cell: str, problem: str) -> str:
    """SQLite reads any text as 0 or NULL, and has no way to raise but a function that refuses."""
    marks = ", ".join(f"'{mark}'" for mark in MISSING_MARKS)
    error = f"JSON_EXTRACT('{{}}', '{problem}: ' || {cell})"
    return f"COALESCE({value}, CASE WHEN {cell} NOT IN ({marks}) THEN {error} END)"


def _ranges(x: str, edges: np.ndarray, values: np.ndarray, first: str = "") -> str:
    each = zip(edges, values, strict=False)
    cases = first + "".join(
        f"WHEN {x} < {_number(edge)} THEN {_number(own)} " for edge, own in each
    )
    return f"CASE {cases}ELSE {_number(values[-1])} END" if cases else _number(values[-1])


def _number(value: float) -> str:
    """With an exponent, so that DuckDB reads no fixed-point decimal."""
    text = repr(float(value))
    return text if "e" in text else text.removesuffix(".0") + "e0"


def _double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def _checked(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return text
