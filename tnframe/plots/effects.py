"""One column's effect, with its band."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tnframe.inspection import Effect, column_effect
from tnframe.plots.base import MAX_DISCRETE, Display, Unit, name_ticks, percent


@dataclass(eq=False)
class EffectDisplay(Display):
    """A `column_effect`: a curve above a rug of its percentiles, or a point for each value."""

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
        output: Any = 0,
        ax: Axes | None = None,
    ) -> Self:
        """Draw `tnframe.inspection.column_effect`, the partial dependence on a column."""
        return cls(column_effect(estimator, column, X, level=level, output=output), level).plot(ax)

    def _draw(self, ax: Axes) -> None:
        effect, label = self.effect, f"{percent(self.level)} band"
        ends, few = (effect.lower, effect.upper), len(effect.values) <= MAX_DISCRETE
        unit = Unit.of(effect.values)
        values = unit(effect.values)
        ax.axhline(0, color="0.7", linewidth=0.8)
        if effect.categorical or few:
            places = np.arange(len(effect.values)) if effect.categorical else values
            width = min(6, 150 / len(places))
            ax.vlines(places, *ends, color="C0", alpha=0.4, linewidth=width, label=label)
            ax.plot(places, effect.mean, "o", color="C0", markersize=max(width, 2))
            if effect.categorical:
                name_ticks(ax.xaxis, effect.values)
                ax.set_xlim(-0.5, len(places) - 0.5)
            elif values.dtype.kind == "f":
                ax.xaxis.set_major_locator(MaxNLocator(min_n_ticks=2, integer=True))
                ax.margins(x=0.5 / len(places))
        else:
            ax.fill_between(values, *ends, color="C0", alpha=0.3, linewidth=0, label=label)
            ax.plot(values, effect.mean, color="C0")
            if effect.rug is not None:
                bottom = ax.get_xaxis_transform()
                ax.vlines(unit(effect.rug), 0, 0.03, color="0.3", linewidth=0.6, transform=bottom)
        scale = effect.scale or effect.output
        ax.set(xlabel=unit.label(effect.name), ylabel=f"effect on {scale}" if scale else "effect")
