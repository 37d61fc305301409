"""The fitted model of a dense network: feature maps, a posterior over them, and a likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from tnframe.backend import Array, Backend, backend_of, to_numpy
from tnframe.calculus import Expansion, Function, Measure
from tnframe.calculus.bases import MAX_DISTANCE, ModeBasis, mode_bases
from tnframe.calculus.networks import extrapolation, has_trains, network_trains
from tnframe.distributions import Forecast, Transform
from tnframe.engine import Run
from tnframe.engine.functions import function_bases, normal_functions, with_function
from tnframe.features import Categorical, Encoder
from tnframe.likelihoods import Likelihood, NewRows, Noise, mean_variance
from tnframe.models.base import Details, FittedModel
from tnframe.models.batches import in_batches
from tnframe.models.exposure import LikelihoodModel
from tnframe.posteriors import Draws, Posterior
from tnframe.posteriors.networks import NetworkSum
from tnframe.posteriors.posterior import Bases
from tnframe.records import moved, record
from tnframe.registry import name_of

# Features are computed for a batch of rows, which the posterior then takes in cache-sized tiles.
_TILE_ENTRIES = 2**17
_GPU_TILE_ENTRIES = 2**26


@record("posterior_model")
@dataclass(frozen=True, eq=False)
class PosteriorModel(LikelihoodModel):
    """y follows the likelihood at f(x) = offset + g(features of x), with g from a posterior.

    Beyond the training data, each column adds an unknown linear term to f: the distance times a
    normal slope.

    Parameters
    ----------
    encoder : Encoder
    posterior : Posterior
    likelihood : Likelihood
    noises : tuple of Noise
        Draws of the likelihood's parameters, or one estimate.
    slopes : array of shape (columns,)
        The standard deviations of those slopes: f's root mean square slope along each column.
    run : Run, optional
        The solver's run, from which a warm start continues.
    target_type : {"number", "class"}, default "number"
    offset : float or tuple of float, default 0
        One for each function. With several, the encoder's last column names them.
    parts_unseen : bool, default False
        Whether each unseen level has an effect of its own, and not one that all of them share.
    """

    encoder: Encoder
    posterior: Posterior
    likelihood: Likelihood
    noises: tuple[Noise, ...]
    slopes: Array
    run: Run | None = None
    target_type: str = "number"
    offset: float | tuple[float, ...] = 0.0
    parts_unseen: bool = False

    @property
    def outputs(self) -> int:
        return self._functions if self.target_type == "class" else 1

    @property
    def inverse_link(self) -> Transform | None:
        return self.likelihood.mean_link(self.noises) if self.target_type == "number" else None

    def predict(self, X: Array, threads: int = 1) -> Array:
        if self.inverse_link or self._functions > 1:
            return self.forecast(X, threads).prediction

        def batch(rows: Array) -> Array:
            return self._tiled(lambda tile: (self.posterior.mean(tile),), self._bases(rows))[0]

        return self._levels[0] + backend_of(X).concatenate(in_batches(batch, X, threads))

    def covariance(self, X: Array) -> Array:
        if self._functions > 1:
            return super().covariance(X)
        xp = backend_of(X)
        total = xp.asarray(self.posterior.covariance(self._bases(X)))
        for each, levels in zip(self._beyond(X), self._sharing(X), strict=True):
            if each.any():
                total = total + each[:, None] * each * xp.asarray(levels[:, None] == levels)
        return self._rescaled(total, X) if self.inverse_link else total

    def draw(self, rng: np.random.Generator, output: int = 0) -> Function:
        function = self.posterior.draw(rng)
        return self._function(function, rng.standard_normal(2 * len(self.slopes)), output)

    def drawn_values(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        xp, flat = backend_of(X), np.zeros(2 * len(self.slopes))
        values = xp.stack([self._drawn(self.posterior.draw(rng), flat, 0, X) for _ in range(count)])
        for each, levels in zip(self._beyond(X), self._sharing(X), strict=True):
            if each.any():
                scores = rng.standard_normal((count, levels.max() + 1))[:, levels]
                values = values + each * xp.asarray(scores)
        return values

    def mean_function(self, output: int = 0) -> Function:
        flat = np.zeros(2 * len(self.slopes))
        return self._function(self.posterior.mean_function(), flat, output)

    def by_draw(self) -> list[list[FittedModel]]:
        if not (isinstance(draws := self.posterior, Draws) and self.run and self.run.sampled):
            return super().by_draw()
        each: list[FittedModel] = [
            replace(self, posterior=Draws.of([draws.network(number)]), noises=(noise,))
            for number, noise in enumerate(self.noises)
        ]
        length = len(each) // len(self.run.ends)
        return [each[start : start + length] for start in range(0, len(each), length)]

    def shifted(self, amount: float) -> Self:
        if self._functions == 1:
            return replace(self, offset=self._levels[0] - self._noise_mean + amount)
        steps, offsets = self.likelihood.mean_shifts(self.noises)[:, 0], np.array(self.offset)
        offsets[: len(steps)] += amount * steps
        return replace(self, offset=tuple(offsets.tolist()))

    def details(self) -> tuple[Details, ...]:
        own = Details(encoder=self.encoder, likelihood=name_of(self.likelihood))
        own = replace(own, noise_variance=mean_variance(self.noises))
        if (run := self.run) is None:
            return (own,)
        return (replace(own, network=run.ends[-1].network, history=run.history, traces=run.traces),)

    def on(self, backend: Backend) -> Self:
        names = "posterior", "noises", "slopes", "run"
        return replace(self, **{name: moved(getattr(self, name), backend) for name in names})

    @property
    def _functions(self) -> int:
        return np.size(self.offset)

    @cached_property
    def _noise_mean(self) -> float:
        return self.likelihood.noise_mean(self.noises)

    @property
    def _levels(self) -> list[float]:
        return (np.ravel(self.offset) + self._noise_mean).tolist()

    def _forecast(self, X: Array, exposure: Array = None) -> Forecast:
        bases, sampled = self._bases(X), bool(self.run and self.run.sampled)
        mean, variance = self._tiled(self.posterior.moments, bases)
        variance = variance.reshape(-1, len(X)) + (self._beyond(X) ** 2).sum(0)
        f = normal_functions(mean, variance.reshape(-1), self.offset, self._functions)
        bases = [basis[:, : len(X)] for basis in bases]
        rows = NewRows(f, self.noises, self.encoder.modes, bases, self.target_type, sampled)
        return rows.forecast(self.likelihood, exposure)

    @cached_property
    def _mode_bases(self) -> list[tuple[int, ModeBasis]]:
        return mode_bases(self.encoder)

    def _function(
        self, function: Callable[[Bases], Array], scores: np.ndarray, output: int
    ) -> Function:
        """f, from g and the standard scores of the slopes beyond the data. Exact if it can be."""
        if not (
            isinstance(function, NetworkSum)
            and (self._functions == 1 or self.target_type == "class")
            and all(has_trains(network, self.encoder) for network in function.networks)
        ):
            return partial(self._drawn, function, scores, output)
        bases, count = self._mode_bases, self._functions
        pairs = zip(function.networks, function.weights, strict=True)
        blocks = [each.scaled(w) for network, w in pairs for each in network_trains(network, bases)]
        for network, steps in function.tangents:
            blocks += network_trains(network, bases, steps)
        if count > 1:
            weights = np.eye(count)[output] - self.likelihood.shares_terms / count
            last = Measure({bases[-1][0]: (np.arange(float(count)), weights)})
            blocks = [block.averaged(last.points, last.mean) for block in blocks]
        if scores.any():
            columns = list(dict(bases).items())[: len(self.slopes)]
            blocks.append(extrapolation(columns, scores.reshape(2, -1) * to_numpy(self.slopes)))
        return Expansion.of_blocks(self._levels[output] + function.constant, blocks)

    def _drawn(
        self, function: Callable[[Bases], Array], scores: np.ndarray, output: int, X: Array
    ) -> Array:
        xp = backend_of(X)

        def batch(rows: Array) -> Array:
            f = xp.asarray(function(self._bases(rows))).reshape(-1, len(rows))
            f = f + xp.asarray(scores) @ self._beyond(rows) + xp.asarray(np.c_[self._levels])
            return f[output] if self.target_type == "class" else self.likelihood.link_value(f)

        return xp.concatenate(in_batches(batch, X))

    def _bases(self, X: Array) -> list[Array]:
        bases = function_bases(self.encoder, self.likelihood, X, self._functions)
        return list(map(backend_of(self.slopes).asarray, bases))

    def _beyond(self, X: Array) -> Array:
        """(2·columns, n): distance × slope, with the two sides of each column independent."""
        xp, seen = backend_of(X), with_function(X, 0) if self._functions > 1 else X
        distance = self.encoder.extrapolation_distance(seen)[: len(self.slopes)]
        slopes = xp.asarray(self.slopes)[:, None]
        sides = [xp.clip(side, 0.0, MAX_DISTANCE) * slopes for side in (distance, -distance)]
        return xp.concatenate(sides)

    def _sharing(self, X: Array) -> list[np.ndarray]:
        """For each row of `_beyond`, numbers that differ where rows do not share its slope."""
        each = zip(self.encoder.maps, to_numpy(X).T, strict=False)
        own = (
            x if self.parts_unseen and isinstance(part, Categorical) else np.zeros(len(x))
            for part, x in each
        )
        return 2 * [np.unique(x, return_inverse=True)[1] for x in own]

    def _tiled(
        self, function: Callable[[Bases], tuple[Array, ...]], bases: Bases
    ) -> tuple[Array, ...]:
        """Each entry of the function's answers, for all rows and in float64."""
        xp = backend_of(bases[0]).accurate
        entries = _TILE_ENTRIES if xp.device == "cpu" else _GPU_TILE_ENTRIES
        step = max(round(entries / self.posterior.width / 32), 1) * 32
        starts = range(0, bases[0].shape[1], step)
        answers = [function([z[:, at : at + step] for z in bases]) for at in starts]
        return tuple(xp.asarray(xp.concatenate(parts)) for parts in zip(*answers, strict=True))
