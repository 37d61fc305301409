"""The search: race the candidates, weigh the survivors on held-out rows, and finish on all rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tnframe.auto.blend import Blend
from tnframe.auto.candidate import Candidate
from tnframe.auto.folds import SMALL_ROWS, make_folds
from tnframe.auto.pooling import HeldOut, Opinions
from tnframe.auto.recipes import Recipe, default_recipe, other_recipes
from tnframe.auto.views import View
from tnframe.backend import Backend, to_numpy
from tnframe.engine import Problem, Resources, Rows
from tnframe.features import Categorical, Column, Encoder
from tnframe.likelihoods.random import Key, generator
from tnframe.part import TableShape
from tnframe.registry import resolve
from tnframe.solvers import Gibbs

DEFAULT_FITS = 4.0
DEFAULT_WORK = 220.0
# The budget's shares for the race, the folds, and all rows.
_RACE, _FOLDS, _FINISH = 0.25, 0.3, 0.45
_RACE_ROWS = 6000
_RACE_SWEEPS = (24, 100)
_EXPECTED_RACERS = 12
_MIN_SWEEPS = 8
_MEMBER_SWEEPS = 120  # a network is affordable if the budget pays for this many of its sweeps
_MAX_MEMBERS = 5
_MIN_WEIGHT = 0.06
_MIN_LEVELS = 10  # a column with fewer distinct values is not rotated


@dataclass(eq=False)
class Search:
    """Finds the blend for one output. `budget` is in default single fits, or None for the rule."""

    rows: Rows
    columns: Sequence[Column]
    categorical: Sequence[bool]
    classes: bool
    budget: float | None
    splitter: Any
    backend: Backend
    resources: Resources
    seed: Key

    def __post_init__(self) -> None:
        if (
            self.splitter is None
            and self.rows.groups is None
            and self.rows.total_weight <= SMALL_ROWS
        ):
            self.rows = self.rows.canonical()
        rng = generator(*self.seed, "folds")
        self.folds = make_folds(self.rows, self.splitter, rng)
        self.race_rows = np.sort(rng.permutation(self.folds[0].train)[:_RACE_ROWS])
        self.tried: list[Candidate] = []

    def run(self) -> Blend:
        """Spend the budget."""
        everything = range(len(self.columns))
        pilot = self._candidate(default_recipe(self._table(everything), self.classes), everything)
        sweeps, chains = Gibbs().length(self.rows.total_weight)
        one_fit = pilot.work(len(self.rows)) * sweeps * chains
        work = (self.budget or min(DEFAULT_FITS, max(DEFAULT_WORK / one_fit, 1.0))) * one_fit
        self._race(pilot, _RACE * work, work / _MEMBER_SWEEPS)
        members, shares = self._survivors()
        rows = [len(fold.train) for fold in self.folds]
        for member, share in zip(members, shares, strict=True):
            sweeps = _affordable(_FOLDS * work * share, sum(map(member.work, rows)))
            for number, fold in enumerate(self.folds):
                member.advance(number, fold.train, sweeps)
        held_out, opinions = self._judge(members, len(self.folds), "finalist")
        pool = held_out.pool(opinions)
        skill = held_out.without_outliers(opinions).skill(pool(opinions).mean)
        order = np.argsort(-pool.weights, kind="stable")
        pool = replace(pool, weights=pool.weights[order], noise_weights=pool.noise_weights[order])
        members, models = [members[number] for number in order], []
        for member, weight, share in zip(members, pool.weights, _shares(pool.weights), strict=True):
            each = len(self.folds) * member.work(len(self.rows))
            models.append(member.finish(_affordable(_FINISH * work * share, each)).on(self.backend))
            member.report["weight"] = float(weight)
        board = tuple(each.report | {"sweeps": each.sweeps} for each in self.tried)
        return Blend(tuple(models), tuple(member.view for member in members), pool, board, skill)

    def _race(self, pilot: Candidate, work: float, max_work: float) -> None:
        """Short chains on some of the first fold's rows, for as many recipes as the work allows."""
        share = work / _EXPECTED_RACERS

        def enter(candidate: Candidate) -> float:
            sweeps = int(np.clip(share / candidate.work(len(self.race_rows)), *_RACE_SWEEPS))
            self.tried.append(candidate)
            candidate.advance(0, self.race_rows, sweeps)
            self._judge([candidate], 1, "dropped")
            return sweeps * candidate.work(len(self.race_rows))

        work -= enter(pilot)
        default, useful = pilot.recipe, self._useful_columns(pilot)
        if len(useful) < len(self.columns):
            screened = replace(
                default_recipe(self._table(useful), self.classes), name="fewer columns"
            )
            work -= enter(self._candidate(screened, useful))
            if self.tried[1].report["error"] < 0.95 * pilot.report["error"]:
                default = screened
        kept = useful if default is not pilot.recipe else range(len(self.columns))
        for recipe in other_recipes(
            default, self._table(kept), partial(self._sizes, kept), max_work
        ):
            if work > 0 and (recipe.axes == "columns" or len(self._rotatable(kept)) > 1):
                work -= enter(self._candidate(recipe, kept))

    def _useful_columns(self, pilot: Candidate) -> list[int]:
        """Those whose shuffling hurts held-out rows beyond chance, if a third or more do not."""
        everything, test = list(range(len(self.columns))), self.folds[0].test[:1000]
        held_out, X = self._held_out(test), self.rows.X[test]
        model, xp, useful = pilot.models[0], pilot.problem.backend, []
        before = held_out.errors(to_numpy(model.mean(xp.asarray(X))))
        for column in everything:
            shuffled = X.copy()
            shuffled[:, column] = generator(*self.seed, "shuffle").permutation(X[:, column])
            harm = held_out.weight * (
                held_out.errors(to_numpy(model.mean(xp.asarray(shuffled)))) - before
            )
            if harm.mean() > 1.5 * harm.std() / math.sqrt(len(harm)):
                useful.append(column)
        return useful if 0 < len(useful) <= 2 / 3 * len(everything) else everything

    def _survivors(self) -> tuple[list[Candidate], np.ndarray]:
        """The heaviest in a blend of all, and the one with the best density, for its noise."""
        held_out, opinions = self._judge(self.tried, 1, "dropped")
        weights = held_out.weigh(opinions)
        heaviest = [n for n in np.argsort(-weights)[:_MAX_MEMBERS] if weights[n] >= _MIN_WEIGHT]
        densest = int(np.argmin([each.report["log loss"] for each in self.tried]))
        chosen = heaviest if densest in heaviest else [*heaviest[: _MAX_MEMBERS - 1], densest]
        return [self.tried[number] for number in chosen], _shares(weights[chosen])

    def _judge(
        self, candidates: Sequence[Candidate], folds: int, stage: str
    ) -> tuple[HeldOut, Opinions]:
        """Forecast the first folds' held-out rows, and note each candidate's scores."""
        tests = {number: fold.test for number, fold in enumerate(self.folds[:folds])}
        held_out = self._held_out(np.concatenate(list(tests.values())))
        forecasts = [candidate.forecast(tests, self.rows.X) for candidate in candidates]
        for candidate, forecast in zip(candidates, forecasts, strict=True):
            loss = held_out.log_loss(forecast) / held_out.weight.sum()
            candidate.report |= {
                "stage": stage,
                "error": held_out.error(forecast.mean),
                "log loss": float(loss),
            }
        return held_out, Opinions.of(forecasts)

    def _held_out(self, rows: np.ndarray) -> HeldOut:
        return HeldOut(self.rows.y[rows], self.rows.weight[rows], self.classes)

    def _table(self, columns: Sequence[int]) -> TableShape:
        rows = self.rows.total_weight
        return TableShape(rows, len(columns), Gibbs.parameters_per_row * rows / len(columns))

    def _sizes(self, columns: Sequence[int], recipe: Recipe) -> list[int]:
        table = self._table(columns)
        return [
            Categorical().fit(self.columns[c], table).modes()[0].size
            if self.categorical[c]
            else recipe.size_for(self.columns[c])
            for c in columns
        ]

    def _rotatable(self, columns: Sequence[int]) -> list[int]:
        return [
            c
            for c in columns
            if not self.categorical[c] and len(self.columns[c].values) >= _MIN_LEVELS
        ]

    def _candidate(self, recipe: Recipe, columns: Sequence[int]) -> Candidate:
        seed, view = (*self.seed, len(self.tried)), View(tuple(columns))
        if recipe.axes != "columns":
            mixed = self._rotatable(columns)
            plain = [column for column in columns if column not in mixed]
            rng = generator(*seed, "axes")
            view = View.rotated(self.rows.X, self.columns, plain, mixed, recipe.axes == "ica", rng)
        rows, table = replace(self.rows, X=view(self.rows.X)), self._table(columns)
        summaries = rows.summarize_inputs()
        maps = [recipe.feature_map(summary) for summary in summaries]
        categories = {at: Categorical() for at, c in enumerate(view.plain) if self.categorical[c]}
        encoder = Encoder.fit(
            [categories.get(at, each) for at, each in enumerate(maps)], summaries, table
        )
        likelihood = resolve("likelihood", recipe.likelihood)
        shift, scale = (0.0, 1.0) if self.classes else likelihood.scaling(rows.summarize_target())
        problem = Problem(
            rows.scaled(shift, scale),
            encoder,
            recipe.decomposition,
            likelihood,
            table,
            self.backend,
            seed,
            self.resources,
        )
        report = {
            "name": recipe.name,
            "decomposition": repr(recipe.decomposition),
            "size": recipe.size,
            "warp": recipe.warp,
            "padding": recipe.padding,
            "likelihood": recipe.likelihood,
            "axes": recipe.axes,
            "columns": len(columns),
            "weight": 0.0,
        }
        return Candidate(recipe, view, problem, shift, scale, report=report)


def _shares(weights: np.ndarray) -> np.ndarray:
    """Of the work: mostly by weight, with enough left for a member that only gives the noise."""
    return 0.7 * weights / weights.sum() + 0.3 / len(weights)


def _affordable(work: float, per_sweep: float) -> int:
    return max(int(work / per_sweep), _MIN_SWEEPS)
