"""A solver's progress, sweep by sweep."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tnframe.functions.output import Output
from tnframe.plots.base import Display


@dataclass(eq=False)
class ConvergenceDisplay(Display):
    """A sampler's training loss, or another solver's objective, sweep by sweep.

    Parameters
    ----------
    history : array of shape (chains, sweeps)
    output : str, optional
        The target or class, if there are several networks.
    """

    history: np.ndarray
    output: str | None = None

    @classmethod
    def from_estimator(cls, estimator: Any, *, output: Any = 0, ax: Axes | None = None) -> Self:
        """Draw a fitted estimator's `history_`. `output` is a position, a class or a target."""
        chosen = Output.of(estimator, output)
        history = estimator.history_
        if isinstance(history, list):
            return cls(history[chosen.position], chosen.name).plot(ax)
        return cls(history).plot(ax)

    def _draw(self, ax: Axes) -> None:
        chains, sweeps = self.history.shape
        for number, values in enumerate(self.history, 1):
            label = f"chain {number}" if 1 < chains <= 10 else None
            ax.plot(range(1, sweeps + 1), values, ".-" if sweeps < 30 else "-", label=label)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        scale = "log" if 0 < 10 * self.history.min() < self.history.max() else "linear"
        of = f" of {self.output}" if self.output else ""
        ax.set(xlabel="sweep", ylabel=f"training loss{of}", yscale=scale)
