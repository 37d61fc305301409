"""The posterior of a network whose cores are independent and normal."""

import math
from dataclasses import dataclass

import numpy as np

from tnframe.backend import Array, Backend, backend_of, row_products, square_root
from tnframe.decompositions import Network
from tnframe.decompositions.squares import squared_core
from tnframe.engine import MeanField
from tnframe.posteriors.networks import NetworkSum
from tnframe.posteriors.posterior import Bases, Posterior
from tnframe.records import moved, record

# A variance under this share of f² is lost in the rounding of their difference.
_ROUNDING = 1e-15


@record("independent_cores")
@dataclass(frozen=True, eq=False)
class IndependentCores(Posterior):
    """The exact moments of f under a `MeanField`, from the network of E[f(x)·f(x′)]."""

    field: MeanField

    @property
    def width(self) -> int:
        # The squared cores are formed once per batch of rows, so batches must not shrink with them.
        return min(max(math.prod(core.shape[1:]) for core in self.field.network.cores) ** 2, 128)

    def mean(self, bases: Bases) -> Array:
        return self.field.network.predict(bases)

    def moments(self, bases: Bases) -> tuple[Array, Array]:
        xp, bases, square, mean = self._in_float64(bases)
        second = square.predict([row_products([z, z]) for z in bases])
        return xp.asarray(mean), xp.asarray(xp.maximum(second - mean**2, _ROUNDING * second))

    def covariance(self, bases: Bases) -> Array:
        xp, bases, square, mean = self._in_float64(bases)
        rows = []
        for row in range(len(mean)):
            halves = {d: _at(square.cores[d], z[:, row]) for d, z in enumerate(bases)}
            rows.append(square.with_cores(halves).predict(bases))
        second = xp.stack(rows)
        return xp.asarray((second + second.T) / 2 - mean[:, None] * mean)

    def mean_function(self) -> NetworkSum:
        return NetworkSum.mean_of([self.field.network])

    def draw(self, rng: np.random.Generator) -> NetworkSum:
        network, xp = self.field.network, backend_of(self.field.network.head)
        for index, covariance in enumerate(self.field.covariances):
            step = square_root(covariance) @ xp.asarray(rng.standard_normal(len(covariance)))
            network = network.with_core(index, network.cores[index].reshape(-1) + step)
        return NetworkSum.mean_of([network])

    def _in_float64(self, bases: Bases) -> tuple[Backend, Bases, Network, Array]:
        xp = backend_of(bases[0])
        field, bases = moved(self.field, xp.accurate), list(map(xp.accurate.asarray, bases))
        cores = tuple(map(squared_core, *field.moments))
        square = Network(field.network.decomposition.squared(), cores)
        return xp, bases, square, field.network.predict(bases)


def _at(square: Array, features: Array) -> Array:
    """A squared core with one copy's features filled in."""
    return (features @ square.reshape(len(features), -1)).reshape(-1, *square.shape[1:])
