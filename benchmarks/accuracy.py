"""Accuracy and coverage of the untuned TensorRegressor on the nine regression tables."""

import argparse
import time
from pathlib import Path

import numpy as np
from tables import REGRESSION, Split, print_row, splits

from tnframe import TensorRegressor
from tnframe.decompositions import TT
from tnframe.features import Cosine
from tnframe.solvers import Gibbs

CASES = (*REGRESSION, "kin40k-tt", "parity")


def parity_split() -> Split:
    """The product of the signs of three columns among ten: no smaller set says anything."""
    X = np.random.default_rng(0).uniform(-1, 1, size=(4000, 10))
    y = np.sign(X[:, :3]).prod(1)
    return Split(X[:2000], y[:2000], X[2000:], y[2000:])


def scores(model: TensorRegressor, split: Split) -> list[float]:
    """RMSE and NLL of the standardised target, 95% coverage, and CPU seconds to fit."""
    start = time.process_time()
    model.fit(split.X, split.y)
    seconds, scale, y = time.process_time() - start, split.y.std(), split.y_test
    forecast = model.predict_distribution(split.X_test)
    low, high = forecast.interval(0.95)
    rmse = np.sqrt(np.mean((forecast.mean() - y) ** 2)) / scale
    nll = -forecast.logpdf(y).mean() - np.log(scale)
    return [rmse, nll, np.mean((low <= y) & (y <= high)), seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the tables' folder")
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--jobs", type=int, help="threads; all cores by default")
    arguments = parser.parse_args()
    print_row("Table", "RMSE / sd", "NLL", "95% coverage", "CPU seconds per fit", header=True)
    for case in arguments.only:
        name, _, variant = case.partition("-")
        model = TensorRegressor(n_jobs=arguments.jobs)
        if variant:
            model.set_params(
                decomposition=TT(10), features=Cosine(8, warp=0), solver=Gibbs(60, chains=1)
            )
        results = [
            scores(model.set_params(random_state=seed), split)
            for split in ([parity_split()] if name == "parity" else splits(arguments.data, name))
            for seed in range(arguments.seeds)
        ]
        rmse, nll, coverage, seconds = np.mean(results, axis=0)
        print_row(case, f"{rmse:.4f}", f"{nll:.2f}", f"{coverage:.3f}", f"{seconds:.0f}")


if __name__ == "__main__":
    main()
