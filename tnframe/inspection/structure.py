"""Which columns matter, and how entangled they are."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from tnframe.estimators.base import TensorEstimator
from tnframe.inspection.outputs import Output
from tnframe.part import check_level

_RANK_SAMPLES = 64
_RANK_DRAWS = 5


def sobol_indices(
    model: TensorEstimator,
    *,
    level: float = 0.95,
    draws: int = 40,
    samples: int = 1024,
    output: Any = 0,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Each column's share of the function's variance: alone ("first"), and with others ("total").

    The inputs are taken as independent, each distributed as in the training table. With strongly
    dependent columns that includes rows unlike any seen, and the intervals widen accordingly.

    Each of `draws` functions from the posterior gets its own `samples` quasi-random points (a power
    of two). So the intervals, "first_low" to "total_high", cover both sources of error.

    Parameters
    ----------
    model : fitted estimator
    level : float, default 0.95
    draws, samples : int, default 40 and 1024
    output : int, class or target's name, default 0
        An integer is a position if there is one, so pass a class such as 1 as "1".
    random_state : int or Generator, default 0

    Returns
    -------
    pandas.DataFrame
        A row for each column. `columns.name` is the target or class.
    """
    check_level(level)
    if draws < 2 or samples < 2 or samples & (samples - 1):
        raise ValueError("draws must be at least 2, and samples a power of two from 2.")
    rng = np.random.default_rng(random_state)
    chosen = Output.of(model, output)
    functions = islice(chosen.functions(rng), draws)
    indices = np.array([model.fit_.marginals.sobol(each, samples, rng) for each in functions])
    low, high = np.quantile(indices, [(1 - level) / 2, (1 + level) / 2], axis=0)
    table = {
        name + suffix: values[number].clip(0, 1)
        for number, name in enumerate(("first", "total"))
        for suffix, values in (("", indices.mean(0)), ("_low", low), ("_high", high))
    }
    return pd.DataFrame(table, index=model.fit_.schema.names).rename_axis(columns=chosen.name)


def effective_rank(
    model: TensorEstimator, *, share: float = 0.99, output: Any = 0, random_state: Any = 0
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

    Returns
    -------
    int
    """
    check_level(share)
    rng, ranks = np.random.default_rng(random_state), []
    for function in islice(Output.of(model, output).functions(rng), _RANK_DRAWS):
        left, right = (model.fit_.marginals.sample(_RANK_SAMPLES, rng) for _ in range(2))
        columns, rank = np.arange(left.shape[1]), 1
        for cut in columns[1:]:
            grid = np.where(columns < cut, left[:, None], right)
            values = function(grid.reshape(-1, len(columns))).reshape(grid.shape[:2])
            left_out = np.cumsum(np.linalg.svdvals(values - values.mean())[::-1] ** 2)
            rank = max(rank, int((left_out > (1 - share) * left_out[-1]).sum()))
        ranks.append(rank)
    return int(np.median(ranks))
