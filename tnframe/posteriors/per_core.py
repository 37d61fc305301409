"""Methods that take one core at a time, and so work at any number of modes.

With c_d the derivative of f(x) by core d, and P_d = (C_dᵀWC_d + prior precision)⁻¹.
"""

import math

from tnframe.backend import Array
from tnframe.decompositions import MULTILINEAR
from tnframe.engine import Problem, Response
from tnframe.part import check_number
from tnframe.posteriors.around import AroundSolution, inflation, linearized
from tnframe.posteriors.base import Predictor
from tnframe.posteriors.dual import DualRoot
from tnframe.solvers import CorePrior, Solution, Solver
from tnframe.solvers.dual import covariance_root


class Unscented(AroundSolution):
    """The unscented transform of independent cores, in its exact closed form Σ_d c_d·P_d·c_dᵀ.

    Each sigma point moves one core, and f is linear in that core. So the transform's constants
    cancel, and the full tensor is never needed.

    Parameters
    ----------
    correct_noise : bool, default True
        See `AroundSolution`.
    """

    needs = (MULTILINEAR,)
    approximation = "The cores are independent, so what several could explain counts for each."

    def linearize(self, problem: Problem, solution: Solution, response: Response) -> Predictor:
        roots, degrees = _conditionals(problem, solution, response)
        factor = inflation(problem, degrees) if self.corrects(problem, solution) else 1.0
        scaled: dict[tuple[int, ...], Array] = {(d,): B * factor**0.5 for d, B in enumerate(roots)}
        return linearized(solution, scaled, factor)


class SingleCore(AroundSolution):
    """One Bayesian core, with the others taken as known: c_d·P_d·c_dᵀ.

    It ignores the other cores' error, so its confidence intervals are too narrow unless the rank
    is generous.

    Parameters
    ----------
    prior_variance : float, default 10
        ρ in that core's prior N(m, ρI), which replaces the solver's.
    core : int, default -1
        Which mode's core. After `ALS`, the last one carries the scale and the others have norm 1.
    correct_noise : bool, default True
        See `AroundSolution`.
    """

    needs = (MULTILINEAR,)
    approximation = "All cores but one are known."

    def __init__(
        self, prior_variance: float = 10.0, core: int = -1, correct_noise: bool = True
    ) -> None:
        super().__init__(correct_noise)
        self.prior_variance = prior_variance
        self.core = core

    def check_settings(self) -> None:
        check_number(self, "prior_variance", strict=True)

    def check_problem(self, problem: Problem, solver: Solver) -> None:
        check_number(self, "core", -len(problem.modes), len(problem.modes) - 1, integer=True)

    def linearize(self, problem: Problem, solution: Solution, response: Response) -> Predictor:
        network, index, factor = solution.state.network, self.core % len(problem.modes), 1.0
        if self.corrects(problem, solution):
            factor = inflation(problem, _conditionals(problem, solution, response)[1])
        # The factor scales the noise, and must leave this prior as it is.
        prior = CorePrior.independent(network.cores[index], self.prior_variance / factor)
        root = _conditional(problem, response, index, prior)[0] * factor**0.5
        return linearized(solution, {(index,): root}, factor)


def _conditional(
    problem: Problem, response: Response, index: int, prior: CorePrior
) -> tuple[Array, float]:
    """The root of one P_d, and that core's degrees of freedom, tr(P_d·C_dᵀWC_d)."""
    if problem.has_few_rows(math.prod(prior.mean.shape)):
        dual = DualRoot.of(problem, response, [(index, prior)])
        return dual, dual.degrees_of_freedom()
    gram = problem.core_sums(response.state.network, index, response).gram
    root = covariance_root(prior.add_to(gram))
    return root, float(((gram @ root) * root).sum())


def _conditionals(
    problem: Problem, solution: Solution, response: Response
) -> tuple[list[Array], float]:
    """The root of each P_d, and the degrees of freedom of all cores together.

    They are combined as if the cores' fits were unrelated subspaces, N·(1 − Π_d (1 − ν_d / N)),
    which errs towards too many.
    """
    each = [_conditional(problem, response, *pair) for pair in enumerate(solution.priors)]
    left_over = math.prod(max(1 - degrees / problem.total_weight, 0.0) for _, degrees in each)
    return [root for root, _ in each], problem.total_weight * (1 - left_over)
