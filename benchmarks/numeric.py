"""Untuned tnframe beside LightGBM, a Gaussian process and NGBoost, on tables of numbers.

Everything runs on one thread, and seconds are the CPU seconds of a fit and its forecasts.
"""

import time

import numpy as np
from mixed_scores import compile_kernels
from numeric_cases import SMALL_PROBLEMS, case_splits
from numeric_peers import CLASSIFIERS, REGRESSORS
from scipy import stats
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from studies import run
from tables import Split

import tnframe
from tnframe import metrics
from tnframe.decompositions import TT
from tnframe.features import Cosine
from tnframe.solvers import Gibbs

OURS = {"dense": "Tensor", "sparse": "SparseTensor", "Auto": "AutoTensor", "TT": "Tensor"}
DEFAULTS = ("dense", "sparse", "Auto")
REGRESSION = (
    "airfoil",
    "concrete",
    "housing",
    "power",
    "skillcraft",
    "elevators",
    "kin40k",
    "protein",
    "keggdirected",
)
CLASSIFICATION = ("ripley", "banknote", "raisin", "banana")


def our_model(method: str, kind: str):
    model = getattr(tnframe, OURS[method] + kind)(n_jobs=1, random_state=0)
    if method == "TT":
        model.set_params(decomposition=TT(10), features=Cosine(8, warp=0), solver=Gibbs(60, 1))
    return model


def regression_scores(method: str, split: Split) -> dict[str, float]:
    """RMSE and NLL of the standardised target, and the coverage of 95% intervals."""
    shift, scale = split.y.mean(), split.y.std()
    if method in OURS:
        model = our_model(method, "Regressor").fit(split.X, split.y)
        forecast = model.predict_distribution(split.X_test)
    else:
        scaler = StandardScaler().fit(split.X)
        X, X_test = scaler.transform(split.X), scaler.transform(split.X_test)
        mean, std = REGRESSORS[method](X, (split.y - shift) / scale, X_test)
        forecast = stats.norm(shift + scale * mean, scale * std)
    (low, high), y = forecast.interval(0.95), split.y_test
    return {
        "RMSE": np.sqrt(np.mean((forecast.mean() - y) ** 2)) / scale,
        "NLL": -forecast.logpdf(y).mean() - np.log(scale),
        "coverage": np.mean((low <= y) & (y <= high)),
    }


def classification_scores(method: str, split: Split) -> dict[str, float]:
    """The error rate and the log loss. Ours add the share of confident rows, and their accuracy."""
    y, truth = (1 * (values == split.y.max()) for values in (split.y, split.y_test))
    own = {}
    if method in OURS:
        model = our_model(method, "Classifier").fit(split.X, y)
        chance, sure = model.predict_proba(split.X_test)[:, 1], model.is_confident(split.X_test)
        own["confident"] = sure.mean()
        own["CICP"] = metrics.classification_cicp(truth, 1 * (chance > 0.5), sure)
    else:
        scaler = StandardScaler().fit(split.X)
        chance = CLASSIFIERS[method](scaler.transform(split.X), y, scaler.transform(split.X_test))
    return {"error": np.mean((chance > 0.5) != truth), "log loss": log_loss(truth, chance)} | own


def compare(options, cases, methods, score=regression_scores):
    compile_kernels()
    for case, method in options.pairs(cases, methods):
        splits, start = case_splits(options.data, case), time.process_time()
        runs = [score(method, split) for split in splits]
        means = {name: np.mean([each[name] for each in runs]) for name in runs[0]}
        yield case, method, means | {"seconds": (time.process_time() - start) / len(runs)}


def regression(options):
    yield from compare(options, REGRESSION, (*DEFAULTS, *REGRESSORS))


def classes(options):
    yield from compare(
        options, CLASSIFICATION, (*DEFAULTS[:2], *CLASSIFIERS), classification_scores
    )


def small(options):
    yield from compare(options, SMALL_PROBLEMS, ("dense", "sparse", "GP"))


def hard(options):
    """Deep interactions, a pure one, and columns of noise."""
    yield from compare(options, ["kin40k"], ["TT"])
    yield from compare(options, ["parity", "airfoil+noise"], ["dense"])


if __name__ == "__main__":
    run(regression, classes, small, hard)
