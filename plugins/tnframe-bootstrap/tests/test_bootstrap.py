import subprocess
import sys

import numpy as np
import pytest
from tnframe_bootstrap import Bootstrap

from tnframe import SparseTensorRegressor, TensorRegressor, available
from tnframe.features import Legendre
from tnframe.solvers import ALS
from tnframe.testing import UncertaintyContract
from tnframe.testing.problems import random_rows


class TestBootstrap(UncertaintyContract):
    part = Bootstrap(resamples=12)


def fitted(rows, groups=None):
    model = TensorRegressor(
        features=Legendre(4), solver=ALS(sweeps=2, tol=0), uncertainty=Bootstrap(40), random_state=0
    )
    return model.fit(rows.X, rows.y, groups=groups)


def test_is_registered():
    assert available("uncertainty")["bootstrap"] is Bootstrap


def test_copies_add_no_confidence():
    rows, groups = random_rows(100, columns=1), np.repeat(np.arange(100), 9)
    once, ungrouped, grouped = (
        model.predict(rows.X, return_std=True, noise=False)[1].mean()
        for model in (fitted(rows), fitted(rows[groups]), fitted(rows[groups], groups))
    )
    assert grouped == pytest.approx(once, rel=0.25)
    assert ungrouped == pytest.approx(once, rel=0.25)


def test_resampling_groups_widens_a_sparse_models_band():
    rows, groups = random_rows(60, columns=1), np.repeat(np.arange(60), 9)
    X = rows.X[groups] + 1e-6 * np.random.default_rng(0).normal(size=(len(groups), 1))
    plain, grouped = (
        SparseTensorRegressor(8, sweeps=40, chains=1, uncertainty=Bootstrap(8), random_state=0)
        .fit(X, rows.y[groups], groups=given)
        .predict(rows.X, return_std=True, noise=False)[1]
        .mean()
        for given in (None, groups)
    )
    assert grouped > 1.5 * plain


def test_a_process_that_never_imports_the_plugin_loads_its_models(tmp_path):
    model = fitted(random_rows(columns=1))
    model.save(tmp_path / "model.tnf")
    script = "import tnframe; print(tnframe.load('model.tnf').predict([[0.5]], True)[1][0])"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert float(printed) == pytest.approx(model.predict([[0.5]], True)[1][0])
