"""The estimators that choose their own networks."""

from typing import Any

import pandas as pd

from tnframe.auto import Blend, Table, find_blend
from tnframe.estimators.base import Job, TensorEstimator
from tnframe.estimators.classification import Classification
from tnframe.estimators.diagnose import warn_if_useless
from tnframe.estimators.regression import Regression
from tnframe.part import check_number
from tnframe.storage import saved_as


class _AutoEstimator(TensorEstimator):
    warm_start = False

    def __init__(
        self,
        budget: float | None = None,
        splitter: Any = None,
        *,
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
        self.backend = backend
        self.device = device
        self.dtype = dtype
        self.n_jobs = n_jobs
        self.max_memory = max_memory
        self.random_state = random_state
        self.verbose = verbose

    def _fit_models(self, job: Job) -> list[Blend]:
        check_number(self, "budget", strict=True, optional=True)
        categorical = [kind == "category" for kind in job.schema.kinds]
        classes = self.target_type == "class"
        blends = []
        for number, rows in enumerate(job.outputs):
            table = Table(rows, job.columns, categorical, classes, job.backend, job.resources)
            blends.append(find_blend(table, self.budget, self.splitter, (*job.seed, number)))
            warn_if_useless(blends[-1].skill)
        return blends

    @property
    def leaderboard_(self) -> pd.DataFrame:
        """Every network that was tried, with its held-out scores and its weight in the blend."""
        rows = [
            {"output": number, **row}
            for number, blend in enumerate(self.fit_.models)
            if isinstance(blend, Blend)
            for row in blend.leaderboard
        ]
        table = pd.DataFrame(rows).sort_values(
            ["output", "weight", "error"], ascending=[True, False, True]
        )
        return table.reset_index(drop=True).drop(columns=["output"] * (len(self.fit_.models) == 1))


@saved_as("auto_regressor")
class AutoTensorRegressor(Regression, _AutoEstimator):
    """Tries several tensor networks within a budget, and blends the good ones.

    It has `TensorRegressor`'s methods, and its parameters from `backend` on.

    Parameters
    ----------
    budget : float, optional
        The work to spend on each output, in fits of the default `TensorRegressor`. By default 5,
        or less on a large table, but at least 1. Work is counted, not timed, so one seed gives one
        result.
    splitter : scikit-learn splitter or int, optional
        Its last five splits give the rows to judge on. By default they are chosen at random, by
        whole `groups` if `fit` is given any. Every row is fitted in the end.
    """


@saved_as("auto_classifier")
class AutoTensorClassifier(Classification, _AutoEstimator):
    """`AutoTensorRegressor`'s search and parameters, with `TensorClassifier`'s methods."""
