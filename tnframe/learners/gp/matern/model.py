"""The fitted model of `MaternGP`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from tnframe.backend import Array, Backend, backend_of
from tnframe.calculus import Function
from tnframe.distributions import Forecast
from tnframe.learners.gp.matern.embedding import Embedding
from tnframe.learners.gp.matern.evidence import Parameters
from tnframe.learners.gp.matern.links import Link, NormalLink
from tnframe.learners.gp.matern.posterior import MaternPosterior
from tnframe.models import Details, FittedModel
from tnframe.models.batches import in_batches
from tnframe.records import record


@record("matern_model")
@dataclass(frozen=True, eq=False)
class MaternModel(FittedModel):
    """link(posterior(embedding(X))). A later fit goes on from the `parameters`."""

    embedding: Embedding
    posterior: MaternPosterior
    link: Link
    parameters: Parameters
    shown: Details

    @property
    def outputs(self) -> int:
        return len(self.posterior.level)

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        each = in_batches(lambda rows: self.posterior.moments(self.embedding(rows)), X, threads)
        return self.link.forecast(*map(backend_of(X).concatenate, zip(*each, strict=True)))

    def predict(self, X: Array, threads: int = 1) -> Array:
        if not isinstance(self.link, NormalLink):
            return super().predict(X, threads)
        return self._through(lambda U: self.posterior.mean(U)[:, 0], X, threads)

    def draw(self, rng: np.random.Generator, output: int = 0) -> Function:
        return partial(self._through, self.posterior.draw(rng, output))

    def mean_function(self, output: int = 0) -> Function:
        return self.predict if self.outputs == 1 else super().mean_function(output)

    def covariance(self, X: Array) -> Array:
        return self._rescaled(self.posterior.process.covariance(self.embedding(X)), X)

    def details(self) -> tuple[Details, ...]:
        return (self.shown,)

    def on(self, backend: Backend) -> Self:
        return super().on(backend.accurate)

    def _through(self, function: Callable[[Array], Array], X: Array, threads: int = 1) -> Array:
        each = in_batches(lambda rows: function(self.embedding(rows)), X, threads)
        return self.link(backend_of(X).concatenate(each))
