"""One block of rows, with its features, messages and working targets."""

import copy
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, Backend, outer_sum, row_products
from tnframe.decompositions import Network
from tnframe.decompositions.messages import Messages, close
from tnframe.engine.functions import flat_fisher_weight, flat_working, repeated
from tnframe.engine.gram import Span, lay_out, moments, product_span
from tnframe.engine.state import Response, State
from tnframe.features import Encoder
from tnframe.likelihoods import Likelihood, Observations, RowRandom, Working
from tnframe.likelihoods.random import Key
from tnframe.tables import Rows

_JACOBIAN_ROWS = 2048
_GPU_JACOBIAN_ROWS = 2**14


class Block:
    """Answers for its own rows. All it remembers can be rebuilt from the rows and the request.

    Sums here leave out the factor 1 / noise variance, which could overflow float32.
    """

    def __init__(
        self,
        rows: Rows,
        first_row: int,
        encoder: Encoder,
        likelihood: Likelihood,
        backend: Backend,
        offset: Any = 0.0,
    ) -> None:
        self.first_row, self.functions = first_row, np.size(offset)
        # A plain number takes no memory.
        self.offset = offset
        if self.functions > 1 or "exposure" in rows.facts:
            self.offset = backend.asarray((rows.offsets(self.functions).T + offset).T.ravel())
        self.facts = {name: backend.asarray(values) for name, values in rows.facts.items()}
        self.encoder, self.likelihood, self.backend = encoder, likelihood, backend
        # Features are computed in float64: a column may vary only in its late digits.
        self.X = backend.accurate.asarray(np.asfortranarray(repeated(rows.X, self.functions)))
        self.y, self.sample_weight = backend.asarray(rows.y), backend.asarray(rows.weight)
        self._host_weight = rows.weight
        self.bases = [backend.asarray(basis) for basis in encoder.bases(self.X)]
        self._spans: dict[int, Span] = {}
        self.lasting = True
        self._forget()

    def _forget(self) -> None:
        self.messages = Messages(self.bases, self.encoder.terms)
        self._remembered: tuple[Response, Working] | None = None

    def fork(self) -> Self:
        """A block for another chain: the same features, with its own messages."""
        other = copy.copy(self)
        other._forget()
        return other

    def select(self, index: np.ndarray) -> Self:
        """A block of some of these rows. It must not be asked for draws."""
        other, own = copy.copy(self), self.backend.indices(index)
        index, terms = (
            self.backend.indices((len(self.y) * np.c_[:count] + index).ravel())
            for count in (self.functions, self.functions * self.encoder.terms)
        )
        other.X, other.y, other.sample_weight = self.X[index], self.y[own], self.sample_weight[own]
        other.facts = {name: values[own] for name, values in self.facts.items()}
        other.offset = self.offset[index] if np.ndim(self.offset) else self.offset
        other.bases, other._spans = [basis[:, terms] for basis in self.bases], {}
        other._forget()
        return other

    def observations(self, network: Network, key: Key | None = None) -> Observations:
        """The rows as a likelihood sees them."""
        random = None
        if key is not None:
            random = RowRandom(key, self.first_row, len(self.y), self.backend, self._host_weight)
        f, bases = self.messages.values(network) + self.offset, self.bases
        if self.functions > 1:
            f, bases = f.reshape(self.functions, -1), [z[:, : len(self.y)] for z in bases]
        features = self.encoder.modes, bases
        return Observations(self.y, f, self.sample_weight, *features, random, facts=self.facts)

    def working(self, response: Response) -> Working:
        """The network's working targets, and the weights times the sample weights."""
        if self._remembered is None or self._remembered[0] is not response:
            noise = response.state.noise
            rows = self.observations(response.state.network, response.key)
            working = flat_working(self.likelihood, rows, noise)
            target, weight = working.target, working.weight
            if response.fisher:
                weight = flat_fisher_weight(self.likelihood, rows, noise)
            if response.damping != 1:
                f = rows.f.reshape(-1)
                target, weight = f + (target - f) / response.damping, weight * response.damping
            weight = (weight.reshape(self.functions, -1) * self.sample_weight).reshape(-1)
            self._remembered = response, Working(target - self.offset, weight)
        return self._remembered[1]

    def core_sums(self, network: Network, index: int, response: Response) -> tuple[Array, Array]:
        """The moments of a core's Gram matrix, and CᵀW(t − f) as (M, K_1, K_2, ...)."""
        # In this order, a rebuilt block passes messages only once through the unchanged cores.
        environment = self.messages.environment(network, index)
        basis, working = self.messages.basis(index), self.working(response)
        if self.backend.device == "cpu":
            from tnframe.engine.gradient import core_gradient

            gradient = core_gradient(network.cores[index], basis, environment, working)
        else:
            residual = working.target - close(self.messages.slices(network, index), environment)
            gradient = outer_sum([basis, *environment], working.weight * residual)
        sizes = tuple(map(len, environment))
        summed = moments(self._span(index), environment, working.weight)
        return summed, gradient.reshape(len(basis), *sizes)

    def design_sums(self, network: Network, index: int, response: Response) -> tuple[Array, Array]:
        """CᵀWC and CᵀW(t − f) from the design itself, for rows that are no values at points."""
        xp, working = self.backend.accurate, self.working(response)
        design, f = self.messages.design(network, index), self.messages.values(network)
        scaled = xp.asarray(design * working.weight**0.5)
        return xp.inner(scaled, scaled), design @ (working.weight * (working.target - f))

    def core_rows(
        self, network: Network, index: int, response: Response, n_rows: int
    ) -> tuple[Array, ...]:
        """The arrays of `CoreRows` for a table of `n_rows`, with zeros at other blocks' rows."""
        xp, working = self.backend, self.working(response)
        environment, root = self.messages.environment(network, index), working.weight**0.5
        residual = working.target - close(self.messages.slices(network, index), environment)
        own = self.messages.basis(index), row_products(environment) * root, (residual * root)[None]
        before = self.functions * self.first_row
        after = self.functions * n_rows - before - len(root)
        padded = ([xp.zeros(len(a), before), a, xp.zeros(len(a), after)] for a in own)
        return tuple(xp.concatenate(parts, axis=1) for parts in padded)

    def gradient(self, state: State) -> Array:
        """JᵀW(t − f), for all cores but the head."""
        network, messages, working = state.network, self.messages, self.working(Response(state))
        weighted = messages.spread(working.weight * (working.target - messages.values(network)))
        parts = (
            outer_sum([messages.basis(index), *messages.environment(network, index)], weighted)
            for index in range(network.n_modes)
        )
        return self.backend.concatenate([part.reshape(-1) for part in parts])

    def joint_gram(self, response: Response) -> Array:
        """JᵀWJ for all cores but the head, with J built a few rows at a time."""
        xp, network, terms = self.backend.accurate, response.state.network, self.encoder.terms
        roots = xp.asarray(self.working(response).weight) ** 0.5
        step = _JACOBIAN_ROWS if xp.device == "cpu" else _GPU_JACOBIAN_ROWS
        total: Array = 0.0
        for start in range(0, len(roots), step):
            tile = slice(start, start + step)
            by_term = (basis.reshape(len(basis), terms, -1)[..., tile] for basis in self.bases)
            messages = Messages([xp.asarray(z.reshape(len(z), -1)) for z in by_term], terms)
            own = messages.spread(roots[tile])
            designs = (
                row_products([messages.basis(d) * own, *messages.environment(network, d)])
                for d in range(network.n_modes)
            )
            jacobian = messages.summed(xp.concatenate(list(designs)))
            total += jacobian @ jacobian.T
        return total

    def deviance(self, state: State) -> Array:
        """The weighted sum of the deviances, times the noise variance."""
        deviance = self.likelihood.deviance(self.observations(state.network), state.noise)
        return self.sample_weight @ (deviance * state.noise.variance)

    def squared_slopes(self, network: Network) -> Array:
        """For each column, the weighted sum of (change of f / step)² as it is perturbed."""
        xp, f, sums = self.backend, self.messages.values(network), []
        for column in range(len(self.encoder.maps)):
            bases, step = self.encoder.perturbed_bases(self.X, column)
            moved = self.messages.with_bases(network, {d: xp.asarray(z) for d, z in bases.items()})
            change = moved.values(network) - f
            squares = ((change / step) ** 2).reshape(self.functions, -1).mean(0)
            sums.append(self.sample_weight @ squares)
        return xp.stack(sums)

    def _span(self, index: int) -> Span:
        if index not in self._spans:
            x, values = None, self.messages.basis(index)
            if index < len(self.bases):
                x = self.encoder.inputs(self.X, index)
                values = product_span(self.encoder.modes[index], x, values)
                x = x if x.ndim == 1 else x[:, 0]
            self._spans[index] = lay_out(values, x, self.backend, self.lasting)
        return self._spans[index]
