"""Every row's interval, in the order of the predictions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import is_classifier
from sklearn.utils import check_consistent_length

from tnframe.backend import to_numpy
from tnframe.metrics.rows import censoring, exposed
from tnframe.plots.base import Display, interval_ends, one_output, percent, position_of, target_name
from tnframe.tables.inputs import check_aligned


@dataclass(eq=False)
class SortedIntervalDisplay(Display):
    """Predictions with their intervals, for any number of columns.

    Parameters
    ----------
    predicted, lower, upper : arrays of shape (n,)
    level : float, default 0.95
    observed : array of shape (n,), optional
        A regressor's targets.
    confident, wrong : arrays of shape (n,), optional
        A classifier's.
    ylabel : str
    censored : array of shape (n,), optional
        1 where the real value is larger than `observed`, and −1 where it is smaller.
    """

    predicted: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    level: float = 0.95
    observed: np.ndarray | None = None
    confident: np.ndarray | None = None
    wrong: np.ndarray | None = None
    ylabel: str = "target"
    censored: np.ndarray | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        level: float = 0.95,
        noise: bool = True,
        exposure: Any = None,
        censored: Any = None,
        output: Any = 0,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a regressor's `predict_interval`, or a classifier's `decision_interval`.

        With more than two classes it is that of each row's predicted class. Given y, the rows
        outside their interval, or of another class than predicted, are marked.

        Parameters
        ----------
        estimator : fitted estimator
        X : table of shape (n, columns)
        y : array, optional
        level : float, default 0.95
        noise : bool, default True
            Whether a regressor's intervals are of new observations.
        exposure, censored : arrays of shape (n,), optional
            As in `fit`. A censored row is outside only if all that it could be is.
        output : int or target's name, default 0
        ax : Axes, optional
        """
        check_aligned(X=X, y=y, censored=censored)
        check_consistent_length(X, y)
        if not is_classifier(estimator):
            output = position_of(estimator, output)
            observed = None if y is None else one_output(y, output)
            return cls(
                one_output(estimator.predict(X, **exposed(exposure)), output),
                *interval_ends(estimator, X, level, noise, output, exposure),
                level,
                observed,
                ylabel=target_name(y, output),
                censored=None if observed is None else censoring(censored, observed),
            ).plot(ax)
        scores = to_numpy(estimator.decision_function(X))
        ends = to_numpy(estimator.decision_interval(X, level))
        if scores.ndim == 2:
            scores, ends = scores.max(1), ends[np.arange(len(scores)), scores.argmax(1)]
        return cls(
            scores,
            ends[:, 0],
            ends[:, 1],
            level,
            confident=to_numpy(estimator.is_confident(X, level)),
            wrong=None if y is None else to_numpy(estimator.predict(X)) != to_numpy(y).ravel(),
            ylabel="decision function",
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        order = np.argsort(self.predicted)
        place = np.argsort(order)

        def mark(values: np.ndarray, rows: np.ndarray, style: str, color: str, name: str) -> None:
            label = f"{name} ({rows.mean():.1%})"
            ax.plot(place[rows], values[rows], style, color=color, markersize=3, label=label)

        band: dict[str, Any] = {"color": "C0", "alpha": 0.25, "linewidth": 0, "step": "mid"}
        label = f"{percent(self.level)} interval"
        ax.fill_between(place[order], self.lower[order], self.upper[order], label=label, **band)
        ax.plot(self.predicted[order], color="C0", label="prediction")
        if self.observed is not None:
            y, signs = self.observed, censoring(self.censored, self.observed)
            outside = ((y < self.lower) & (signs <= 0)) | ((y > self.upper) & (signs >= 0))
            mark(y, ~outside & (signs == 0), ".", "0.4", "inside")
            for side, style, name in (
                (1, "^", "larger than shown"),
                (-1, "v", "smaller than shown"),
            ):
                if (own := ~outside & (signs == side)).any():
                    mark(y, own, style, "C2", name)
            mark(y, outside, "o", "C3", "outside")
        if self.confident is not None:
            ax.axhline(0, color="k", linestyle="--", linewidth=0.8)
            mark(self.predicted, ~self.confident, "o", "C1", "uncertain")
        if self.wrong is not None:
            mark(self.predicted, self.wrong, "x", "k", "wrong")
        ax.set(xlabel="rows, sorted by prediction", ylabel=self.ylabel)
