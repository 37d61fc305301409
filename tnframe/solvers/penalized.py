"""The objective that ALS, Gauss-Newton and Adam share."""

from tnframe.backend import Array
from tnframe.engine import Problem, State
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
        priors = self.priors(problem, state)
        pulls = [prior.pull(core) for prior, core in zip(priors, state.network.cores, strict=False)]
        ascent = problem.gradient(state, batch) + problem.backend.concatenate(pulls)
        return ascent * (-2 * state.noise.variance / problem.total_weight)

    def priors(self, problem: Problem, state: State) -> tuple[CorePrior, ...]:
        indices = range(state.network.n_modes)
        return tuple(norm_prior(problem, state, index, self.regularization) for index in indices)


def penalized_loss(problem: Problem, state: State, regularization: float) -> float:
    """loss + λ‖W‖²_F."""
    return problem.loss(state) + regularization * float(state.network.squared_norm())


def norm_prior(problem: Problem, state: State, index: int, regularization: float) -> CorePrior:
    """The penalty as a prior on one core: mean 0 and precision (Nλ/σ²)·I ⊗ Γ."""
    core, xp = state.network.cores[index], problem.backend
    strength = problem.total_weight * regularization / state.noise.variance
    return CorePrior(0 * core, xp.full((len(core),), strength), state.network.norm_matrix(index))
