"""The sparse estimators' size and latency, what noise columns cost them, and what a basis gains.

Everything runs on one thread, and seconds are CPU seconds.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from mixed_scores import compile_kernels, mixed_scores
from mixed_tables import MIXED, mixed_split
from sklearn.metrics import r2_score
from studies import cpu_seconds, run

from tnframe import SparseTensorClassifier, SparseTensorRegressor
from tnframe.metrics import picp


def _costs(model, X, y):
    """One row and 100,000 are predicted with their intervals."""
    fit = cpu_seconds(model.set_params(n_jobs=1, random_state=0).fit, X, y)
    interval = getattr(model, "predict_interval", None) or model.decision_interval
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.tnf")
        megabytes = (Path(folder) / "model.tnf").stat().st_size / 1e6
    return {
        "fit": fit,
        "MB": megabytes,
        "many rows": cpu_seconds(interval, X.iloc[np.arange(100_000) % len(X)]),
        "one row": 1e3 * cpu_seconds(interval, X[:1], repeats=50),
    }


def costs(options):
    compile_kernels()
    for name in ("diamonds", "ames", "hpc"):
        split = mixed_split(MIXED[name])
        kind = SparseTensorClassifier if split.classes else SparseTensorRegressor
        yield name, "sparse", _costs(kind(), split.X, split.y)
    rng = np.random.default_rng(0)
    codes, x = np.r_[np.arange(100_000), rng.integers(1000, size=20_000)], rng.normal(size=120_000)
    y = rng.normal(size=100_000)[codes] + np.sin(x) + rng.normal(size=len(x))
    X = pd.DataFrame({"id": pd.Categorical(codes), "x": x})
    yield "100,000 levels, 20 sweeps", "sparse", _costs(SparseTensorRegressor(sweeps=20), X, y)


def noise(options):
    """The score with twenty more columns of normal noise, over that without."""
    for name in ("diamonds", "computers", "credit", "hpc"):
        split, rng = mixed_split(MIXED[name]), np.random.default_rng(0)
        X, X_test = (
            frame.assign(**{f"noise{k}": rng.normal(size=len(frame)) for k in range(20)})
            for frame in (split.X, split.X_test)
        )
        splits = replace(split, X=X, X_test=X_test), split
        noisy, clean = (mixed_scores("sparse", each)["score"] for each in splits)
        yield name, "sparse", {"change": noisy / clean - 1}


def long_noise(options):
    """The score with one more column, a random category of so many levels, over that without."""
    for name in ("diamonds", "computers", "credit", "hpc"):
        split, rng = mixed_split(MIXED[name]), np.random.default_rng(0)
        clean = mixed_scores("sparse", split)["score"]
        for levels in 100, 1000:
            X, X_test = (
                frame.assign(noise=pd.Categorical(rng.integers(levels, size=len(frame))))
                for frame in (split.X, split.X_test)
            )
            noisy = mixed_scores("sparse", replace(split, X=X, X_test=X_test))["score"]
            yield name, f"{levels:,} levels", {"change": noisy / clean - 1}


def interaction(options):
    """A pure interaction of three columns among twenty."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (4000, 20))
    f = 5 * X[:, :3].prod(1)
    y = f + 0.3 * rng.normal(size=4000)
    model = SparseTensorRegressor(n_jobs=1, random_state=0).fit(X[:3000], y[:3000])
    yield (
        "product",
        "sparse",
        {"R2": model.score(X[3000:], y[3000:]), "best": r2_score(y[3000:], f[3000:])},
    )


def bases(options):
    """x₁³ + x₂·x₃ among six columns on [−1, 1], from five samples of 1,000 rows with noise 0.01."""
    compile_kernels()
    for name in ("bins", "legendre", "cosine", "bspline"):
        runs = []
        for seed in range(5):
            rng = np.random.default_rng(seed)
            X = rng.uniform(-1, 1, (3000, 6))
            f = X[:, 0] ** 3 + X[:, 1] * X[:, 2]
            y = f + 0.01 * rng.normal(size=len(f))
            model = SparseTensorRegressor(n_jobs=1, random_state=seed)
            model.set_params(features=None if name == "bins" else name)
            seconds = cpu_seconds(model.fit, X[:1000], y[:1000])
            error = np.mean((model.predict(X[1000:]) - f[1000:]) ** 2) ** 0.5
            coverage = picp(y[1000:], model.predict_interval(X[1000:]))
            runs.append({"RMSE": error, "coverage": coverage, "seconds": seconds})
        yield "polynomial", name, pd.DataFrame(runs).median()


if __name__ == "__main__":
    run(costs, noise, long_noise, interaction, bases)
