"""The variance of posterior draws."""

from dataclasses import replace

from tnframe.decompositions import MULTILINEAR
from tnframe.engine import Problem
from tnframe.part import check_count
from tnframe.posteriors.base import Predictor, Uncertainty
from tnframe.posteriors.tangent import TangentDraws
from tnframe.solvers import Gibbs, Solver


class Samples(Uncertainty):
    """The mean and variance of the function over posterior draws.

    A solver that has a posterior of its own, as `Variational` does, is taken at its word. After a
    solver that gives one network, `Gibbs` starts from there, under its own prior. On
    tables of up to 1,000 rows with almost no noise, the draws come from linearisations of the
    chain's networks, because the chain alone would be too sure of itself.

    Parameters
    ----------
    sweeps, chains : int, optional
        For that sampler. They have no effect if the solver already samples.
    """

    needs = (MULTILINEAR,)

    def __init__(self, sweeps: int | None = None, chains: int | None = None) -> None:
        self.sweeps = sweeps
        self.chains = chains

    def check_settings(self) -> None:
        check_count(self, "sweeps")
        check_count(self, "chains")

    def fit(self, problem: Problem, solver: Solver) -> Predictor:
        solution = solver.solve(problem)
        if solution.posterior is not None:
            return Predictor.of(solution)
        if not solution.run.sampled:
            solution = Gibbs(self.sweeps, self.chains).solve(problem.starting_from(solution.run))
        predictor = Predictor.of(solution)
        if TangentDraws.suit(problem, solution):
            return replace(predictor, posterior=TangentDraws.around(problem, solution))
        return predictor
