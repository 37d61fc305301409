"""The sparse estimators' size, latency, and robustness to noise columns and long categories.

Everything runs on one thread, and seconds are CPU seconds.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from mixed import mixed_scores
from mixed_tables import MIXED, mixed_split
from scipy import stats
from sklearn.metrics import r2_score
from tables import print_row
from threadpoolctl import threadpool_limits

from tnframe import SparseTensorClassifier, SparseTensorRegressor


def seconds(function, *arguments, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        function(*arguments)
    return (time.process_time() - start) / repeats


def print_costs(name, model, X, y):
    """One row and 100,000 are predicted with their intervals."""
    fit = seconds(model.set_params(n_jobs=1, random_state=0).fit, X, y)
    interval = getattr(model, "predict_interval", None) or model.decision_interval
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.tnf")
        megabytes = (Path(folder) / "model.tnf").stat().st_size / 1e6
    many = X.iloc[np.arange(100_000) % len(X)]
    costs = fit, megabytes, 1e3 * seconds(interval, X[:1], repeats=50), seconds(interval, many)
    print_row(name, *(f"{cost:.3g}" for cost in costs))


def noise_ratio(name):
    """The score with twenty more columns of normal noise, over that without."""
    split, rng = mixed_split(MIXED[name]), np.random.default_rng(0)
    X, X_test = (
        frame.assign(**{f"noise{k}": rng.normal(size=len(frame)) for k in range(20)})
        for frame in (split.X, split.X_test)
    )
    noisy = replace(split, X=X, X_test=X_test)
    return mixed_scores("sparse", noisy, 0)["score"] / mixed_scores("sparse", split, 0)["score"]


def main():
    threadpool_limits(1)
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (4000, 20))
    f = 5 * X[:, :3].prod(1)
    y = f + 0.3 * rng.normal(size=4000)
    model = SparseTensorRegressor(n_jobs=1, random_state=0).fit(X[:3000], y[:3000])
    ours, best = model.score(X[3000:], y[3000:]), r2_score(y[3000:], f[3000:])
    print(f"Three columns among 20: R² {ours:.3f}, and {best:.3f} for the true function.\n")

    print_row("Table", "Fit, s", "File, MB", "One row, ms", "100,000 rows, s", header=True)
    for name in ("diamonds", "ames", "hpc"):
        split = mixed_split(MIXED[name])
        kind = SparseTensorClassifier if split.classes else SparseTensorRegressor
        print_costs(name, kind(), split.X, split.y)

    ratios = {name: noise_ratio(name) for name in ("diamonds", "computers", "credit", "hpc")}
    print("\nTwenty noise columns:", ", ".join(f"{k} {v:.3f}" for k, v in ratios.items()))
    print(f"Geometric mean: {stats.gmean(list(ratios.values())):.3f}\n")

    codes, x = np.r_[np.arange(100_000), rng.integers(1000, size=20_000)], rng.normal(size=120_000)
    y = rng.normal(size=100_000)[codes] + np.sin(x) + rng.normal(size=len(x))
    X = pd.DataFrame({"id": pd.Categorical(codes), "x": x})
    print_costs("100,000 levels, 20 sweeps", SparseTensorRegressor(sweeps=20), X, y)


if __name__ == "__main__":
    main()
