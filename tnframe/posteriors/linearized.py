"""A posterior that is Gaussian in some cores, around one network."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.decompositions import Network
from tnframe.decompositions.messages import Messages
from tnframe.posteriors.draws import Draws
from tnframe.posteriors.dual import DualRoot
from tnframe.posteriors.networks import NetworkSum
from tnframe.posteriors.posterior import Bases, LowRankPosterior
from tnframe.records import record


@record("linearized")
@dataclass(frozen=True, eq=False)
class Linearized(LowRankPosterior):
    """A posterior with the variance Σ_i ‖B_iᵀ·g_i(x)‖².

    Parameters
    ----------
    center : Draws
        Gives the mean.
    network : Network
    groups : tuple of tuple of int
        g_i is the derivative of `network` by the cores in `groups[i]`.
    roots : tuple of array
        B_i: a square root of those cores' covariance, or a `DualRoot` that stands for one.
    """

    center: Draws
    network: Network
    groups: tuple[tuple[int, ...], ...]
    roots: tuple[Array, ...]

    @property
    def width(self) -> int:
        # Large roots are read once per batch of rows, so batches must not shrink with them.
        return max(self.center.width, 256)

    def mean(self, bases: Bases) -> Array:
        return self.center.mean(bases)

    def mean_and_root(self, bases: Bases) -> tuple[Array, Array]:
        xp, messages = backend_of(bases[0]), Messages(bases)
        parts = [
            _times(root, [messages.design(self.network, index) for index in group])
            for group, root in zip(self.groups, self.roots, strict=True)
        ]
        return self.mean(bases), xp.concatenate(parts)

    def mean_function(self) -> NetworkSum:
        return self.center.mean_function()

    def draw(self, rng: np.random.Generator) -> NetworkSum:
        moves, rng = list[tuple[int, Array]](), np.random.default_rng(rng.integers(2**63))
        for group, root in zip(self.groups, self.roots, strict=True):
            steps, sizes = _step(root, rng), [math.prod(self.network.cores[d].shape) for d in group]
            each = (steps[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0)))
            moves += zip(group, each, strict=True)
        return self.mean_function().plus_tangent(self.network, moves)


def _step(root: Array, rng: np.random.Generator) -> Array:
    if isinstance(root, DualRoot):
        return root.draw(rng)
    return root @ backend_of(root).asarray(rng.standard_normal(root.shape[1]))


def _times(root: Array, derivatives: list[Array]) -> Array:
    if isinstance(root, DualRoot):
        return root(derivatives)
    return root.T @ backend_of(root).concatenate(derivatives)
