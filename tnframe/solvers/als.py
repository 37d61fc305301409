"""Alternating least squares."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.decompositions import Network
from tnframe.engine import Problem, Response, State
from tnframe.solvers.base import Step
from tnframe.solvers.gauss_newton import damped_step
from tnframe.solvers.penalized import (
    FIRST_REGULARIZATION,
    PenalizedSolver,
    norm_prior,
    penalized_loss,
)
from tnframe.solvers.sweeps import Given, damped, sweep_cores

_WARM_UP_SWEEPS = 6
_PLAIN_SWEEPS = 3
_MAX_JOINT_SIZE = 256
_FIRST_DAMPING, _MIN_DAMPING = 1e-6, 1e-12


class ALS(PenalizedSolver):
    """Alternating least squares: solve (CᵀC + Nλ·I⊗Γ)·w = Cᵀy for each core in turn.

    A sweep that would raise the objective is damped. Cores are kept normalised, and a small λ is
    reached from 0.01 over the first sweeps, which keeps networks of many modes from stalling.

    Where components are nearly parallel, ALS crawls, and no interval shows how far it has left to
    go. So with a learnt λ, a network of up to 256 coefficients takes a Gauss-Newton step before
    each sweep from the fourth on.

    Parameters
    ----------
    regularization, sweeps, tol
        See `PenalizedSolver`.
    """

    def iterate(self, problem: Problem, state: State, sweeps: int) -> Iterator[Step]:
        for regularization in self._warm_up(sweeps) if problem.start is None else ():
            state = sweep(problem, state, regularization)
            yield Step(state, penalized_loss(problem, state, regularization), warming_up=True)
        jumps = self._is_learning and problem.n_parameters <= _MAX_JOINT_SIZE
        damping = _FIRST_DAMPING
        for number in count():
            plain, found = partial(sweep, problem, regularization=self._weight), None
            if jumps and number >= _PLAIN_SWEEPS:
                metric = partial(_by_core, state.network)
                found = damped_step(self, problem, state, damping, metric, plain)
            state = found[0] if found else plain(state)
            damping = max(found[1] / 10, _MIN_DAMPING) if found else _FIRST_DAMPING
            yield Step(state, self.objective(problem, state))

    def _warm_up(self, sweeps: int) -> list[float]:
        if self._weight >= FIRST_REGULARIZATION:
            return []
        last, steps = max(self._weight, 1e-12), min(sweeps // 2, _WARM_UP_SWEEPS)
        return np.geomspace(FIRST_REGULARIZATION, last, steps, endpoint=False).tolist()


def sweep(problem: Problem, state: State, regularization: float) -> State:
    """Update each mode's core once. The scale travels along, and ends in the last of them."""
    start = State(state.network.shifted(state.network.n_modes, 0), state.noise)
    objective = partial(penalized_loss, problem, regularization=regularization)
    network = damped(problem, start, partial(_solve_cores, problem, regularization), objective)
    return problem.update_noise(network, state.noise)


def _by_core(network: Network, curvature: Array) -> Array:
    """Its diagonal blocks. Damped by these, a step depends on neither the basis nor the gauge."""
    owner = np.repeat(range(network.n_modes), [math.prod(c.shape) for c in network.cores[:-1]])
    return curvature * backend_of(curvature).asarray(owner[:, None] == owner)


def _solve_cores(problem: Problem, regularization: float, response: Response) -> Network:
    start, noise = response.state.network, response.state.noise
    modes, cores = start.n_modes, list(start.cores)
    norms = start.decomposition.norm_matrices(cores)

    def update(network: Network, index: int, given: Given) -> Network:
        prior = norm_prior(problem, noise, cores[index], next(norms), regularization)
        network = network.with_core(index, given(prior).mode())
        network = network.shifted(index, min(index + 1, modes - 1))
        cores[:] = network.cores
        return network

    return sweep_cores(problem, response, range(modes), update)
