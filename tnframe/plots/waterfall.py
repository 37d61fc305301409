"""How one row's columns lead from the average to its prediction."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from tnframe.functions.output import Output
from tnframe.inspection import Attribution, shapley_values
from tnframe.part import check_positive
from tnframe.plots.base import Display, percent, shortened
from tnframe.tables.inputs import on_host
from tnframe.tables.pieces import rows_at
from tnframe.tables.schema import as_table
from tnframe.tables.spellings import readable


@dataclass(eq=False)
class WaterfallDisplay(Display):
    """One row's Shapley values, largest first and end to end, in the target's own units.

    Under a link they add up on its scale, so a bar's length in units also depends on those above.

    Parameters
    ----------
    attribution : Attribution
        From `tnframe.inspection.shapley_values`.
    row : int, default 0
    level : float, default 0.95
    max_columns : int, default 10
        The others share one bar.
    probability : float, optional
        That of the class, in which the waterfall then ends.
    """

    attribution: Attribution
    row: int = 0
    level: float = 0.95
    max_columns: int = 10
    probability: float | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        row: int = 0,
        *,
        level: float = 0.95,
        output: Any = 0,
        ax: Axes | None = None,
    ) -> Self:
        """Explain the row of X at a position.

        Parameters
        ----------
        estimator : fitted estimator
        X : table of shape (n, columns)
        row : int, default 0
        level : float, default 0.95
        output : int, class or target's name, default 0
        ax : Axes, optional
        """
        table = as_table(on_host(X), cls.__name__)
        if not -len(table) <= row < len(table):
            raise ValueError(f"There is no row at position {row} among {len(table):,}.")
        own = rows_at(table, slice(row, row + 1 or None))
        chosen, why = Output.of(estimator, output), shapley_values(estimator, own, output=output)
        if chosen.label is None or chosen.name == "grade":
            return cls(why, 0, level).plot(ax)
        chance = float(estimator.predict_proba(own)[0, chosen.label])
        return cls(why, 0, level, probability=chance).plot(ax)

    def _draw(self, ax: Axes) -> None:
        check_positive(max_columns=self.max_columns)
        why, row = self.attribution, self.row
        order = np.argsort(-abs(why.values[row]), kind="stable")
        shown, rest = np.split(order, [self.max_columns + (len(order) == self.max_columns + 1)])
        steps = np.r_[why.values[row, shown], [why.values[row, rest].sum()] * bool(len(rest))]
        path = why.base_values[row] + np.r_[0, np.cumsum(steps)]
        in_units = why.inverse_link or np.asarray
        ends, places = in_units(path), np.arange(len(steps))
        changes, ax.use_sticky_edges = np.diff(ends), False
        ax.barh(
            places, changes, 0.65, ends[:-1], color=np.where(changes > 0, "C3", "C0"), alpha=0.8
        )
        ax.vlines(ends[1:-1], places[:-1], places[1:], color="0.5", linewidth=0.6)
        if why.std[row].any():
            low, high = in_units(path[: len(shown)] + why.interval(self.level)[row, shown].T)
            label = f"{percent(self.level)} interval"
            ax.hlines(places[: len(shown)], low, high, color="black", linewidth=1, label=label)
        last = readable(ends[-1])
        if self.probability is not None:
            last = f"probability {self.probability:.1%}"
        mark = partial(ax.axvline, color="0.3", linewidth=0.9)
        mark(ends[0], linestyle=":", label=f"baseline: {readable(ends[0])}")
        mark(ends[-1], linestyle="--", label=f"this row: {last}")
        names = [
            f"{shortened(why.feature_names[c])} = {shortened(readable(why.data[row, c]))}"
            for c in shown
        ]
        ax.set_yticks(
            places, names + [f"{len(rest)} other columns"] * bool(len(rest)), parse_math=False
        )
        signed = [
            ("+" if change >= 0 else "−") + readable(float(f"{abs(change):.3g}"))
            for change in changes
        ]
        ax.secondary_yaxis("right").set_yticks(places, signed)
        ax.set_ylim(len(steps) - 0.4, -0.6)
        ax.set_xlabel((why.output or "target") if why.inverse_link else why.scale)
        ax.legend(
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=3,
            fontsize="small",
            frameon=False,
            columnspacing=1,
            handlelength=1.5,
        )
