"""A Markov chain over the sums of terms and the likelihood's parameters."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tnframe.backend import get_backend
from tnframe.learners.sparse.draws import Draw
from tnframe.learners.sparse.plan import SumPrior, noise_functions
from tnframe.learners.sparse.sweep import Design
from tnframe.learners.sparse.terms import TermSum
from tnframe.likelihoods import Likelihood, Noise, Observations, RowRandom, RowSums
from tnframe.likelihoods.random import Key, generator

# Shares of the warm-up. A noise that may vary would explain away what f has yet to learn.
_CONSTANT_NOISE = 0.6
# Functions that share terms move in short steps, and find them sooner while rows count double.
# After more sweeps of that they have overfitted, and do not come back.
_DOUBLED_ROWS, _DOUBLED_SWEEPS = 0.7, 35


@dataclass(frozen=True, eq=False)
class ChainData:
    """What all chains sample: the `rows`, whose `f` is not read, their bins and the priors.

    `offsets` are added to the first function.
    """

    design: Design
    rows: Observations
    likelihood: Likelihood
    priors: Sequence[SumPrior]
    offsets: np.ndarray | float = 0.0


@dataclass(frozen=True, eq=False)
class ChainState:
    """A draw of each sum of terms, and of the likelihood's parameters."""

    draws: tuple[Draw, ...]
    noise: Noise


@dataclass(frozen=True, eq=False)
class Trace:
    """A chain's kept `states`, and its loss after every sweep."""

    states: list[ChainState] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)


class Chain:
    """Each sweep redraws every sum given its working targets and weights, and then the noise."""

    def __init__(self, data: ChainData, key: Key, start: ChainState | None = None) -> None:
        self.data, self.key, self.rng = data, key, generator(*key)
        self.sums = [TermSum.empty(data.design, each, self.rng) for each in data.priors]
        self.noise = start.noise if start else data.likelihood.start()
        for terms, draw in zip(self.sums, start.draws if start else (), strict=False):
            terms.restore(draw)

    def state(self) -> ChainState:
        """Where the chain is now."""
        return ChainState(tuple(each.draw() for each in self.sums), self.noise)

    def sweep(self, number: int, warmed: float = 1.0) -> None:
        """`warmed` is the share of the warm-up that is done. From 1 on, the moves are the same."""
        likelihood, early = self.data.likelihood, warmed < _CONSTANT_NOISE
        doubled = warmed < _DOUBLED_ROWS and number < _DOUBLED_SWEEPS
        power = 2.0 if doubled and len(self.sums[0].values) > 1 else 1.0
        # The noise's functions are cheap to learn, and move in every other sweep.
        resting = noise_functions(likelihood) if early or number % 2 else 0
        for function in range(len(self.sums) - resting):
            rows = self._rows(number, function, power)
            working = likelihood.working(rows, self.noise)
            weight = rows.sample_weight * working.weight / self.noise.variance
            target = working.target - (0.0 if function else self.data.offsets)
            self.sums[function].redraw(target, weight, self.rng)
        rows = self._rows(number, len(self.sums))
        noise = likelihood.update(
            RowSums(lambda each: each(rows), rows.modes), self.noise, self.rng
        )
        self.noise = replace(noise, coefficients=self.noise.coefficients) if early else noise

    def loss(self) -> float:
        """The mean of −log p(y | f) over the training rows."""
        rows = self._current()
        logs = self.data.likelihood.log_density(rows, self.noise)
        if not np.isfinite(rows.f).all():
            raise ValueError(
                "The sampler diverged: its function is not finite. Look for targets or sample "
                "weights of an extreme size."
            )
        return -float(rows.sample_weight @ logs / rows.sample_weight.sum())

    def _current(self) -> Observations:
        f = np.concatenate([each.values for each in self.sums])
        f[0] += self.data.offsets
        return replace(self.data.rows, f=f[0] if len(f) == 1 else f)

    def _rows(self, number: int, function: int, power: float = 1.0) -> Observations:
        rows = self._current()
        weight, own = power * rows.sample_weight, min(function, len(self.sums) - 1)
        random = RowRandom(
            (*self.key, number, function), 0, len(weight), get_backend(), weight, sys.maxsize
        )
        return replace(rows, sample_weight=weight, random=random, function=own)
