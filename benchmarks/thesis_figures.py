"""The thesis's figures, with its three methods tuned by its Algorithm 2, beside the default.

python benchmarks/thesis_figures.py [--data DIR] [--out docs/figures] [NAME ...]
"""

import argparse
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from tables import read_table
from thesis import TWO_SIGMA, tune

from tnframe import TensorClassifier, TensorRegressor
from tnframe.datasets.thesis import make_tyre
from tnframe.decompositions import CP
from tnframe.features import Power, QuantizedPower
from tnframe.plots import (
    BandDisplay,
    BoundaryDisplay,
    CalibrationDisplay,
    ConvergenceDisplay,
    SortedIntervalDisplay,
)

SEEDED = {"n_jobs": 1, "random_state": 0}


def panels(estimator, X, y, tuning_rows=None):
    """Yields each method's fitted model with its axes. Only the first keeps a legend."""
    models = tune(estimator, X[:tuning_rows], y[:tuning_rows], len(y))
    models["default"] = type(estimator)(**SEEDED)
    _, axes = plt.subplots(2, 2, figsize=(9, 6.5), sharex=True, sharey=True, layout="constrained")
    for ax, (name, model) in zip(axes.flat, models.items(), strict=True):
        yield model.fit(X, y), ax
        ax.set_title(name)
        ax.label_outer()
        ax.get_legend().set_visible(ax is axes.flat[0])


def shuffled(folder, name, share):
    """A random `share` of a table's rows, and then the rest."""
    X, y, _ = read_table(folder, name)
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [round(share * len(y))])
    return X[train], y[train], X[test], y[test]


def bands(X, y, labels, truth=None):
    for model, ax in panels(TensorRegressor(CP(10), QuantizedPower(8), **SEEDED), X, y):
        BandDisplay.from_estimator(model, X, y, level=TWO_SIGMA, truth=truth, ax=ax)
        ax.set(**labels)


def tyre(folder):
    data = make_tyre(random_state=0)
    bands(data.X, data.y, {"xlabel": "slip", "ylabel": "friction"}, data.function)


def climate(folder):
    X, y, _, _ = shuffled(folder, "climate", 0.7)
    bands(X, y, {"xlabel": "year", "ylabel": "temperature anomaly (°C)"})


def boundaries(folder, name):
    X, y, X_test, y_test = shuffled(folder, name, 0.7)
    for model, ax in panels(TensorClassifier(CP(10), Power(12), **SEEDED), X, y, 700):
        BoundaryDisplay.from_estimator(model, X_test, y_test, level=TWO_SIGMA, ax=ax)


def diagnostics(folder):
    """The default estimators on held-out rows of airfoil and raisin."""
    _, axes = plt.subplots(2, 3, figsize=(11, 6.5), layout="constrained")
    cases = {"airfoil": TensorRegressor, "raisin": TensorClassifier}
    for row, (name, kind) in zip(axes, cases.items(), strict=True):
        X, y, X_test, y_test = shuffled(folder, name, 0.8)
        model = kind(**SEEDED).fit(X, y)
        SortedIntervalDisplay.from_estimator(model, X_test, y_test, ax=row[0])
        CalibrationDisplay.from_estimator(model, X_test, y_test, ax=row[1])
        ConvergenceDisplay.from_estimator(model, ax=row[2])
        row[1].set_title(name)


FIGURES = {
    "tyre": tyre,
    "climate": climate,
    "banana": lambda folder: boundaries(folder, "banana"),
    "ripley": lambda folder: boundaries(folder, "ripley"),
    "diagnostics": diagnostics,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(FIGURES), help=", ".join(FIGURES))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("docs/figures"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # the grids' far corners learn nothing
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.names:
        FIGURES[name](options.data)
        plt.savefig(options.out / f"{name}.png", dpi=80)
        plt.close()
