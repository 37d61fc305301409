"""One network in the search, with its chains: one for each fold."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tnframe.auto.recipes import Recipe
from tnframe.auto.views import View
from tnframe.backend import to_numpy
from tnframe.distributions import Mixture
from tnframe.engine import Problem
from tnframe.model import Forecast, Model
from tnframe.solvers import Gibbs
from tnframe.uncertainty import Predictor, Samples

# A chain that only moves to more rows has little to forget.
_LATER_BURN_IN = 0.25


@dataclass(eq=False)
class Candidate:
    """`problem` holds all rows, seen through `view`, with targets (y − shift) / scale."""

    recipe: Recipe
    view: View
    problem: Problem
    shift: float
    scale: float
    models: dict[int, Model] = field(default_factory=dict)
    sweeps: int = 0
    report: dict[str, Any] = field(default_factory=dict)

    def work(self, rows: int) -> float:
        """Of one sweep over this many rows."""
        return self.recipe.work(
            rows, [mode.size for mode in self.problem.modes], self.problem.table
        )

    def advance(self, fold: int, rows: np.ndarray, sweeps: int) -> None:
        """Start or continue one fold's chain, on the rows at these positions."""
        earlier = self.models[fold].predictor.run if fold in self.models else None
        problem = self.problem.subset(self.problem.rows[rows], fold, self.sweeps)
        predictor = self._sample(problem.starting_from(earlier), sweeps, chains=1)
        self.models[fold] = self._model(predictor, np.zeros(problem.rows.X.shape[1]))

    def finish(self, sweeps: int) -> Model:
        """Continue every fold's chain on all rows."""
        runs = [model.predictor.run for model in self.models.values()]
        start = replace(runs[0], ends=tuple(end for run in runs for end in run.ends))
        problem = self.problem.starting_from(start)
        predictor = self._sample(problem, sweeps, chains=len(runs))
        return self._model(predictor, problem.slopes(predictor.run.ends[-1].network))

    def forecast(self, tests: dict[int, np.ndarray], X: np.ndarray) -> Forecast:
        """In NumPy: each fold's chain at that fold's rows of the table X, end to end."""
        xp, threads = self.problem.backend, self.problem.resources.threads
        parts = [
            self.models[fold].forecast(xp.asarray(self.view(X[rows])), threads)
            for fold, rows in tests.items()
        ]
        moments = zip(
            *((part.mean, part.variance, part.noise.var()) for part in parts), strict=True
        )
        mean, variance, noise = (to_numpy(xp.concatenate(each)) for each in moments)
        return Forecast(mean, variance, Mixture.normal(0 * mean, noise))

    def _sample(self, problem: Problem, sweeps: int, chains: int) -> Predictor:
        self.sweeps += sweeps * chains
        solver = Gibbs(sweeps, chains, burn_in=_LATER_BURN_IN if problem.start else 0.5)
        return Samples().fit(problem, solver)

    def _model(self, predictor: Predictor, slopes: np.ndarray) -> Model:
        problem = self.problem
        model = Model(
            problem.encoder, problem.likelihood, predictor, self.shift, self.scale, slopes
        )
        return model.on(problem.backend)
