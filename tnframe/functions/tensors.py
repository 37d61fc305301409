"""A function from a user's own TensorLy tensor and feature maps."""

import operator
from functools import partial, reduce
from typing import Any

import numpy as np
from tensorly.cp_tensor import CPTensor

from tnframe.backend import Array, backend_of, get_backend
from tnframe.calculus import Expansion, Measure
from tnframe.calculus.bases import mode_bases
from tnframe.calculus.interop import cores_of
from tnframe.calculus.measure import Points, uniform_nodes
from tnframe.calculus.trains import chain
from tnframe.features import Categorical, Column, Encoder, FeatureMap, NumericMap
from tnframe.functions.domain import InputSpace
from tnframe.part import TableShape
from tnframe.registry import resolve
from tnframe.tables import Schema
from tnframe.tables.inputs import on_host, read_inputs
from tnframe.tables.marginals import Marginals


def from_tensorly(
    tensor: Any, features: Any, X: Any
) -> tuple[Expansion, InputSpace, Expansion | None]:
    """See `TensorFunction.from_tensorly`. The last is the function with the tensor's gradient."""
    cores, weights = cores_of(tensor)
    sizes = [len(core) for core in cores]
    given = features.maps if isinstance(features, Encoder) else features
    given = given if isinstance(given, list | tuple) else [given] * len(sizes)
    # A map that is to be fitted takes its size from the tensor, if each column has one mode.
    own_sizes = sizes if len(given) == len(sizes) else [None] * len(given)
    maps = list(map(_sized, given, own_sizes))
    if X is None:
        schema = Schema(None, ("number",) * len(maps), ((),) * len(maps))
        measure = Measure(dict(enumerate(map(_uniform, maps))))
        columns = [Column.of(*points) for points in measure.points.values()]
    else:
        schema, numbers = read_inputs(on_host(X), None, "TensorFunction", False)
        if len(schema.kinds) != len(maps):
            raise ValueError(f"X has {len(schema.kinds)} columns, for {len(maps)} feature maps.")
        columns = list(map(Column.of, numbers.T))
        measure = Measure.of(Marginals.of(columns, len(numbers)))
    encoder = features if isinstance(features, Encoder) else _encoder(maps, columns)
    if (found := [mode.size for mode in encoder.modes]) != sizes:
        raise ValueError(f"The tensor's modes have the sizes {sizes}, and the features' {found}.")
    function = Expansion(blocks=(chain(mode_bases(encoder), cores, weights),))
    return function, InputSpace(schema, measure, get_backend()), _traced(tensor, encoder)


def _sized(given: Any, size: int | None) -> FeatureMap:
    if isinstance(given, FeatureMap) and given.get_state():
        return given
    own: FeatureMap = resolve("features", given)
    return own.set_params(size=size) if own.get_params().get("size", 0) is None else own


def _encoder(maps: list[FeatureMap], columns: list[Column]) -> Encoder:
    shape, pairs = TableShape(1.0, len(maps), 1.0), zip(maps, columns, strict=True)
    fitted = tuple(own if own.get_state() else _fitted(own, column, shape) for own, column in pairs)
    return Encoder(fitted, tuple(c.quantile(0.5) for c in columns), (False,) * len(maps)).checked()


def _fitted(own: FeatureMap, column: Column, shape: TableShape) -> FeatureMap:
    """A model holds its polynomials far from its rows. A user's own is meant everywhere."""
    if isinstance(own, NumericMap) and own.reach:
        own.unbounded_ = True
    return own.fit(column, shape)


def _traced(tensor: Any, encoder: Encoder) -> Expansion | None:
    """The same function on torch, if a part of the tensor needs its gradient."""
    is_cp = isinstance(tensor, CPTensor)
    parts = [*tensor.factors, *([tensor.weights] if is_cp else [])]
    if not any(getattr(each, "requires_grad", False) for each in parts):
        return None
    return Expansion.of(partial(_contracted, encoder, parts, [each + 0 for each in parts], is_cp))


def _contracted(
    encoder: Encoder, given: list[Array], parts: list[Array], is_cp: bool, X: Array
) -> Array:
    if any((now != then).any() for now, then in zip(given, parts, strict=True)):
        raise ValueError("The tensor has changed since from_tensorly. Call that after every step.")
    xp, bases = backend_of(X), encoder.bases(X)
    pairs = [(xp.asarray(z).T, xp.asarray(part)) for z, part in zip(bases, parts, strict=False)]
    if is_cp:
        return reduce(operator.mul, (z @ factor for z, factor in pairs)) @ xp.asarray(parts[-1])
    slices = ((z @ core).swapaxes(0, 1) for z, core in pairs)
    return reduce(operator.matmul, slices).diagonal(0, 1, 2).sum(1)


def _uniform(own: Any) -> Points:
    """Over a map's levels, its fitted range, its bounds, or else [0, 1]."""
    if isinstance(own, Categorical):
        levels = getattr(own, "levels_", np.arange(float(own.size or 1)))
        return levels, np.full(len(levels), 1 / len(levels))
    low, high = (0.0, 1.0) if getattr(own, "bounds", None) is None else own.bounds
    nodes, weights = uniform_nodes()
    return getattr(own, "low_", low) + getattr(own, "width_", high - low) * nodes, weights
