"""The delta method and the Laplace approximation: all cores at once.

With g the derivative of f(x) by every core, S = JᵀWJ, and A = S + the solver's prior precision.
"""

from abc import abstractmethod

from tnframe.backend import Array, backend_of, square_root
from tnframe.engine import Problem, Response
from tnframe.solvers import Solution, Solver
from tnframe.solvers.priors import add_priors
from tnframe.uncertainty.around import AroundSolution, covariance_root, inflation, linearized
from tnframe.uncertainty.base import Predictor


class _Joint(AroundSolution):
    def check_problem(self, problem: Problem, solver: Solver) -> None:
        advice = "The methods 'unscented', 'single_core', 'samples' and 'conformal' will work."
        problem.check_joint_size(type(self).__name__.lower(), advice)

    @abstractmethod
    def _root(self, inverse: Array, informed: Array) -> Array:
        """The cores' covariance root, from B with BBᵀ = A⁻¹, and BᵀSB."""

    def linearize(self, problem: Problem, solution: Solution, response: Response) -> Predictor:
        information = problem.joint_gram(response)
        inverse = covariance_root(add_priors(information, solution.priors))
        informed = inverse.T @ information @ inverse
        factor = 1.0
        if self.corrects(problem, solution):
            factor = inflation(problem, float(informed.diagonal().sum()))
        cores = tuple(range(len(solution.priors)))
        return linearized(solution, {cores: self._root(inverse, informed) * factor**0.5}, factor)


class Delta(_Joint):
    """The delta method: the estimator's sampling variance, g·A⁻¹·S·A⁻¹·gᵀ.

    It leaves out the penalty's bias. See `AroundSolution` for `correct_noise`.
    """

    def _root(self, inverse: Array, informed: Array) -> Array:
        # The eigenvalues lie in [0, 1]. A trace of the identity lets Cholesky pass the zeros.
        size = len(informed)
        return inverse @ square_root(informed + 1e-12 * size * backend_of(informed).eye(size))


class Laplace(_Joint):
    """The Laplace approximation: the posterior variance g·A⁻¹·gᵀ.

    See `AroundSolution` for `correct_noise`.
    """

    def _root(self, inverse: Array, informed: Array) -> Array:
        return inverse
