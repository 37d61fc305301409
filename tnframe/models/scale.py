"""The scale on which a learner sees a target."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from tnframe.distributions import Affine, Forecast, Transform
from tnframe.distributions.transforms import Smeared
from tnframe.records import record
from tnframe.tables import Column, Rows
from tnframe.tables.pieces import transformed

LEAST_DOUBT = 1e-4
"""No table shows that a row is certain to lie at a bound, though a normal tail would say so."""


@record("target_scale")
@dataclass(frozen=True, eq=False)
class TargetScale:
    """y = warp(scaling(z)), held within `bounds`, where z is what the likelihood models.

    Without noise, a warp is multiplied by its `smearing`, so that it gives the mean. `doubt` is
    as in `Censored`.
    """

    scaling: Affine = field(default_factory=Affine)
    warp: Transform | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    smearing: float = 1.0
    doubt: float = 0.0

    @property
    def link(self) -> Transform | None:
        """From scaling(f) to y without noise."""
        return (
            self.warp if self.smearing == 1 or not self.warp else Smeared(self.warp, self.smearing)
        )

    @property
    def linear(self) -> bool:
        """Whether there is neither a warp nor a bound."""
        return self.warp is None and bool(np.isinf(self.bounds).all())

    @property
    def slope(self) -> float:
        """dy/dz at z = 0, where the mean usually is."""
        warped = self.warp.slope(np.asarray(self.scaling.shift)) if self.warp else 1.0
        return float(self.scaling.scale * warped)

    def rows(self, rows: Rows) -> Rows:
        """The same rows with the targets z."""
        unwarped = replace(rows, y=transformed(self.warp.inverse, rows.y)) if self.warp else rows
        return unwarped.scaled(self.scaling.shift, self.scaling.scale)

    def column(self, target: Column) -> Column:
        """The summary of z, from that of y."""
        values = self.warp.inverse(target.values) if self.warp else target.values
        return Column.of(self.scaling.inverse(values), target.weights)

    def forecast(self, scaled: Forecast) -> Forecast:
        """The forecast of y, from that of z."""
        forecast = scaled.transformed(self.scaling)
        if self.warp and self.link:
            function = forecast.function.transformed(self.link)
            forecast = replace(forecast.transformed(self.warp), function=function)
        return forecast if self.linear else forecast.bounded(*self.bounds, self.doubt)
