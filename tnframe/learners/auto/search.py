"""The search: successive halving, stacking on held-out rows, and a last fit to all rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from tnframe.learners.auto.halving import FirstRound, Offer
from tnframe.learners.auto.trial import ALL_ROWS, Trial, judge
from tnframe.learners.base import Candidate, Learner
from tnframe.learners.boosting import Booster, EarlyStop, residuals_of
from tnframe.learners.folds import SMALL_ROWS, Fold, make_folds
from tnframe.learners.recipes import default_recipe
from tnframe.learners.stacking import HeldOut
from tnframe.learners.task import Task
from tnframe.learners.views import View
from tnframe.likelihoods import Likelihood
from tnframe.models import Blend, Described, Details, FittedModel
from tnframe.models.blend import BlendWeights, Moments
from tnframe.part import check_number
from tnframe.registry import available, resolve
from tnframe.solvers import Gibbs

DEFAULT_FITS = 5.0
DEFAULT_WORK = 280.0
# The budget's shares for the first round, the folds, and at most the early stopping of boosting.
_FIRST_ROUND, _FOLDS, _BOOSTING = 0.2, 0.27, 0.13
_MIN_SWEEPS = 8
_MIN_WEIGHT, _MIN_NOISE_WEIGHT = 0.04, 0.25
_CHECKED_ROWS = 6000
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
        first = FirstRound(task, folds[0], offers)
        kept, relevance = first.screen(_FIRST_ROUND * self._work(task))
        work = self._work(View(tuple(kept)).applied_to(task))
        first.run(kept, _FIRST_ROUND * work, work / _MEMBER_SWEEPS)

        survivors = first.survivors(2 * work / _MEMBER_SWEEPS)
        members, held_out, moments = _cross_validated(task, *survivors, folds, _FOLDS * work)
        shares = held_out.stacking_weights(moments)
        booster, stop = (
            Booster(task, relevance, (*task.seed, "boost")),
            EarlyStop(0, 0, np.zeros(1)),
        )
        stage_cost = sum(booster.cost(len(fold.train)) for fold in folds)
        if not task.classes:
            residuals = [
                residuals_of(
                    task, _blend(members, BlendWeights.plain(shares), n), task.rows[f.train]
                )
                for n, f in enumerate(folds)
            ]
            typical, most = held_out.without_outliers(moments), int(_BOOSTING * work / stage_cost)
            stop = booster.stop_early(residuals, folds, typical, shares @ moments.means, most)
        moments = replace(moments, means=moments.means + stop.offsets)
        weights = held_out.blend_weights(moments, shares)
        board = [trial.report for trial in first.tried]
        if stop.tried:
            scores = {"stage": "correction" if stop.stages else "dropped"}
            board.append(
                booster.report(stop.stages or stop.tried)
                | scores
                | held_out.scores(weights(moments))
            )
        skill = held_out.without_outliers(moments).skill(weights(moments).prediction)

        boosting = stop.tried * stage_cost + stop.stages * booster.cost(len(task.rows))
        weights = _finish(task, members, weights, (1 - _FIRST_ROUND - _FOLDS) * work - boosting)
        model = booster.boosted(_blend(members, weights, ALL_ROWS), stop.stages)
        return Described(model, Details(leaderboard=tuple(board), skill=skill))

    def _offers(self) -> list[Offer]:
        check_number(self, "budget", strict=True, optional=True)
        if self.candidates_from is None:
            return [partial(_offered, name, False) for name in available("learner")]
        given = self.candidates_from
        given = list(given) if isinstance(given, list | tuple) else [given]
        if not given:
            raise ValueError("candidates is empty. Name a learner, or pass None for all of them.")
        return [partial(_offered, learner, True) for learner in given]

    def _work(self, task: Task) -> float:
        """The budget in the units of `Learner.cost`."""
        sweeps = math.prod(Gibbs().length(task.total_weight))
        one_fit = sweeps * default_recipe(task).cost(task, len(task.rows))
        return (self.budget or min(DEFAULT_FITS, max(DEFAULT_WORK / one_fit, 1.0))) * one_fit


def _offered(given: Any, asked_for: bool, task: Task, max_cost: float) -> Iterable[Candidate]:
    """What a name's learner offers, or if it is `asked_for` at least itself. An instance is one."""
    learner = resolve("learner", given)
    if not isinstance(given, str):
        return [Candidate(" ".join(repr(learner).split()), learner)]
    offered = list(learner.candidates(task, max_cost))
    if not offered and asked_for:
        return [Candidate(given, learner)]
    return [replace(c, name=given) if c.name == type(learner).__name__ else c for c in offered]


def _cross_validated(
    task: Task, members: Sequence[Trial], weights: np.ndarray, folds: Sequence[Fold], work: float
) -> tuple[list[Trial], HeldOut, Moments]:
    """Fit each member to each fold, and keep the members that then still count."""
    for member, share in zip(members, _work_shares(weights), strict=True):
        cost = sum(member.cost(len(fold.train)) for fold in folds)
        for number, fold in enumerate(folds):
            member.advance(number, fold.train, member.affordable(work * share, cost, _MIN_SWEEPS))
    held_out, moments = judge(task, members, folds)
    weights = held_out.stacking_weights(moments)
    kept = weights >= _MIN_WEIGHT
    if not held_out.classes:
        kept |= held_out.blend_weights(moments, weights).noise_weights >= _MIN_NOISE_WEIGHT
    finalists = list(compress(members, kept))
    for member in finalists:
        member.report["stage"] = "finalist"
    return finalists, held_out, moments[kept]


def _finish(task: Task, members: Sequence[Trial], blend: BlendWeights, work: float) -> BlendWeights:
    """Continue the members on all rows. Returns the weights, widened if they grew too sure."""
    for member, weight, share in zip(
        members, blend.weights, _work_shares(blend.weights), strict=True
    ):
        cost = len(member.models) * member.cost(len(task.rows))
        member.finish(member.affordable(work * share, cost, _MIN_SWEEPS))
        member.report["weight"] = float(weight)
    if task.classes:
        return blend
    checked = task.rng("check").permutation(len(task.rows))[:_CHECKED_ROWS]
    moments = Moments.of([member.forecast({ALL_ROWS: checked}) for member in members], False)
    return HeldOut.of(task, checked).widened(blend, moments)


def _blend(members: Sequence[Trial], blend: BlendWeights, fold: int) -> Blend:
    order = np.argsort(-blend.weights, kind="stable")
    blend = replace(blend, weights=blend.weights[order], noise_weights=blend.noise_weights[order])
    return Blend(tuple(members[number].model(fold) for number in order), blend)


def _work_shares(weights: np.ndarray) -> np.ndarray:
    """Mostly by weight, with enough left for a member that only gives the noise."""
    return 0.7 * weights / weights.sum() + 0.3 / len(weights)
