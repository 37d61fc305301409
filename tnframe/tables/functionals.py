"""Rows that observe a derivative of the function, an integral, or a weighted sum of those."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tnframe.tables.columns import quantities
from tnframe.tables.inputs import check_aligned, on_host, read_new_rows
from tnframe.tables.rows import Rows
from tnframe.tables.schema import Schema

INTEGRAL = -1
"""The order that stands for an integral."""
MAX_ORDER = 4


@dataclass(frozen=True, eq=False)
class Functional:
    """One linear functional of f for each row of a table, for the `functionals` of `fit`.

    Make one with `value`, `derivative` or `integral`. They add and subtract, and a number, or one
    for each row, scales them. Columns go by name or by position, and all is in their raw units.

    Examples
    --------
    >>> import numpy as np
    >>> from tnframe import Functional
    >>> X = np.random.default_rng(0).uniform(size=(100, 2))
    >>> laplacian = Functional.derivative(X, {0: 2}) + Functional.derivative(X, {1: 2})
    """

    _terms: tuple[tuple[Any, Any, Mapping[Any, Any]], ...]

    __array_ufunc__ = None  # so that NumPy and pandas leave the arithmetic to this class
    __pandas_priority__ = 5000

    @classmethod
    def value(cls, X: Any) -> Self:
        """f at each row."""
        return cls(((1.0, X, {}),))

    @classmethod
    def derivative(cls, X: Any, orders: Mapping[Any, int]) -> Self:
        """A partial derivative at each row. `orders` gives some columns an order from 0 to 4."""
        if not (isinstance(orders, Mapping) and set(orders.values()) <= {*range(MAX_ORDER + 1)}):
            raise ValueError(f"orders must be a dict from columns to 0 to 4; got {orders!r}.")
        return cls(((1.0, X, dict(orders)),))

    @classmethod
    def integral(cls, X: Any, limits: Mapping[Any, tuple[Any, Any]]) -> Self:
        """The integral over some columns, with the others at each row's values.

        `limits` gives those columns (low, high), which are numbers or have one for each row.
        """
        if not (isinstance(limits, Mapping) and all(np.iterable(v) for v in limits.values())):
            raise ValueError(f"limits must be a dict from columns to (low, high); got {limits!r}.")
        return cls(((1.0, X, {column: tuple(ends) for column, ends in limits.items()}),))

    def __add__(self, other: Any) -> Self:
        if isinstance(other, int) and other == 0:  # where `sum` starts
            return self
        return (
            type(self)(self._terms + other._terms) if type(other) is type(self) else NotImplemented
        )

    def __mul__(self, factor: Any) -> Self:
        factor = np.asarray(on_host(factor), float)
        return type(self)(tuple((factor * weight, X, how) for weight, X, how in self._terms))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, other: Self) -> Self:
        return self + -other


@dataclass(frozen=True, eq=False)
class Terms:
    """Each row's Σ_t weights_t · L_t f. All arrays but the weights are (n, terms, columns).

    L takes each column's derivative of its order at x, or its `INTEGRAL` from x to `upper`.
    """

    weights: np.ndarray
    x: np.ndarray
    orders: np.ndarray
    upper: np.ndarray

    @classmethod
    def at(cls, X: np.ndarray, orders: Any = 0.0) -> Self:
        """One term in each row."""
        return cls(np.ones((len(X), 1)), X[:, None], np.zeros_like(X[:, None]) + orders, X[:, None])

    @classmethod
    def unpacked(cls, X: np.ndarray, columns: int) -> Self:
        """The inverse of `packed`."""
        each = X.reshape(len(X), -1, 1 + 3 * columns)
        return cls(each[..., 0], *np.split(each[..., 1:], 3, axis=2))

    def packed(self, count: int | None = None) -> np.ndarray:
        """As the X of `Rows`, which travel as any others. Terms of weight 0 make up a count."""
        each = np.concatenate([self.weights[..., None], self.x, self.orders, self.upper], 2)
        own = self.weights.shape[1]
        each = each[:, np.arange(count or own) % own]
        each[:, own:, 0] = 0.0
        return each.reshape(len(each), -1)

    def sizes(self, widths: Any) -> np.ndarray:
        """(n, terms): each term's value for a function of size 1 that changes over these widths."""
        factors = np.where(self.orders == INTEGRAL, self.upper - self.x, widths**-self.orders)
        return self.weights * factors.prod(2)


def scaled(rows: Rows, columns: int, shift: float, scale: float) -> Rows:
    """Packed rows of (f − shift) / scale."""
    of_one = Terms.unpacked(rows.X, columns).sizes(np.inf).sum(1)
    return replace(rows, y=(rows.y - shift * of_one) / scale)


def read_functionals(given: Iterable[Any], schema: Schema, owner: str) -> tuple[Rows, ...]:
    """Packed rows for each pair of a `Functional` and its observed values."""
    kinds = []
    for pair in given:
        if not (isinstance(pair, Sequence) and len(pair) == 2 and isinstance(pair[0], Functional)):
            raise ValueError("functionals must be a list of pairs, each (Functional, its values).")
        each = [_read_term(*term, schema, owner) for term in pair[0]._terms]
        if len(counts := {len(own) for own in each}) > 1:
            raise ValueError(f"A functional's terms need equally many rows; got {sorted(counts)}.")
        y = _for_each_row(pair[1], len(each[0]), "A functional's values")
        kinds.append(Rows(np.hstack(each), y, np.ones(len(y))))
    return tuple(kinds)


def read_gradients(gradients: Any, X: Any, numbers: np.ndarray, schema: Schema, kept: Any) -> Any:
    """(n, columns) for the rows that were `kept`, whose `numbers` these are. NaN is unknown."""
    check_aligned(X=X, gradients=gradients)
    if isinstance(gradients, Mapping):
        raise ValueError("gradients must be an array like X, or a data frame of some columns.")
    if isinstance(gradients, pd.DataFrame) and schema.has_text_names:
        gradients = gradients.set_axis(list(map(schema.position, gradients.columns)), axis=1)
        gradients = gradients.reindex(columns=range(len(schema.kinds)))
    gradients = np.asarray(quantities(on_host(gradients), "gradients"), float)
    if gradients.shape != (shape := (len(X), len(schema.kinds))):
        raise ValueError(f"gradients must have the shape of X, {shape}; got {gradients.shape}.")
    gradients = gradients if kept is None else gradients[kept]
    if np.isinf(gradients).any():
        raise ValueError("gradients contains infinity. NaN marks an unknown one.")
    _check_smooth(~np.isnan(gradients), numbers, schema)
    return gradients


def _read_term(weight: Any, X: Any, how: Mapping[Any, Any], schema: Schema, owner: str) -> Any:
    x = np.array(on_host(read_new_rows(X, schema, owner)), float)
    orders, upper = np.zeros(x.shape), x.copy()
    for name, each in how.items():
        column = schema.position(name)
        orders[:, column] = INTEGRAL if isinstance(each, tuple) else each
        if isinstance(each, tuple):
            ends = (schema.numbers_of(column, pd.Series(np.ravel(end), name=name)) for end in each)
            x[:, column], upper[:, column] = (_for_each_row(e, len(x), "Limits") for e in ends)
    _check_smooth(orders != 0, x, schema)
    return np.c_[_for_each_row(weight, len(x), "A functional's factors"), x, orders, upper]


def _for_each_row(values: Any, count: int, subject: str) -> np.ndarray:
    values = np.asarray(on_host(values), float).ravel()
    if len(values) not in (1, count) or not np.isfinite(values).all():
        raise ValueError(f"{subject} must be finite, and one for all {count} rows or one for each.")
    return values + np.zeros(count)


def _check_smooth(used: np.ndarray, x: np.ndarray, schema: Schema) -> None:
    rough = np.isnan(x) | np.isin(schema.kinds, ("category", "empty"))
    for row, column in np.argwhere(used & rough)[:1].tolist():
        name = schema.names[column] if schema.names else column
        cause = "a category" if schema.kinds[column] == "category" else f"missing in row {row}"
        raise ValueError(
            f"Column {name!r} is {cause}, so it has no derivative or integral there. Leave that "
            "gradient NaN."
        )
