"""Linear and boosted models with the objective that suits each target.

The boosted ones stop early on 15% of the rows, and are then refitted on all.
"""

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from mixed_peers import PATIENCE, ROUNDS, with_calendar
from mixed_tables import MixedSplit
from panel_cases import long_form
from scipy import optimize, stats
from sklearn.linear_model import TweedieRegressor
from sklearn.model_selection import GridSearchCV, train_test_split

_TREES = {"learning_rate": 0.03, "num_leaves": 15, "min_child_samples": 20, "n_jobs": 1}
_TREES |= {"subsample": 0.8, "subsample_freq": 1, "colsample_bytree": 0.8, "verbose": -1}


def _design(split: MixedSplit) -> tuple[np.ndarray, np.ndarray]:
    """Standardised, with indicators for categories, and the median for a missing value."""
    both = pd.get_dummies(pd.concat([split.X, split.X_test]), dtype=float)
    train = both[: len(split.X)]
    both = ((both.fillna(train.median()) - train.mean()) / train.std()).fillna(0).to_numpy()
    return both[: len(train)], both[len(train) :]


def tweedie_glm(split: MixedSplit, power: float) -> np.ndarray:
    """With a ridge penalty by cross-validation."""
    (X, X_test), model = _design(split), TweedieRegressor(power=power, link="log", max_iter=1000)
    search = GridSearchCV(model, {"alpha": np.geomspace(1e-4, 10, 6)})
    return search.fit(X, split.y).predict(X_test)


def _boosted(X: pd.DataFrame, y: np.ndarray, shuffle: bool = True, **settings):
    """The refitted model, and the early fit's held-out residuals."""
    model = lightgbm.LGBMRegressor(n_estimators=ROUNDS, random_state=0, **_TREES, **settings)
    X_fit, X_held, y_fit, y_held = train_test_split(
        X, y, test_size=0.15, shuffle=shuffle, random_state=0
    )
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    residuals = y_held - model.fit(
        X_fit, y_fit, eval_set=[(X_held, y_held)], callbacks=[stop]
    ).predict(X_held)
    return model.set_params(n_estimators=model.best_iteration_).fit(X, y), residuals


def boosted_tweedie(split: MixedSplit, power: float) -> np.ndarray:
    settings = {"objective": "tweedie", "tweedie_variance_power": power}
    settings = {"objective": "poisson"} if power == 1 else settings
    return _boosted(with_calendar(split.X), split.y, **settings)[0].predict(
        with_calendar(split.X_test)
    )


def _censored_loss(logs: np.ndarray, censored: np.ndarray, mean: np.ndarray, std: float) -> float:
    normal = stats.norm(mean, std)
    return -np.where(censored, normal.logsf(logs), normal.logpdf(logs)).mean()


def aft(split: MixedSplit, censored: np.ndarray):
    """The linear log-normal accelerated-failure-time model, by maximum likelihood."""
    (X, X_test), logs = _design(split), np.log(split.y)

    def loss(p: np.ndarray) -> float:
        return _censored_loss(logs, censored, p[0] + X @ p[2:], np.exp(p[1]))

    p = optimize.minimize(loss, np.r_[logs.mean(), np.zeros(1 + X.shape[1])], method="L-BFGS-B").x
    return stats.lognorm(np.exp(p[1]), scale=np.exp(p[0] + X_test @ p[2:]))


def boosted_aft(split: MixedSplit, censored: np.ndarray):
    """XGBoost's log-normal objective, with the scale that does best on the held-out rows."""
    X, X_test = _design(split)

    def matrix(rows) -> xgboost.DMatrix:
        upper = np.where(censored, np.inf, split.y)[rows]
        return xgboost.DMatrix(X[rows], label_lower_bound=split.y[rows], label_upper_bound=upper)

    def early_run(settings: dict) -> xgboost.Booster:
        """XGBoost's own metric takes the scale to be 1."""
        known, scale = (
            (np.log(split.y[held]), censored[held]),
            settings["aft_loss_distribution_scale"],
        )
        return xgboost.train(
            settings | {"disable_default_eval_metric": True},
            matrix(fit),
            ROUNDS,
            evals=[(matrix(held), "held")],
            custom_metric=lambda medians, _: (
                "loss",
                _censored_loss(*known, np.log(medians), scale),
            ),
            early_stopping_rounds=PATIENCE,
            verbose_eval=False,
        )

    fit, held = train_test_split(np.arange(len(X)), test_size=0.15, random_state=0)
    shared = {"objective": "survival:aft", "eta": 0.03, "max_depth": 4, "subsample": 0.8}
    shared |= {"nthread": 1, "base_score": np.median(split.y)}
    options = [shared | {"aft_loss_distribution_scale": s} for s in np.geomspace(0.5, 4, 13)]
    runs = list(map(early_run, options))
    best = int(np.argmin([run.best_score for run in runs]))
    model = xgboost.train(options[best], matrix(slice(None)), runs[best].best_iteration + 1)
    median = model.predict(xgboost.DMatrix(X_test))
    return stats.lognorm(options[best]["aft_loss_distribution_scale"], scale=median)


def boosted_calendar(past: pd.Series, dates: pd.Index, levels: np.ndarray) -> np.ndarray:
    """LightGBM on the day, weekday and day of the year. The latest rows give its quantiles."""
    X, X_test = (with_calendar(pd.DataFrame({"date": each})) for each in (past.index, dates))
    model, residuals = _boosted(X, past.to_numpy(), shuffle=False)
    return model.predict(X_test)[:, None] + np.quantile(residuals - np.median(residuals), levels)


def seasonal_naive(past: pd.Series, dates: pd.Index, levels: np.ndarray) -> np.ndarray:
    """The last week again, with the quantiles of the past's changes over as many weeks."""
    y, days = past.to_numpy(), np.arange(len(dates))
    changes = [np.quantile(y[lag:] - y[:-lag], levels) for lag in 7 * (days // 7 + 1)]
    return y[days % 7 - 7, None] + np.array(changes)


def last_season(past: pd.DataFrame, dates: pd.Index, season: int) -> np.ndarray:
    """A panel's seasonal naive forecast, with a column for each series."""
    return np.resize(past.to_numpy()[-season:], (len(dates), past.shape[1]))


def ets(past: pd.DataFrame, dates: pd.Index, season: int) -> np.ndarray:
    """Exponential smoothing of each series alone, in the form with the best AICc."""
    from statsforecast.models import AutoETS

    each = [AutoETS(season).forecast(y, len(dates))["mean"] for y in past.to_numpy(float).T]
    return np.transpose(each)


def boosted_panel(past: pd.DataFrame, dates: pd.Index, season: int) -> np.ndarray:
    """400 trees on log(1 + y), from the name, the time, the weekday and the day of the year."""
    known, new = long_form(past), long_form(pd.DataFrame(0.0, dates, past.columns))
    X, X_new = (
        with_calendar(each[["date", "name"]].astype({"name": "category"})) for each in (known, new)
    )
    model = lightgbm.LGBMRegressor(n_estimators=400, random_state=0, n_jobs=1, verbose=-1)
    return np.expm1(model.fit(X, np.log1p(known.y)).predict(X_new)).reshape(len(dates), -1)
