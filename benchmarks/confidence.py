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


def repeats(count):
    """The 3-D problem, with 2,800 rows to fit."""
    titles = "Method", "Rank", "Solver", "Coverage", "Standard error", "Width", "RMSE", "CPU s"
    print_row(*titles, header=True)
    for method, rank, solver in MODELS:
        figures, start = [], time.process_time()
        for seed in range(count):
            data = make_cp(random_state=seed)
            model = TensorRegressor(
                CP(rank),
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
        seconds = (time.process_time() - start) / count
        print_row(method, rank, type(solver).__name__, *cells, f"{seconds:.2f}")


def wide():
    """The Bayesian method on 100 columns, where the full tensor would have 4¹⁰⁰ entries."""
    data, start = make_cp(12_000, 100, random_state=0), time.process_time()
    model = TensorRegressor(CP(3), Legendre(4), solver=BayesianALS(1e-4), n_jobs=1, random_state=0)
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
