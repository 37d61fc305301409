"""What every display shares."""

from abc import ABC, abstractmethod
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from tnframe.backend import to_numpy
from tnframe.inspection.outputs import Output
from tnframe.tables.inputs import on_host


class Display(ABC):
    """Holds the numbers of one plot. After `plot`, it has the attributes `ax_` and `figure_`."""

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or in a new figure.

        Parameters
        ----------
        ax : Axes, optional

        Returns
        -------
        self
        """
        self.ax_ = ax = ax or plt.subplots(layout="constrained")[1]
        self.figure_ = ax.figure
        with plt.rc_context({"date.converter": "concise"}):
            self._draw(ax)
        if ax.get_legend() is None and ax.get_legend_handles_labels()[0]:
            ax.legend(fontsize="small")
        # Names of columns and classes are text, even with dollar signs in them.
        legend = ax.get_legend()
        for text in (ax.xaxis.label, ax.yaxis.label, *(legend.texts if legend else ())):
            text.set_parse_math(False)
        return self

    @abstractmethod
    def _draw(self, ax: Axes) -> None:
        """Draw the numbers, and name the axes."""


def position_of(regressor: Any, output: Any) -> int:
    """The position of an output that is given by position or by its target's name."""
    return Output.of(regressor, output).position if isinstance(output, str) else output


def one_output(values: Any, output: int) -> np.ndarray:
    """(n,) values, from a regressor's (n,) or (n, outputs)."""
    values = to_numpy(on_host(values)).reshape(len(values), -1)
    if not -values.shape[1] <= output < values.shape[1]:
        raise ValueError(f"There is no output {output!r} among {values.shape[1]}.")
    return values[:, output]


def interval_ends(
    regressor: Any, X: Any, level: float, noise: bool, output: int
) -> tuple[np.ndarray, np.ndarray]:
    """The lower and the upper ends of one output's intervals."""
    ends = to_numpy(regressor.predict_interval(X, level, noise=noise))
    return one_output(ends[..., 0], output), one_output(ends[..., 1], output)


def target_name(y: Any) -> str:
    """A series's name, or else "target"."""
    return str(getattr(y, "name", None) or "target")


def percent(level: float) -> str:
    """0.9545 as "95.45%"."""
    return f"{100 * level:.4g}%"
