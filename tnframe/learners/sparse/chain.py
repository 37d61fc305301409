"""A Markov chain over the sums of terms and the likelihood's parameters."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tnframe.backend import get_backend
from tnframe.learners.sparse.draws import Draw
from tnframe.learners.sparse.plan import SumPrior, has_noise_functions
from tnframe.learners.sparse.rare import RareEffects
from tnframe.learners.sparse.shocks import Shocks
from tnframe.learners.sparse.sweep import Design
from tnframe.learners.sparse.terms import TermSum
from tnframe.likelihoods import Likelihood, Noise, Observations, RowRandom, RowSums
from tnframe.likelihoods.random import Key, generator

# Shares of the warm-up. A noise that may vary would explain away what f has yet to learn.
_NOISE_BY_ROW, _CONSTANT_NOISE = 0.35, 0.75
# Functions that share terms move in short steps, and find them sooner while rows count double.
# After more sweeps of that they have overfitted, and do not come back.
_DOUBLED_ROWS, _DOUBLED_SWEEPS = 0.7, 35
# Annealing starts where all rows together count as so many, and with some sweeps of lines alone.
_ANNEALING, _FIRST_ROWS, _ONLY_LINES = 30, 20, 8
_SETTLING_STEPS = 100
_LOOKS = 3  # sweeps between two searches for rare effects


@dataclass(frozen=True, eq=False)
class ChainData:
    """What all chains sample: the `rows`, whose `f` is not read, their bins and the priors.

    `offsets` are added to the first function, and so are shocks over the `shared` axes.
    """

    design: Design
    rows: Observations
    likelihood: Likelihood
    priors: Sequence[SumPrior]
    offsets: np.ndarray | float = 0.0
    shared: Sequence[int] = ()


@dataclass(frozen=True, eq=False)
class ChainState:
    """A draw of each sum of terms, and of the likelihood's parameters."""

    draws: tuple[Draw, ...]
    noise: Noise


@dataclass(frozen=True, eq=False)
class Trace:
    """A chain's kept `states`, its loss after every sweep, and any variances `between` groups."""

    states: list[ChainState] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    between: list[float] = field(default_factory=list)


class Chain:
    """Each sweep redraws every sum given its working targets and weights, and then the noise."""

    def __init__(self, data: ChainData, key: Key, start: ChainState | None = None) -> None:
        self.data, self.key, self.rng = data, key, generator(*key)
        self.sums = [TermSum.empty(data.design, each, self.rng) for each in data.priors]
        self.noise = start.noise if start else data.likelihood.start()
        self.latent: Any = None
        first = data.priors[0]
        shared = data.shared if first.functions == 1 else ()
        self.shocks = [Shocks(data.design, axis, first.amplitudes[0][-1]) for axis in shared]
        self.rare = RareEffects(data.design) if has_noise_functions(data.likelihood) else None
        for terms, draw in zip(self.sums, start.draws if start else (), strict=False):
            terms.restore(draw)

    def state(self) -> ChainState:
        """Where the chain is now."""
        first = self.sums[0].draw((each.axis, each.table) for each in self.shocks)
        return ChainState((first, *(each.draw() for each in self.sums[1:])), self.noise)

    def variance_between_groups(self) -> float:
        """Where the last axis is that of the groups."""
        shocks = self.shocks[-1].table[self.shocks[-1].codes] if self.shocks else np.zeros(1)
        groups, weight = self.data.design.codes[-1], self.data.rows.sample_weight
        alike = weight / np.bincount(groups, weight)[groups]  # each group counts once
        return self.sums[0].variance_between_groups(alike, shocks)

    def sweep(self, number: int, warmed: float = 1.0) -> None:
        """`warmed` is the share of the warm-up that is done. From 1 on, the moves are the same."""
        likelihood, early = self.data.likelihood, warmed < _CONSTANT_NOISE
        doubled = warmed < _DOUBLED_ROWS and number < _DOUBLED_SWEEPS
        power = 2.0 if doubled and len(self.sums[0].values) > 1 else 1.0
        count = 1 if has_noise_functions(likelihood) else len(self.sums)
        if self.rare and (number % _LOOKS == 0 or not self.latent):
            self.latent = self.latent or likelihood.latent(self._rows("first", 0), self.noise)
            self.rare.look_at(self.latent.scores)
        for function in range(count):
            self._redraw(self._rows(number, function, power))
        if self.data.priors[0].learns_gain and power == 1:
            self._redraw_gain()
        rows = self._rows(number, len(self.sums))
        self.latent = likelihood.latent(rows, self.noise)
        started = self.noise.coefficients is not None
        if count < len(self.sums) and not started and warmed > _NOISE_BY_ROW and number % 2:
            self._redraw(replace(rows, latent=self.latent, function=1))
        if count < len(self.sums) and started and not early:
            # The noise's functions are cheap to learn, and take turns.
            self._redraw(replace(rows, latent=self.latent, function=count + number % 2))
            if number % 2:  # and the mean's turn is that of the parameters too
                return
        noise = self._next_noise(number)
        self.noise = replace(noise, coefficients=self.noise.coefficients) if early else noise
        if self.latent and "censored" in rows.facts and not (early or started):
            self._settle()

    def anneal(self) -> None:
        """Sweeps in which the rows count for little at first, and then for more and more.

        Axes of one column can stand in for each other, as a season and a step can for a trend.
        Once the rows count in full, a chain stays with whichever came first. While they count for
        little, it moves freely to the simplest. Shocks see the full rows, or would seem to be none.
        """
        first = min(_FIRST_ROWS / self.data.rows.sample_weight.sum(), 1.0)
        count = 1 if has_noise_functions(self.data.likelihood) else len(self.sums)
        for number, share in enumerate(np.geomspace(first, 1, _ANNEALING)):
            for function in range(count):
                rows = self._rows(f"anneal {number}", function)
                self._redraw(rows, share, number < _ONLY_LINES)
            noise = self._next_noise(f"anneal {number}")
            self.noise = replace(noise, coefficients=self.noise.coefficients)

    def loss(self) -> float:
        """The mean of −log p(y | f) over the training rows."""
        rows = replace(self.data.rows, f=self._values(), latent=self.latent)
        logs = self.data.likelihood.log_density(rows, self.noise)
        if not np.isfinite(rows.f).all():
            raise ValueError(
                "The sampler diverged: its function is not finite. Look for targets or sample "
                "weights of an extreme size."
            )
        return -float(rows.sample_weight @ logs / rows.sample_weight.sum())

    def _redraw_gain(self) -> None:
        """A Metropolis step that multiplies the function and its prior's amplitudes alike.

        The gain is standard log-normal a priori. Where the inputs settle the classes, it must rise
        far, which sweeps cannot do: their working weights hold each row's value near where it is.
        """
        own, rows = self.sums[0], self.data.rows

        def log_weight(step: float) -> tuple[float, float]:
            """The log posterior after a step, and the deviation of steps from there."""
            f = math.exp(step) * (own.values - own.shocks) + own.shocks
            moved = replace(rows, f=f[0] if len(f) == 1 else f)
            fit = float(rows.sample_weight @ self.data.likelihood.log_density(moved, self.noise))
            return fit - (math.log(own.gain) + step) ** 2 / 2, 2 / math.sqrt(1 + abs(fit))

        before, forth = log_weight(0.0)
        after, back = log_weight(step := self.rng.normal(0, forth))
        hastings = math.log(forth / back) + step**2 * (forth**-2 - back**-2) / 2
        if after - before + hastings > -self.rng.standard_exponential():
            own.amplify(math.exp(step))

    def _settle(self) -> None:
        """Move only a new noise and f's level, which costs far less than sweeps.

        Censored values are drawn from the noise as it is, so its shape takes many steps to change.
        """
        for step in range(_SETTLING_STEPS):
            rows = self._rows(f"settle {step}", len(self.sums))
            self.latent = self.data.likelihood.latent(rows, self.noise)
            self.noise = self._next_noise(f"settle {step}")
            self.sums[0].redraw_level(*self._working(self._rows(f"settle {step}", 0)), self.rng)

    def _next_noise(self, number: int | str) -> Noise:
        rows = self._rows(number, len(self.sums))
        table = RowSums(lambda each: each(rows), rows.modes)
        return self.data.likelihood.update(table, self.noise, self.rng)

    def _redraw(self, rows: Observations, share: float = 1.0, lines: bool = False) -> None:
        own, (target, weight) = self.sums[rows.function], self._working(rows)
        for shocks in () if rows.function else self.shocks:
            shocks.redraw(own, target, weight, self.rng, lines)
        own.redraw(target, share * weight, self.rng, lines)

    def _working(self, rows: Observations) -> tuple[np.ndarray, np.ndarray]:
        working = self.data.likelihood.working(rows, self.noise)
        weight = rows.sample_weight * working.weight / self.noise.variance
        target = working.target - (0.0 if rows.function else self.data.offsets)
        return target, weight

    def _values(self) -> np.ndarray:
        f = np.concatenate([each.values for each in self.sums])
        f[0] += self.data.offsets
        return f[0] if len(f) == 1 else f

    def _rows(self, step: int | str, function: int, power: float = 1.0) -> Observations:
        rows, own = self.data.rows, min(function, len(self.sums) - 1)
        weight, key = power * rows.sample_weight, (*self.key, step, function)
        random = RowRandom(key, 0, len(weight), get_backend(), weight, sys.maxsize)
        marked = {"normal": self.rare.rows} if self.rare and self.rare.rows.any() else {}
        given = rows.modes, rows.bases, random, own, {**rows.facts, **marked}, self.latent
        return Observations(rows.y, self._values(), weight, *given)
