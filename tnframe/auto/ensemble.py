"""The finalists, and how their forecasts are combined. All of it is learnt from held-out rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from tnframe.auto.trial import ALL_ROWS, Trial, moments_of
from tnframe.distributions import Censored, Forecast
from tnframe.learners.blending import HeldOut
from tnframe.learners.task import Task
from tnframe.models import Blend, Bounded, FittedModel, Stack
from tnframe.models.blend import BlendWeights, Moments
from tnframe.models.scale import LEAST_DOUBT

MIN_WEIGHT, _MIN_NOISE_WEIGHT = 0.04, 0.25
_CHECKED_ROWS = 6000
_UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A blend of the `members`, whose noise is symmetric, pooled with one member as it is.

    That one, `shaper`, has the weight `pooled`. It brings any skew, and the target's `bounds`.
    """

    members: Sequence[Trial]
    weights: BlendWeights
    shaper: int = 0
    pooled: float = 0.0
    bounds: tuple[float, float] = _UNBOUNDED

    @classmethod
    def of(cls, trials: Sequence[Trial], held_out: HeldOut) -> Self:
        """Those of the judged trials that count, with stacking weights and their own variances."""
        moments = moments_of(trials)
        weights = held_out.stacking_weights(moments)
        kept = weights >= MIN_WEIGHT
        if not kept.all():
            kept |= held_out.blend_weights(moments, weights).noise_weights >= _MIN_NOISE_WEIGHT
        members, weights = list(compress(trials, kept)), held_out.stacking_weights(moments[kept])
        return cls(members, BlendWeights.plain(weights))

    @property
    def shares(self) -> np.ndarray:
        """Each member's weight in the prediction."""
        own = np.arange(len(self.members)) == self.shaper
        return (1 - self.pooled) * self.weights.weights + self.pooled * own

    def calibrated(self, held_out: HeldOut, offsets: np.ndarray) -> tuple[Self, Forecast]:
        """With the noise and the pool that suit the blend plus `offsets`; and that forecast."""
        moments = moments_of(self.members)
        moments = replace(moments, means=moments.means + offsets)
        fitted = replace(self, weights=held_out.blend_weights(moments, self.weights.weights))
        forecast = fitted.weights(moments)
        targets = [member.held_out.target for member in self.members]
        lows, highs = zip(*(target.support() for target in targets), strict=True)
        low, high = forecast.target.interval(1 - 1e-6)
        bounds = max(lows), min(highs)
        if bounds[0] < low.min() and high.max() < bounds[1]:
            bounds = _UNBOUNDED
        blend = Censored(forecast.target, *bounds)
        options = {
            number: held_out.pool_weight(blend, target)
            for number, target in enumerate(targets)
            if not target.discrete
        }
        shaper = min(options, key=lambda number: options[number][1], default=0)
        pooled = options[shaper][0] if options else 0.0
        bounds = targets[shaper].support() if pooled else bounds
        return replace(fitted, shaper=shaper, pooled=pooled, bounds=bounds), forecast

    def blend(self, fold: int) -> Blend:
        """Of the members' models of one fold, the heaviest first."""
        order, given = np.argsort(-self.weights.weights, kind="stable"), self.weights
        weights = replace(
            given, weights=given.weights[order], noise_weights=given.noise_weights[order]
        )
        return Blend(tuple(self.members[number].model(fold) for number in order), weights)

    def stretch(self, task: Task, fold: int, positions: np.ndarray, offsets: np.ndarray) -> float:
        """The factor on the width at which a fold's blend plus `offsets` covers 95% of the rows."""
        own = task.rng("check").permutation(len(positions))[:_CHECKED_ROWS]
        moments = Moments.of([m.forecast({fold: positions[own]}) for m in self.members])
        moments = replace(moments, means=moments.means + offsets[own])
        return HeldOut.of(task, positions[own]).stretch(self.weights(moments))

    def pooled_with(self, blend: FittedModel) -> FittedModel:
        """The final model, from the final blend."""
        blend = blend if self.bounds == _UNBOUNDED else Bounded(blend, *self.bounds, LEAST_DOUBT)
        if not self.pooled:
            return blend
        shaper = self.members[self.shaper].model(ALL_ROWS)
        return Stack((blend, shaper), (1 - self.pooled, self.pooled)) if self.pooled < 1 else shaper
