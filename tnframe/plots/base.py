"""What every display shares."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from tnframe.backend import to_numpy
from tnframe.functions.output import Output
from tnframe.metrics.rows import exposed
from tnframe.tables.inputs import on_host

# A column with no more values than this is drawn at those alone, and not as a curve.
MAX_DISCRETE = 8
_UNITS = ("days", "hours", "minutes", "seconds", "milliseconds", "microseconds")
_MAX_LETTERS = 24
_LETTER_POINTS = 7
_LINE_POINTS = 12


class Display(ABC):
    """Holds the numbers of one plot. After `plot`, it has the attributes `ax_` and `figure_`."""

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or in a new figure."""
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


@dataclass(frozen=True)
class Unit:
    """What an axis shows durations in, which Matplotlib would count in nanoseconds."""

    name: str | None = None

    @classmethod
    def of(cls, values: Any) -> Self:
        """The largest of which they reach two, if they are durations."""
        if np.asarray(values).dtype.kind != "m":
            return cls()
        reach = abs(pd.to_timedelta(np.asarray(values))).max()
        return cls(next((n for n in _UNITS if reach >= pd.Timedelta(2, n)), _UNITS[-1]))

    def __call__(self, values: Any) -> Any:
        return np.asarray(values) / pd.Timedelta(1, self.name).asm8 if self.name else values

    def label(self, text: str) -> str:
        """With the unit in brackets."""
        return f"{text} ({self.name})" if self.name else text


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
    regressor: Any, X: Any, level: float, noise: bool, output: int, exposure: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """The lower and the upper ends of one output's intervals."""
    ends = to_numpy(regressor.predict_interval(X, level, noise=noise, **exposed(exposure)))
    return one_output(ends[..., 0], output), one_output(ends[..., 1], output)


def target_name(y: Any, output: int = 0) -> str:
    """The name of a series or of a frame's column, or else "target"."""
    name = y.columns[output] if hasattr(y, "columns") else getattr(y, "name", None)
    return str(name or "target")


def shortened(name: object) -> str:
    """A name that leaves room for the plot."""
    text = str(name)
    return text if len(text) <= _MAX_LETTERS else text[: _MAX_LETTERS - 1] + "…"


def name_ticks(axis: Axis, names: Iterable[object]) -> None:
    """Name the places 0, 1, …: upright where they would touch, and every few if they still do."""
    ax, texts = axis.axes, list(map(shortened, names))
    across = axis is ax.xaxis
    points = 72 * (ax.bbox.width if across else ax.bbox.height) / ax.figure.dpi
    step = math.ceil(_LINE_POINTS * len(texts) / points)
    crowded = across and _LETTER_POINTS * (max(map(len, texts)) + 1) * len(texts) > points
    places = range(0, len(texts), step)
    axis.set_ticks(places, texts[::step], rotation=90 * crowded, parse_math=False)


def percent(level: float) -> str:
    """0.9545 as "95.45%"."""
    return f"{100 * level:.4g}%"
