"""The arguments of `fit`, read and checked once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length

from tnframe.tables.inputs import held_like, on_host, read_inputs, read_weights
from tnframe.tables.pieces import extremes, selected, transformed, true_rows
from tnframe.tables.rows import Rows
from tnframe.tables.schema import Schema
from tnframe.tables.summary import Column
from tnframe.tables.targets import Targets, read_classes, read_numbers, target_names


@dataclass(frozen=True, eq=False)
class Table:
    """A training table: what its columns and targets are, and its rows once for each output.

    Classes are one output, which holds their positions in ``targets.classes``.
    """

    schema: Schema
    targets: Targets
    outputs: tuple[Rows, ...]

    @cached_property
    def columns(self) -> list[Column]:
        """A summary of each column."""
        return self.outputs[0].summarize_inputs()


@dataclass(frozen=True)
class Reader:
    """Reads tables for the estimator named `owner`, whose targets are a "number" or a "class".

    If it `streams`, the rows of a mapped file or a Dask collection stay where they are. A fit that
    continues gives the `schema` and the `targets` that it knows.
    """

    owner: str
    target_type: str
    streams: bool = False
    schema: Schema | None = None
    targets: Targets | None = None

    def read(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Table:
        """The table, without its rows of weight zero."""
        if y is None:
            raise ValueError(f"{self.owner} requires y to be passed, but the target y is None.")
        schema, X = read_inputs(X, self.schema, self.owner, self.streams)
        weight, names = read_weights(X, sample_weight), target_names(y)
        lightest, heaviest = extremes(weight)
        if not heaviest:
            raise ValueError("Every sample weight is zero, so there is nothing to learn from.")
        if self.target_type == "class":
            targets, ys = read_classes(held_like(X, y), weight, self.targets)
        else:
            targets, ys = read_numbers(held_like(X, y), self.owner)
        groups = None if groups is None else np.asarray(on_host(groups))
        check_consistent_length(X, ys[0], groups)
        if not lightest:
            kept = true_rows(transformed(lambda values: values > 0, weight))
            X, weight, *ys = (selected(each, kept) for each in (X, weight, *ys))
            groups = None if groups is None else selected(groups, kept)
        outputs = tuple(Rows(X, y, weight, groups) for y in ys)
        return Table(schema, replace(targets, names=names), outputs)
