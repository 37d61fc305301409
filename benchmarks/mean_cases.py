"""Inputs on which a mean, an interval or a bound easily goes wrong, each with its right answer.

A case is a function of a generator and of `fit(X, y, estimator's settings, **fit's keywords)`. It
yields its checks: what is measured, the value, and the least and the greatest value that is right.
"""

import numpy as np
import pandas as pd
from mixed_tables import Source, mixed_split

from tnframe import (
    AutoTensorRegressor,
    SparseTensorClassifier,
    TensorRegressor,
    inspection,
    metrics,
)


def _total(name, predicted, y, tolerance=0.02):
    return name, predicted.sum() / y.sum(), 1 - tolerance, 1 + tolerance


def _group_total(name, predicted, y):
    """Within three of the group's standard errors."""
    return _total(name, predicted, y, 3 * (y - predicted).std() * len(y) ** 0.5 / y.sum())


def _rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def rare_large_values(rng, fit):
    X = rng.uniform(size=(1000, 3))
    usual, large = 10 + 5 * X[:, 0] + rng.normal(size=1000), rng.gamma(4, 125, 1000)
    y = usual + large * (rng.random(1000) < 0.03)
    for name, settings in {
        "total": {},
        "total, Auto": {"kind": AutoTensorRegressor},
        "total, gaussian": {"likelihood": "gaussian"},
        "total, dense": {"kind": TensorRegressor},
    }.items():
        yield _total(name, fit(X, y, settings).predict(X), y)
    X[:, 1] = risky = X[:, 1] < 0.2
    y = usual + large * (rng.random(1000) < 0.15 * risky)
    for name, settings in {"": {}, ", Auto": {"kind": AutoTensorRegressor}}.items():
        predicted = fit(X, y, settings).predict(X)
        yield _total(f"total of a risky group{name}", predicted[risky], y[risky], 0.15)


def an_effect_in_the_tail(rng, fit):
    X = np.c_[np.arange(4000) % 2, rng.uniform(size=(4000, 2))]
    y = 5 + 2 * X[:, 1] + rng.normal(size=4000) + 10 * X[:, 0] * (rng.random(4000) < 0.1)
    model, error = fit(X, y), 3 * (11 / 2000) ** 0.5
    untreated, treated = (model.predict(np.c_[0 * y + k, X[:, 1:]]).mean() for k in (0, 1))
    yield "effect", treated - untreated, 1 - error, 1 + error
    yield "explained effect", np.ptp(inspection.column_effect(model, 0).mean), 1 - error, 1 + error


def a_few_negative_amounts(rng, fit):
    X = rng.uniform(size=(1500, 3))
    y = (rng.random(1500) < 0.25) * rng.lognormal(6 + X[:, 0], 1)
    y[:3] = -20, -55, -130
    yield _total("total", (predicted := fit(X, y).predict(X)), y)
    yield _group_total("total of a half", predicted[X[:, 0] > 0.5], y[X[:, 0] > 0.5])


def a_likelihood_that_is_not_the_truth(rng, fit):
    others = ("drugdol", "suppdol", "mentdol", "inpdol", "outpdol", "lnmeddol", "binexp", "zper")
    split = mixed_split(Source("sampleSelection/RandHIE", "meddol", drop=others))
    X, y = split.X, split.y
    yield _total("RandHIE's total", fit(X, y).predict(X), y)
    X, y = X[y > 0], y[y > 0]
    yield _total("its total under gamma", fit(X, y, {"likelihood": "gamma"}).predict(X), y)
    X, y = rng.uniform(size=(2000, 5)), rng.lognormal(6.2, 1.5, 2000)
    model = fit(X, y, {"likelihood": "gamma"})
    # That of a gamma GLM with five slopes is about 0.15.
    yield "spread of a flat fit", model.predict(X).std() / y.mean(), 0, 0.15
    effects = (inspection.column_effect(model, column) for column in range(5))
    yield "effects clear of 0", sum(((e.lower > 0) | (e.upper < 0)).any() for e in effects), 0, 0


def whole_number_weights(rng, fit):
    X = rng.uniform(size=(3600, 4))
    f = np.sin(4 * X[:, 0]) + 2 * X[:, 1] * X[:, 2]
    y, twice = f + 0.5 * rng.normal(size=3600), np.tile(np.arange(600), 2)
    plain = _rmse(fit(X[:600], y[:600]).predict(X[600:]), y[600:])
    for name, model in {
        "weights 1 to 3": fit(X[:600], y[:600], sample_weight=rng.integers(1, 4, 600)),
        "weights 100 to 900": fit(X[:600], y[:600], sample_weight=rng.integers(100, 901, 600)),
        "every row twice": fit(X[twice], y[twice]),
    }.items():
        yield (
            f"coverage, {name}",
            metrics.picp(y[600:], model.predict_interval(X[600:])),
            0.92,
            0.98,
        )
        yield (
            f"RMSE over unweighted, {name}",
            _rmse(model.predict(X[600:]), y[600:]) / plain,
            0,
            1.05,
        )
    labels, settings = y > np.median(y), {"kind": SparseTensorClassifier}
    plain, weighted = (
        fit(X[:600], labels[:600], settings, sample_weight=weight).predict_proba(X[600:])
        for weight in (None, rng.integers(100, 5000, 600))
    )
    plain, weighted = (
        -np.log(p[np.arange(3000), 1 * labels[600:]]).mean() for p in (plain, weighted)
    )
    yield "log loss over unweighted, survey weights", weighted / plain, 0, 1.1
    dose = rng.integers(4, size=20_000)
    cells, counts = np.unique(np.c_[dose, rng.poisson(1 + dose)], axis=0, return_counts=True)
    model = fit(cells[:, :1], cells[:, 1], sample_weight=counts)
    std = model.predict([[1]], return_std=True, noise=False)[1].item()
    yield "a frequency table's error over √(μ/n)", std / (2 / 5000) ** 0.5, 0.5, 2


def chance_ties(rng, fit):
    days = np.arange(361)
    X, y = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")}), days / 15
    model = fit(X[:300], (y[:300] - 5 + 0.3 * rng.normal(size=300)).round())
    yield "day 360, for 19", model.predict(X[360:]).item(), 17, 21
    X = rng.uniform(size=(600, 2))
    y = np.minimum(20 * X[:, 0] + rng.normal(size=600), 12)
    for name, settings in {"": {}, ", Auto": {"kind": AutoTensorRegressor}}.items():
        model = fit(X, y, settings)
        mean, std = model.predict(X, return_std=True)
        yield f"highest end under a ceiling of 12{name}", model.predict_interval(X).max(), 12, 12
        yield f"most deviations from it{name}", ((12 - mean) / std)[X[:, 0] > 0.8].max(), 0, 1


def proportions(rng, fit):
    X = rng.uniform(size=(800, 3))
    mean = 0.8 + 0.17 * X[:, 0]
    y = rng.beta(30 * mean, 30 * (1 - mean))
    yield "highest end of shares", fit(X, y).predict_interval(X).max(), 0.99, 1
    yield (
        "highest end of percentages",
        fit(X, (100 * y).round(1)).predict_interval(X).max(),
        99,
        100,
    )


def times_that_are_not_log_normal(rng, fit):
    X, ends = rng.uniform(size=(1500, 3)), rng.uniform(60, 365, 1500)
    days = np.where(rng.random(1500) < 0.6, np.inf, rng.lognormal(np.log(7), 0.35, 1500))
    forecast = fit(X, np.minimum(days, ends), censored=days > ends).predict_distribution(X)
    for day in (2, 20, 300):
        share = np.mean(days <= day)
        yield f"converted by day {day}", forecast.cdf(day).mean(), share - 0.05, share + 0.05


def a_group_of_zeros(rng, fit):
    X = pd.DataFrame({"region": rng.choice(list("abcde"), 500), "age": rng.uniform(size=500)})
    exposure = 10 ** rng.uniform(2, 6, 500)
    y = rng.poisson(exposure * 1e-3 * np.exp(X.age) * (X.region != "e"))
    predicted = fit(X, y, exposure=exposure).predict(X, exposure=exposure)
    yield _total("total", predicted, y)
    yield "share given to the zeros", predicted[X.region == "e"].sum() / y.sum(), 0, 0.001


def zero_durations(rng, fit):
    X = rng.uniform(size=(800, 2))
    days = rng.lognormal(1.5 + X[:, 0], 0.9).round()
    model = fit(X, days.clip(max=30), censored=days > 30)
    share = np.mean(days > 10)
    yield (
        "lasting 10 days",
        model.predict_distribution(X).sf(10.5).mean(),
        share - 0.05,
        share + 0.05,
    )


CASES = (
    rare_large_values,
    an_effect_in_the_tail,
    a_few_negative_amounts,
    a_likelihood_that_is_not_the_truth,
    whole_number_weights,
    chance_ties,
    proportions,
    times_that_are_not_log_normal,
    a_group_of_zeros,
    zero_durations,
)
