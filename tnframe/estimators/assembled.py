"""An estimator assembled from the five kinds of part."""

from typing import Any

from tnframe.engine import Problem
from tnframe.estimators.single import SingleNetworkEstimator
from tnframe.likelihoods import Likelihood
from tnframe.registry import resolve
from tnframe.uncertainty import Predictor, choose


class AssembledEstimator(SingleNetworkEstimator):
    """Lets the uncertainty method run the solver."""

    _streams = True
    likelihood: Any
    solver: Any
    uncertainty: Any

    def _likelihood(self) -> Likelihood:
        return resolve("likelihood", self.likelihood)

    def _parameters_per_row(self) -> float:
        return resolve("solver", self.solver).parameters_per_row

    def _predictor(self, problem: Problem) -> Predictor:
        solver = resolve("solver", self.solver)
        solver.check_problem(problem)
        if self.uncertainty is None:
            return Predictor.of(solver.solve(problem), has_spread=False)
        return choose(self.uncertainty, problem, solver).fit(problem, solver)
