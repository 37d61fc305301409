"""Split conformal prediction."""

from collections import deque
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

from tnframe.backend import Backend, to_numpy
from tnframe.distributions import Forecast, Mixture
from tnframe.engine import Problem
from tnframe.features import Encoder
from tnframe.likelihoods import Likelihood, NewRows
from tnframe.likelihoods.random import generator
from tnframe.solvers import Solver
from tnframe.tables.pieces import fold, loaded
from tnframe.uncertainty.base import Calibration, Predictor, Uncertainty, choose

_ROWS_AT_ONCE = 512


class Conformal(Uncertainty):
    """Split conformal intervals, from held-out residuals scaled by another method's spread.

    For exchangeable rows, intervals for observations cover at least their level, whatever the
    model. Everything else comes from the base method, fitted without the calibration rows.

    Parameters
    ----------
    base : str or Uncertainty, default "auto"
        The method whose standard deviation scales the residuals.
    splitter : scikit-learn splitter, optional
        Its last split gives the rows to fit and to calibrate on: `TimeSeriesSplit` calibrates on
        the latest. By default a random quarter of the rows, or of the `groups` given to `fit`.
    """

    def __init__(self, base: str | Uncertainty = "auto", splitter: Any = None) -> None:
        self.base = base
        self.splitter = splitter

    def check_settings(self) -> None:
        if self.splitter is not None and not hasattr(self.splitter, "get_n_splits"):
            raise ValueError(
                "Conformal's splitter must be a scikit-learn splitter, such as "
                f"TimeSeriesSplit(); got {self.splitter!r}."
            )

    def check_problem(self, problem: Problem, solver: Solver) -> None:
        choose(self.base, problem, solver)

    def fit(self, problem: Problem, solver: Solver) -> Predictor:
        rows, splitter = problem.rows, self.splitter
        if splitter is None:
            shuffle = ShuffleSplit if rows.groups is None else GroupShuffleSplit
            # One split for all rounds of a warm start, so that none is fitted to calibration rows.
            seed = int(generator(problem.seed[0], "conformal").integers(2**32))
            splitter = shuffle(n_splits=1, test_size=0.25, random_state=seed)
        # In order, so that a mapped file or a cluster reads each piece of the table once.
        fitted, held_out = map(np.sort, deque(splitter.split(rows.X, rows.y, rows.groups), 1).pop())
        predictor = choose(self.base, problem, solver).fit(problem.subset(rows[fitted]), solver)
        rows = rows[held_out]
        parts = problem.encoder, problem.likelihood, problem.backend, problem.offset, predictor
        scores = fold(partial(_scores, *parts), np.concatenate, rows.X, rows.y)
        order = np.argsort(scores)
        cumulative = np.cumsum(loaded(rows.weight)[order])
        return replace(predictor, calibration=Calibration(scores[order], cumulative))


def _scores(
    encoder: Encoder,
    likelihood: Likelihood,
    backend: Backend,
    offset: float,
    predictor: Predictor,
    X: np.ndarray,
    y: np.ndarray,
) -> np.ndarray:
    forecasts = []
    for start in range(0, len(y), _ROWS_AT_ONCE):
        bases = encoder.bases(backend.asarray(X[start : start + _ROWS_AT_ONCE]))
        mean, variance = predictor.posterior.moments(bases)
        f = Mixture.normal(offset + mean, variance)
        forecasts.append(NewRows(f, predictor.noises, encoder.modes, bases).forecast(likelihood))
    forecast = Forecast.join(forecasts)
    return abs(y - to_numpy(forecast.prediction)) / to_numpy(forecast.target.std())
