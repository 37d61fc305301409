"""Gibbs sampling with learnt priors: the default solver."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tnframe.engine import Problem, Response, Run, State
from tnframe.likelihoods.random import Key, generator
from tnframe.part import check_count
from tnframe.solvers.base import Solution, Solver
from tnframe.solvers.hyperprior import Hyperprior
from tnframe.solvers.neutral import initial_state
from tnframe.solvers.priors import CorePrior, update_core

MAX_DRAWS = 200
# A pure interaction is taken for noise unless the noise is held down while the chain is young.
_EARLY_VARIANCE = 0.1


class Gibbs(Solver):
    """Gibbs sampling, with each column's relevance and smoothness learnt along the way.

    A sweep draws each core from its Gaussian conditional, where ALS takes the mode, and then the
    noise. The first half of each chain is dropped, and up to 200 of the rest are kept.

    Parameters
    ----------
    sweeps : int, optional
        The length of each chain: 150 by default.
    chains : int, optional
        Independent chains: by default 4 for tables of up to 5,000 rows, and 2 for larger ones.
    """

    uncertainty = ("samples",)
    parameters_per_row = 8.0

    def __init__(self, sweeps: int | None = None, chains: int | None = None) -> None:
        self.sweeps = sweeps
        self.chains = chains

    def check_settings(self) -> None:
        check_count(self, "sweeps")
        check_count(self, "chains")

    def solve(self, problem: Problem) -> Solution:
        sweeps, count = self.sweeps or 150, self.chains or (4 if problem.table.rows <= 5000 else 2)
        stride = math.ceil((sweeps - sweeps // 2) / max(MAX_DRAWS // count, 1))
        kept = range(sweeps - 1, sweeps // 2 - 1, -stride)
        with problem.progress(count * sweeps, "Gibbs") as tick:
            chains = problem.map(partial(_run, sweeps=sweeps, kept=kept, tick=tick), range(count))
        history = np.array([chain.losses for chain in chains])
        ends = tuple(chain.draws[-1] for chain in chains)
        run = Run(ends, history, sampled=True, converged=_stationary(history))
        draws = tuple(draw for chain in chains for draw in chain.draws)
        return Solution(draws, chains[-1].priors, run)


@dataclass(frozen=True, eq=False)
class _Chain:
    draws: list[State]
    losses: list[float]
    priors: tuple[CorePrior, ...]


def _run(
    problem: Problem, chain: int, sweeps: int, kept: range, tick: Callable[[], None]
) -> _Chain:
    state = initial_state(problem, chain)
    if problem.start is not None and not problem.start.sampled:
        state = replace(state, network=state.network.shifted(0, state.network.n_modes))
    hyperpriors = [
        Hyperprior.of(problem, index, tuple(core.shape))
        for index, core in enumerate(state.network.cores)
    ]
    held = sweeps // 4 if problem.start is None and problem.likelihood.learns_variance else 0
    draws, losses = [], []
    for number in range(sweeps):
        if number < held and state.noise.variance > _EARLY_VARIANCE:
            state = replace(state, noise=replace(state.noise, variance=_EARLY_VARIANCE))
        state, priors = sweep(problem, state, hyperpriors, (*problem.seed, "gibbs", chain, number))
        losses.append(problem.loss(state))
        if number in kept:
            draws.append(state)
        tick()
    return _Chain(draws, losses, priors[:-1])


def sweep(
    problem: Problem, state: State, hyperpriors: Sequence[Hyperprior], key: Key
) -> tuple[State, tuple[CorePrior, ...]]:
    """Draw the rows' latent values, the priors, each core from the head down, and the noise."""
    rng, network = generator(*key, "cores"), state.network
    response = Response(state, (*key, "rows"))
    priors = tuple(each.draw(c, rng) for each, c in zip(hyperpriors, network.cores, strict=True))
    for index in reversed(range(len(priors))):
        sums = problem.core_sums(network, index, response)
        core = update_core(network.cores[index], sums, priors[index], rng)
        network = network.with_core(index, core)
    return problem.update_noise(network, state.noise, (*key, "noise")), priors


def _stationary(history: np.ndarray) -> bool:
    """Whether chains were long enough to tell, and their loss had stopped falling when kept."""
    if history.shape[1] < 8:
        return False
    earlier, later = (
        half.mean() for half in np.array_split(history[:, history.shape[1] // 2 :], 2, 1)
    )
    # A fit without noise keeps improving, long after that has stopped mattering.
    return bool(earlier - later <= 0.25 * later + 1e-3)
