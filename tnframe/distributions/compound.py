"""A SciPy distribution whose parameters are themselves uncertain."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import special

from tnframe.backend import Array, Backend, get_backend, to_numpy
from tnframe.distributions.base import Distribution


@dataclass(frozen=True, eq=False)
class Compound(Distribution):
    """A mixture over J values of the parameters of any SciPy distribution.

    It is computed on the host. A model's forecast adds its gradients, by central differences.

    Parameters
    ----------
    components : frozen SciPy distribution
        Its parameters have the shape (n, J).
    weights : ndarray of shape (J,)
        They sum to 1.
    backend : Backend, optional
        Where the answers go.

    Examples
    --------
    A count whose log mean is normal:

    >>> import numpy as np
    >>> from scipy import stats
    >>> from tnframe.distributions import Compound, Mixture
    >>> points, weights = Mixture.normal(np.log([45.0]), np.array([0.01])).quadrature()
    >>> Compound(stats.poisson(np.exp(points)), weights).interval(0.95)
    (array([30.]), array([62.]))
    """

    components: Any
    weights: np.ndarray
    backend: Backend = field(default_factory=get_backend)

    @property
    def discrete(self) -> bool:
        return hasattr(self.components.dist, "pmf")

    def support(self) -> tuple[float, float]:
        low, high = self.components.support()
        return float(np.min(low)), float(np.max(high))

    def mean(self) -> Array:
        return self._average(self.components.mean())

    def var(self) -> Array:
        means, variances = self.components.stats("mv")
        return self._average(variances + (means - (means @ self.weights)[..., None]) ** 2)

    def logpdf(self, y: Any) -> Array:
        logs = _at(self.components.logpmf if self.discrete else self.components.logpdf, y)
        return self.backend.asarray(special.logsumexp(logs, -1, self.weights))

    def cdf(self, y: Any) -> Array:
        return self._average(_at(self.components.cdf, y))

    def sf(self, y: Any) -> Array:
        return self._average(_at(self.components.sf, y))

    def on(self, backend: Backend) -> Self:
        return replace(self, backend=backend)

    def _average(self, values: np.ndarray) -> Array:
        return self.backend.asarray(values @ self.weights)


def _at(method: Callable[[np.ndarray], np.ndarray], y: Any) -> np.ndarray:
    with np.errstate(over="ignore"):  # far in a tail, on the way to the right limit
        return method(to_numpy(y)[..., None])
