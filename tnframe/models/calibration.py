"""Intervals whose width is read from held-out errors."""

import math
from dataclasses import dataclass

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.models.base import Continuation
from tnframe.models.wrappers import Wrapper
from tnframe.records import record


@record("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """What conformal intervals are read from.

    `scores` are the sorted held-out `|y − mean| / std`, and `cumulative` the weight up to each.
    """

    scores: Array
    cumulative: Array

    def multiplier(self, level: float) -> float:
        """The ⌈(n + 1)·level⌉-th smallest score: mean ± this × std covers at least `level`."""
        # In float32, the level 0.6 would lie a little above 15 rows in 25.
        cumulative, level = to_numpy(self.cumulative).astype(float), float(str(level))
        position = int(np.searchsorted(cumulative, (cumulative[-1] + 1) * level - 1e-9))
        if position == len(cumulative):
            raise ValueError(
                f"A conformal interval at level {level:g} needs at least "
                f"{math.ceil(level / (1 - level) - 1e-9)} calibration rows, and there are "
                f"{cumulative[-1]:g}. Ask for a lower level, or give the splitter more rows."
            )
        return float(self.scores[position])


@record("calibrated")
@dataclass(frozen=True, eq=False)
class Calibrated(Wrapper):
    """A model whose intervals for observations are conformal.

    The `calibration` is from rows that `model` was not fitted to.
    """

    calibration: Calibration

    has_own_intervals = True

    def interval(
        self, X: Array, level: float, noise: bool, threads: int = 1
    ) -> tuple[Array, Array]:
        if not noise:
            return self.model.interval(X, level, noise, threads)
        multiplier, forecast = self.calibration.multiplier(level), self.forecast(X, threads)
        xp, reach = backend_of(X), multiplier * forecast.target.std()
        low, high = forecast.prediction - reach, forecast.prediction + reach
        if forecast.target.discrete:
            low, high = low // 1, -(-high // 1)
        return xp.clip(low, *forecast.target.support()), xp.clip(high, *forecast.target.support())

    def continuation(self) -> Continuation:
        return self.model.continuation()
