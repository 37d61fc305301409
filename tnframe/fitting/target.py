"""Preparing a target for a learner: its scale, its warp and its bounds."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from tnframe.distributions import Affine, Transform
from tnframe.learners import Learner, Task
from tnframe.likelihoods import Likelihood, StudentT, WarpedLikelihood
from tnframe.likelihoods.warped import NOISE_FUNCTION
from tnframe.models import FittedModel
from tnframe.models.scale import TargetScale
from tnframe.models.target import ScaledTarget

# In deviations. Further out, a prior that shrinks towards zero would do more harm than a rank.
_NEAR_ZERO = 3.0
_PILOT_ROWS = 1500


@dataclass(frozen=True, eq=False)
class Scales:
    """The scale of one task's target under each likelihood. All fits to its rows share one warp."""

    task: Task
    _warps: dict[tuple[str, type], Transform | None] = field(default_factory=dict)

    def of(
        self, learner: Learner, likelihood: Likelihood, earlier: TargetScale | None = None
    ) -> TargetScale | None:
        """None for classes, and under a link. An `earlier` scale stays, but for wider bounds."""
        if not self.task.scales(likelihood):
            return None
        if earlier:
            scale = self._kept(likelihood, earlier)
        else:
            scale = self._fresh(likelihood, self._warp(learner, likelihood))
        shift, unit = scale.scaling.shift, scale.scaling.scale
        if not (earlier or learner.centers_target) and abs(shift) <= _NEAR_ZERO * unit:
            scale = replace(scale, scaling=Affine(0.0, unit))
        if isinstance(likelihood, WarpedLikelihood):
            likelihood.learn_from_targets(scale.column(self.task.target))
        return scale

    def _fresh(self, likelihood: Likelihood, warp: Transform | None) -> TargetScale:
        target, scale = self.task.target, TargetScale(warp=warp)
        if isinstance(likelihood, WarpedLikelihood):
            scale = replace(scale, bounds=likelihood.forecast_bounds(target))
        scaling = likelihood.scaling(scale.column(target) if warp else target)
        return replace(scale, scaling=Affine(*map(float, scaling)))

    def _kept(self, likelihood: Likelihood, earlier: TargetScale) -> TargetScale:
        if earlier.warp and not earlier.warp.reaches(least := self.task.target.values[0]):
            raise ValueError(
                f"warm_start cannot continue: its warp of the target cannot take the value "
                f"{least:g}. Set warm_start=False."
            )
        lows, highs = zip(earlier.bounds, self._fresh(likelihood, None).bounds, strict=True)
        return replace(earlier, bounds=(min(lows), max(highs)))

    def _warp(self, learner: Learner, likelihood: Likelihood) -> Transform | None:
        """That under which a short fit, with noise of one size, makes the raw targets likeliest."""
        task, key = self.task, (repr(likelihood), type(learner))
        offered = isinstance(likelihood, WarpedLikelihood) and likelihood.target_warps(task.target)
        if offered and key not in self._warps:
            rows, quiet = task.rows.sample(), replace(task.resources, verbose=False)
            pilot = task.subset(rows[:: -(-len(rows) // _PILOT_ROWS)], "warp")
            pilot, options = replace(pilot, resources=quiet, starts=()), [(None, 0.0), *offered]
            scores = [
                _log_density(learner, pilot, self._fresh(likelihood, warp))
                - margin * (NOISE_FUNCTION in learner.offers())
                for warp, margin in options
            ]
            self._warps[key] = options[np.argmax(scores)][0]
        return self._warps.get(key)


def on_scale(
    fit: Callable[[Task], FittedModel], task: Task, scale: TargetScale | None
) -> FittedModel:
    """The model that `fit` makes of the prepared target, in the task's own units."""
    return ScaledTarget(fit(_prepared(task, scale)), scale) if scale else fit(task)


def _prepared(task: Task, scale: TargetScale) -> Task:
    return replace(task, rows=scale.rows(task.rows), target=scale.column(task.target))


def _log_density(learner: Learner, task: Task, scale: TargetScale) -> float:
    """The mean over rows. A root has no slope at zero, so a zero stands for the values near it."""
    loss, rows = learner.pilot_loss(_prepared(task, scale), StudentT(8)), task.rows
    jacobian = np.full(len(rows), -np.log(scale.scaling.scale))
    if scale.warp:
        least = task.target.values[task.target.values > 0][0]
        jacobian -= np.log(scale.warp.slope(scale.warp.inverse(rows.y.clip(least / 4))))
    return float(np.average(jacobian, weights=rows.weight) - loss)
