"""Where the targets fall in their own forecasts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import binom
from sklearn.base import is_classifier

from tnframe.metrics.calibration import PitRange
from tnframe.metrics.rows import exposed
from tnframe.plots.base import Display, one_output, position_of, target_name
from tnframe.tables.inputs import check_aligned

_ROWS_PER_BIN = 25
_MIN_BINS, _MAX_BINS = 5, 20


@dataclass(eq=False)
class PITDisplay(Display):
    """A histogram of the probability integral transform, which is flat for a calibrated model.

    A U means that the forecasts are too narrow, a hump too wide, and a slope that they are biased.
    The grey band is where a calibrated model's bars end 95% of the time.

    Parameters
    ----------
    values : array of shape (n,)
    randomised : bool, default False
    name : str, default "target"
    """

    values: np.ndarray
    randomised: bool = False
    name: str = "target"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        exposure: Any = None,
        censored: Any = None,
        output: Any = 0,
        random_state: Any = 0,
        ax: Axes | None = None,
    ) -> Self:
        """Draw `tnframe.metrics.pit` of a regressor's `predict_distribution`.

        Parameters
        ----------
        estimator : fitted regressor
        X, y
            Rows that it was not fitted to.
        exposure, censored : arrays of shape (n,), optional
            As in `fit`.
        output : int or target's name, default 0
        random_state : int or Generator, default 0
            Counts, masses and censored rows are spread at random over their probability.
        ax : Axes, optional
        """
        check_aligned(X=X, y=y, censored=censored)
        if is_classifier(estimator):
            raise ValueError("PITDisplay draws a regressor. For classes, use ReliabilityDisplay.")
        output = position_of(estimator, output)
        ranges = PitRange.of(y, estimator.predict_distribution(X, **exposed(exposure)), censored)
        values = one_output(ranges.draw(random_state), output)
        return cls(values, ranges.is_random, target_name(y, output)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        rows = len(self.values)
        bins = min(max(rows // _ROWS_PER_BIN, _MIN_BINS), _MAX_BINS)
        low, high = (end * bins / rows for end in binom.interval(0.95, rows, 1 / bins))
        ax.axhspan(low, high, color="0.88", linewidth=0, label="within chance")
        ax.axhline(1, linestyle="--", color="0.4", linewidth=1, label="calibrated")
        style: dict[str, Any] = {"color": "C0", "alpha": 0.55, "edgecolor": "white"}
        edges = np.linspace(0, 1, bins + 1).tolist()
        heights, *_ = ax.hist(self.values, edges, density=True, label="observed", **style)
        ax.legend(fontsize="small", loc="upper center", ncols=3)
        kind = "randomised PIT" if self.randomised else "PIT"
        ax.set(xlabel=f"{kind} of {self.name}", ylabel="density", xlim=(0, 1))
        ax.set_ylim(0, 1.15 * max(np.max(heights), high))
