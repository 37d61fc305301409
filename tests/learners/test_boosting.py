from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tnframe.backend import get_backend
from tnframe.learners import Task
from tnframe.learners.boosted import Booster
from tnframe.tables.table import Reader


class Zero:
    def predict(self, X, threads):
        return 0 * X[:, 0]


def booster_of(X, y, backend=None):
    return Booster(Task.of(Reader("", "number").read(X, y), backend=backend or get_backend()), (0,))


def ridge(count, seed):
    X = np.random.default_rng(seed).uniform(size=(count, 2))
    return X, np.sin(9 * X.sum(1))


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_correction_is_the_sum_of_its_stages_and_learns_in_any_unit(backend, unit):
    (X, y), (X_new, y_new) = ridge(300, 0), ridge(100, 1)
    booster = booster_of(X, unit * y, backend)
    rows = booster.task.rows
    correction = booster.boosted(Zero(), 20)
    stages = sum(stage.values for stage in islice(booster.stages(rows, X_new), 20))
    assert len(correction.terms) < 20
    total = np.asarray(replace(correction, limit=np.inf).predict(backend.asarray(X_new)))
    assert_allclose(total / unit, stages / unit, atol=1e-9)
    assert np.std(total / unit - y_new) < 0.2 * np.std(y_new)


def test_a_correction_never_exceeds_what_it_adds_to_a_training_row():
    X, y = ridge(100, 0)
    booster = booster_of(X, y)
    correction = booster.boosted(Zero(), 8)
    far = np.random.default_rng(0).normal(size=(3000, 2))
    assert (
        abs(replace(correction, limit=np.inf).predict(far)).max() > abs(correction.predict(X)).max()
    )
    assert_allclose(abs(correction.predict(far)).max(), abs(correction.predict(X)).max())


def test_held_out_rows_keep_stages_for_structure_and_none_for_noise():
    def stages(X, y):
        booster = booster_of(X, y)
        return booster.count_stages(booster.task.rows[:300], booster.task.rows[300:], 30)

    X, y = ridge(600, 0)
    assert stages(X, y) > 10
    assert stages(X, np.random.default_rng(1).normal(size=600)) == 0
