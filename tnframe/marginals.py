"""The training columns' distributions, taken as independent, and Sobol indices under them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from tnframe.features import Column
from tnframe.records import record

_QUANTILES = 256


@record("marginals")
@dataclass(frozen=True, eq=False)
class Marginals:
    """(256, columns): equally likely values of each column, in rising order and gaps last.

    No row of the training table is kept.
    """

    values: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Column], total_weight: float) -> Self:
        """From summaries of a table whose rows have this total weight."""
        ranks = (np.arange(_QUANTILES) + 0.5) / _QUANTILES * total_weight
        picks = (np.searchsorted(np.cumsum(column.weights), ranks) for column in columns)
        return cls(
            np.column_stack(
                [np.r_[c.values, np.nan][at] for c, at in zip(columns, picks, strict=True)]
            )
        )

    def at(self, uniform: np.ndarray) -> np.ndarray:
        """Rows of the table's numbers, from (n, columns) points of the unit cube."""
        return np.take_along_axis(self.values, (uniform * len(self.values)).astype(int), 0)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Rows that spread evenly over each column."""
        return self.at(stats.qmc.LatinHypercube(self.values.shape[1], rng=rng).random(count))

    def sobol(
        self, function: Callable[[np.ndarray], np.ndarray], samples: int, rng: np.random.Generator
    ) -> np.ndarray:
        """(2, columns): a function's first-order and total indices, by SciPy's estimator."""
        count = self.values.shape[1]
        points = stats.qmc.Sobol(2 * count, rng=rng).random(samples)
        A, B = self.at(points[:, :count]), self.at(points[:, count:])
        mixed = np.array([function(np.where(own, B, A)) for own in np.eye(count, dtype=bool)])
        values = {"f_A": function(A)[None], "f_B": function(B)[None], "f_AB": mixed[:, None]}
        # SciPy divides by the variance, and a constant function has none to share out.
        if not np.ptp(values["f_A"]):
            return np.zeros((2, count))
        indices = stats.sobol_indices(func=values, n=samples)
        return np.reshape([indices.first_order, indices.total_order], (2, count))
