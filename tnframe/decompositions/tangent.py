"""The tangent space of the tensor trains, or trees, of fixed ranks (Steinlechner, 2016)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

from tnframe.backend import Array, backend_of, row_products
from tnframe.decompositions.bonds import orthonormal_factors, unfolded
from tnframe.decompositions.messages import Messages
from tnframe.decompositions.network import Network


@dataclass(frozen=True, eq=False)
class TangentSpace:
    """The directions in which a network can move without changing its ranks. It needs `NO_LOOPS`.

    Parameters
    ----------
    centred : tuple of Network
        The same tensor once for each core, with all other cores orthonormal.
    """

    centred: tuple[Network, ...]

    @classmethod
    def at(cls, network: Network) -> Self:
        """That at a network."""
        network, topology = network.rounded().orthogonalized(-1), network.topology
        centred = {network.n_modes: network}
        for index in reversed(topology.upward[:-1]):
            centred[index] = centred[parent := topology.parents[index]].shifted(parent, index)
        return cls(tuple(centred[index] for index in sorted(centred)))

    def vector(self, steps: Sequence[Array]) -> Network:
        """The tensor's change if each of the first `centred` networks' centres takes a step."""
        each = (self.centred[index].with_core(index, step) for index, step in enumerate(steps))
        # Any sum of them has at most twice the ranks, though each addition makes room for more.
        rank = 2 * max(max(core.shape[1:]) for core in self.centred[0].cores)
        return reduce(lambda total, own: (total + own).rounded(rank=rank), each)

    def from_gradients(self, gradients: Sequence[Array]) -> Network:
        """The projection of a function's gradient, given its gradient by each centre."""
        steps = []
        for index, gradient in enumerate(gradients[:-1]):
            # What lies in the span of the core itself is left to its parent.
            core = self.centred[index].cores[index]
            span = unfolded(orthonormal_factors(core, -1)[0], -1)
            matrix = gradient.reshape(span.shape)
            steps.append(matrix - span @ (span.T @ matrix))
        return self.vector([*steps, gradients[-1]])

    def project(self, other: Network) -> Network:
        """The nearest tensor in this space to another network's."""
        each = enumerate(self.centred)
        gradients = [_inner_gradient(own, other, index) for index, own in each]
        return self.from_gradients(gradients)


def _inner_gradient(network: Network, other: Network, index: int) -> Array:
    """That of ⟨network, other⟩ by one of the network's cores."""
    own, theirs, xp = network.cores[index], other.cores[index], backend_of(network.head)
    factors = Messages([xp.ones(1, 1)]).environment(network.paired(other), index)
    sizes = [size for pair in zip(own.shape[1:], theirs.shape[1:], strict=True) for size in pair]
    order = [*range(1, len(sizes), 2), *range(0, len(sizes), 2)]
    flat = theirs.reshape(len(theirs), -1)
    return flat @ xp.transpose(row_products(factors).reshape(sizes), order).reshape(
        flat.shape[1], -1
    )
