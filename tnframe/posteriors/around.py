"""What the methods that linearise around one solution share."""

from abc import abstractmethod
from dataclasses import replace

from tnframe.backend import Array
from tnframe.engine import Problem, Response
from tnframe.posteriors.base import Predictor, Uncertainty
from tnframe.posteriors.draws import Draws
from tnframe.posteriors.linearized import Linearized
from tnframe.solvers import Solution, Solver


class AroundSolution(Uncertainty):
    """A Gaussian in the cores, at the solver's final network and with the Fisher weights.

    After a sampler, the mean stays the chain's, and the last draw is linearised.

    Parameters
    ----------
    correct_noise : bool, default True
        An estimated noise variance is the training error, which a flexible model makes too small.
        This multiplies it by N / (N − effective degrees of freedom).
    """

    def __init__(self, correct_noise: bool = True) -> None:
        self.correct_noise = correct_noise

    def fit(self, problem: Problem, solver: Solver) -> Predictor:
        solution = solver.solve(problem)
        return self.linearize(problem, solution, Response(solution.state, fisher=True))

    @abstractmethod
    def linearize(self, problem: Problem, solution: Solution, response: Response) -> Predictor:
        """The predictor, from sums under this response."""

    def corrects(self, problem: Problem, solution: Solution) -> bool:
        """Whether the noise is a point estimate that is to be corrected."""
        is_estimate = not solution.run.sampled and solution.posterior is None
        return self.correct_noise and problem.likelihood.learns_variance and is_estimate


def inflation(problem: Problem, degrees_of_freedom: float) -> float:
    """N / (N − degrees of freedom), with at least one row left over."""
    rows = problem.total_weight
    return max(rows / max(rows - degrees_of_freedom, 1.0), 1.0)


def linearized(
    solution: Solution, roots: dict[tuple[int, ...], Array], noise_factor: float
) -> Predictor:
    """The solution's mean, with a covariance root per group of cores and an inflated noise."""
    draws = Draws.of([state.network for state in solution.draws])
    posterior = Linearized(draws, solution.state.network, tuple(roots), tuple(roots.values()))
    noises = (replace(s.noise, variance=s.noise.variance * noise_factor) for s in solution.draws)
    return Predictor(posterior, tuple(noises), solution.run)
