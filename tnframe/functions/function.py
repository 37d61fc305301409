"""A fitted function that can be taken out of its model and worked with."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from tnframe.backend import Array, backend_of, is_tensor, to_numpy
from tnframe.calculus import Expansion, Measure
from tnframe.calculus.interop import WeightTensor
from tnframe.calculus.rounding import rounded
from tnframe.functions.domain import InputSpace
from tnframe.functions.search import Box, Maximum, maximum
from tnframe.functions.tensors import from_tensorly
from tnframe.models.rowwise import rowwise
from tnframe.part import check_positive

_STEP = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class TensorFunction:
    """A function of a table's columns: raw units in, and the scale of the likelihood's link out.

    Get one from an estimator's `mean_function` or `sample_functions`, or from `from_tensorly`.
    Functions and numbers combine with +, − and ×, and ``f[k]`` is one of several outputs.
    """

    _outputs: tuple[Expansion, ...]
    _domain: InputSpace
    _flat: bool = True
    _traced: Expansion | None = None

    __array_ufunc__ = None  # so that NumPy's numbers leave the arithmetic to this class

    @classmethod
    def from_tensorly(cls, tensor: Any, features: Any, X: Any = None) -> Self:
        """f(x) = ⟨tensor, z₁(x₁) ⊗ ⋯ ⊗ z_D(x_D)⟩.

        Parameters
        ----------
        tensor : CPTensor, TTTensor or TRTensor
            Of real numbers. Its gradient is kept by calls on tensors, also after +, −, × and `fix`.
        features : FeatureMap or its name, a list with one for each column, or an Encoder
            A map with no size takes that of its mode. Fitted maps are used as they are.
        X : table, optional
            Gives the columns' names, ranges and distributions. Without it, each is uniform over its
            map's bounds, or over [0, 1].
        """
        function, domain, traced = from_tensorly(tensor, features, X)
        return cls((function,), domain, _traced=traced)

    @property
    def columns(self) -> list[Any]:
        """Their names, or else their positions."""
        return self._domain.names

    @property
    def exact(self) -> bool:
        """Whether it is a sum of products over its columns. If not, its calculus is sampled."""
        return all(each.exact for each in self._outputs)

    @rowwise
    def __call__(self, X: Any) -> Array:
        inputs = self._domain.inputs(X)
        if self._traced and is_tensor(inputs):
            return self._answer([self._traced(inputs)], X)
        if getattr(X, "requires_grad", False) and self._domain.backend.name == "numpy":
            self._in_closed_form("keep a gradient before its model is moved with to('torch')")
        return self._answer([each(inputs) for each in self._outputs], X)

    @rowwise
    def gradient(self, X: Any) -> Array:
        """The derivative by each column, per raw unit, or per second of a time.

        It is 0 for a category or a missing value, and from the right at a kink.

        Parameters
        ----------
        X : table of shape (n, columns)

        Returns
        -------
        array of shape (n, columns) or (n, outputs, columns)
        """
        rows, box = to_numpy(self._domain.inputs(X)), Box.of(self._domain, None)
        steps = _STEP * (box.high - box.low)
        return self._answer([each.gradient(rows, steps) for each in self._outputs], X)

    def integrate(self, columns: Any = None, distribution: Any = None) -> Any:
        """The mean over some columns, each by itself.

        Parameters
        ----------
        columns : name, position or list of them, optional
            By default all.
        distribution : optional
            By default each column's in training. Or a tuple (low, high) for a uniform one, a list
            of equally likely values, one of SciPy's distributions, or a dict of these by column.

        Returns
        -------
        TensorFunction of the other columns, or a float if none remain
        """
        positions = self._domain.positions(columns)
        return self._averaged(self._domain.under(distribution, positions), positions)

    def fix(self, values: Mapping[Any, Any] | None = None, /, **named: Any) -> Any:
        """The function at given values of some columns.

        Parameters
        ----------
        values : dict, optional
            By name or by position.
        **named
            By name.

        Returns
        -------
        TensorFunction of the other columns, or a float if none remain
        """
        domain, points = self._domain, {}
        for name, value in {**(values or {}), **named}.items():
            if pd.api.types.is_list_like(value):
                raise ValueError(f"Column {name!r} can be fixed at one value; got {value!r}.")
            column = domain.schema.position(name)
            points[column] = domain.numbers(column, [value]), np.ones(1)
        return self._averaged(Measure(points), sorted(points))

    def round(self, tol: float = 1e-6, rank: int | None = None) -> Self:
        """Nearly the same function, as one tensor train of the lowest rank that is found to do.

        Parameters
        ----------
        tol : float, default 1e-6
            The root mean square error over the training range, in the function's standard
            deviations there.
        rank : int, optional
            The highest rank, which overrides `tol`. At most 128.
        """
        if not (isinstance(tol, Real) and 0 <= tol < 1):
            raise ValueError(f"tol must be a number from 0 to under 1; got {tol!r}.")
        check_positive(rank=1 if rank is None else rank)
        measure = self._domain.widened()
        outputs = (rounded(each, measure, tol, rank) for each in self._in_closed_form("be rounded"))
        return replace(self, _outputs=tuple(outputs), _traced=None)

    def maximize(self, bounds: Any = None, random_state: Any = 0) -> Maximum:
        """The largest value that a search from many starts finds. To minimise, maximise −f.

        Parameters
        ----------
        bounds : optional
            (low, high) for all columns, a pair for each, or a dict by column. A column may instead
            have one value or a set of values. One that is left out has its training range.
        random_state : int or Generator, default 0

        Returns
        -------
        Maximum
            The pair (x, value).
        """
        box, rng = Box.of(self._domain, bounds), np.random.default_rng(random_state)
        row, value = maximum(self._only(self._outputs), box, rng)
        table = self._domain.table(row[None])
        return Maximum(table.iloc[0].rename(None) if self._domain.schema.names else row, value)

    def to_tensorly(self) -> Any:
        """Its weights within the training range, on the backend that is selected in TensorLy.

        Returns
        -------
        CPTensor if it is a sum of plain products, or else TTTensor
            With the modes that `modes` describes.
        """
        return self._weights().to_tensorly()

    def modes(self) -> list[pd.Index]:
        """What each mode of `to_tensorly` runs over.

        Returns
        -------
        list of pandas.Index
            Each is named by its column, or by (column, calendar part). A dense model's numbers the
            basis functions. A sparse model's holds the knots and NaN, or NaN, "(unseen)" and the
            levels.
        """
        names, levels = self.columns, self._domain.schema.levels
        return [a.basis.labels(names[a.column], levels[a.column]) for a in self._weights().axes]

    def to_torch(self) -> Any:
        """The same function as a module, whose `state_dict` holds all that it needs.

        Returns
        -------
        torch.nn.Module
            Its parameters are the cores, and the feature maps' own. It takes (..., columns)
            numbers: a category's position among the sorted levels, and a time's seconds since 1970.
        """
        from tnframe.functions.module import FunctionModule

        outputs, domain = self._in_closed_form("become a torch module"), self._domain
        return FunctionModule(outputs, domain.width, self._flat, domain.valid)

    def __getitem__(self, output: int) -> Self:
        return replace(self, _outputs=(self._outputs[operator.index(output)],), _flat=True)

    def __add__(self, other: Any) -> Self:
        return self._combined(operator.add, other)

    def __mul__(self, other: Any) -> Self:
        if isinstance(other, Real):
            outputs = tuple(f.scaled(float(other)) for f in self._outputs)
            traced = self._traced and self._traced.scaled(float(other))
            return replace(self, _outputs=outputs, _traced=traced)
        return self._combined(operator.mul, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, other: Any) -> Self:
        return self + -other

    def __rsub__(self, other: Any) -> Self:
        return -self + other

    def __truediv__(self, number: float) -> Self:
        return self * (1 / number)

    def __repr__(self) -> str:
        outputs = f", outputs={len(self._outputs)}" * (not self._flat)
        return f"TensorFunction(columns={self.columns}{outputs}, exact={self.exact})"

    def _answer(self, values: Sequence[Array], X: Any) -> Array:
        stacked = values[0] if self._flat else backend_of(values[0]).stack(values, 1)
        return self._domain.answer(stacked, X)

    def _averaged(self, measure: Measure, columns: list[int]) -> Any:
        domain = self._domain
        outputs = tuple(each.averaged(measure, columns, domain.width) for each in self._outputs)
        if len(columns) < domain.width:
            fixed = all(len(measure.points[column][0]) == 1 for column in columns)  # else sampled
            traced = None
            if self._traced and fixed:
                traced = self._traced.averaged(measure, columns, domain.width)
            return replace(self, _outputs=outputs, _domain=domain.without(columns), _traced=traced)
        values = np.concatenate([each(np.zeros((1, 0))) for each in outputs])
        return float(values[0]) if self._flat else values

    def _combined(self, combine: Callable[[Expansion, Expansion], Expansion], other: Any) -> Self:
        if isinstance(other, Real):
            other = type(self)((Expansion(float(other)),), self._domain)
        if not isinstance(other, type(self)):
            return NotImplemented
        if other._domain.width > self._domain.width:
            return other._combined(combine, self)
        places = self._domain.places_of(other._domain)
        own, theirs = self._outputs, [each.reading(places) for each in other._outputs]
        count = max(len(own), len(theirs))
        if {len(own), len(theirs)} - {1, count}:
            raise ValueError(f"The functions have {len(own)} and {len(theirs)} outputs.")
        outputs = tuple(combine(own[k % len(own)], theirs[k % len(theirs)]) for k in range(count))
        traced = None
        if count == 1 and (self._traced or other._traced):
            traced = combine(
                self._traced or own[0], (other._traced or other._outputs[0]).reading(places)
            )
        return replace(self, _outputs=outputs, _flat=self._flat and other._flat, _traced=traced)

    def _weights(self) -> WeightTensor:
        return WeightTensor(self._only(self._in_closed_form("become a tensor")))

    def _only(self, outputs: Sequence[Expansion]) -> Expansion:
        if len(outputs) > 1:
            raise ValueError(f"The function has {len(outputs)} outputs. Pick one, as in f[0].")
        return outputs[0]

    def _in_closed_form(self, purpose: str) -> tuple[Expansion, ...]:
        if not self.exact:
            raise ValueError(
                f"This function cannot {purpose}, since it is no sum of products over its columns. "
                "A GP, a hurdle, a map of several columns, and Auto's rotated, boosted or warped "
                "members are not."
            )
        return self._outputs
