"""The sparse sampler's fitted model, and its drawn functions."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from tensorly.cp_tensor import CPTensor

from tnframe.backend import Array, Backend, backend_of
from tnframe.distributions import Forecast, Mixture, Transform
from tnframe.learners.sparse.binning import Bins
from tnframe.learners.sparse.draws import Draw, Stack, evaluate
from tnframe.learners.sparse.features import Bases, Modes
from tnframe.learners.sparse.target import TargetScale
from tnframe.likelihoods import Likelihood, NewRows, Noise
from tnframe.models import Details, FittedModel
from tnframe.models.base import rescaled
from tnframe.models.batches import in_batches
from tnframe.records import record

# A normal distribution needs some variance, even where all draws agree.
_MIN_VARIANCE = 1e-18


@dataclass(frozen=True, eq=False)
class SparseFunction:
    """One draw, plus a slope times the distance above, or below, each axis's range."""

    bins: Bins
    draw: Draw
    slopes: np.ndarray

    def __call__(self, X: Array) -> Array:
        return backend_of(X).concatenate(in_batches(self._batch, X))

    def to_tensorly(self) -> CPTensor:
        """The function at every combination of bins."""
        return self.draw.to_tensorly(self.bins.counts[:, 1])

    def _batch(self, X: Array) -> Array:
        beyond = backend_of(X).asarray(self.slopes) @ _sides(self.bins.distances(X))
        return evaluate([Stack([self.draw], self.bins)], X)[0, 0] + beyond


@record("sparse_model")
@dataclass(frozen=True, eq=False)
class SparseModel(FittedModel):
    """Draws of sums of sparse CP terms, through a likelihood. Its arrays stay on the host.

    Parameters
    ----------
    bins : Bins
    draws : tuple of tuple of Draw
        For each of the likelihood's sums, its draws, chain after chain.
    noises : tuple of Noise
        The likelihood's parameters at the same sweeps.
    chains : int
    likelihood : Likelihood
    scale : TargetScale
    slopes : array of shape (axes,)
        The standard deviation of the function's unknown change over one more range of each axis.
    shown : Details
    classes : int, default 0
    point_estimate : bool, default False
        Whether no uncertainty method was asked for.
    """

    bins: Bins
    draws: tuple[tuple[Draw, ...], ...]
    noises: tuple[Noise, ...]
    chains: int
    likelihood: Likelihood
    scale: TargetScale
    slopes: np.ndarray
    shown: Details
    classes: int = 0
    point_estimate: bool = False
    stacks: list[Stack] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "stacks", [Stack(each, self.bins) for each in self.draws])

    @property
    def outputs(self) -> int:
        return len(self.draws[0][0].intercepts)

    @property
    def has_uncertainty(self) -> bool:
        return not self.point_estimate

    @property
    def inverse_link(self) -> Transform | None:
        return self.scale.warp or self.likelihood.inverse_link

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        return Forecast.join(in_batches(self._forecast, X, threads))

    def predict(self, X: Array, threads: int = 1) -> Array:
        batches = in_batches(lambda rows: self._forecast(rows).prediction, X, threads)
        return backend_of(X).concatenate(batches)

    def interval(
        self, X: Array, level: float, noise: bool, threads: int = 1
    ) -> tuple[Array, Array]:
        """Both ends in one search, batch by batch."""
        levels = np.array([[(1 - level) / 2], [(1 + level) / 2]])
        ends = in_batches(lambda x: self._forecast(x).distribution(noise).ppf(levels), X, threads)
        low, high = backend_of(X).concatenate(ends, axis=1)
        return low, high

    def draw(self, rng: np.random.Generator, output: int = 0) -> SparseFunction:
        draw, scaling = self.draws[0][rng.integers(len(self.noises))], self.scale.scaling
        slopes = scaling.scale * self.slopes * rng.standard_normal((2, len(self.slopes)))
        return SparseFunction(self.bins, draw.function(output, scaling), slopes.ravel())

    def covariance(self, X: Array) -> Array:
        xp, values = backend_of(X), evaluate(self.stacks[:1], X)[:, 0]
        root = xp.concatenate([(values - values.mean(0)) / len(values) ** 0.5, self._beyond(X)])
        return rescaled(root.T @ root, self.forecast(X).function.std())

    def details(self) -> tuple[Details, ...]:
        return (self.shown,)

    def on(self, backend: Backend) -> Self:
        return self

    def _beyond(self, X: Array) -> Array:
        """(2·axes, n): distance × slope."""
        return _sides(backend_of(X).asarray(self.slopes)[:, None] * self.bins.distances(X))

    def _forecast(self, X: Array) -> Forecast:
        xp, likelihood = backend_of(X), self.likelihood
        values = xp.moveaxis(evaluate(self.stacks, X), 1, 2)
        extrapolated = np.arange(values.shape[2]) < values.shape[2] - likelihood.noise_functions
        beyond = (self._beyond(X) ** 2).sum(0)[:, None] * xp.asarray(1.0 * extrapolated)
        if values.shape[2] == 1:
            values, beyond = values[..., 0], beyond[:, 0]
        drawn = Mixture(xp.ones(len(values)) / len(values), values, beyond[None] + _MIN_VARIANCE)
        normal = Mixture.normal(drawn.mean(), drawn.var())
        features = Modes(self.bins), Bases(self.bins, X)
        if self.classes:
            rows = NewRows(drawn, self.noises, *features, "class")
            return Forecast(normal.mean(), normal, likelihood.predictive_distribution(rows).on(xp))
        return self.scale.forecast(NewRows(normal, self.noises, *features).forecast(likelihood))


def _sides(distances: Array) -> Array:
    xp = backend_of(distances)
    return xp.concatenate([xp.clip(distances, 0.0, None), xp.clip(-distances, 0.0, None)])
