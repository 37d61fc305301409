"""Whether a sampler's chains agree, judged on predictions. Cores cannot be compared."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tnframe.backend import to_numpy
from tnframe.functions.output import Output
from tnframe.models.fit import fit_of

_MAX_R_HAT = 1.2
_MIN_DRAWS = 20


@dataclass(frozen=True, eq=False)
class ChainDiagnostics:
    """Split R-hat and the effective sample size, of the function at up to 64 training rows.

    Parameters
    ----------
    r_hat, effective_size : arrays of shape (rows,)
    """

    r_hat: np.ndarray
    effective_size: np.ndarray

    @property
    def poor(self) -> bool:
        """Whether the median R-hat is above 1.2, or the median effective size below 20."""
        return not (
            np.median(self.r_hat) <= _MAX_R_HAT and np.median(self.effective_size) >= _MIN_DRAWS
        )


def chain_diagnostics(model: Any, *, output: Any = 0) -> ChainDiagnostics:
    """The diagnostics of a sampled fit, or of a blend's heaviest member. Warns if they are poor.

    Parameters
    ----------
    model : fitted estimator
    output : int, class or target's name, default 0
        An integer is a position if there is one, so pass a class such as 1 as "1".
    """
    traces = fit_of(model).details(Output.of(model, output).position).traces
    if traces is None or traces.shape[1] < 4:
        raise ValueError(
            "Chain diagnostics need a sampler, such as 'gibbs', that kept 4 draws a chain."
        )
    diagnostics = diagnose(to_numpy(traces).astype(float))
    if diagnostics.poor:
        warnings.warn(
            f"The chains mix poorly: the median R-hat is {np.median(diagnostics.r_hat):.2f}, and "
            f"the median effective sample size {np.median(diagnostics.effective_size):.0f}. "
            "Intervals of the function are then rough. Run more sweeps, and more chains.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return diagnostics


def diagnose(traces: np.ndarray) -> ChainDiagnostics:
    """From (chains, draws, quantities), with each chain split in two (Gelman and others).

    Autocorrelations are summed in pairs while the pairs are positive (Geyer).
    """
    length = traces.shape[1] // 2
    halves = np.concatenate([traces[:, :length], traces[:, -length:]])
    within = halves.var(1, ddof=1).mean(0) + 1e-300
    overall = within * (length - 1) / length + halves.mean(1).var(0, ddof=1)
    lags = range(1, length)
    variograms = np.array([((halves[:, t:] - halves[:, :-t]) ** 2).mean((0, 1)) for t in lags])
    correlations = np.r_[np.ones((1, len(overall))), 1 - variograms / (2 * overall)]
    pairs = correlations[: length // 2 * 2].reshape(length // 2, 2, -1).sum(1)
    time = 2 * (pairs * np.cumprod(pairs > 0, 0)).sum(0) - 1
    return ChainDiagnostics(np.sqrt(overall / within), len(halves) * length / np.maximum(time, 1))
