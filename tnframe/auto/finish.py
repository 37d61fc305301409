"""The end of the search: the finalists go on with all rows, and become one model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from tnframe.auto.budget import work_shares
from tnframe.auto.ensemble import MIN_WEIGHT, Ensemble
from tnframe.auto.judges import ByDensity
from tnframe.auto.trial import ALL_ROWS, Trial, moments_of
from tnframe.backend import to_numpy
from tnframe.learners.blending import HeldOut
from tnframe.learners.boosted.boosting import Booster, EarlyStop, residuals_of
from tnframe.learners.folds import Fold
from tnframe.learners.task import Task
from tnframe.models import FittedModel, Stack

# A member with less than this share of the heaviest one's weight is not worth a long table.
_MIN_LONG_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Finish:
    """The `model`, its `skill` as in `Details`, and any further rows of the leaderboard."""

    model: FittedModel
    skill: float | None = None
    reports: tuple[dict[str, Any], ...] = ()


def pool(
    task: Task, trials: Sequence[Trial], judge: ByDensity, work: float, whole: Task | None
) -> Finish:
    """The linear pool of the trials that count, the heaviest first.

    Where the `task` has only a share of a long table's rows, `whole` has them all.
    """
    weights = judge.weights([trial.held_out for trial in trials])
    order = np.argsort(-weights, kind="stable")
    members = list(compress((trials[number] for number in order), weights[order] >= MIN_WEIGHT))
    weights = judge.weights([member.held_out for member in members])
    _continue_on_all_rows(task, members, weights, work, whole)
    models = tuple(member.model(ALL_ROWS) for member in members)
    stack = Stack(models, tuple(weights.tolist()), judge.classes)
    skill = judge.skill([member.held_out for member in members])
    return Finish(stack if len(models) > 1 else models[0], skill)


def blend(
    booster: Booster,
    trials: Sequence[Trial],
    folds: Sequence[Fold],
    work: float,
    boosting: float,
    whole: Task | None,
) -> Finish:
    """The blend of the trials that count, boosted if that helps, for `boosting` of the `work`."""
    task = booster.task
    held_out = HeldOut.of(task, np.concatenate([fold.test for fold in folds]))
    ensemble = Ensemble.of(trials, held_out)
    typical = held_out.without_outliers(moments_of(ensemble.members))
    stop, spent = _try_boosting(booster, ensemble, folds, held_out, boosting)
    ensemble, forecast = ensemble.calibrated(held_out, stop.offsets)
    _continue_on_all_rows(task, ensemble.members, ensemble.shares, work - spent, whole)
    model = _corrected(booster, ensemble, folds, stop)
    stage = {"stage": "correction" if stop.stages else "dropped"} | held_out.scores(forecast)
    reports = (booster.report(stop.stages or stop.tried) | stage,) if stop.tried else ()
    return Finish(model, typical.skill(forecast.prediction), reports)


def _continue_on_all_rows(
    task: Task, members: Sequence[Trial], weights: np.ndarray, work: float, whole: Task | None
) -> None:
    costs = [len(member.models) * member.cost(len(task.rows)) for member in members]
    shares = work_shares(weights, costs)
    for member, weight, share, cost in zip(members, weights, shares, costs, strict=True):
        if whole and member.candidate.learner.streams and weight >= _MIN_LONG_SHARE * weights.max():
            member.fit_to(whole)
        else:
            member.finish(member.affordable(work * share, cost))
        member.report |= {"stage": "finalist", "weight": float(weight)}


def _try_boosting(
    booster: Booster, ensemble: Ensemble, folds: Sequence[Fold], held_out: HeldOut, work: float
) -> tuple[EarlyStop, float]:
    """Where to stop boosting, and what this trial and the final stages take from the budget.

    The stages that boosting earns beyond `work` are not charged, so as not to starve the members.
    """
    task = booster.task
    possible = booster.shares.any()
    cost = sum(booster.cost(len(fold.train)) for fold in folds) if possible else math.inf
    if cost > work:
        return EarlyStop(0, 0, np.zeros(1)), 0.0
    residuals = [
        residuals_of(task, ensemble.blend(number), task.rows[fold.train])
        for number, fold in enumerate(folds)
    ]
    mean, most = ensemble.weights(moments_of(ensemble.members)).prediction, int(work / cost)
    stop = booster.stop_early(residuals, folds, held_out, mean, most)
    final = min(stop.stages, most) * booster.cost(len(task.rows))
    return stop, min(stop.tried, most) * cost + final


def _corrected(
    booster: Booster, ensemble: Ensemble, folds: Sequence[Fold], stop: EarlyStop
) -> FittedModel:
    """The last blend, boosted, and wider if its noise has sharpened since held-out rows saw it.

    Only training rows are left to tell. A single fold shows by how much these flatter a width.
    """
    task, train = booster.task, folds[0].train
    # With a step for each fold, this costs what the trial did. Shorter steps wander less, and so
    # keep gaining past the stage at which the trial's stopped.
    model, stages = ensemble.blend(ALL_ROWS), stop.tried if len(folds) > 1 else stop.stages
    boosted = booster.boosted(model, stages, len(folds)) if stop.stages else None
    X, threads = task.backend.accurate.asarray(task.rows.X), task.resources.threads
    offsets = to_numpy(boosted.correction(X, threads)) if boosted else np.zeros(len(X))
    needed = ensemble.stretch(task, ALL_ROWS, np.arange(len(task.rows)), offsets)
    if len(folds) == 1:
        needed /= min(ensemble.stretch(task, 0, train, stop.fitted + 0.0 * train), 1.0) or 1.0
    ensemble = replace(ensemble, weights=ensemble.weights.stretched(max(needed, 1.0)))
    model = ensemble.blend(ALL_ROWS)
    return ensemble.pooled_with(replace(boosted, model=model) if boosted else model)
