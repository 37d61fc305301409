"""A distribution over functions of the features."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from tnframe.backend import Array, backend_of

Bases: TypeAlias = Sequence[Array]
"""One (M, n) array of features per mode."""


class Posterior(ABC):
    """What is known of the function, in units of the scaled target.

    Subclasses are `tnframe.records.record` dataclasses, so that they can be saved and moved.
    """

    @property
    @abstractmethod
    def width(self) -> int:
        """About how many numbers predicting one row takes. It sets how many rows go at once."""

    def mean(self, bases: Bases) -> Array:
        """The mean at each row."""
        return self.moments(bases)[0]

    @abstractmethod
    def moments(self, bases: Bases) -> tuple[Array, Array]:
        """The mean and the variance at each row."""

    @abstractmethod
    def covariance(self, bases: Bases) -> Array:
        """The (n, n) covariance between rows."""

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Callable[[Bases], Array]:
        """One fixed random function: a `NetworkSum` if it is one, or else any callable."""

    def mean_function(self) -> Callable[[Bases], Array]:
        """The `mean`, as a `NetworkSum` if it is one."""
        return self.mean


class LowRankPosterior(Posterior):
    """f(x) = mean(x) + ξᵀ·root(x) with ξ ~ N(0, I). So no variance can be negative."""

    @abstractmethod
    def mean_and_root(self, bases: Bases) -> tuple[Array, Array]:
        """The mean (n,) and the root (S, n)."""

    def moments(self, bases: Bases) -> tuple[Array, Array]:
        mean, root = self.mean_and_root(bases)
        return mean, (root * root).sum(0)

    def covariance(self, bases: Bases) -> Array:
        root = self.mean_and_root(bases)[1]
        return root.T @ root

    def draw(self, rng: np.random.Generator) -> Callable[[Bases], Array]:
        return partial(self._drawn, int(rng.integers(2**63)))

    def _drawn(self, seed: int, bases: Bases) -> Array:
        mean, root = self.mean_and_root(bases)
        scores = np.random.default_rng(seed).standard_normal(len(root))
        return mean + backend_of(root).asarray(scores) @ root
