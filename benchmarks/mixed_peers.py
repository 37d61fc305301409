"""LightGBM and CatBoost on mixed tables, each on one thread.

Each stops early on 15% of the rows, whose residuals give its quantiles, and is refitted on all.
A peer returns a function of no arguments that forecasts the test rows, so that only its fit is
timed: class probabilities, or the mean and the quantiles at `levels`.
"""

import catboost
import lightgbm
import numpy as np
import pandas as pd
from mixed_tables import MixedSplit
from scipy import stats
from sklearn.model_selection import train_test_split

ROUNDS, PATIENCE = 3000, 100


def with_calendar(frame: pd.DataFrame) -> pd.DataFrame:
    """Each date as days, weekday and day of the year, under names that both peers accept."""
    columns = []
    for _, column in frame.items():
        if column.dtype.kind == "M":
            days = (column - pd.Timestamp("1970")).dt.days
            columns += [days, column.dt.day_of_week, column.dt.day_of_year]
        else:
            columns.append(column)
    return pd.DataFrame({f"x{number}": column for number, column in enumerate(columns)})


def with_codes(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    frame = with_calendar(frame)
    names = [name for name in frame if frame[name].dtype == "category"]
    return frame.assign(**{name: frame[name].cat.codes for name in names}), names


def _held_out(split: MixedSplit, X: pd.DataFrame, y: np.ndarray) -> list:
    """A class that the early fit never saw cannot be scored, so its rows are not held out."""
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, test_size=0.15, random_state=0)
    known = np.isin(y_held, y_fit) if split.classes else np.ones(len(y_held), bool)
    return [X_fit, X_held[known], y_fit, y_held[known]]


def _forecaster(model, X_test, residuals, levels):
    if residuals is None:
        return lambda: model.predict_proba(X_test)

    def forecast():
        mean = model.predict(X_test)
        return mean, mean[:, None] + np.quantile(residuals, levels)

    return forecast


def light_gbm(split: MixedSplit, levels: np.ndarray):
    model = (lightgbm.LGBMClassifier if split.classes else lightgbm.LGBMRegressor)(
        n_estimators=ROUNDS,
        learning_rate=0.03,
        num_leaves=15,
        min_child_samples=5,
        subsample=0.8,
        subsample_freq=1,
        colsample_bytree=0.8,
        n_jobs=1,
        random_state=0,
        verbose=-1,
    )
    X = with_calendar(split.X)
    X_fit, X_held, y_fit, y_held = _held_out(split, X, split.y)
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    model.fit(X_fit, y_fit, eval_set=[(X_held, y_held)], callbacks=[stop])
    residuals = None if split.classes else y_held - model.predict(X_held)
    model.set_params(n_estimators=model.best_iteration_).fit(X, split.y)
    return _forecaster(model, with_calendar(split.X_test), residuals, levels)


def _fit_catboost(split: MixedSplit, y: np.ndarray, **settings):
    """The refitted model, and the early fit's residuals if it has one value per row."""
    X, categories = with_codes(split.X)
    kind = catboost.CatBoostClassifier if split.classes else catboost.CatBoostRegressor
    settings |= {"learning_rate": 0.05, "thread_count": 1, "random_seed": 0, "verbose": False}
    settings |= {"cat_features": categories, "allow_writing_files": False}
    X_fit, X_held, y_fit, y_held = _held_out(split, X, y)
    early = kind(iterations=ROUNDS, early_stopping_rounds=PATIENCE, **settings)
    early.fit(X_fit, y_fit, eval_set=(X_held, y_held))
    plain = not split.classes and "loss_function" not in settings
    residuals = y_held - early.predict(X_held) if plain else None
    return kind(iterations=early.best_iteration_ + 1, **settings).fit(X, y), residuals


def catboost_model(split: MixedSplit):
    return _fit_catboost(split, split.y)[0]


def cat_boost(split: MixedSplit, levels: np.ndarray):
    model, residuals = _fit_catboost(split, split.y)
    return _forecaster(model, with_codes(split.X_test)[0], residuals, levels)


def _least_skewed(y: np.ndarray):
    """The identity, a square root or a logarithm, with its inverse."""
    warps = [(np.positive, np.positive)]
    if y.min() >= 0:
        shift = 0 if y.min() > 0 else np.quantile(y[y > 0], 0.25)
        warps.append((np.sqrt, lambda z: np.square(z.clip(0))))
        warps.append((lambda raw: np.log(raw + shift), lambda z: (np.exp(z) - shift).clip(0)))
    return warps[np.argmin([abs(stats.skew(warp(y))) for warp, _ in warps])]


def cat_boost_with_variance(split: MixedSplit, levels: np.ndarray):
    """A normal distribution in each row, of the target under its least skewed warp."""
    warp, inverse = _least_skewed(split.y)
    model, _ = _fit_catboost(split, warp(split.y), loss_function="RMSEWithUncertainty")

    def forecast():
        mean, variance = model.predict(with_codes(split.X_test)[0]).T

        def quantiles(at):
            return inverse(mean[:, None] + np.sqrt(variance)[:, None] * stats.norm.ppf(at))

        return quantiles((np.arange(400) + 0.5) / 400).mean(1), quantiles(levels)

    return forecast


FITS = {
    "LightGBM": light_gbm,
    "CatBoost": cat_boost,
    "CatBoost with variance": cat_boost_with_variance,
}
