"""Damped Gauss-Newton on all cores at once."""

from collections.abc import Callable, Iterator

import numpy as np

from tnframe.backend import Array, backend_of, inverse_root
from tnframe.engine import Problem, Response, State
from tnframe.solvers.base import Step
from tnframe.solvers.penalized import PenalizedSolver
from tnframe.solvers.priors import add_priors

_FIRST_DAMPING = 1e-2
_MIN_DAMPING = 1e-10
# The curvature's own error. Without it, a step follows rounding far along where terms cancel.
_FLOAT32_ROUNDING = 1e-6
_TRIALS = 12


class GaussNewton(PenalizedSolver):
    """Damped Gauss-Newton (Levenberg-Marquardt) steps that move all cores at once.

    A sweep solves (JᵀJ + NλH + μI)·step = −gradient, with H = blockdiag(I⊗Γ_d), and raises the
    damping μ until the objective falls. It costs N·P² for P coefficients, and needs few sweeps
    where ALS crawls.

    Parameters
    ----------
    regularization, sweeps, tol
        See `PenalizedSolver`.
    """

    needs = ()

    def check_problem(self, problem: Problem) -> None:
        problem.check_joint_size("gauss_newton", "The solvers 'als' and 'adam' have no such limit.")

    def iterate(self, problem: Problem, state: State, sweeps: int) -> Iterator[Step]:
        damping = _FIRST_DAMPING
        while True:
            if found := damped_step(self, problem, state, damping, _mean_diagonal):
                state, damping = found[0], max(found[1] / 5, _MIN_DAMPING)
            else:
                damping = _FIRST_DAMPING
            state = problem.update_noise(state.network, state.noise)
            yield Step(state, self.objective(problem, state))


def damped_step(
    solver: PenalizedSolver,
    problem: Problem,
    state: State,
    damping: float,
    metric: Callable[[Array], Array],
    finish: Callable[[State], State] = lambda state: state,
) -> tuple[State, float] | None:
    """The step (A + μ·metric(A))⁻¹·gradient and its μ, raised until the objective falls.

    Each trial is judged after `finish`. None if no trial succeeds.
    """
    curvature = add_priors(problem.joint_gram(Response(state)), solver.priors(problem, state))
    curvature = curvature * (2 * state.noise.variance / problem.total_weight)
    gradient, before = solver.objective_gradient(problem, state), solver.objective(problem, state)
    ridge, vector = metric(curvature), state.network.to_vector()
    if problem.row_backend.dtype == "float32":
        diagonal = problem.backend.eye(len(vector)) * curvature
        curvature = curvature + _FLOAT32_ROUNDING * diagonal
    for _ in range(_TRIALS):
        step = inverse_root(curvature + damping * ridge).solve(gradient)
        with np.errstate(over="ignore", invalid="ignore"):  # which only rejects the trial
            trial = finish(State(state.network.with_vector(vector - step), state.noise))
            after = solver.objective(problem, State(trial.network, state.noise))
        if after <= before:
            return trial, damping
        damping *= 4
    return None


def _mean_diagonal(curvature: Array) -> Array:
    return backend_of(curvature).eye(len(curvature)) * curvature.diagonal().mean()
