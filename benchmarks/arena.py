"""The default estimators on thirteen tables of TabArena, beside its published errors.

The error is the RMSE, 1 − AUC for two classes, or the log loss for more. Everything runs on one
thread, and seconds are the CPU seconds of a fit.
"""

import time
import tracemalloc

import numpy as np
import pandas as pd
from arena_tables import PUBLISHED, TABLES, arena_split
from mixed_scores import class_scores, compile_kernels
from scipy import stats
from sklearn.metrics import roc_auc_score
from studies import cpu_seconds, run, saved

import tnframe
from tnframe.learners import MaternGP, Task
from tnframe.likelihoods import Gaussian
from tnframe.tables.table import Reader

OURS = {
    "sparse": ("SparseTensor", {}),
    "Auto": ("AutoTensor", {}),
    "Auto, keeping rows": ("AutoTensor", {"keep_rows": True}),
}
LOCAL, TUNED = "CatBoost, run here", "CatBoost, tuned"


def _fit(method, split):
    """A function that gives the test rows' probabilities, or their means and 95% intervals."""
    if method == LOCAL:
        from mixed_peers import cat_boost

        return cat_boost(split, np.array([0.025, 0.975]))
    name, settings = OURS[method]
    kind = getattr(tnframe, name + ("Classifier" if split.classes else "Regressor"))
    model, X = kind(n_jobs=1, random_state=0, **settings).fit(split.X, split.y), split.X_test
    if split.classes:
        return lambda: model.predict_proba(X)
    return lambda: (model.predict(X), model.predict_interval(X))


def _errors(split, forecast):
    y = split.y_test
    if not split.classes:
        mean, (low, high) = forecast[0], forecast[1].T
        covered = np.mean((low <= y) & (y <= high))
        return {"error": np.sqrt(np.mean((mean - y) ** 2)), "coverage": covered}
    if forecast.shape[1] > 2:
        return {"error": class_scores(split, forecast)["score"]}
    return {"error": 1 - roc_auc_score(y == np.unique(split.y)[1], forecast[:, 1])}


def scores(options):
    """On fold 0, each error is also given over CatBoost's published one."""
    compile_kernels()
    for name, method in options.pairs(TABLES, (*OURS, LOCAL)):
        split, start = arena_split(name, options.data, options.fold), time.process_time()
        forecast = _fit(method, split)
        found = {"seconds": time.process_time() - start} | _errors(split, forecast())
        yield (
            name,
            method,
            found | ({} if options.fold else {"ratio": found["error"] / TABLES[name][1]}),
        )


def summary(options):
    """Geometric means over the tables, and on how many tuned CatBoost is better."""
    found = saved(options.out, "scores")
    errors, seconds = found.error.unstack(), found.seconds.unstack()
    if not options.fold:
        errors = errors.join(pd.DataFrame(TABLES, ["task", *PUBLISHED]).T[list(PUBLISHED)])
    for method, own in errors.items():
        means = {"ratio": stats.gmean(own / errors[LOCAL if options.fold else "CatBoost"])}
        if method in seconds:
            means["time"] = stats.gmean(seconds[method] / seconds[LOCAL])
            means["seconds"] = stats.gmean(seconds[method])
        if method != TUNED and TUNED in errors:
            means["losses"] = (own > errors[TUNED]).sum()
        yield "all", method, means


def process(options):
    """The Gaussian process alone on ten columns, and the most memory that its fit allocates."""
    for rows, method in options.pairs(["20,000", "200,000"], ["centres", "keeping rows"]):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(int(rows.replace(",", "")), 10))
        y = np.sin(X[:, :4].sum(1)) + X[:, 4] * X[:, 5] + 0.1 * rng.normal(size=len(X))
        given = Task.of(Reader("", "number").read(X, y)), Gaussian()
        fit = MaternGP(keep_rows=method == "keeping rows").fit
        seconds = cpu_seconds(fit, *given)
        tracemalloc.start()
        fit(*given)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield rows, method, {"seconds": seconds, "megabytes": peak / 1e6}


if __name__ == "__main__":
    run(
        scores,
        summary,
        process,
        fold={"type": int, "default": 0, "help": "the one to test on; give 1 or 2 their own --out"},
    )
