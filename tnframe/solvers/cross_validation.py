"""The weight of the norm penalty, by generalised cross-validation (Golub, Heath and Wahba).

For one core w, let S = CᵀWC, let P be the penalty's precision, and let A = S + P. The score
error / (N − tr(A⁻¹S))² is least where tr(A⁻¹S·A⁻¹P) = (Pw)ᵀA⁻¹(Pw): a step in λ then gains as
much in variance as it loses in bias.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tnframe.decompositions import Network
from tnframe.engine import Problem, Response, State
from tnframe.solvers.dual import WhitenedDesign, covariance_root, rows_covariance
from tnframe.solvers.priors import CorePrior

# Plain cross-validation often undersmooths, and a network also chooses its own directions. So a
# degree of freedom counts for more than one row, by Kim and Gu's factor.
_COST = 1.4
_ROWS_EACH, _LEAST_ROWS = 20, 8000  # for each coefficient of a core, and in all


@dataclass(frozen=True)
class Balance:
    """tr(A⁻¹S), tr(A⁻¹S·A⁻¹P) and (Pw)ᵀA⁻¹(Pw)."""

    degrees_of_freedom: float
    variance: float
    bias: float


def sample_for(problem: Problem, network: Network) -> Problem:
    """Enough of a long table's rows to tell the Gram matrices, which cost as much as a sweep.

    They are in float64, since rounding would pass for the variance of directions that no row sees.
    """
    rows = max(_ROWS_EACH * max(math.prod(core.shape) for core in network.cores), _LEAST_ROWS)
    sample = problem.share(rows / problem.n_rows) if 2 * rows < problem.n_rows else problem
    accurate = sample.row_backend == sample.backend
    return sample if accurate else replace(sample, row_backend=sample.backend)


def penalty_factor(
    problem: Problem, state: State, priors: Sequence[CorePrior], sample: Problem
) -> float:
    """Σ variance / Σ bias over the cores: the fixed-point step that multiplies λ.

    An estimated noise variance is the training error, and so is multiplied by N / (N − degrees of
    freedom). A network that is zero has no bias to measure, and gets 0.
    """
    response, rows = Response(state, fisher=True), problem.total_weight * problem.functions
    scale = problem.total_weight / sample.total_weight
    each = [core_balance(sample, response, *pair, scale) for pair in enumerate(priors)]
    variance, bias = sum(core.variance for core in each), sum(core.bias for core in each)
    variance *= _COST
    if problem.likelihood.learns_variance:
        # As if the cores' fits were unrelated subspaces, with at least one row left over.
        left_over = math.prod(max(1 - _COST * core.degrees_of_freedom / rows, 0.0) for core in each)
        variance /= max(left_over, min(1 / rows, 1.0))
    return variance / bias if bias > 0 else 0.0


def core_balance(
    problem: Problem, response: Response, index: int, prior: CorePrior, scale: float = 1.0
) -> Balance:
    """That of one core, with the others fixed, if each row of a sample stands for `scale`."""
    network, xp = response.state.network, problem.backend
    pull = prior.gradient(network.cores[index])
    if problem.has_few_rows(len(pull)):
        # In the terms of `dual`: A⁻¹ = L(I − BᵀG⁻¹B)Lᵀ, and the smoother's matrix is I − G⁻¹.
        design = WhitenedDesign.of(problem.core_rows(network, index, response), prior)
        identity, covariance = xp.eye(design.basis.shape[1]), rows_covariance([design])
        smoother, white = identity - covariance.solve(identity), design.times_root(pull, True)
        bias = white @ white - (covariance.whiten(white @ design.matrix()) ** 2).sum()
    else:
        gram = scale * problem.core_sums(network, index, response).gram
        root = covariance_root(prior.add_to(gram))
        smoother, bias = root.T @ gram @ root, ((pull @ root) ** 2).sum()
    degrees = float(smoother.diagonal().sum())
    return Balance(degrees, degrees - float((smoother**2).sum()), float(bias))
