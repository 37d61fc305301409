"""The contract of a fitted model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import special, stats

from tnframe.backend import Array, Backend, backend_of, to_numpy
from tnframe.calculus import Expansion, Function
from tnframe.calculus.expansion import Composed
from tnframe.decompositions import Network
from tnframe.distributions import Forecast, Transform
from tnframe.features import Encoder
from tnframe.likelihoods import Likelihood
from tnframe.models.scale import TargetScale
from tnframe.records import moved, record

_COVARIANCE_DRAWS = 400
_MEAN_DRAWS = 64
_MAX_SCORE = 8.0  # beyond it, a normal probability rounds to 1


@record("details")
@dataclass(frozen=True, eq=False)
class Details:
    """What a fit can show besides its forecasts. A model leaves out what it does not have.

    Parameters
    ----------
    network : Network, optional
        The final network, or a sampler's last draw.
    encoder : Encoder, optional
        The feature maps that the network reads.
    history : array of shape (chains, sweeps), optional
        The training loss or the objective.
    traces : array of shape (chains, draws, rows), optional
        A sampler's function at a few rows.
    noise_variance : float, optional
    leaderboard : tuple of dict, optional
        One row of plain values for each candidate that a search tried.
    skill : float, optional
        The share of a constant's error that the model explains on new rows, as far as is known.
    likelihood, uncertainty : str, optional
        Their registered names.
    converged : bool, optional
    degrees_of_freedom : float, optional
        How many the fit has spent, where the function's variance understates that.
    coefficients : int, optional
        Their number, if the noise is estimated from the residuals that they leave.
    group_variance : array, optional
        Draws of the variance between groups, on the scale of the drawn functions.
    """

    network: Network | None = None
    encoder: Encoder | None = None
    history: Array = None
    traces: Array = None
    noise_variance: float | None = None
    leaderboard: tuple[dict[str, Any], ...] | None = None
    skill: float | None = None
    likelihood: str | None = None
    uncertainty: str | None = None
    converged: bool | None = None
    degrees_of_freedom: float | None = None
    coefficients: int | None = None
    group_variance: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Continuation:
    """What a warm start goes on from.

    The `model` is as its learner returned it, and `scale` leads from its target to the table's.
    """

    model: "FittedModel"
    likelihood: Likelihood | None = None
    scale: TargetScale | None = None


class FittedModel(ABC):
    """What was learnt from a table. Estimators, inspection, plots and files know no more of it.

    A subclass defines `forecast` and `draw`, and is a `tnframe.records.record` dataclass, so that
    it can be saved and moved. X is an (n, columns) float64 array of the table's numbers, on the
    backend that the model was last moved to, and answers are float64 arrays of that backend.
    """

    @property
    def outputs(self) -> int:
        """How many functions `draw` can give: one for each target, or class among more than two."""
        return 1

    @property
    def has_uncertainty(self) -> bool:
        """Whether the forecasts allow for what is unknown of the function."""
        return True

    @property
    def has_own_intervals(self) -> bool:
        """Whether `interval` may differ from that of the forecast's distributions."""
        return True

    @property
    def inverse_link(self) -> Transform | None:
        """From a drawn function to the target's units, or None if it is in these already."""
        return None

    def inverse_link_of(self, output: int) -> Transform | None:
        """That of one output, where outputs may differ."""
        return self.inverse_link

    @abstractmethod
    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        """The prediction and the predictive distributions at these rows."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, output: int = 0) -> Function:
        """One fixed function from the posterior, on the link's scale.

        Any callable will do. Its explanations are sampled, unless it comes from a network.
        """

    def mean_function(self, output: int = 0) -> Function:
        """The mean of `draw`: by default the forecast's, or under a link that of 64 draws."""
        if self.inverse_link is None:
            return partial(_forecast_mean, self, output)
        rng = np.random.default_rng(0)
        draws = [self.draw(rng, output) for _ in range(_MEAN_DRAWS)]
        return Expansion.total(draws, [1 / _MEAN_DRAWS] * _MEAN_DRAWS)

    def predict(self, X: Array, threads: int = 1) -> Array:
        """The forecast's prediction, which may be cheaper than the rest of it."""
        return self.forecast(X, threads).prediction

    def interval(
        self, X: Array, level: float, noise: bool, threads: int = 1
    ) -> tuple[Array, Array]:
        """The ends of the central interval, for observations or for the function."""
        return self.forecast(X, threads).distribution(noise).interval(level)

    def covariance(self, X: Array) -> Array:
        """The (n, n) covariance of the forecast's `function`. By default draws give its shape."""
        rng = np.random.default_rng(0)
        values = backend_of(X).stack([self.draw(rng)(X) for _ in range(_COVARIANCE_DRAWS)])
        values = values - values.mean(0)
        return self._rescaled(values.T @ values, X)

    def drawn_values(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """(count, n): draws of the function, on any scale on which it rises. Only ranks count."""
        return backend_of(X).stack([self.draw(rng)(X) for _ in range(count)])

    def sample(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """(count, n): observations whose rows depend on each other through a drawn function.

        The function's score and independent noise, in their shares of the variance, give each row
        a level of its predictive distribution: a Gaussian copula.
        """
        xp, forecast = backend_of(X), self.forecast(X)
        scores = xp.asarray(normal_scores(self, X, count, rng))
        noise = xp.asarray(rng.standard_normal(scores.shape))
        share = forecast.noise_variance() / forecast.target.var()
        mixed = (1 - share) ** 0.5 * scores + share**0.5 * noise
        return forecast.target.ppf(xp.ndtr(xp.clip(mixed, -_MAX_SCORE, _MAX_SCORE)))

    def by_draw(self) -> list[list["FittedModel"]]:
        """For each chain, a model for each of its draws, which knows its function and its noise."""
        raise ValueError(
            "This needs a sampler's draws, as the sparse estimators and solver='gibbs' keep them "
            "for one noisy target."
        )

    def shifted(self, amount: float) -> "FittedModel":
        """The same model with a higher function, so that totals can be balanced, or else itself."""
        return self

    def exposed(self) -> "FittedModel":
        """The same model of rows that have their exposure as one more column."""
        raise ValueError(f"{type(self).__name__} takes no exposure.")

    def continuation(self) -> Continuation:
        """What a warm start goes on from: by default this model."""
        return Continuation(self)

    def details(self) -> tuple[Details, ...]:
        """One for each output that was fitted by itself."""
        return (Details(),)

    def on(self, backend: Backend) -> Self:
        """The same model on another backend."""
        return moved(self, backend)

    def _rescaled(self, covariance: Array, X: Array) -> Array:
        """The covariance with the same correlations, and the deviations of the forecast at X."""
        own = covariance.diagonal() ** 0.5
        ratio = self.forecast(X).function.std() / (own + (own == 0))
        return ratio[:, None] * covariance * ratio


def normal_scores(model: FittedModel, X: Array, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, n): standard normal in each row, and ordered as the model's drawn values are."""
    values = to_numpy(model.drawn_values(X, max(count, _MEAN_DRAWS), rng))
    ranks = stats.rankdata(values, "ordinal", axis=0)[rng.permutation(len(values))[:count]]
    return special.ndtri((ranks - 0.5) / len(values))


def _forecast_mean(model: FittedModel, output: int, X: Array) -> Array:
    return model.forecast(X).function.mean().reshape(len(X), -1)[:, output]


def mean_in_target_units(model: FittedModel, output: int = 0) -> Function:
    """The mean of `draw_in_target_units`."""
    return model.predict if model.inverse_link else model.mean_function(output)


def draw_in_target_units(model: FittedModel, rng: np.random.Generator, output: int = 0) -> Function:
    """A drawn function, through the model's inverse link if it has one."""
    function, inverse_link = model.draw(rng, output), model.inverse_link
    return function if inverse_link is None else Composed(inverse_link, function)


def merged(*sources: Sequence[Details]) -> tuple[Details, ...]:
    """For each output, each detail from the first source that has it. A lone one serves all."""
    outputs = []
    for output in range(max(map(len, sources))):
        own = [vars(source[output % len(source)]) for source in reversed(sources)]
        outputs.append(Details(**{k: v for each in own for k, v in each.items() if v is not None}))
    return tuple(outputs)
