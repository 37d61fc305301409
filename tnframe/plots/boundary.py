"""A classifier's boundary over two columns, with the region where it is uncertain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from sklearn.base import is_classifier

from tnframe.backend import to_numpy
from tnframe.plots.base import Display, Unit, percent
from tnframe.plots.sections import Section, held_calendar
from tnframe.tables.inputs import check_aligned

_RESOLUTION = 150
_UNCERTAIN_COLOR = "0.78"


@dataclass(eq=False)
class BoundaryDisplay(Display):
    """A classifier's regions on a grid of two columns.

    Parameters
    ----------
    x, y : arrays
        Along the grid's columns, and along its rows.
    probabilities : array of shape (rows, columns, classes)
    confident : array of shape (rows, columns)
    classes : array
    level : float, default 0.95
    observed : (x, y, classes), optional
    xlabel, ylabel : str
    """

    x: Any
    y: Any
    probabilities: np.ndarray
    confident: np.ndarray
    classes: np.ndarray
    level: float = 0.95
    observed: tuple[Any, Any, np.ndarray] | None = None
    xlabel: str = "x"
    ylabel: str = "y"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        columns: Sequence[int | str] = (0, 1),
        level: float = 0.95,
        margin: float = 0.0,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted classifier over the ranges of two columns of X.

        Parameters
        ----------
        estimator : fitted estimator
        X : table of shape (n, columns)
        y : array, optional
            Drawn as points.
        columns : two ints or names, default (0, 1)
        level : float, default 0.95
            The grey region is where `is_confident` is false at this level.
        margin : float, default 0
            How far to go beyond each end, as a share of the column's range.
        ax : Axes, optional
        """
        check_aligned(X=X, y=y)
        if not is_classifier(estimator):
            raise ValueError("BoundaryDisplay draws a classifier. For numbers, use BandDisplay.")
        if isinstance(columns, str) or len(columns) != 2:
            raise ValueError(f"A boundary needs two columns; got {columns!r}.")
        section = Section.of(estimator, X, columns)
        across, up = (section.grid(axis, _RESOLUTION, margin) for axis in (0, 1))
        row, column = np.divmod(np.arange(len(up) * len(across)), len(across))
        rows, shape = section.rows(across[column], up[row]), (len(up), len(across))
        return cls(
            across,
            up,
            to_numpy(estimator.predict_proba(rows)).reshape(*shape, -1),
            to_numpy(estimator.is_confident(rows, level)).reshape(shape),
            estimator.classes_,
            level,
            None if y is None else (section.values(0), section.values(1), to_numpy(y).ravel()),
            section.name(0),
            section.name(1),
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        count, x_unit, y_unit = len(self.classes), Unit.of(self.x), Unit.of(self.y)
        x, y = x_unit(self.x), y_unit(self.y)
        palette = plt.get_cmap("tab10") if count <= 10 else plt.get_cmap("turbo", count)
        colors = palette(np.arange(count))
        for number, color in enumerate(colors):
            rivals = np.delete(self.probabilities, number, 2).max(2)
            lead = self.probabilities[..., number] - rivals
            ax.contourf(x, y, lead, [0, 1], colors=[color], alpha=0.15)
            if lead.min() < 0 < lead.max():
                ax.contour(x, y, lead, [0], colors="k", linewidths=1, zorder=3)
            if self.observed is not None:
                across, up, labels = self.observed
                own = labels == self.classes[number]
                points = x_unit(across[own]), y_unit(up[own])
                ax.plot(*points, ".", color=color, markersize=2.5, alpha=0.7)
        ax.contourf(x, y, 1.0 * ~self.confident, [0.5, 2], colors=_UNCERTAIN_COLOR)
        # A label that starts with an underscore is dropped unless the handles are given.
        handles = [Patch(color=color) for color in (*colors[:10], _UNCERTAIN_COLOR)]
        names = [*map(str, self.classes[:10]), f"uncertain at {percent(self.level)}"]
        held = held_calendar(self.x, self.y)
        ax.legend(handles, names, fontsize="small", title=held, title_fontsize="small")
        ax.set(xlabel=x_unit.label(self.xlabel), ylabel=y_unit.label(self.ylabel))
