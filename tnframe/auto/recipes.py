"""The networks worth trying on a table, and an estimate of the work that each takes."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.base import clone

from tnframe.decompositions import CP, TT, Decomposition
from tnframe.engine.gram import pair_count
from tnframe.engine.problem import MAX_CORE_SIZE
from tnframe.features import Column, Cosine
from tnframe.part import TableShape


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

    def report(self, columns: int) -> dict[str, Any]:
        """Its row of the leaderboard, before any work."""
        settings = vars(self) | {"decomposition": repr(self.decomposition)}
        return settings | {"columns": columns, "weight": 0.0, "sweeps": 0}

    def feature_map(self, column: Column) -> Cosine:
        """The map of a numeric column, which needs few functions if it has few values."""
        return Cosine(self.size_for(column), warp=self.warp, padding=self.padding)

    def size_for(self, column: Column) -> int:
        """The number of basis functions for a numeric column."""
        return max(min(self.size, 2 * len(column.values)), 1)

    def width(self, table: TableShape) -> int:
        """K: the coefficients per basis function of an inner core."""
        return math.prod(self.decomposition.bond_shapes(3, table)[1])

    def larger(self, table: TableShape) -> Self:
        """The same at a rank that gives a core about 1.6 times as many coefficients."""
        bonds = self.decomposition.bond_shapes(3, table)[1]
        rank = math.ceil(bonds[0] * 1.6 ** (1 / len(bonds)))
        decomposition = clone(self.decomposition).set_params(rank=rank)
        return replace(self, name=f"larger {self.name}", decomposition=decomposition)

    def fits(self, sizes: Sequence[int], table: TableShape, max_work: float) -> bool:
        """Whether a sweep costs at most `max_work`, and the table has the rows for its cores."""
        return (
            self.work(table.rows, sizes, table) <= max_work
            and self.size * self.width(table) <= table.budget / 2
        )

    def work(self, rows: float, sizes: Sequence[int], table: TableShape) -> float:
        """The work of one Gibbs sweep, in units of about a second of one core.

        It counts operations, and never reads a clock, so that one seed gives one result. The terms
        are the moments, the messages, two Cholesky factorisations, and Python's overhead.
        """
        if max(sizes) * self.width(table) > MAX_CORE_SIZE:
            return math.inf
        total = 0.0
        for size, bonds in zip(
            sizes, self.decomposition.bond_shapes(len(sizes) + 1, table), strict=False
        ):
            width, pairs = math.prod(bonds), math.prod(map(pair_count, bonds))
            per_row = size * pairs / 8 + 0.7 * size * width + 8 * width
            total += rows * per_row + (size * width) ** 3 / 35 + 12 * (size * width) ** 2 + 4e5
        if self.likelihood == "heteroscedastic":
            features = sum(min(size, 8) for size in sizes)
            total += rows * features * (features / 16 + 15)
        return total / 1e9


def default_recipe(table: TableShape, classes: bool) -> Recipe:
    """The network of an untuned `TensorRegressor` or `TensorClassifier`."""
    (rank,) = CP().bond_shapes(1, table)[0]
    return Recipe("default", CP(rank), table.size, likelihood="probit" if classes else "gaussian")


def other_recipes(
    default: Recipe, table: TableShape, sizes: Callable[[Recipe], list[int]], max_work: float
) -> list[Recipe]:
    """Variations on the default, most often useful first. `sizes` gives a recipe's mode sizes.

    A sweep costs at most `max_work`, or else no more than three of the default's.
    """

    def work(recipe: Recipe) -> float:
        return recipe.work(table.rows, sizes(recipe), table)

    def largest(options: Iterable[Recipe]) -> Recipe:
        """The first that is affordable and within the table's budget, or else the last."""
        for recipe in options:
            if recipe.fits(sizes(recipe), table, max_work):
                break
        return recipe

    (rank,) = default.decomposition.bond_shapes(1, table)[0]
    varying, heavy = (
        ("probit",) * 2 if default.likelihood == "probit" else ("heteroscedastic", "student_t")
    )
    fine = replace(default, name="fine", decomposition=CP(min(rank, 8)), warp=1.0, padding=0.03)
    train = replace(default, name="train", size=min(default.size, 7), warp=0.0, padding=0.2)
    # Many rows can pay for more components, which help more than resolution along rotated axes.
    many = table.budget > 2000
    rotated = replace(default, size=min(default.size, 12 if many else 16), warp=0.9, padding=0.05)
    rotated = replace(rotated, decomposition=CP(24 if many else rank))
    recipes = [
        replace(default, name="smooth", decomposition=CP(min(rank, 10)), warp=0.0, padding=0.3),
        replace(default, name="varying noise", warp=0.8, padding=0.05, likelihood=varying),
        largest(replace(fine, size=size, likelihood=varying) for size in (128, 96, 64, 48, 32)),
        largest(replace(train, decomposition=TT(r)) for r in (12, 10, 8, 6, 5, 4, 3)),
        replace(rotated, name="independent axes", axes="ica", likelihood=varying),
        replace(rotated, name="principal axes", axes="pca"),
        largest(
            replace(fine, name="heavy tails", size=s, likelihood=heavy) for s in (96, 48, 32, 24)
        ),
        replace(rotated, name="smooth axes", axes="ica", warp=0.0, padding=0.25),
    ]
    return [recipe for recipe in recipes if work(recipe) <= max(max_work, 3 * work(default))]
