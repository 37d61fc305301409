"""A learner's model, in the units of the table's target."""

from dataclasses import dataclass, replace

from tnframe.backend import Array, backend_of
from tnframe.calculus import Expansion, Function
from tnframe.distributions import Forecast, Transform
from tnframe.models.base import Continuation, Details, rescaled
from tnframe.models.batches import in_batches
from tnframe.models.scale import TargetScale
from tnframe.models.wrappers import Wrapper
from tnframe.records import record


@record("scaled_target")
@dataclass(frozen=True, eq=False)
class ScaledTarget(Wrapper):
    """Drawn functions follow the `scale`'s scaling, and its warp is their inverse link."""

    scale: TargetScale

    @property
    def inverse_link(self) -> Transform | None:
        return self.scale.warp

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        if self.scale.linear:
            return self.scale.forecast(self.model.forecast(X, threads))
        # A mean under a warp or a bound takes a quadrature, which is worth the threads.
        return Forecast.join(in_batches(self._forecast, X, threads))

    def outer(self, function: Expansion) -> Function:
        return function.scaled(self.scale.scaling.scale, self.scale.scaling.shift)

    def predict(self, X: Array, threads: int = 1) -> Array:
        if self.scale.linear:
            return self.scale.scaling(self.model.predict(X, threads))
        batches = in_batches(lambda rows: self._forecast(rows).prediction, X, threads)
        return backend_of(X).concatenate(batches)

    def interval(
        self, X: Array, level: float, noise: bool, threads: int = 1
    ) -> tuple[Array, Array]:
        xp, scale = backend_of(X), self.scale
        ends = scale.scaling(xp.stack(self.model.interval(X, level, noise, threads)))
        low, high = xp.clip(scale.warp(ends) if scale.warp else ends, *scale.bounds)
        return low, high

    def covariance(self, X: Array) -> Array:
        if self.scale.linear:
            return self.scale.scaling.scale**2 * self.model.covariance(X)
        return rescaled(self.model.covariance(X), self.forecast(X).function.std())

    def continuation(self) -> Continuation:
        return replace(self.model.continuation(), scale=self.scale)

    def details(self) -> tuple[Details, ...]:
        (own,), factor = self.model.details(), self.scale.scaling.scale**2
        return (replace(own, noise_variance=own.noise_variance and factor * own.noise_variance),)

    def _forecast(self, X: Array) -> Forecast:
        return self.scale.forecast(self.model.forecast(X))
