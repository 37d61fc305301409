"""The sparse sampler's fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy import special

from tnframe.backend import Array, Backend, backend_of, to_numpy
from tnframe.calculus import Expansion, Function
from tnframe.calculus.bases import RangeBasis
from tnframe.calculus.networks import extrapolation
from tnframe.distributions import Forecast, Mixture, Transform
from tnframe.distributions.base import with_mean
from tnframe.learners.sparse.binning import Bins
from tnframe.learners.sparse.draws import Draw, DrawSet
from tnframe.learners.sparse.features import AxisFeatures, Modes
from tnframe.learners.sparse.hats import axis_bases, evaluated, mean_trains
from tnframe.learners.sparse.plan import has_noise_functions
from tnframe.likelihoods import Likelihood, NewRows, Noise
from tnframe.models import Details, FittedModel
from tnframe.models.batches import in_batches
from tnframe.models.exposure import LikelihoodModel
from tnframe.records import record

# A normal distribution needs some variance, even where all draws agree.
_MIN_VARIANCE = 1e-18
_HALF_NORMAL_MEAN = (2 / np.pi) ** 0.5


@record("sparse_model")
@dataclass(frozen=True, eq=False)
class SparseModel(LikelihoodModel):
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
    slopes : array of shape (axes,)
        The standard deviation of the function's unknown change over one more range of each axis.
    shown : Details
    classes : int, default 0
    monotone : tuple of (column, direction), default ()
    centres_unseen : bool, default False
        Whether the mean at an unseen level is the prior's own, and not that of its draws.
    """

    bins: Bins
    draws: tuple[tuple[Draw, ...], ...]
    noises: tuple[Noise, ...]
    chains: int
    likelihood: Likelihood
    slopes: np.ndarray
    shown: Details
    classes: int = 0
    monotone: tuple[tuple[int, int], ...] = ()
    centres_unseen: bool = False
    stacks: list[DrawSet] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "stacks", [DrawSet(each, self.bins) for each in self.draws])

    @property
    def outputs(self) -> int:
        return len(self.draws[0][0].intercepts)

    @property
    def inverse_link(self) -> Transform | None:
        return None if self.classes else self.likelihood.mean_link(self.noises)

    @property
    def own_sums(self) -> int:
        """How many of the sums come before those of the noise: its log variance, and its mean."""
        return 1 if has_noise_functions(self.likelihood) else len(self.draws)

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

    def draw(self, rng: np.random.Generator, output: int = 0) -> Function:
        number = rng.integers(len(self.noises))
        scores, directions = rng.standard_normal((2, len(self.slopes))), self._directions
        scores = np.where(directions, abs(scores) * directions * [[1], [-1]], scores)
        hidden = [len(self.slopes) - 1] * self.bins.grouped
        draws = (each[number].averaged(self.bins.counts[:, 1], hidden) for each in self.draws)
        return self._function([DrawSet([each], self.bins) for each in draws], scores, output)

    def mean_function(self, output: int = 0) -> Function:
        scores = _HALF_NORMAL_MEAN * self._directions * [[1], [-1]]
        stacks = self._averaged if self.centres_unseen else self.stacks
        return self._function(stacks, scores, output)

    def covariance(self, X: Array) -> Array:
        xp, (common, own) = backend_of(X), self._deviations(X)
        root = xp.concatenate([common / len(common) ** 0.5, self._beyond(X)])
        total = root.T @ root
        for levels, each in own:
            total = total + xp.asarray(levels[:, None] == levels) * (each.T @ each) / len(each)
        return self._rescaled(total, X)

    def drawn_values(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """Each unseen level takes its effect from a draw of its own."""
        xp, (common, own), beyond = backend_of(X), self._deviations(X), self._beyond(X)
        values = common[xp.indices(rng.integers(len(common), size=count))]
        values = values + xp.asarray(rng.standard_normal((count, len(beyond)))) @ beyond
        rows = xp.indices(np.arange(len(X)))
        for levels, each in own:
            picks = rng.integers(len(each), size=(count, levels.max() + 1))[:, levels]
            values = values + each[xp.indices(picks), rows]
        return values

    def by_draw(self) -> list[list[FittedModel]]:
        if self.bins.grouped:
            raise ValueError(
                "A model keeps no effect of its groups, so it cannot give their rows' likelihood. "
                "Make the group a column of categories, or cross-validate with GroupKFold."
            )
        each: list[FittedModel] = [
            replace(self, draws=tuple((own,) for own in draws), noises=(noise,), monotone=())
            for noise, *draws in zip(self.noises, *self.draws, strict=True)
        ]
        length = len(each) // self.chains
        return [each[start : start + length] for start in range(0, len(each), length)]

    def shifted(self, amount: float) -> Self:
        draws = list(self.draws)
        for number, (a, b) in enumerate(amount * self.likelihood.mean_shifts(self.noises)):
            draws[number] = tuple(draw.scaled(max(1 + b, 0.0), a) for draw in draws[number])
        return replace(self, draws=tuple(draws))

    def details(self) -> tuple[Details, ...]:
        return (self.shown,)

    def on(self, backend: Backend) -> Self:
        return self

    @cached_property
    def _directions(self) -> np.ndarray:
        return np.array(self.bins.directions(self.monotone))

    @cached_property
    def _averaged(self) -> list[DrawSet]:
        return self._without(self.bins.unordered)

    @cached_property
    def _ungrouped(self) -> list[DrawSet]:
        return self._without([len(self.slopes) - 1])

    def _without(self, axes: Sequence[int]) -> list[DrawSet]:
        """The stacks in which unseen levels of these axes have no effect."""
        sizes = self.bins.counts[:, 1]
        return [DrawSet([d.averaged(sizes, axes) for d in each], self.bins) for each in self.draws]

    def _deviations(self, X: Array) -> tuple[Array, list[tuple[np.ndarray, Array]]]:
        """The function's (draws, n) deviations at average levels, and what unseen ones add to it.

        That is for each axis but the groups', and comes with the rows' levels as in `Bins.unseen`.
        """

        def deviations(stacks: list[DrawSet]) -> Array:
            f = backend_of(X).moveaxis(self._values(X, stacks)[0], 2, 0)
            has_noise = has_noise_functions(self.likelihood)
            f = f[::2].sum(0) if has_noise else self.likelihood.link_value(f)
            return f - f.mean(0)

        unseen = self.bins.unseen(to_numpy(X))
        common, own = deviations(self._averaged if unseen else self.stacks), []
        for axis, levels in unseen.items():
            if self.bins.parts[axis] != "group":
                others = [other for other in unseen if other != axis]
                own.append((levels, deviations(self._without(others)) - common))
        return common, own

    @cached_property
    def _bases(self) -> list[tuple[int, RangeBasis]]:
        return axis_bases(self.bins)

    def _function(self, stacks: Sequence[DrawSet], scores: np.ndarray, output: int) -> Function:
        """The mean of these draws, given the (2, axes) scores of its slopes beyond the range."""
        if self.own_sums > 1:
            return partial(_combined, self.likelihood, stacks, self._bases, self.slopes * scores)
        beyond = (extrapolation(self._bases, self.slopes * scores),) if scores.any() else ()
        sums = (mean_trains(stack, self._bases, output) for stack in stacks[::2])  # f and m
        return Expansion(0.0, (*sums, *beyond))

    def _beyond(self, X: Array) -> Array:
        """(2·axes, n): distance × slope, along the axes whose slope may have either sign."""
        slopes = backend_of(X).asarray(self.slopes * (self._directions == 0))
        return _sides(slopes[:, None] * self.bins.distances(X))

    def _values(self, X: Array, stacks: list[DrawSet] | None = None) -> tuple[Array, Array]:
        """The (draws, n, functions) values, and the (n, functions) variance beyond the range."""
        xp = backend_of(X)
        values = evaluated(stacks or self.stacks, self._bases, X)
        if self.centres_unseen and not stacks and self.bins.unseen(to_numpy(X)):
            values = values + (evaluated(self._averaged, self._bases, X) - values).mean(0)
        values = xp.moveaxis(values, 1, 2)
        count, width = len(values), values.shape[2]
        extrapolated = xp.asarray(1.0 * (np.arange(width) < self.own_sums * self.outputs))
        if self.monotone:  # each draw goes on at its own half-normal slope
            rise = xp.asarray(self.slopes * self._directions) @ self.bins.distances(X)
            scores = xp.asarray(special.ndtri(1 - (np.arange(count) + 0.5) / (2 * count)))
            values = values + scores[:, None, None] * rise[:, None] * extrapolated
        return values, (self._beyond(X) ** 2).sum(0)[:, None] * extrapolated

    def _forecast(self, X: Array, exposure: Array = None) -> Forecast:
        values, beyond = self._values(X)
        forecast = self._given(values, beyond, X, exposure)
        if self.bins.grouped and not self.classes:  # a new row's own group is noise
            own = self._given(self._values(X, self._ungrouped)[0], beyond, X, exposure).function
            forecast = replace(forecast, function=with_mean(own, forecast.function.mean()))
        if not self.monotone or self.classes:
            return forecast
        # Under a warp, a bound or a link, the mean also follows the spread, which obeys no order.
        # So the prediction has the spread of the row with its monotone columns at their middles.
        xp, middle = backend_of(X), X + 0.0
        for axis in np.flatnonzero(self._directions).tolist():
            knots = self.bins.knots_of(axis)
            middle[:, int(self.bins.columns[axis])] = float(knots[len(knots) // 2])
        others = self._values(middle)[0]
        shift = values.mean(0) - others.mean(0)
        if has_noise_functions(self.likelihood):  # f takes the change of the noise's mean too
            shift = shift[:, ::2].sum(1)[:, None] * xp.asarray(np.arange(shift.shape[1]) == 0)
        steady = self._given(others + shift, beyond, middle, exposure)
        return replace(forecast, prediction=steady.prediction, predicted=steady.target)

    def _given(self, values: Array, beyond: Array, X: Array, exposure: Array) -> Forecast:
        xp, features = backend_of(X), (Modes(self.bins), AxisFeatures(self.bins, X))
        if values.shape[2] == 1:
            values, beyond = values[..., 0], beyond[:, 0]
        f = Mixture(xp.ones(len(values)) / len(values), values, beyond[None] + _MIN_VARIANCE)
        if self.classes:
            return NewRows(f, self.noises, *features, "class").forecast(self.likelihood)
        if not has_noise_functions(self.likelihood):
            f = Mixture.normal(f.mean(), f.var())
        rows = NewRows(f, self.noises, *features)
        return rows.forecast(self.likelihood, exposure)


def _combined(
    likelihood: Likelihood,
    stacks: Sequence[DrawSet],
    bases: list[tuple[int, RangeBasis]],
    slopes: np.ndarray,
    X: Array,
) -> Array:
    beyond = backend_of(X).asarray(slopes.ravel()) @ _sides(stacks[0].bins.distances(X))
    return likelihood.link_value(evaluated(stacks, bases, X).mean(0) + beyond)


def _sides(distances: Array) -> Array:
    xp = backend_of(distances)
    return xp.concatenate([xp.clip(distances, 0.0, None), xp.clip(-distances, 0.0, None)])
