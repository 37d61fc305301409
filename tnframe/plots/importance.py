"""Which columns matter, alone and with others."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from tnframe.inspection import sobol_indices
from tnframe.plots.base import Display, name_ticks

_MAX_COLUMNS = 15


@dataclass(eq=False)
class ImportanceDisplay(Display):
    """The `sobol_indices` of the 15 columns that matter most, with their intervals."""

    indices: pd.DataFrame

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, level: float = 0.95, output: Any = 0, ax: Axes | None = None
    ) -> Self:
        """Draw `tnframe.inspection.sobol_indices`: each column's share of the variance."""
        return cls(sobol_indices(estimator, level=level, output=output)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        table = self.indices.nlargest(_MAX_COLUMNS, "total")
        for name, label, shift in ("total", "with its interactions", -0.2), ("first", "alone", 0.2):
            places = np.arange(len(table)) + shift
            ax.barh(places, table[name], 0.4, label=label, alpha=0.8)
            ax.hlines(
                places, table[f"{name}_low"], table[f"{name}_high"], color="black", linewidth=1
            )
        name_ticks(ax.yaxis, table.index)
        ax.locator_params("x", nbins=5)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.set(xlim=0, ylim=(len(table) - 0.4, -0.6), xlabel="share of the function's variance")
