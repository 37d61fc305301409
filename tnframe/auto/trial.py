"""One candidate in the search, with its fits: one for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from tnframe.distributions import Forecast
from tnframe.fitting.balance import balanced
from tnframe.fitting.path import count_models, fit_output
from tnframe.fitting.target import Scales
from tnframe.learners.base import Candidate, likelihood_for
from tnframe.learners.folds import Fold
from tnframe.learners.task import Task
from tnframe.learners.views import View
from tnframe.models import FittedModel, TransformedInput
from tnframe.registry import name_of
from tnframe.tables import Rows


@dataclass(eq=False)
class Trial:
    """`task` holds the table as the candidate sees it. `report` is its row of the leaderboard.

    `held_out` is its forecast of the rows that the folds so far hold out.
    """

    candidate: Candidate
    view: View
    task: Task
    scales: Scales
    report: dict[str, Any]
    models: dict[int, FittedModel] = field(default_factory=dict)
    held_out: Any = None

    @classmethod
    def of(cls, scales: Scales, candidate: Candidate, kept: Sequence[int], number: int) -> Self:
        """The candidate on the `kept` columns, not yet fitted."""
        task, seed = scales.task, (*scales.task.seed, number)
        view = View.along(task, kept, candidate.axes, seed)
        likelihood = candidate.likelihood or ("probit" if task.classes else "gaussian")
        name = likelihood if isinstance(likelihood, str) else name_of(likelihood)
        report = {"name": candidate.name, **candidate.settings, "likelihood": name}
        report |= {"axes": candidate.axes, "columns": len(kept), "stage": "dropped", "weight": 0.0}
        own = replace(view.applied_to(task), seed=seed)
        return cls(candidate, view, own, scales, report | {"sweeps": 0})

    def cost(self, rows: int) -> float:
        """Of one sweep over this many rows, or of a fit that cannot be resumed."""
        candidate, task = self.candidate, replace(self.task, sweeps=1)
        each = (candidate.cost or candidate.learner.cost)(task, rows)
        return each * count_models(task, candidate.likelihood)

    def advance(self, number: int, fold: Fold, sweeps: int) -> None:
        """Start or continue the fit of the fold with this number."""
        task = self.task.subset(self.task.rows[fold.train], number, self.report["sweeps"])
        starts = [self.models[number]] if number in self.models else []
        self.models[number] = self._fit(task, starts, sweeps)

    def forecast(self, folds: Sequence[Fold]) -> Forecast:
        """In NumPy: each fold's model at the rows that it has not seen, end to end."""
        task, pairs = self.task, enumerate(folds)
        return Forecast.join([task.forecast(self.models[n], task.rows[f.test]) for n, f in pairs])

    def finish(self, sweeps: int | None, whole: Task | None, afresh: bool) -> FittedModel:
        """Every fold's fit goes on with all rows, or a fresh one takes the `whole` long table."""
        task, starts = self.task, [] if afresh else list(self.models.values())
        if whole and self.candidate.learner.streams:
            task, starts, sweeps = replace(self.view.applied_to(whole), seed=task.seed), [], None
        model = self._fit(task, starts, sweeps)
        if sweeps:  # a fit of the learner's own length is balanced already
            model = balanced(model, task, likelihood_for(task, self.candidate.likelihood))
        return TransformedInput(model, self.view)

    def at(self, rows: Rows) -> Forecast:
        """The first fold's forecast of rows that have all of the table's columns."""
        return self.task.forecast(TransformedInput(self.models[0], self.view), rows)

    def _fit(self, task: Task, starts: list[FittedModel], sweeps: int | None) -> FittedModel:
        learner = self.candidate.learner
        starts = starts if learner.iterates else []
        self.report["sweeps"] += (sweeps or 0) * (len(starts) or 1) if learner.iterates else 1
        task = replace(task, starts=tuple(starts), sweeps=sweeps)
        return fit_output(learner, task, self.candidate.likelihood, self.scales)
