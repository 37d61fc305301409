"""Increasing maps of the real line: inverse links, and transformations of a target."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from tnframe.backend import Array, backend_of
from tnframe.records import record

_MAX_EXPONENT = 300.0  # the square of such a value still fits a float
_TINY = 1e-300


class Transform(ABC):
    """An increasing function y = t(f), on any backend.

    One that a model holds must be a `tnframe.records.record` dataclass, so that it can be saved.

    Attributes
    ----------
    linear : bool
        Whether the mean of t(f) is t of the mean.
    max_variance : float
        As an inverse link, the most variance of f that a forecast counts.
    """

    linear: ClassVar[bool] = False
    max_variance: ClassVar[float] = math.inf

    def reaches(self, y: float) -> bool:
        """Whether some f has t(f) = y."""
        return True

    def describe_inverse(self, name: str) -> str:
        """What f is called, for a y of this name."""
        return f"{name}, on the link's scale"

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
    shift, scale : float or array
        The scale is positive.
    """

    shift: Array = 0.0
    scale: Array = 1.0
    linear = True

    def __call__(self, f: Array) -> Array:
        return self.shift + self.scale * f

    def inverse(self, y: Array) -> Array:
        return (y - self.shift) / self.scale

    def slope(self, f: Array) -> Array:
        return backend_of(f).full((), 1.0) * self.scale


@record("exp")
@dataclass(frozen=True)
class Exp(Transform):
    """y = exp(f + shift): the inverse of the log link. It stays finite however large f is."""

    shift: float = 0.0
    # The mean grows as exp(variance / 2), so far from the rows it would have no bound.
    max_variance = 2.0

    def reaches(self, y: float) -> bool:
        return y > 0

    def describe_inverse(self, name: str) -> str:
        return f"log {name}"

    def __call__(self, f: Array) -> Array:
        xp = backend_of(f).accurate
        return xp.exp(xp.clip(xp.asarray(f) + self.shift, None, _MAX_EXPONENT))

    def inverse(self, y: Array) -> Array:
        xp = backend_of(y).accurate
        return xp.log(xp.clip(xp.asarray(y), _TINY, None)) - self.shift

    def slope(self, f: Array) -> Array:
        return self(f)


@record("power_warp")
@dataclass(frozen=True)
class PowerWarp(Transform):
    """The inverse of f = y^power, or of f = log y if the power is 0.

    Above `top` it goes on as a straight line, so that a function that overshoots the training
    targets is not magnified. Below 0, a positive power keeps the sign.

    Parameters
    ----------
    power : float
        From 0 to 1.
    top : float
        A positive value of y.
    """

    power: float
    top: float

    def reaches(self, y: float) -> bool:
        return bool(self.power or y > 0)

    def describe_inverse(self, name: str) -> str:
        known = {0: f"log {name}", 0.5: f"√{name}", 1: name}
        return known.get(self.power, f"{name} to the power {self.power:.2g}")

    def __call__(self, f: Array) -> Array:
        xp, held = backend_of(f), self._held(f)
        curved = xp.sign(held) * abs(held) ** (1 / self.power) if self.power else xp.exp(held)
        return curved + self._top_slope * (f - held)

    def inverse(self, y: Array) -> Array:
        xp = backend_of(y)
        held = xp.clip(y, None if self.power else _TINY, self.top)
        curved = xp.sign(held) * abs(held) ** self.power if self.power else xp.log(held)
        return curved + xp.clip(y - self.top, 0.0, None) / self._top_slope

    def slope(self, f: Array) -> Array:
        held = self._held(f)
        return abs(held) ** (1 / self.power - 1) / self.power if self.power else self(held)

    @property
    def _top_slope(self) -> float:
        return self.top ** (1 - self.power) / (self.power or 1.0)

    def _held(self, f: Array) -> Array:
        highest = self.top**self.power if self.power else math.log(self.top)
        return backend_of(f).clip(f, None, highest)


@dataclass(frozen=True)
class Smeared(Transform):
    """factor · warp(f): about the mean of y, which noise lifts above warp(f) (Duan, 1983)."""

    warp: Transform
    factor: float

    def describe_inverse(self, name: str) -> str:
        return self.warp.describe_inverse(name)

    def __call__(self, f: Array) -> Array:
        return self.factor * self.warp(f)

    def inverse(self, y: Array) -> Array:
        return self.warp.inverse(y / self.factor)

    def slope(self, f: Array) -> Array:
        return self.factor * self.warp.slope(f)
