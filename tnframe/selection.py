"""Choosing settings by both error and intervals (Smeenk, Algorithm 2)."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import make_scorer, mean_squared_error, zero_one_loss
from sklearn.model_selection import GridSearchCV
from sklearn.utils.validation import check_is_fitted

from tnframe.metrics import get_scorer
from tnframe.metrics.scorers import last_step
from tnframe.part import check_number

__all__ = ["CoverageSearchCV", "lowest_cwc", "thesis_grid"]

_REGULARIZATIONS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
_PRIOR_VARIANCES = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 5.0, 10.0, 50.0, 100.0)
_NOISE_OF_NUMBERS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.5)
_NOISE_OF_CLASSES = (0.01, 0.1, 0.5, 1.0, 10.0, 40.0, 80.0, 120.0)


def thesis_grid(method: str, rows: float, classification: bool = False) -> dict[str, list[Any]]:
    """The thesis's candidates for "delta", "single_core" or "bayesian", as a `param_grid`.

    The grid also sets the solver, with ten sweeps, the likelihood and the uncertainty method.
    The thesis adds its penalty to the sum of squares and `ALS` adds it to their mean, so its λ is
    divided here by `rows`, the number of training rows.
    """
    if not rows > 0:
        raise ValueError(f"rows is the number of training rows; got {rows!r}.")
    als = {"solver": ["als"], "solver__regularization": [each / rows for each in _REGULARIZATIONS]}
    grids: dict[str, dict[str, Any]] = {
        "delta": {**als, "uncertainty": ["delta"]},
        "single_core": {
            **als,
            "uncertainty": ["single_core"],
            "uncertainty__prior_variance": _PRIOR_VARIANCES,
        },
        "bayesian": {
            "solver": ["bayesian_als"],
            "solver__prior_variance": _PRIOR_VARIANCES,
            "solver__random_start": [True],
            "uncertainty": ["unscented"],
            "likelihood__noise_variance": _NOISE_OF_NUMBERS,
        },
    }
    if method not in grids:
        raise ValueError(f"The thesis's methods are {', '.join(grids)}; got {method!r}.")
    grid = {**grids[method], "solver__sweeps": [10], "solver__tol": [0], "likelihood": ["gaussian"]}
    if classification:
        grid["likelihood__noise_variance"] = _NOISE_OF_CLASSES
    return {name: list(values) for name, values in grid.items()}


def lowest_cwc(cv_results: dict[str, Any], tolerance: float = 0.5) -> int:
    """The candidate with the lowest CWC among those within 1 + `tolerance` of the lowest error.

    It is a `refit` for any scikit-learn search whose scores are "neg_error" and "neg_cwc".

    Returns
    -------
    int
        The candidate's position.
    """
    errors, criteria = (-np.asarray(cv_results[f"mean_test_neg_{n}"]) for n in ("error", "cwc"))
    scored = np.isfinite(errors) & np.isfinite(criteria)
    if not scored.any():
        raise ValueError("No candidate could be scored. Search with error_score='raise' for why.")
    close = np.flatnonzero(scored & (errors <= (1 + tolerance) * errors[scored].min()))
    return int(close[criteria[close].argmin()])


@dataclass(eq=False, repr=False)
class CoverageSearchCV(GridSearchCV):
    """A grid search that keeps the candidates of low error, and of those takes the lowest CWC.

    The error is the mean squared error, or the share of wrong classes. The attributes are
    `GridSearchCV`'s, with the scores "neg_error" and "neg_cwc". The methods for intervals
    are passed on to `best_estimator_`.

    Parameters
    ----------
    estimator, param_grid, cv, n_jobs, verbose, error_score
        As in `GridSearchCV`.
    tolerance : float, default 0.5
        p: a candidate's error may be 1 + p times the lowest.
    level, coverage, steepness
        See `tnframe.metrics.get_scorer`. The thesis has 0.9545, 0.95 and 50.
    """

    pre_dispatch = "2*n_jobs"
    return_train_score = False

    estimator: Any
    param_grid: Any
    _: KW_ONLY
    tolerance: float = 0.5
    level: float = 0.95
    coverage: float | None = None
    steepness: float = 50.0
    cv: Any = None
    n_jobs: int | None = None
    verbose: int = 0
    error_score: Any = np.nan

    @property
    def scoring(self) -> dict[str, Any]:
        """The two scorers."""
        criterion = get_scorer(
            "neg_cwc", self.level, coverage=self.coverage, steepness=self.steepness
        )
        loss = zero_one_loss if is_classifier(self.estimator) else mean_squared_error
        error = make_scorer(loss, greater_is_better=False)
        if get_config()["enable_metadata_routing"]:
            error.set_score_request(sample_weight=True)
        return {"neg_error": error, "neg_cwc": criterion}

    @property
    def refit(self) -> Any:
        """The rule that picks a candidate."""
        check_number(self, "tolerance")
        return partial(lowest_cwc, tolerance=self.tolerance)

    def predict(self, X: Any, **options: Any) -> Any:
        """The best estimator's `predict`, with options such as `return_std`."""
        return self._ask("predict", X, **options)

    def predict_interval(self, X: Any, level: float = 0.95, **options: Any) -> Any:
        """The best regressor's `predict_interval`."""
        return self._ask("predict_interval", X, level, **options)

    def predict_distribution(self, X: Any, **options: Any) -> Any:
        """The best regressor's `predict_distribution`."""
        return self._ask("predict_distribution", X, **options)

    def decision_interval(self, X: Any, level: float = 0.95, **options: Any) -> Any:
        """The best classifier's `decision_interval`."""
        return self._ask("decision_interval", X, level, **options)

    def is_confident(self, X: Any, level: float = 0.95) -> Any:
        """The best classifier's `is_confident`."""
        return self._ask("is_confident", X, level)

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """The best estimator's own score: R², or the accuracy."""
        return self._ask("score", X, y, **params)

    def _ask(self, method: str, X: Any, *arguments: Any, **options: Any) -> Any:
        check_is_fitted(self)
        model, X = last_step(self.best_estimator_, X)
        return getattr(model, method)(X, *arguments, **options)
