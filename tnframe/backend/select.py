"""Finding a backend, by name or from an array."""

import sys
from functools import cache
from typing import Any

import numpy as np
import tensorly

from tnframe.backend.base import Array, Backend
from tnframe.backend.on_numpy import NumpyBackend


def get_backend(name: str = "numpy", device: Any = None, dtype: Any = "float64") -> Backend:
    """A backend, checked to be usable on this device.

    Parameters
    ----------
    name : {"numpy", "torch", "pytorch", "tensorly"}, default "numpy"
        "pytorch" is TensorLy's name for torch, and "tensorly" is the one now selected there.
    device : str, optional
        A torch device that has float64, which "mps" does not. The CPU by default.
    dtype : {"float64", "float32"}, default "float64"
    """
    label = str(getattr(dtype, "__name__", dtype or "float64")).removeprefix("torch.")
    label = "float64" if label == "float" else label
    if label not in ("float32", "float64"):
        raise ValueError(f"dtype must be 'float32' or 'float64', not {dtype!r}.")
    device = "cpu" if device is None else str(device)
    if name == "tensorly" and (name := tensorly.get_backend()) not in ("numpy", "pytorch"):
        raise ValueError(
            f"backend='tensorly' follows TensorLy, which is set to {name!r}. "
            "tnframe runs on 'numpy' and 'pytorch' only."
        )
    if name == "numpy":
        if device != "cpu":
            raise ValueError(
                f"NumPy runs on the CPU only: device={device!r} needs backend='torch'."
            )
        return NumpyBackend(label)
    if name not in ("torch", "pytorch"):
        raise ValueError(
            f"Unknown backend {name!r}. The backends are 'numpy' and 'torch' (or 'pytorch'), and "
            "'tensorly' follows TensorLy's choice."
        )
    if device.startswith("mps"):
        raise ValueError(
            f"device={device!r} has no float64, which sums and solves need whatever the dtype. "
            "Set device='cpu', or 'cuda'."
        )
    backend = _torch_backend(label, device)
    try:
        backend.accurate.zeros(1)
    except (RuntimeError, AssertionError, TypeError) as error:  # it asserts if built without CUDA
        raise ValueError(f"torch cannot use device={device!r}: {error}") from error
    return backend


def _torch_backend(dtype: str, device: str) -> Backend:
    try:
        import torch  # noqa: F401

        from tnframe.backend.on_torch import TorchBackend
    except ImportError as error:
        raise ImportError(
            "This needs torch, which is not installed. Install tnframe's 'torch' extra "
            "(tnframe[torch]): in a checkout, pip install '.[torch]'."
        ) from error
    return TorchBackend(dtype, device)


def is_tensor(value: Any) -> bool:
    """Whether `value` is a torch tensor. Never imports torch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def backend_of(array: Array) -> Backend:
    """The backend that holds an array: in float32 for a float32 one, and otherwise in float64."""
    return _backend_for(array.dtype, None if isinstance(array.dtype, np.dtype) else array.device)


@cache
def _backend_for(dtype: Any, device: Any) -> Backend:
    label = "float32" if str(dtype).endswith("float32") else "float64"
    return (
        NumpyBackend(label) if isinstance(dtype, np.dtype) else _torch_backend(label, str(device))
    )


def to_numpy(array: Array) -> np.ndarray:
    """The same values on the host, outside any autograd graph."""
    return array.detach().cpu().numpy() if is_tensor(array) else np.asarray(array)


def check_real(values: Any, name: str) -> None:
    """Refuse complex numbers, of which a conversion would keep only the real part."""
    if values.is_complex() if is_tensor(values) else np.iscomplexobj(values):
        raise ValueError(f"{name} has complex numbers, and tnframe takes only real ones.")
