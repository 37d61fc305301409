"""What a learner is given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from typing import Any, Self

import numpy as np

from tnframe.backend import Backend, get_backend, to_numpy
from tnframe.distributions import Forecast
from tnframe.engine import Resources
from tnframe.likelihoods import Level, Likelihood
from tnframe.likelihoods.random import Key, generator
from tnframe.models import FittedModel
from tnframe.part import TableShape
from tnframe.records import moved
from tnframe.tables import Column, Rows, Schema
from tnframe.tables.pieces import transformed
from tnframe.tables.table import Table
from tnframe.tables.targets import Targets


@dataclass(frozen=True, eq=False)
class Task:
    """The rows of one output, what is known of the whole table, and where to compute.

    Parameters
    ----------
    rows : Rows
        A number is standardised, and perhaps warped, if its noise is additive. Two classes
        are −1 and 1, and more are their positions.
    schema : Schema
    columns : sequence of Column
        A summary of each column. Like `target` and `total_weight`, it is of the whole table even
        where `rows` is a part, so that fits to different parts can continue each other.
    target : Column
    total_weight : float
    classes : int, default 0
        Their number, or 0 if the target is a number.
    backend : Backend, optional
    resources : Resources, optional
    seed : tuple, default (0,)
    starts : tuple of FittedModel, default ()
        Earlier models of this learner, to continue. A sampler continues a chain from each.
    sweeps : int, optional
        What a search can afford, in place of the learner's own number.
    targets : Targets, optional
        The classes' labels and order.
    exposure : float, default 1
        Its mean over the whole table.
    functionals : tuple of Rows, default ()
        Packed rows for each of the `functionals` of `fit`. Every `subset` keeps them all.
    """

    rows: Rows
    schema: Schema
    columns: Sequence[Column]
    target: Column
    total_weight: float
    classes: int = 0
    backend: Backend = field(default_factory=get_backend)
    resources: Resources = field(default_factory=Resources)
    seed: Key = (0,)
    starts: tuple[FittedModel, ...] = ()
    sweeps: int | None = None
    targets: Targets = field(default_factory=Targets)
    exposure: float = 1.0
    functionals: tuple[Rows, ...] = ()

    @classmethod
    def of(cls, table: Table, output: int = 0, **settings: Any) -> Self:
        """The task of one of a table's outputs. `settings` are the fields from `backend` on."""
        rows, classes = table.outputs[output], table.targets.classes
        count = 0 if classes is None else len(classes)
        rows = _signs(rows, 1) if count == 2 else rows
        summaries = table.columns, rows.summarize_target(), rows.total_weight
        settings |= {"targets": table.targets, "exposure": rows.mean_exposure}
        return cls(rows, table.schema.as_learnt(), *summaries, count, **settings)

    @property
    def target_type(self) -> str:
        """As in `Likelihood.target_types`."""
        return "class" if self.classes else "number"

    def rng(self, *purpose: int | str) -> np.random.Generator:
        """The generator for one purpose. The same on every backend."""
        return generator(*self.seed, *purpose)

    def shape(self, parameters_per_row: float) -> TableShape:
        """What default ranks and sizes are chosen from."""
        rows, columns = self.total_weight, len(self.columns)
        return TableShape(rows, columns, parameters_per_row * rows / columns)

    def scales(self, likelihood: Likelihood) -> bool:
        """Whether the targets may be standardised for this likelihood."""
        return not self.classes and likelihood.is_additive

    def levels(self, likelihood: Likelihood) -> list[Level]:
        """Where each of the likelihood's functions lies a priori, at an exposure of 1."""
        given = [Level()] if self.classes else likelihood.prior_levels(self.target)
        first, *rest = islice(cycle(given), likelihood.count_functions(self.classes))
        return [replace(first, centre=first.centre - math.log(self.exposure)), *rest]

    def subset(self, rows: Rows, *purpose: int | str) -> Self:
        """The task of other rows, such as ``task.rows[positions]``, with its own seed."""
        return replace(self, rows=rows, seed=(*self.seed, *purpose))

    def against_the_rest(self, position: int, starts: tuple[FittedModel, ...] = ()) -> Self:
        """The task of telling one of several classes from all the others."""
        rows = _signs(self.rows, position)
        own = self.subset(rows, position)
        return replace(own, target=rows.summarize_target(), classes=2, starts=starts)

    def forecast(self, model: FittedModel, rows: Rows) -> Forecast:
        """A model's forecast of rows in memory, each at its own exposure, in NumPy."""
        X = rows.X
        if "exposure" in rows.facts:
            model, X = model.exposed(), np.c_[X, rows.facts["exposure"]]
        forecast = model.forecast(self.backend.accurate.asarray(X), self.resources.threads)
        return moved(forecast, get_backend())

    def predict(self, model: FittedModel, X: np.ndarray) -> np.ndarray:
        """A model's prediction, from NumPy to NumPy."""
        return to_numpy(model.predict(self.backend.accurate.asarray(X), self.resources.threads))


def _signs(rows: Rows, position: int) -> Rows:
    return replace(rows, y=transformed(lambda y: np.where(y == position, 1.0, -1.0), rows.y))
