"""Whether stated probabilities come true."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import binom
from sklearn.base import is_classifier
from sklearn.utils import check_consistent_length

from tnframe.backend import to_numpy
from tnframe.metrics import picp
from tnframe.plots.base import Display, interval_ends, one_output

_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_BINS = 8


@dataclass(eq=False)
class CalibrationDisplay(Display):
    """`observed` shares against `stated` probabilities, each from `counts` rows.

    The grey band is where a calibrated model's points lie 95% of the time.
    """

    stated: np.ndarray
    observed: np.ndarray
    counts: np.ndarray
    xlabel: str = "level of the interval"
    ylabel: str = "share of targets inside"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        levels: Sequence[float] = _LEVELS,
        output: int = 0,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a regressor's coverage at `levels`, on rows that it was not fitted to.

        For a classifier, it is the accuracy against the predicted class's probability, in bins of
        equally many rows.
        """
        check_consistent_length(X, y)
        if is_classifier(estimator):
            stated = to_numpy(estimator.predict_proba(X)).max(1)
            right = to_numpy(estimator.predict(X)) == to_numpy(y).ravel()
            bins = np.array_split(np.argsort(stated), min(_BINS, len(stated)))
            return cls(
                np.array([stated[rows].mean() for rows in bins]),
                np.array([right[rows].mean() for rows in bins]),
                np.array([len(rows) for rows in bins]),
                "probability of the predicted class",
                "share of predictions that are right",
            ).plot(ax)
        y, levels = one_output(y, output), sorted(levels)
        ends = (interval_ends(estimator, X, level, True, output) for level in levels)
        covered = [picp(y, np.stack(each, -1)) for each in ends]
        return cls(np.array(levels), np.array(covered), np.full(len(levels), len(y))).plot(ax)

    def _draw(self, ax: Axes) -> None:
        low, high = (end / self.counts for end in binom.interval(0.95, self.counts, self.stated))
        ax.fill_between(self.stated, low, high, color="0.88", linewidth=0, label="within chance")
        ax.plot(self.stated, self.stated, "--", color="0.4", linewidth=1, label="calibrated")
        ax.plot(self.stated, self.observed, "o-", color="C0", markersize=4, label="observed")
        ax.set(xlabel=self.xlabel, ylabel=self.ylabel)
