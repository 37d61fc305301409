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
from tnframe.metrics.calibration import PitRange
from tnframe.metrics.rows import exposed
from tnframe.plots.base import Display, interval_ends, one_output, position_of
from tnframe.tables.inputs import check_aligned

_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_BINS = 8


@dataclass(eq=False)
class CalibrationDisplay(Display):
    """`observed` shares against `stated` probabilities, each from `counts` rows.

    The grey band is where a calibrated model's points lie 95% of the time.

    Parameters
    ----------
    stated, observed, counts : arrays of shape (points,)
    xlabel, ylabel : str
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
        exposure: Any = None,
        censored: Any = None,
        output: Any = 0,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a regressor's coverage at `levels`, or how often a classifier's forecasts come true.

        For two classes, it is the share of the second against its probability, in tenths. For more,
        it is the accuracy against the predicted class's probability, in bins of equally many rows.

        An interval of whole numbers holds more than its level, and a censored row may or may not
        lie in one. For those, and for masses, it is the expected coverage of the randomised PIT.

        Parameters
        ----------
        estimator : fitted estimator
        X, y
            Rows that it was not fitted to.
        levels : sequence of float, default 0.1 to 0.95
        exposure, censored : arrays of shape (n,), optional
            As in `fit`.
        output : int or target's name, default 0
        ax : Axes, optional
        """
        check_aligned(X=X, y=y, censored=censored)
        check_consistent_length(X, y)
        if is_classifier(estimator):
            return cls._of_classes(estimator, X, to_numpy(y).ravel()).plot(ax)
        output = position_of(estimator, output)
        stated, counts = np.sort(levels), np.full(len(levels), len(y))
        ranges = PitRange.of(y, estimator.predict_distribution(X, **exposed(exposure)), censored)
        if ranges.is_random:
            covered = [one_output(ranges.within(level), output).mean() for level in stated]
            names = "level of the interval", "share inside, by randomised PIT"
            return cls(stated, np.array(covered), counts, *names).plot(ax)
        # Conformal intervals are not the distribution's own.
        ends = (interval_ends(estimator, X, level, True, output, exposure) for level in stated)
        covered = [picp(one_output(y, output), np.stack(each, -1)) for each in ends]
        return cls(stated, np.array(covered), counts).plot(ax)

    @classmethod
    def _of_classes(cls, estimator: Any, X: Any, y: np.ndarray) -> Self:
        probabilities, classes = to_numpy(estimator.predict_proba(X)), estimator.classes_
        if len(classes) == 2:
            stated, happened = probabilities[:, 1], y == classes[1]
            tenths = np.digitize(stated, np.arange(1, 10) / 10)
            bins = [np.flatnonzero(tenths == each) for each in np.unique(tenths)]
            names = f"probability of class {classes[1]}", f"share of rows in class {classes[1]}"
        else:
            stated, happened = probabilities.max(1), classes[probabilities.argmax(1)] == y
            bins = np.array_split(np.argsort(stated), min(_BINS, len(stated)))
            names = "probability of the predicted class", "share of predictions that are right"
        return cls(
            np.array([stated[rows].mean() for rows in bins]),
            np.array([happened[rows].mean() for rows in bins]),
            np.array([len(rows) for rows in bins]),
            *names,
        )

    def _draw(self, ax: Axes) -> None:
        low, high = (end / self.counts for end in binom.interval(0.95, self.counts, self.stated))
        ax.fill_between(self.stated, low, high, color="0.88", linewidth=0, label="within chance")
        ax.plot([0, 1], [0, 1], "--", color="0.4", linewidth=1, label="calibrated")
        ax.plot(self.stated, self.observed, "o-", color="C0", markersize=4, label="observed")
        ax.set(xlabel=self.xlabel, ylabel=self.ylabel)
