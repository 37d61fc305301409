"""Two columns' effect, as a heat map."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from tnframe.inspection import PairEffect, pair_effect
from tnframe.plots.base import MAX_DISCRETE, Display, Unit, name_ticks, percent
from tnframe.tables.spellings import readable


@dataclass(eq=False)
class PairDisplay(Display):
    """A `pair_effect` in colour, with a dot in each cell whose band holds zero."""

    effect: PairEffect
    level: float = 0.95

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        columns: Sequence[int | str],
        *,
        joint: bool = False,
        level: float = 0.95,
        output: Any = 0,
        ax: Axes | None = None,
    ) -> Self:
        """Draw `tnframe.inspection.pair_effect`, with the first column across."""
        effect = pair_effect(estimator, columns, joint=joint, level=level, output=output)
        return cls(effect, level).plot(ax)

    def _draw(self, ax: Axes) -> None:
        effect = self.effect
        pairs = zip(effect.values, effect.categorical, strict=True)
        named = [categorical or len(values) <= MAX_DISCRETE for values, categorical in pairs]
        units = list(map(Unit.of, effect.values))
        shown = [unit(values) for unit, values in zip(units, effect.values, strict=True)]
        places = [np.arange(len(v)) if own else v for v, own in zip(shown, named, strict=True)]
        cells = ax.pcolormesh(
            *places, effect.mean.T, cmap="RdBu_r", norm=CenteredNorm(), rasterized=True
        )
        bar = ax.figure.colorbar(cells, ax=ax)
        kind = "joint effect" if effect.joint else "interaction's effect"
        bar.set_label(f"{kind} on {effect.scale}", parse_math=False)
        across, up = np.nonzero((effect.lower < 0) & (effect.upper > 0))
        if len(across):
            ax.plot(places[0][across], places[1][up], ".", color="0.4", markersize=2)
            ax.set_title(f"Dots: the {percent(self.level)} band holds zero", fontsize="small")
        for axis, values, own in zip((ax.xaxis, ax.yaxis), shown, named, strict=True):
            if own:
                name_ticks(axis, map(readable, values))
            elif values.dtype.kind == "M":
                axis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
                axis.set_major_formatter(ConciseDateFormatter(locator))
        ax.set(xlabel=units[0].label(effect.names[0]), ylabel=units[1].label(effect.names[1]))
