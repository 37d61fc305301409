"""A solver's progress, sweep by sweep."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from tnframe.plots.base import Display


@dataclass(eq=False)
class ConvergenceDisplay(Display):
    """A (chains, sweeps) `history`: a sampler's training loss, or another solver's objective."""

    history: np.ndarray

    @classmethod
    def from_estimator(cls, estimator: Any, *, output: int = 0, ax: Axes | None = None) -> Self:
        """Draw a fitted estimator's `history_`. `output` picks one of several networks."""
        check_is_fitted(estimator)
        histories = estimator.history_
        histories = histories if isinstance(histories, list) else [histories]
        if not -len(histories) <= output < len(histories):
            raise ValueError(f"There is no output {output!r} among {len(histories)}.")
        return cls(histories[output]).plot(ax)

    def _draw(self, ax: Axes) -> None:
        chains, sweeps = self.history.shape
        for number, values in enumerate(self.history, 1):
            label = f"chain {number}" if 1 < chains <= 10 else None
            ax.plot(range(1, sweeps + 1), values, ".-" if sweeps < 30 else "-", label=label)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        scale = "log" if (self.history > 0).all() else "linear"
        ax.set(xlabel="sweep", ylabel="training loss", yscale=scale)
