"""Models that forecast through a likelihood, and so perhaps at each row's own exposure."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tnframe.backend import Array, backend_of
from tnframe.calculus import Expansion, Function
from tnframe.distributions import Forecast
from tnframe.likelihoods import Likelihood
from tnframe.models.base import Continuation, FittedModel
from tnframe.models.batches import in_batches
from tnframe.models.wrappers import Wrapper


class LikelihoodModel(FittedModel):
    """A posterior of the function, seen through a `likelihood`."""

    likelihood: Likelihood
    has_own_intervals = False

    @abstractmethod
    def _forecast(self, X: Array, exposure: Array = None) -> Forecast: ...

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        return Forecast.join(in_batches(self._forecast, X, threads))

    def exposed(self) -> FittedModel:
        return Exposed(self, self._forecast)

    def continuation(self) -> Continuation:
        return Continuation(self, self.likelihood)


@dataclass(frozen=True, eq=False)
class Exposed(Wrapper):
    """Reads the exposure from a last column. `forecast_at(X, exposure)` forecasts one batch."""

    forecast_at: Callable[[Array, Array], Forecast]

    def inputs(self, X: Array) -> Array:
        return X[:, :-1]

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        each = in_batches(lambda rows: self.forecast_at(rows[:, :-1], rows[:, -1]), X, threads)
        return Forecast.join(each)

    predict, interval = FittedModel.predict, FittedModel.interval

    def outer(self, function: Expansion) -> Function:
        return partial(_with_offset, function)

    def covariance(self, X: Array) -> Array:
        return self._rescaled(super().covariance(X), X)


def _with_offset(function: Function, X: Array) -> Array:
    return function(X[:, :-1]) + backend_of(X).log(X[:, -1])
