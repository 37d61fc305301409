"""The learner `template` for tnframe."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import BayesianRidge

from tnframe import hookimpl
from tnframe.backend import Array, backend_of, square_root
from tnframe.distributions import Forecast, Mixture
from tnframe.learners import Candidate, Learner, Task
from tnframe.likelihoods import Gaussian, Likelihood
from tnframe.models import FittedModel
from tnframe.part import check_number
from tnframe.records import record


class Template(Learner):
    """Bayesian linear regression on random Fourier features, for numbers with normal noise.

    Parameters
    ----------
    size : int, default 100
        The number of features.
    """

    def __init__(self, size: int = 100) -> None:
        self.size = size

    def check_settings(self) -> None:
        check_number(self, "size", 1, integer=True)

    def fit(self, task: Task, likelihood: Likelihood) -> FittedModel:
        if task.classes or task.rows.facts or not isinstance(likelihood, Gaussian):
            raise ValueError("Template models numbers with normal noise of unknown variance.")
        rng, rows = task.rng("features"), task.rows  # its targets are standardised
        center = np.array([column.mean for column in task.columns])
        lengths = np.array([column.std or 1.0 for column in task.columns]) * len(center) ** 0.5
        frequencies = rng.normal(size=(len(center), self.size)) / lengths[:, None]
        waves = _Waves(center, frequencies, rng.uniform(0, 2 * np.pi, self.size))
        ridge = BayesianRidge(fit_intercept=False).fit(waves(rows.X), rows.y, rows.weight)
        model = _Model(waves, ridge.coef_, square_root(ridge.sigma_), float(1 / ridge.alpha_))
        return model.on(task.backend.accurate)

    def candidates(self, task: Task, max_cost: float) -> Iterable[Candidate]:
        """What the Auto estimators try, once this plugin is installed."""
        return () if task.classes else super().candidates(task, max_cost)


# Records can be saved in a model file, and moved between backends.
@record("tnframe_template.waves")
@dataclass(frozen=True, eq=False)
class _Waves:
    center: Array
    frequencies: Array
    phases: Array

    def __call__(self, X: Array) -> Array:
        xp, offsets = backend_of(X), X - self.center
        offsets[offsets != offsets] = 0  # a missing value counts as the column's mean
        return xp.cos(offsets @ self.frequencies + self.phases)


@record("tnframe_template.model")
@dataclass(frozen=True, eq=False)
class _Model(FittedModel):
    """f = waves·w, with w ~ N(mean, root·rootᵀ)."""

    waves: _Waves
    mean: Array
    root: Array
    noise_variance: float

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        features = self.waves(X)
        mean, variance = features @ self.mean, ((features @ self.root) ** 2).sum(1)
        target = Mixture.normal(mean, variance + self.noise_variance)
        return Forecast(mean, Mixture.normal(mean, variance), target)

    def draw(self, rng: np.random.Generator, output: int = 0) -> Callable[[Array], Array]:
        scores = backend_of(self.mean).asarray(rng.standard_normal(len(self.mean)))
        return replace(self, mean=self.mean + self.root @ scores).predict


@hookimpl
def tnframe_learners() -> dict[str, type]:
    return {"template": Template}
