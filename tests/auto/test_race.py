import numpy as np
import pytest

from tnframe.auto import Table
from tnframe.auto.folds import Fold
from tnframe.auto.race import Race
from tnframe.auto.recipes import Recipe
from tnframe.backend import get_backend
from tnframe.decompositions import CP, TT
from tnframe.engine import Resources, Rows
from tnframe.part import TableShape


def race_of(X, y):
    rows, count = Rows(X, y, np.ones(len(y))), X.shape[1]
    table = Table(rows, rows.summarize_inputs(), [False] * count, False, get_backend(), Resources())
    return Race(table, Fold(np.arange(150, len(y)), np.arange(150)), (0,))


def test_the_screen_keeps_the_columns_that_matter_and_ranks_them():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 12))
    race = race_of(X, np.sin(6 * X[:, 3]) + X[:, 7] + 0.05 * rng.normal(size=400))
    pilot, relevance = race.screen(race.default(range(12)), 0.0)
    assert len(pilot.view.plain) <= 3
    assert tuple(np.flatnonzero(relevance)) == pilot.view.plain
    assert relevance[3] > relevance[7] > 0.2
    assert relevance[[3, 7]].sum() > 0.97


@pytest.mark.parametrize(
    ("race_rows", "max_work", "count"), [(100, 1, 2), (100, 0, 1), (400, 1, 1)]
)
def test_a_clear_winner_on_a_large_table_gets_a_larger_copy(
    monkeypatch, race_rows, max_work, count
):
    monkeypatch.setattr("tnframe.auto.race._ROWS", race_rows)
    X = np.random.default_rng(0).uniform(size=(600, 2))
    race = race_of(X, X.prod(1) + 0.1 * np.sin(1e3 * X[:, 0]))
    race.screen(race.default([0, 1]), 0.0)
    members, weights = race.survivors(max_work)
    assert [each.recipe.name for each in members] == ["default", "larger default"][:count]
    assert len(weights) == count


def test_a_larger_recipe_has_a_higher_rank():
    larger = (Recipe("", kind(10), 7).larger(TableShape(1e4, 8, 1e4)) for kind in (CP, TT))
    assert [recipe.decomposition.rank for recipe in larger] == [16, 13]
