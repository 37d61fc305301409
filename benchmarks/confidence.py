"""How often 95% confidence intervals hold the true function, over new problems.

python benchmarks/confidence.py [--repeats 60] [--wide]
"""

import argparse
import time
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from tables import print_row

from tnframe import TensorRegressor, metrics
from tnframe.datasets.thesis import make_cp
from tnframe.decompositions import CP
from tnframe.features import Legendre, Power
from tnframe.solvers import ALS, BayesianALS, Gibbs

RANK = 2
SOLVERS = {
    "delta": ALS(1e-8),
    "laplace": ALS(1e-8),
    "unscented": ALS(1e-8),
    "single_core": ALS(1e-8),
    "samples": Gibbs(),
}


def repeats(count):
    """The 3-D problem, with 2,800 rows to fit. The model has one more rank for y's mean."""
    print_row("Method", "Coverage", "Standard error", "Width", "RMSE", "CPU s", header=True)
    for method, solver in SOLVERS.items():
        figures, start = [], time.process_time()
        for seed in range(count):
            data = make_cp(rank=RANK, random_state=seed)
            model = TensorRegressor(
                CP(RANK + 1),
                Power(4),
                solver=solver,
                uncertainty=method,
                n_jobs=1,
                random_state=seed,
            ).fit(data.X[:2800], data.y[:2800])
            X, f = data.X[2800:], data.f[2800:]
            band, error = (
                model.predict_interval(X, noise=False),
                np.mean((model.predict(X) - f) ** 2),
            )
            figures.append((metrics.cicp(f, band), metrics.mciw(band), error**0.5))
        (covered, width, error), spread = np.mean(figures, 0), np.std(figures, 0)[0] / count**0.5
        cells = (f"{each:.3f}" for each in (covered, spread, width, error))
        print_row(method, *cells, f"{(time.process_time() - start) / count:.2f}")


def wide():
    """The Bayesian method on 100 columns, where the full tensor would have 4¹⁰⁰ entries."""
    data, start = make_cp(12_000, 100, rank=RANK, random_state=0), time.process_time()
    model = TensorRegressor(
        CP(RANK + 1), Legendre(4), solver=BayesianALS(1e-4), n_jobs=1, random_state=0
    )
    model.fit(data.X[:10_000], data.y[:10_000])
    X, y, f = data.X[10_000:], data.y[10_000:], data.f[10_000:]
    figures = (
        np.mean((model.predict(X) - y) ** 2),
        metrics.picp(y, model.predict_interval(X)),
        metrics.cicp(f, model.predict_interval(X, noise=False)),
        time.process_time() - start,
    )
    print_row("MSE", "PICP", "CICP", "CPU s", header=True)
    print_row(*(f"{each:.3f}" for each in figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=60)
    parser.add_argument("--wide", action="store_true", help="run the 100-column problem instead")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    wide() if options.wide else repeats(options.repeats)
