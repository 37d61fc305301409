"""Smeenk's two synthetic experiments and six case studies, with the thesis's three methods."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from studies import run
from tables import read_table

from tnframe import TensorClassifier, TensorRegressor, metrics
from tnframe.datasets import Synthetic
from tnframe.datasets.thesis import make_cp, make_curves
from tnframe.decompositions import CP
from tnframe.features import Power
from tnframe.selection import CoverageSearchCV, lowest_cwc, thesis_grid

TWO_SIGMA = 0.9545
METHODS = ("delta", "single_core", "bayesian")
RUNS = 10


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
# The thesis's error, coverage and width, for each of `METHODS`.
PUBLISHED = {
    "3-D": ("0.100 0.961 0.097", "0.100 0.951 0.103", "0.100 0.985 0.127"),
    "8-D": ("0.103 0.954 0.098", "0.103 0.943 0.133", "– – –"),
    "power": ("0.0583 0.963 0.932", "0.0583 0.964 0.948", "0.0602 0.973 1.087"),
    "airfoil": ("0.2454 0.940 1.804", "0.2454 0.943 1.870", "0.2771 0.983 2.917"),
    "concrete": ("0.1758 0.931 1.407", "0.1758 0.941 1.465", "0.1975 0.990 2.766"),
    "ripley": ("0.094 0.973 1.340", "0.094 0.957 1.126", "0.094 0.957 1.846"),
    "banknote": ("0 1 0.073", "0 1 0.049", "0 1 0.102"),
    "raisin": ("0.134 0.954 2.807", "0.134 0.970 1.566", "0.126 0.936 1.526"),
}


def search(estimator, grid, function):
    """Algorithm 2. Where the true `function` is known, its CWC is that of confidence intervals."""
    if function is None:
        tolerance = 0.1 if is_classifier(estimator) else 0.5
        return CoverageSearchCV(
            estimator, grid, tolerance=tolerance, level=TWO_SIGMA, coverage=0.95
        )
    scorer = metrics.get_scorer("neg_confidence_cwc", TWO_SIGMA, coverage=0.95)
    scoring = {
        "neg_error": "neg_mean_squared_error",
        "neg_cwc": lambda model, X, y: scorer(model, X, function(X)),
    }
    return GridSearchCV(estimator, grid, scoring=scoring, refit=lowest_cwc)


def tune(estimator, X, y, rows, function=None):
    """For each method, an unfitted estimator with Algorithm 2's settings, for `rows` rows."""
    tuned, fold_rows = {}, 0.8 * len(y)
    for method in METHODS:
        grid = thesis_grid(method, fold_rows, is_classifier(estimator))
        if method == "single_core":  # as in the thesis, it keeps the delta method's λ
            grid["solver__regularization"] = [tuned["delta"].solver.regularization]
        tuned[method] = clone(search(estimator, grid, function).fit(X, y).best_estimator_)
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


def _case(folder, name: str, tunings: int):
    """Runs after the first `tunings` keep the last settings."""
    case, results = CASES[name], {method: [] for method in METHODS}
    kind = TensorClassifier if case.classes else TensorRegressor
    for seed in range(RUNS):
        if case.make:
            # One true function, with new noise and a new split in each run.
            problem, noise = case.make(random_state=0), np.random.default_rng([seed, 1])
            X, function = problem.X, problem.function
            y = noise.normal(problem.f, problem.noise_std)
        else:
            (X, y, _), function = read_table(folder, name), None
            y = y if case.classes else (y - y.mean()) / y.std()
        order = np.random.default_rng(seed).permutation(len(y))
        test, train = np.split(order, [round(case.test_share * len(y))])
        if seed < tunings:
            rows = train[: round(case.tuning_share * len(train))]
            estimator = kind(CP(case.rank), Power(case.size), n_jobs=1, random_state=seed)
            tuned = tune(estimator, X[rows], y[rows], len(train), function)
        for method, model in tuned.items():
            model.set_params(random_state=seed).fit(X[train], y[train])
            results[method].append(measure(model, X[test], y[test], function))
    names = ("error", "coverage", "width", "their error", "their coverage", "their width")
    for method, theirs in zip(METHODS, PUBLISHED[name], strict=True):
        values = *np.nanmean(results[method], 0), *theirs.split()
        yield name, method.replace("_", " "), dict(zip(names, values, strict=True))


def regression(options):
    for name in options.among(("power", "airfoil", "concrete")):
        yield from _case(options.data, name, RUNS)


def classes(options):
    for name in options.among(("ripley", "banknote", "raisin")):
        yield from _case(options.data, name, 1)


def synthetic(options):
    for name in options.among(("3-D", "8-D")):
        yield from _case(options.data, name, 1)


if __name__ == "__main__":
    run(regression, classes, synthetic)
