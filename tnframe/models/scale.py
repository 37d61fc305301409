"""The scale on which a learner sees a target."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from tnframe.distributions import Affine, Censored, Forecast, Transform
from tnframe.distributions.base import with_mean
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

    Noise lifts the mean above the warp of the function. With a `smearing`, drawn functions are
    multiplied by that, and each row's function is centred on its prediction. `doubt` is as in
    `Censored`.
    """

    scaling: Affine = field(default_factory=Affine)
    warp: Transform | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    smearing: float | None = None
    doubt: float = 0.0

    @property
    def link(self) -> Transform | None:
        """From scaling(f) to y without noise."""
        return Smeared(self.warp, self.smearing) if self.warp and self.smearing else self.warp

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
        warped = forecast.transformed(self.warp) if self.warp else forecast
        if self.linear:
            return warped
        forecast = warped.bounded(*self.bounds, self.doubt)
        if not self.smearing:
            return forecast
        function = with_mean(warped.function, forecast.prediction)
        return replace(forecast, function=Censored(function, *self.bounds, self.doubt))
