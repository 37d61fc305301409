"""What a model says about some rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from tnframe.backend import Array, backend_of
from tnframe.distributions.base import Distribution, joined
from tnframe.distributions.censored import Censored
from tnframe.distributions.transforms import Transform


@dataclass(frozen=True, eq=False)
class Forecast:
    """A point prediction and two distributions at the same rows, in the target's units.

    Parameters
    ----------
    prediction : array of shape (n,) or (n, outputs)
    function : Distribution
        Of the value without noise: the inverse link of f. For classes it is that of f itself.
    target : Distribution
        Of a new observation. For classes it is a `Classes`.
    predicted : Distribution, optional
        The one whose mean is the prediction, where that is not `target`.
    """

    prediction: Array
    function: Distribution
    target: Distribution
    predicted: Distribution | None = None

    @classmethod
    def join(cls, parts: Sequence[Self], outputs: bool = False) -> Self:
        """One forecast from those of successive rows, or of several `outputs` at all rows."""
        xp, points = backend_of(parts[0].prediction), [part.prediction for part in parts]
        predicted = [part.predicted or part.target for part in parts]
        return cls(
            xp.stack(points, -1) if outputs else xp.concatenate(points),
            joined([part.function for part in parts], outputs),
            joined([part.target for part in parts], outputs),
            joined(predicted, outputs) if any(part.predicted for part in parts) else None,
        )

    def distribution(self, noise: bool = True) -> Distribution:
        """`target`, or with ``noise=False`` `function`."""
        return self.target if noise else self.function

    def noise_variance(self) -> Array:
        """What an observation's variance has beyond the function's, as far as rounding shows it."""
        total = self.target.var()
        return backend_of(total).maximum(total - self.function.var(), 1e-16 * total)

    def transformed(self, transform: Transform) -> Self:
        """The forecast of transform(y). Its prediction is the mean, unless the map is linear."""
        prediction = transform(self.prediction) if transform.linear else None
        return self._changed(lambda each: each.transformed(transform), prediction)

    def bounded(self, low: float, high: float, doubt: float = 0.0) -> Self:
        """The forecast of y held within bounds. `doubt` is as in `Censored`."""
        return self._changed(lambda each: Censored(each, low, high, doubt))

    def _changed(
        self, change: Callable[[Distribution], Distribution], prediction: Array = None
    ) -> Self:
        target, predicted = change(self.target), self.predicted and change(self.predicted)
        prediction = (predicted or target).mean() if prediction is None else prediction
        return type(self)(prediction, change(self.function), target, predicted)
