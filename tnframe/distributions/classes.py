"""Class probabilities, with what is unknown about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from tnframe.backend import Array, backend_of
from tnframe.distributions.base import Distribution

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Classes(Distribution):
    """The distribution of a class's position, with P(k) proportional to Φ(location_k / scale_k).

    Parameters
    ----------
    location, scale : arrays of shape (n,) or (n, classes)
        Of a latent value whose sign tells a class from the rest. With two classes, only the second
        has one.
    variance : array of the same shape
        The posterior variance of `location`, which gives `score_interval` its width.
    """

    location: Array
    scale: Array
    variance: Array

    @classmethod
    def of(cls, probabilities: Array, draws: Array) -> Self:
        """From (n, classes) probabilities, and (draws, n, classes) that show their spread."""
        mean, scores = _probit(probabilities), _probit(draws)
        variance = ((scores - scores.mean(0)) ** 2).mean(0)
        if mean.shape[1] == 2:
            mean, variance = mean[:, 1], variance[:, 1]
        scale = (1 + variance) ** 0.5
        return cls(mean * scale, scale, variance)

    @classmethod
    def pooled(cls, parts: Sequence[Self], weights: Sequence[float]) -> Self:
        """The mean probabilities, with the variance of the scores within and between the parts."""
        pairs = list(zip(weights, parts, strict=True))
        scores = _probit(sum(weight * part.probabilities() for weight, part in pairs))
        scores = scores[:, 1] if scores.shape[1] == 2 else scores
        variance = sum(w * (p.variance / p.scale**2 + (p.scores() - scores) ** 2) for w, p in pairs)
        return cls(scores, 1 + 0 * scores, variance)

    def with_probabilities(self, probabilities: Array) -> Self:
        """With these (n, classes), and scores that are as uncertain as before."""
        scores = _probit(probabilities)
        scores = scores[:, 1] if scores.shape[1] == 2 else scores
        return type(self)(scores * self.scale, self.scale, self.variance)

    @classmethod
    def join(cls, parts: Sequence[Self], outputs: bool = False) -> Self:
        """As in `Distribution`. Several outputs are one class each, against the rest."""
        xp = backend_of(parts[0].location)
        arrays = zip(*((part.location, part.scale, part.variance) for part in parts), strict=True)
        return cls(*(xp.stack(each, -1) if outputs else xp.concatenate(each) for each in arrays))

    def log_probabilities(self) -> Array:
        """(n, classes): the logarithm of each class's probability."""
        scores = self.location / self.scale
        xp = backend_of(scores)
        logs = xp.log_ndtr(scores if scores.ndim == 2 else xp.stack([-scores, scores], 1))
        return logs - xp.logsumexp(logs, 1)[:, None]

    def probabilities(self) -> Array:
        """(n, classes): each class's probability."""
        return backend_of(self.location).exp(self.log_probabilities())

    def scores(self) -> Array:
        """Φ⁻¹ of the probability, in the shape of `location`."""
        scores = self.location / self.scale
        return _normalised(scores, scores)

    def score_interval(self, level: float) -> tuple[Array, Array]:
        """The interval of `scores`. Each end has the other classes at their opposite ends."""
        low, high = self._ends(level)
        return _normalised(low, high), _normalised(high, low)

    def is_confident(self, level: float) -> Array:
        """Whether one class is the most probable throughout `score_interval`."""
        low, high = self._ends(level)
        if low.ndim == 1:
            return (low > 0) | (high < 0)
        xp = backend_of(low)
        return xp.sort(low, 1)[:, -1] > xp.sort(high, 1)[:, -2]

    def smallest_set(self, level: float) -> Array:
        """(n, classes) of bool: the fewest classes whose probabilities add up to `level`."""
        chances = self.probabilities()
        own, other = chances[:, :, None], chances[:, None, :]
        first = backend_of(chances).asarray(np.tri(chances.shape[1], k=-1)) > 0
        ahead = (other > own) | ((other == own) & first)
        return (other * ahead).sum(2) < level

    discrete = True

    def support(self) -> tuple[float, float]:
        return 0, len(self._positions) - 1

    def mean(self) -> Array:
        return self.probabilities() @ self._positions

    def var(self) -> Array:
        return (self.probabilities() * (self._positions - self.mean()[:, None]) ** 2).sum(1)

    def logpdf(self, y: Any) -> Array:
        xp = backend_of(self.location)
        own = xp.asarray(y)[..., None] == self._positions
        return xp.sort(xp.where(own, self.log_probabilities(), -np.inf), -1)[..., -1]

    def cdf(self, y: Any) -> Array:
        counted = backend_of(self.location).asarray(y)[..., None] >= self._positions
        return (self.probabilities() * counted).sum(-1)

    @property
    def _positions(self) -> Array:
        count = self.location.shape[1] if self.location.ndim == 2 else 2
        return backend_of(self.location).asarray(np.arange(count))

    def _ends(self, level: float) -> tuple[Array, Array]:
        reach = float(special.ndtri((1 + level) / 2)) * self.variance**0.5
        return (self.location - reach) / self.scale, (self.location + reach) / self.scale


def _normalised(own: Array, others: Array) -> Array:
    """Φ⁻¹ of Φ(own_k) / (Φ(own_k) + Σ_(j≠k) Φ(others_j)). A single score is left as it is."""
    if own.ndim == 1:
        return own
    xp = backend_of(own)
    apart = xp.asarray(np.where(np.eye(own.shape[1]), -np.inf, 0.0))
    log_odds = xp.log_ndtr(own) - xp.logsumexp(xp.log_ndtr(others)[:, None, :] + apart, 2)
    # From the smaller tail, so that a probability near 1 keeps its digits.
    odds = xp.clip(xp.exp(-abs(log_odds)), _TINY, None)
    return -xp.sign(log_odds) * xp.ndtri(odds / (1 + odds))


def _probit(chance: Array) -> Array:
    """Φ⁻¹ of probabilities that sum to 1 along the last axis. One near 1 keeps its digits."""
    xp = backend_of(chance)
    large = chance > 0.75
    rest = xp.where(large, 0.0, chance).sum(-1)[..., None]
    scores = xp.ndtri(xp.clip(xp.where(large, rest, chance), _TINY, None))
    return xp.where(large, -scores, scores)
