"""What a backend offers: TensorLy's functions, and the few that TensorLy lacks."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from scipy import special
from tensorly.backend import load_backend

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""

WORKER = "tnframe"
"""How the names of our own worker threads begin."""

_tensorly_backend = cache(load_backend)


@dataclass(frozen=True)
class Backend(ABC):
    """An array library with a dtype and a device.

    A name that is not defined here (``exp``, ``where``, ``stack``, ``qr``, ...) is TensorLy's
    function for this library. New arrays always come from the methods below, because TensorLy's
    own constructors default to float32 on torch.

    Parameters
    ----------
    dtype : {"float64", "float32"}, default "float64"
    device : str, default "cpu"
    """

    name: ClassVar[str]
    tensorly_name: ClassVar[str]

    dtype: str = "float64"
    device: str = "cpu"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_tensorly_backend(self.tensorly_name), name)

    @property
    def accurate(self) -> Self:
        """The same library and device in float64, where sums are added and systems solved."""
        return self if self.dtype == "float64" else replace(self, dtype="float64")

    def zeros(self, *shape: int) -> Array:
        """An array of zeros."""
        return self.full(shape, 0.0)

    def ones(self, *shape: int) -> Array:
        """An array of ones."""
        return self.full(shape, 1.0)

    def constant(self, values: np.ndarray) -> Array:
        """Like `asarray`, for a small table that is only read. A device receives it just once."""
        return self.asarray(values)

    def indices(self, positions: np.ndarray) -> Array:
        """Integers on this device, to index several arrays with."""
        return positions

    def product(self, a: Array, b: Array) -> Array:
        """a @ b, for matrices of which one is small and the other long."""
        return a @ b

    def inner(self, a: Array, b: Array) -> Array:
        """a @ b.T, for matrices that are much wider than they are tall, or stacks of them."""
        return a @ b.swapaxes(-1, -2)

    def sum_products(self, a: Array, b: Array) -> Array:
        """Σ_k a[k]·b[k], where the other axes broadcast."""
        return (a * b).sum(0)

    @abstractmethod
    def asarray(self, values: Any) -> Array:
        """`values` in this dtype and on this device, with no copy where none is needed."""

    @abstractmethod
    def full(self, shape: tuple[int, ...], value: float) -> Array:
        """An array filled with one value."""

    @abstractmethod
    def eye(self, size: int) -> Array:
        """The identity matrix."""

    @abstractmethod
    def take(self, array: Array, indices: Array, axis: int = 0) -> Array:
        """The entries at `indices` along an axis."""

    @abstractmethod
    def broadcast_to(self, array: Array, shape: tuple[int, ...]) -> Array:
        """A read-only view of `array` with this shape."""

    @abstractmethod
    def sliding_products(self, long: Array, short: Array) -> Array:
        """For two matrices, the contiguous stack of every ``long[s : s + len(short)] * short``."""

    @abstractmethod
    def searchsorted(self, knots: Array, values: Array) -> Array:
        """For each value, how many of the sorted knots are less than or equal to it."""

    @abstractmethod
    def cholesky(self, matrix: Array) -> Array | None:
        """The lower Cholesky factor, or None if the matrix is not positive definite."""

    def cholesky_of_sum(self, matrix: Array, blocks: Array) -> Array | None:
        """The `cholesky` factor of `add_blocks`, which a backend need not form."""
        return self.cholesky(self.add_blocks(matrix, blocks))

    def add_blocks(self, matrix: Array, blocks: Array) -> Array:
        """A matrix plus the block-diagonal one of a stack of square `blocks`."""
        (count, width, _), own = blocks.shape, np.arange(len(blocks))
        total = self.copy(matrix).reshape(count, width, count, width)
        total[own, :, own, :] += blocks
        return total.reshape(matrix.shape)

    @abstractmethod
    def solve_lower(self, lower: Array, right: Array, transpose: bool = False) -> Array:
        """L⁻¹b, or L⁻ᵀb, for a vector or a matrix b."""

    def ndtr(self, x: Array) -> Array:
        """Φ(x), the standard normal distribution function."""
        return special.ndtr(x)

    def log_ndtr(self, x: Array) -> Array:
        """log Φ(x), accurate far into the lower tail."""
        return special.log_ndtr(x)

    def ndtri(self, p: Array) -> Array:
        """Φ⁻¹(p)."""
        return special.ndtri(p)

    def device_memory(self) -> int | None:
        """The bytes of a device that has its own memory."""
        return None

    def gammaln(self, x: Array) -> Array:
        """log Γ(x)."""
        return self.asarray(special.gammaln(x))

    @abstractmethod
    def one_thread(self) -> AbstractContextManager[object]:
        """A context in which the library's own threads are held to one."""
