"""A fitted model of one output, from raw inputs to raw targets."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tnframe.backend import Array, Backend, backend_of
from tnframe.backend.threads import reuse_freed_memory, single_threaded
from tnframe.distributions import Mixture
from tnframe.features import Encoder
from tnframe.likelihoods import Likelihood
from tnframe.records import moved, record
from tnframe.uncertainty import Predictor
from tnframe.uncertainty.posterior import Bases

# Features are computed for a batch of rows, which the posterior then takes in cache-sized tiles.
_BATCH_ROWS = 4096
_GPU_BATCH_ROWS = 2**18
_TILE_ENTRIES = 2**17
_GPU_TILE_ENTRIES = 2**26
_MAX_NOVELTY = 1e12


@dataclass(frozen=True, eq=False)
class Forecast:
    """The function's `mean` and `variance` at some rows, and the `noise` of an observation."""

    mean: Array
    variance: Array
    noise: Mixture

    def distribution(self, noise: bool = True) -> Mixture:
        """Of a new observation, or with ``noise=False`` of the function."""
        if noise:
            return self.noise.plus_normal(self.mean, self.variance)
        return Mixture.normal(self.mean, self.variance)


@record("model")
@dataclass(frozen=True, eq=False)
class Model:
    """y = shift + scale·(f(x) + noise). Inputs are (n, columns) float64 arrays of its backend.

    Beyond the training data, each column adds an unknown linear term to f: its novelty times a
    normal slope, whose spread is f's root mean square slope along that column.
    """

    encoder: Encoder
    likelihood: Likelihood
    predictor: Predictor
    shift: float
    scale: float
    slopes: Array

    @property
    def lead(self) -> Self:
        """The model itself. A blend of several answers with its heaviest."""
        return self

    def on(self, backend: Backend) -> Self:
        """The same model on another backend."""
        return replace(
            self, predictor=moved(self.predictor, backend), slopes=backend.asarray(self.slopes)
        )

    def mean(self, X: Array, threads: int = 1) -> Array:
        """The mean of the function."""

        def batch(rows: Array) -> tuple[Array, ...]:
            return self._tiled(
                lambda tile: (self.predictor.posterior.mean(tile),), self._bases(rows)
            )

        return self.shift + self.scale * _batched(batch, X, threads)[0]

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        """The function's mean and variance, and the noise."""
        self._require_spread()
        weights: list[Array] = []

        def batch(rows: Array) -> tuple[Array, ...]:
            bases = self._bases(rows)
            mean, variance = self._tiled(self.predictor.posterior.moments, bases)
            noise = self.likelihood.predictive(self.predictor.noises, self.encoder.modes, bases)
            weights[:] = [noise.weights]
            zeros = backend_of(mean).zeros(len(noise.weights), len(rows))
            variance = variance + (self._beyond(rows) ** 2).sum(0)
            return mean, variance, noise.means + zeros, noise.variances + zeros

        xp = backend_of(X)
        mean, variance, means, variances = _batched(batch, X, threads)
        weight = xp.asarray(weights[0])
        noise = Mixture(weight / weight.sum(), self.scale * means, self.scale**2 * variances)
        return Forecast(self.shift + self.scale * mean, self.scale**2 * variance, noise)

    def covariance(self, X: Array) -> Array:
        """The function's (n, n) covariance."""
        self._require_spread()
        within = backend_of(X).asarray(self.predictor.posterior.covariance(self._bases(X)))
        beyond = self._beyond(X)
        return self.scale**2 * (within + beyond.T @ beyond)

    def interval(
        self, X: Array, level: float, noise: bool, threads: int = 1
    ) -> tuple[Array, Array]:
        """The ends of the central interval, for observations or for the function."""
        calibration = self.predictor.calibration
        multiplier = calibration.multiplier(level) if calibration and noise else None
        forecast = self.forecast(X, threads)
        if multiplier is None:
            return forecast.distribution(noise).interval(level)
        reach = multiplier * forecast.distribution().std()
        return forecast.mean - reach, forecast.mean + reach

    def draw(self, rng: np.random.Generator) -> "FunctionDraw":
        """One fixed function from the posterior."""
        self._require_spread()
        function = self.predictor.posterior.draw(rng)
        return FunctionDraw(self, function, rng.standard_normal(2 * len(self.slopes)))

    def _require_spread(self) -> None:
        if not self.predictor.has_spread:
            raise ValueError(
                "This model was fitted with uncertainty=None, so it only predicts means. "
                "Fit it again with uncertainty='auto'."
            )

    def _bases(self, X: Array) -> list[Array]:
        xp = backend_of(self.slopes)
        return [xp.asarray(basis) for basis in self.encoder.bases(X)]

    def _beyond(self, X: Array) -> Array:
        """(2·columns, n): novelty × slope, with the two sides of each column independent."""
        xp = backend_of(X)
        novelty, slopes = self.encoder.novelty(X), xp.asarray(self.slopes)[:, None]
        sides = [xp.clip(side, 0.0, _MAX_NOVELTY) * slopes for side in (novelty, -novelty)]
        return xp.concatenate(sides)

    def _tiled(
        self, function: Callable[[Bases], tuple[Array, ...]], bases: Bases
    ) -> tuple[Array, ...]:
        entries = _TILE_ENTRIES if backend_of(bases[0]).device == "cpu" else _GPU_TILE_ENTRIES
        step = max(round(entries / self.predictor.posterior.width / 32), 1) * 32
        starts = range(0, bases[0].shape[1], step)
        return _joined([function([z[:, at : at + step] for z in bases]) for at in starts])


@dataclass(frozen=True, eq=False)
class FunctionDraw:
    """A function drawn from a model, with its own slopes beyond the training data."""

    model: Model
    function: Callable[[Bases], Array]
    slope_scores: np.ndarray

    def __call__(self, X: Array) -> Array:
        model, scores = self.model, backend_of(X).asarray(self.slope_scores)

        def batch(rows: Array) -> tuple[Array, ...]:
            return (self.function(model._bases(rows)) + scores @ model._beyond(rows),)

        return model.shift + model.scale * _batched(batch, X, threads=1)[0]


def _batched(
    function: Callable[[Array], tuple[Array, ...]], X: Array, threads: int
) -> tuple[Array, ...]:
    reuse_freed_memory()
    xp = backend_of(X)
    # A short table is cut finer, to give every thread work. The cuts must not follow the threads.
    step = _BATCH_ROWS if len(X) > 4 * _BATCH_ROWS else _BATCH_ROWS // 4
    step = step if xp.device == "cpu" else _GPU_BATCH_ROWS
    batches = [X[start : start + step] for start in range(0, len(X), step)]
    with single_threaded(xp):
        if threads == 1 or len(batches) == 1 or xp.device != "cpu":
            return _joined([function(batch) for batch in batches])
        with ThreadPoolExecutor(threads) as pool:
            return _joined(list(pool.map(single_threaded(xp)(function), batches)))


def _joined(answers: list[tuple[Array, ...]]) -> tuple[Array, ...]:
    """Each entry of the answers, end to end along the rows, in float64."""
    xp = backend_of(answers[0][0]).accurate
    return tuple(xp.asarray(xp.concatenate(parts, axis=-1)) for parts in zip(*answers, strict=True))
