"""Short chains of many recipes on a few thousand rows, to find those worth the work."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tnframe.auto.candidate import Candidate, judge
from tnframe.auto.folds import Fold
from tnframe.auto.recipes import Recipe, default_recipe, other_recipes
from tnframe.auto.table import Table
from tnframe.likelihoods.random import Key, generator

_ROWS = 6000
_SHUFFLED_ROWS = 1000
_SWEEPS = (24, 100)
_EXPECTED_RACERS = 12
# In each screen: the standard errors by which a column must help, the largest share of the columns
# for which it is worth a try, and the error that it must stay under, as a share of the one before.
_SCREENS = ((1.5, 2 / 3, 0.95), (3.0, 0.99, 1.0))
_MIN_RELEVANCE = 0.02
_MAX_MEMBERS = 5
_MIN_WEIGHT = 0.06
_CLEAR_WEIGHT = 0.75


class Race:
    """Trains on some of one fold's rows, and judges on those that it holds out."""

    def __init__(self, table: Table, fold: Fold, seed: Key) -> None:
        self.table, self.fold, self.seed = table, fold, seed
        self.tried: list[Candidate] = []
        self.spent = 0.0
        self._rows = np.sort(generator(*seed, "race").permutation(fold.train)[:_ROWS])

    def default(self, kept: Sequence[int], name: str = "default") -> Candidate:
        """The network that an untuned single model would fit to these columns."""
        recipe = default_recipe(self.table.shape(kept), self.table.classes)
        return self._candidate(replace(recipe, name=name), kept)

    def screen(self, pilot: Candidate, work: float) -> tuple[Candidate, np.ndarray]:
        """The default network on the columns that help, and each column's share of the relevance.

        Columns of noise hide each other, so those that pass a lenient test take a strict one.
        `work` is that of the whole race.
        """
        self._enter(pilot, work)
        harms, errors = self._harms(pilot)
        for margin, most_kept, most_error in _SCREENS:
            useful = np.flatnonzero(harms > margin * errors).tolist()
            if not 0 < len(useful) <= most_kept * len(pilot.view.plain):
                break
            rival = self._enter(self.default(useful, "fewer columns"), work)
            if rival.report["error"] >= most_error * pilot.report["error"]:
                break
            pilot, (harms, errors) = rival, self._harms(rival)
        kept, relevance = list(pilot.view.plain), np.zeros(len(harms))
        relevance[kept] = np.sqrt(harms[kept].clip(0) / (abs(harms).max() or 1)) + _MIN_RELEVANCE
        return pilot, relevance / relevance.sum()

    def run(self, pilot: Candidate, work: float, max_work: float) -> None:
        """Race variations on the pilot, of at most `max_work` a sweep, until `work` is spent."""
        table, kept = self.table, pilot.view.plain
        sizes, limit = partial(table.sizes, kept), self.spent + work * (1 - 1 / _EXPECTED_RACERS)
        for recipe in other_recipes(pilot.recipe, table.shape(kept), sizes, max_work):
            if self.spent < limit and (recipe.axes == "columns" or table.rotatable(kept)):
                self._enter(self._candidate(recipe, kept), work)

    def survivors(self, max_work: float) -> tuple[list[Candidate], np.ndarray]:
        """With their weights: the heaviest in a blend of all, and the densest, for its noise.

        The race's few rows cannot show what rank a large table bears. So there a clear winner is
        joined by a larger copy, if a sweep of that costs at most `max_work`.
        """
        held_out, opinions = judge(self.tried, [self.fold])
        weights = held_out.weigh(opinions)
        heaviest = [n for n in np.argsort(-weights)[:_MAX_MEMBERS] if weights[n] >= _MIN_WEIGHT]
        densest = int(np.argmin([each.report["log loss"] for each in self.tried]))
        chosen = heaviest if densest in heaviest else [*heaviest[: _MAX_MEMBERS - 1], densest]
        members, weights = [self.tried[number] for number in chosen], weights[chosen]
        if weights[0] >= _CLEAR_WEIGHT and len(self.fold.train) > 2 * _ROWS:
            kept = sorted((*members[0].view.plain, *members[0].view.mixed))
            shape = self.table.shape(kept)
            larger = members[0].recipe.larger(shape)
            if larger.fits(self.table.sizes(kept, larger), shape, max_work):
                self.tried.append(self._candidate(larger, kept))
                return [*members, self.tried[-1]], np.r_[weights, 3 * weights[0]]
        return members, weights

    def _enter(self, candidate: Candidate, work: float) -> Candidate:
        each = candidate.work(len(self._rows))
        sweeps = int(np.clip(work / _EXPECTED_RACERS / each, *_SWEEPS))
        self.tried.append(candidate)
        self.spent += sweeps * each
        candidate.advance(0, self._rows, sweeps)
        judge([candidate], [self.fold])
        return candidate

    def _harms(self, pilot: Candidate) -> tuple[np.ndarray, np.ndarray]:
        """What shuffling each column adds to the held-out error, and its standard error."""
        test = self.fold.test[:_SHUFFLED_ROWS]
        held_out, X = self.table.held_out(test), self.table.rows.X[test]
        before, harms = held_out.errors(pilot.mean(0, X)), []
        for column in range(X.shape[1]):
            shuffled = X.copy()
            shuffled[:, column] = generator(*self.seed, "shuffle").permutation(X[:, column])
            harms.append(held_out.weight * (held_out.errors(pilot.mean(0, shuffled)) - before))
        return np.mean(harms, 1), np.std(harms, 1) / math.sqrt(len(test))

    def _candidate(self, recipe: Recipe, kept: Sequence[int]) -> Candidate:
        return Candidate.of(self.table, recipe, kept, (*self.seed, len(self.tried)))
