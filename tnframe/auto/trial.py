"""One candidate in the search, with its fits: one for each fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from tnframe.auto.judges import Judge
from tnframe.distributions import Forecast
from tnframe.fitting.path import count_models, fit_output
from tnframe.fitting.target import Scales
from tnframe.learners.base import Candidate
from tnframe.learners.folds import Fold
from tnframe.learners.task import Task
from tnframe.learners.views import View
from tnframe.likelihoods.random import Key
from tnframe.models import FittedModel, TransformedInput
from tnframe.models.blend import Moments
from tnframe.registry import name_of

_MIN_SWEEPS = 8
ALL_ROWS = -1
"""The number of the model that `Trial.finish` adds to those of the folds."""


@dataclass(eq=False)
class Trial:
    """`task` holds the table as the candidate sees it. `report` is its row of the leaderboard.

    `held_out` is the forecast that it was last judged by.
    """

    candidate: Candidate
    view: View
    task: Task
    scales: Scales
    report: dict[str, Any]
    models: dict[int, FittedModel] = field(default_factory=dict)
    held_out: Any = None

    @classmethod
    def of(cls, scales: Scales, candidate: Candidate, kept: Sequence[int], seed: Key) -> Self:
        """The candidate on the `kept` columns, not yet fitted."""
        task = scales.task
        view = View.along(task, kept, candidate.axes, seed)
        likelihood = candidate.likelihood or ("probit" if task.classes else "gaussian")
        name = likelihood if isinstance(likelihood, str) else name_of(likelihood)
        report = {"name": candidate.name, **candidate.settings, "likelihood": name}
        report |= {"axes": candidate.axes, "columns": len(kept), "weight": 0.0, "sweeps": 0}
        return cls(candidate, view, replace(view.applied_to(task), seed=seed), scales, report)

    def cost(self, rows: int) -> float:
        """Of one sweep over this many rows."""
        candidate, task = self.candidate, replace(self.task, sweeps=1)
        each = (candidate.cost or candidate.learner.cost)(task, rows)
        return each * count_models(task, candidate.likelihood)

    def affordable(self, work: float, cost: float, least: int = 0, most: float = np.inf) -> int:
        """The sweeps of this `cost` that `work` pays for. A fit that cannot be resumed is one."""
        sweeps = int(np.clip(work / cost, least or _MIN_SWEEPS, most))
        return sweeps if self.candidate.learner.iterates else 1

    def advance(self, fold: int, positions: np.ndarray, sweeps: int) -> None:
        """Start or continue one fold's fit, on the rows at these positions."""
        task = self.task.subset(self.task.rows[positions], fold, self.report["sweeps"])
        starts = [self.models[fold]] if fold in self.models else []
        self.models[fold] = self._fit(task, starts, sweeps)

    def finish(self, sweeps: int) -> None:
        """Continue every fold's fit on all rows."""
        self.models[ALL_ROWS] = self._fit(self.task, list(self.models.values()), sweeps)

    def fit_to(self, whole: Task) -> None:
        """In place of `finish`: a fresh fit to a longer table, for as long as the learner likes."""
        task = replace(self.view.applied_to(whole), seed=self.task.seed)
        self.models[ALL_ROWS] = fit_output(
            self.candidate.learner, task, self.candidate.likelihood, self.scales
        )

    def model(self, fold: int) -> FittedModel:
        """One fold's model, of the whole table's columns."""
        return TransformedInput(self.models[fold], self.view)

    def forecast(self, positions: Mapping[int, np.ndarray]) -> Forecast:
        """In NumPy: each numbered model at the rows at its positions, end to end."""
        task, pairs = self.task, positions.items()
        return Forecast.join([task.forecast(self.models[n], task.rows[at]) for n, at in pairs])

    def score(self, judge: Judge, folds: Sequence[Fold]) -> None:
        """Forecast the rows that the folds hold out. It counts as dropped until made a finalist."""
        self.held_out = self.forecast({number: fold.test for number, fold in enumerate(folds)})
        self.report |= {"stage": "dropped", **judge.scores(self.held_out)}

    def _fit(self, task: Task, starts: list[FittedModel], sweeps: int) -> FittedModel:
        learner = self.candidate.learner
        starts = starts if learner.iterates else []
        self.report["sweeps"] += sweeps * (len(starts) or 1)
        task = replace(task, starts=tuple(starts), sweeps=sweeps)
        return fit_output(learner, task, self.candidate.likelihood, self.scales)


def moments_of(trials: Sequence[Trial]) -> Moments:
    """Those of the forecasts that the trials were last judged by."""
    return Moments.of([trial.held_out for trial in trials])
