"""One of two distributions in each row."""

from dataclasses import dataclass
from typing import Any

from tnframe.backend import Array, backend_of
from tnframe.distributions.base import Distribution
from tnframe.distributions.classes import Classes


@dataclass(frozen=True, eq=False)
class Either(Distribution):
    """The second of the two `parts` where `second`, in their shape, is 1, and the first where 0."""

    parts: tuple[Distribution, Distribution]
    second: Array

    @property
    def discrete(self) -> bool:
        return all(part.discrete for part in self.parts)

    def support(self) -> tuple[float, float]:
        lows, highs = zip(*(part.support() for part in self.parts), strict=True)
        return min(lows), max(highs)

    def mean(self) -> Array:
        return self._picked("mean")

    def var(self) -> Array:
        return self._picked("var")

    def logpdf(self, y: Any) -> Array:
        return self._picked("logpdf", y)

    def cdf(self, y: Any) -> Array:
        return self._picked("cdf", y)

    def sf(self, y: Any) -> Array:
        return self._picked("sf", y)

    def ppf(self, q: Any) -> Array:
        return self._picked("ppf", q)

    def _picked(self, method: str, *arguments: Any) -> Array:
        first, second = (getattr(part, method)(*arguments) for part in self.parts)
        return backend_of(first).where(self.second > 0, second, first)


def either(first: Distribution, other: Distribution, second: Array) -> Distribution:
    """`Either`, or of two `Classes` a third."""
    if not isinstance(first, Classes):
        return Either((first, other), second)
    pairs = zip(vars(other).values(), vars(first).values(), strict=True)
    return Classes(*(backend_of(second).where(second > 0, *pair) for pair in pairs))
