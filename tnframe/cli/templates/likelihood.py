"""The likelihood `template` for tnframe."""

from typing import Any

import numpy as np
from scipy import stats

from tnframe import hookimpl
from tnframe.likelihoods import ParametricLikelihood


class Template(ParametricLikelihood):
    """Logistic noise around f, of unknown scale."""

    parameters = {"scale": 1.0}  # noqa: RUF012 (positive, and learnt from these starts)

    def distribution(self, f: np.ndarray, scale: float) -> Any:
        """Any frozen SciPy distribution whose mean moves with f, as `weibull_min(k, 0, exp(f))`."""
        return stats.logistic(f, scale)


@hookimpl
def tnframe_likelihoods() -> dict[str, type]:
    return {"template": Template}
