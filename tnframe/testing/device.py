"""A stand-in for a GPU on any machine. Importing this imports torch.

Its tensors hold real values, and refuse what a GPU's would: host tensors beside them, and NumPy.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

_DEVICE = torch.device("hpu")
# A host tensor may index one on a device, or be copied into it.
_MIXING = {"__getitem__", "copy_"}


class _OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    __module__ = "torch"  # by which opt_einsum finds its functions
    device, is_cpu = _DEVICE, False

    def numpy(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("A tensor on a device is no NumPy array. Copy it to the host first.")

    __array__ = numpy


class _Mode(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        on_device = any(isinstance(each, _OnDevice) for each in tensors)
        if name == "_has_compatible_shallow_copy_type":  # as a module moves its parameters
            return type(args[0]) is type(args[1])
        target = "cpu" if name == "cpu" else kwargs.get("device")
        if name == "to" and args[1:] and isinstance(args[1], str | torch.device):
            target, args = args[1], (args[0], "cpu", *args[2:])
        if kwargs.get("device") is not None:
            kwargs["device"] = "cpu"
        if target is not None:
            on_device = torch.device(target) == _DEVICE
        elif on_device:
            _check_mixing(name, tensors)
        cls = _OnDevice if on_device else torch.Tensor

        def placed(tensor: torch.Tensor) -> torch.Tensor:
            return tensor if isinstance(tensor, _OnDevice) == on_device else tensor.as_subclass(cls)

        return tree_map_only(torch.Tensor, placed, function(*args, **kwargs))


def _check_mixing(name: str, tensors: list[torch.Tensor]) -> None:
    if name == "__setitem__":  # any index may be on the host, and the values are copied
        tensors = tensors[:-1]
    if name in {*_MIXING, "__setitem__"} and isinstance(tensors[0], _OnDevice):
        return
    if any(each.ndim and not isinstance(each, _OnDevice) for each in tensors):
        raise RuntimeError(f"{name} got tensors on the device and on the host.")


@contextmanager
def stand_in_device() -> Iterator[str]:
    """Gives the name of a torch device that works in this thread, until the block ends."""
    with _Mode():
        yield str(_DEVICE)
