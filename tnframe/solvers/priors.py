"""The Gaussian prior of a core, and the core's conditional distribution under it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of, inverse_root
from tnframe.engine import CoreSums


@dataclass(frozen=True, eq=False)
class CorePrior:
    """N(mean, P⁻¹) with P = diag(by_feature) ⊗ by_bond, of shapes (M,) and (K, K)."""

    mean: Array
    by_feature: Array
    by_bond: Array

    @classmethod
    def independent(cls, mean: Array, variances: np.ndarray | float) -> Self:
        """Independent entries, with one variance, or one for each basis function."""
        xp = backend_of(mean)
        by_feature = xp.asarray(np.ones(len(mean)) / variances)
        return cls(mean, by_feature, xp.eye(math.prod(mean.shape[1:])))

    def scaled(self, factor: float) -> Self:
        """The prior with its precision multiplied by `factor`."""
        return replace(self, by_feature=self.by_feature * factor)

    def add_to(self, gram: Array) -> Array:
        """gram + P."""
        size, width = len(self.by_feature), len(self.by_bond)
        total, own = backend_of(gram).copy(gram).reshape(size, width, size, width), np.arange(size)
        total[own, :, own, :] += self.by_feature[:, None, None] * self.by_bond
        return total.reshape(gram.shape)

    def pull(self, core: Array) -> Array:
        """P·(mean − core), flat: the gradient of the log prior."""
        offset = (self.mean - core).reshape(len(core), -1)
        return (self.by_feature[:, None] * (offset @ self.by_bond)).reshape(-1)


def add_priors(gram: Array, priors: tuple[CorePrior, ...]) -> Array:
    """gram + blockdiag(P_1, ..., P_D), for a Gram matrix over several cores."""
    total, start = backend_of(gram).copy(gram), 0
    for prior in priors:
        own = slice(start, start + math.prod(prior.mean.shape))
        total[own, own] = prior.add_to(gram[own, own])
        start = own.stop
    return total


def update_core(
    core: Array, sums: CoreSums, prior: CorePrior, rng: np.random.Generator | None = None
) -> Array:
    """The most probable core given all the others, or with an `rng` a draw around it.

    With A = CᵀWC + P, that is core + A⁻¹(CᵀW(t − f) + P(m − core)), and the covariance is A⁻¹.
    If A is singular, it is the solution of least norm.
    """
    root = inverse_root(prior.add_to(sums.gram))
    step = root.whiten(sums.gradient + prior.pull(core))
    if rng is None:
        return root.project(core.reshape(-1)) + root.color(step)
    return core.reshape(-1) + root.color(
        step + backend_of(core).asarray(rng.normal(size=len(step)))
    )
