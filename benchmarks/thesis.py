"""Smeenk's two synthetic experiments and six case studies, with the thesis's three methods.

python benchmarks/thesis.py --data DIR [--runs 10] [--tunings 10] [--jobs 1] [NAME ...]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from tables import print_row, read_table

from tnframe import LearntNothingWarning, TensorClassifier, TensorRegressor, metrics
from tnframe.datasets import Synthetic
from tnframe.datasets.thesis import make_cp, make_curves
from tnframe.decompositions import CP
from tnframe.features import Power
from tnframe.selection import CoverageSearchCV, lowest_cwc, thesis_grid

TWO_SIGMA = 0.9545
METHODS = ("delta", "single_core", "bayesian")


@dataclass(frozen=True)
class Case:
    """M and R, the share of the training rows that tune, and the share of all rows that test."""

    size: int
    rank: int
    tuning_share: float
    test_share: float = 0.1
    classes: bool = False
    make: Callable[..., Synthetic] | None = None


CASES = {
    "3-D": Case(4, 10, 0.4, 0.3, make=lambda **seed: make_cp(rank=10, **seed)),
    "8-D": Case(20, 10, 0.4, 0.2, make=make_curves),
    "power": Case(8, 10, 0.1),
    "airfoil": Case(4, 20, 0.2),
    "concrete": Case(3, 10, 0.6),
    "ripley": Case(12, 10, 0.6, classes=True),
    "banknote": Case(6, 10, 0.6, classes=True),
    "raisin": Case(3, 10, 1.0, classes=True),
}


def search(estimator, grid, function, jobs):
    """Algorithm 2. Where the true `function` is known, its CWC is that of confidence intervals."""
    if function is None:
        tolerance = 0.1 if is_classifier(estimator) else 0.5
        return CoverageSearchCV(
            estimator, grid, tolerance=tolerance, level=TWO_SIGMA, coverage=0.95, n_jobs=jobs
        )
    scorer = metrics.get_scorer("neg_confidence_cwc", TWO_SIGMA, coverage=0.95)
    scoring = {
        "neg_error": "neg_mean_squared_error",
        "neg_cwc": lambda model, X, y: scorer(model, X, function(X)),
    }
    return GridSearchCV(estimator, grid, scoring=scoring, refit=lowest_cwc, n_jobs=jobs)


def tune(estimator, X, y, rows, function=None, jobs=1):
    """For each method, an unfitted estimator with Algorithm 2's settings, for `rows` rows."""
    tuned, fold_rows = {}, 0.8 * len(y)
    for method in METHODS:
        grid = thesis_grid(method, fold_rows, is_classifier(estimator))
        if method == "single_core":  # as in the thesis, it keeps the delta method's λ
            grid["solver__regularization"] = [tuned["delta"].solver.regularization]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LearntNothingWarning)  # the grids' far corners
            tuned[method] = clone(search(estimator, grid, function, jobs).fit(X, y).best_estimator_)
    for method in ("delta", "single_core"):  # the thesis's λ is our N·λ, and it stays as tuned
        tuned[method].solver.regularization *= fold_rows / rows
    return tuned


def measure(model, X, y, function):
    """The error, the coverage and the width: of the true `function`, if it is known."""
    if is_classifier(model):
        predicted = model.predict(X)
        covered = metrics.classification_cicp(y, predicted, model.is_confident(X, TWO_SIGMA))
        width = metrics.mciw(model.decision_interval(X, TWO_SIGMA, latent=True))
        return np.mean(predicted != y), covered, width
    interval = model.predict_interval(X, TWO_SIGMA, noise=function is None)
    covered = metrics.picp(y if function is None else function(X), interval)
    return np.mean((model.predict(X) - y) ** 2), covered, metrics.mpiw(interval)


def describe(model, rows):
    """The tuned settings, as the thesis would print them."""
    settings = model.get_params()
    settings["solver__regularization"] = rows * settings.get("solver__regularization", 0)
    names = {
        "λ": "solver__regularization",
        "ρ": ("solver" if model.uncertainty == "unscented" else "uncertainty") + "__prior_variance",
        "σ²": "likelihood__noise_variance",
    }
    return ", ".join(f"{symbol} {settings[n]:g}" for symbol, n in names.items() if settings.get(n))


def run_case(name, options):
    case, results, seconds = CASES[name], {}, dict.fromkeys(METHODS, 0.0)
    kind = TensorClassifier if case.classes else TensorRegressor
    for run in range(options.runs):
        if case.make:
            # One true function, with new noise and a new split in each run.
            problem, noise = case.make(random_state=0), np.random.default_rng([run, 1])
            X, function = problem.X, problem.function
            y = noise.normal(problem.f, problem.noise_std)
        else:
            (X, y, _), function = read_table(options.data, name), None
            y = y if case.classes else (y - y.mean()) / y.std()
        order = np.random.default_rng(run).permutation(len(y))
        test, train = np.split(order, [round(case.test_share * len(y))])
        if run < options.tunings:
            rows = train[: round(case.tuning_share * len(train))]
            estimator = kind(CP(case.rank), Power(case.size), n_jobs=1, random_state=run)
            tuned = tune(estimator, X[rows], y[rows], len(train), function, options.jobs)
        for method, model in tuned.items():
            start = time.process_time()
            model.set_params(random_state=run).fit(X[train], y[train])
            figures = measure(model, X[test], y[test], function)
            seconds[method] += (time.process_time() - start) / options.runs
            results.setdefault(method, []).append(figures)
    for method, runs in results.items():
        error, covered, width = np.nanmean(runs, 0)
        cells = f"{error:.4f}", f"{covered:.3f}", f"{width:.3f}", f"{seconds[method]:.2f}"
        print_row(name, method, *cells, describe(tuned[method], len(train)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CASES))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=10, help="random splits")
    parser.add_argument("--tunings", type=int, default=10, help="later runs keep the last settings")
    parser.add_argument("--jobs", type=int, default=1, help="processes for the searches")
    options = parser.parse_args()
    if min(options.runs, options.tunings) < 1 or set(options.names) - set(CASES):
        parser.error(f"runs and tunings are positive, and the names are {', '.join(CASES)}")
    print_row("Case", "Method", "Error", "Coverage", "Width", "CPU s", "Last settings", header=True)
    for name in options.names or CASES:
        run_case(name, options)


if __name__ == "__main__":
    main()
