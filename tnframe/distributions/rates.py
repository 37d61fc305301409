"""Counts and gamma amounts whose log mean is normal."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special, stats

from tnframe.backend import Array, Backend, get_backend, to_numpy
from tnframe.distributions.base import Distribution
from tnframe.distributions.bisection import bisect

# A variance of the log mean up to this goes into the dispersion, which needs no nodes. Of a larger
# one, a small dispersion takes this share: less would leave ripples between the nodes.
_ABSORBED, _ABSORBED_SHARE = 0.04, 0.2
_NODES, _WEIGHTS = special.roots_hermitenorm(12)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()
_BISECTIONS = 52


@dataclass(frozen=True, eq=False)
class UncertainRate(Distribution):
    """A negative binomial or gamma variable whose mean μ is log-normal.

    Given μ, the variance is dispersion·μ², plus μ for counts. It is computed on the host.

    Parameters
    ----------
    log_mean, log_variance : ndarrays of shape (n,)
        The mean and the variance of log μ.
    dispersion : float
    counts : bool
    backend : Backend, optional
        Where the answers go.
    coarse : bool, default False
        Whether the dispersion takes its share of the variance even where it is large.
    """

    log_mean: np.ndarray
    log_variance: np.ndarray
    dispersion: float
    counts: bool
    backend: Backend = field(default_factory=get_backend)
    coarse: bool = False

    @property
    def discrete(self) -> bool:
        return self.counts

    def support(self) -> tuple[float, float]:
        return 0.0, np.inf

    def mean(self) -> Array:
        return self.backend.asarray(self._mean)

    def var(self) -> Array:
        relative = self.dispersion + (1 + self.dispersion) * np.expm1(self.log_variance)
        return self.backend.asarray(self._mean * (self.counts + relative * self._mean))

    def logpdf(self, y: Any) -> Array:
        return self.backend.asarray(self._at("logpmf" if self.counts else "logpdf", y))

    def cdf(self, y: Any) -> Array:
        return self.backend.asarray(self._at("cdf", y))

    def sf(self, y: Any) -> Array:
        return self.backend.asarray(self._at("sf", y))

    def ppf(self, q: Any) -> Array:
        q = to_numpy(q) + 0 * self._mean
        found = np.maximum(self._family("ppf", q, self._mean, self._dispersions), 0.0)
        centre, variance, spread = (
            each + np.zeros(q.shape) for each in (self.log_mean, self.log_variance, self._spread)
        )
        if (wide := spread > 0).any():
            some = replace(self, log_mean=centre[wide], log_variance=variance[wide])
            found[wide] = some._bisected(q[wide], found[wide])
        return self.backend.asarray(found)

    def on(self, backend: Backend) -> Self:
        return replace(self, backend=backend)

    @cached_property
    def _mean(self) -> np.ndarray:
        logs = (self.log_mean + self.log_variance / 2).astype(float)
        return np.exp(logs.clip(-28, 34) if self.counts else logs.clip(-300, 300))

    @cached_property
    def _spread(self) -> np.ndarray:
        """The standard deviation of log μ that is left to the nodes."""
        rest = (self.log_variance - _ABSORBED).clip(0)
        smooth = (1 - _ABSORBED_SHARE) * rest + self.dispersion * (not self.coarse)
        return np.sqrt(np.minimum(np.minimum(smooth, 2 * rest), self.log_variance))

    @cached_property
    def _dispersions(self) -> np.ndarray:
        absorbed = np.expm1(self.log_variance - self._spread**2)
        return self.dispersion + (1 + self.dispersion) * absorbed

    def _family(self, method: str, x: np.ndarray, mean: Array, dispersion: Array) -> np.ndarray:
        if not self.counts:
            return getattr(stats.gamma, method)(x, 1 / dispersion, scale=dispersion * mean)
        size = 1 / np.maximum(dispersion, 1e-7 / mean)  # any larger, and its chance rounds to 1
        return getattr(stats.nbinom, method)(x, size, size / (size + mean))

    def _at(self, method: str, y: Any) -> np.ndarray:
        y, mean, dispersion, spread = np.broadcast_arrays(
            to_numpy(y), self._mean, self._dispersions, self._spread
        )
        found, wide = np.empty(y.shape), spread > 0
        found[~wide] = self._family(method, y[~wide], mean[~wide], dispersion[~wide])
        y, mean, dispersion, spread = (each[wide, None] for each in (y, mean, dispersion, spread))
        each = self._family(method, y, mean * np.exp(spread * _NODES - spread**2 / 2), dispersion)
        logs = method.startswith("log")
        found[wide] = special.logsumexp(each, -1, _WEIGHTS) if logs else each @ _WEIGHTS
        return found

    def _bisected(self, q: np.ndarray, middle_nodes: np.ndarray) -> np.ndarray:
        """In the logarithm, between bounds that the outermost nodes cannot pass."""
        reach, searched = np.exp(self._spread * (_NODES[-1] + self._spread)), (q > 0) & (q < 1)
        start = np.where(searched, middle_nodes, 1.0)
        low, high = start / reach, (start + 50 * self.counts) * reach
        low, high = (0 * low - 1, np.ceil(high)) if self.counts else (low, high)
        between = self.value_between if self.counts else lambda a, b: np.sqrt(a) * np.sqrt(b)
        high = bisect(lambda y: self._at("cdf", y) < q, low, high, between, _BISECTIONS)
        return np.where(searched, high, middle_nodes)
