"""Sums over rows that are averaged over independent normal cores, as variational Bayes needs."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, backend_of, outer_sum
from tnframe.decompositions import Network
from tnframe.decompositions.messages import Messages
from tnframe.decompositions.squares import as_matrix, squared_core
from tnframe.engine.block import Block
from tnframe.engine.gram import pair_count, pair_index, product_coefficients, product_span
from tnframe.engine.layout import Layout, message_entries
from tnframe.engine.problem import Problem, hold
from tnframe.engine.state import CoreSums, Response, State
from tnframe.features import Mode
from tnframe.likelihoods import Noise, Observations, RowSums
from tnframe.records import record


@record("mean_field")
@dataclass(frozen=True, eq=False)
class MeanField:
    """Independent normal cores: q(W) = Π_d N(core_d; mean_d, Σ_d), the head included.

    Parameters
    ----------
    network : Network
        The means, and so also the mean of f.
    covariances : tuple of array
        Σ_d of each flat core, (M·K, M·K).
    """

    network: Network
    covariances: tuple[Array, ...]

    @classmethod
    def at(cls, network: Network) -> Self:
        """Cores with no variance."""
        xp, sizes = backend_of(network.head), (math.prod(core.shape) for core in network.cores)
        return cls(network, tuple(xp.zeros(size, size) for size in sizes))

    @property
    def moments(self) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
        """The cores' means, and their covariances."""
        return self.network.cores, self.covariances

    def restricted(self, axis: int, kept: np.ndarray) -> Self:
        """The marginal of the entries with these indices along an axis that all cores share."""
        xp, cores, covariances = backend_of(self.network.head), [], []
        for core, covariance in zip(*self.moments, strict=True):
            entries = np.arange(len(covariance)).reshape(core.shape).take(kept, axis).ravel()
            cores.append(xp.take(core, kept, axis))
            covariances.append(xp.take(xp.take(covariance, entries), entries, 1))
        return type(self)(replace(self.network, cores=tuple(cores)), tuple(covariances))

    def with_core(self, index: int, mean: Array, covariance: Array) -> Self:
        """The same, with one core's distribution replaced."""
        covariances = list(self.covariances)
        covariances[index] = covariance
        return type(self)(self.network.with_core(index, mean), tuple(covariances))


class Expectations:
    """A problem's sums over rows, averaged over a `MeanField`. Its network must offer `SQUARES`.

    They are taken in float64, since a variance here is a difference, and keep messages of their
    own, whose size is the square of the usual.
    """

    def __init__(self, problem: Problem) -> None:
        xp, self._problem = problem.backend, problem
        self._squared = problem.decomposition.squared()
        parts = problem.encoder, problem.likelihood, xp, problem.decomposition
        layout = Layout.of(*parts, problem.core_shapes, problem.offset)
        squares = [(1, *(size**2 for size in shape[1:])) for shape in problem.core_shapes]
        entries = 2 * message_entries(self._squared, squares) * problem.functions
        layout = replace(layout, messages=layout.messages + 8 * entries, block_type=_SquaresBlock)
        self._holder = hold(problem.rows, layout, problem.resources)
        modes, of_points = problem.encoder.modes, problem.encoder.of_points
        tables = [_span_coefficients(m) if of_points else np.eye(m.size**2) for m in modes]
        tables += [np.ones((1, 1))] * (len(problem.core_shapes) - len(tables))
        self._tables = list(map(xp.asarray, tables))
        self._known: dict[int, tuple[Array, Array, Array]] = {}

    def core_sums(self, field: MeanField, index: int, response: Response) -> CoreSums:
        """E[CᵀWC] and E[CᵀW(t − C·mean)] for the core at `index`, over all the other cores."""
        own = self._request(field, response)
        moments, right = self._holder.total(partial(_core_sums, index=index, **own))
        mean, table = field.network.cores[index], self._tables[index]
        variance = response.state.noise.variance
        gram = as_matrix(table @ moments.reshape(table.shape[1], -1), mean.shape) / variance
        return CoreSums(gram, right.reshape(-1) / variance - gram @ mean.reshape(-1))

    def log_likelihood(self, field: MeanField, response: Response) -> float:
        """Σ log p(y | E f) − ½ Σ W·Var f. For normal noise that is E[log p(y | f)] exactly."""
        own = self._request(field, response)
        at_mean, degrees = self._holder.total(partial(_fit_and_variance, **own))
        return float(at_mean - degrees / 2)

    def degrees_of_freedom(self, field: MeanField, response: Response) -> float:
        """Σ W·Var f: the effective number of coefficients."""
        own = self._request(field, response)
        return float(self._holder.total(partial(_fit_and_variance, **own))[1])

    def update_noise(self, field: MeanField, noise: Noise) -> State:
        """The means with the likelihood's next parameters, from sums at f = mean ± deviation."""
        network, square = field.network, self._square(field)

        def total(function: Callable[[Observations], tuple[Array, ...]]) -> tuple[Array, ...]:
            return self._holder.total(
                partial(_averaged, network=network, square=square, function=function)
            )

        table = RowSums(total, self._problem.encoder.modes)
        return State(field.network, self._problem.likelihood.update(table, noise, None))

    def _request(self, field: MeanField, response: Response) -> dict[str, Any]:
        return {"network": field.network, "square": self._square(field), "response": response}

    def _square(self, field: MeanField) -> Network:
        """E[f²] on the modes' product spans. Unchanged cores stay the same objects."""
        for index, pair in enumerate(zip(field.network.cores, field.covariances, strict=True)):
            if not all(map(operator.is_, pair, self._known.get(index, (None,)))):
                square = squared_core(*pair)
                on_span = self._tables[index].T @ square.reshape(len(square), -1)
                self._known[index] = *pair, on_span.reshape(-1, *square.shape[1:])
        return Network(self._squared, tuple(core for *_, core in self._known.values()))


def _span_coefficients(mode: Mode) -> np.ndarray:
    """(M², Q): z ⊗ z on the mode's `product_span`."""
    table = product_coefficients(mode)
    return (np.eye(pair_count(mode.size)) if table is None else table)[
        pair_index(mode.size).ravel()
    ]


class _SquaresBlock(Block):
    """A block that also remembers the messages of E[f²]."""

    def _forget(self) -> None:
        super()._forget()
        spans = [self.backend.asarray(self._products(index)) for index in range(len(self.bases))]
        self.squares = Messages(spans, self.encoder.terms**2)

    def _products(self, index: int) -> Array:
        """A mode's `product_span`, or else z ⊗ z for each pair of a row's terms."""
        encoder, z = self.encoder, self.bases[index]
        if encoder.of_points:
            return product_span(encoder.modes[index], encoder.inputs(self.X, index), z)
        z = z.reshape(len(z), encoder.terms, -1)
        return (z[:, None, :, None] * z[:, None]).reshape(len(z) ** 2, -1)

    def variance(self, network: Network, square: Network) -> Array:
        difference = self.squares.values(square) - self.messages.values(network) ** 2
        return self.backend.clip(difference, 0.0, None)


def _core_sums(
    block: _SquaresBlock, network: Network, square: Network, index: int, response: Response
) -> tuple[Array, ...]:
    working = block.working(response)
    return tuple(
        outer_sum(
            [messages.basis(index), *messages.environment(cores, index)], messages.spread(weight)
        )
        for messages, cores, weight in (
            (block.squares, square, working.weight),
            (block.messages, network, working.weight * working.target),
        )
    )


def _fit_and_variance(
    block: _SquaresBlock, network: Network, square: Network, response: Response
) -> tuple[Array, Array]:
    noise, weight = response.state.noise, block.working(response).weight
    at_mean = block.sample_weight @ block.likelihood.log_density(block.observations(network), noise)
    return at_mean, weight @ block.variance(network, square) / noise.variance


def _averaged(
    block: _SquaresBlock, network: Network, square: Network, function: Callable[[Observations], Any]
) -> tuple[Array, ...]:
    rows = block.observations(network)
    deviation = block.variance(network, square).reshape(rows.f.shape) ** 0.5
    above, below = (function(replace(rows, f=rows.f + step)) for step in (deviation, -deviation))
    return tuple((a + b) / 2 for a, b in zip(above, below, strict=True))
