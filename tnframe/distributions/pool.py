"""A weighted average of densities."""

from dataclasses import dataclass
from typing import Any

from tnframe.backend import Array, backend_of
from tnframe.distributions.base import Distribution, detached
from tnframe.distributions.bisection import bisect

_BISECTIONS = 36


@dataclass(frozen=True, eq=False)
class LinearPool(Distribution):
    """The mixture of distributions that are all discrete, or continuous but for masses at bounds.

    Parameters
    ----------
    parts : tuple of Distribution
        Of one shape.
    weights : tuple of float or array
        They sum to 1. Rows may have their own.
    """

    parts: tuple[Distribution, ...]
    weights: tuple[Array, ...]

    @property
    def discrete(self) -> bool:
        return all(part.discrete for part in self.parts)

    def support(self) -> tuple[float, float]:
        lows, highs = zip(*(part.support() for part in self.parts), strict=True)
        return min(lows), max(highs)

    def mean(self) -> Array:
        return self._average([part.mean() for part in self.parts])

    def var(self) -> Array:
        mean = self.mean()
        return self._average([part.var() + (part.mean() - mean) ** 2 for part in self.parts])

    def logpdf(self, y: Any) -> Array:
        logs = [part.logpdf(y) for part in self.parts]
        xp = backend_of(logs[0])
        shares = (xp.log(xp.clip(xp.asarray(weight), 1e-300, None)) for weight in self.weights)
        return xp.logsumexp(xp.stack([a + b for a, b in zip(logs, shares, strict=True)], -1), -1)

    def cdf(self, y: Any) -> Array:
        return self._average([part.cdf(y) for part in self.parts])

    def sf(self, y: Any) -> Array:
        return self._average([part.sf(y) for part in self.parts])

    def ppf(self, q: Any) -> Array:
        """By bisection between the parts' own quantiles."""
        own = [part.ppf(q) for part in self.parts]
        xp = backend_of(own[0])
        q, ends = xp.asarray(q), xp.sort(xp.stack(own, -1), -1)
        low, high = (detached(ends[..., at]) for at in (0, -1))
        high = xp.where(self.cdf(low) >= q, low, high)  # so that a mass at a bound is met exactly
        between = self.parts[0].value_between
        high = bisect(lambda y: self.cdf(y) < q, low, high, between, _BISECTIONS)
        if self.discrete or not getattr(ends, "requires_grad", False):
            return high
        # The search has no useful gradient, but cdf(x) = q gives dx = −d(cdf) / pdf.
        level, (least, greatest) = self.cdf(high), self.support()
        moves = (least < high) & (high < greatest)  # a mass at a bound stays there
        return high - moves * (level - level.detach()) / self.pdf(high).detach()

    def nodes(self) -> tuple[Array, Array]:
        each = [part.nodes() for part in self.parts]
        xp, pairs = backend_of(each[0][0]), zip(self.weights, each, strict=True)
        weights = [
            xp.asarray(share)[..., None] * weight + 0 * points for share, (points, weight) in pairs
        ]
        return xp.concatenate([points for points, _ in each], -1), xp.concatenate(weights, -1)

    def _average(self, values: list[Array]) -> Array:
        return sum(weight * each for weight, each in zip(self.weights, values, strict=True))
