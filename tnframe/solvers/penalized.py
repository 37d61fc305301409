"""The objective that ALS, Gauss-Newton and Adam share."""

from tnframe.backend import Array
from tnframe.engine import Problem, State
from tnframe.likelihoods import Noise
from tnframe.part import check_number
from tnframe.solvers.base import PointSolver
from tnframe.solvers.priors import CorePrior


class PenalizedSolver(PointSolver):
    """Minimises loss + λ‖W‖²_F, with the norm of the full tensor. Subclasses add `iterate`.

    For normal noise the loss is (1/N)‖y − f‖², with y standardised.

    Parameters
    ----------
    regularization : float, default 1e-4
        λ.
    sweeps : int, optional
        The most passes to make: 50 by default.
    tol : float, default 1e-3
        Stop when a sweep changes the objective by less than this share. 0 never stops early.
    """

    def __init__(
        self, regularization: float = 1e-4, sweeps: int | None = None, tol: float = 1e-3
    ) -> None:
        self.regularization = regularization
        self.sweeps = sweeps
        self.tol = tol

    def check_settings(self) -> None:
        super().check_settings()
        check_number(self, "regularization")

    def objective(self, problem: Problem, state: State) -> float:
        """loss + λ‖W‖²_F."""
        return penalized_loss(problem, state, self.regularization)

    def objective_gradient(self, problem: Problem, state: State, batch: Array = None) -> Array:
        """The gradient of `objective` by `Network.to_vector`, or its estimate from a batch."""
        pairs = zip(self.priors(problem, state), state.network.cores, strict=False)
        of_priors = [prior.gradient(core) for prior, core in pairs]
        ascent = problem.gradient(state, batch) + problem.backend.concatenate(of_priors)
        return ascent * (-2 * state.noise.variance / problem.total_weight)

    def priors(self, problem: Problem, state: State) -> tuple[CorePrior, ...]:
        cores = state.network.cores
        pairs = zip(cores[:-1], state.network.decomposition.norm_matrices(cores), strict=False)
        return tuple(norm_prior(problem, state.noise, *pair, self.regularization) for pair in pairs)


def penalized_loss(problem: Problem, state: State, regularization: float) -> float:
    """loss + λ‖W‖²_F."""
    return problem.loss(state) + regularization * float(state.network.squared_norm())


def norm_prior(
    problem: Problem, noise: Noise, core: Array, norm_matrix: Array, regularization: float
) -> CorePrior:
    """The penalty as a prior on one core: mean 0 and precision (Nλ/σ²)·I ⊗ Γ."""
    strength = problem.total_weight * regularization / noise.variance
    return CorePrior(0 * core, problem.backend.full((len(core),), strength), norm_matrix)
