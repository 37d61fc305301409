"""Which columns matter, and how entangled they are."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from tnframe.calculus.sobol import SobolIndices, sobol
from tnframe.functions.output import Output
from tnframe.models.fit import fit_of
from tnframe.part import check_level

_RANK_SAMPLES, _RANK_DRAWS = 64, 5
_IMPORTANCE_SAMPLES, _IMPORTANCE_DRAWS = 256, 16


def sobol_indices(
    model: Any,
    *,
    level: float = 0.95,
    draws: int = 40,
    samples: int = 1024,
    output: Any = 0,
    random_state: Any = 0,
    distribution: Any = None,
) -> pd.DataFrame:
    """Each column's share of the function's variance: alone ("first"), and with others ("total").

    The inputs are taken as independent, each distributed as in the training table. With strongly
    dependent columns that includes rows unlike any seen, and the intervals widen accordingly.

    The indices are the means over functions from the posterior, and are exact for each. Their
    intervals run from "first_low" to "total_high".

    Parameters
    ----------
    model : fitted estimator
    level : float, default 0.95
    draws : int, default 40
    samples : int, default 1024
        For a model that is not exact, each draw's quasi-random points: a power of two. The
        intervals then cover that error too.
    output : int, class or target's name, default 0
        An integer is a position if there is one, so pass a class such as 1 as "1".
    random_state : int or Generator, default 0
    distribution : optional
        Another for the columns, as in `TensorFunction.integrate`.

    Returns
    -------
    pandas.DataFrame
        A row for each column. `columns.name` is the target or class, and ``attrs["exact"]`` is
        False if the indices were sampled.
    """
    chosen = Output.of(model, output)
    found = drawn_indices(chosen, draws, samples, random_state, distribution)
    first, total = ([getattr(each, name) for each in found] for name in ("first", "total"))
    columns = shares("first", first, level) | shares("total", total, level)
    return _described(pd.DataFrame(columns, index=chosen.fit.schema.names), chosen, found)


def interactions(
    model: Any,
    *,
    level: float = 0.95,
    draws: int = 40,
    samples: int = 1024,
    output: Any = 0,
    random_state: Any = 0,
    distribution: Any = None,
) -> pd.DataFrame:
    """Each pair's share of the function's variance, beyond what its two columns have alone.

    These are Sobol's second-order indices. A draw's pairs are those of the 100 columns that
    interact most in it, or of 8 if it is sampled. The arguments are as in `sobol_indices`.

    Returns
    -------
    pandas.DataFrame
        Strongest first: the columns "column" and "other", and their "share", "share_low" and
        "share_high". A pair that no draw has is left out.
    """
    chosen = Output.of(model, output)
    found = drawn_indices(chosen, draws, samples, random_state, distribution, pairs=True)
    pairs, values = pair_indices(found)
    names = np.array(chosen.domain.names, object)[np.reshape(pairs, (-1, 2)).astype(int)]
    table = pd.DataFrame(
        {"column": names[:, 0], "other": names[:, 1]} | shares("share", values, level)
    )
    table = table.sort_values("share", ascending=False, kind="stable", ignore_index=True)
    return _described(table, chosen, found)


def importances(model: Any) -> np.ndarray:
    """The columns' total Sobol indices, averaged over outputs and scaled to sum to 1."""
    fit = fit_of(model)
    outputs, rng = range(fit.model.outputs), np.random.default_rng(fit.seed)
    settings = _IMPORTANCE_DRAWS, _IMPORTANCE_SAMPLES, rng
    found = (each for k in outputs for each in drawn_indices(Output(fit, k, None), *settings))
    totals = np.sum([each.total for each in found], axis=0)
    return totals / (np.sum(totals) or 1.0)


def drawn_indices(
    chosen: Output,
    draws: int,
    samples: int,
    random_state: Any,
    distribution: Any = None,
    pairs: bool = False,
) -> list[SobolIndices]:
    """Those of each draw."""
    if draws < 2 or samples < 2 or samples & (samples - 1):
        raise ValueError("draws must be at least 2, and samples a power of two from 2.")
    rng, domain = np.random.default_rng(random_state), chosen.domain
    measure = domain.under(distribution, range(domain.width))
    return [sobol(each, measure, samples, rng, pairs) for each in chosen.draws(draws, rng)]


def pair_indices(found: list[SobolIndices]) -> tuple[list[tuple[int, int]], np.ndarray]:
    """The pairs that any draw has, and their (draws, pairs) indices."""
    values: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.zeros(len(found)))
    for number, each in enumerate(found):
        for pair, value in each.pairs.items():
            values[pair][number] = value
    return sorted(values), np.reshape([values[p] for p in sorted(values)], (-1, len(found))).T


def shares(name: str, values: Any, level: float) -> dict[str, np.ndarray]:
    """The mean over the draws, and the ends of its interval, as three columns."""
    check_level(level)
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0).clip(0, 1)
    return {name: np.mean(values, 0).clip(0, 1), f"{name}_low": low, f"{name}_high": high}


def _described(table: pd.DataFrame, chosen: Output, found: list[SobolIndices]) -> pd.DataFrame:
    table.attrs["exact"] = all(each.exact for each in found)
    return table.rename_axis(columns=chosen.name)


def effective_rank(
    model: Any, *, share: float = 0.99, output: Any = 0, random_state: Any = 0
) -> int:
    """How many products g(first columns)·h(other columns) hold this share of the variance.

    It is the most over all ways to cut the columns in their order, and so a lower bound on the rank
    that CP or TT needs. If it is near the rank that was fitted, a higher one may help. It is the
    median over five function draws, with inputs as in `sobol_indices`, and at most 64.

    Parameters
    ----------
    model : fitted estimator
    share : float, default 0.99
    output : int, class or target's name, default 0
        An integer is a position if there is one, so pass a class such as 1 as "1".
    random_state : int or Generator, default 0
    """
    check_level(share)
    chosen, rng, ranks = Output.of(model, output), np.random.default_rng(random_state), []
    for function in chosen.draws(_RANK_DRAWS, rng):
        left, right = (chosen.domain.measure.sample(_RANK_SAMPLES, rng) for _ in range(2))
        columns, rank = np.arange(left.shape[1]), 1
        for cut in columns[1:]:
            grid = np.where(columns < cut, left[:, None], right)
            values = function(grid.reshape(-1, len(columns))).reshape(grid.shape[:2])
            left_out = np.cumsum(np.linalg.svdvals(values - values.mean())[::-1] ** 2)
            rank = max(rank, int((left_out > (1 - share) * left_out[-1]).sum()))
        ranks.append(rank)
    return int(np.median(ranks))
