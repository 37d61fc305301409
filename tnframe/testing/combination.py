"""One part of each kind, fitted together to a tiny table."""

import warnings
from dataclasses import dataclass, field, replace
from itertools import permutations, product
from typing import Any, Self

import numpy as np
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from tnframe.decompositions import CP, MULTILINEAR, Decomposition
from tnframe.distributions import Forecast, Mixture
from tnframe.estimators import TensorClassifier, TensorRegressor
from tnframe.features import FeatureMap, Legendre
from tnframe.hookspecs import HOOKS
from tnframe.likelihoods import Gaussian, Likelihood, NewRows, Noise, ParametricLikelihood
from tnframe.registry import resolve
from tnframe.solvers import ALS, Solver
from tnframe.testing.expect import require
from tnframe.testing.problems import simple_function
from tnframe.uncertainty import Uncertainty, Unscented

GRID = np.array(list(product(np.linspace(0, 1, 4), repeat=3)))
"""Three columns of four levels, which a categorical map can learn from as well as any other."""


@dataclass(frozen=True)
class Combination:
    """The five parts of a network. Those not given are small, quick built-in ones."""

    decomposition: Decomposition = field(default_factory=lambda: CP(rank=2))
    features: FeatureMap = field(default_factory=lambda: Legendre(size=4))
    likelihood: Likelihood = field(default_factory=Gaussian)
    solver: Solver = field(default_factory=lambda: ALS(sweeps=16))
    uncertainty: Uncertainty = field(default_factory=Unscented)

    def with_settings(self, **settings: Any) -> Self:
        """The same parts, each with those of `settings` that it has."""
        parts = {kind: resolve(kind, getattr(self, kind)) for kind in HOOKS}
        for part in parts.values():
            part.set_params(**{name: settings[name] for name in settings.keys() & vars(part)})
        return type(self)(**parts)

    def fit(self, **options: Any) -> Any:
        """The estimator, with these `options`, fitted to two noisy copies of `GRID`.

        It is a classifier of the targets' signs if the likelihood models only classes. A likelihood
        that is not additive draws its own targets.
        """
        X = np.repeat(GRID, 2, axis=0)
        y = self._function(X) + 0.1 * np.random.default_rng(0).standard_normal(len(X))
        if not self.likelihood.is_additive:
            y = self._truth(X).target.rvs(random_state=0)
        estimator = TensorRegressor if self._regresses else TensorClassifier
        model = estimator(**vars(self), **{"n_jobs": 1, "random_state": 0, **options})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return model.fit(X, y if self._regresses else y > 0)

    def answers(self, model: Any, X: Any = GRID) -> tuple[Any, Any]:
        """The function's mean and standard deviation at X."""
        if self._regresses:
            return model.predict(X, return_std=True, noise=False)
        low, high = model.decision_interval(X, level=0.6827, latent=True).T
        return (low + high) / 2, (high - low) / 2

    def check_learns(self, **options: Any) -> Any:
        """Gives a fit that explains 80% of the function, or 90% of its clear signs, or raises."""
        model, truth = self.fit(**options), self._function(GRID)
        mean, std = self.answers(model)
        if self._regresses:
            score = model.score(GRID, self._linked(GRID))
            require(score > 0.8, f"R² is {score:.3f}")
            new = model.predict_distribution(GRID)
            # A grade can be certain to the last digit.
            std = np.r_[std, new.std() + new.discrete]
        else:
            score = np.mean((mean * truth)[abs(truth) > 0.3] > 0)
            require(score > 0.9, f"only {score:.0%} of the clear signs are right")
        require(np.all(np.isfinite(std) & (std > 0)), "a standard deviation is 0 or not finite")
        return model

    def check_backends_agree(self, **options: Any) -> None:
        """NumPy and torch give the same means and deviations after three sweeps."""
        short = self.with_settings(sweeps=3)
        on_numpy, on_torch = (
            short.answers(short.fit(backend=backend, **options)) for backend in ("numpy", "torch")
        )
        assert_allclose(on_torch, on_numpy, rtol=1e-5, atol=1e-6)

    def _function(self, X: np.ndarray) -> np.ndarray:
        """Tied cores may be unable to tell the columns apart, and get a symmetric one."""
        if MULTILINEAR in resolve("decomposition", self.decomposition).offers():
            return simple_function(X)
        return np.mean([simple_function(X[:, order]) for order in permutations(range(3))], 0)

    def _linked(self, X: np.ndarray) -> np.ndarray:
        return self._function(X) if self.likelihood.is_additive else self._truth(X).prediction

    def _truth(self, X: np.ndarray) -> Forecast:
        likelihood, f = self.likelihood, self._function(X)
        f, noise = 3 + f / 2 if likelihood.inverse_link else f, likelihood.start()
        if isinstance(likelihood, ParametricLikelihood):
            return _clear_signal(likelihood, f)
        noise = replace(noise, variance=0.01) if likelihood.learns_variance else noise
        return _known(likelihood, f, noise)

    @property
    def _regresses(self) -> bool:
        return "number" in self.likelihood.target_types


def _known(likelihood: Likelihood, f: np.ndarray, noise: Noise) -> Forecast:
    if (count := likelihood.count_functions(0)) > 1:
        f = np.repeat(f[:, None], count, 1)
    return NewRows(Mixture.normal(f, 0 * f), [noise], [], [np.ones((1, len(f)))]).forecast(
        likelihood
    )


def _clear_signal(likelihood: Likelihood, f: np.ndarray) -> Forecast:
    """With parameters, and if need be a level or a scale of f, at which the noise is slight."""
    starts, options = likelihood.start().coefficients, []
    for own, ratios in product(
        (f, 3 + f / 2, 4 * f), product((1, 6, 1 / 6, 40, 1 / 40), repeat=len(starts))
    ):
        with np.errstate(all="ignore"):
            forecast = _known(likelihood, own, Noise(1.0, starts * ratios))
            share = forecast.target.var().mean() / forecast.prediction.var()
        if 0 < share < 0.2:
            return forecast
        options.append((share if share > 0 else np.inf, forecast))
    return min(options, key=lambda option: option[0])[1]
