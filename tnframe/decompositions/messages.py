"""Left and right messages over a set of rows, remembered while their cores stay the same."""

import operator
from collections.abc import Sequence

from tnframe.backend import Array, backend_of, row_products
from tnframe.decompositions.network import Network, slices


class Messages:
    """Environments of any single-output network at fixed rows.

    Every call names its network. Messages through cores that are the same objects as in the
    previous call are reused, so a sweep costs O(D) message passes. This is only a cache: a fresh
    instance gives the same answers.
    """

    def __init__(self, bases: Sequence[Array]) -> None:
        self._backend = backend_of(bases[0])
        self._rows = bases[0].shape[1]
        self.bases = [*bases, self._backend.ones(1, self._rows)]
        self._cores: tuple[Array, ...] = ()
        self._lefts: list[Array] = []  # entry i has passed through the first i cores
        self._rights: list[Array] = []  # entry i has passed through the last i cores
        self._values: Array | None = None

    def slices(self, network: Network, index: int) -> Array:
        """The core at `index` contracted with its features."""
        return slices(self._backend.asarray(network.cores[index]), self.bases[index])

    def left(self, network: Network, index: int) -> Array:
        """The product of the slices before `index`."""
        self._forget_changed(network)
        while len(self._lefts) <= index:
            passed = self.slices(network, len(self._lefts) - 1)
            self._lefts.append(network.decomposition.pass_right(self._lefts[-1], passed))
        return self._lefts[index]

    def right(self, network: Network, index: int) -> Array:
        """The product of the slices after `index`."""
        self._forget_changed(network)
        while len(self._rights) <= network.n_modes - index:
            passed = self.slices(network, -len(self._rights))
            self._rights.append(network.decomposition.pass_left(passed, self._rights[-1]))
        return self._rights[network.n_modes - index]

    def environment(self, network: Network, index: int) -> list[Array]:
        """The factors (K_i, n) of the environment of the core at `index`."""
        left, right = self.left(network, index), self.right(network, index)
        factors = network.decomposition.environment(left, right)
        return [self._backend.broadcast_to(f, (len(f), self._rows)) for f in factors]

    def design(self, network: Network, index: int) -> Array:
        """Cᵀ, of shape (M·K, n): the derivative of f at each row by the core at `index`."""
        return row_products([self.bases[index], *self.environment(network, index)])

    def values(self, network: Network) -> Array:
        """f at each row, closed at the core where the remembered messages meet."""
        self._forget_changed(network)
        if self._values is None:
            index = len(self._lefts) - 1
            self._values = close(self.slices(network, index), self.environment(network, index))
        return self._values

    def _forget_changed(self, network: Network) -> None:
        if network.cores is self._cores:
            return
        same = list(map(operator.is_, network.cores, self._cores))
        if not any(same):
            left, right = network.decomposition.ends(network.cores)
            self._lefts = [self._backend.asarray(left)]
            self._rights = [self._backend.asarray(right)]
        elif not all(same):
            del self._lefts[same.index(False) + 1 :]
            del self._rights[same[::-1].index(False) + 1 :]
        self._cores, self._values = network.cores, None


def close(core_slices: Array, environment: Sequence[Array]) -> Array:
    """f at each row, from one core's slices and the factors of its environment."""
    xp, values = backend_of(core_slices), core_slices
    for factor in environment:
        values = xp.sum_products(values.reshape(len(factor), -1, values.shape[-1]), factor[:, None])
    return values[0]
