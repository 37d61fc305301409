"""Short chains of many recipes on a few thousand rows, to find those worth the work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
_MAX_MEMBERS = 5
_MIN_WEIGHT = 0.06


@dataclass(eq=False)
class Race:
    """Trains on some of one fold's rows, and judges on those that it holds out."""

    table: Table
    fold: Fold
    seed: Key
    tried: list[Candidate] = field(default_factory=list)

    def run(self, pilot: Candidate, work: float, max_work: float) -> np.ndarray:
        """Race as many recipes as `work` allows. Returns each column's share of the relevance."""
        table, share = self.table, work / _EXPECTED_RACERS
        rows = np.sort(generator(*self.seed, "race").permutation(self.fold.train)[:_ROWS])

        def enter(candidate: Candidate) -> float:
            sweeps = int(np.clip(share / candidate.work(len(rows)), *_SWEEPS))
            self.tried.append(candidate)
            candidate.advance(0, rows, sweeps)
            judge([candidate], [self.fold], "dropped")
            return sweeps * candidate.work(len(rows))

        work -= enter(pilot)
        default, (harms, errors) = pilot.recipe, self._harms(pilot)
        kept, useful = list(range(len(harms))), np.flatnonzero(harms > 1.5 * errors).tolist()
        if 0 < len(useful) <= 2 / 3 * len(kept):
            fewer = default_recipe(table.shape(useful), table.classes)
            screened = self._candidate(replace(fewer, name="fewer columns"), useful)
            work -= enter(screened)
            if screened.report["error"] < 0.95 * pilot.report["error"]:
                default, kept = screened.recipe, useful
        sizes = partial(table.sizes, kept)
        for recipe in other_recipes(default, table.shape(kept), sizes, max_work):
            if work > 0 and (recipe.axes == "columns" or table.rotatable(kept)):
                work -= enter(self._candidate(recipe, kept))
        relevance = np.zeros(len(harms))
        relevance[kept] = (
            np.sqrt(harms[kept].clip(0) / (harms.max() if harms.max() > 0 else 1)) + 0.02
        )
        return relevance / relevance.sum()

    def survivors(self) -> tuple[list[Candidate], np.ndarray]:
        """With their weights: the heaviest in a blend of all, and the densest, for its noise."""
        held_out, opinions = judge(self.tried, [self.fold], "dropped")
        weights = held_out.weigh(opinions)
        heaviest = [n for n in np.argsort(-weights)[:_MAX_MEMBERS] if weights[n] >= _MIN_WEIGHT]
        densest = int(np.argmin([each.report["log loss"] for each in self.tried]))
        chosen = heaviest if densest in heaviest else [*heaviest[: _MAX_MEMBERS - 1], densest]
        return [self.tried[number] for number in chosen], weights[chosen]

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
