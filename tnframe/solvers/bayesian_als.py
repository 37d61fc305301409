"""Bayesian ALS (Smeenk, Algorithm 3)."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from tnframe.decompositions import Network
from tnframe.engine import Problem, State
from tnframe.part import check_number
from tnframe.solvers.base import PointSolver, Step
from tnframe.solvers.neutral import neutral_core
from tnframe.solvers.priors import CorePrior
from tnframe.solvers.sweeps import damped, sweep_to_modes


class BayesianALS(PointSolver):
    """Bayesian ALS: set each core to its posterior mean under the prior N(m, ρI), given the others.

    The posterior covariance is (CᵀC/σ² + I/ρ)⁻¹. Cores are never rescaled, since ρ depends on
    their scale.

    Parameters
    ----------
    prior_variance : float, default 0.1
        ρ.
    recenter : bool, default True
        Whether m moves to the current core at each update, as in the thesis's algorithm. Then
        only the number of sweeps limits the fit. If False, m stays the neutral core.
    sweeps : int, optional
        The most passes to make: 10 by default.
    tol : float, default 0
        Stop when a sweep changes the loss by less than this share. 0 never stops early.
    random_start : bool, default False
        Whether to start, as the thesis does, from normal cores of norm 1, and not from neutral
        ones. Its values of ρ assume that. With many modes their product vanishes, and the fit
        stalls.
    """

    uncertainty = ("unscented",)
    default_sweeps = 10

    def __init__(
        self,
        prior_variance: float = 0.1,
        recenter: bool = True,
        sweeps: int | None = None,
        tol: float = 0.0,
        random_start: bool = False,
    ) -> None:
        self.prior_variance = prior_variance
        self.recenter = recenter
        self.sweeps = sweeps
        self.tol = tol
        self.random_start = random_start

    def check_settings(self) -> None:
        super().check_settings()
        check_number(self, "prior_variance", strict=True)

    def iterate(self, problem: Problem, state: State, sweeps: int) -> Iterator[Step]:
        if self.random_start and problem.start is None:
            state = State(_randomised(state.network, problem.rng("random start")), state.noise)
        while True:
            priors = self.priors(problem, state)
            sweep = partial(sweep_to_modes, problem, order=range(len(priors)), priors=priors)
            network = damped(problem, state, sweep, partial(_objective, problem, priors))
            state = problem.update_noise(network, state.noise)
            yield Step(state, problem.loss(state))

    def priors(self, problem: Problem, state: State) -> tuple[CorePrior, ...]:
        means = state.network.cores[:-1]
        if not self.recenter:
            means = tuple(
                problem.backend.asarray(neutral_core(problem.decomposition, mode, core.shape[1:]))
                for mode, core in zip(problem.modes, means, strict=True)
            )
        return tuple(CorePrior.independent(mean, self.prior_variance) for mean in means)


def _objective(problem: Problem, priors: tuple[CorePrior, ...], state: State) -> float:
    """−2 log posterior, up to a constant."""
    pairs = zip(priors, state.network.cores, strict=False)
    penalty = sum(float(p.gradient(core) @ (p.mean - core).reshape(-1)) for p, core in pairs)
    return problem.loss(state) * problem.total_weight / state.noise.variance + penalty


def _randomised(network: Network, rng: np.random.Generator) -> Network:
    cores = [rng.standard_normal((len(c), math.prod(c.shape[1:]))) for c in network.cores[:-1]]
    return network.with_vector(np.concatenate([c.ravel() / np.linalg.norm(c, 2) for c in cores]))
