"""Small fitted models, and their values on the whole grid of their columns' values."""

from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from tnframe import SparseTensorRegressor, TensorRegressor, available
from tnframe.datasets import make_rentals
from tnframe.features import Cosine, Legendre, QuantizedPower
from tnframe.solvers import Gibbs


def _case(kind, backend, seed, max_rank=3):
    rng = np.random.default_rng(seed)
    levels = [rng.normal(size=rng.integers(2, 5)) for _ in range(rng.integers(1, 5))]
    X = np.column_stack([rng.choice(each, 60) for each in levels])
    y = 3 + np.sin(2 * X).prod(1) + X[:, 0] + 0.2 * rng.normal(size=60)
    X[: 6 * rng.integers(2), -1] = np.nan
    common = {"backend": backend, "random_state": seed, "n_jobs": 1}
    if kind == "sparse":
        model = SparseTensorRegressor(sweeps=8, chains=1, likelihood="gaussian", **common)
    else:
        features = (Legendre(3), Cosine(4), QuantizedPower(4))[rng.integers(3)]
        model = TensorRegressor(kind, features, solver=Gibbs(6, 1), **common)
        model.set_params(decomposition__rank=int(rng.integers(1, max_rank + 1)))
    model.fit(X, y)
    values, counts = zip(*(np.unique(x, return_counts=True) for x in X.T), strict=True)
    grid = np.array(list(product(*values)))
    return SimpleNamespace(
        model=model,
        grid=grid,
        values=values,
        weights=[each / len(X) for each in counts],
        dense=model.predict(grid).reshape([len(each) for each in values]),
    )


@pytest.fixture(
    params=list(product(["cp", "tt", "ring", "sparse"], ["numpy", "torch"])), ids="-".join
)
def case(request):
    """From a seed to a model, its `grid` of rows, their `weights` and its `dense` predictions."""
    kind, backend = request.param
    if kind == "ring" and "ring" not in available("decomposition"):
        pytest.skip("the ring plugin is not installed")
    if backend == "torch":
        pytest.importorskip("torch")
    return partial(_case, kind, backend)


@pytest.fixture(scope="session")
def rentals():
    """A sparse model of a frame with categories, a date and missing values, and new rows."""
    X, y = make_rentals(500, 0)
    X = X[["home", "area", "rating", "night"]]
    return SparseTensorRegressor(sweeps=30, chains=1, random_state=0).fit(X[40:], y[40:]), X[:40]
