"""One indicator per category."""

from typing import Self

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.features.base import MAX_SIZE, FeatureMap, Mode, ProductBasis
from tnframe.part import TableShape, check_count
from tnframe.tables.columns import MAX_CATEGORIES
from tnframe.tables.summary import Column

DEFAULT_SIZE = 64


class Categorical(FeatureMap):
    """An indicator for each distinct value. An unseen value gets the average over those seen.

    Parameters
    ----------
    size : int, optional
        The most indicators to use: 64 by default, and at most 256. If there are more categories,
        the rarest share the last indicator.
    """

    def __init__(self, size: int | None = None) -> None:
        self.size = size

    def check_settings(self) -> None:
        check_count(self, "size", 1, MAX_SIZE)

    def fit(self, column: Column, table: TableShape) -> Self:
        if len(column.values) > MAX_CATEGORIES + 1:  # a frame's missing values are one more
            raise ValueError(
                f"A categorical column may have at most {MAX_CATEGORIES:,} categories. "
                "Drop the column if it is an identifier, or group its values."
            )
        by_frequency = np.argsort(np.argsort(-column.weights, kind="stable"))
        self.levels_ = column.values
        self.indicators_ = np.minimum(by_frequency, (self.size or DEFAULT_SIZE) - 1)
        self.shares_ = np.bincount(self.indicators_, column.weights) / column.weights.sum()
        return self

    def modes(self) -> list[Mode]:
        size = len(self.shares_)
        products = ProductBasis(self._span, self._coefficients)
        return [Mode(self._basis, np.ones(size), np.zeros(size), products)]

    def extrapolation_distance(self, x: Array) -> Array:
        xp = backend_of(x)
        return xp.asarray(xp.constant(self.levels_)[self._level(x)] != x)

    def perturb_inputs(self, x: Array) -> tuple[Array, float]:
        return backend_of(x).constant(np.roll(self.levels_, 1))[self._level(x)], 1.0

    def _level(self, x: Array) -> Array:
        xp = backend_of(x)
        return xp.searchsorted(xp.constant(self.levels_[1:]), x)

    def _span(self, x: Array) -> Array:
        """The indicators, and one more for unseen values."""
        xp, unseen = backend_of(x), self.extrapolation_distance(x)
        own = xp.constant(self.indicators_)[self._level(x)]
        seen = xp.asarray(xp.constant(np.arange(len(self.shares_))[:, None]) == own) * (1 - unseen)
        return xp.concatenate([seen, unseen[None]])

    def _basis(self, x: Array) -> Array:
        span = self._span(x)
        return span[:-1] + backend_of(x).constant(self.shares_[:, None]) * span[-1]

    def _coefficients(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        features = np.c_[np.eye(len(self.shares_)), self.shares_]
        return features[i] * features[j]
