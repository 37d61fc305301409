"""The search: successive halving, stacking on held-out rows, and a last fit to all rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tnframe.learners.auto.ensemble import Ensemble
from tnframe.learners.auto.halving import FirstRound, Offer
from tnframe.learners.auto.trial import ALL_ROWS, Trial, held_out_by, judge, moments_of
from tnframe.learners.base import Candidate, Learner, outputs_of
from tnframe.learners.boosting import Booster, EarlyStop, residuals_of
from tnframe.learners.folds import SMALL_ROWS, Fold, make_folds
from tnframe.learners.recipes import default_recipe
from tnframe.learners.task import Task
from tnframe.learners.views import View
from tnframe.likelihoods import Likelihood
from tnframe.models import Described, Details, FittedModel
from tnframe.models.base import merged
from tnframe.part import check_number
from tnframe.registry import available, resolve
from tnframe.solvers import Gibbs

# The default work, in the units of `Learner.cost`, at this many rows, and how it grows with them.
_USUAL_WORK, _USUAL_ROWS, _POWERS = 16.0, 3000, (0.3, 0.7)
# Where another learner leaves under this share of the first one's error, the default work is up
# to this many default networks, within a limit.
_DECISIVE, _MOST_FITS, _MOST_WORK = 0.5, 5.0, 240.0
# The budget's shares for the first round, the folds, and at most the early stopping of boosting.
_FIRST_ROUND, _FOLDS, _BOOSTING = 0.2, 0.27, 0.13
_MIN_SWEEPS = 8
_MEMBER_SWEEPS = 150  # a candidate is affordable if the budget pays for this many of its sweeps


class Search(Learner):
    """The learner of the Auto estimators, which document its settings."""

    def __init__(
        self, budget: float | None = None, splitter: Any = None, candidates_from: Any = None
    ) -> None:
        self.budget = budget
        self.splitter = splitter
        self.candidates_from = candidates_from

    def fit(self, task: Task, likelihood: Likelihood) -> FittedModel:
        """The blend of the best candidates, each of which brings its own likelihood."""
        offers, rows = self._offers(), task.rows
        if self.splitter is None and rows.groups is None and rows.total_weight <= SMALL_ROWS:
            task = replace(task, rows=rows.canonical())
        folds = make_folds(task.rows, self.splitter, task.rng("folds"))
        first, work = FirstRound(task, folds[0], offers), self._work(task)
        kept, relevance = first.screen(_FIRST_ROUND * work)
        screened = View(tuple(kept)).applied_to(task) if kept else task
        work = self._work(screened)
        first.run(kept, _FIRST_ROUND * work, self._work(screened, True) / _MEMBER_SWEEPS)
        errors = [trial.report["error"] for trial in first.tried]
        work = self._work(screened, min(errors) < _DECISIVE * errors[0])

        trials, weights = first.survivors(2 * work / _MEMBER_SWEEPS)
        _cross_validate(task, trials, weights, folds, _FOLDS * work)
        held_out = held_out_by(task, folds)
        ensemble = Ensemble.of(trials, held_out)
        booster, stop = (
            Booster(task, relevance, (*task.seed, "boost")),
            EarlyStop(0, 0, np.zeros(1)),
        )
        left = work - first.spent - _FOLDS * work
        if kept and not task.classes:
            stop = _try_boosting(booster, ensemble, folds, _BOOSTING * work)
            left -= stop.tried * sum(booster.cost(len(fold.train)) for fold in folds)
            left -= stop.stages * booster.cost(len(task.rows))
        ensemble, forecast = ensemble.calibrated(held_out, stop.offsets)
        model = _finish(task, ensemble, booster, stop.stages, left)

        board = [trial.report for trial in first.tried]
        if stop.tried:
            scores = {
                "stage": "correction" if stop.stages else "dropped",
                **held_out.scores(forecast),
            }
            board.append(booster.report(stop.stages or stop.tried) | scores)
        skill = held_out.without_outliers(moments_of(ensemble.members)).skill(forecast)
        # Where no finalist is a dense network, the best one that was tried stands in.
        ranked = sorted((t for t in first.tried if t.models), key=lambda t: t.report["error"])
        others = (trial.models[0].details() for trial in ranked)
        own = (Details(leaderboard=tuple(board), skill=skill),)
        return Described(model, merged(own, model.details(), *others))

    def _offers(self) -> list[Offer]:
        check_number(self, "budget", strict=True, optional=True)
        if self.candidates_from is None:
            return [partial(_offered, name, False) for name in available("learner")]
        given = self.candidates_from
        given = list(given) if isinstance(given, list | tuple) else [given]
        if not given:
            raise ValueError("candidates is empty. Name a learner, or pass None for all of them.")
        return [partial(_offered, learner, True) for learner in given]

    def _work(self, task: Task, decisive: bool = False) -> float:
        """The budget in the units of `Learner.cost`."""
        length = len(task.rows) / _USUAL_ROWS
        usual = _USUAL_WORK * length ** _POWERS[length > 1]
        if not (self.budget or decisive):
            return usual
        sweeps = math.prod(Gibbs().length(task.total_weight)) * outputs_of(
            task, "probit" if task.classes else None
        )
        one_fit = sweeps * default_recipe(task).cost(task, len(task.rows))
        return (
            self.budget * one_fit
            if self.budget
            else max(min(_MOST_FITS * one_fit, _MOST_WORK), usual)
        )


def _offered(given: Any, asked_for: bool, task: Task, max_cost: float) -> Iterable[Candidate]:
    """What a name's learner offers, or if it is `asked_for` at least itself. An instance is one."""
    learner = resolve("learner", given)
    if not isinstance(given, str):
        return [Candidate(" ".join(repr(learner).split()), learner)]
    offered = list(learner.candidates(task, max_cost))
    if not offered and asked_for:
        return [Candidate(given, learner)]
    return [replace(c, name=given) if c.name == type(learner).__name__ else c for c in offered]


def _cross_validate(
    task: Task, trials: Sequence[Trial], weights: np.ndarray, folds: Sequence[Fold], work: float
) -> None:
    for trial, share in zip(trials, _work_shares(weights), strict=True):
        cost = sum(trial.cost(len(fold.train)) for fold in folds)
        for number, fold in enumerate(folds):
            trial.advance(number, fold.train, trial.affordable(work * share, cost, _MIN_SWEEPS))
        judge(task, trial, folds)


def _try_boosting(
    booster: Booster, ensemble: Ensemble, folds: Sequence[Fold], work: float
) -> EarlyStop:
    task, moments = booster.task, moments_of(ensemble.members)
    most = int(work / sum(booster.cost(len(fold.train)) for fold in folds))
    residuals = [
        residuals_of(task, ensemble.blend(number), task.rows[fold.train])
        for number, fold in enumerate(folds if most else ())
    ]
    typical, mean = held_out_by(task, folds).without_outliers(moments), ensemble.weights(moments)
    return booster.stop_early(residuals, folds[: len(residuals)], typical, mean.prediction, most)


def _finish(
    task: Task, ensemble: Ensemble, booster: Booster, stages: int, work: float
) -> FittedModel:
    """Continue the members on all rows, boost what they leave, and check the width of that."""
    weights = ensemble.shares
    for member, weight, share in zip(ensemble.members, weights, _work_shares(weights), strict=True):
        cost = len(member.models) * member.cost(len(task.rows))
        member.finish(member.affordable(work * share, cost, _MIN_SWEEPS))
        member.report |= {"stage": "finalist", "weight": float(weight)}
    model = ensemble.blend(ALL_ROWS)
    if task.classes:
        return model
    boosted = booster.boosted(model, stages)
    model = ensemble.widened(task, boosted).blend(ALL_ROWS)
    return ensemble.pooled_with(replace(boosted, model=model) if stages else model)  # type: ignore[type-var]


def _work_shares(weights: np.ndarray) -> np.ndarray:
    """Mostly by weight, with enough left for a member that only gives the noise."""
    return 0.7 * weights / weights.sum() + 0.3 / len(weights)
