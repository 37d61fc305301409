"""Models of a scaled, warped or bounded target, which answer in the table's units."""

from abc import abstractmethod
from dataclasses import dataclass, replace

from tnframe.backend import Array, backend_of
from tnframe.calculus import Expansion, Function
from tnframe.distributions import Affine, Forecast, Transform
from tnframe.models.base import Continuation, Details, FittedModel
from tnframe.models.batches import in_batches
from tnframe.models.scale import TargetScale
from tnframe.models.wrappers import Wrapper
from tnframe.records import record


class _OnScale(Wrapper):
    """Drawn functions follow the scale's scaling, and its warp is their inverse link."""

    @property
    @abstractmethod
    def _scale(self) -> TargetScale: ...

    @property
    def inverse_link(self) -> Transform | None:
        return self._scale.link or self.model.inverse_link

    def forecast(self, X: Array, threads: int = 1) -> Forecast:
        if self._scale.linear:
            return self._scale.forecast(self.model.forecast(X, threads))
        # A mean under a warp or a bound takes a quadrature, which is worth the threads.
        return Forecast.join(in_batches(self._forecast, X, threads))

    def outer(self, function: Expansion) -> Function:
        return function.scaled(self._scale.scaling.scale, self._scale.scaling.shift)

    def predict(self, X: Array, threads: int = 1) -> Array:
        if self._scale.linear:
            return self._scale.scaling(self.model.predict(X, threads))
        batches = in_batches(lambda rows: self._forecast(rows).prediction, X, threads)
        return backend_of(X).concatenate(batches)

    def interval(
        self, X: Array, level: float, noise: bool, threads: int = 1
    ) -> tuple[Array, Array]:
        xp, scale = backend_of(X), self._scale
        if scale.smearing and not noise:
            return FittedModel.interval(self, X, level, noise, threads)
        ends = scale.scaling(xp.stack(self.model.interval(X, level, noise, threads)))
        low, high = xp.clip(scale.warp(ends) if scale.warp else ends, *scale.bounds)
        return low, high

    def covariance(self, X: Array) -> Array:
        if self._scale.linear:
            return self._scale.slope**2 * self.model.covariance(X)
        return self._rescaled(self.model.covariance(X), X)

    def details(self) -> tuple[Details, ...]:
        (own,), factor = self.model.details(), self._scale.slope**2
        if own.group_variance is not None:
            own = replace(own, group_variance=self._scale.scaling.scale**2 * own.group_variance)
        return (replace(own, noise_variance=own.noise_variance and factor * own.noise_variance),)

    def _forecast(self, X: Array) -> Forecast:
        return self._scale.forecast(self.model.forecast(X))


@record("scaled_target")
@dataclass(frozen=True, eq=False)
class ScaledTarget(_OnScale):
    """A learner's model, with the scale that a warm start keeps."""

    scale: TargetScale

    @property
    def _scale(self) -> TargetScale:
        return self.scale

    def shifted(self, amount: float) -> FittedModel:
        """A model that cannot shift itself is shifted by its scale."""
        if (own := super().shifted(amount)) is not self:
            return own
        scaling = replace(self.scale.scaling, shift=self.scale.scaling(amount))
        return replace(self, scale=replace(self.scale, scaling=scaling))

    def continuation(self) -> Continuation:
        return replace(self.model.continuation(), scale=self.scale)


@record("transformed_target")
@dataclass(frozen=True, eq=False)
class TransformedTarget(_OnScale):
    """The model of transform(y), from a model of y.

    That `model` has no link of its own. Drawn functions follow an `Affine` transform, and any other
    becomes their inverse link.
    """

    transform: Transform

    @property
    def _scale(self) -> TargetScale:
        own = self.transform
        return TargetScale(own) if isinstance(own, Affine) else TargetScale(warp=own)


@record("bounded")
@dataclass(frozen=True, eq=False)
class Bounded(_OnScale):
    """A model of a number whose forecasts are held within bounds. Its drawn functions are not."""

    low: float
    high: float
    doubt: float = 0.0

    interval = FittedModel.interval

    @property
    def _scale(self) -> TargetScale:
        return TargetScale(bounds=(self.low, self.high), doubt=self.doubt)

    def continuation(self) -> Continuation:
        return self.model.continuation()
