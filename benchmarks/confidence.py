"""How often 95% confidence intervals hold the true function."""

import numpy as np
import pandas as pd
from numeric_cases import friedman
from studies import run

from tnframe import TensorKernelGP, TensorRegressor, metrics
from tnframe.datasets import make_cp
from tnframe.decompositions import CP
from tnframe.features import Legendre, Power
from tnframe.solvers import ALS, BayesianALS, GaussNewton, Gibbs

# The true rank is 2. Standardising the targets adds a constant, and so a third.
MODELS = [
    ("delta", 4, ALS(1e-8)),
    ("laplace", 4, ALS(1e-8)),
    ("unscented", 4, ALS(1e-8)),
    ("single_core", 4, ALS(1e-8)),
    ("samples", 4, Gibbs()),
    ("delta", 3, ALS(1e-8)),
    ("delta", 3, GaussNewton(1e-8, tol=1e-6)),
]
# The columns, and a function on the unit cube whose standard deviation is about 1.
FUNCTIONS = {
    "sine": (1, lambda X: 1.4 * np.sin(6 * X[:, 0])),
    "product": (2, lambda X: 2 * np.sin(3 * X[:, 0]) * np.cos(3 * X[:, 1])),
    "bump": (3, lambda X: 4.5 * np.exp(-4 * ((X - 0.5) ** 2).sum(1))),
    "Friedman": (5, lambda X: friedman(X) / 4.9),
}


def _scores(model, X, f) -> dict[str, float]:
    band, error = model.predict_interval(X, noise=False), model.predict(X) - f
    return {
        "coverage": metrics.cicp(f, band),
        "width": metrics.mciw(band),
        "RMSE": np.sqrt(np.mean(error**2)),
    }


def methods(options):
    """Sixty of the thesis's 3-D problems, with 2,800 rows to fit."""
    for method, rank, solver in MODELS:
        runs = []
        for seed in range(60):
            data = make_cp(random_state=seed)
            model = TensorRegressor(CP(rank), Power(4), solver=solver, uncertainty=method)
            model.set_params(n_jobs=1, random_state=seed).fit(data.X[:2800], data.y[:2800])
            runs.append(_scores(model, data.X[2800:], data.f[2800:]))
        runs = pd.DataFrame(runs)
        yield (
            f"`{method}`",
            f"{rank}, {type(solver).__name__}",
            {**runs.mean(), "error": runs.coverage.sem()},
        )


def _on_function(kind, name: str, rows: int, noise: float, seeds: int) -> pd.Series:
    """ "Outside" moves one column of each test row up to a quarter of its range beyond it."""
    (columns, function), runs = FUNCTIONS[name], []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        X, X_test = rng.uniform(size=(rows, columns)), rng.uniform(size=(1000, columns))
        model = kind(n_jobs=1, random_state=seed).fit(X, rng.normal(function(X), noise))
        far, step = X_test.copy(), rng.uniform(-0.25, 0.25, 1000)
        far[np.arange(1000), rng.integers(columns, size=1000)] = step + (step > 0)
        outside = _scores(model, far, function(far))["coverage"]
        runs.append(_scores(model, X_test, function(X_test)) | {"outside": outside})
    return pd.DataFrame(runs).mean()


def network(options):
    """The default dense network, with fifty rows for each column."""
    for name, (columns, _) in FUNCTIONS.items():
        for noise in (0.05, 0.3):
            scores = _on_function(TensorRegressor, name, 50 * columns, noise, 3)
            yield f"{name}, {50 * columns} rows", f"Noise {noise}", scores


def kernel_gp(options):
    cases = ("sine", 200, 0.1), ("product", 500, 0.1), ("bump", 1000, 0.3), ("Friedman", 2000, 0.1)
    for name, rows, noise in cases:
        scores = _on_function(TensorKernelGP, name, rows, noise, 2)
        yield f"{name}, {rows:,} rows, noise {noise}", "", scores


def wide(options):
    """The Bayesian method on 100 columns, where the full tensor would have 4¹⁰⁰ entries."""
    data = make_cp(12_000, 100, random_state=0)
    model = TensorRegressor(CP(3), Legendre(4), solver=BayesianALS(1e-4), n_jobs=1, random_state=0)
    model.fit(data.X[:10_000], data.y[:10_000])
    X, y, f = data.X[10_000:], data.y[10_000:], data.f[10_000:]
    observed = {
        "MSE": np.mean((model.predict(X) - y) ** 2),
        "PICP": metrics.picp(y, model.predict_interval(X)),
    }
    yield "100", "bayesian", observed | _scores(model, X, f)


if __name__ == "__main__":
    run(methods, network, kernel_gp, wide)
