"""Methods that take one core at a time, and so work at any number of modes.

With c_d the derivative of f(x) by core d, and P_d = (C_dᵀWC_d + prior precision)⁻¹.
"""

import math

from tnframe.backend import Array
from tnframe.engine import Problem, Response
from tnframe.part import check_number
from tnframe.solvers import CorePrior, Solution, Solver
from tnframe.uncertainty.around import AroundSolution, covariance_root, inflation, linearized
from tnframe.uncertainty.base import Predictor


class Unscented(AroundSolution):
    """The unscented transform of independent cores, in its exact closed form Σ_d c_d·P_d·c_dᵀ.

    Each sigma point moves one core, and f is linear in that core. So the transform's constants
    cancel, and the full tensor is never needed. See `AroundSolution` for `correct_noise`.
    """

    def linearize(self, problem: Problem, solution: Solution, response: Response) -> Predictor:
        roots, freedom = _conditionals(problem, solution, response)
        factor = inflation(problem, freedom) if self.corrects(problem, solution) else 1.0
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
        gram = problem.core_sums(network, index, response).gram / factor
        prior = CorePrior.independent(network.cores[index], self.prior_variance)
        return linearized(solution, {(index,): covariance_root(prior.add_to(gram))}, factor)


def _conditionals(
    problem: Problem, solution: Solution, response: Response
) -> tuple[list[Array], float]:
    """The root of each P_d, and the degrees of freedom of all cores together.

    Core d has tr(P_d·C_dᵀWC_d) of them. They are combined as if the cores' fits were unrelated
    subspaces, N·(1 − Π_d (1 − freedom_d / N)), which errs towards too many.
    """
    roots, left_over = [], []
    for index, prior in enumerate(solution.priors):
        gram = problem.core_sums(solution.state.network, index, response).gram
        roots.append(covariance_root(prior.add_to(gram)))
        freedom = float(((gram @ roots[-1]) * roots[-1]).sum())
        left_over.append(max(1 - freedom / problem.total_weight, 0.0))
    return roots, problem.total_weight * (1 - math.prod(left_over))
