"""Draws for small tables with almost no noise, where a Gibbs chain hardly moves.

There the rows pin each core down given the others, though all cores together are far from known.
So the network is linearised in all cores at a few draws. Each linearisation is a Gaussian process
with the kernel J·Λ·Jᵀ, for the learnt prior variances Λ, and can be sampled exactly.

A function is often smoother than that kernel expects. Where the leave-one-out errors show this,
each process's draws are moved towards its mean.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of, inverse_root, row_products, to_numpy
from tnframe.decompositions import Network
from tnframe.decompositions.messages import Messages
from tnframe.engine import Problem, State
from tnframe.engine.functions import flat_working
from tnframe.likelihoods.base import mean_variance
from tnframe.posteriors.networks import NetworkSum
from tnframe.posteriors.posterior import Bases, LowRankPosterior
from tnframe.records import record
from tnframe.solvers import Solution
from tnframe.solvers.hyperprior import LearntPrior
from tnframe.tables import Rows

_MAX_ROWS = 1000
_MAX_NOISE = 0.01
_NETWORKS = 8
_PAIRS = 12
_SHRINKAGES = np.geomspace(0.25, 1, 9).tolist()
# The networks have seen the row that is left out, so new rows' errors are about this much larger.
_OPTIMISM = 1.5


@record("tangent_draws")
@dataclass(frozen=True, eq=False)
class TangentDraws(LowRankPosterior):
    """Equally likely functions f(x) + Σ_d step_d · c_d(x), for each network f and its designs c.

    ``steps[i][d]`` is (S, M·K): S steps of core d of network i, the head included.
    """

    networks: tuple[Network, ...]
    steps: tuple[tuple[Array, ...], ...]

    @staticmethod
    def suit(problem: Problem, solution: Solution) -> bool:
        """Whether the table has at most 1,000 rows, and noise of under 1% of its variance."""
        small = problem.functions * max(len(problem.rows), problem.total_weight) <= _MAX_ROWS
        return small and mean_variance([state.noise for state in solution.draws]) < _MAX_NOISE

    @classmethod
    def around(cls, problem: Problem, solution: Solution) -> Self:
        """Linearise at evenly spaced draws of a sampler."""
        picks = np.unique(np.linspace(0, len(solution.draws) - 1, _NETWORKS).round().astype(int))
        states, rows = [solution.draws[pick] for pick in picks], problem.rows.canonical()
        each = [_process(problem, rows, s, problem.rng("tangent", n)) for n, s in enumerate(states)]
        shrinkage = _shrinkage(each)
        steps = (tuple(s.mean(0) + shrinkage * (s - s.mean(0)) for s in own.steps) for own in each)
        return cls(tuple(state.network for state in states), tuple(steps))

    @property
    def width(self) -> int:
        return max(step.shape[1] for step in self.steps[0]) * len(self.networks)

    def mean_and_root(self, bases: Bases) -> tuple[Array, Array]:
        (network, steps), xp, rows = self._joined, backend_of(bases[0]), bases[0].shape[1]
        count, bases = len(self.networks), [*bases, *[xp.ones(1, rows)] * (len(steps) - len(bases))]
        own = xp.eye(count)[:, None, :, None]
        messages = Messages([(own * z[:, None]).reshape(-1, count * rows) for z in bases])
        values = messages.values(network).reshape(count, 1, rows)
        for index, (z, step) in enumerate(zip(bases, steps, strict=True)):
            environment = row_products(messages.environment(network, index))
            design = z[:, None] * environment.reshape(-1, count, rows).swapaxes(0, 1)[:, None]
            values = values + step @ design.reshape(count, -1, rows)
        values = values.reshape(-1, rows)
        mean = values.mean(0)
        return mean, (values - mean) / math.sqrt(len(values))

    def draw(self, rng: np.random.Generator) -> Callable[[Bases], Array]:
        number, row = rng.integers(len(self.networks)), rng.integers(len(self.steps[0][0]))
        network, steps = self.networks[number], (step[row] for step in self.steps[number])
        return NetworkSum.mean_of([network]).plus_tangent(network, enumerate(steps))

    def mean_function(self) -> NetworkSum:
        total, share = NetworkSum.mean_of(self.networks), 1 / len(self.networks)
        for network, steps in zip(self.networks, self.steps, strict=True):
            total = total.plus_tangent(network, enumerate(step.mean(0) for step in steps), share)
        return total

    @cached_property
    def _joined(self) -> tuple[Network, list[Array]]:
        """All networks as one, in which each has features of its own, and the stacked steps."""
        xp, cores = backend_of(self.networks[0].head), (each.cores for each in self.networks)
        joined = tuple(map(xp.concatenate, zip(*cores, strict=True)))
        steps = list(map(xp.stack, zip(*self.steps, strict=True)))
        return Network(self.networks[0].decomposition, joined), steps


@dataclass(frozen=True, eq=False)
class _Process:
    """One linearisation's steps, and each row's leave-one-out error with its stated variance."""

    steps: tuple[Array, ...]
    errors: np.ndarray
    variances: np.ndarray


def _shrinkage(processes: Sequence[_Process]) -> float:
    """The least factor on their deviations at which their mixture accounts for those errors."""
    errors = np.array([each.errors for each in processes])
    within = np.mean([each.variances for each in processes], 0)
    squares, between = (_OPTIMISM * errors.mean(0)) ** 2, errors.var(0)
    return next((s for s in _SHRINKAGES if np.mean(squares / (s**2 * within + between)) <= 1), 1.0)


def _process(problem: Problem, rows: Rows, state: State, rng: np.random.Generator) -> _Process:
    """Draws from the prior, each corrected by the rows' residuals (Matheron's rule)."""
    xp, network, bases = problem.backend, state.network, problem.bases(rows)
    messages = Messages(bases, problem.encoder.terms)
    seen = problem.observations(rows, bases, messages.values(network))
    working = flat_working(problem.likelihood, seen, state.noise)
    weight = (working.weight.reshape(problem.functions, -1) * seen.sample_weight).reshape(-1)
    noise = state.noise.variance / weight

    def opposite_pairs(variances: Array) -> Array:
        """So that the draws' mean is exactly the Gaussian process's."""
        half = xp.asarray(rng.normal(size=(_PAIRS, len(variances)))) * variances**0.5
        return xp.concatenate([half, -half])

    kernel, residuals = xp.diag(noise), working.target - seen.f.reshape(-1) + opposite_pairs(noise)
    variances, steps = [], []
    for index, (prior, core) in enumerate(
        zip(LearntPrior.of(problem, network), network.cores, strict=True)
    ):
        design = messages.design(network, index)
        variances.append(xp.asarray(prior.settled(core, rng).variances.ravel()))
        steps.append((prior.mean - core).reshape(-1) + opposite_pairs(variances[-1]))
        kernel = kernel + (design.T * variances[-1]) @ design
        residuals = residuals - steps[-1] @ design
    root = inverse_root(kernel)
    dual, precisions = root.solve(residuals.T).T, (root.whiten(xp.eye(len(kernel))) ** 2).sum(0)
    corrected = tuple(
        step + dual @ messages.design(network, index).T * variances[index]
        for index, step in enumerate(steps)
    )
    return _Process(corrected, to_numpy(dual.mean(0) / precisions), to_numpy(1 / precisions))
