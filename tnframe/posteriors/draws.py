"""A posterior made of equally likely networks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.decompositions import Decomposition, Network
from tnframe.decompositions.messages import close
from tnframe.posteriors.networks import NetworkSum
from tnframe.posteriors.posterior import Bases, LowRankPosterior
from tnframe.records import record


@record("draws")
@dataclass(frozen=True, eq=False)
class Draws(LowRankPosterior):
    """S networks of one shape. Functions are averaged; cores never are.

    Parameters
    ----------
    decomposition : Decomposition
    stacks : tuple of array
        Each holds one core of every network, as (\\*bonds, S, M).
    levels : array of shape (S,), optional
        Added to the networks. Their mean is zero.
    """

    decomposition: Decomposition
    stacks: tuple[Array, ...]
    levels: Array = None

    @classmethod
    def of(cls, networks: Sequence[Network]) -> Self:
        """Stack single-output networks. Lower ranks are filled up with zeros."""
        xp = backend_of(networks[0].head)
        stacks = []
        for cores in zip(*(network.cores for network in networks), strict=True):
            stack = xp.moveaxis(xp.moveaxis(xp.stack(_padded(cores)), 0, -1), 0, -1)
            stacks.append(stack.reshape(-1).reshape(stack.shape))  # contiguous
        return cls(networks[0].decomposition, tuple(stacks))

    def __len__(self) -> int:
        return self.stacks[0].shape[-2]

    def network(self, number: int) -> Network:
        """One of the networks."""
        cores = (stack[..., number, :] for stack in self.stacks)
        cores = (core.reshape(-1, core.shape[-1]).T.reshape(-1, *core.shape[:-1]) for core in cores)
        return Network(self.decomposition, tuple(cores))

    @property
    def width(self) -> int:
        return max(math.prod(stack.shape[:-1]) for stack in self.stacks)

    def values(self, bases: Bases) -> Array:
        """(S, n): every network at every row. To the decomposition, these are S·n rows."""
        ones = backend_of(bases[0]).ones(1, bases[0].shape[1])

        def slices_of(index: int) -> Array:
            return _slices(self.stacks[index], bases[index] if index < len(bases) else ones)

        environment = self.network(0).head_environment(slices_of)
        values = close(slices_of(len(self.stacks) - 1), environment).reshape(len(self), -1)
        return values if self.levels is None else values + self.levels[:, None]

    def mean(self, bases: Bases) -> Array:
        return self.values(bases).mean(0)

    def mean_and_root(self, bases: Bases) -> tuple[Array, Array]:
        values = self.values(bases)
        mean = values.mean(0)
        return mean, (values - mean) / math.sqrt(len(self))

    def draw(self, rng: np.random.Generator) -> Callable[[Bases], Array]:
        number = int(rng.integers(len(self)))
        level = 0.0 if self.levels is None else float(self.levels[number])
        return NetworkSum((self.network(number),), (1.0,), constant=level)

    def mean_function(self) -> NetworkSum:
        return NetworkSum.mean_of([self.network(number) for number in range(len(self))])


def _padded(cores: Sequence[Array]) -> list[Array]:
    shape, padded = tuple(map(max, zip(*(core.shape for core in cores), strict=True))), []
    for core in cores:
        padded.append(core if core.shape == shape else backend_of(core).zeros(*shape))
        if core.shape != shape:
            padded[-1][tuple(map(slice, core.shape))] = core
    return padded


def _slices(stack: Array, basis: Array) -> Array:
    flat = backend_of(basis).product(stack.reshape(-1, len(basis)), basis)
    return flat.reshape(*stack.shape[:-2], -1)
