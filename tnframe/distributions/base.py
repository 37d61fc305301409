"""The contract of a predictive distribution, and the two that are made of other distributions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from tnframe.backend import Array, Backend, backend_of, is_tensor, to_numpy
from tnframe.distributions.bisection import bisect
from tnframe.distributions.transforms import Affine, Transform
from tnframe.records import moved

NODES, NODE_WEIGHTS = special.roots_hermitenorm(20)
NODE_WEIGHTS = NODE_WEIGHTS / NODE_WEIGHTS.sum()
"""The Gauss-Hermite rule for the standard normal distribution."""


class Distribution(ABC):
    """Independent distributions, one per row, with the methods of a frozen SciPy distribution.

    The shape is that of `mean`: (n,), or (n, outputs). Arguments broadcast against it. A subclass
    is a frozen dataclass of arrays that defines `mean`, `var`, `logpdf` and `cdf`. The other
    methods follow from these, and may be overridden where a closed form is faster.
    """

    @property
    def discrete(self) -> bool:
        """Whether the values are counts or grades. `pdf` is then the probability of one."""
        return False

    def support(self) -> tuple[float, float]:
        """The least and the greatest value that any row can take."""
        return -math.inf, math.inf

    @abstractmethod
    def mean(self) -> Array:
        """The mean."""

    @abstractmethod
    def var(self) -> Array:
        """The variance."""

    @abstractmethod
    def logpdf(self, y: Any) -> Array:
        """The log density at y, or the log probability of y if the distribution is discrete."""

    @abstractmethod
    def cdf(self, y: Any) -> Array:
        """The probability of a value at most y."""

    def std(self) -> Array:
        """The standard deviation."""
        return self.var() ** 0.5

    def median(self) -> Array:
        """The median."""
        return self.ppf(0.5)

    def pdf(self, y: Any) -> Array:
        """The density at y, or the probability of y if the distribution is discrete."""
        logs = self.logpdf(y)
        return backend_of(logs).exp(logs)

    def logpmf(self, y: Any) -> Array:
        """`logpdf`, under SciPy's name for a discrete distribution."""
        return self.logpdf(y)

    def pmf(self, y: Any) -> Array:
        """`pdf`, under SciPy's name for a discrete distribution."""
        return self.pdf(y)

    def sf(self, y: Any) -> Array:
        """The probability of a value above y."""
        return 1 - self.cdf(y)

    def ppf(self, q: Any) -> Array:
        """The quantile at probability q: the least y whose `cdf` is at least q."""
        mean, (least, greatest) = self.mean(), self.support()
        q = to_numpy(q) + np.zeros(tuple(mean.shape))
        low, high = (
            np.full(q.shape, float(end)) for end in (np.nextafter(least, -np.inf), greatest)
        )
        found = bisect(lambda y: to_numpy(self.cdf(y)) < q, low, high, _float_between)
        found = np.where(q < 1, np.where(q > 0, found, least), greatest) + 0.0
        return backend_of(mean).asarray(np.where((q >= 0) & (q <= 1), found, np.nan))

    def value_between(self, low: Array, high: Array) -> Array:
        """A value that can occur, about midway between two such, or `low` if there is none."""
        middle = (low + high) / 2
        return middle // 1 if self.discrete else middle

    def interval(self, confidence: float) -> tuple[Array, Array]:
        """The ends of the central interval that holds at least this probability."""
        return self.ppf((1 - confidence) / 2), self.ppf((1 + confidence) / 2)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        """Random values. As in SciPy, `size` is the shape of the result: (draws, n) for several.

        Rows are drawn independently, which understates the variance of a sum over them. A
        regressor's `sample_y` draws them together.
        """
        shape = np.broadcast_shapes(() if size is None else size, tuple(self.mean().shape))
        return self.ppf(np.random.default_rng(random_state).random(shape))

    def quadrature(self) -> tuple[Array, Array]:
        """Points (\\*shape, J) and weights (J,), such that g(points) @ weights is about E[g]."""
        mean = self.mean()
        levels = special.ndtr(NODES).reshape(-1, *[1] * mean.ndim)
        xp = backend_of(mean)
        return xp.moveaxis(self.ppf(levels), 0, -1), xp.constant(NODE_WEIGHTS)

    def nodes(self) -> tuple[Array, Array]:
        """As `quadrature`, but a row may have weights of its own, which resolve its rare values."""
        return self.quadrature()

    def transformed(self, transform: Transform) -> "Distribution":
        """The distribution of transform(y)."""
        return Transformed(self, transform)

    def moved(self, shift: Array, variance: Array, stretch: float = 1.0) -> "Distribution":
        """A continuous one, whose mean is about `shift` higher and which keeps its bounds.

        Its variance grows by about `variance`, and then its width by the factor `stretch`.
        """
        mean, scale = self.mean(), stretch * (1 + variance / self.var()) ** 0.5
        return self.transformed(Affine(shift + (1 - scale) * mean, scale))

    def on(self, backend: Backend) -> Self:
        """The same distribution on another backend."""
        own: Any = self
        names = (each.name for each in fields(own) if each.init)
        return replace(own, **{name: _moved(getattr(self, name), backend) for name in names})

    @classmethod
    def join(cls, parts: Sequence[Any], outputs: bool = False) -> "Distribution":
        """One distribution from those of successive rows, or of several `outputs` at all rows."""
        return Joined(tuple(parts), outputs)


def _moved(value: Any, backend: Backend) -> Any:
    """A distribution within another may keep its arrays on the host."""
    if isinstance(value, tuple):
        return tuple(_moved(each, backend) for each in value)
    return value.on(backend) if isinstance(value, Distribution) else moved(value, backend)


def _float_between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Halving the floats' own order needs no bracket, and ends exactly on a jump of a cdf."""
    low, high = _ordinal(low), _ordinal(high)
    return _ordinal((low >> 1) + (high >> 1) + (low & high & 1))


def _ordinal(values: np.ndarray) -> np.ndarray:
    """From floats to integers in the same order, or back."""
    bits = values.view(np.int64)
    flipped = np.asarray(bits ^ ((bits >> 63) & np.iinfo(np.int64).max))
    return flipped if values.dtype == float else flipped.view(float)


@dataclass(frozen=True, eq=False)
class Transformed(Distribution):
    """The distribution of transform(y), for a continuous y from `base`."""

    base: Distribution
    transform: Transform

    def support(self) -> tuple[float, float]:
        low, high = self.base.support()
        ends = self.transform(np.array([low, high]))
        return float(ends[0]), float(ends[1]) if high < math.inf else high

    def mean(self) -> Array:
        return averaged(*self._nodes)

    def var(self) -> Array:
        points, weights = self._nodes
        return averaged((points - self.mean()[..., None]) ** 2, weights)

    def logpdf(self, y: Any) -> Array:
        f = self._inverse(y)
        return self.base.logpdf(f) - backend_of(f).log(self.transform.slope(f))

    def cdf(self, y: Any) -> Array:
        return self.base.cdf(self._inverse(y))

    def sf(self, y: Any) -> Array:
        return self.base.sf(self._inverse(y))

    def ppf(self, q: Any) -> Array:
        return self.transform(self.base.ppf(q))

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        return self.transform(self.base.rvs(size, random_state))

    def quadrature(self) -> tuple[Array, Array]:
        return self._mapped(*self.base.quadrature())

    def nodes(self) -> tuple[Array, Array]:
        return self._nodes

    def moved(self, shift: Array, variance: Array, stretch: float = 1.0) -> Distribution:
        mean = self.mean() + shift
        slope = self.transform.slope(self.transform.inverse(mean))
        # Where the transform is flat, any variance would be without bound beneath it.
        variance = variance / (slope**2 + variance + 1e-300)
        return with_mean(replace(self, base=self.base.moved(0 * mean, variance, stretch)), mean)

    @cached_property
    def _nodes(self) -> tuple[Array, Array]:
        return self._mapped(*self.base.nodes())

    def _mapped(self, points: Array, weights: Array) -> tuple[Array, Array]:
        xp = backend_of(points)
        return xp.moveaxis(self.transform(xp.moveaxis(points, -1, 0)), 0, -1), weights

    def _inverse(self, y: Any) -> Array:
        return self.transform.inverse(backend_of(self.base.mean()).asarray(y))


@dataclass(frozen=True, eq=False)
class Joined(Distribution):
    """`parts` end to end along the rows or, as several `outputs`, side by side."""

    parts: tuple[Distribution, ...]
    outputs: bool

    @property
    def discrete(self) -> bool:
        return all(part.discrete for part in self.parts)

    def support(self) -> tuple[float, float]:
        lows, highs = zip(*(part.support() for part in self.parts), strict=True)
        return min(lows), max(highs)

    def mean(self) -> Array:
        return self._joined(self._means)

    def var(self) -> Array:
        return self._joined([part.var() for part in self.parts])

    def logpdf(self, y: Any) -> Array:
        return self._at("logpdf", y)

    def cdf(self, y: Any) -> Array:
        return self._at("cdf", y)

    def sf(self, y: Any) -> Array:
        return self._at("sf", y)

    def ppf(self, q: Any) -> Array:
        return self._at("ppf", q)

    def value_between(self, low: Array, high: Array) -> Array:
        return self.parts[0].value_between(low, high)

    def moved(self, shift: Array, variance: Array, stretch: float = 1.0) -> Distribution:
        each = zip(self.parts, self._split(shift), self._split(variance), strict=True)
        return replace(self, parts=tuple(part.moved(a, b, stretch) for part, a, b in each))

    @cached_property
    def _means(self) -> list[Array]:
        return [part.mean() for part in self.parts]

    def _joined(self, answers: Sequence[Array]) -> Array:
        xp = backend_of(answers[0])
        if self.outputs:
            return xp.stack(answers, -1)
        return xp.concatenate(answers, axis=-self._means[0].ndim)

    def _split(self, values: Any) -> list[Array]:
        values = backend_of(self._means[0]).asarray(values) + 0 * self.mean()
        if self.outputs:
            return [values[..., number] for number in range(len(self.parts))]
        stops, rest = np.cumsum([0, *map(len, self._means)]), self._means[0].ndim - 1
        cuts = map(slice, stops[:-1], stops[1:])
        return [values[(..., cut, *[slice(None)] * rest)] for cut in cuts]

    def _at(self, method: str, values: Any) -> Array:
        pairs = zip(self.parts, self._split(values), strict=True)
        return self._joined([getattr(part, method)(own) for part, own in pairs])


def with_mean(distribution: Distribution, mean: Array) -> Distribution:
    """Shifted, beneath any transform, to about this mean in each row."""
    if not isinstance(distribution, Transformed):
        return distribution.transformed(Affine(mean - distribution.mean()))
    inverse = distribution.transform.inverse
    base = distribution.base.transformed(Affine(inverse(mean) - inverse(distribution.mean())))
    return Transformed(base, distribution.transform)


def joined(parts: Sequence[Distribution], outputs: bool = False) -> Distribution:
    """`Distribution.join`, by the parts' own class if they share one."""
    if len(parts) == 1 and not outputs:
        return parts[0]
    shared = all(type(part) is type(parts[0]) for part in parts)
    return (parts[0] if shared else Distribution).join(parts, outputs)


def averaged(values: Array, weights: Array) -> Array:
    """Along the last axis, with one vector of weights or one for each row."""
    return values @ weights if weights.ndim == 1 else (values * weights).sum(-1)


def detached(array: Array) -> Array:
    """The array, outside any autograd graph."""
    return array.detach() if is_tensor(array) else array
