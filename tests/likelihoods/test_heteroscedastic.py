import numpy as np
import pytest

from tnframe import TensorRegressor
from tnframe.decompositions import CP
from tnframe.features import Legendre
from tnframe.solvers import ALS, Adam, BayesianALS, GaussNewton, Gibbs
from tnframe.testing.problems import simple_function

SOLVERS = [Gibbs(60, 1), ALS(), BayesianALS(), GaussNewton(), Adam(batch_size=200)]


def fitted(solver, noise, *parts):
    """A model of 1,000 rows, and 5,000 more."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(6000, 3))
    y = simple_function(X) + noise(X) * rng.normal(size=len(X))
    model = TensorRegressor(*parts, likelihood="heteroscedastic", solver=solver, random_state=0)
    return model.fit(X[:1000], y[:1000]), X[1000:], y[1000:]


def tenfold(X):
    return 0.03 * 10 ** X[:, 0]


@pytest.mark.parametrize("solver", SOLVERS, ids=lambda solver: type(solver).__name__)
def test_both_halves_are_covered(solver):
    model, X, y = fitted(solver, tenfold, CP(3), Legendre(6))
    low, high = model.predict_interval(X).T
    for half in (X[:, 0] < 0.5, X[:, 0] > 0.5):
        assert 0.92 < ((low < y) & (y < high))[half].mean() < 0.98


def test_an_overfitted_network_does_not_collapse_the_noise():
    model, X, _ = fitted(ALS(), tenfold)
    assert (model.predict(X, return_std=True)[1] / tenfold(X)).min() > 0.6


@pytest.mark.parametrize("solver", SOLVERS[:2], ids=["gibbs", "als"])
def test_even_noise_stays_even(solver):
    model, X, _ = fitted(solver, lambda X: 0.1, CP(3), Legendre(6))
    spread = np.quantile(model.predict(X, return_std=True)[1], [0.05, 0.95])
    assert spread == pytest.approx([0.1, 0.1], rel=0.25)


@pytest.mark.parametrize("solver", SOLVERS[:2], ids=["gibbs", "als"])
def test_a_table_without_noise_gives_small_finite_deviations(solver):
    model, X, _ = fitted(solver, lambda X: 0.0, CP(3), Legendre(6))
    std = model.predict(X, return_std=True)[1]
    assert 0 < std.min() < std.max() < 0.1
