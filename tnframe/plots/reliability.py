"""How often each class occurs, against its stated probability."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import beta
from sklearn.base import is_classifier
from sklearn.utils import check_consistent_length

from tnframe.backend import to_numpy
from tnframe.functions.output import Output
from tnframe.metrics.rows import class_positions
from tnframe.plots.base import Display, shortened, target_name
from tnframe.tables.inputs import check_aligned

_ROWS_PER_BIN = 30
_MIN_BINS, _MAX_BINS = 4, 10
_MAX_CURVES = 10


@dataclass(eq=False)
class ReliabilityDisplay(Display):
    """A curve for each class against the rest, which follows the diagonal if it is calibrated.

    Each bar is Jeffreys's 95% interval of a bin's share.

    Parameters
    ----------
    classes : array of shape (curves,)
    stated, observed, counts : lists of arrays
        For each curve, its bins' mean probability, share of the class, and number of rows.
    name : str, default "target"
    """

    classes: np.ndarray
    stated: list[np.ndarray]
    observed: list[np.ndarray]
    counts: list[np.ndarray]
    name: str = "target"

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any, *, output: Any = 0, ax: Axes | None = None
    ) -> Self:
        """Draw one of two classes, or else each of the ten commonest.

        The bins are even from 0 to a class's highest probability, so a rare one gets a curve too.

        Parameters
        ----------
        estimator : fitted classifier
        X, y
            Rows that it was not fitted to.
        output : int or class, default 0
            Of two classes, 0 is the second.
        ax : Axes, optional
        """
        check_aligned(X=X, y=y)
        if not is_classifier(estimator):
            raise ValueError("ReliabilityDisplay draws a classifier. For numbers, use PITDisplay.")
        check_consistent_length(X, y)
        probabilities, classes = to_numpy(estimator.predict_proba(X)), estimator.classes_
        truth = class_positions(y, classes)
        commonest = np.argsort(-np.bincount(truth, minlength=len(classes)), kind="stable")
        drawn: Any = sorted(commonest[:_MAX_CURVES])
        if len(classes) == 2:
            drawn = [Output.of(estimator, output).label]
        curves = [_binned(probabilities[:, each], truth == each) for each in drawn]
        stated, observed, counts = map(list, zip(*curves, strict=True))
        return cls(classes[drawn], stated, observed, counts, target_name(y)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        top = max(np.max(each) for each in (*self.stated, *self.observed))
        handles = ax.plot([0, top], [0, top], "--", color="0.4", linewidth=1)
        for number, (stated, observed, counts) in enumerate(
            zip(self.stated, self.observed, self.counts, strict=True)
        ):
            ends = beta.interval(0.95, observed * counts + 0.5, (1 - observed) * counts + 0.5)
            ax.vlines(stated, *ends, color=f"C{number}", alpha=0.35, linewidth=1.5)
            handles += ax.plot(stated, observed, "o-", color=f"C{number}", markersize=4)
        # A label that starts with an underscore is dropped unless the handles are given.
        ax.legend(handles, ["calibrated", *map(shortened, self.classes)], fontsize="small")
        ax.set(xlabel=f"stated probability of {self.name}", ylabel="share of rows in the class")


def _binned(stated: np.ndarray, happened: np.ndarray) -> tuple[np.ndarray, ...]:
    count = min(max(len(stated) // _ROWS_PER_BIN, _MIN_BINS), _MAX_BINS)
    edges = np.linspace(0, stated.max(), count + 1)[1:-1]
    _, bins, counts = np.unique(np.digitize(stated, edges), return_inverse=True, return_counts=True)
    return np.bincount(bins, stated) / counts, np.bincount(bins, happened) / counts, counts
