"""The torch backend. Importing this module imports torch."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from tnframe.backend.base import WORKER, Array, Backend

_lock = threading.Lock()
_limited: list[tuple[threading.Thread, int]] = []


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

    def eye(self, size: int) -> Array:
        return torch.eye(size, dtype=getattr(torch, self.dtype), device=self.device)

    def constant(self, values: np.ndarray) -> Array:
        return _resident(np.asarray(values, dtype=self.dtype), self.device)

    def indices(self, positions: np.ndarray) -> Array:
        return torch.tensor(positions, device=self.device)

    def inner(self, a: Array, b: Array) -> Array:
        if self.device != "cpu" or a.requires_grad or b.requires_grad:
            return super().inner(a, b)
        # NumPy reads the same memory, and on AMD processors its BLAS is twice as fast as torch's.
        return torch.from_numpy(a.numpy() @ b.numpy().swapaxes(-1, -2))

    def take(self, array: Array, indices: Array, axis: int = 0) -> Array:
        if not isinstance(indices, torch.Tensor):
            indices = _resident(np.asarray(indices), self.device)
        shape = (*array.shape[:axis], *indices.shape, *array.shape[axis + 1 :])
        return array.index_select(axis, indices.reshape(-1)).reshape(shape)

    def broadcast_to(self, array: Array, shape: tuple[int, ...]) -> Array:
        return array.expand(shape)

    def sliding_products(self, long: Array, short: Array) -> Array:
        windows = long.unfold(0, len(short), 1).movedim(-1, 1)
        if long.requires_grad or short.requires_grad:
            return (windows * short).contiguous()
        return torch.mul(windows, short, out=long.new_empty(windows.shape))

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

    def device_memory(self) -> int | None:
        return torch.cuda.mem_get_info(self.device)[1] if self.device.startswith("cuda") else None

    def gammaln(self, x: Array) -> Array:
        return torch.special.gammaln(x)

    @contextmanager
    def one_thread(self) -> Iterator[None]:
        # torch keeps the number per thread, and a new thread copies the last one that was set. So
        # one that starts during another's fit finds 1, and must restore what that fit found.
        thread = threading.current_thread()
        with _lock:
            before = _limited[0][1] if _limited else torch.get_num_threads()
            _limited.append((thread, before))
            torch.get_num_threads()  # a thread's first call would undo the next line
            torch.set_num_threads(1)
        try:
            yield
        finally:
            with _lock:
                _limited.remove((thread, before))
                done = (thread, before) not in _limited and not thread.name.startswith(WORKER)
                if done or not _limited:
                    torch.set_num_threads(before)


def _resident(values: np.ndarray, device: str) -> torch.Tensor:
    if device == "cpu":
        return torch.from_numpy(values.copy())
    return _uploaded(values.tobytes(), values.dtype, values.shape, device)


@lru_cache(maxsize=4096)
def _uploaded(content: bytes, dtype: np.dtype, shape: tuple[int, ...], device: str) -> torch.Tensor:
    with torch.inference_mode(False):  # or a later call could not differentiate through it
        return torch.from_numpy(np.frombuffer(content, dtype).reshape(shape).copy()).to(device)
