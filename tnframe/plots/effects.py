"""One column's effect, with its band."""

from dataclasses import dataclass
from typing import Any, Self

from matplotlib.axes import Axes

from tnframe.inspection import Effect, column_effect
from tnframe.plots.base import Display, percent


@dataclass(eq=False)
class EffectDisplay(Display):
    """An `effect` from `tnframe.inspection.column_effect`."""

    effect: Effect
    level: float = 0.95

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        column: int | str,
        X: Any = None,
        *,
        level: float = 0.95,
        output: int = 0,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the partial dependence on a column, averaged over rows of X if it is given."""
        return cls(column_effect(estimator, column, X, level=level, output=output), level).plot(ax)

    def _draw(self, ax: Axes) -> None:
        effect, label = self.effect, f"{percent(self.level)} band"
        ax.axhline(0, color="0.7", linewidth=0.8)
        if effect.categorical:
            places = range(len(effect.values))
            ax.vlines(places, effect.lower, effect.upper, color="C0", alpha=0.4, lw=6, label=label)
            ax.plot(places, effect.mean, "o", color="C0")
            ax.set_xticks(places, effect.values, parse_math=False)
            ax.set_xlim(-0.5, len(places) - 0.5)
        else:
            ends = effect.lower, effect.upper
            ax.fill_between(effect.values, *ends, color="C0", alpha=0.3, linewidth=0, label=label)
            ax.plot(effect.values, effect.mean, color="C0")
        ax.set(xlabel=effect.name, ylabel="effect")
