"""The delta method and the Laplace approximation: all cores at once.

With g the derivative of f(x) by every core, S = JᵀWJ, and A = S + the solver's prior precision.
"""

import math
from abc import abstractmethod

import numpy as np

from tnframe.backend import Array, InverseRoot, backend_of, inverse_root, square_root
from tnframe.engine import Problem, Response
from tnframe.posteriors.around import AroundSolution, inflation, linearized
from tnframe.posteriors.base import Predictor
from tnframe.posteriors.dual import DualRoot
from tnframe.solvers import Solution, Solver
from tnframe.solvers.priors import add_priors


class _Joint(AroundSolution):
    def check_problem(self, problem: Problem, solver: Solver) -> None:
        advice = "The methods 'unscented', 'single_core', 'samples' and 'conformal' will work."
        problem.check_joint_size(type(self).__name__.lower(), advice)

    @abstractmethod
    def _root(self, inverse: InverseRoot, half: Array) -> tuple[Array, Array]:
        """The cores' covariance root and tr(A⁻¹S), from B with BBᵀ = A⁻¹, and BᵀS."""

    @abstractmethod
    def _from_dual(self, dual: DualRoot) -> Array:
        """The cores' covariance root, from that of A⁻¹."""

    def linearize(self, problem: Problem, solution: Solution, response: Response) -> Predictor:
        if problem.has_few_rows(sum(math.prod(prior.mean.shape) for prior in solution.priors)):
            dual = DualRoot.of(problem, response, list(enumerate(solution.priors)))
            root, degrees = self._from_dual(dual), dual.degrees_of_freedom()
        else:
            information = problem.joint_gram(response)
            inverse = inverse_root(add_priors(information, solution.priors))
            information = inverse.whiten(information)
            root, degrees = self._root(inverse, information)
        factor = inflation(problem, float(degrees)) if self.corrects(problem, solution) else 1.0
        root = solution.state.network.tied(root)
        root *= factor**0.5
        return linearized(solution, {tuple(range(len(solution.priors))): root}, factor)


class Delta(_Joint):
    """The delta method: the estimator's sampling variance, g·A⁻¹·S·A⁻¹·gᵀ.

    It leaves out the penalty's bias.

    Parameters
    ----------
    correct_noise : bool, default True
        See `AroundSolution`.
    """

    def _root(self, inverse: InverseRoot, half: Array) -> tuple[Array, Array]:
        informed = inverse.whiten(half.T)
        degrees, own = informed.diagonal().sum(), np.arange(len(informed))
        # The eigenvalues lie in [0, 1]. A trace of the identity lets Cholesky pass the zeros.
        informed[own, own] += 1e-12 * len(informed)
        informed = square_root(informed)
        return inverse.color(informed), degrees

    def _from_dual(self, dual: DualRoot) -> Array:
        return dual.sandwich()


class Laplace(_Joint):
    """The Laplace approximation: the posterior variance g·A⁻¹·gᵀ.

    Parameters
    ----------
    correct_noise : bool, default True
        See `AroundSolution`.
    """

    def _root(self, inverse: InverseRoot, half: Array) -> tuple[Array, Array]:
        root = inverse.color(backend_of(half).eye(len(half)))
        return root, (half * root.T).sum()

    def _from_dual(self, dual: DualRoot) -> Array:
        return dual
