"""The distinct inputs of a table, with all that a normal likelihood knows of their rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tnframe.learners.gp.matern.cells import cell_means
from tnframe.tables import Rows
from tnframe.tables.copies import hashes


@dataclass(frozen=True, eq=False)
class Points:
    """Each has its (points, width) `inputs`, its (points, outputs) mean `targets`, and a `weight`.

    Its rows' squares around that mean add up to `scatter`, with `repeats` degrees of freedom.
    """

    inputs: np.ndarray
    targets: np.ndarray
    weight: np.ndarray
    scatter: np.ndarray
    repeats: np.ndarray

    @classmethod
    def of(cls, rows: Rows, inputs: np.ndarray, Y: np.ndarray) -> tuple[Self, np.ndarray]:
        """From each row's inputs and targets. Also each row's point. Whole weights are copies."""
        own, weight = pd.factorize(hashes(rows.X))[0], rows.weight
        targets = cell_means(own, Y, weight)
        scatter = np.bincount(own, weight * ((Y - targets[own]) ** 2).sum(1))
        repeats = np.bincount(own, weight if (weight % 1 == 0).all() else None) - 1.0
        firsts = np.unique(own, return_index=True)[1]
        return cls(inputs[firsts], targets, np.bincount(own, weight), scatter, repeats), own

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(each[index] for each in vars(self).values()))
