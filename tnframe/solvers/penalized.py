"""The objective that ALS, Gauss-Newton and Adam share."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace

from tnframe.backend import Array
from tnframe.engine import Problem, State
from tnframe.likelihoods import Noise
from tnframe.part import check_number
from tnframe.solvers.base import PointSolver, Solution, Step
from tnframe.solvers.cross_validation import penalty_factor, sample_for
from tnframe.solvers.priors import CorePrior

FIRST_REGULARIZATION = 1e-2
# A learnt λ moves by at least the first factor, so that the objective can settle, and at most the
# second, since a network far from its minimum misjudges it.
_LEAST_FACTOR, _MOST_FACTOR = 1.5, 100.0
# Beyond this, on standardised targets, a network would only collapse to zero and stay there.
_MAX_REGULARIZATION = 1.0
# In float32, what no row sees is rounding, and only the penalty keeps that from growing.
_MIN_REGULARIZATION = {"float64": 1e-100, "float32": 1e-7}
# After λ has moved, a solver may start slowly, so one flat sweep is not yet convergence.
_FLAT_SWEEPS = 3
# A run does not record its λ, which a warm start finds again from the network.
_RESUMING_CHECKS = 6


class PenalizedSolver(PointSolver):
    """Minimises loss + λ‖W‖²_F, with the norm of the full tensor. Subclasses add `iterate`.

    For normal noise the loss is (1/N)‖y − f‖², with y standardised.

    Parameters
    ----------
    regularization : float or "auto", default "auto"
        λ. "auto" moves it between sweeps by generalised cross-validation. `iterate` then runs
        on a copy of the solver, whose `regularization` is always the present number.
    sweeps : int, optional
        The most passes to make: 50 by default.
    tol : float, default 1e-3
        Stop when a sweep changes the objective by less than this share. 0 never stops early.
    """

    _is_learning = False

    def __init__(
        self, regularization: float | str = "auto", sweeps: int | None = None, tol: float = 1e-3
    ) -> None:
        self.regularization = regularization
        self.sweeps = sweeps
        self.tol = tol

    def check_settings(self) -> None:
        super().check_settings()
        if not isinstance(self.regularization, str):
            check_number(self, "regularization")
        elif self.regularization != "auto":
            raise ValueError(
                f"{type(self).__name__}'s regularization must be a number >= 0, or 'auto'; "
                f"got {self.regularization!r}."
            )

    @property
    def _weight(self) -> float:
        """λ, or where a learnt one starts."""
        return FIRST_REGULARIZATION if isinstance(self.regularization, str) else self.regularization

    def solve(self, problem: Problem) -> Solution:
        solver = copy.copy(self)
        if self.regularization == "auto":
            solver.regularization, solver._is_learning = FIRST_REGULARIZATION, True
            solver.iterate = solver._iterate_and_learn  # type: ignore[method-assign]
        solution = super(PenalizedSolver, solver).solve(problem)
        if solver._beats_zero(problem, solution.state):
            return solution
        return replace(solution, run=replace(solution.run, converged=False))

    def _iterate_and_learn(self, problem: Problem, state: State, sweeps: int) -> Iterator[Step]:
        """The class's steps. λ is checked ever more rarely while it stays, and before a stop."""
        sample = sample_for(problem, state.network)
        if problem.start is not None:
            for _ in range(_RESUMING_CHECKS):
                self.regularization = self._next_weight(problem, state, sample)
        due, gap, flat, last = 0, 1, 0, math.nan
        for number, step in enumerate(type(self).iterate(self, problem, state, sweeps)):
            flat = flat + 1 if abs(last - step.objective) <= self.tol * last + 1e-20 else 0
            weight = self._weight
            if (number >= due or (self.tol and flat >= _FLAT_SWEEPS)) and number < sweeps - 1:
                weight = self._next_weight(problem, step.state, sample)
                gap = 2 * gap if weight == self._weight else 1
                due = number + gap
            unsettled = weight != self._weight or flat < _FLAT_SWEEPS
            yield replace(step, warming_up=step.warming_up or unsettled)
            self.regularization, last = weight, step.objective

    def _next_weight(self, problem: Problem, state: State, sample: Problem) -> float:
        now = self._weight
        factor = penalty_factor(problem, state, self.priors(problem, state), sample)
        favoured = now * min(max(factor, 1 / _MOST_FACTOR), _MOST_FACTOR)
        favoured = min(
            max(favoured, _MIN_REGULARIZATION[problem.row_backend.dtype]), _MAX_REGULARIZATION
        )
        return now if now / _LEAST_FACTOR < favoured < now * _LEAST_FACTOR else favoured

    def _beats_zero(self, problem: Problem, state: State) -> bool:
        """Whether the objective is about as low as at W = 0, which a diverged run's is not."""
        network = state.network.with_core(0, 0 * state.network.cores[0])
        zero = problem.loss(State(network, state.noise))
        return self.objective(problem, state) <= zero + 0.05 * abs(zero) + 1e-6

    def objective(self, problem: Problem, state: State) -> float:
        """loss + λ‖W‖²_F."""
        return penalized_loss(problem, state, self._weight)

    def objective_gradient(self, problem: Problem, state: State, batch: Array = None) -> Array:
        """The gradient of `objective` by `Network.to_vector`, or its estimate from a batch."""
        pairs = zip(self.priors(problem, state), state.network.cores, strict=False)
        of_priors = [prior.gradient(core) for prior, core in pairs]
        ascent = problem.gradient(state, batch) + problem.backend.concatenate(of_priors)
        return ascent * (-2 * state.noise.variance / problem.total_weight)

    def priors(self, problem: Problem, state: State) -> tuple[CorePrior, ...]:
        cores = state.network.cores
        pairs = zip(cores[:-1], state.network.decomposition.norm_matrices(cores), strict=False)
        return tuple(norm_prior(problem, state.noise, *pair, self._weight) for pair in pairs)


def penalized_loss(problem: Problem, state: State, regularization: float) -> float:
    """loss + λ‖W‖²_F."""
    return problem.loss(state) + regularization * float(state.network.squared_norm())


def norm_prior(
    problem: Problem, noise: Noise, core: Array, norm_matrix: Array, regularization: float
) -> CorePrior:
    """The penalty as a prior on one core: mean 0 and precision (Nλ/σ²)·I ⊗ Γ."""
    strength = problem.total_weight * regularization / noise.variance
    return CorePrior(0 * core, problem.backend.full((len(core),), strength), norm_matrix)
