"""A positive amount that may not occur."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.distributions.base import Distribution


@dataclass(frozen=True, eq=False)
class WithZeros(Distribution):
    """Zero, or with the probability `chance` a value from `amount`. At zero, `pdf` is its mass.

    Parameters
    ----------
    chance : array of shape (n,)
    amount : Distribution
        Continuous and positive.
    """

    chance: Array
    amount: Distribution

    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    def mean(self) -> Array:
        return self.chance * self.amount.mean()

    def var(self) -> Array:
        return self.chance * (self.amount.var() + (1 - self.chance) * self.amount.mean() ** 2)

    def logpdf(self, y: Any) -> Array:
        xp = backend_of(self.chance)
        y = xp.asarray(y)
        positive = xp.log(self.chance) + self.amount.logpdf(xp.where(y > 0, y, 1.0))
        zero = xp.log(xp.clip(1 - self.chance, 1e-16, None))
        return xp.where(y < 0, -math.inf, xp.where(y > 0, positive, zero))

    def cdf(self, y: Any) -> Array:
        return 1 - self.sf(y)

    def sf(self, y: Any) -> Array:
        xp = backend_of(self.chance)
        y = xp.asarray(y)
        return xp.where(y < 0, 1.0, self.chance * xp.where(y > 0, self.amount.sf(y), 1.0))

    def ppf(self, q: Any) -> Array:
        xp = backend_of(self.chance)
        with np.errstate(divide="ignore"):
            own = 1 - (1 - xp.asarray(q)) / self.chance
        return xp.where(own <= 0, 0.0, self.amount.ppf(xp.where(own <= 0, 0.5, own)))
