"""Compressed models beside the full ones and CatBoost, and the answers that go with a model."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from mixed_scores import class_scores
from mixed_tables import MIXED, mixed_split
from scipy import special, stats
from sklearn.model_selection import KFold
from studies import cpu_seconds, run, saved

from tnframe import SparseTensorClassifier, SparseTensorRegressor, inspection


def sparse(classes=False, **settings):
    kind = SparseTensorClassifier if classes else SparseTensorRegressor
    return kind(**{"n_jobs": 1, "random_state": 0} | settings)


def loss(model, split):
    if split.classes:
        return class_scores(split, model.predict_proba(split.X_test))["score"]
    return np.sqrt(np.mean((model.predict(split.X_test) - split.y_test) ** 2))


def size(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.tnf"))
        return path.stat().st_size


def scoring_times(small, split):
    """Of 100,000 rows. onnxruntime's include making its inputs from the frame."""
    import onnxruntime
    from mixed_peers import catboost_model, with_codes

    X = split.X_test.sample(100_000, replace=True, random_state=0)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(small.to_onnx().SerializeToString(), options)
    method, codes = "predict_proba" if split.classes else "predict", with_codes(X)[0]
    theirs = getattr(catboost_model(split), method)
    each = {
        "python": lambda: getattr(small, method)(X),
        "onnx": lambda: session.run(None, small.onnx_inputs(X)),
        "catboost": lambda: theirs(codes, thread_count=1),
    }
    return {name: np.median([cpu_seconds(own) for _ in range(3)]) for name, own in each.items()}


def compression(options):
    for name in options.among(MIXED):
        split = mixed_split(MIXED[name])
        model, made = sparse(split.classes).fit(split.X, split.y), []
        seconds = cpu_seconds(lambda: made.append(model.compress(split.X)))  # noqa: B023
        (small,) = made
        ratios = {
            "loss": loss(small, split) / loss(model, split),
            "size": size(small) / size(model),
        }
        own = {"stated": small.error_, "tables": len(small.to_tables()) - 1, "seconds": seconds}
        yield (
            name,
            "compressed",
            ratios | own | ({} if options.untimed else scoring_times(small, split)),
        )


def summary(options):
    table = saved(options.out, "compression")
    table = table.assign(python=table.python / table.catboost, onnx=table.onnx / table.catboost)
    for name, summed in ("Geometric mean", stats.gmean), ("Worst", np.max):
        yield "all", name, {key: summed(table[key]) for key in ("loss", "size", "python", "onnx")}


def study(seed, count=500):
    """A treatment that the sicker get, and an outcome that sickness moves, with its true effect."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 6)), columns=[*"abcdef"])
    risk = X @ (rng.normal(size=6) * [1, 1, 1, 0.3, 0, 0]) + np.sin(2 * X.a) + X.b * X.c / 2
    risk = (risk - risk.mean()) / risk.std()
    treated = 1 * (rng.random(count) < special.expit(risk + 0.3 * X.e))
    effects = rng.uniform(-1, 1) + rng.uniform(0, 0.5) * X.b
    return (
        X.assign(treated=treated),
        1.5 * risk + effects * treated + rng.normal(size=count),
        effects.mean(),
    )


def effects(options):
    errors = []
    for seed in range(options.studies_count):
        X, y, truth = study(seed)
        effect = inspection.average_effect(sparse().fit(X, y), X, "treated", (0, 1))
        errors.append([effect.mean - truth, effect.std])
    error, std = np.transpose(errors)
    covered = np.mean(abs(error) < special.ndtri(0.975) * std)
    yield (
        "simulated",
        "sparse",
        {
            "coverage": covered,
            "bias": error.mean(),
            "rmse": np.sqrt(np.mean(error**2)),
            "std": std.mean(),
        },
    )


def smoking(options):
    """The weight gained by quitting, with the confounders of Hernán and Robins's What If."""
    from causaldata import nhefs_complete

    table = nhefs_complete.load_pandas().data
    names = "qsmk sex race age education smokeintensity smokeyrs exercise active wt71"
    X = table[names.split()].astype(float)
    effect = inspection.average_effect(sparse().fit(X, table.wt82_71), X, "qsmk", (0, 1))
    yield (
        "nhefs",
        "sparse",
        dict(zip(("mean", "low", "high"), (effect.mean, *effect.interval()), strict=True)),
    )


def leave_one_out(options):
    """The expected log density of 1,000 rows, by PSIS from 1,000 draws and by ten folds."""
    import arviz

    for name in options.among(["sacramento", "credit", "visits"]):
        split = mixed_split(MIXED[name])
        X, y, logs = split.X[:1000], split.y[:1000], []
        found = arviz.loo(
            sparse(split.classes, draws=1000).fit(X, y).to_arviz(X, y), pointwise=True
        )
        for fitted, held in KFold(10).split(X):
            model = sparse(split.classes).fit(X.iloc[fitted], y[fitted])
            if split.classes:
                logs += [*np.log(model.predict_proba(X.iloc[held])[np.arange(len(held)), y[held]])]
            else:
                logs += [*model.predict_distribution(X.iloc[held]).logpdf(y[held])]
        own = {
            "loo": found.elpd_loo,
            "se": found.se,
            "high_k": float((found.pareto_k > 0.7).mean()),
        }
        yield name, "sparse", own | {"folds": sum(logs)}


if __name__ == "__main__":
    flags = {"untimed": {"action": "store_true"}, "studies_count": {"type": int, "default": 200}}
    run(compression, summary, effects, smoking, leave_one_out, **flags)
