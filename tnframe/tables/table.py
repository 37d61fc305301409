"""The arguments of `fit`, read and checked once."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length

from tnframe.tables.columns import MAX_CATEGORIES, values_of
from tnframe.tables.copies import Copies
from tnframe.tables.facts import read_facts
from tnframe.tables.fill_values import ValidRanges
from tnframe.tables.inputs import check_aligned, held_like, read_groups, read_inputs, read_weights
from tnframe.tables.pieces import extremes, selected, transformed, true_rows
from tnframe.tables.rows import Rows
from tnframe.tables.schema import Schema
from tnframe.tables.summary import Column
from tnframe.tables.targets import Targets, declared_type, read_classes, read_numbers, target_names
from tnframe.tables.weights import by_class, counts_as_copies, relative


@dataclass(frozen=True, eq=False)
class Table:
    """A training table: what its columns and targets are, and its rows once for each output.

    Classes are one output, which holds their positions in ``targets.classes``. `columns` has a
    summary of each column, and `valid` the ranges outside which values were taken as missing.
    If rows of weight zero were left out, `kept` is the index or mask of the others.
    """

    schema: Schema
    targets: Targets
    outputs: tuple[Rows, ...]
    columns: list[Column]
    valid: ValidRanges | None = None
    kept: Any = None


@dataclass(frozen=True)
class Reader:
    """Reads tables for the estimator named `owner`, whose targets are a "number" or a "class".

    If it `streams`, the rows of a mapped file or a Dask collection stay where they are. A fit that
    continues gives the `schema` and the `targets` that it knows.
    """

    owner: str
    target_type: str
    streams: bool = False
    weighting: str = "auto"
    schema: Schema | None = None
    targets: Targets | None = None
    max_categories: int = MAX_CATEGORIES
    class_weight: Any = None

    def read(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, facts: Any = None
    ) -> Table:
        """The table, without its rows of weight zero."""
        if y is None:
            raise ValueError(f"{self.owner} requires y to be passed, but the target y is None.")
        check_aligned(X=X, y=y, sample_weight=sample_weight, groups=groups, **facts or {})
        schema, X = read_inputs(X, self.schema, self.owner, self.streams, self.max_categories)
        weight, names = read_weights(X, sample_weight), target_names(y)
        if not extremes(weight)[1]:
            raise ValueError("Every sample weight is zero, so there is nothing to learn from.")
        if self.target_type == "class":
            targets, ys = read_classes(held_like(X, y), declared_type(y), weight, self.targets)
        else:
            targets, ys = read_numbers(held_like(X, y), self.owner)
        groups = None if groups is None else read_groups(groups)
        check_consistent_length(X, ys[0], groups)
        if not (copies := counts_as_copies(weight, self.weighting)):
            weight = relative(weight, ys[0] if self.target_type == "number" else None)
        rows, kept = Rows(X, ys[0], weight, groups, read_facts(X, facts or {}, weight)), None
        if not extremes(weight)[0]:
            kept = true_rows(transformed(lambda values: values > 0, weight))
            rows = rows[kept]
            ys = [rows.y, *(selected(each, kept) for each in ys[1:])]
        columns = rows.summarize_inputs()
        if valid := ValidRanges.of(columns, schema.kinds):
            _warn_of_fill_values(schema, columns, valid)
            rows = replace(rows, X=transformed(valid, rows.X))
            columns = rows.summarize_inputs()
        weight = rows.weight
        if self.weighting != "frequency":
            seen = rows if copies else replace(rows, weight=transformed(np.ones_like, weight))
            worth = Copies.of(seen, columns, schema.kinds).worth(self.target_type == "number")
            weight = weight if worth == 1 else transformed(partial(np.multiply, worth), weight)
        if self.class_weight is not None:
            weight = by_class(weight, ys[0], targets.classes, self.class_weight)
        if weight is not rows.weight:
            rows = replace(rows, weight=weight)
            columns = rows.summarize_inputs()
        outputs = tuple(replace(rows, y=y) for y in ys)
        return Table(schema, replace(targets, names=names), outputs, columns, valid, kept)


def _warn_of_fill_values(schema: Schema, columns: list[Column], valid: ValidRanges) -> None:
    for position in np.flatnonzero(np.isfinite(valid.low) | np.isfinite(valid.high)):
        name = schema.names[position] if schema.names else int(position)
        value = columns[position].values[-1 if np.isfinite(valid.high[position]) else 0]
        is_time = schema.kinds[position] == "time"
        text = values_of(np.r_[value], "time", ())[0].date() if is_time else f"{value:g}"
        warnings.warn(
            f"Column {name!r} holds {text}, far beyond all its other values, so that is taken for "
            "a missing value." + " If it is meant, take the column's logarithm." * (not is_time),
            stacklevel=6,
        )
