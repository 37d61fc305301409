"""Frozen dataclasses that a model file may hold, known by a name that never changes."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np

from tnframe.backend import Backend, is_tensor

T = TypeVar("T")

RECORDS: dict[str, type] = {}


def record(name: str) -> Callable[[type[T]], type[T]]:
    """Declare a dataclass storable, under the `name` that model files call it.

    Its fields may be arrays, plain values, parts, other records, and tuples of these.
    """
    return declare(RECORDS, name)


def declare(table: dict[str, type], name: str) -> Callable[[type[T]], type[T]]:
    """Enter a class in a table under `name`. Only its own redefinition may replace it."""
    if not isinstance(name, str):
        raise TypeError('The decorator needs a name for model files, as in @record("my_model").')

    def enter(cls: type[T]) -> type[T]:
        earlier = table.get(name, cls)
        if (earlier.__module__, earlier.__qualname__) != (cls.__module__, cls.__qualname__):
            raise ValueError(f"The name {name!r} is taken by {earlier!r}.")
        table[name] = cls
        return cls

    return enter


def moved(value: Any, backend: Backend) -> Any:
    """A copy with every array on `backend`."""
    if isinstance(value, np.ndarray) or is_tensor(value):
        return backend.asarray(value)
    if isinstance(value, Backend):
        return backend
    if isinstance(value, tuple):
        return tuple(moved(item, backend) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in fields(value) if field.init]
        return replace(value, **{name: moved(getattr(value, name), backend) for name in names})
    return value
