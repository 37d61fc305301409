import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import TimeSeriesSplit

from tnframe import TensorRegressor, metrics
from tnframe.decompositions import CP, TT
from tnframe.features import Legendre
from tnframe.likelihoods import Gaussian
from tnframe.solvers import ALS
from tnframe.testing.problems import random_rows
from tnframe.uncertainty import Calibration, Conformal


def regressor(uncertainty, decomposition=None, solver=None, **settings):
    return TensorRegressor(
        decomposition or CP(2),
        Legendre(4, bounds=(0, 1)),
        solver=solver or ALS(sweeps=4, tol=0),
        uncertainty=uncertainty,
        n_jobs=1,
        random_state=0,
        **settings,
    )


def recording(seen):
    """A solver that notes the first column of the rows that it is given."""

    class Recording(ALS):
        def solve(self, problem):
            seen.append(set(problem.rows.X[:, 0]))
            return super().solve(problem)

    return Recording(sweeps=2, tol=0)


@given(st.integers(1, 200), st.integers(1, 99))
def test_the_multiplier_is_the_finite_sample_quantile(count, percent):
    ranks = np.arange(1.0, count + 1)
    wanted = -(-(count + 1) * percent // 100)
    if wanted <= count:
        assert Calibration(ranks, ranks).multiplier(percent / 100) == wanted
    else:
        with pytest.raises(ValueError, match=f"at least {math.ceil(percent / (100 - percent))} "):
            Calibration(ranks, ranks).multiplier(percent / 100)


@pytest.mark.parametrize("decomposition", [CP(2), TT(2)], ids=["cp", "tt"])
def test_a_time_series_is_calibrated_on_its_latest_rows(decomposition, backend):
    rows = random_rows(200)
    method = Conformal("delta", TimeSeriesSplit(2, test_size=49))
    model = regressor(method, decomposition, backend=backend.name).fit(rows.X, rows.y)
    latest = rows[-49:]
    mean, std = model.predict(latest.X, return_std=True)
    reach = np.sort(abs(latest.y - mean) / std)[44] * std
    assert_allclose(model.predict_interval(latest.X, 0.9), np.c_[mean - reach, mean + reach])
    assert_allclose(
        model.predict_interval(latest.X, 0.9, noise=False).T,
        model.predict_distribution(latest.X, noise=False).interval(0.9),
    )


def test_it_repairs_a_model_whose_noise_is_wrong():
    rows, new = random_rows(2000, noise=0.5), random_rows(3000, noise=0.5, seed=1)
    covered = [
        metrics.picp(new.y, model.fit(rows.X, rows.y).predict_interval(new.X, 0.9))
        for model in (regressor(m, likelihood=Gaussian(0.01)) for m in ("delta", "conformal"))
    ]
    assert covered[0] < 0.5
    assert covered[1] == pytest.approx(0.9, abs=0.035)


def test_groups_are_never_split():
    rows, groups, seen = random_rows(80), np.arange(80) % 8, []
    regressor("conformal", solver=recording(seen)).fit(rows.X, rows.y, groups=groups)
    fitted = np.isin(rows.X[:, 0], list(seen[0]))
    assert sorted(fitted[groups == group].mean() for group in range(8)) == [0] * 2 + [1] * 6


def test_a_warm_start_is_never_fitted_to_calibration_rows():
    rows, seen = random_rows(80), []
    model = regressor("conformal", solver=recording(seen), warm_start=True)
    model.fit(rows.X, rows.y).fit(rows.X, rows.y)
    assert seen[0] == seen[1]


def test_too_few_rows_for_the_level_is_an_error_and_a_lower_level_works():
    rows = random_rows(40)
    model = regressor("conformal").fit(rows.X, rows.y)
    with pytest.raises(ValueError, match="at least 19 calibration rows, and there are 10"):
        model.predict_interval(rows.X)
    assert np.isfinite(model.predict_interval(rows.X, 0.9)).all()
