"""Gibbs sampling with learnt priors: the default solver."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tnframe.backend import to_numpy
from tnframe.decompositions import Network
from tnframe.decompositions.messages import Messages
from tnframe.engine import Problem, Response, Run, State
from tnframe.engine.growth import Growth, Stage
from tnframe.likelihoods.random import Key, generator
from tnframe.part import check_count, check_number
from tnframe.solvers.base import Solution, Solver
from tnframe.solvers.collapsed import collapsed_step, inclusion_log_odds, switching_step
from tnframe.solvers.hyperprior import LearntPrior
from tnframe.solvers.neutral import initial_state
from tnframe.solvers.priors import Conditional
from tnframe.solvers.sweeps import Given, sweep_cores

_TRACED_ROWS = 64
# A pure interaction is taken for noise unless the noise is held down during a warm-up.
# That slows all else, so a chain whose first sweeps leave less than this unexplained skips it.
_EARLY_VARIANCE = 0.1
_FIRST_SWEEPS = 4
# Each column may be switched on or off once in this many sweeps. While off, it rests in between.
_SWITCH_PERIOD = 3
# A chain that leaves less than this unexplained has no residuals to memorise, and is not pruned.
_NOISE_FREE = 0.002
# A core's deviation from its conditional mean has this correlation, negated, with its last one.
_RELAXATION = 0.7
_GROWTH = Growth(least_rows=3500, first=40, last=40, power=0.3, fewest=2, most_rows=2e7)
_WARM_UP = 20  # of a chain that starts on a share of the rows


class Gibbs(Solver):
    """Gibbs sampling, with each column's relevance and smoothness learnt along the way.

    A sweep draws each core from its Gaussian conditional, where ALS takes the mode, and then the
    noise. Draws are over-relaxed, which mixes faster. After the warm-up, a column that explains
    nothing may be switched off. Draws are kept evenly from the later part of each chain.

    Parameters
    ----------
    sweeps : int, optional
        The length of each chain, all of whose sweeps then see every row. By default it is 80 up to
        7,000 rows. On a longer table a chain makes 40 sweeps on a share of the rows, goes on with
        four times as many, and so on, and makes between 32 and 2 sweeps on all of them.
    chains : int, optional
        Independent chains: by default 4 for tables of up to 5,000 rows, and 2 for larger ones.
    burn_in : float, default 0.5
        The share of each chain to drop. A new chain always drops its first quarter, the warm-up.
        One that started on a share of the rows drops half this share of its sweeps over all rows.
    draws : int, default 200
        The most to keep, of all chains together. More need more `sweeps` too.
    """

    uncertainty = ("samples",)
    parameters_per_row = 8.0

    def __init__(
        self,
        sweeps: int | None = None,
        chains: int | None = None,
        burn_in: float = 0.5,
        draws: int = 200,
    ) -> None:
        self.sweeps = sweeps
        self.chains = chains
        self.burn_in = burn_in
        self.draws = draws

    def check_settings(self) -> None:
        check_count(self, "sweeps")
        check_count(self, "chains")
        check_number(self, "draws", 1, integer=True)
        check_number(self, "burn_in", 0, 0.99)

    def length(self, rows: float) -> tuple[int, int]:
        """The sweeps per chain and the number of chains, for a table of this many rows."""
        sweeps = self.sweeps or _GROWTH.stages(math.ceil(rows))[-1].sweeps.stop
        return sweeps, self.chains or (4 if rows <= 5000 else 2)

    def solve(self, problem: Problem) -> Solution:
        count, continued = self.length(problem.table.rows)[1], problem.start is not None
        stages = (
            Stage.whole(self.sweeps) if self.sweeps else _GROWTH.stages(problem.n_rows, continued)
        )
        last, sweeps = stages[-1].sweeps, stages[-1].sweeps.stop
        warm_up = 0 if continued else _WARM_UP if len(stages) > 1 else sweeps // 4
        burn_in = self.burn_in / 2 if len(stages) > 1 else self.burn_in
        dropped = max(last.start + int(burn_in * len(last)), warm_up)
        stride = math.ceil((sweeps - dropped) / max(self.draws // count, 1))
        kept = range(sweeps - 1, dropped - 1, -stride)
        chains = [_Chain(problem, number, warm_up, kept) for number in range(count)]
        with problem.progress(count * sweeps, "Gibbs") as tick:
            for stage in stages:
                advance = partial(_advance, sweeps=stage.sweeps, tick=tick)
                problem.share(stage.share).map(advance, chains)
        history = np.array([chain.losses for chain in chains])
        traced = problem.messages(problem.rows[:: math.ceil(len(problem.rows) / _TRACED_ROWS)])
        traces = np.array([[_traced(problem, s, traced) for s in c.draws] for c in chains])
        ends = tuple(chain.draws[-1] for chain in chains)
        run = Run(ends, history, sampled=True, converged=_stationary(history), traces=traces)
        draws = tuple(draw for chain in chains for draw in chain.draws)
        return Solution(draws, tuple(prior.gaussian() for prior in chains[-1].priors[:-1]), run)


class _Chain:
    """It is tempered for up to `warm_up` sweeps, and so does not then draw from the posterior."""

    def __init__(self, problem: Problem, number: int, warm_up: int, kept: range) -> None:
        self.key, self.warm_up, self.kept = (*problem.seed, "gibbs", number), warm_up, kept
        # A column that only acts together with others needs time to show that it matters.
        self.first_switch = max(warm_up, _FIRST_SWEEPS)
        self.last_pruning = min(2 * warm_up, *kept)
        state = initial_state(problem, number)
        if problem.start is not None and not problem.start.sampled:
            state = replace(state, network=state.network.shifted(0, state.network.n_modes))
        self.state, self.priors = state, LearntPrior.of(problem, state.network)
        self.draws: list[State] = []
        self.losses: list[float] = []

    def sweep(self, problem: Problem, number: int, relaxed: bool) -> None:
        if number == _FIRST_SWEEPS and self.losses[-1] < _EARLY_VARIANCE:
            self.warm_up = 0
        state, held = self.state, _FIRST_SWEEPS <= number < self.warm_up
        if held and problem.likelihood.learns_variance and state.noise.variance > _EARLY_VARIANCE:
            state = replace(state, noise=replace(state.noise, variance=_EARLY_VARIANCE))
        self.state, self.priors = sweep(
            problem,
            state,
            self.priors,
            (*self.key, number),
            number < self.warm_up,
            turn=number if number >= self.first_switch else None,
            relaxation=_RELAXATION if relaxed and number >= _FIRST_SWEEPS else 0.0,
            pruning=0 < number < self.last_pruning and self.losses[-1] > _NOISE_FREE,
        )
        self.losses.append(problem.loss(self.state))
        if number in self.kept:
            self.draws.append(self.state)


def _traced(problem: Problem, state: State, rows: Messages) -> np.ndarray:
    return to_numpy(rows.values(state.network)) + problem.likelihood.noise_mean([state.noise])


def _advance(problem: Problem, chain: _Chain, sweeps: range, tick: Callable[[], None]) -> None:
    for number in sweeps:
        # On more rows the posterior is narrower, and over-relaxing would keep the old deviation.
        chain.sweep(problem, number, relaxed=number > sweeps.start)
        tick()


def sweep(
    problem: Problem,
    state: State,
    priors: Sequence[LearntPrior],
    key: Key,
    warming_up: bool = False,
    turn: int | None = None,
    relaxation: float = 0.0,
    pruning: bool = False,
) -> tuple[State, tuple[LearntPrior, ...]]:
    """Draw the rows' latent values, each core with its prior from the head down, and the noise.

    The `turn` decides which columns may be switched on or off. Without one, none is.
    """
    rng, learnt = generator(*key, "cores"), list(priors)
    due = range(0) if turn is None else range(turn % _SWITCH_PERIOD, len(learnt), _SWITCH_PERIOD)

    def update(network: Network, index: int, given: Given) -> Network:
        prior = learnt[index].redrawn(network.cores[index], rng, warming_up)
        first = conditional = given(prior.gaussian())
        # The unused entries of a column that is off do not follow its redrawn scales.
        relaxed = relaxation and not prior.off
        if index in due and prior.constant is not None:
            log_odds = inclusion_log_odds(learnt, index, problem.total_weight)
            prior, conditional = switching_step(prior, conditional, given, log_odds, rng, pruning)
        elif not (warming_up or prior.is_head):
            prior, conditional = collapsed_step(prior, conditional, given, rng)
        learnt[index] = prior
        if relaxed and isinstance(first, Conditional) and isinstance(conditional, Conditional):
            return network.with_core(index, conditional.relaxed(first.step, relaxation, rng))
        return network.with_core(index, conditional.draw(rng))

    response = Response(state, (*key, "rows"))
    order = [index for index, prior in enumerate(priors) if index in due or not prior.off]
    network = sweep_cores(problem, response, reversed(order), update)
    return problem.update_noise(network, state.noise, (*key, "noise")), tuple(learnt)


def _stationary(history: np.ndarray) -> bool:
    """Whether chains were long enough to tell, and their loss had stopped falling when kept."""
    if history.shape[1] < 8:
        return False
    earlier, later = (
        half.mean() for half in np.array_split(history[:, history.shape[1] // 2 :], 2, 1)
    )
    # A fit without noise keeps improving, long after that has stopped mattering.
    return bool(earlier - later <= 0.25 * later + 1e-3)
