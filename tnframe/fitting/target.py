"""Preparing a target for a learner: its scale, its warp and its bounds."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tnframe.distributions import Affine, Transform
from tnframe.fitting.diagnose import log_densities
from tnframe.learners import Learner, Task
from tnframe.learners.network.functionals import implied_scale
from tnframe.likelihoods import Likelihood, WarpedLikelihood
from tnframe.models import FittedModel
from tnframe.models.scale import LEAST_DOUBT, TargetScale
from tnframe.models.target import ScaledTarget
from tnframe.tables import Column, Rows, functionals

# In deviations. Further out, a prior that shrinks towards zero would do more harm than a rank.
_NEAR_ZERO = 3.0
_PILOT_ROWS, _SMEARED_ROWS = 1500, 256
# What each further warp must gain in log density per row. Without one, explanations are in the
# target's units.
_MARGIN = 0.02
_BEYOND = 1000.0  # how many times its bound a censored value may be, before a warp turns straight


@dataclass(frozen=True, eq=False)
class Scales:
    """The scale of one task's target under each likelihood. All fits to its rows share one warp."""

    task: Task
    _warps: dict[tuple[str, bool], Transform | None] = field(default_factory=dict)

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
        return self._learnt(likelihood, scale)

    @cached_property
    def split(self) -> tuple[Task, Rows]:
        """A quiet task of some rows for a pilot fit, and others to score it on.

        Those are every third in the targets' order, so that both parts get their share of a tail.
        """
        task, rows = self.task, self.task.rows.sample()
        order = np.argsort(rows.y, kind="stable")[:: -(-len(rows) // _PILOT_ROWS)]
        pilot = task.subset(rows[np.delete(order, np.s_[1::3])], "pilot")
        quiet = replace(task.resources, verbose=False)
        return replace(pilot, resources=quiet, starts=()), rows[order[1::3]]

    @cached_property
    def _seen(self) -> Column:
        """The summary of the targets that are not censored. Its range is that of all, and more."""
        target, rows = self.task.target, self.task.rows
        if "censored" not in rows.facts:
            return target
        rows = rows.sample()
        ends = target.values[[0, -1]]
        if (rows.facts["censored"] < 0).any():
            ends[0] = ends[0] / _BEYOND if ends[0] > 0 else ends[0] - np.ptp(ends)
        if (rows.facts["censored"] > 0).any():
            ends[1] += _BEYOND * abs(ends[1])
        weight = np.where(rows.facts["censored"], 0.0, rows.weight) + 1e-30
        return Column.of(np.r_[rows.y, ends], np.r_[weight, 1e-30, 1e-30])

    def _fresh(self, likelihood: Likelihood, warp: Transform | None) -> TargetScale:
        target, scale = self.task.target, TargetScale(warp=warp)
        if isinstance(likelihood, WarpedLikelihood):
            scale = replace(scale, bounds=likelihood.forecast_bounds(self._seen), doubt=LEAST_DOUBT)
        shift, unit = likelihood.scaling(scale.column(target) if warp else target)
        if self.task.functionals:  # the values may be a boundary's alone, and all alike
            unit = max(target.std, implied_scale(self.task, shift)) or unit
        return replace(scale, scaling=Affine(float(shift), float(unit)))

    def _kept(self, likelihood: Likelihood, earlier: TargetScale) -> TargetScale:
        if earlier.warp and not earlier.warp.reaches(least := self.task.target.values[0]):
            raise ValueError(
                f"warm_start cannot continue: its warp of the target cannot take the value "
                f"{least:g}. Set warm_start=False."
            )
        lows, highs = zip(earlier.bounds, self._fresh(likelihood, None).bounds, strict=True)
        return replace(earlier, bounds=(min(lows), max(highs)))

    def _warp(self, learner: Learner, likelihood: Likelihood) -> Transform | None:
        """That under which a short fit makes held-out targets likeliest."""
        key = repr(likelihood), learner.takes_warp
        offered = isinstance(likelihood, WarpedLikelihood) and likelihood.target_warps(self._seen)
        if offered and learner.takes_warp and key not in self._warps:
            (pilot, test), options, scores = self.split, [None, *offered], []
            for number, warp in enumerate(options):
                scale = self._learnt(likelihood, self._fresh(likelihood, warp))
                model = ScaledTarget(learner.pilot(_prepared(pilot, scale), likelihood), scale)
                logs = log_densities(pilot.forecast(model, test).target, test, False)
                scores.append(test.average(logs) - _MARGIN * number)
            self._warps[key] = options[np.argmax(scores)]
        return self._warps.get(key)

    def _learnt(self, likelihood: Likelihood, scale: TargetScale) -> TargetScale:
        if isinstance(likelihood, WarpedLikelihood):
            likelihood.learn_from_targets(scale.column(self._seen))
        return scale


def on_scale(
    fit: Callable[[Task], FittedModel], task: Task, scale: TargetScale | None
) -> FittedModel:
    """The model that `fit` makes of the prepared target, in the task's own units."""
    if not scale:
        return fit(task)
    model = ScaledTarget(fit(_prepared(task, scale)), replace(scale, smearing=None))
    if not scale.warp:
        return model
    rows = task.rows.sample().sample(_SMEARED_ROWS)
    forecast = task.forecast(model, rows)
    with_noise, without = map(rows.average, (forecast.prediction, forecast.function.mean()))
    smearing = with_noise / without if min(with_noise, without) > 0 else 1.0
    return replace(model, scale=replace(scale, smearing=smearing))


def _prepared(task: Task, scale: TargetScale) -> Task:
    units = len(task.columns), scale.scaling.shift, scale.scaling.scale
    others = tuple(functionals.scaled(rows, *units) for rows in task.functionals)
    task = replace(task, functionals=others)
    return replace(task, rows=scale.rows(task.rows), target=scale.column(task.target))
