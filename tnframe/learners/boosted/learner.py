"""The learner of a model and boosted networks on its residuals."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tnframe.learners.base import Candidate, Learner
from tnframe.learners.boosted.boosting import Booster, residuals_of
from tnframe.learners.folds import make_folds
from tnframe.learners.task import Task
from tnframe.likelihoods import Likelihood
from tnframe.models import FittedModel
from tnframe.part import IncompatibleParts, check_number
from tnframe.registry import resolve


class Boosted(Learner):
    """Another learner's model, plus small networks boosted on its residuals. For numbers.

    Held-out rows choose the number of networks. The intervals keep the width that the other learner
    gave them. The Auto estimators try it only when asked to.

    Parameters
    ----------
    base : str or Learner, default "network"
    max_stages : int, default 100
        The most networks to add.
    """

    def __init__(self, base: Any = "network", max_stages: int = 100) -> None:
        self.base = base
        self.max_stages = max_stages

    def check_settings(self) -> None:
        check_number(self, "max_stages", integer=True)

    def fit(self, task: Task, likelihood: Likelihood) -> FittedModel:
        if not task.scales(likelihood):
            raise IncompatibleParts(
                "Boosting fits residuals, so it needs numbers with additive noise."
            )
        base, task = resolve("learner", self.base), replace(task, starts=())
        rows, fold = task.rows, make_folds(task.rows, None, task.rng("folds"))[0]
        first = base.fit(task.subset(rows[fold.train], "trial"), likelihood)
        booster = Booster(task, (*task.seed, "boost"))
        seen, held_out = (residuals_of(task, first, rows[own]) for own in (fold.train, fold.test))
        stages = booster.count_stages(seen, held_out, self.max_stages)
        model = base.fit(task, likelihood)
        return booster.boosted(model, stages) if stages else model

    def cost(self, task: Task, rows: int) -> float:
        return 5 + 3e-4 * rows * len(task.columns)

    def candidates(self, task: Task, max_cost: float) -> Iterable[Candidate]:
        return ()
