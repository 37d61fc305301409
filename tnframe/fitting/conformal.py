"""Split conformal prediction."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

from tnframe.backend import Backend, to_numpy
from tnframe.fitting.refitting import Refitting
from tnframe.learners import Task
from tnframe.likelihoods.random import Key, generator
from tnframe.models import FittedModel
from tnframe.models.calibration import Calibrated, Calibration
from tnframe.tables import Rows
from tnframe.tables.pieces import fold, loaded


class Conformal(Refitting):
    """Split conformal intervals, from held-out residuals scaled by another method's deviation.

    For exchangeable rows, intervals for observations cover at least their level, whatever the
    model. Everything else comes from the base method, fitted without the calibration rows. A
    classifier has no such intervals, so it gets the base method, fitted to all rows.

    Parameters
    ----------
    base : str or Uncertainty, default "auto"
        The method whose standard deviation scales the residuals.
    splitter : scikit-learn splitter, optional
        Its last split gives the rows to fit and to calibrate on: `TimeSeriesSplit` calibrates on
        the latest. By default a random quarter of the rows, or of the `groups` given to `fit`.
    """

    def __init__(self, base: Any = "auto", splitter: Any = None) -> None:
        self.base = base
        self.splitter = splitter

    def check_settings(self) -> None:
        if self.splitter is not None and not hasattr(self.splitter, "get_n_splits"):
            raise ValueError(
                "Conformal's splitter must be a scikit-learn splitter, such as "
                f"TimeSeriesSplit(); got {self.splitter!r}."
            )

    def wrap(self, fit: Callable[[Task], FittedModel], task: Task) -> FittedModel:
        if task.classes:
            return fit(task)
        fitted, rows = self._split(task.rows, task.seed)
        model = fit(task.subset(fitted))
        exposure = [rows.facts["exposure"]] if "exposure" in rows.facts else []
        score = partial(_scores, model, task.backend.accurate)
        scores = fold(score, np.concatenate, rows.X, rows.y, *exposure)
        order = np.argsort(scores)
        return Calibrated(model, Calibration(scores[order], np.cumsum(loaded(rows.weight)[order])))

    def _split(self, rows: Rows, key: Key) -> tuple[Rows, Rows]:
        """The rows to fit, and those to calibrate on."""
        if "censored" in rows.facts:
            raise ValueError(
                "Conformal intervals need the held-out rows' real values, which censoring hides. "
                "Use uncertainty='auto'."
            )
        splitter = self.splitter
        if splitter is None:
            rows = rows.canonical() if rows.groups is None and rows.has_copies else rows
            shuffle = ShuffleSplit if rows.groups is None else GroupShuffleSplit
            # One split for all rounds of a warm start, so that none is fitted to calibration rows.
            seed = int(generator(key[0], "conformal").integers(2**32))
            splitter = shuffle(n_splits=1, test_size=0.25, random_state=seed)
        # In order, so that a mapped file or a cluster reads each piece of the table once.
        fitted, held_out = map(np.sort, deque(splitter.split(rows.X, rows.y, rows.groups), 1).pop())
        return rows[fitted], rows[held_out]


def _scores(
    model: FittedModel, backend: Backend, X: np.ndarray, y: np.ndarray, exposure: Any = None
) -> np.ndarray:
    if exposure is not None:
        model, X = model.exposed(), np.c_[X, exposure]
    forecast = model.forecast(backend.asarray(X))
    return abs(y - to_numpy(forecast.prediction)) / to_numpy(forecast.target.std())
