"""What is done around a learner serves every learner, also one that knows nothing of it."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tnframe import (
    AutoTensorRegressor,
    LearntNothingWarning,
    SparseTensorRegressor,
    TensorKernelGP,
    TensorRegressor,
    available,
    load,
)
from tnframe.backend import backend_of
from tnframe.decompositions import CP
from tnframe.distributions import Forecast, Mixture
from tnframe.features import Legendre
from tnframe.fitting.path import fit_table
from tnframe.learners import Learner, Task
from tnframe.models import FittedModel
from tnframe.solvers import ALS, Gibbs
from tnframe.tables.table import Reader

pytestmark = pytest.mark.filterwarnings("ignore:The solver had not converged")
with_bootstrap = pytest.mark.skipif("bootstrap" not in available("uncertainty"), reason="a plugin")
REFITTING = ["conformal", pytest.param("bootstrap", marks=with_bootstrap)]


def line(coefficients, X):
    return float(coefficients[0]) + X @ backend_of(X).asarray(coefficients[1:])


@dataclass(frozen=True, eq=False)
class Line(FittedModel):
    coefficients: np.ndarray
    noise: float

    def forecast(self, X, threads=1):
        mean = line(self.coefficients, X)
        return Forecast(mean, *(Mixture.normal(mean, 0 * mean + v) for v in (1e-12, self.noise)))

    def draw(self, rng, output=0):
        return partial(line, self.coefficients)


class LeastSquares(Learner):
    """A line that it is sure of, with a share of the noise that it finds."""

    def __init__(self, share=1.0, uncertainty="auto"):
        self.share = share
        self.uncertainty = uncertainty

    def fit(self, task, likelihood):
        rows, root = task.rows, task.rows.weight**0.5
        design = np.c_[np.ones(len(rows)), rows.X] * root[:, None]
        coefficients, (squares,), *_ = np.linalg.lstsq(design, root * rows.y)
        return Line(coefficients, self.share * squares / rows.total_weight)


def table(count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(count, 2))
    return X, 50 + 20 * X[:, 0] + 2 * rng.normal(size=count)


def fitted(learner, X, y, likelihood="gaussian"):
    return fit_table(learner, [Task.of(Reader("", "number").read(X, y))], likelihood, flat=True)


def covered(ends, y):
    return np.mean((ends[0] <= y) & (y <= ends[1]))


def test_conformal_intervals_mend_an_outside_learners_coverage():
    (X, y), learner = table(4000, 1), LeastSquares(0.1)
    assert covered(fitted(learner, *table(2000)).interval(X, 0.9, True), y) < 0.5
    model = fitted(learner.set_params(uncertainty="conformal"), *table(2000))
    # 500 calibration rows and 4,000 new ones give a standard error of 0.014.
    assert covered(model.interval(X, 0.9, True), y) == pytest.approx(0.9, abs=0.043)


@with_bootstrap
def test_the_bootstrap_gives_an_outside_learner_the_variance_of_least_squares():
    (X, y), method = table(500), available("uncertainty")["bootstrap"](200)
    design = np.c_[np.ones(500), X]
    exact = 4 * (design @ np.linalg.inv(design.T @ design) * design).sum(1)
    variance = fitted(LeastSquares(uncertainty=method), X, y).forecast(X).function.var()
    # 200 resamples give three directions' mean variance to 6%, and 500 rows the noise to 6%.
    assert variance.mean() == pytest.approx(exact.mean(), rel=0.26)


@pytest.mark.parametrize("name", REFITTING)
def test_auto_runs_a_method_around_an_outside_learner(name):
    method = available("uncertainty")[name]()
    method.set_params(**{"resamples": 3} if name == "bootstrap" else {})
    model = AutoTensorRegressor(
        1e-3, 2, candidates=[LeastSquares()], uncertainty=method, random_state=0
    )
    X, y = table(2000, 1)
    assert model.fit(*table(600)).uncertainty_ == name
    assert covered(model.predict_interval(X, 0.9).T, y) == pytest.approx(0.9, abs=0.075)


@pytest.mark.parametrize("name", REFITTING)
def test_outputs_that_share_cores_can_be_refitted(name):
    (X, y), (new, truth) = table(600), table(2000, 1)
    model = TensorRegressor(
        CP(2), Legendre(3), solver=ALS(1e-4, 8), uncertainty=name, share_cores=True
    )
    ends = model.set_params(random_state=0).fit(X, np.c_[y, -100 * y]).predict_interval(new, 0.9)
    for own, targets in zip(ends.transpose(1, 2, 0), (truth, -100 * truth), strict=True):
        assert covered(own, targets) == pytest.approx(0.9, abs=0.075)


@pytest.mark.parametrize(
    "model", [SparseTensorRegressor(), AutoTensorRegressor(), TensorKernelGP(backend="numpy")]
)
def test_a_method_that_needs_cores_is_refused_by_other_learners(model):
    with pytest.raises(ValueError, match="needs the cores of a dense network"):
        model.set_params(uncertainty="laplace").fit(*table(20))


def skewed(count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(count, 2))
    return X, np.exp(4 * X[:, 0] + 0.5 * rng.normal(size=count))


@pytest.mark.parametrize("solver", [Gibbs(40, 1), ALS()], ids=["gibbs", "als"])
def test_a_dense_network_learns_the_warp(solver, backend, tmp_path):
    model = TensorRegressor(
        CP(2), Legendre(3), likelihood="warped_t", solver=solver, random_state=0
    )
    model.set_params(backend=backend.name).fit(*skewed(600)).save(tmp_path / "model.tnf")
    (X, y), loaded = skewed(3000, 1), load(tmp_path / "model.tnf")
    ends, low = loaded.predict_interval(X), X[:, 0] < 0.5
    assert model.summary().columns.name == "log target"
    assert ends.min() > 0
    for half in (low, ~low):
        assert covered(ends[half].T, y[half]) == pytest.approx(0.95, abs=0.035)
    # Nine coefficients from 600 rows err by 0.5·√(9 / 600), and by twice that once in 25,000.
    errors = np.log(loaded.predict(X)) - (4 * X[:, 0] + 0.125)
    assert np.mean(errors**2) ** 0.5 < 2 * 0.5 * (9 / 600) ** 0.5


def test_an_outside_learner_gets_the_warp_too():
    model = fitted(LeastSquares(), *skewed(600), "warped_t")
    assert_allclose(model.mean_function()(np.array([[0.0, 0.5], [1, 0.5]])), [0, 4], atol=0.15)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_dense_network_holds_a_ceiling(dtype, backend):
    X, y = table(600)
    model = TensorRegressor(
        CP(2), Legendre(3), likelihood="warped_t", solver=Gibbs(60, 1), random_state=0
    )
    model.set_params(dtype=dtype, backend=backend.name).fit(X, y.clip(None, 63))
    assert model.predict_interval(X).max() == 63
    assert_allclose(model.mean_function()([[0.2, 0.5], [0.8, 0.5]]), [54, 66], atol=1)


def test_a_learner_may_ask_for_the_raw_target():
    raw = type("Raw", (LeastSquares,), {"raw_target": True})
    scaled, plain = (
        fitted(each(), *table(500)).continuation().model for each in (LeastSquares, raw)
    )
    assert (scaled.noise, plain.noise) == pytest.approx((4 / (4 + 400 / 12), 4), rel=0.2)


def test_an_outside_learner_is_diagnosed():
    X, y = table(300)
    with warnings.catch_warnings(action="error"):
        assert fitted(LeastSquares(), X, y).details()[0].skill == pytest.approx(0.89, abs=0.05)
    with pytest.warns(LearntNothingWarning) as caught:
        fitted(LeastSquares(), X[:, 1:], y)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(("name", "cause"), [("conformall", "Unknown"), ("laplace", "the cores")])
def test_an_outside_learner_refuses_a_method_that_it_would_ignore(name, cause):
    learner = LeastSquares()
    learner.uncertainty = name
    with pytest.raises(ValueError, match=cause):
        fitted(learner, *table(50))
