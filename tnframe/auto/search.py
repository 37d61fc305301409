"""The search: a race on held-out rows, their pool, its calibration, and a last fit to all rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tnframe.auto.pool import OfClasses, OfDensities, OfMeans
from tnframe.auto.race import SWEEPS, Race
from tnframe.fitting.choice import choose_likelihood
from tnframe.fitting.target import Scales
from tnframe.learners.base import Candidate, Learner, likelihood_for
from tnframe.learners.folds import Fold, in_parts, make_folds, without_leaks
from tnframe.learners.network.recipes import default_recipe
from tnframe.learners.sparse import SparseSampler
from tnframe.learners.task import Task
from tnframe.likelihoods import Likelihood
from tnframe.models import Described, Details, FittedModel, Handover
from tnframe.models.base import merged
from tnframe.part import check_number
from tnframe.registry import available, resolve
from tnframe.solvers import Gibbs
from tnframe.tables import Rows
from tnframe.tables.copies import Copies, without_copies
from tnframe.tables.pieces import is_dask

_MAX_ROWS, _SEARCHED_ROWS = 2**18, 2**16
_FIT_SWEEPS = 150  # of each chain, in the dense fit that a budget counts
_TAIL_ROWS = 6


@dataclass(eq=False, repr=False)
class Search(Learner):
    """The learner of the Auto estimators, which document its settings."""

    streams = raw_target = True
    max_categories = SparseSampler.max_categories

    budget: float | None = None
    splitter: Any = None
    candidates_from: Any = None
    uncertainty: Any = "auto"
    keep_rows: bool = False

    def fit(self, task: Task, likelihood: Likelihood) -> FittedModel:
        """Where y is f plus noise, and for classes, each candidate brings its own likelihood."""
        task = replace(task, starts=(), sweeps=None)
        whole = task if self._samples(task) else None
        rows, folds = self._folded(task, bool(whole))
        task = replace(task, rows=rows)
        shared = likelihood if task.rows.facts or not likelihood.is_additive else None
        kind = OfClasses if task.classes else OfDensities if shared else OfMeans
        learners = list(self._learners(task, shared, bool(whole)))
        ranges = _ranges_of(task, folds) if learners[0][1].extrapolates else ()
        race = Race(Scales(task), folds, kind, self._work(task), bool(ranges))
        for given, learner in learners:
            race.enter(learner, partial(_offered, given, learner, bool(self._named()), shared))
        pool = race.cross_validate()
        (weights, combine), models = pool.calibrated(), []
        for trial, weight in zip(race.members, weights.tolist(), strict=False):
            cost = len(folds) * trial.cost(len(task.rows))
            sweeps = max(weight * (race.work - race.spent) / cost, SWEEPS[0])
            # The first learner is cheap, and its chains find more if they start apart.
            afresh = trial is race.tried[0] and not self.budget
            models.append(trial.finish(int(sweeps) if self.budget else None, whole, afresh))
            trial.report |= {"stage": "finalist", "weight": weight}
        model = combine(tuple(models))
        # On a short table, all members gain alike from the rows that were held out.
        model = pool.carried_over(model, task) if len(folds) == 1 else model
        model = Handover((model, models[0]), ranges) if ranges and len(models) > 1 else model

        board = tuple(trial.report for trial in race.tried)
        skill = pool.skill()  # to which each candidate has added one row's worth by chance
        skill = None if skill is None else skill - len(board) / pool.rows.total_weight
        own = Details(leaderboard=board, skill=skill, converged=True, coefficients=0)
        # Where no finalist is a dense network, the best one that was tried stands in.
        ranked = sorted(race.tried, key=lambda trial: trial.report["error"])
        others = [models[n] for n in np.argsort(-weights)] + [each.models[0] for each in ranked]
        return Described(model, merged((own,), *(each.details() for each in others)))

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

    def _folded(self, task: Task, sampled: bool) -> tuple[Rows, list[Fold]]:
        """The rows and their folds, which part copies of a row only if those are observations."""
        rows = task.rows.sample(_SEARCHED_ROWS) if sampled else task.rows.loaded()
        copies = Copies.of(rows, task.columns, task.schema.kinds)
        independent = not rows.has_copies and copies.are_independent()
        if rows.groups is None and self.splitter is None:
            rows = without_copies(rows).canonical()
            rows = in_parts(rows) if independent else rows
        elif rows.groups is None and isinstance(self.splitter, int) and not independent:
            rows = without_copies(rows)
        folds = make_folds(rows, self.splitter, task.rng("folds"))
        return rows, folds if independent else without_leaks(folds, rows)

    def _work(self, task: Task) -> float:
        sweeps = math.prod(Gibbs(_FIT_SWEEPS).length(task.total_weight))
        one_fit = sweeps * default_recipe(task).cost(task, len(task.rows))
        return (self.budget or math.inf) * one_fit * (task.classes if task.classes > 2 else 1)

    def _learners(
        self, task: Task, shared: Likelihood | None, is_long: bool
    ) -> Iterable[tuple[Any, Learner]]:
        named = self._named()
        for given in named or available("learner"):
            learner = resolve("learner", given)
            if self.keep_rows and "keep_rows" in learner.get_params(deep=False):
                learner.set_params(keep_rows=True)
            if not shared or learner.takes(task, shared):
                if named or learner.streams or not is_long:
                    yield given, learner
            elif named:
                raise ValueError(f"{given!r} cannot use {' or '.join(task.rows.facts)}.")


def _ranges_of(task: Task, folds: Sequence[Fold]) -> tuple[tuple[int, tuple[float, ...]], ...]:
    """How far beyond the training rows the held-out ones still speak for a pool.

    As `Handover` takes them, for each ordered column that the folds do not look ahead in.
    By chance, a new row seldom lies further out than the last few rows reach in. Where those share
    one value, as a date's rows do, the next value is beyond.
    """
    ranges, (train, test) = [], (task.rows.X[own] for own in (folds[0].train, folds[0].test))
    for at, (kind, column) in enumerate(zip(task.schema.kinds, task.columns, strict=True)):
        values = column.values
        if kind == "category" or len(values) < 3:
            continue
        if np.mean(test[:, at] > np.nanmax(train[:, at], initial=-np.inf)) > 0.5:
            continue
        tail, ends = min(_TAIL_ROWS / column.weights.sum(), 0.5), values[[0, -1]]
        reach = (ends - [column.quantile(tail), column.quantile(1 - tail)]) * (kind != "time")
        fade = reach + (ends - values[[1, -2]]) / 2
        (low, high), (least, most) = (ends + reach).tolist(), (ends + reach + fade).tolist()
        if least < low and high < most:  # or else the steps are lost in rounding
            ranges.append((at, (least, low, high, most)))
    return tuple(ranges)


def _offered(
    given: Any,
    learner: Learner,
    asked_for: bool,
    likelihood: Likelihood | None,
    task: Task,
    max_cost: float,
) -> Iterable[Candidate]:
    """What a name's learner offers, or if it is `asked_for` at least itself. An instance is one."""
    if isinstance(given, str):
        offered = list(learner.candidates(task, max_cost))
        offered = offered or [Candidate(given, learner)] * asked_for
    else:
        offered = [Candidate(" ".join(repr(learner).split()), learner)]
    for each in offered:
        name = given if each.name == type(learner).__name__ else each.name
        yield replace(each, name=name, likelihood=likelihood or each.likelihood)
