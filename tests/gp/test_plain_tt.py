"""The slides' plain TT model is `TensorRegressor` with ALS."""

import numpy as np

from tnframe import TensorRegressor
from tnframe.decompositions import TT
from tnframe.features import H1
from tnframe.solvers import ALS


def test_als_reaches_the_last_digits_of_an_exact_fit_in_thirty_dimensions():
    X = np.random.default_rng(0).uniform(size=(3000, 30))
    y = (X**2).sum(1)
    solver = ALS(regularization=0, sweeps=30, tol=0)
    model = TensorRegressor(TT(2), H1(3), solver=solver, uncertainty=None, random_state=0)
    model.fit(X[:2500], y[:2500])
    assert np.mean((model.predict(X[2500:]) - y[2500:]) ** 2) < 1e-16
    assert (np.diff(model.history_[0]) < 1e-24).all()
