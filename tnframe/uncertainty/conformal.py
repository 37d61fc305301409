"""Split conformal prediction."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

from tnframe.backend import to_numpy
from tnframe.engine import Problem, Rows
from tnframe.likelihoods.random import generator
from tnframe.solvers import Solver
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
        *_, (fitted, held_out) = splitter.split(rows.X, rows.y, rows.groups)
        predictor = choose(self.base, problem, solver).fit(problem.subset(rows[fitted]), solver)
        batches = np.split(held_out, range(_ROWS_AT_ONCE, len(held_out), _ROWS_AT_ONCE))
        scores = np.concatenate([_scores(problem, predictor, rows[batch]) for batch in batches])
        order = np.argsort(scores)
        cumulative = np.cumsum(rows.weight[held_out][order])
        return replace(predictor, calibration=Calibration(scores[order], cumulative))


def _scores(problem: Problem, predictor: Predictor, rows: Rows) -> np.ndarray:
    bases = problem.bases(rows)
    mean, variance = predictor.posterior.moments(bases)
    noise = problem.likelihood.predictive(predictor.noises, problem.modes, bases)
    return abs(rows.y - to_numpy(mean)) / to_numpy(variance + noise.var()) ** 0.5
