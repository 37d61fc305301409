"""Counts, amounts, censored times, grades, forecasts and monotone fits, beside their peers.

Everything runs on one thread, with one seed.
"""

import json
from functools import partial

import mean_cases
import numpy as np
import pandas as pd
import time_cases
from arena_tables import arena_split
from mixed_scores import LEVELS, number_scores
from mixed_tables import MIXED, Source, mixed_split
from panel_cases import PANELS, long_form, mase
from scipy import special, stats
from sklearn.metrics import mean_tweedie_deviance
from studies import RESULTS, read, run
from tables import splits as numeric_splits
from target_cases import HORIZON, MONOTONE, ORIGINS, SERIES, SIMULATIONS, TABLES, simulated

from tnframe import SparseTensorRegressor, TensorRegressor, metrics
from tnframe.likelihoods import ParametricLikelihood

SEEDED = {"n_jobs": 1, "random_state": 0}


def simulations(options):
    """Test rows are never censored, so that coverage is that of the real times."""
    for name, method in options.pairs(SIMULATIONS, ("sparse", "choosing", "dense")):
        X, y, facts, _ = simulated(name, 3000, 0)
        X_test, y_test, known, truth = simulated(name, 10_000, 1, censor=False)
        kind = TensorRegressor if method == "dense" else SparseTensorRegressor
        model = kind(likelihood="auto" if method == "choosing" else name, **SEEDED)
        forecast = model.fit(X, y, **facts).predict_distribution(X_test, **known)
        low, high = forecast.interval(0.95)
        yield (
            name,
            method,
            {
                "lost": truth + metrics.nll(y_test, forecast),
                "coverage": np.mean((low <= y_test) & (y_test <= high)),
                "likelihood": model.likelihood_ if method == "choosing" else name,
            },
        )


def _nll(y: np.ndarray, distribution, censored: np.ndarray) -> float:
    return -np.where(censored, np.log(distribution.sf(y)), distribution.logpdf(y)).mean()


def tables(options):
    """Each score is the loss that the peers minimise."""
    from target_peers import aft, boosted_aft, boosted_tweedie, tweedie_glm

    for name, _ in options.pairs(TABLES, ["sparse"]):
        (split, censored, censored_test), power = TABLES[name].split(), TABLES[name].power
        facts = {} if censored is None else {"censored": censored}
        model = SparseTensorRegressor(**SEEDED).fit(split.X, split.y, **facts)
        if facts:
            forecasts = [model.predict_distribution(split.X_test)]
            forecasts += [peer(split, censored) for peer in (aft, boosted_aft)]
            scores = [_nll(split.y_test, each, censored_test) for each in forecasts]
        else:
            means = [model.predict(split.X_test)]
            means += [peer(split, power) for peer in (tweedie_glm, boosted_tweedie)]
            scores = [mean_tweedie_deviance(split.y_test, mean, power=power) for mean in means]
        names = {
            "loss": "NLL" if facts else f"Deviance, power {power:g}",
            "likelihood": model.likelihood_,
        }
        yield name, "sparse", names | dict(zip(("ours", "linear", "boosted"), scores, strict=True))


def _by_date(past: pd.Series, dates: pd.Index, levels: np.ndarray) -> np.ndarray:
    model = SparseTensorRegressor(**SEEDED).fit(pd.DataFrame({"date": past.index}), past.to_numpy())
    return model.predict_distribution(pd.DataFrame({"date": dates})).ppf(levels[:, None]).T


def series(options):
    """The mean over origins. Each fit sees the date alone, for up to 3,000 days before."""
    from target_peers import boosted_calendar, seasonal_naive

    methods = {"sparse": _by_date, "LightGBM": boosted_calendar, "Seasonal naive": seasonal_naive}
    for name, method in options.pairs(SERIES, methods):
        values, runs = SERIES[name](), []
        for origin in len(values) - HORIZON * np.arange(1, ORIGINS + 1):
            past, future = values.iloc[:origin].tail(3000), values.iloc[origin:].head(HORIZON)
            quantiles = methods[method](past, future.index, LEVELS)
            runs.append(number_scores(future.to_numpy(), np.median(quantiles, 1), quantiles))
        yield name, method, pd.DataFrame(runs)[["score", "coverage"]].mean()


def _panel_scores(past: pd.DataFrame, future: pd.DataFrame, season: int) -> dict[str, float]:
    known, new = long_form(past), long_form(future)
    model, actual = SparseTensorRegressor(**SEEDED), new.pop("y")
    model.fit(known[["date", "name"]], known.y)
    totals = model.sample_y(new, 400, 0).reshape(*future.shape, -1).sum(1)
    return {
        "MASE": mase(past, future, model.predict(new).reshape(future.shape), season),
        "series": metrics.picp(actual, model.predict_interval(new, 0.9)),
        "total": metrics.picp(future.sum(axis=1), np.quantile(totals, [0.05, 0.95], 1).T),
    }


def panels(options):
    """Means over origins: the MASE, and the 90% intervals' coverage of series and their total."""
    from target_peers import boosted_panel, ets, last_season

    peers = {"ETS": ets, "LightGBM": boosted_panel, "Seasonal naive": last_season}
    for name, method in options.pairs(PANELS, ["sparse", *peers]):
        season, runs = PANELS[name].season, []
        for past, future in PANELS[name].splits():
            if method in peers:
                predicted = peers[method](past, future.index, season)
                runs.append({"MASE": mase(past, future, predicted, season)})
            else:
                runs.append(_panel_scores(past, future, season))
        yield name, method, pd.DataFrame(runs).mean()


def monotone(options):
    """The RMSE with the constraint over that without, from three samples of 3,000 rows."""
    for name, (function, directions) in MONOTONE.items():
        for noise in (0.5, 0.1):
            ratios = []
            for seed in range(3):
                rng = np.random.default_rng(seed)
                X = rng.uniform(size=(8000, 6))
                y = function(X) / function(X).std() + noise * rng.normal(size=len(X))
                models = (SparseTensorRegressor(monotone=m, **SEEDED) for m in (directions, None))
                bound, free = (
                    np.linalg.norm(model.fit(X[:3000], y[:3000]).predict(X[3000:]) - y[3000:])
                    for model in models
                )
                ratios.append(bound / free)
            yield name, f"Noise {noise}", {"ratio": stats.gmean(ratios)}


def means(options):
    """Each check of `mean_cases.py`: its least and greatest value over three seeds."""
    yield from _checks(options, mean_cases.CASES, 3)


def times(options):
    """The same for `time_cases.py`, over ten seeds."""
    yield from _checks(options, time_cases.CASES, 10)


def _checks(options, cases, count):
    for name, _ in options.pairs(by_name := {case.__name__: case for case in cases}, ["checks"]):
        seeds = range(count)
        runs = [list(by_name[name](np.random.default_rng(s), partial(_fit, s))) for s in seeds]
        for each in zip(*runs, strict=True):
            checks, values, lows, highs = map(np.array, zip(*each, strict=True))
            right = ((lows <= values) & (values <= highs)).sum()
            found = {"least": values.min(), "most": values.max(), "right": right}
            yield name.replace("_", " "), checks[0], found


def _fit(seed: int, X, y, settings=(), **given):
    settings = dict(settings)
    model = settings.pop("kind", SparseTensorRegressor)(n_jobs=1, random_state=seed, **settings)
    return model.fit(X, y, **given)


def _numeric_splits(options):
    """The tables of every benchmark whose target is a number. healthcare needs --data."""
    from numeric import REGRESSION

    drawn = read(RESULTS / "fresh.csv").query("study == 'draw' and measure == 'source'")
    sources = MIXED | {line.case: Source(**json.loads(line.value)) for line in drawn.itertuples()}
    sources |= {name: each.source for name, each in TABLES.items() if not each.event}
    splits = {name: partial(mixed_split, s) for name, s in sources.items() if not s.classes}
    splits |= {name: partial(_first_split, options.data, name) for name in REGRESSION}
    if options.data:
        splits["healthcare"] = partial(arena_split, "healthcare", options.data)
    return splits


def _first_split(folder, name):
    return numeric_splits(folder, name)[0]


def totals(options):
    """How far the training total is off, over the sum of the targets' sizes, at worst."""
    kinds = {"sparse": SparseTensorRegressor, "dense": TensorRegressor}
    for _, method in options.pairs(["all"], kinds):
        errors = {}
        for name, load in _numeric_splits(options).items():
            split = load()
            try:
                predicted = kinds[method](**SEEDED).fit(split.X, split.y).predict(split.X)
            except ValueError as error:  # a dense network takes no long categories
                print(name, error)
                continue
            errors[name] = abs((predicted - split.y).sum()) / abs(split.y).sum()
        yield "all", method, {"tables": len(errors), "worst": max(errors.values())}


def longer(options):
    """The CRPS and the RMSE of twelve chains of 400 sweeps, over those of the default."""
    splits = _numeric_splits(options)
    names = [name for name in splits if name in MIXED or name == "healthcare"]
    for name, method in options.pairs(names, ["sparse"]):
        split, scores = splits[name](), []
        for settings in ({}, {"chains": 12, "sweeps": 400}):
            model = SparseTensorRegressor(**SEEDED, **settings).fit(split.X, split.y)
            forecast = model.predict_distribution(split.X_test)
            quantiles = np.column_stack([forecast.ppf(level) for level in LEVELS])
            scores.append(number_scores(split.y_test, forecast.mean(), quantiles))
        usual, long = scores
        ratios = {key: long[key] / usual[key] for key in ("score", "RMSE")}
        yield name, method, ratios | {"default RMSE": usual["RMSE"]}


class Weibull(ParametricLikelihood):
    parameters = {"shape": 1.0}  # noqa: RUF012

    def distribution(self, f, shape):
        return stats.weibull_min(shape, scale=np.exp(f))


class Beta(ParametricLikelihood):
    parameters = {"precision": 2.0}  # noqa: RUF012

    def distribution(self, f, precision):
        return stats.beta(precision * special.expit(f), precision * special.expit(-f))


def parametric(options):
    """Five samples of 2,000 rows from each likelihood, with 5,000 more to test on."""
    cases = {"Weibull": (Weibull(), 2.5), "beta": (Beta(), 20.0)}
    kinds = {"sparse": SparseTensorRegressor, "dense": TensorRegressor}
    for name, method in options.pairs(cases, kinds):
        (likelihood, value), covered = cases[name], []
        for seed in range(5):
            rng = np.random.default_rng(seed)
            X = rng.uniform(size=(7000, 5))
            f = np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2] - 0.5
            y = likelihood.distribution(f, value).rvs(random_state=rng)
            model = kinds[method](likelihood=likelihood, **SEEDED).fit(X[:2000], y[:2000])
            covered.append(metrics.picp(y[2000:], model.predict_interval(X[2000:])))
        yield name, method, {"least": min(covered), "most": max(covered)}


if __name__ == "__main__":
    run(simulations, tables, series, panels, monotone, means, times, totals, longer, parametric)
