"""The search: successive halving, stacking on held-out rows, and a last fit to all rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tnframe.auto.budget import work_for, work_shares
from tnframe.auto.finish import blend, pool
from tnframe.auto.halving import FirstRound, Offer
from tnframe.auto.judges import ByDensity, Judge, judge_of
from tnframe.auto.trial import Trial
from tnframe.fitting.choice import choose_likelihood
from tnframe.fitting.target import Scales
from tnframe.learners.base import Candidate, Learner, likelihood_for
from tnframe.learners.boosted.boosting import Booster
from tnframe.learners.folds import SMALL_ROWS, Fold, make_folds
from tnframe.learners.sparse import SparseSampler
from tnframe.learners.task import Task
from tnframe.learners.views import View
from tnframe.likelihoods import Likelihood
from tnframe.models import Described, Details, FittedModel
from tnframe.models.base import merged
from tnframe.part import check_number
from tnframe.registry import available, resolve
from tnframe.tables.copies import without_copies
from tnframe.tables.pieces import is_dask

# The budget's shares for the first round, the folds, and at most the early stopping of boosting.
_FIRST_ROUND, _FOLDS, _BOOSTING = 0.2, 0.27, 0.13
_MEMBER_SWEEPS = 150  # a candidate is affordable if the budget pays for this many of its sweeps
_MAX_ROWS, _SEARCHED_ROWS = 2**18, 2**16


@dataclass(eq=False, repr=False)
class Search(Learner):
    """The learner of the Auto estimators, which document its settings."""

    streams = raw_target = True
    max_categories = SparseSampler.max_categories

    budget: float | None = None
    splitter: Any = None
    candidates_from: Any = None
    uncertainty: Any = "auto"

    def fit(self, task: Task, likelihood: Likelihood) -> FittedModel:
        """The best candidates together: blended where y is f plus noise, and otherwise pooled.

        For such a y, and for classes, each brings its own likelihood.
        """
        task = replace(task, starts=(), sweeps=None)
        whole = task if self._samples(task) else None
        rows = task.rows.sample(_SEARCHED_ROWS) if whole else task.rows.loaded()
        task = replace(task, rows=rows)
        merges = rows.total_weight <= SMALL_ROWS or rows.has_copies
        if self.splitter is None and rows.groups is None and merges:
            task = replace(task, rows=rows.canonical())
        elif isinstance(self.splitter, int) and rows.groups is None and rows.has_copies:
            task = replace(task, rows=without_copies(rows))
        folds = make_folds(task.rows, self.splitter, task.rng("folds"))
        shared = likelihood if rows.facts or not likelihood.is_additive else None
        pooled = bool(shared or task.classes)
        first = FirstRound(task, folds[0], self._offers(task, shared), pooled)
        relevance, work = self._run(first)

        trials, weights = first.survivors(2 * work / _MEMBER_SWEEPS)
        judge = judge_of(task, np.concatenate([fold.test for fold in folds]), pooled)
        _cross_validate(judge, trials, weights, folds, _FOLDS * work)
        left = (1 - _FOLDS) * work - first.spent
        if isinstance(judge, ByDensity):
            finish = pool(task, trials, judge, left, whole)
        else:
            booster = Booster(task, relevance, (*task.seed, "boost"))
            finish = blend(booster, trials, folds, left, 0 if whole else _BOOSTING * work, whole)

        board = (*(trial.report for trial in first.tried), *finish.reports)
        # Where no finalist is a dense network, the best one that was tried stands in.
        ranked = sorted(first.tried, key=lambda trial: trial.report["error"])
        others = (trial.models[0].details() for trial in ranked)
        own = (Details(leaderboard=board, skill=finish.skill, converged=True, coefficients=0),)
        return Described(finish.model, merged(own, finish.model.details(), *others))

    def choose_likelihood(self, task: Task) -> Likelihood | str | None:
        """As the sparse sampler does, if the candidates can all take that."""
        if task.classes:  # it joins them, so that one search sees all
            return "softmax"
        chosen = likelihood_for(task, choose_likelihood(Scales(task)))
        named = (resolve("learner", given) for given in self._named())
        return chosen if task.rows.facts or all(n.takes(task, chosen) for n in named) else None

    def check_settings(self) -> None:
        check_number(self, "budget", strict=True, optional=True)
        if self.candidates_from is not None and not self._named():
            raise ValueError("candidates is empty. Name a learner, or pass None for all of them.")

    def _samples(self, task: Task) -> bool:
        """Whether to search on a share of the rows. A splitter may count on having them all."""
        is_long = len(task.rows) > _MAX_ROWS
        if is_long and self.splitter is not None and is_dask(task.rows.X):
            raise ValueError(
                f"A splitter needs the rows in memory, and a Dask table of over {_MAX_ROWS:,} rows "
                "stays on its cluster. Leave the splitter out, or pass X.compute()."
            )
        return is_long and self.splitter is None

    def _named(self) -> list[Any]:
        given = () if self.candidates_from is None else self.candidates_from
        return list(given) if isinstance(given, list | tuple) else [given]

    def _offers(self, task: Task, shared: Likelihood | None) -> list[Offer]:
        named = self._named()
        learners = named or list(available("learner"))
        if shared:
            able = [each for each in learners if resolve("learner", each).takes(task, shared)]
            if len(able) < len(named):
                unable = ", ".join(repr(each) for each in named if each not in able)
                raise ValueError(f"{unable} cannot use {' or '.join(task.rows.facts)}.")
            learners = able
        return [partial(_offered, each, bool(named), shared) for each in learners]

    def _run(self, first: FirstRound) -> tuple[np.ndarray, float]:
        """Gives each column's relevance, and the whole search's work."""
        task = first.task
        kept, relevance = first.screen(_FIRST_ROUND * work_for(task, self.budget))
        screened = View(tuple(kept)).applied_to(task) if kept else task
        first.try_firsts(kept, _FIRST_ROUND * work_for(screened, self.budget))
        work = work_for(screened, self.budget, first.gain())
        first.try_others(kept, _FIRST_ROUND * work, work / _MEMBER_SWEEPS)
        return relevance, work_for(screened, self.budget, first.gain())


def _offered(
    given: Any, asked_for: bool, likelihood: Likelihood | None, task: Task, max_cost: float
) -> Iterable[Candidate]:
    """What a name's learner offers, or if it is `asked_for` at least itself. An instance is one."""
    learner = resolve("learner", given)
    if isinstance(given, str):
        offered = (
            list(learner.candidates(task, max_cost)) or [Candidate(given, learner)] * asked_for
        )
        offered = [
            replace(c, name=given) if c.name == type(learner).__name__ else c for c in offered
        ]
    else:
        offered = [Candidate(" ".join(repr(learner).split()), learner)]
    return [each.under(likelihood) for each in offered] if likelihood else offered


def _cross_validate(
    judge: Judge, trials: Sequence[Trial], weights: np.ndarray, folds: Sequence[Fold], work: float
) -> None:
    costs = [sum(trial.cost(len(fold.train)) for fold in folds) for trial in trials]
    for trial, share, cost in zip(trials, work_shares(weights, costs), costs, strict=True):
        for number, fold in enumerate(folds):
            trial.advance(number, fold.train, trial.affordable(work * share, cost))
        trial.score(judge, folds)
