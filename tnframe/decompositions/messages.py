"""Left and right messages over a set of rows, remembered while their cores stay the same."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

from tnframe.backend import Array, backend_of, row_products
from tnframe.decompositions.network import Network, slices
from tnframe.decompositions.topology import MessagePassing
from tnframe.records import moved


class Messages(MessagePassing):
    """Environments of any single-output network at fixed rows.

    Every call names its network. Messages through cores that are the same objects as in the
    previous call are reused, so a sweep costs O(D) message passes. This is only a cache: a fresh
    instance gives the same answers.

    A row that is the sum of several `terms` has a column of `bases` for each, term after term.
    `values` and `design` are of rows, and all else is of terms.
    """

    def __init__(self, bases: Sequence[Array], terms: int = 1) -> None:
        super().__init__()
        self.terms = terms
        self._backend, self._rows = backend_of(bases[0]), bases[0].shape[1]
        self._bases, self._ones = list(bases), self._backend.ones(1, self._rows)
        self._values: Array | None = None

    def summed(self, values: Array) -> Array:
        """From a last axis over terms to one over rows."""
        if self.terms == 1:
            return values
        return values.reshape(*values.shape[:-1], self.terms, -1).sum(-2)

    def spread(self, values: Array) -> Array:
        """Each row's value, for each of its terms."""
        return values if self.terms == 1 else self._backend.concatenate([values] * self.terms)

    def basis(self, index: int) -> Array:
        """The features of the core at `index`. Inner cores and the head have the constant 1."""
        return self._bases[index] if index < len(self._bases) else self._ones

    def slices(self, network: Network, index: int) -> Array:
        """The core at `index` contracted with its features."""
        core = self._backend.asarray(network.cores[index])
        if len(self._bases) <= index < network.n_modes:
            return slices(core, None)
        return slices(core, self.basis(index))

    def lefts(self, network: Network, index: int) -> list[Array]:
        """The product of the slices in each branch below `index`: in a chain, those before it."""
        self._follow(network)
        return self._lefts(index)

    def siblings(self, network: Network, index: int) -> list[Array]:
        """The left messages that the parent of `index` gets from its other children."""
        self._follow(network)
        return self._siblings(index)

    def right(self, network: Network, index: int) -> Array:
        """The product of all other slices: in a chain, those after `index`."""
        self._follow(network)
        return self._right(index)

    def environment(self, network: Network, index: int) -> list[Array]:
        """The factors (K_i, n) of the environment of the core at `index`."""
        lefts, right = self.lefts(network, index), self._right(index)
        factors = network.decomposition.node_environment(lefts, right)
        return [self._backend.broadcast_to(f, (len(f), self._rows)) for f in factors]

    def design(self, network: Network, index: int) -> Array:
        """Cᵀ, of shape (M·K, n): the derivative of f at each row by the core at `index`."""
        return self.summed(row_products([self.basis(index), *self.environment(network, index)]))

    def values(self, network: Network) -> Array:
        """f at each row, closed at the core where the remembered messages meet."""
        self._follow(network)
        if self._values is None:
            index = next(core for core in self._topology.upward if core not in self._ups)
            values = close(self.slices(network, index), self.environment(network, index))
            self._values = self.summed(values)
        return self._values

    def with_bases(self, network: Network, bases: Mapping[int, Array]) -> Self:
        """The messages with some modes' features replaced. Those that avoid them are shared."""
        for index in bases:
            self.lefts(network, index)
            self._right(index)
        other = copy.copy(self)
        other._bases = [bases.get(index, basis) for index, basis in enumerate(self._bases)]
        other._ups, other._downs, other._values = dict(self._ups), dict(self._downs), None
        other._forget(list(bases))
        return other

    def _follow(self, network: Network) -> None:
        cores, before = network.cores, self._cores
        if cores is before:
            return
        changed = self._changed(cores)
        # The end messages follow the shapes of the end cores, whose ranks may have changed.
        if len(changed) == len(before) or any(cores[d].shape != before[d].shape for d in (0, -1)):
            ends = moved(tuple(network.decomposition.ends(cores)), self._backend)
            self._restart(cores, network.topology, *ends)
        else:
            self._forget(changed)
        self._network, self._cores, self._values = network, cores, None

    def _pass_up(self, core: int, lefts: list[Any]) -> Any:
        return self._network.decomposition.pass_up(lefts, self.slices(self._network, core))

    def _pass_down(self, core: int, siblings: list[Any], right: Any, branch: int) -> Any:
        own = self.slices(self._network, core)
        return self._network.decomposition.pass_down(siblings, own, right, branch)


def close(core_slices: Array, environment: Sequence[Array]) -> Array:
    """f at each row, from one core's slices and the factors of its environment."""
    return absorb(core_slices, environment)[0]


def absorb(core_slices: Array, factors: Sequence[Array]) -> Array:
    """The slices with their first bonds contracted with factors (K_i, n), as (the rest, n)."""
    xp, values = backend_of(core_slices), core_slices
    for factor in factors:
        if values.shape[-1] == 1 < factor.shape[-1]:  # the same in all rows, so BLAS can take it
            values = xp.product(values.reshape(len(factor), -1).T, factor)
        else:
            stacked = values.reshape(len(factor), -1, values.shape[-1])
            values = xp.sum_products(stacked, factor[:, None])
    return values
