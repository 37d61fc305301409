"""One network in the search, with its chains: one for each fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from tnframe.auto.folds import Fold
from tnframe.auto.pooling import HeldOut, Opinions
from tnframe.auto.recipes import Recipe
from tnframe.auto.table import Table
from tnframe.auto.views import View
from tnframe.backend import to_numpy
from tnframe.distributions import Mixture
from tnframe.engine import Problem
from tnframe.likelihoods.random import Key
from tnframe.model import Forecast, Model
from tnframe.solvers import Gibbs
from tnframe.uncertainty import Predictor, Samples

ALL_ROWS = -1
"""The number of the model that `Candidate.finish` adds to those of the folds."""
# A chain that only moves to more rows has little to forget.
_LATER_BURN_IN = 0.25


@dataclass(eq=False)
class Candidate:
    """`problem` holds the table's rows, seen through `view`, with targets (y − shift) / scale.

    `report` is its row of the leaderboard.
    """

    table: Table
    recipe: Recipe
    view: View
    problem: Problem
    shift: float
    scale: float
    report: dict[str, Any]
    models: dict[int, Model] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, recipe: Recipe, kept: Sequence[int], seed: Key) -> Self:
        """The recipe's network on the `kept` columns, not yet fitted."""
        view = table.view(kept, recipe.axes, seed)
        problem = table.problem(recipe, view, table.rows, seed)
        target = table.rows.summarize_target()
        shift, scale = (0.0, 1.0) if table.classes else problem.likelihood.scaling(target)
        problem = problem.subset(problem.rows.scaled(shift, scale))
        return cls(table, recipe, view, problem, shift, scale, recipe.report(len(kept)))

    def work(self, rows: int) -> float:
        """Of one sweep over this many rows."""
        sizes = [mode.size for mode in self.problem.modes]
        return self.recipe.work(rows, sizes, self.problem.table)

    def advance(self, fold: int, rows: np.ndarray, sweeps: int) -> None:
        """Start or continue one fold's chain, on the rows at these positions."""
        earlier = self.models[fold].predictor.run if fold in self.models else None
        problem = self.problem.subset(self.problem.rows[rows], fold, self.report["sweeps"])
        predictor = self._sample(problem.starting_from(earlier), sweeps, chains=1)
        self.models[fold] = self._model(predictor, np.zeros(problem.rows.X.shape[1]))

    def finish(self, sweeps: int) -> None:
        """Continue every fold's chain on all rows."""
        runs = [model.predictor.run for model in self.models.values()]
        start = replace(runs[0], ends=tuple(end for run in runs for end in run.ends))
        problem = self.problem.starting_from(start)
        predictor = self._sample(problem, sweeps, chains=len(runs))
        slopes = problem.slopes(predictor.run.ends[-1].network)
        self.models[ALL_ROWS] = self._model(predictor, slopes)

    def mean(self, fold: int, X: np.ndarray) -> np.ndarray:
        """The mean of one fold's model, at rows of the table."""
        return self.table.mean(self.models[fold], self.view(X))

    def forecast(self, positions: Mapping[int, np.ndarray]) -> Forecast:
        """In NumPy: each numbered model at the rows at its positions, end to end."""
        xp, threads, X = self.problem.backend, self.problem.resources.threads, self.problem.rows.X
        parts = [self.models[n].forecast(xp.asarray(X[at]), threads) for n, at in positions.items()]
        moments = zip(
            *((part.mean, part.variance, part.noise.var()) for part in parts), strict=True
        )
        mean, variance, noise = (to_numpy(xp.concatenate(each)) for each in moments)
        return Forecast(mean, variance, Mixture.normal(0 * mean, noise))

    def _sample(self, problem: Problem, sweeps: int, chains: int) -> Predictor:
        self.report["sweeps"] += sweeps * chains
        solver = Gibbs(sweeps, chains, burn_in=_LATER_BURN_IN if problem.start else 0.5)
        return Samples().fit(problem, solver)

    def _model(self, predictor: Predictor, slopes: np.ndarray) -> Model:
        problem = self.problem
        model = Model(
            problem.encoder, problem.likelihood, predictor, self.shift, self.scale, slopes
        )
        return model.on(problem.backend)


def judge(candidates: Sequence[Candidate], folds: Sequence[Fold]) -> tuple[HeldOut, Opinions]:
    """Forecast the rows that the folds hold out, and note each candidate's scores.

    A candidate counts as dropped until the search makes it a finalist.
    """
    tests = {number: fold.test for number, fold in enumerate(folds)}
    held_out = candidates[0].table.held_out(np.concatenate(list(tests.values())))
    forecasts = [candidate.forecast(tests) for candidate in candidates]
    for candidate, forecast in zip(candidates, forecasts, strict=True):
        candidate.report |= {"stage": "dropped", **held_out.scores(forecast)}
    return held_out, Opinions.of(forecasts)
