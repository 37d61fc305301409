"""The dense networks worth trying on a table, and an estimate of what each costs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tnframe.decompositions import CP, TT, Decomposition
from tnframe.engine.gram import pair_count
from tnframe.engine.problem import MAX_CORE_SIZE
from tnframe.features import Column, Cosine
from tnframe.features.categorical import DEFAULT_SIZE
from tnframe.learners.task import Task
from tnframe.part import TableShape
from tnframe.solvers import Gibbs


def sweep_cost(
    decomposition: Decomposition, sizes: Sequence[int], shape: TableShape, rows: float
) -> float:
    """About the CPU seconds of one Gibbs sweep, for modes of these sizes.

    The terms are the moments, the messages, two Cholesky factorisations, and Python's overhead.
    """
    total = 0.0
    for size, bonds in zip(sizes, decomposition.bond_shapes(len(sizes) + 1, shape), strict=False):
        width, pairs = math.prod(bonds), math.prod(map(pair_count, bonds))
        per_row = size * pairs / 8 + 0.7 * size * width + 8 * width
        total += rows * per_row + (size * width) ** 3 / 35 + 12 * (size * width) ** 2 + 4e5
    return total / 1e9


def gibbs_shape(task: Task) -> TableShape:
    """What the default ranks and sizes of a sampled network are chosen from."""
    return task.shape(Gibbs.parameters_per_row)


@dataclass(frozen=True)
class Recipe:
    """A network to try. `axes` is "columns" or as in `View.rotated`, the rest as in `Cosine`."""

    name: str
    decomposition: Decomposition
    size: int
    warp: float = 0.5
    padding: float = 0.1
    likelihood: str = "gaussian"
    axes: str = "columns"

    def settings(self) -> dict[str, Any]:
        """What the leaderboard shows of it."""
        shown = {name: getattr(self, name) for name in ("size", "warp", "padding")}
        return {"decomposition": repr(self.decomposition), **shown}

    def feature_map(self, column: Column) -> Cosine:
        """The map of a numeric column, which needs few functions if it has few values."""
        size = max(min(self.size, 2 * len(column.values)), 1)
        return Cosine(size, warp=self.warp, padding=self.padding)

    def sizes(self, task: Task) -> list[int]:
        """The number of basis functions of each mode."""
        sizes = []
        for kind, column in zip(task.schema.kinds, task.columns, strict=True):
            if kind == "category":
                sizes.append(min(len(column.values), DEFAULT_SIZE))
            else:
                sizes += [self.feature_map(column).size or 1, *[2] * column.has_gaps]
        return sizes

    def width(self, task: Task) -> int:
        """K: the coefficients per basis function of an inner core."""
        return math.prod(self.decomposition.bond_shapes(3, gibbs_shape(task))[1])

    def cost(self, task: Task, rows: float) -> float:
        """`sweep_cost` with that of the likelihood, or infinity if a core would be too large."""
        sizes = self.sizes(task)
        if max(sizes) * self.width(task) > MAX_CORE_SIZE:
            return math.inf
        total = sweep_cost(self.decomposition, sizes, gibbs_shape(task), rows)
        if self.likelihood == "heteroscedastic":
            features = sum(min(size, 8) for size in sizes)
            total += rows * features * (features / 16 + 15) / 1e9
        return total


def default_recipe(task: Task) -> Recipe:
    """The network of an untuned `TensorRegressor` or `TensorClassifier`."""
    shape, likelihood = gibbs_shape(task), "probit" if task.classes else "gaussian"
    return Recipe("default", CP(*CP().bond_shapes(1, shape)[0]), shape.size, likelihood=likelihood)


def other_recipes(default: Recipe, task: Task, max_cost: float) -> list[Recipe]:
    """Variations on the default, most often useful first.

    A sweep costs at most `max_cost`, or else no more than three of the default's.
    """

    def largest(options: Iterable[Recipe]) -> Recipe:
        """The first that is affordable and whose cores the table has rows for, or else the last."""
        for recipe in options:
            has_rows = recipe.size * recipe.width(task) <= shape.budget / 2
            if has_rows and recipe.cost(task, task.total_weight) <= max_cost:
                break
        return recipe

    shape = gibbs_shape(task)
    (rank,) = default.decomposition.bond_shapes(1, shape)[0]
    varying = "probit" if task.classes else "heteroscedastic"
    fine = replace(default, name="fine", decomposition=CP(min(rank, 8)), warp=1.0, padding=0.03)
    train = replace(default, name="train", size=min(default.size, 7), warp=0.0, padding=0.2)
    # Many rows can pay for more components, which help more than resolution along rotated axes.
    many = shape.budget > 2000
    rotated = replace(default, size=min(default.size, 12 if many else 16), warp=0.9, padding=0.05)
    rotated = replace(rotated, decomposition=CP(24 if many else rank))
    recipes = [
        largest(replace(train, decomposition=TT(r)) for r in (12, 10, 8, 6, 5, 4, 3)),
        replace(rotated, name="independent axes", axes="ica", likelihood=varying),
        replace(default, name="varying noise", warp=0.8, padding=0.05, likelihood=varying),
        replace(default, name="smooth", decomposition=CP(min(rank, 10)), warp=0.0, padding=0.3),
        replace(rotated, name="principal axes", axes="pca"),
        largest(replace(fine, size=size, likelihood=varying) for size in (128, 96, 64, 48, 32)),
        replace(rotated, name="smooth axes", axes="ica", warp=0.0, padding=0.25),
    ]
    limit = max(max_cost, 3 * default.cost(task, task.total_weight))
    return [recipe for recipe in recipes if recipe.cost(task, task.total_weight) <= limit]
