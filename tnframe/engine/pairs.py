"""Sums over rows for two neighbouring cores, merged over their bond.

Where a bond cuts the network in two, f = uᵀΘv. Θ is the product of the two cores, u holds the
child's features and left messages, and v the parent's features and its other messages. The Gram
matrix of Θ, with (M·r)⁴ entries, is never built.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tnframe.backend import Array, row_products
from tnframe.decompositions import Network
from tnframe.decompositions.bonds import refolded, unfolded
from tnframe.engine.block import Block
from tnframe.engine.problem import Problem
from tnframe.engine.state import Response
from tnframe.likelihoods import Working


@dataclass(frozen=True, eq=False)
class Pair:
    """A core and its parent as one matrix Θ, in a network that offers `NO_LOOPS`.

    W includes the sample weights and 1 / noise variance, as in `CoreSums`.

    Parameters
    ----------
    problem : Problem
    network : Network
    index : int
        That of the core further from the head: in a chain, the pair is `index` and `index` + 1.
    response : Response
    """

    problem: Problem
    network: Network
    index: int
    response: Response

    @property
    def parent(self) -> int:
        """The index of the other core."""
        return self.network.topology.parents[self.index]

    def factors(self) -> tuple[Array, Array]:
        """The two cores as matrices A and B, with Θ = ABᵀ."""
        cores = self.network.cores
        return unfolded(cores[self.index], -1), unfolded(cores[self.parent], self._axis)

    def with_factors(self, first: Array, second: Array) -> Network:
        """The network with these `factors`, whose number of columns is the bond's new rank."""
        cores = self.network.cores
        child = refolded(first, cores[self.index], -1)
        parent = refolded(second, cores[self.parent], self._axis)
        return self.network.with_cores({self.index: child, self.parent: parent})

    def gradient(self, merged: Array) -> Array:
        """Σ_n W_n (t_n − u_nᵀΘv_n)·u_n v_nᵀ: that of the log-likelihood, at Θ = `merged`."""
        return self._total(partial(_gradient, merged))[0]

    def gram_product(self, matrix: Array) -> Array:
        """Σ_n W_n (u_nᵀXv_n)·u_n v_nᵀ: the Gram matrix times a `matrix` X of Θ's shape."""
        return self._total(partial(_gram_product, matrix))[0]

    def gram_factors(self) -> tuple[Array, Array]:
        """Σ W‖v‖²·uuᵀ and Σ W‖u‖²·vvᵀ, each over the root of the Gram matrix's trace.

        Their Kronecker product has its partial traces, and is near it for independent columns.
        """
        first, second = self._total(_gram_factors)
        scale = float(first.diagonal().sum()) ** 0.5 or 1.0
        return first / scale, second / scale

    @property
    def _axis(self) -> int:
        return self.network.topology.axis(self.parent, self.index)

    def _total(self, task: Callable[..., tuple[Array, ...]]) -> list[Array]:
        """The sum over blocks of ``task(block, working, u, v)``."""
        network, index, response = self.network, self.index, self.response
        sums = self.problem._holder.total(
            lambda block: task(block, block.working(response), *_sides(block, network, index))
        )
        return [each / response.state.noise.variance for each in sums]


def _sides(block: Block, network: Network, index: int) -> tuple[Array, Array]:
    """u and v, with rows on their last axis."""
    messages, topology = block.messages, network.topology
    parent, siblings = topology.parents[index], messages.siblings(network, index)
    return (
        row_products([messages.basis(index), *messages.lefts(network, index)]),
        row_products([messages.basis(parent), *siblings, messages.right(network, parent)]),
    )


def _gradient(merged: Array, block: Block, working: Working, u: Array, v: Array) -> tuple[Array]:
    xp, messages = block.backend, block.messages
    residual = working.target - messages.summed(xp.sum_products(u, xp.asarray(merged) @ v))
    return (xp.inner(u * messages.spread(working.weight * residual), v),)


def _gram_product(X: Array, block: Block, working: Working, u: Array, v: Array) -> tuple[Array]:
    xp, messages = block.backend, block.messages
    values = messages.summed(xp.sum_products(u, xp.asarray(X) @ v))
    return (xp.inner(u * messages.spread(working.weight * values), v),)


def _gram_factors(block: Block, working: Working, u: Array, v: Array) -> tuple[Array, ...]:
    xp, weight = block.backend, block.messages.spread(working.weight)
    scaled = (a * (weight * xp.sum_products(b, b)) ** 0.5 for a, b in ((u, v), (v, u)))
    return tuple(each @ each.T for each in scaled)
