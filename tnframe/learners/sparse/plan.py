"""The sampler's sizes and priors, and their defaults for a table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tnframe.engine.growth import Growth, Stage
from tnframe.features import FeatureMap
from tnframe.learners.sparse.priors import Shapes
from tnframe.learners.task import Task
from tnframe.likelihoods import Level, Likelihood, WarpedLikelihood

_USUAL_ROWS = 3000
# A leading factor is in units of the scaled target, or of the log odds. The others multiply it.
_NUMBER_AMPLITUDES = (0.01, 0.035, 0.12, 0.4), (0.08, 0.2, 0.45, 1.0)
_CLASS_AMPLITUDES = (0.04, 0.16, 0.6, 2.2), (0.12, 0.3, 0.6, 1.2)
_DRAWS = 96
_DRAW_BYTES = 7_500_000
_MIN_DRAWS = 8
_FIRST_ROWS = 16_000
SHARD_ROWS, _MAX_SHARDS = 2**19, 64


@dataclass(frozen=True)
class SumPrior:
    """The prior of `functions` that share `terms`, each of up to `order` factors.

    `amplitudes`, `empty` and `candidates` are for a leading slot and a later one: see `SlotPrior`.
    `directions` has 1 for each axis along which the sum must rise, −1 for fall, and else 0.
    A `smooth` sum leaves out the rough processes. If it is `grouped`, the last axis is the groups'.
    One that `learns_gain` multiplies its leading amplitudes by a learnt factor.
    """

    terms: int
    order: int
    functions: int = 1
    amplitudes: tuple[tuple[float, ...], ...] = _NUMBER_AMPLITUDES
    empty: tuple[float, float] = (0.1, 0.5)
    centre: float = 0.0
    intercept_std: float = 3.0
    candidates: tuple[float, float] = (1.7, 1.2)
    directions: tuple[int, ...] = ()
    smooth: bool = False
    shapes: Shapes | None = None
    grouped: bool = False
    learns_gain: bool = False

    def at(self, level: Level) -> Self:
        """The prior of a function with this centre and spread."""
        leading = tuple(level.spread * amplitude for amplitude in self.amplitudes[0])
        return replace(self, centre=level.centre, amplitudes=(leading, self.amplitudes[1]))


@dataclass(frozen=True)
class Plan:
    """How much to sample. The first `warm_up` of a chain's `sweeps` are not kept.

    `monotone` pairs columns with their directions, and `maps` has the feature maps of some. The
    rows are dealt into `shards`, and a chain sees one.
    A plan with a `growth` takes its sweeps from that, once it knows the rows.
    """

    terms: int
    order: int
    sweeps: int
    chains: int
    warm_up: int
    max_bytes: float = _DRAW_BYTES
    monotone: tuple[tuple[int, int], ...] = ()
    maps: Mapping[int, FeatureMap] = field(default_factory=dict)
    growth: Growth | None = None
    shards: int = 1
    stages: tuple[Stage, ...] = ()
    constant_noise: bool = False
    draws: int = _DRAWS

    @classmethod
    def of(
        cls, task: Task, terms: int | None, order: int, sweeps: int | None, chains: int | None
    ) -> Self:
        """What is None follows from the table. Given `terms`, a model may be larger."""
        length, several = task.total_weight / _USUAL_ROWS, task.classes > 2
        usual = round(np.clip(40 * length**0.4, 24, 128) * (1.5 if several else 1))
        chains = chains or (1 if task.sweeps else 4 if length < 4 else 2)
        half = 75 if task.classes else 50
        growth = None if task.sweeps or sweeps else Growth(_FIRST_ROWS, half, half, 0.25, 12)
        sweeps = task.sweeps or sweeps or 2 * half
        warm_up = int(sweeps * (0.2 if task.starts else 1 / 3))
        max_bytes = _DRAW_BYTES * (4 * max(terms / usual, 1) if terms else 1)
        return cls(terms or usual, order, sweeps, chains, warm_up, max_bytes, growth=growth)

    def keeping(self, draws: int, lengthened: bool) -> Self:
        """With this many draws of any size, if need be from `lengthened` chains."""
        own = replace(self, draws=draws, max_bytes=1e18)
        if not lengthened:
            return own
        sweeps = max(self.sweeps, 2 * math.ceil(draws / self.chains))
        return replace(own, sweeps=sweeps, warm_up=sweeps // 2, growth=None)

    def for_rows(self, rows: int, continued: bool) -> Self:
        """With its shards, a whole number of chains for each, and the stages of every chain."""
        shards = min(math.ceil(rows / SHARD_ROWS), _MAX_SHARDS)
        stages = self.growth.stages(rows // shards, continued) if self.growth else []
        stages = stages or Stage.whole(self.sweeps)
        last, chains = stages[-1].sweeps, math.ceil(self.chains / shards) * shards
        warm_up = (
            last.start + len(last) // 3 if last.start else self.warm_up * last.stop // self.sweeps
        )
        own = replace(self, sweeps=last.stop, warm_up=warm_up, chains=chains)
        return replace(own, shards=shards, stages=tuple(stages))

    def warmed(self, sweep: int) -> float:
        """The share of a new chain's warm-up that this sweep completes."""
        first = self.stages[0].sweeps.stop * 2 // 3 if len(self.stages) > 1 else self.warm_up
        return (sweep + 1) / (first + 1)

    def kept_sweeps(self) -> range:
        """Evenly spaced after the warm-up, back from the last."""
        stride = max((self.sweeps - self.warm_up) // math.ceil(self.draws / self.chains), 1)
        return range(self.sweeps - 1, self.warm_up - 1, -stride)

    def stride(self, draws: int, nbytes: int) -> int:
        """How much further to thin a chain's draws, which take `nbytes` over all chains."""
        fewest = math.ceil(_MIN_DRAWS / self.chains)
        affordable = max(int(draws * self.max_bytes / nbytes), fewest)
        return math.ceil(draws / affordable)

    def priors(
        self, task: Task, likelihood: Likelihood, directions: tuple[int, ...] = ()
    ) -> list[SumPrior]:
        """One for each sum of terms: the likelihood's functions, and then those of its noise."""
        levels, own = task.levels(likelihood), SumPrior(self.terms, self.order)
        if task.classes and likelihood.is_additive:
            own = replace(own, amplitudes=_CLASS_AMPLITUDES, intercept_std=10.0)
            own = replace(own, empty=(0.1, 0.25), candidates=(2.0, 1.4), learns_gain=True)
        if likelihood.shares_terms:
            levels, own = levels[:1], replace(own, functions=len(levels))
        sums = [replace(own.at(level), directions=directions) for level in levels]
        if self.constant_noise or not has_noise_functions(likelihood):
            return sums
        noise = SumPrior(math.ceil(self.terms / 8), min(self.order, 2), intercept_std=0.1)
        # The noise's mean rests on a few far rows, which rough factors would pick out singly.
        spread = task.target.std or 1.0
        mean = replace(noise.at(Level(0.0, 2 * spread)), intercept_std=3 * spread, smooth=True)
        return [*sums, noise, replace(mean, directions=directions)]

    def sweep_cost(self, rows: int, knots: int, classes: int) -> float:
        """About the CPU seconds of a sweep of every chain."""
        per_slot = 3e-9 * rows + 8e-8 * knots
        per_function = 6e-10 * rows * self.terms + 8e-8 * rows + 2e-4
        functions = classes if classes > 2 else 2
        return self.chains * (self.terms * self.order * per_slot + functions * per_function)


PILOT = Plan(terms=16, order=3, sweeps=24, chains=1, warm_up=16)
"""Enough to compare likelihoods and warps."""


def max_knots(task: Task) -> int:
    """The most ordered bins of a numeric column."""
    return round(np.clip(100 * (task.total_weight / _USUAL_ROWS) ** 1.25, 64, 512))


def has_noise_functions(likelihood: Likelihood) -> bool:
    """Whether two more sums of terms follow the likelihood's own, and shape its noise."""
    return isinstance(likelihood, WarpedLikelihood) and likelihood.has_noise_functions
