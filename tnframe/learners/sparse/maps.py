"""Feature maps in place of bins: which columns have one, and the basis of such an axis."""

from collections.abc import Container, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from tnframe.backend import Array, backend_of, row_products
from tnframe.calculus.bases import ModeBasis
from tnframe.features import Categorical, Column, Encoder, FeatureMap, JointMap
from tnframe.part import IncompatibleParts, TableShape
from tnframe.records import record
from tnframe.registry import resolve
from tnframe.tables import Schema

# Every draw of a factor takes Cholesky factors of this size.
MAX_FUNCTIONS = 128


def maps_of(features: Any, schema: Schema, monotone: Container[int]) -> dict[int, FeatureMap]:
    """A fresh map for each column that `features` gives one. A monotone column needs its bins."""
    if isinstance(features, Mapping):
        if any(isinstance(key, tuple) and key not in (schema.names or ()) for key in features):
            raise ValueError("A sparse model takes feature maps of one column each, and no tuples.")
        given = {schema.position(key): each for key, each in features.items()}
        if len(given) < len(features):
            raise ValueError(
                "features names a column twice. A column can have only one feature map."
            )
    else:
        numbers = (n for n, kind in enumerate(schema.kinds) if kind in ("number", "duration"))
        given = {n: features for n in numbers if n not in monotone}
        if features is not None:
            resolve("features", features)
    maps = {n: resolve("features", each) for n, each in given.items() if each is not None}
    for column, each in maps.items():
        label = schema.names[column] if schema.names else column
        name = f"features gives {type(each).__name__} to the column {label!r}"
        if isinstance(each, JointMap):
            raise ValueError(f"{name}, but a sparse model takes only maps of one column.")
        if schema.kinds[column] == "category" and not isinstance(each, Categorical):
            raise ValueError(f"{name}, whose categories are no numbers. Leave it out of features.")
        if column in monotone:
            raise ValueError(f"{name}, which is monotone. Only bins can keep it so.")
    return maps


@record("map_basis")
@dataclass(frozen=True, eq=False)
class MapBasis(ModeBasis):
    """The function 1, whether the value is missing, and else a map's features.

    Those of several modes are all their products.
    """

    @classmethod
    def of(cls, feature_map: FeatureMap, column: Column, shape: TableShape) -> Self:
        """With the map fitted to the column."""
        fitted = Encoder.fit([feature_map], [column], shape)
        if feature_map.learnable():
            raise IncompatibleParts(
                f"A sparse model learns each factor's smoothness, but not {feature_map!r}'s own "
                "parameters. Give them as numbers, or use TensorRegressor."
            )
        basis = cls(Encoder(fitted.maps, fitted.medians, (True,)), 0)
        if (count := len(basis.constant) - 2) > MAX_FUNCTIONS:
            raise ValueError(
                f"{type(feature_map).__name__} has {count} functions, and a sparse model takes up "
                f"to {MAX_FUNCTIONS} for a column. Lower its size."
            )
        return basis

    @cached_property
    def roughness(self) -> np.ndarray:
        """That of each of the map's features."""
        return reduce(np.add.outer, (mode.roughness for mode in self.encoder.modes[:-1])).ravel()

    @property
    def constant(self) -> np.ndarray:
        return np.eye(1, 2 + len(self.roughness))[0]

    @cached_property
    def key(self) -> Hashable:
        return "map", ModeBasis(self.encoder, 0).key

    def features(self, x: Array) -> Array:
        """(size, n)."""
        xp, (*own, missing) = backend_of(x), self.encoder.bases(x[:, None])
        return xp.concatenate([missing, xp.asarray(row_products(own)) * (1 - missing[1])])

    def values(self, core: Array, x: Array) -> Array:
        return core.T @ self.features(x)
