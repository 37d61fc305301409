"""How a method is fitted and scored on a mixed table, and how tables are summed up."""

import time

import numpy as np
import pandas as pd
from mixed_tables import MixedSplit, Source, mixed_split
from scipy import stats

import tnframe
from tnframe.datasets import make_rentals

OURS = {"sparse": "SparseTensor", "Auto": "AutoTensor"}
PEERS = ("LightGBM", "CatBoost", "CatBoost with variance")
PERCENTILES = np.arange(1, 100) / 100
LEVELS = np.r_[PERCENTILES, 0.025, 0.975]


def _fit_ours(method: str, split: MixedSplit):
    kind = getattr(tnframe, OURS[method] + ("Classifier" if split.classes else "Regressor"))
    model = kind(n_jobs=1, random_state=0).fit(split.X, split.y)
    if split.classes:
        return lambda: model.predict_proba(split.X_test)

    def forecast():
        distribution = model.predict_distribution(split.X_test)
        return distribution.mean(), np.column_stack([distribution.ppf(at) for at in LEVELS])

    return forecast


def crps(y: np.ndarray, quantiles: np.ndarray) -> float:
    """Twice the mean pinball loss, from each row's 99 percentiles."""
    errors = y[:, None] - quantiles
    return 2 * np.maximum(PERCENTILES * errors, (PERCENTILES - 1) * errors).mean()


def number_scores(y: np.ndarray, mean: np.ndarray, quantiles: np.ndarray, scale: float = 1):
    """The CRPS and the RMSE over `scale`, and 95% coverage, from the quantiles at `LEVELS`."""
    return {
        "score": crps(y, quantiles[:, :-2]) / scale,
        "RMSE": np.sqrt(np.mean((mean - y) ** 2)) / scale,
        "coverage": np.mean((quantiles[:, -2] <= y) & (y <= quantiles[:, -1])),
    }


def class_scores(split: MixedSplit, probabilities: np.ndarray) -> dict[str, float]:
    """The log loss and the error rate, over the test rows whose class was seen in training."""
    classes = np.unique(split.y)
    seen = np.isin(split.y_test, classes)
    truth, probabilities = np.searchsorted(classes, split.y_test[seen]), probabilities[seen]
    right = probabilities[np.arange(len(truth)), truth]
    return {
        "score": -np.log(right.clip(1e-15)).mean(),
        "error": np.mean(probabilities.argmax(1) != truth),
    }


def mixed_scores(method: str, split: MixedSplit) -> dict[str, float]:
    """One method's scores, and the CPU seconds of its fit."""
    if method not in OURS:
        from mixed_peers import FITS
    start = time.process_time()
    forecast = _fit_ours(method, split) if method in OURS else FITS[method](split, LEVELS)
    seconds = {"seconds": time.process_time() - start}
    if split.classes:
        return class_scores(split, forecast()) | seconds
    return number_scores(split.y_test, *forecast(), split.y.std()) | seconds


def compile_kernels() -> None:
    """So that no table is charged for it."""
    X, y = make_rentals(200, random_state=0)
    tnframe.SparseTensorRegressor(n_jobs=1).fit(X, y).predict_interval(X)
    tnframe.SparseTensorClassifier(n_jobs=1).fit(X, pd.qcut(y, 3)).predict_proba(X)
    tnframe.TensorRegressor(n_jobs=1).fit(X, y)


def compare(options, sources: dict[str, Source], ours):
    compile_kernels()
    for name, method in options.pairs(sources, (*ours, *PEERS)):
        if not (sources[name].classes and method == PEERS[-1]):
            yield name, method, mixed_scores(method, mixed_split(sources[name]))


def ratios(results: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Each table's `measure` by method, over the least among the peers."""
    table = results[measure].unstack()
    return table.div(table[list(PEERS)].min(axis=1), axis=0).dropna(how="all")


def summarize(results: pd.DataFrame):
    """Ratios to each table's best peer. Those of classes are of the perplexity, exp(log loss)."""
    results = results.assign(score=results.score.where(results.RMSE.notna(), np.exp(results.score)))
    scores, errors = ratios(results, "score"), ratios(results, "RMSE")
    for method in (each for each in (*OURS, *PEERS[:2]) if each in scores):
        own, covered = scores[method], results.coverage.xs(method, level="method").dropna()
        measures = {
            "tables": len(own),
            "wins": (own <= 1).sum(),
            "median": own.median(),
            "score": stats.gmean(own),
            "numbers": stats.gmean(own[errors.index]),
            "classes": stats.gmean(own.drop(errors.index)),
            "worst": own.max(),
            "RMSE": stats.gmean(errors[method]),
            "seconds": results.seconds.xs(method, level="method").median(),
            "least coverage": covered.min(),
            "most coverage": covered.max(),
        }
        yield "all", method, measures
