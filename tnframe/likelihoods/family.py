"""A SciPy distribution as a function of f: its mean, its scores and its information."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special, stats

from tnframe.backend import Array, backend_of, is_tensor, to_numpy
from tnframe.distributions import Exp, Transform
from tnframe.distributions.base import NODE_WEIGHTS, NODES
from tnframe.distributions.bisection import bisect

REACH = 20.0
"""How far from its centre f is followed. A link such as the logistic rounds to its end at 37."""
_DIFFERENCE = 1e-4
_SIDES = np.array([-1.0, 0.0, 1.0])
_DISTANCES = np.sinh(np.linspace(-1, 1, 601) * np.arcsinh(REACH))
_KNOT_SPACING, _MOST_SQUARE = 0.25, 1e6
# The edges of the cells of whole numbers, in deviations from the mean.
_EDGES = np.sinh(np.linspace(-3, 4, 160))


@dataclass(frozen=True, eq=False)
class Family(Transform):
    """The distributions ``distribution(unit · (f + offset))``, and the map from f to their mean.

    The sign of `unit` makes y rise with f. Unless the family `shifts` with f, f is held within
    `REACH` of the `centre`.
    """

    distribution: Callable[[np.ndarray], Any]
    unit: float = 1.0
    centre: float = 0.0
    shifts: bool = False
    offset: float = 0.0

    @property
    def max_variance(self) -> float:  # type: ignore[override]
        """As for a log link, unless the mean is linear in f."""
        return np.inf if self.shifts else Exp.max_variance

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest f."""
        reach = np.inf if self.shifts else REACH
        return self.centre - reach, self.centre + reach

    def at(self, f: Any) -> Any:
        """The frozen distribution."""
        held = np.clip(np.asarray(f, float), *self.ends)
        return self.distribution(self.unit * (held + self.offset))

    def anchored(self, mean: float) -> Self:
        """With the offset at which the centre has this mean, or the nearest that it can have."""
        offsets, means = self.table()
        return replace(self, offset=float(np.interp(mean, means, offsets))) if len(means) else self

    def table(self) -> tuple[np.ndarray, np.ndarray]:
        """Distances from the centre, dense near it, and the means there that are finite."""
        with np.errstate(all="ignore"):
            means = self(self.centre + _DISTANCES)
        return _DISTANCES[np.isfinite(means)], means[np.isfinite(means)]

    def __call__(self, f: Array) -> Array:
        mean = backend_of(f).accurate.asarray(self.at(to_numpy(f)).mean())
        # SciPy keeps no graph. f − f is 0, and carries the gradient.
        return mean + self.slope(f) * (f - f.detach()) if is_tensor(f) and f.requires_grad else mean

    def inverse(self, y: Array) -> Array:
        xp, means = backend_of(y).accurate, np.asarray(to_numpy(y), float)
        if self.shifts:
            centre = np.array(self.centre)
            return xp.asarray(centre + (means - self(centre)) / self.slope(centre))
        low, high = (np.full(means.shape, end) for end in self.ends)
        return xp.asarray(bisect(lambda f: self(f) < means, low, high))

    def slope(self, f: Array) -> Array:
        below, above = self.at(np.add.outer(_DIFFERENCE * _SIDES[::2], to_numpy(f))).mean()
        return backend_of(f).accurate.asarray((above - below) / (2 * _DIFFERENCE))

    def log_density(
        self, y: np.ndarray, f: np.ndarray, side: np.ndarray | None = None
    ) -> np.ndarray:
        """A row that is censored on a `side` has the probability of that side."""
        with np.errstate(all="ignore"):
            own = self.at(f)
            logs = own.logpmf(y) if is_discrete(own) else own.logpdf(y)
            if side is not None and (side > 0).any():
                logs = np.where(side > 0, own.logsf(y), logs)
            if side is not None and (side < 0).any():
                logs = np.where(side < 0, own.logcdf(y - is_discrete(own)), logs)
        return logs

    def derivatives(
        self, y: np.ndarray, f: np.ndarray, side: np.ndarray | None = None, step: Any = _DIFFERENCE
    ) -> tuple[np.ndarray, np.ndarray]:
        """The score ∂ log p / ∂f, and the curvature, which is minus its slope."""
        sides = _SIDES.reshape(-1, *[1] * np.ndim(y))
        below, here, above = self.log_density(y, f + step * sides, side)
        with np.errstate(all="ignore"):
            return (above - below) / (2 * step), (2 * here - below - above) / step**2

    def information(self, f: np.ndarray) -> np.ndarray:
        """Fisher's E[score²], by a cubic through its logarithm at the nearest four fixed knots."""
        place = np.clip(f, self.centre - REACH + 1, self.centre + REACH - 1) / _KNOT_SPACING
        first = np.floor(place)
        knots, which = np.unique(first, return_inverse=True)
        knots, near = np.unique(knots + np.c_[-1:3], return_inverse=True)
        logs = np.log(np.nan_to_num(self._information(_KNOT_SPACING * knots)).clip(1e-12))
        (a, b, c, d), t = logs[near.reshape(4, -1)[:, which]], place - first
        bends = (2 - t) * (a - 2 * b + c) + (1 + t) * (b - 2 * c + d)
        return np.exp(b + t * (c - b) - t * (1 - t) * bends / 6)

    def _information(self, f: np.ndarray) -> np.ndarray:
        """By quadrature or, for whole numbers, as Σ P′² / P over cells of them."""
        own = self.at(f)
        with np.errstate(all="ignore"):
            if not is_discrete(own):
                scores = self.derivatives(own.ppf(special.ndtr(NODES)[:, None]), f)[0]
                # SciPy's outermost quantiles can be wrong by any amount, and weigh next to nothing.
                squares = np.nan_to_num(scores, posinf=0.0, neginf=0.0) ** 2
                return NODE_WEIGHTS @ np.minimum(squares, _MOST_SQUARE * np.median(squares, 0))
            mean, variance = own.stats("mv")
            std = np.sqrt(np.fmin(variance, 1e4 * mean**2).clip(1))
            edges = np.floor(mean + std * _EDGES[:, None])
            levels = self.at(f + _DIFFERENCE * _SIDES[:, None, None]).cdf(edges)
            below, here, above = np.diff(levels, axis=1, prepend=0, append=1)
            slopes = (above - below) / (2 * _DIFFERENCE)
            return np.where(here > 1e-12, slopes**2 / here, 0).sum(0)


def is_discrete(frozen: Any) -> bool:
    """Whether a frozen SciPy distribution is one of whole numbers."""
    return isinstance(frozen.dist, stats.rv_discrete)
