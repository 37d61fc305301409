"""The first round of successive halving: short fits of many candidates to a few thousand rows."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from tnframe.auto.judges import judge_of
from tnframe.auto.trial import Trial
from tnframe.features.categorical import MAX_CATEGORIES
from tnframe.fitting.target import Scales
from tnframe.learners.base import Candidate
from tnframe.learners.folds import Fold
from tnframe.learners.task import Task
from tnframe.learners.views import View, rotatable

_ROWS = 6000
_SHUFFLED_ROWS, _SHUFFLED_CELLS = (200, 1000), 12_000
_SWEEPS, _GLANCE = (24, 100), 6
_EXPECTED_CANDIDATES = 12
# A column helps if shuffling it adds this many standard errors, and this share, to the error.
_MARGIN, _MIN_IMPORTANCE = 1.5, 0.002
# Fewer columns are tried if no more than this share is left, and kept up to this ratio of errors.
_MOST_KEPT, _MOST_ERROR = 2 / 3, 1.03
# A learner is given up after this many candidates in a row cut the blend's error by under this
# share, and it goes no further unless all of them together cut it by twice that.
_PATIENCE, _MIN_GAIN = 3, 0.01
_DECISIVE = 0.2  # a candidate with this share of the next one's error ends the round
_CLEARLY = 0.85
_MIN_RELEVANCE = 0.02
_MAX_MEMBERS = 5
_MIN_WEIGHT = 0.06
_CLEAR_WEIGHT = 0.75

Offer = Callable[[Task, float], Iterable[Candidate]]
"""One learner's `candidates`."""


class FirstRound:
    """Trains on some of one fold's rows, and judges on those that it holds out.

    `work` below is the whole round's, in the units of `Learner.cost`. Candidates are `pooled` as
    they are, or else their means are blended.
    """

    def __init__(
        self, task: Task, fold: Fold, offers: Sequence[Offer], pooled: bool = False
    ) -> None:
        self.task, self.fold, self.offers, self._pooled = task, fold, offers, pooled
        self.tried: list[Trial] = []
        self._scales = Scales(task)
        self._learners: dict[Trial, int] = {}
        self.spent, self._judge = 0.0, judge_of(task, fold.test, pooled)
        self._rows = np.sort(task.rng("race").permutation(fold.train)[:_ROWS])

    def screen(self, work: float) -> tuple[list[int], np.ndarray]:
        """The columns that help the first candidate, and each column's share of the relevance."""
        task = self.task
        first = self._enter(self._first(range(len(task.columns))), work)
        importances, errors = self._permutation_importances(first)
        least = np.maximum(_MARGIN * errors, _MIN_IMPORTANCE * self._judge.unit(first.held_out))
        kept = np.flatnonzero(importances > least).tolist()
        skill = self._judge.skill([first.held_out])  # without any, it cannot speak for others
        if not (
            (skill is None or skill > 0)
            and 0 < len(kept) <= _MOST_KEPT * len(task.columns)
            and self._enter(self._first(kept, name="fewer columns"), work).report["error"]
            < _MOST_ERROR * first.report["error"]
        ):
            kept = first.view.kept
        # Only the first learner may take more categories than a dense network does.
        kept = [column for column in kept if len(task.schema.levels[column]) <= MAX_CATEGORIES]
        relevance = np.zeros(len(importances))
        shares = importances[kept].clip(0) / (abs(importances).max() or 1)
        relevance[kept] = np.sqrt(shares) + _MIN_RELEVANCE
        return kept, relevance / (relevance.sum() or 1)

    def try_firsts(self, kept: Sequence[int], work: float) -> None:
        """Try the first candidate of each other learner, on the `kept` columns."""
        for number, offer in list(enumerate(self.offers))[1:] if kept else ():
            for candidate in islice(offer(self._viewed(kept), math.inf), 1):
                self._enter(self._trial(candidate, kept), work, number)

    def try_others(self, kept: Sequence[int], work: float, max_cost: float) -> None:
        """Try each learner's other candidates, while they earn their cost and `work` lasts."""
        whole, best = self.tried[0], min(self._of(0), key=lambda trial: trial.report["error"])
        # The rows that judge fewer columns have also chosen them, so these must win clearly.
        best = best if best.report["error"] < _CLEARLY * whole.report["error"] else whole
        for number, offer in enumerate(self.offers):
            own, idle, error = kept if number else best.view.kept, 0, self._error(self.tried)
            for candidate in islice(offer(self._viewed(own), max_cost) if own else (), 1, None):
                if self.spent >= work or idle >= _PATIENCE or self._is_decided():
                    break
                trial = self._trial(candidate, own)
                usable = candidate.axes == "columns" or rotatable(self.task, own)
                if usable and _SWEEPS[0] * trial.cost(len(self._rows)) <= work:
                    self._enter(trial, work, number)
                    before, error = error, self._error(self.tried)
                    idle = 0 if error < (1 - _MIN_GAIN) * before else idle + 1

    def gain(self) -> float:
        """The share of the first learner's error that a blend with all the others removes."""
        return 1 - self._error(self.tried) / (self._error(self._of(0)) or 1)

    def survivors(self, max_cost: float) -> tuple[list[Trial], np.ndarray]:
        """With their weights: the heaviest in a blend of all, and the best in log loss.

        This round's few rows cannot show what size a large table bears. So there a clear winner is
        joined by a larger copy, if a sweep of that costs at most `max_cost`.
        """
        most = (1 - 2 * _MIN_GAIN) * self._error(self._of(0))
        others = range(1, len(self.offers))
        alive = self._of(0, *(n for n in others if self._error(self._of(0, n)) <= most))
        weights = self._judge.weights([trial.held_out for trial in alive])
        heaviest = [n for n in np.argsort(-weights)[:_MAX_MEMBERS] if weights[n] >= _MIN_WEIGHT]
        likeliest = int(np.argmin([each.report["log loss"] for each in alive]))
        chosen = heaviest if likeliest in heaviest else [*heaviest[: _MAX_MEMBERS - 1], likeliest]
        members, weights = [alive[number] for number in chosen], weights[chosen]
        enlarge, kept = members[0].candidate.larger, members[0].view.kept
        clear = weights[0] >= _CLEAR_WEIGHT and len(self.fold.train) > 2 * _ROWS
        if clear and enlarge and (larger := enlarge(self._viewed(kept), max_cost)):
            self.tried.append(self._trial(larger, kept))
            return [*members, self.tried[-1]], np.r_[weights, 3 * weights[0]]
        return members, weights

    def _is_decided(self) -> bool:
        errors = sorted(trial.report["error"] for trial in self.tried)
        return len(errors) > 2 and errors[0] < _DECISIVE * errors[1]

    def _of(self, *learners: int) -> list[Trial]:
        return [trial for trial in self.tried if self._learners[trial] in learners]

    def _error(self, trials: Sequence[Trial]) -> float:
        """Of their best blend."""
        return self._judge.error([trial.held_out for trial in trials])

    def _viewed(self, kept: Sequence[int]) -> Task:
        return View(tuple(kept)).applied_to(self.task)

    def _first(self, kept: Sequence[int], **changes: str) -> Trial:
        task = self._viewed(kept)
        first = next(each for offer in self.offers for each in islice(offer(task, math.inf), 1))
        return self._trial(replace(first, **changes), kept)  # type: ignore[arg-type]

    def _trial(self, candidate: Candidate, kept: Sequence[int]) -> Trial:
        return Trial.of(self._scales, candidate, kept, (*self.task.seed, len(self.tried)))

    def _enter(self, trial: Trial, work: float, learner: int = 0) -> Trial:
        cost = trial.cost(len(self._rows))
        # A candidate that the round cannot afford gets only a glance.
        least = min(_SWEEPS[0], max(int(work / 2 / cost), _GLANCE))
        sweeps = trial.affordable(work / _EXPECTED_CANDIDATES, cost, least, _SWEEPS[1])
        self.tried.append(trial)
        self._learners[trial] = learner
        self.spent += sweeps * cost
        trial.advance(0, self._rows, sweeps)
        trial.score(self._judge, [self.fold])
        return trial

    def _permutation_importances(self, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
        """What shuffling each column adds to the held-out error, and its standard error."""
        task, count = self.task, np.clip(_SHUFFLED_CELLS // len(self.task.columns), *_SHUFFLED_ROWS)
        test = self.fold.test[:: math.ceil(len(self.fold.test) / count)]
        judge, rows, model = judge_of(task, test, self._pooled), task.rows[test], trial.model(0)
        before, rises = judge.losses(task.forecast(model, rows)), []
        for column in range(len(task.columns)):
            shuffled = rows.X.copy()
            shuffled[:, column] = task.rng("shuffle").permutation(rows.X[:, column])
            after = judge.losses(task.forecast(model, replace(rows, X=shuffled)))
            rises.append(rows.weight / rows.weight.mean() * (after - before))
        return np.mean(rises, 1), np.std(rises, 1) / math.sqrt(len(test))
