"""A plain table of the effects and interactions that matter."""

from typing import Any

import numpy as np
import pandas as pd

from tnframe.calculus import Expansion
from tnframe.functions.output import Output
from tnframe.inspection.effects import surface
from tnframe.inspection.grids import Grid, grids_for
from tnframe.inspection.structure import drawn_indices, pair_indices, shares
from tnframe.tables.spellings import readable

_DRAWS, _SAMPLES, _ROWS = 40, 256, 4096
_MIN_SHARE = 0.01
_EFFECT_COLUMNS = ["effect", "effect_low", "effect_high", "lowest_at", "highest_at"]
# The extremes are sought where this share is near, or an even one, of the rows off the mode.
_MIN_ROWS = 0.005


def summary(model: Any, level: float, output: Any) -> pd.DataFrame:
    """See `TensorEstimator.summary`."""
    chosen = Output.of(model, output)
    domain, found = chosen.domain, drawn_indices(chosen, _DRAWS, _SAMPLES, 0, pairs=True)
    pairs, values = pair_indices(found)
    terms = [*((column,) for column in range(domain.width)), *pairs]
    table = pd.DataFrame(shares("share", np.c_[[each.first for each in found], values], level))
    table = table[table.share >= _MIN_SHARE].sort_values("share", ascending=False, kind="stable")
    functions = [chosen.mean(), *chosen.draws(_DRAWS, np.random.default_rng(0))]
    effects = [
        _effect(functions, grids_for(functions[0], domain, terms[at], cycles=True), level)
        for at in table.index
    ]
    table = table.join(pd.DataFrame(effects, table.index, _EFFECT_COLUMNS))
    table.index = [" × ".join(map(domain.title, terms[at])) for at in table.index]
    if (between := chosen.fit.details(chosen.position).group_variance) is not None:
        variance = functions[0](domain.measure.sample(_ROWS, np.random.default_rng(0))).var()
        table = _with_groups(table, between, float(variance), level)
    table.attrs["exact"] = all(each.exact for each in found)
    return table.rename_axis(columns=chosen.scale)


def _with_groups(
    table: pd.DataFrame, between: np.ndarray, variance: float, level: float
) -> pd.DataFrame:
    """With a row for the groups, whose effect is their deviation. They take their share of all."""
    own = shares("share", np.c_[between / (between + variance + 1e-300)], level)
    table[list(own)] *= 1 - own["share"].item()
    ends = np.quantile(between, [(1 - level) / 2, (1 + level) / 2])
    effects = [*np.sqrt([between.mean(), *ends]), "", ""]
    row = pd.DataFrame(own | dict(zip(_EFFECT_COLUMNS, effects, strict=True)), ["between groups"])
    return pd.concat([table, row]).sort_values("share", ascending=False, kind="stable")


def _is_common(shares: np.ndarray) -> np.ndarray:
    return shares >= (1 - shares.max()) * min(_MIN_ROWS, shares.mean() / 2)


def _effect(functions: list[Expansion], grids: list[Grid], level: float) -> list[Any]:
    """The rise between the mean's two extremes, its interval over the draws, and their places."""
    mean, *draws = (surface(each, grids) for each in functions)
    common = np.ix_(*(_is_common(grid.shares) for grid in grids))
    seen = np.full(mean.shape, np.nan)
    seen[common] = mean[common]
    low, high = (np.unravel_index(find(seen), mean.shape) for find in (np.nanargmin, np.nanargmax))
    ends = np.quantile([own[high] - own[low] for own in draws], [(1 - level) / 2, (1 + level) / 2])
    places = ([readable(g.values[i]) for g, i in zip(grids, at, strict=True)] for at in (low, high))
    return [mean[high] - mean[low], *ends, *map(", ".join, places)]
