"""The prediction methods of every regressor."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from tnframe.backend import Array, backend_of
from tnframe.backend.threads import thread_count
from tnframe.distributions import Distribution
from tnframe.estimators.base import TensorEstimator
from tnframe.models.fit import fit_of
from tnframe.models.rowwise import rowwise
from tnframe.part import check_level, check_positive
from tnframe.tables.inputs import on_host
from tnframe.tables.pieces import is_dask

MAX_COVARIANCE_ROWS = 10_000


class Regression(MultiOutputMixin, RegressorMixin, TensorEstimator):
    """Predictions in raw units. With several outputs, they lie along the axis after the rows."""

    target_type = "number"
    noise_variance_: float | list[float]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        exposure: Any = None,
        censored: Any = None,
        noise_std: Any = None,
        gradients: Any = None,
        functionals: Any = None,
    ) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X : array, sparse matrix, pandas or polars frame, or torch tensor of shape (n, columns)
            In raw units. NaN marks a missing value. A frame may also hold text, booleans and times.
            `TensorRegressor` leaves the rows of a memory-mapped array in its file, and those of a
            Dask array or frame on the active client's workers.
        y : array of shape (n,) or (n, outputs)
        sample_weight : array of shape (n,), optional
            Copies of the row, or its relative importance: see the setting `weighting`.
        groups : array of shape (n,), optional
            Labels of rows that belong together, such as one person's. Held-out rows keep them
            whole, and a sparse model gives each a random effect, which a new row does not have.
        exposure : array of shape (n,), optional
            What a row's mean is proportional to, such as its years insured. It needs a log link.
        censored : array of shape (n,), optional
            True or 1 where the real value is larger than y, and −1 where it is smaller. It needs
            a likelihood that takes it, such as "censored" or "warped_t".
        noise_std : array of shape (n,), optional
            The known standard error of each y. It needs the likelihood "gaussian", which learns
            what scatter there is besides.
        gradients : array or frame of shape (n, columns), optional
            The derivative of y by each column, per raw unit, and NaN where it is unknown.
        functionals : list of (Functional, values), optional
            Further rows that observe derivatives, integrals or their sums. Each pair, like each
            column's gradients, has its own noise. Both need `TensorRegressor` and normal noise.
        """
        given = {"exposure": exposure, "censored": censored, "noise_std": noise_std}
        facts = {name: values for name, values in given.items() if values is not None}
        return self._fit_table(X, y, sample_weight, groups, facts, gradients, functionals)

    def predict(
        self,
        X: Any,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        noise: bool = True,
        exposure: Any = None,
    ) -> Any:
        """The mean at each row, and on request its standard deviation or covariance.

        Parameters
        ----------
        X : table of shape (n, columns)
        return_std, return_cov : bool, default False
            At most one of them. The covariance takes up to 10,000 rows.
        noise : bool, default True
            Whether they describe a new observation, and not the function itself.
        exposure : float or array of shape (n,), optional
            For a model that was fitted with one: by default 1.

        Returns
        -------
        mean : array of shape (n,) or (n, outputs)
        std : array of that shape, if asked for
        covariance : array of shape (n, n) or (n, n, outputs), if asked for
        """
        if return_std and return_cov:
            raise ValueError("Ask for return_std or for return_cov, not both.")
        if return_cov:
            return self._mean_and_covariance(X, noise, exposure)
        if return_std:
            return self._mean_and_std(X, noise, exposure=exposure)
        return self._mean(X, exposure=exposure)

    @rowwise
    def predict_interval(
        self, X: Any, level: float = 0.95, *, noise: bool = True, exposure: Any = None
    ) -> Array:
        """The central interval that holds a new observation with probability `level`.

        Parameters
        ----------
        X : table of shape (n, columns)
        level : float, default 0.95
        noise : bool, default True
            If False, it is the confidence interval of the function.
        exposure : float or array of shape (n,), optional
            For a model that was fitted with one: by default 1.

        Returns
        -------
        array of shape (n, 2) or (n, outputs, 2)
        """
        check_level(level)
        fit_of(self).require_uncertainty()
        model, inputs = self._at(X, exposure)
        ends = model.interval(inputs, level, noise, thread_count(self.n_jobs))
        return self.fit_.backend_for(X).asarray(backend_of(ends[0]).stack(ends, -1))

    @rowwise
    def predict_distribution(
        self, X: Any, *, noise: bool = True, exposure: Any = None
    ) -> Distribution:
        """Each row's distribution, with SciPy's `mean`, `std`, `logpdf`, `cdf`, `ppf` and `rvs`.

        Parameters
        ----------
        X : table of shape (n, columns)
        noise : bool, default True
            Whether it is that of a new observation, and not of the function.
        exposure : float or array of shape (n,), optional
            For a model that was fitted with one: by default 1.

        Returns
        -------
        Distribution
            Its `rvs` draws each row by itself. `sample_y` draws the rows together.
        """
        fit_of(self).require_uncertainty()
        return self._forecast(X, exposure).distribution(noise).on(self.fit_.backend_for(X).accurate)

    def sample_y(
        self, X: Any, n_samples: int = 1, random_state: Any = None, *, exposure: Any = None
    ) -> Array:
        """New observations at all rows together, as a total or a maximum over the rows needs.

        Each sample shares one function from the posterior, so its rows err together, and each row
        has the distribution of `predict_distribution`.

        Parameters
        ----------
        X : table of shape (n, columns)
        n_samples : int, default 1
        random_state : int or Generator, optional
        exposure : float or array of shape (n,), optional
            For a model that was fitted with one: by default 1.

        Returns
        -------
        array of shape (n, n_samples) or (n, outputs, n_samples)
        """
        check_positive(n_samples=n_samples)
        fit_of(self).require_uncertainty()
        model, inputs = self._at(on_host(X), exposure)
        samples = model.sample(inputs, n_samples, np.random.default_rng(random_state))
        return self.fit_.backend_for(X).asarray(backend_of(samples).moveaxis(samples, 0, -1))

    def to_botorch(self) -> Any:
        """The fitted model for Bayesian optimisation. It needs the ``botorch`` extra.

        Returns
        -------
        botorch.models.model.Model
            Its posterior is normal, with this model's mean and covariance. It takes (..., q,
            columns) numbers, as `TensorFunction.to_torch` does, and is differentiable in them.
        """
        fit_of(self).require_uncertainty()
        from tnframe.functions.botorch import BoTorchModel

        return BoTorchModel(self.fit_)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """R² of the mean. The arguments are as in `fit`."""
        if exposure is None and "exposure" in fit_of(self).facts:
            warnings.warn(
                "The model was fitted with an exposure, and is scored as if each row's were 1. "
                "Pass it, or in scikit-learn route it with set_score_request(exposure=True).",
                stacklevel=2,
            )
        if is_dask(exposure):
            X, exposure = on_host(X), on_host(exposure)
        return self._score(r2_score, X, y, sample_weight, exposure=exposure)

    @rowwise
    def _mean(self, X: Any, *, exposure: Any) -> Array:
        model, inputs = self._at(X, exposure)
        mean = model.predict(inputs, thread_count(self.n_jobs))
        return self.fit_.backend_for(X).asarray(mean)

    @rowwise
    def _mean_and_std(self, X: Any, noise: bool, *, exposure: Any) -> tuple[Array, Array]:
        fit_of(self).require_uncertainty()
        forecast, xp = self._forecast(X, exposure), self.fit_.backend_for(X)
        return xp.asarray(forecast.prediction), xp.asarray(forecast.distribution(noise).std())

    def _mean_and_covariance(self, X: Any, noise: bool, exposure: Any) -> tuple[Array, Array]:
        if is_dask(X):
            raise ValueError("return_cov relates every row to every other: pass X.compute().")
        (model, inputs), xp = self._at(X, exposure), self.fit_.backend_for(X)
        if len(inputs) > MAX_COVARIANCE_ROWS:
            raise ValueError(
                f"return_cov takes at most {MAX_COVARIANCE_ROWS:,} rows; got {len(inputs):,}. "
                "Use return_std or sample_functions."
            )
        fit_of(self).require_uncertainty()
        forecast = model.forecast(inputs, thread_count(self.n_jobs))
        covariance, own = model.covariance(inputs), np.arange(len(inputs))
        covariance[own, own] += noise * forecast.noise_variance()
        return xp.asarray(forecast.prediction), xp.asarray(covariance)
