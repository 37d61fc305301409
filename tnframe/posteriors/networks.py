"""A function of the features whose cores are known, so that it has an exact calculus."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from tnframe.backend import Array
from tnframe.decompositions import Network
from tnframe.decompositions.messages import Messages


@dataclass(frozen=True, eq=False)
class NetworkSum:
    """Σ_i weights_i · networks_i. A posterior's draw or mean that is one is explained exactly.

    Parameters
    ----------
    networks : tuple of Network
    weights : tuple of float
    tangents : tuple, default ()
        Further terms, from `plus_tangent`: each a network, and the steps of its cores by index.
    constant : float, default 0
        Added to the sum.
    """

    networks: tuple[Network, ...]
    weights: tuple[float, ...]
    tangents: tuple[tuple[Network, dict[int, Array]], ...] = ()
    constant: float = 0.0

    @classmethod
    def mean_of(cls, networks: Sequence[Network]) -> Self:
        """Equal weights that sum to 1."""
        return cls(tuple(networks), (1 / len(networks),) * len(networks))

    def plus_tangent(
        self, network: Network, steps: Iterable[tuple[int, Array]], weight: float = 1.0
    ) -> Self:
        """Adds weight · Σ_d step_d · ∂network/∂core_d, for the pairs (d, step_d)."""
        scaled = {index: weight * step.reshape(-1) for index, step in steps}
        return replace(self, tangents=(*self.tangents, (network, scaled)))

    def __call__(self, bases: Sequence[Array]) -> Array:
        pairs = zip(self.weights, self.networks, strict=True)
        total = self.constant + sum(weight * network.predict(bases) for weight, network in pairs)
        for network, steps in self.tangents:
            messages = Messages(bases)
            total = total + sum(step @ messages.design(network, d) for d, step in steps.items())
        return total
