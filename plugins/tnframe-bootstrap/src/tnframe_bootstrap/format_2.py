"""The posterior that model files of formats 1 and 2 hold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tnframe.backend import Array
from tnframe.records import record
from tnframe.uncertainty import Draws, LowRankPosterior


@record("tnframe_bootstrap.resampled")
@dataclass(frozen=True, eq=False)
class Resampled(LowRankPosterior):
    """The variance between `count` fits, each the mean of an equal share of the `draws`."""

    draws: Draws
    count: int

    @property
    def width(self) -> int:
        return self.draws.width

    def mean_and_root(self, bases: Sequence[Array]) -> tuple[Array, Array]:
        fits = self.draws.values(bases).reshape(self.count, -1, bases[0].shape[1]).mean(1)
        return fits.mean(0), (fits - fits.mean(0)) / math.sqrt(self.count - 1)
