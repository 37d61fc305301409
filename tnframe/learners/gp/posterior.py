"""The fitted sparse GP as plain arrays, so that predicting needs neither GPyTorch nor torch."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from tnframe.backend import Array, backend_of, inverse_root
from tnframe.decompositions import Network
from tnframe.decompositions.messages import Messages
from tnframe.learners.gp.kernels import FREQUENCIES, waves
from tnframe.posteriors.posterior import Bases, Posterior
from tnframe.records import record

JITTER = 1e-8
"""Added to the inducing points' kernel matrix, whose diagonal is 1, since points may coincide."""


@record("latent_gp")
@dataclass(frozen=True, eq=False)
class LatentGP(Posterior):
    """f(x) = z₁ + amplitude·g(z), with z the network's L outputs and g a sparse GP.

    g has the kernel k(z, z') = exp(−½‖(z − z') / lengthscales‖²) and (P, L) `inducing_points` Z.
    With LLᵀ = k(Z, Z), its whitened values L⁻¹g(Z) are N(whitened_mean, RRᵀ). `whitened_root` is
    R as (P, P), or its diagonal for a mean field.

    The network is uncertain too. `core_steps` has, for each mode's core, an (S, M·K) root of its
    covariance, which reaches f through the mean's derivative. Without them, the network is exact.
    """

    network: Network
    amplitude: float
    lengthscales: Array
    inducing_points: Array
    whitened_mean: Array
    whitened_root: Array
    core_steps: tuple[Array, ...] = ()
    _whitening: Array = field(init=False, repr=False)

    def __post_init__(self) -> None:
        points = self._scaled(self.inducing_points.T)
        identity = backend_of(points).eye(len(self.inducing_points))
        root = inverse_root(_kernel(points, points) + JITTER * identity)
        object.__setattr__(self, "_whitening", root.whiten(identity))

    @property
    def width(self) -> int:
        return max(len(self.inducing_points), *(math.prod(c.shape[1:]) for c in self.network.cores))

    def mean(self, bases: Bases) -> Array:
        latents = self.network.outputs(bases)
        return self._through(self.whitened_mean, latents, self._weights(latents))

    def moments(self, bases: Bases) -> tuple[Array, Array]:
        latents = self.network.outputs(bases)
        weights = self._weights(latents)
        unexplained = backend_of(weights).clip(1 - (weights**2).sum(0), 0.0, None)
        variance = self.amplitude**2 * (unexplained + (self._root_times(weights) ** 2).sum(0))
        variance = variance + (self._network_root(bases) ** 2).sum(0)
        return self._through(self.whitened_mean, latents, weights), variance

    def covariance(self, bases: Bases) -> Array:
        latents = self.network.outputs(bases)
        weights, points = self._weights(latents), self._scaled(latents)
        rooted, moves = self._root_times(weights), self._network_root(bases)
        own = _kernel(points, points) - weights.T @ weights + rooted.T @ rooted
        return self.amplitude**2 * own + moves.T @ moves

    def draw(self, rng: np.random.Generator) -> Callable[[Bases], Array]:
        """A draw from the prior, moved so that it passes through a draw at the inducing points."""
        xp, (count, size) = backend_of(self._whitening), self.inducing_points.shape
        prior = partial(
            waves,
            xp.asarray(rng.standard_normal((FREQUENCIES, size))),
            xp.asarray(rng.standard_normal((2, FREQUENCIES))),
        )
        scores, jitter = xp.asarray(rng.standard_normal((2, count)))
        values = xp.asarray(self.whitened_mean) + scores @ self._root_times(xp.eye(count))
        at_points = prior(self._scaled(self.inducing_points.T)) + math.sqrt(JITTER) * jitter
        steps = self.core_steps
        if steps:
            mix = backend_of(steps[0]).asarray(rng.standard_normal((1, len(steps[0]))))
            steps = tuple(mix @ step for step in steps)
        drawn = replace(self, core_steps=steps)._drawn
        return partial(drawn, prior, values - self._whitening @ at_points)

    def derivatives(self, bases: Bases) -> Iterator[Array]:
        """(M·K, n) for each mode's core: the mean's derivative, by the chain rule through z."""
        network, xp = self.network, backend_of(bases[0])
        slopes = xp.asarray(self._slopes(network.outputs(bases)))
        outputs = [
            (Messages(bases), replace(network, cores=(*network.cores[:-1], head[None])), slope)
            for head, slope in zip(network.head, slopes, strict=True)
        ]
        for index in range(network.n_modes):
            yield sum(messages.design(one, index) * slope for messages, one, slope in outputs)

    def _slopes(self, latents: Array) -> Array:
        """(L, n): the mean's derivative by z."""
        points, at = self._scaled(self.inducing_points.T), self._scaled(latents)
        xp = backend_of(at)
        terms = (xp.asarray(self.whitened_mean) @ self._whitening)[:, None] * _kernel(points, at)
        own = (points @ terms - at * terms.sum(0)) / xp.asarray(self.lengthscales)[:, None]
        return xp.eye(len(at))[:, :1] + self.amplitude * own

    def _network_root(self, bases: Bases) -> Array:
        """(S, n): how the mean moves with each of the `core_steps`."""
        xp = backend_of(bases[0]).accurate
        if not self.core_steps:
            return xp.zeros(1, bases[0].shape[1])
        pairs = zip(self.core_steps, self.derivatives(bases), strict=True)
        return xp.asarray(sum(step @ derivative for step, derivative in pairs))

    def _drawn(self, prior: Callable[[Array], Array], values: Array, bases: Bases) -> Array:
        latents = self.network.outputs(bases)
        update = self._through(values, latents, self._weights(latents))
        return update + self.amplitude * prior(self._scaled(latents)) + self._network_root(bases)[0]

    def _scaled(self, latents: Array) -> Array:
        """(L, n) in units of the lengthscales, and in float64: whitening magnifies rounding."""
        xp = backend_of(latents).accurate
        return xp.asarray(latents) / xp.asarray(self.lengthscales)[:, None]

    def _weights(self, latents: Array) -> Array:
        """L⁻¹k(Z, z), of shape (P, n)."""
        points = self._scaled(self.inducing_points.T)
        return self._whitening @ _kernel(points, self._scaled(latents))

    def _through(self, whitened: Array, latents: Array, weights: Array) -> Array:
        """The mean of f given the whitened values at the inducing points."""
        return latents[0] + self.amplitude * (backend_of(weights).asarray(whitened) @ weights)

    def _root_times(self, weights: Array) -> Array:
        """Rᵀ·weights."""
        root = backend_of(weights).asarray(self.whitened_root)
        return root[:, None] * weights if root.ndim == 1 else root.T @ weights


def _kernel(a: Array, b: Array) -> Array:
    """exp(−½‖a − b‖²) between the columns of a and of b, from differences, which cannot cancel."""
    squares = sum((u[:, None] - v) ** 2 for u, v in zip(a, b, strict=True))
    return backend_of(a).exp(squares * -0.5)
