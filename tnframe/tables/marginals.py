"""The training columns' distributions, taken as independent, and Sobol indices under them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from tnframe.records import record
from tnframe.tables.summary import Column

_MARGIN = 0.05  # of a range, by which a later table may reach further


@record("marginals")
@dataclass(frozen=True, eq=False)
class Marginals:
    """Each column's `values`, in rising order and NaN last, and the `cumulative` share up to each.

    No row of the training table is kept.
    """

    values: tuple[np.ndarray, ...]
    cumulative: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, columns: Sequence[Column], total_weight: float) -> Self:
        """From summaries of a table whose rows have this total weight."""
        values = [np.r_[column.values, [np.nan] * column.has_gaps] for column in columns]
        shares = [np.r_[np.cumsum(column.weights) / total_weight, 1.0] for column in columns]
        return cls(tuple(values), tuple(s[: len(v)] for v, s in zip(values, shares, strict=True)))

    def covers(self, columns: Sequence[Column], kinds: Sequence[str]) -> bool:
        """Whether a later table has about these ranges, and no new category or missing value."""
        return all(map(_covers, self.values, columns, kinds))

    def at(self, uniform: np.ndarray) -> np.ndarray:
        """Rows of the table's numbers, from (n, columns) points of the unit cube."""
        columns = zip(self.values, self.cumulative, uniform.T, strict=True)
        return np.column_stack([v[np.searchsorted(shares[:-1], u)] for v, shares, u in columns])

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Rows that spread evenly over each column."""
        return self.at(stats.qmc.LatinHypercube(len(self.values), rng=rng).random(count))

    def sobol(
        self, function: Callable[[np.ndarray], np.ndarray], samples: int, rng: np.random.Generator
    ) -> np.ndarray:
        """(2, columns): a function's first-order and total indices, by SciPy's estimator."""
        count = len(self.values)
        points = stats.qmc.Sobol(2 * count, rng=rng).random(samples)
        A, B = self.at(points[:, :count]), self.at(points[:, count:])
        mixed = np.array([function(np.where(own, B, A)) for own in np.eye(count, dtype=bool)])
        values = {"f_A": function(A)[None], "f_B": function(B)[None], "f_AB": mixed[:, None]}
        # SciPy divides by the variance, and a constant function has none to share out.
        if not np.ptp(values["f_A"]):
            return np.zeros((2, count))
        if count == 1:  # which SciPy's estimator cannot take
            return np.ones((2, 1))
        indices = stats.sobol_indices(func=values, n=samples)
        return np.reshape([indices.first_order, indices.total_order], (2, count))


def _covers(values: np.ndarray, column: Column, kind: str) -> bool:
    seen, now = values[~np.isnan(values)], column.values
    if kind == "category":  # unseen and missing ones have negative codes
        return bool(np.isin(now[now < 0], seen).all())
    if (column.has_gaps and len(seen) == len(values)) or (len(now) and not len(seen)):
        return False
    margin = _MARGIN * (seen[-1] - seen[0]) if len(seen) else 0
    return not len(now) or (seen[0] - margin <= now[0] and now[-1] <= seen[-1] + margin)
