"""Gradients for a distribution that is computed on the host, where autograd cannot follow."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tnframe.backend import Array, Backend, backend_of, to_numpy
from tnframe.distributions.base import Distribution

_STEP = 1e-3  # of the scale of what is varied


@dataclass(frozen=True, eq=False)
class Differenced(Distribution):
    """`value`, with the gradients of ``given(centre, variance)`` by central differences.

    Each row depends only on its own two tensors' entries, so one difference serves all rows.
    """

    value: Distribution
    given: Callable[[Array, Array], Distribution]
    centre: Array
    variance: Array

    @property
    def discrete(self) -> bool:
        return self.value.discrete

    def support(self) -> tuple[float, float]:
        return self.value.support()

    def mean(self) -> Array:
        return self._traced("mean")

    def var(self) -> Array:
        return self._traced("var")

    def logpdf(self, y: Any) -> Array:
        return self._traced("logpdf", y)

    def cdf(self, y: Any) -> Array:
        return self._traced("cdf", y)

    def sf(self, y: Any) -> Array:
        return self._traced("sf", y)

    def ppf(self, q: Any) -> Array:
        """cdf(y) = q gives dy = (dq − d cdf) / pdf. A count's is flat between its jumps."""
        xp = backend_of(self.centre)
        found = xp.asarray(self.value.ppf(q))
        if self.discrete:
            return found + 0 * self.centre
        excess, density = self.cdf(found) - xp.asarray(q), xp.asarray(self.value.pdf(found))
        return found - (excess - excess.detach()) / xp.where(density > 0, density, np.inf)

    def on(self, backend: Backend) -> Any:
        if backend.name == "numpy":
            return self.value.on(backend)
        return replace(
            self, centre=backend.asarray(self.centre), variance=backend.asarray(self.variance)
        )

    def _traced(self, method: str, *at: Any) -> Array:
        xp, centre, variance = backend_of(self.centre), self.centre.detach(), self.variance.detach()
        varied = [(self.centre, variance**0.5), (self.variance, variance)]
        if at and getattr(at[0], "requires_grad", False) and not self.discrete:
            varied.append((at[0], xp.asarray(self.value.std()) / 100))
        point = [centre, variance, *(xp.asarray(to_numpy(each)) for each in at)]

        def moved(number: int, step: Array) -> Array:
            own = [each + step if n == number else each for n, each in enumerate(point)]
            return xp.asarray(getattr(self.given(*own[:2]), method)(*own[2:]))

        total = xp.asarray(getattr(self.value, method)(*at))
        for number, (tensor, scale) in enumerate(varied):
            step = _STEP * scale
            slope = (moved(number, step) - moved(number, -step)) / (2 * step)
            # x − x is 0, and carries the gradient. A value that is not finite has none.
            total = total + xp.where(slope == slope, slope, 0.0) * (tensor - tensor.detach())
        return total
