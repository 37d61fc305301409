"""The training table, and how a recipe becomes a problem on some of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tnframe.auto.pooling import HeldOut
from tnframe.auto.recipes import Recipe
from tnframe.auto.views import View
from tnframe.backend import Backend, to_numpy
from tnframe.engine import Problem, Resources, Rows
from tnframe.features import Categorical, Column, Encoder
from tnframe.likelihoods.random import Key, generator
from tnframe.model import Model
from tnframe.part import TableShape
from tnframe.registry import resolve
from tnframe.solvers import Gibbs

_MIN_LEVELS = 10  # a column with fewer distinct values is not rotated


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of one output, a summary of each column, and where to compute.

    Below, `kept` lists the positions of the columns that a network reads.
    """

    rows: Rows
    columns: Sequence[Column]
    categorical: Sequence[bool]
    classes: bool
    backend: Backend
    resources: Resources

    def held_out(self, positions: np.ndarray) -> HeldOut:
        """The targets to judge on."""
        return HeldOut(self.rows.y[positions], self.rows.weight[positions], self.classes)

    def mean(self, model: Model, X: np.ndarray) -> np.ndarray:
        """A model's mean, from NumPy to NumPy."""
        return to_numpy(model.mean(self.backend.accurate.asarray(X), self.resources.threads))

    def shape(self, kept: Sequence[int]) -> TableShape:
        """What default ranks and sizes are chosen from."""
        rows = self.rows.total_weight
        return TableShape(rows, len(kept), Gibbs.parameters_per_row * rows / len(kept))

    def sizes(self, kept: Sequence[int], recipe: Recipe) -> list[int]:
        """The number of basis functions of each column."""
        return [
            Categorical().fit(self.columns[c], self.shape(kept)).modes()[0].size
            if self.categorical[c]
            else recipe.size_for(self.columns[c])
            for c in kept
        ]

    def rotatable(self, kept: Sequence[int]) -> list[int]:
        """The columns that hold quantities, if there are two or more to mix."""
        mixed = [
            c
            for c in kept
            if not self.categorical[c] and len(self.columns[c].values) >= _MIN_LEVELS
        ]
        return mixed if len(mixed) > 1 else []

    def view(self, kept: Sequence[int], axes: str, seed: Key) -> View:
        """The columns along these axes, as far as they can be rotated."""
        mixed = [] if axes == "columns" else self.rotatable(kept)
        plain = tuple(column for column in kept if column not in mixed)
        if not mixed:
            return View(plain)
        return View.rotated(self.rows.X, self.columns, plain, mixed, axes, generator(*seed, "axes"))

    def problem(self, recipe: Recipe, view: View, rows: Rows, seed: Key) -> Problem:
        """The recipe's network on these rows, with feature maps fitted to the view of them."""
        rows, shape = replace(rows, X=view(rows.X)), self.shape([*view.plain, *view.mixed])
        summaries = rows.summarize_inputs()
        categories = np.flatnonzero([self.categorical[column] for column in view.plain])
        maps = [
            Categorical() if at in categories else recipe.feature_map(summary)
            for at, summary in enumerate(summaries)
        ]
        parts = recipe.decomposition, resolve("likelihood", recipe.likelihood)
        encoder = Encoder.fit(maps, summaries, shape)
        return Problem(rows, encoder, *parts, shape, self.backend, seed, self.resources)
