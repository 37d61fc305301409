"""The prediction methods of every regressor."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from tnframe.backend import Array, backend_of
from tnframe.backend.threads import thread_count
from tnframe.distributions import Mixture
from tnframe.engine.pieces import extremes, is_dask, transformed
from tnframe.estimators.base import Targets, TensorEstimator, check_level
from tnframe.estimators.rowwise import rowwise
from tnframe.likelihoods.base import mean_variance

MAX_COVARIANCE_ROWS = 10_000
# Variances are kept in raw units, so the targets' squares must fit a float.
_MAX_TARGET = 1e120


class Regression(MultiOutputMixin, RegressorMixin, TensorEstimator):
    """Predictions in raw units. With several outputs, they lie along the axis after the rows."""

    target_type = "number"

    def _read_targets(
        self, y: Any, weight: Any, earlier: Targets | None
    ) -> tuple[Targets, list[Any]]:
        options = {"ensure_2d": False, "dtype": np.float64, "input_name": "y"}
        y = transformed(partial(check_array, estimator=type(self).__name__, **options), y)
        largest = abs(extremes(y)).max()
        if largest and not 1 / _MAX_TARGET < largest < _MAX_TARGET:
            raise ValueError("The targets' magnitude must lie between 1e-120 and 1e120: rescale y.")
        if y.ndim == 1:
            return Targets(flat=True), [y]
        columns = [transformed(itemgetter((..., output)), y) for output in range(y.shape[1])]
        return Targets(flat=False), columns

    def predict(
        self, X: Any, return_std: bool = False, return_cov: bool = False, *, noise: bool = True
    ) -> Any:
        """The mean at each row, and on request its standard deviation or covariance.

        These describe a new observation. With ``noise=False`` they describe the function itself.
        The covariance is (n, n), or (n, n, outputs).
        """
        if return_std and return_cov:
            raise ValueError("Ask for return_std or for return_cov, not both.")
        if not return_cov:
            return self._moments(X, return_std, noise)
        if is_dask(X):
            raise ValueError("return_cov relates every row to every other: pass X.compute().")
        inputs, threads = self._inputs(X), thread_count(self.n_jobs)
        if len(inputs) > MAX_COVARIANCE_ROWS:
            raise ValueError(
                f"return_cov takes at most {MAX_COVARIANCE_ROWS:,} rows; got {len(inputs):,}. "
                "Use return_std or sample_functions."
            )
        forecasts = [model.forecast(inputs, threads) for model in self.fit_.models]
        covariances = [
            model.covariance(inputs) + backend_of(inputs).diag(noise * forecast.noise.var())
            for model, forecast in zip(self.fit_.models, forecasts, strict=True)
        ]
        return self._outputs([each.mean for each in forecasts], X), self._outputs(covariances, X)

    @rowwise
    def _moments(self, X: Any, with_std: bool, noise: bool) -> Any:
        inputs, threads = self._inputs(X), thread_count(self.n_jobs)
        if not with_std:
            return self._outputs([model.mean(inputs, threads) for model in self.fit_.models], X)
        forecasts = [model.forecast(inputs, threads) for model in self.fit_.models]
        stds = [forecast.distribution(noise).std() for forecast in forecasts]
        return self._outputs([each.mean for each in forecasts], X), self._outputs(stds, X)

    @rowwise
    def predict_interval(self, X: Any, level: float = 0.95, *, noise: bool = True) -> Array:
        """The central interval that holds a new observation with probability `level`.

        With ``noise=False`` it is the confidence interval of the function. The shape is (n, 2),
        or (n, outputs, 2).
        """
        check_level(level)
        inputs, threads = self._inputs(X), thread_count(self.n_jobs)
        ends = [model.interval(inputs, level, noise, threads) for model in self.fit_.models]
        sides = [self._outputs(side, X) for side in zip(*ends, strict=True)]
        return backend_of(sides[0]).stack(sides, -1)

    @rowwise
    def predict_distribution(self, X: Any, *, noise: bool = True) -> Mixture:
        """Each row's distribution, with SciPy's `mean`, `std`, `logpdf`, `cdf`, `ppf` and `rvs`."""
        inputs, threads = self._inputs(X), thread_count(self.n_jobs)
        each = [model.forecast(inputs, threads).distribution(noise) for model in self.fit_.models]
        means = self._stacked([mixture.means for mixture in each])
        variances = self._stacked([mixture.variances for mixture in each])
        return Mixture(each[0].weights, means, variances).on(self._output_backend(X).accurate)

    def sample_functions(self, count: int = 1, random_state: Any = None) -> list["DrawnFunction"]:
        """Fixed functions from the posterior, each callable on any rows.

        Every call gives new ones, unless `random_state` is given.
        """
        check_is_fitted(self)
        if not isinstance(count, int | np.integer) or count < 1:
            raise ValueError(f"count must be a positive integer; got {count!r}.")
        rng, frozen = np.random.default_rng(random_state), copy.copy(self)
        return [
            DrawnFunction(frozen, tuple(model.draw(rng) for model in self.fit_.models))
            for _ in range(count)
        ]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the mean."""
        return self._score(r2_score, X, y, sample_weight)

    @property
    def noise_variance_(self) -> float | list[float]:
        """The likelihood's overall variance in the target's units, or one per output."""
        models = [model.lead for model in self.fit_.models]
        return self._per_model([m.scale**2 * mean_variance(m.predictor.noises) for m in models])

    def _stacked(self, values: Sequence[Array]) -> Array:
        return values[0] if self.fit_.targets.flat else backend_of(values[0]).stack(values, -1)

    def _outputs(self, values: Sequence[Array], X: Any) -> Array:
        return self._output_backend(X).asarray(self._stacked(values))


@dataclass(frozen=True, eq=False)
class DrawnFunction:
    """One function from a regressor's posterior. Call it on rows, as you would `predict`."""

    _regressor: Regression
    _draws: tuple[Callable[[Array], Array], ...]

    @rowwise
    def __call__(self, X: Any) -> Array:
        inputs = self._regressor._inputs(X)
        return self._regressor._outputs([draw(inputs) for draw in self._draws], X)
