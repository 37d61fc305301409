import numpy as np
import pytest

from tnframe.auto.halving import FirstRound
from tnframe.decompositions import CP, TT
from tnframe.learners import SingleNetwork, SparseSampler, Task
from tnframe.learners.folds import Fold
from tnframe.learners.network.recipes import Recipe
from tnframe.tables.table import Reader


def task_of(X, y, **settings):
    return Task.of(Reader("", "number").read(X, y), **settings)


def round_of(X, y, learners=(SingleNetwork,), seed=0):
    fold = Fold(np.arange(150, len(y)), np.arange(150))
    return FirstRound(
        task_of(X, y, seed=(seed,)), fold, [learner().candidates for learner in learners]
    )


def test_the_screen_keeps_the_columns_that_matter_and_ranks_them():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 12))
    y = np.sin(6 * X[:, 3]) + X[:, 7] + 0.05 * rng.normal(size=400)
    # Whether fewer columns beat all of them on 150 rows is about an even chance.
    screens = [round_of(X, y, [SparseSampler], seed).screen(1.0) for seed in range(10)]
    for kept, relevance in screens:
        assert np.flatnonzero(relevance).tolist() == kept
        assert relevance[3] > relevance[7] > max(np.delete(relevance, [3, 7]).max(), 0.2)
    kept, relevance = min(screens, key=lambda screen: len(screen[0]))
    assert len(kept) <= 3
    assert relevance[[3, 7]].sum() > 0.97


def test_a_larger_recipe_has_a_higher_rank():
    task = task_of(np.eye(3), np.ones(3))
    larger = (Recipe("", kind(10), 7).larger(task) for kind in (CP, TT))
    assert [recipe.decomposition.rank for recipe in larger] == [16, 13]


@pytest.mark.parametrize("smooth", [False, True])
def test_dense_networks_go_on_only_if_they_earn_their_cost(smooth):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 3))
    y = (
        np.exp(X @ [1, 1, -1]) - 3
        if smooth
        else (7 * X[:, 0]).round() % 2 + rng.normal(0, 0.2, 400)
    )
    first = round_of(X, y, [SparseSampler, SingleNetwork])
    kept = first.screen(2.0)[0]
    first.try_firsts(kept, 2.0)
    first.try_others(kept, 2.0, 0.01)
    dense = [trial for trial in first.tried if isinstance(trial.candidate.learner, SingleNetwork)]
    survivors = first.survivors(0.01)[0]
    assert (survivors[0] in dense, first.gain() > 0.6) == (smooth, smooth)
    assert smooth or not set(survivors) & set(dense)
