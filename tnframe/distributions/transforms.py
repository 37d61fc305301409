"""Increasing maps of the real line: inverse links, and transformations of a target."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from tnframe.backend import Array, backend_of
from tnframe.records import record

_MAX_EXPONENT = 300.0  # the square of such a value still fits a float
_TINY = 1e-300


class Transform(ABC):
    """An increasing function y = t(f), on any backend.

    Subclasses are `tnframe.records.record` dataclasses, so that they can be saved.

    Attributes
    ----------
    linear : bool
        Whether the mean of t(f) is t of the mean.
    """

    linear: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, f: Array) -> Array:
        """t(f)."""

    @abstractmethod
    def inverse(self, y: Array) -> Array:
        """The f with t(f) = y."""

    @abstractmethod
    def slope(self, f: Array) -> Array:
        """t′(f), in a shape that broadcasts against f."""


@record("affine")
@dataclass(frozen=True, eq=False)
class Affine(Transform):
    """y = shift + scale·f.

    Parameters
    ----------
    shift : float or array
    scale : float
        Positive.
    """

    shift: Array = 0.0
    scale: float = 1.0
    linear = True

    def __call__(self, f: Array) -> Array:
        return self.shift + self.scale * f

    def inverse(self, y: Array) -> Array:
        return (y - self.shift) / self.scale

    def slope(self, f: Array) -> Array:
        return backend_of(f).full((), self.scale)


@record("exp")
@dataclass(frozen=True)
class Exp(Transform):
    """y = exp(f): the inverse of the log link. It stays finite however large f is."""

    def __call__(self, f: Array) -> Array:
        xp = backend_of(f).accurate
        return xp.exp(xp.clip(xp.asarray(f), None, _MAX_EXPONENT))

    def inverse(self, y: Array) -> Array:
        xp = backend_of(y).accurate
        return xp.log(xp.clip(xp.asarray(y), _TINY, None))

    def slope(self, f: Array) -> Array:
        return self(f)
