"""Which classes are taken for which."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import is_classifier
from sklearn.utils import check_consistent_length

from tnframe.metrics.rows import class_positions
from tnframe.plots.base import Display, name_ticks, target_name
from tnframe.tables.inputs import check_aligned

_MAX_WRITTEN_CLASSES = 12


@dataclass(eq=False)
class ConfusionDisplay(Display):
    """A confusion matrix, shaded by each true class's shares, so that rare classes show too.

    Parameters
    ----------
    counts : array of shape (classes, classes)
        A row for each true class, and a column for each predicted one.
    classes : array
    name : str, default "target"
    """

    counts: np.ndarray
    classes: np.ndarray
    name: str = "target"

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Self:
        """Draw a classifier's `predict` against y, on rows that it was not fitted to."""
        check_aligned(X=X, y=y)
        if not is_classifier(estimator):
            raise ValueError("ConfusionDisplay draws a classifier. For numbers, use PITDisplay.")
        check_consistent_length(X, y)
        classes = estimator.classes_
        counts = np.zeros((len(classes), len(classes)), int)
        cells = class_positions(y, classes), class_positions(estimator.predict(X), classes)
        np.add.at(counts, cells, 1)
        return cls(counts, classes, target_name(y)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        shares = self.counts / self.counts.sum(1, keepdims=True).clip(1)
        image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        ax.figure.colorbar(image, ax=ax, label="share of the true class")
        if len(self.classes) <= _MAX_WRITTEN_CLASSES:
            size = "medium" if len(self.classes) <= _MAX_WRITTEN_CLASSES / 2 else "x-small"
            for (row, column), count in np.ndenumerate(self.counts):
                color = "white" if shares[row, column] > 0.55 else "black"
                ax.text(column, row, f"{count:,}", ha="center", va="center", color=color, size=size)
        name_ticks(ax.xaxis, self.classes)
        name_ticks(ax.yaxis, self.classes)
        ax.set(xlabel=f"predicted {self.name}", ylabel=f"true {self.name}")
