from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tnframe.backend import get_backend
from tnframe.learners import Task
from tnframe.learners.blending import HeldOut
from tnframe.learners.boosted.boosting import Booster
from tnframe.learners.folds import Fold
from tnframe.tables.table import Reader


class Zero:
    def predict(self, X, threads):
        return 0 * X[:, 0]


def booster_of(X, y, backend=None, shares=None):
    task, count = (
        Task.of(Reader("", "number").read(X, y), backend=backend or get_backend()),
        len(X.T),
    )
    return Booster(task, np.full(count, 1 / count) if shares is None else np.array(shares), (0,))


def ridge(count, seed):
    X = np.random.default_rng(seed).uniform(size=(count, 2))
    return X, np.sin(9 * X.sum(1))


def trial_of(X, y, most=500):
    booster, fold = booster_of(X, y), Fold(np.arange(300), np.arange(300, len(y)))
    held_out, rows = HeldOut.of(booster.task, fold.test), booster.task.rows[fold.train]
    return booster.stop_early([rows], [fold], held_out, np.zeros(len(fold.test)), most)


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


def test_a_column_with_no_share_is_never_read():
    X, y = ridge(100, 0)
    booster = booster_of(np.c_[X, y], y, shares=[0.5, 0.5, 0])
    views = [term.transform for term in booster.boosted(Zero(), 6).terms]
    assert {column for view in views for column in (*view.plain, *view.mixed)} == {0, 1}


def test_the_trial_keeps_structure_and_stops_early_on_noise():
    X, y = ridge(600, 0)
    kept = trial_of(X, y, most=30)
    assert 0 < kept.stages <= kept.tried
    assert np.std(kept.offsets - y[300:]) < 0.7 * np.std(y)
    dropped = trial_of(X, np.random.default_rng(1).normal(size=600))
    assert (dropped.stages, dropped.offsets.any()) == (0, False)
    assert 0 < dropped.tried < 20
