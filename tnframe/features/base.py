"""The contract of a feature map."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from tnframe.backend import Array, backend_of, is_tensor, to_numpy
from tnframe.part import Part, TableShape, check_count
from tnframe.tables.summary import Column

MAX_SIZE = 256


@dataclass(frozen=True)
class ProductBasis:
    """A few functions that span all the products z_i·z_j, which makes the Gram matrix cheap.

    Parameters
    ----------
    span : callable
        ``span(x)`` is (Q, n).
    coefficients : callable
        For index arrays i and j of length P, ``coefficients(i, j)`` is the (P, Q) NumPy array with
        ``z[i] * z[j] == coefficients(i, j) @ span(x)``.
    """

    span: Callable[[Array], Array]
    coefficients: Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Mode:
    """One axis of the weight tensor.

    Parameters
    ----------
    basis : callable
        Maps a column's n raw values, in float64 on any backend, to (M, n) features. That of a
        `JointMap` takes (n, k) values.
    constant : array of shape (M,)
        The coefficients that best give the function 1.
    roughness : array of shape (M,)
        Each basis function's degree or frequency, counted from 0. All zeros if none is smoother.
    products : ProductBasis, optional
    """

    basis: Callable[[Array], Array]
    constant: np.ndarray
    roughness: np.ndarray
    products: ProductBasis | None = None

    @classmethod
    def graded(
        cls, basis: Callable[[Array], Array], size: int, products: ProductBasis | None = None
    ) -> Self:
        """The mode of a basis that starts with the function 1 and grows rougher in steps of 1."""
        return cls(basis, np.eye(size)[0], np.arange(float(size)), products)

    @property
    def size(self) -> int:
        """M, the number of basis functions."""
        return len(self.constant)


class FeatureMap(Part):
    """Turns one column into the features of one mode or several."""

    kind = "features"

    @abstractmethod
    def fit(self, column: Column, table: TableShape) -> Self:
        """Learn the column's scaling, in attributes that end in an underscore."""

    @abstractmethod
    def modes(self) -> list[Mode]:
        """The fitted map's modes. Their functions must pickle: use methods, not lambdas."""

    @abstractmethod
    def extrapolation_distance(self, x: Array) -> Array:
        """How far each value lies beyond what the features can tell: 0 for values like those seen.

        The sign tells the two sides apart. Predictions get this × a slope of extra deviation.
        """

    @abstractmethod
    def perturb_inputs(self, x: Array) -> tuple[Array, float]:
        """Nearby values, and their distance in the units above. This measures the slope."""

    def learnable(self) -> dict[str, np.ndarray]:
        """The fitted numbers that are to be learnt, each by name with rising values to try.

        `modes` must read them afresh, and on torch take a tensor for one.
        """
        return {}

    def get_state(self) -> dict[str, Any]:
        """With every tensor among its attributes, which a fit may have trained."""
        tensors = {name: own for name, own in vars(self).items() if is_tensor(own)}
        return super().get_state() | tensors

    def set_state(self, state: dict[str, Any]) -> None:
        """A tensor that `__init__` made takes its saved values."""
        for name, value in state.items():
            own: Any = getattr(self, name, None)
            if is_tensor(own):
                own.data = own.new_tensor(to_numpy(value))
            else:
                setattr(self, name, value)

    def hold_level(self) -> None:
        """Keep the features constant beyond the range, if it can: a fit has swung wildly there."""


class JointMap(FeatureMap):
    """Turns k columns together into the features of one mode or several.

    Where a `FeatureMap` takes or gives n values, this takes or gives (n, k). Name the columns in
    the estimator's `features`, as in ``{("latitude", "longitude"): part}``. Columns that get the
    map in any other way are grouped in their order, and the last group may be short.
    """

    max_columns: ClassVar[int] = 2
    columns_: Sequence[int]
    """The positions of its columns in the table, which the `Encoder` sets."""

    @abstractmethod
    def fit(self, columns: Sequence[Column], table: TableShape) -> Self:  # type: ignore[override]
        """Learn the columns' scaling, in attributes that end in an underscore."""


class NumericMap(FeatureMap):
    """A map of a number, scaled so that its range is [0, 1]. Subclasses add `modes`.

    Parameters
    ----------
    size : int, optional
        Basis functions per column, at most 256. By default the table's default size, or twice
        the number of distinct values if that is less.
    bounds : (low, high), optional
        A declared range, in place of the training range.
    """

    min_size: ClassVar[int] = 1
    reach: ClassVar[float] = 0.0
    """How many ranges outside its own the basis keeps growing, and so itself adds variance."""
    unbounded_ = False

    def __init__(self, size: int | None = None, bounds: tuple[float, float] | None = None) -> None:
        self.size = size
        self.bounds = bounds

    def check_settings(self) -> None:
        check_count(self, "size", self.min_size, MAX_SIZE)
        if self.bounds is not None:
            ends = np.asarray(self.bounds)
            numeric = ends.shape == (2,) and ends.dtype.kind in "iuf" and np.isfinite(ends).all()
            if not (numeric and ends[0] < ends[1]):
                raise ValueError(
                    f"{type(self).__name__}'s bounds must be two finite numbers (low, high) "
                    f"with low < high; got {self.bounds!r}."
                )

    def fit(self, column: Column, table: TableShape) -> Self:
        low, high = column.values[[0, -1]] if self.bounds is None else self.bounds
        self.low_, self.width_ = float(low), float(high) - float(low)
        if not self.width_:
            self.width_ = abs(self.low_) or 1.0
            self.low_ -= self.width_ / 2
        self.size_ = int(self.size or max(min(table.size, 2 * len(column.values)), self.min_size))
        return self

    def unit(self, x: Array) -> Array:
        """The position in the column's range, held within `reach` of [0, 1]."""
        reach = np.inf if self.unbounded_ else self.reach
        return backend_of(x).clip((x - self.low_) / self.width_, -reach, 1 + reach)

    def extrapolation_distance(self, x: Array) -> Array:
        return (x - self.low_) / self.width_ - self.unit(x)

    def perturb_inputs(self, x: Array) -> tuple[Array, float]:
        step = 0.1
        # An irrational turning point, so that rounding never decides a grid value's direction.
        inwards = 1 - 2 * backend_of(x).asarray(self.unit(x) > 0.24**0.5)
        return x + inwards * (step * self.width_), step
