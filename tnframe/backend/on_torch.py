"""The torch backend. Importing this module imports torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from tnframe.backend.base import Array, Backend


class TorchBackend(Backend):
    """Arrays are `torch.Tensor`. Every method keeps the autograd graph."""

    name = "torch"
    tensorly_name = "pytorch"

    def asarray(self, values: Any) -> Array:
        if not isinstance(values, torch.Tensor):
            # torch can share neither read-only memory nor negative strides.
            values = torch.from_numpy(np.array(values, dtype=self.dtype, order="C"))
        return values.to(device=self.device, dtype=getattr(torch, self.dtype))

    def full(self, shape: tuple[int, ...], value: float) -> Array:
        return torch.full(shape, value, dtype=getattr(torch, self.dtype), device=self.device)

    def take(self, array: Array, indices: Array, axis: int = 0) -> Array:
        indices = torch.as_tensor(indices, device=self.device)
        shape = (*array.shape[:axis], *indices.shape, *array.shape[axis + 1 :])
        return array.index_select(axis, indices.reshape(-1)).reshape(shape)

    def broadcast_to(self, array: Array, shape: tuple[int, ...]) -> Array:
        return array.expand(shape)

    def windows(self, array: Array, count: int, length: int) -> Array:
        return array.unfold(0, length, 1)[:count].movedim(-1, 1)

    def searchsorted(self, knots: Array, values: Array) -> Array:
        return torch.searchsorted(knots, values.detach().contiguous(), right=True)

    def cholesky(self, matrix: Array) -> Array | None:
        lower, failed = torch.linalg.cholesky_ex(matrix)
        return None if failed else lower

    def solve_lower(self, lower: Array, right: Array, transpose: bool = False) -> Array:
        columns = right.reshape(len(right), -1)
        triangle = lower.T if transpose else lower
        return torch.linalg.solve_triangular(triangle, columns, upper=transpose).reshape(
            right.shape
        )

    def ndtr(self, x: Array) -> Array:
        # torch.special.ndtr goes through erf, which rounds the lower tail to zero.
        return torch.special.erfc(-x * 0.5**0.5) / 2

    def log_ndtr(self, x: Array) -> Array:
        return torch.special.log_ndtr(x)

    def ndtri(self, p: Array) -> Array:
        return torch.special.ndtri(p)

    @contextmanager
    def one_thread(self) -> Iterator[None]:
        before = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            if before != 1:
                torch.set_num_threads(before)
