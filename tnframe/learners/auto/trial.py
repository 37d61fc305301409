"""One candidate in the search, with its fits: one for each fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from tnframe.backend import get_backend
from tnframe.distributions import Forecast
from tnframe.learners.base import Candidate, likelihood_for
from tnframe.learners.folds import Fold
from tnframe.learners.stacking import HeldOut
from tnframe.learners.task import Task
from tnframe.learners.views import View
from tnframe.likelihoods.random import Key
from tnframe.models import FittedModel, TransformedInput
from tnframe.models.blend import BlendWeights, Moments
from tnframe.records import moved

ALL_ROWS = -1
"""The number of the model that `Trial.finish` adds to those of the folds."""


@dataclass(eq=False)
class Trial:
    """`task` holds the table as the candidate sees it. `report` is its row of the leaderboard."""

    candidate: Candidate
    view: View
    task: Task
    report: dict[str, Any]
    models: dict[int, FittedModel] = field(default_factory=dict)

    @classmethod
    def of(cls, task: Task, candidate: Candidate, kept: Sequence[int], seed: Key) -> Self:
        """The candidate on the `kept` columns, not yet fitted."""
        view = View.along(task, kept, candidate.axes, seed)
        likelihood = candidate.likelihood or ("probit" if task.classes else "gaussian")
        report = {"name": candidate.name, **candidate.settings, "likelihood": str(likelihood)}
        report |= {"axes": candidate.axes, "columns": len(kept), "weight": 0.0, "sweeps": 0}
        return cls(candidate, view, replace(view.applied_to(task), seed=seed), report)

    def cost(self, rows: int) -> float:
        """Of one sweep over this many rows."""
        return (self.candidate.cost or self.candidate.learner.cost)(self.task, rows)

    def affordable(self, work: float, cost: float, least: int, most: float = np.inf) -> int:
        """The sweeps of this `cost` that `work` pays for. A fit that cannot be resumed is one."""
        return int(np.clip(work / cost, least, most)) if self.candidate.learner.iterates else 1

    def advance(self, fold: int, positions: np.ndarray, sweeps: int) -> None:
        """Start or continue one fold's fit, on the rows at these positions."""
        task = self.task.subset(self.task.rows[positions], fold, self.report["sweeps"])
        starts = [self.models[fold]] if fold in self.models else []
        self.models[fold] = self._fit(replace(task, trial=True), starts, sweeps)

    def finish(self, sweeps: int) -> None:
        """Continue every fold's fit on all rows."""
        self.models[ALL_ROWS] = self._fit(self.task, list(self.models.values()), sweeps)

    def model(self, fold: int) -> FittedModel:
        """One fold's model, of the whole table's columns."""
        return TransformedInput(self.models[fold], self.view)

    def forecast(self, positions: Mapping[int, np.ndarray]) -> Forecast:
        """In NumPy: each numbered model at the rows at its positions, end to end."""
        xp, threads, X = self.task.backend.accurate, self.task.resources.threads, self.task.rows.X
        parts = [self.models[n].forecast(xp.asarray(X[at]), threads) for n, at in positions.items()]
        return Forecast.join(moved(tuple(parts), get_backend()))

    def _fit(self, task: Task, starts: list[FittedModel], sweeps: int) -> FittedModel:
        learner = self.candidate.learner
        starts = starts if learner.iterates else []
        self.report["sweeps"] += sweeps * (len(starts) or 1)
        task = replace(task, starts=tuple(starts), sweeps=sweeps)
        return learner.fit(task, likelihood_for(task, self.candidate.likelihood))


def judge(task: Task, trials: Sequence[Trial], folds: Sequence[Fold]) -> tuple[HeldOut, Moments]:
    """Forecast the rows that the folds hold out, and note each candidate's scores.

    A candidate counts as dropped until the search makes it a finalist.
    """
    tests = {number: fold.test for number, fold in enumerate(folds)}
    held_out = HeldOut.of(task, np.concatenate(list(tests.values())))
    moments = Moments.of([trial.forecast(tests) for trial in trials], held_out.classes)
    alone = BlendWeights.plain(np.ones(1), held_out.classes)
    for number, trial in enumerate(trials):
        trial.report |= {"stage": "dropped", **held_out.scores(alone(moments[[number]]))}
    return held_out, moments
