"""A regressor's mean and intervals along one column."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import is_classifier

from tnframe.plots.base import (
    Display,
    Unit,
    interval_ends,
    one_output,
    percent,
    position_of,
    target_name,
)
from tnframe.plots.sections import Section, held_calendar
from tnframe.tables.inputs import check_aligned


@dataclass(eq=False)
class BandDisplay(Display):
    """A regressor's mean along one column, with two bands around it.

    Parameters
    ----------
    x, mean : arrays of shape (points,)
    confidence, prediction : (lower, upper)
        The bands of the function, and of a new observation.
    level : float, default 0.95
    observed : (x, y), optional
    truth : array of shape (points,), optional
    xlabel, ylabel : str
    """

    x: Any
    mean: np.ndarray
    confidence: tuple[np.ndarray, np.ndarray]
    prediction: tuple[np.ndarray, np.ndarray]
    level: float = 0.95
    observed: tuple[Any, np.ndarray] | None = None
    truth: np.ndarray | None = None
    xlabel: str = "x"
    ylabel: str = "target"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        column: int | str = 0,
        level: float = 0.95,
        output: Any = 0,
        margin: float = 0.0,
        truth: Callable[[np.ndarray], np.ndarray] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted regressor over the range of one column of X, at an exposure of 1.

        Parameters
        ----------
        estimator : fitted regressor
        X : table of shape (n, columns)
        y : array, optional
            Drawn as points. With several columns they need not lie in the band, since it holds
            the other columns at their median, or at their commonest category.
        column : int or str, default 0
        level : float, default 0.95
        output : int or target's name, default 0
        margin : float, default 0
            How far to go beyond each end, as a share of the column's range.
        truth : callable, optional
            The true function of an (n, columns) array, to draw as well.
        ax : Axes, optional
        """
        check_aligned(X=X, y=y)
        if is_classifier(estimator):
            raise ValueError("BandDisplay draws a regressor. For classes, use BoundaryDisplay.")
        section, output = Section.of(estimator, X, [column]), position_of(estimator, output)
        x = section.grid(0, 300, margin)
        rows = section.rows(x)
        return cls(
            x,
            one_output(estimator.predict(rows), output),
            interval_ends(estimator, rows, level, False, output),
            interval_ends(estimator, rows, level, True, output),
            level,
            None if y is None else (section.values(0), one_output(y, output)),
            None if truth is None else one_output(truth(rows.to_numpy()), output),
            section.name(0),
            target_name(y, output),
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        unit = Unit.of(self.x)
        x = unit(self.x)
        for ends, alpha, kind in (
            (self.prediction, 0.15, "prediction"),
            (self.confidence, 0.4, "confidence"),
        ):
            label = f"{percent(self.level)} {kind}"
            ax.fill_between(x, *ends, color="C0", alpha=alpha, linewidth=0, label=label)
        if self.observed is not None:
            seen, y = self.observed
            ax.plot(unit(seen), y, ".", color="0.3", markersize=3, alpha=0.6, label="observed")
        ax.plot(x, self.mean, color="C0", label="mean")
        if self.truth is not None:
            ax.plot(x, self.truth, "--", color="C3", linewidth=1, label="truth")
        ax.legend(fontsize="small", title=held_calendar(self.x), title_fontsize="small")
        ax.set(xlabel=unit.label(self.xlabel), ylabel=self.ylabel)
