"""The probability of lasting beyond each time."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from scipy import stats
from sklearn.base import is_classifier
from sklearn.utils import check_consistent_length

from tnframe.metrics.rows import censoring, exposed, targets_of
from tnframe.plots.base import Display, one_output, percent, position_of, shortened, target_name
from tnframe.tables.inputs import check_aligned

_POINTS = 100


@dataclass(eq=False)
class SurvivalDisplay(Display):
    """Predicted survival curves, beside the Kaplan-Meier estimate that their mean should follow.

    Parameters
    ----------
    times, mean : arrays of shape (points,)
        The mean over rows of the probability of a value above each time.
    rows : list of (name, array of shape (points,)), optional
        The curves of single rows.
    kaplan_meier : (times, estimate, lower, upper), optional
    level : float, default 0.95
        Of the estimate's band.
    discrete : bool, default False
        Whether the curves fall in steps.
    name : str, default "target"
    """

    times: np.ndarray
    mean: np.ndarray
    rows: list[tuple[str, np.ndarray]] = field(default_factory=list)
    kaplan_meier: tuple[np.ndarray, ...] | None = None
    level: float = 0.95
    discrete: bool = False
    name: str = "target"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        exposure: Any = None,
        censored: Any = None,
        rows: Sequence[int] = (),
        level: float = 0.95,
        output: Any = 0,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the `sf` of a regressor's `predict_distribution`.

        Parameters
        ----------
        estimator : fitted regressor
        X : table of shape (n, columns)
        y : array, optional
            For the Kaplan-Meier estimate, which is left out if any row is left-censored.
        exposure, censored : arrays of shape (n,), optional
            As in `fit`.
        rows : sequence of int, optional
            The positions of rows that get a curve of their own, named by a frame's index.
        level : float, default 0.95
        output : int or target's name, default 0
        ax : Axes, optional
        """
        check_aligned(X=X, y=y, censored=censored)
        if is_classifier(estimator):
            raise ValueError("SurvivalDisplay draws a regressor of times, and not a classifier.")
        check_consistent_length(X, y)
        output = position_of(estimator, output)
        forecast = estimator.predict_distribution(X, **exposed(exposure))
        if y is None:
            seen = np.array([np.median(one_output(forecast.ppf(q), output)) for q in (0.01, 0.95)])
            estimate = None
        else:
            targets = targets_of(forecast, y)
            seen = one_output(targets, output)
            estimate = _kaplan_meier(seen, one_output(censoring(censored, targets), output), level)
        times = np.linspace(min(seen.min(), 0), seen.max(), _POINTS)
        times = np.unique(times.round()) if forecast.discrete else times
        curves = np.array([one_output(forecast.sf(time), output) for time in times]).T
        if wrong := [row for row in rows if row not in range(-len(curves), len(curves))]:
            raise ValueError(f"There is no row {wrong[0]!r} among {len(curves):,}.")
        index = X.index if hasattr(X, "iloc") else range(len(curves))
        unit = getattr(index, "name", None) or "row"
        own = [(f"{unit} {index[row]}", curves[row]) for row in rows]
        described = level, forecast.discrete, target_name(y, output)
        return cls(times, curves.mean(0), own, estimate, *described).plot(ax)

    def _draw(self, ax: Axes) -> None:
        if self.kaplan_meier is not None:
            times, estimate, lower, upper = self.kaplan_meier
            ax.fill_between(times, lower, upper, step="post", color="0.88", linewidth=0)
            label = f"Kaplan-Meier, with its {percent(self.level)} band"
            ax.step(times, estimate, where="post", color="0.3", linewidth=1, label=label)
        steps = "steps-post" if self.discrete else "default"
        ax.plot(self.times, self.mean, color="C0", drawstyle=steps, label="predicted, mean of rows")
        for number, (name, curve) in enumerate(self.rows):
            style: dict[str, Any] = {"color": f"C{number % 9 + 1}", "drawstyle": steps}
            ax.plot(self.times, curve, "--", linewidth=1, label=shortened(name), **style)
        ax.set(xlabel=self.name, ylabel="probability of a larger value", ylim=(0, 1.02))


def _kaplan_meier(y: np.ndarray, signs: np.ndarray, level: float) -> tuple[np.ndarray, ...] | None:
    if (signs < 0).any():
        warnings.warn("Kaplan-Meier takes no left-censored rows, so it is not drawn.", stacklevel=3)
        return None
    curve = stats.ecdf(stats.CensoredData.right_censored(y, signs > 0)).sf
    with warnings.catch_warnings():
        # Greenwood's interval is undefined once the estimate is 0, and is then not drawn.
        warnings.simplefilter("ignore", RuntimeWarning)
        band = curve.confidence_interval(level)
    each = (np.r_[1, part.probabilities] for part in (curve, band.low, band.high))
    return np.r_[min(y.min(), 0), curve.quantiles], *each
