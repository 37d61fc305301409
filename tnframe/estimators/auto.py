"""The estimators that choose their own networks."""

from typing import Any

import pandas as pd

from tnframe.estimators.base import TensorEstimator
from tnframe.estimators.classification import Classification
from tnframe.estimators.regression import Regression
from tnframe.learners import Learner
from tnframe.learners.auto import Search
from tnframe.storage import saved_as


class _AutoEstimator(TensorEstimator):
    warm_start = False
    leaderboard_: pd.DataFrame

    def __init__(
        self,
        budget: float | None = None,
        splitter: Any = None,
        *,
        candidates: Any = None,
        weighting: str = "auto",
        backend: str = "numpy",
        device: Any = None,
        dtype: Any = "float64",
        n_jobs: int | None = None,
        max_memory: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.budget = budget
        self.splitter = splitter
        self.candidates = candidates
        self.weighting = weighting
        self.backend = backend
        self.device = device
        self.dtype = dtype
        self.n_jobs = n_jobs
        self.max_memory = max_memory
        self.random_state = random_state
        self.verbose = verbose

    def _learner(self) -> Learner:
        return Search(self.budget, self.splitter, self.candidates)


@saved_as("auto_regressor")
class AutoTensorRegressor(Regression, _AutoEstimator):
    """Tries several tensor networks within a budget, and blends the good ones.

    It has `TensorRegressor`'s methods, and its parameters from `weighting` on.

    Parameters
    ----------
    budget : float, optional
        The work to spend on each output, in fits of the default `TensorRegressor`. By default 5,
        or less on a large table, but at least 1. Work is counted, not timed, so one seed gives one
        result.
    splitter : scikit-learn splitter or int, optional
        Its last five splits give the rows to judge on. By default they are chosen at random, by
        whole `groups` if `fit` is given any. Every row is fitted in the end.
    candidates : list of str or Learner, optional
        A learner's name stands for all that it offers, and an instance for itself. By default,
        what every registered learner offers.
    """


@saved_as("auto_classifier")
class AutoTensorClassifier(Classification, _AutoEstimator):
    """`AutoTensorRegressor`'s search and parameters, with `TensorClassifier`'s methods."""
