"""The Gaussian prior of a core, and the core's conditional distribution under it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tnframe.backend import Array, InverseRoot, backend_of, inverse_root
from tnframe.engine import CoreSums


@dataclass(frozen=True, eq=False)
class CorePrior:
    """N(mean, P⁻¹) with P = diag(by_feature) ⊗ by_bond.

    Parameters
    ----------
    mean : array of the core's shape
    by_feature : array of shape (M,)
    by_bond : array of shape (K, K)
    """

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

    @property
    def blocks(self) -> Array:
        """The (M, K, K) blocks along P's diagonal."""
        return self.by_feature[:, None, None] * self.by_bond

    def add_to(self, gram: Array) -> Array:
        """gram + P."""
        return backend_of(gram).add_blocks(gram, self.blocks)

    def gradient(self, core: Array) -> Array:
        """P·(mean − core), flat: the gradient of the log prior."""
        offset = (self.mean - core).reshape(len(core), -1)
        return (self.by_feature[:, None] * (offset @ self.by_bond)).reshape(-1)

    pull = gradient


def add_priors(gram: Array, priors: tuple[CorePrior, ...]) -> Array:
    """gram + blockdiag(P_1, ..., P_D), for a (P, P) Gram matrix over several cores."""
    total, start = backend_of(gram).copy(gram), 0
    for prior in priors:
        own = slice(start, start + math.prod(prior.mean.shape))
        total[own, own] = prior.add_to(gram[own, own])
        start = own.stop
    return total


@dataclass(frozen=True, eq=False)
class Conditional:
    """A core's distribution given all the others. With A = CᵀWC + P, its covariance is A⁻¹.

    Its mean is core + A⁻¹(CᵀW(t − f) + P(m − core)), and `step` is that bracket, whitened.
    """

    core: Array
    prior: CorePrior
    root: InverseRoot
    step: Array

    @classmethod
    def of(cls, core: Array, sums: CoreSums, prior: CorePrior) -> Self:
        """From the sums taken at the present `core`."""
        root = inverse_root(sums.gram, prior.blocks)
        return cls(core, prior, root, root.whiten(sums.gradient + prior.gradient(core)))

    def mode(self) -> Array:
        """The most probable core, flat. If A is singular, the one of least norm."""
        return self.root.project(self.core.reshape(-1)) + self.root.color(self.step)

    def draw(self, rng: np.random.Generator) -> Array:
        """A random core, flat."""
        return self.relaxed(self.step, 0.0, rng)

    def relaxed(self, step: Array, relaxation: float, rng: np.random.Generator) -> Array:
        """A random core that tends to the far side of the mean, by Adler's over-relaxation.

        −`step` is the present core's whitened deviation under the prior that it was drawn from.
        That is standard normal under any prior, so the move is exact if the prior has changed.
        """
        noise = backend_of(self.core).asarray(rng.normal(size=len(self.step)))
        deviation = relaxation * step + math.sqrt(1 - relaxation**2) * noise
        return self.core.reshape(-1) + self.root.color(self.step + deviation)

    def log_evidence(self, occam: float = 1.0) -> float:
        """log p(rows | prior) with the core integrated out, up to a term of the sums alone.

        The prior's entries must be independent. It is NaN where A is singular to rounding. The
        Occam factor, which is the price of the prior's flexibility, counts `occam` times.
        """
        if self.root.lower is None:
            return math.nan
        xp, prior = backend_of(self.core), self.prior
        energy = prior.gradient(self.core) @ (prior.mean - self.core).reshape(-1)
        precisions = (prior.by_feature[:, None] * prior.by_bond.diagonal()).reshape(-1)
        shrinkage = xp.log(precisions / self.root.lower.diagonal() ** 2).sum()
        return float(self.step @ self.step - energy + occam * shrinkage) / 2
