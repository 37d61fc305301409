"""The contract of a likelihood."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.distributions import Classes, Distribution, Exp, Forecast, Mixture, Transform
from tnframe.distributions.differenced import Differenced
from tnframe.features import Column, Mode
from tnframe.likelihoods.random import RowRandom
from tnframe.part import Part
from tnframe.records import record
from tnframe.tables.facts import Domain
from tnframe.tables.targets import Targets

_MAX_LOG_MEAN = 200.0


@record("noise")
@dataclass(frozen=True, eq=False)
class Noise:
    """A likelihood's own parameters.

    Parameters
    ----------
    variance : float
        The overall one. Weights of rows are in units of 1 / variance, so it alone scales the noise.
    coefficients : array, optional
        Any others.
    overdispersion : float, default 1
        How many times more the rows scatter than the likelihood says. A sampler's steps count each
        row as that much less evidence, as a quasi-likelihood does.
    coarse : bool, default False
        Whether counts and amounts are forecast by the coarser rule of files before version 3.
    """

    variance: float
    coefficients: Array = None
    overdispersion: float = 1.0
    coarse: bool = False


@dataclass(frozen=True, eq=False)
class Observations:
    """A block of rows.

    Parameters
    ----------
    y, f, sample_weight : array of shape (n,)
        Scaled targets, function values and weights. For a likelihood of K functions, `f` is (K, n).
    modes : sequence of Mode
    bases : sequence of array
        The features of the modes.
    random : RowRandom, optional
        None unless the solver samples.
    function : int, default 0
        Which of the K functions is being updated.
    facts : mapping of arrays of shape (n,)
        Those of "exposure", "censored" and "noise_std" that `fit` was given. The logarithm of the
        exposure is already in `f`, or in its first function.
    latent : optional
        What `Likelihood.latent` drew last, in a sampler that keeps that.
    """

    y: Array
    f: Array
    sample_weight: Array
    modes: Sequence[Mode]
    bases: Sequence[Array]
    random: RowRandom | None = None
    function: int = 0
    facts: Mapping[str, Array] = field(default_factory=dict)
    latent: Any = None


@dataclass(frozen=True, eq=False)
class NewRows:
    """Rows to predict, as a likelihood sees them.

    Parameters
    ----------
    f : Mixture
        The posterior of the function, of shape (n,), or (n, K) for K functions. It is a normal
        distribution, or has one component for each draw. `quadrature` gives points to average over.
    noises : sequence of Noise
        One estimate, or many draws, of the likelihood's parameters.
    modes, bases
        As in `Observations`.
    target_type : {"number", "class"}, default "number"
    sampled : bool, default True
        Whether `f` comes from a sampler, and not from an approximation around one estimate.
    """

    f: Mixture
    noises: Sequence[Noise]
    modes: Sequence[Mode]
    bases: Sequence[Array]
    target_type: str = "number"
    sampled: bool = True

    def distribution(self, likelihood: "Likelihood") -> Distribution:
        """The likelihood's own, on f's backend, and with f's gradient even if it uses SciPy."""
        xp = backend_of(self.f.means)
        own = likelihood.predictive_distribution(self).on(xp)
        if not getattr(self.f.means, "requires_grad", False) or own.mean().requires_grad:
            return own
        if self.f.means.ndim > 2:
            raise ValueError(f"The forecasts of {type(likelihood).__name__} have no gradient.")

        def given(mean: Array, variance: Array) -> Distribution:
            normal = replace(self, f=Mixture.normal(mean, variance))
            return likelihood.predictive_distribution(normal).on(xp)

        return Differenced(own, given, self.f.mean(), self.f.var())

    def forecast(self, likelihood: "Likelihood", exposure: Array = None) -> Forecast:
        """The forecast of these rows, each at its `exposure` if there is one."""
        f, xp, several = self.f, backend_of(self.f.means), self.f.means.ndim == 3
        if self.target_type == "class":
            normal = Mixture.normal(f.mean(), f.var())
            return Forecast(normal.mean(), normal, likelihood.predictive_distribution(self).on(xp))
        if link := likelihood.mean_link(self.noises):
            f = replace(f, variances=xp.clip(f.variances, None, link.max_variance))
        if likelihood.takes("exposure"):
            f = likelihood.exposed(f, xp.ones(f.means.shape[1]) if exposure is None else exposure)
        function: Distribution
        if several:
            function = likelihood.link_distribution(f)
        else:
            function = f.plus_normal(likelihood.noise_mean(self.noises), 0.0)
        function = function.transformed(link) if link else function
        target = replace(self, f=f).distribution(likelihood)
        # A chance cannot follow the noise's mean below zero, and the prediction follows the chance.
        return Forecast((target if several and not link else function).mean(), function, target)


@dataclass(frozen=True, eq=False)
class Working:
    """The least-squares problem that stands in for the likelihood: (n,) targets and weights."""

    target: Array
    weight: Array


@dataclass(frozen=True, eq=False)
class RowSums:
    """The training rows, as a likelihood's update sees them.

    Parameters
    ----------
    total : callable
        ``total(function)`` calls the function on the `Observations` of every block, and adds up, in
        float64, the tuples of arrays that it returns.
    modes : sequence of Mode
    """

    total: Callable[[Callable[[Observations], tuple[Array, ...]]], tuple[Array, ...]]
    modes: Sequence[Mode]

    def of(self, change: Callable[[Observations], Observations]) -> Self:
        """The same sums, over changed rows."""
        return replace(self, total=lambda function: self.total(lambda rows: function(change(rows))))


@dataclass(frozen=True)
class Level:
    """Where a function lies before the rows are seen.

    Parameters
    ----------
    centre : float, default 0
    spread : float, default 1
        About how far it strays from there.
    """

    centre: float = 0.0
    spread: float = 1.0


class Likelihood(Part):
    """p(y | f, x): the target's link, its noise and its predictive distribution.

    To a solver, a likelihood only changes each row's target and weight. By default y is f plus
    noise, or for classes the sign of that. Any other sets `inverse_link`, and overrides
    `predictive_distribution`.
    """

    kind = "likelihood"
    target_types: ClassVar[tuple[str, ...]] = ("number",)
    """Which of "number" and "class" it models. Two classes arrive as ±1."""
    inverse_link: ClassVar[Transform | None] = None
    """From f to the mean of y, such as `Exp()`. With one, the targets are not standardised."""

    domain: ClassVar[Domain | None] = None
    """The numbers that y may be, if not all."""
    facts: ClassVar[tuple[str, ...]] = ()
    """Which `Observations.facts` it reads. The link `Exp()` also lets it take an exposure."""

    majorizes: ClassVar[bool] = False
    """Whether the working squares bound −log p from above, so that no step needs damping."""
    joins_classes: ClassVar[bool] = False
    """Whether one model takes more than two classes. y then holds their positions."""
    shares_terms: ClassVar[bool] = False
    """Whether its functions are alike, and move at once: `working` is then (K, n)."""

    def count_functions(self, classes: int) -> int:
        """How many values of f a row has, given the number of classes, or 0 for numbers."""
        return 1

    def takes(self, fact: str) -> bool:
        """Whether it can use this keyword of `fit`."""
        return fact in self.facts or (fact == "exposure" and isinstance(self.inverse_link, Exp))

    def prepare(self, target: Column, targets: Targets, exposure: float) -> None:
        """Learn from the raw targets and the mean exposure, in attributes that end in "_"."""

    def exposed(self, f: Mixture, exposure: Array) -> Mixture:
        """`NewRows.f` at these exposures: by default, their logarithm joins the first."""
        xp, several = backend_of(exposure), f.means.ndim == 3
        first = xp.constant(np.eye(f.means.shape[2])[0]) if several else None
        return f.plus_normal(
            xp.log(exposure)[:, None] * first if several else xp.log(exposure), 0.0
        )

    def continues(self, earlier: "Likelihood") -> bool:
        """Whether a warm start can take over an earlier likelihood's parameters and functions."""
        return type(earlier) is type(self)

    def prior_levels(self, target: Column) -> list[Level]:
        """One for each function of a numeric target, or one for all."""
        if not self.inverse_link:
            return [Level()]
        # Half an event stands in for none at all.
        mean = target.mean or 0.5 / target.weights.sum()
        return [Level(float(self.inverse_link.inverse(np.array(mean))))]

    def mean_link(self, noises: Sequence[Noise]) -> Transform | None:
        """From `link_value` to the mean of a numeric y, if these differ."""
        return self.inverse_link

    @property
    def is_additive(self) -> bool:
        """Whether f is in the units of y, which a learner may therefore shift and scale."""
        return self.mean_link([self.start()]) is None

    @property
    def predicts_mean(self) -> bool:
        """Whether predictions should add up to the targets' total: by default, under a link."""
        return not self.is_additive

    def noise_mean(self, noises: Sequence[Noise]) -> float:
        """What additive noise adds to the mean of y. Predictions and drawn functions include it."""
        return 0.0

    def mean_shifts(self, noises: Sequence[Noise]) -> np.ndarray:
        """(a, b) for each of the first functions: to raise the mean, it moves along a + b·f."""
        return np.array([[1.0, 0.0]])

    def link_value(self, f: Array) -> Array:
        """What a drawn function of a numeric target gives, from the (K, n) values of several."""
        return f[0]

    def link_distribution(self, f: Mixture) -> Mixture:
        """That of `link_value`, from that of the (n, K) functions."""
        return Mixture.normal(f.mean()[:, 0], f.var()[:, 0])

    @property
    def learns_variance(self) -> bool:
        """Whether `Noise.variance` is estimated, so that others may temper or correct it."""
        return True

    def scaling(self, target: Column) -> tuple[float, float]:
        """The shift and scale that standardise a numeric target."""
        return target.mean, target.std or abs(target.mean) or 1.0

    def start(self) -> Noise:
        """The parameters to begin with."""
        return Noise(1.0)

    @abstractmethod
    def log_density(self, rows: Observations, noise: Noise) -> Array:
        """log p(y | f) in each row."""

    def deviance(self, rows: Observations, noise: Noise) -> Array:
        """Twice the log density lost against a perfect fit: (y − f)² / σ² for normal noise."""
        f = self.inverse_link.inverse(rows.y) if self.inverse_link else rows.y
        perfect = self.log_density(replace(rows, f=backend_of(rows.f).asarray(f)), noise)
        return 2 * (perfect - self.log_density(rows, noise))

    @abstractmethod
    def working(self, rows: Observations, noise: Noise) -> Working:
        """Each row's target and weight: a draw if `rows.random` is set, or else an expectation.

        The expectation must satisfy weight·(target − f) / variance = ∂ log p / ∂f.
        """

    def latent(self, rows: Observations, noise: Noise) -> Any:
        """A draw of each row's hidden variables, if its other methods can share one."""
        return None

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        """variance × E[(∂ log p / ∂f)²] in each row."""
        return backend_of(rows.f).ones(len(rows.f))

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        """The next parameters, if any, given f: a draw with an `rng`, or else a better estimate."""
        return noise

    def predictive(
        self, draws: Sequence[Noise], modes: Sequence[Mode], bases: Sequence[Array]
    ) -> Mixture:
        """The additive noise y − f at new rows, given one or more draws of the parameters."""
        xp = backend_of(bases[0])
        return Mixture.normal(xp.zeros(1), xp.full((1,), mean_variance(draws)))

    def predictive_distribution(self, rows: NewRows) -> Distribution:
        """The distribution of a new observation at each row. For classes it is a `Classes`."""
        if self.inverse_link:
            name = type(self).__name__
            raise ValueError(f"{name} has a link, so it must define predictive_distribution.")
        if rows.target_type == "number":
            return self._additive(rows)
        mean, variance, noise = rows.f.mean(), rows.f.var(), self._noise(rows)
        counted, noise_variance = variance, noise.var()
        if not rows.sampled and "number" not in self.target_types:
            # Where classes separate, the likelihood is flat on the side away from the boundary. A
            # normal at its mode puts that variance on both sides, which would drag every
            # probability to one half. So it counts in full only while small against the noise.
            counted = variance * noise_variance / (variance + noise_variance)
        return Classes(mean, (counted + noise_variance) ** 0.5, variance)

    def _noise(self, rows: NewRows) -> Mixture:
        return self.predictive(rows.noises, rows.modes, rows.bases).on(backend_of(rows.f.means))

    def _additive(self, rows: NewRows) -> Mixture:
        noise, mean, variance = self._noise(rows), rows.f.mean(), rows.f.var()
        weights, zeros = noise.weights / noise.weights.sum(), 0 * noise.weights[:, None]
        return Mixture(weights, noise.means + zeros + mean, noise.variances + zeros + variance)


def mean_of(rows: Observations) -> Array:
    """exp(f) in float64, held where its square is neither zero nor infinite."""
    xp = backend_of(rows.f).accurate
    return xp.exp(xp.clip(xp.asarray(rows.f), -_MAX_LOG_MEAN, _MAX_LOG_MEAN))


def mean_variance(draws: Sequence[Noise]) -> float:
    """The overall variance, averaged over draws."""
    return sum(noise.variance for noise in draws) / len(draws)


def next_variance(squares: Array, count: Array, rng: np.random.Generator | None) -> float:
    """The noise variance, estimated as squares / count.

    Parameters
    ----------
    squares, count : float
        The weighted sum of squared residuals, and the sum of the weights.
    rng : Generator or None
        With one, it is drawn from its posterior under a vague inverse-gamma prior.
    """
    if rng is None:
        return max(float(squares / count), 1e-24)
    # With far less than one row of weight, a gamma draw could round to zero.
    return (1e-8 + float(squares) / 2) / rng.gamma(max(float(count) / 2, 1.0))
