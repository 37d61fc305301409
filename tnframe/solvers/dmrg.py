"""Two-site DMRG, which chooses the rank of each bond."""

import math
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from tnframe.backend import to_numpy
from tnframe.decompositions import MULTILINEAR, NO_LOOPS, Network
from tnframe.engine import Pair, Problem, Response, State
from tnframe.engine.problem import MAX_CORE_SIZE
from tnframe.part import check_count
from tnframe.solvers.als import ALS, sweep
from tnframe.solvers.base import Step
from tnframe.solvers.neutral import decay
from tnframe.solvers.penalized import PenalizedSolver
from tnframe.solvers.two_site import TwoSite

_FIRST_SWEEPS = 3
_MIN_GROWTH = 2
# A coefficient's price in deviance. Akaike's 2 is for a model that was fixed in advance, and a
# network picks the directions that fit the noise best. One price both ways rules out cycles.
_PRICE = 4.0
# A term that fits noise along the whole network stands out a little at each bond. So ranks that
# have settled are also tried with this times the threshold.
_STRICT = 2.0
_MAX_FILL = 0.9


class DMRG(PenalizedSolver):
    """Two-site DMRG: ALS that also chooses each rank of a tensor train or a tree.

    Each pair of neighbouring cores is merged, solved for, and split again by an SVD that keeps the
    singular values which stand out from the noise. An ALS sweep follows. The decomposition's own
    rank is only where the search starts.

    Parameters
    ----------
    regularization, sweeps
        See `PenalizedSolver`.
    tol : float, default 1e-3
        Stop when a sweep changes no rank, and the objective by less than this share.
    max_rank : int, optional
        By default, ranks are limited only by the rows and by the largest size of a core.
    """

    needs = (MULTILINEAR, NO_LOOPS)
    # The size of the joint methods' matrix is not known before the fit.
    uncertainty = ("unscented",)
    centers_target = False

    def __init__(
        self,
        regularization: float | str = "auto",
        sweeps: int | None = None,
        tol: float = 1e-3,
        max_rank: int | None = None,
    ) -> None:
        super().__init__(regularization, sweeps, tol)
        self.max_rank = max_rank

    def check_settings(self) -> None:
        super().check_settings()
        check_count(self, "max_rank")

    def iterate(self, problem: Problem, state: State, sweeps: int) -> Iterator[Step]:
        first = min(sweeps // 2, _FIRST_SWEEPS) if problem.start is None else 0
        for step in islice(ALS(self._weight).iterate(problem, state, 2 * first), first):
            state = step.state
            yield Step(state, step.objective, warming_up=True)
        due, gap = 0, 1
        for number in count():
            resized = None
            if number >= due:
                trials = self._trials(problem, state, problem.rng("dmrg", number))
                resized = next((t for t in trials if self._is_better(problem, t, state)), None)
                # While the ranks stay as they are, they are checked ever more rarely.
                gap = 1 if resized else 2 * gap
                due = number + gap
            state = resized or sweep(problem, state, self._weight)
            yield Step(state, self.objective(problem, state), warming_up=resized is not None)

    def _trials(self, problem: Problem, state: State, rng: np.random.Generator) -> Iterator[State]:
        """States of other ranks, each after a pass over the pairs and a sweep."""

        def split(start: State, strictness: float) -> Iterator[State]:
            network = self._split_pairs(problem, start, strictness)
            if _ranks(network) != _ranks(state.network):
                yield sweep(problem, State(network, start.noise), self._weight)

        yield from split(state, 1.0)
        yield from split(state, _STRICT)
        # No pair sees an interaction of distant columns, which needs all bonds between at once.
        wider = State(_widened(problem, state.network, rng), state.noise)
        if max(math.prod(core.shape) for core in wider.network.cores) <= MAX_CORE_SIZE:
            for _ in range(_FIRST_SWEEPS):
                wider = sweep(problem, wider, self._weight)
            yield from split(wider, 1.0)

    def _is_better(self, problem: Problem, trial: State, state: State) -> bool:
        before = _ranks(state.network)
        rise = self.objective(problem, State(trial.network, state.noise))
        rise = (rise - self.objective(problem, state)) * problem.total_weight / state.noise.variance
        added = _dimension(trial.network) - _dimension(state.network)
        price = _PRICE * _noise_factor(problem, max(state.network, trial.network, key=_dimension))
        is_better = rise + price * added < 0 and _ranks(trial.network) != before
        return is_better or max(before, default=0) > self._limit

    def _split_pairs(self, problem: Problem, state: State, strictness: float) -> Network:
        ridge = problem.total_weight * self._weight / state.noise.variance
        # With all other cores orthonormal, the penalty is the merged pair's own norm.
        network, response = state.network.orthogonalized(-1), Response(state)
        centre = network.n_modes
        for index in _bonds(network):
            pair = Pair(problem, network.shifted(centre, index), index, response)
            first, second = pair.factors()
            rank, longest = first.shape[1], max(len(first), len(second))
            most = min(rank + max(rank // 2, _MIN_GROWTH), MAX_CORE_SIZE // longest, self._limit)
            factors = TwoSite.of(pair, ridge).split(
                most, strictness * _noise_factor(problem, network)
            )
            network, centre = pair.with_factors(*factors), pair.parent
        return network

    @property
    def _limit(self) -> int:
        return self.max_rank or MAX_CORE_SIZE


def _widened(problem: Problem, network: Network, rng: np.random.Generator) -> Network:
    """The network plus a product of nearly constant functions, which adds 1 to each rank."""
    bonds, topology, cores = _bonds(network), network.topology, {}
    for index, (mode, core) in enumerate(zip(problem.modes, network.cores, strict=False)):
        growth = [*([1] * len(topology.children[index]) or [0]), int(index in bonds)]
        wider = np.pad(to_numpy(core), [(0, 0), *((0, each) for each in growth)])
        noise = rng.normal(size=mode.size) * np.sqrt(decay(mode.roughness, 2, 2) / network.n_modes)
        if any(growth):
            np.moveaxis(wider, 0, -1)[tuple(-each for each in growth)] = mode.constant + noise
        cores[index] = problem.backend.asarray(wider)
    return network.with_cores(cores)


def _dimension(network: Network) -> int:
    """The number of coefficients, less the r² by which each bond's basis is free."""
    return network.n_parameters - sum(core.shape[-1] ** 2 for core in network.cores[:-1])


def _noise_factor(problem: Problem, network: Network) -> float:
    """As in generalised cross-validation, noise counts for more as coefficients use the rows up."""
    fill = _dimension(network) / (problem.total_weight * problem.functions)
    return 1 / (1 - min(fill, _MAX_FILL))


def _bonds(network: Network) -> list[int]:
    """The cores whose bond to their parent can change, which that to the head cannot."""
    topology = network.topology
    return [index for index in topology.upward[:-1] if topology.parents[index] != network.n_modes]


def _ranks(network: Network) -> list[int]:
    return [network.cores[index].shape[-1] for index in _bonds(network)]
