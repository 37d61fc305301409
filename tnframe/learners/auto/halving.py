"""The first round of successive halving: short fits of many candidates to a few thousand rows."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from tnframe.learners.auto.trial import Trial, judge
from tnframe.learners.base import Candidate
from tnframe.learners.folds import Fold
from tnframe.learners.stacking import HeldOut
from tnframe.learners.task import Task
from tnframe.learners.views import View, rotatable

_ROWS = 6000
_SHUFFLED_ROWS = 1000
_SWEEPS = (24, 100)
_EXPECTED_CANDIDATES = 12
# In each screen: the standard errors by which a column must help, the largest share of the columns
# for which it is worth a try, and the error that it must stay under, as a share of the one before.
_SCREENS = ((1.5, 2 / 3, 0.95), (3.0, 0.99, 1.0))
_MIN_RELEVANCE = 0.02
_MAX_MEMBERS = 5
_MIN_WEIGHT = 0.06
_CLEAR_WEIGHT = 0.75

Offer = Callable[[Task, float], Iterable[Candidate]]
"""One learner's `candidates`."""


class FirstRound:
    """Trains on some of one fold's rows, and judges on those that it holds out.

    `work` below is the whole round's, in the units of `Learner.cost`.
    """

    def __init__(self, task: Task, fold: Fold, offers: Sequence[Offer]) -> None:
        self.task, self.fold, self.offers = task, fold, offers
        self.tried: list[Trial] = []
        self.spent = 0.0
        self._rows = np.sort(task.rng("race").permutation(fold.train)[:_ROWS])

    def screen(self, work: float) -> tuple[list[int], np.ndarray]:
        """The columns that help the first candidate, and each column's share of the relevance.

        Columns of noise hide each other, so those that pass a lenient test take a strict one.
        """
        best = self._enter(self._first(range(len(self.task.columns))), work)
        importances, errors = self._permutation_importances(best)
        for margin, most_kept, most_error in _SCREENS:
            useful = np.flatnonzero(importances > margin * errors).tolist()
            if not 0 < len(useful) <= most_kept * len(best.view.kept):
                break
            fewer = self._enter(self._first(useful, name="fewer columns"), work)
            if fewer.report["error"] >= most_error * best.report["error"]:
                break
            best, (importances, errors) = fewer, self._permutation_importances(fewer)
        kept, relevance = best.view.kept, np.zeros(len(importances))
        shares = importances[kept].clip(0) / (abs(importances).max() or 1)
        relevance[kept] = np.sqrt(shares) + _MIN_RELEVANCE
        return kept, relevance / relevance.sum()

    def run(self, kept: Sequence[int], work: float, max_cost: float) -> None:
        """Try every learner's first candidate, and then the others until `work` is spent."""
        task, limit = self._viewed(kept), self.spent + work * (1 - 1 / _EXPECTED_CANDIDATES)
        offered = [list(offer(task, max_cost)) for offer in self.offers]
        firsts = [own[0] for own in offered if own][1:]
        for candidate in (*firsts, *(each for own in offered for each in own[1:])):
            affordable = self.spent < limit or candidate in firsts
            if affordable and (candidate.axes == "columns" or rotatable(self.task, kept)):
                self._enter(self._trial(candidate, kept), work)

    def survivors(self, max_cost: float) -> tuple[list[Trial], np.ndarray]:
        """With their weights: the heaviest in a blend of all, and the best in log loss.

        This round's few rows cannot show what size a large table bears. So there a clear winner is
        joined by a larger copy, if a sweep of that costs at most `max_cost`.
        """
        held_out, moments = judge(self.task, self.tried, [self.fold])
        weights = held_out.stacking_weights(moments)
        heaviest = [n for n in np.argsort(-weights)[:_MAX_MEMBERS] if weights[n] >= _MIN_WEIGHT]
        likeliest = int(np.argmin([each.report["log loss"] for each in self.tried]))
        chosen = heaviest if likeliest in heaviest else [*heaviest[: _MAX_MEMBERS - 1], likeliest]
        members, weights = [self.tried[number] for number in chosen], weights[chosen]
        enlarge, kept = members[0].candidate.larger, members[0].view.kept
        clear = weights[0] >= _CLEAR_WEIGHT and len(self.fold.train) > 2 * _ROWS
        if clear and enlarge and (larger := enlarge(self._viewed(kept), max_cost)):
            self.tried.append(self._trial(larger, kept))
            return [*members, self.tried[-1]], np.r_[weights, 3 * weights[0]]
        return members, weights

    def _viewed(self, kept: Sequence[int]) -> Task:
        return View(tuple(kept)).applied_to(self.task)

    def _first(self, kept: Sequence[int], **changes: str) -> Trial:
        task = self._viewed(kept)
        first = next(each for offer in self.offers for each in islice(offer(task, math.inf), 1))
        return self._trial(replace(first, **changes), kept)  # type: ignore[arg-type]

    def _trial(self, candidate: Candidate, kept: Sequence[int]) -> Trial:
        return Trial.of(self.task, candidate, kept, (*self.task.seed, len(self.tried)))

    def _enter(self, trial: Trial, work: float) -> Trial:
        cost = trial.cost(len(self._rows))
        sweeps = trial.affordable(work / _EXPECTED_CANDIDATES, cost, *_SWEEPS)
        self.tried.append(trial)
        self.spent += sweeps * cost
        trial.advance(0, self._rows, sweeps)
        judge(self.task, [trial], [self.fold])
        return trial

    def _permutation_importances(self, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
        """What shuffling each column adds to the held-out error, and its standard error."""
        task, test, model = self.task, self.fold.test[:_SHUFFLED_ROWS], trial.model(0)
        held_out, X = HeldOut.of(task, test), task.rows.X[test]
        before, rises = held_out.errors(task.predict(model, X)), []
        for column in range(X.shape[1]):
            shuffled = X.copy()
            shuffled[:, column] = task.rng("shuffle").permutation(X[:, column])
            rises.append(
                held_out.weight * (held_out.errors(task.predict(model, shuffled)) - before)
            )
        return np.mean(rises, 1), np.std(rises, 1) / math.sqrt(len(test))
