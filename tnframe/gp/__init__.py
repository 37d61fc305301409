"""Kernel learning: a sparse GP on a network's outputs. Importing this imports no torch."""

from typing import Any

from tnframe.backend import get_backend
from tnframe.estimators import TensorKernelGP
from tnframe.gp.search import halving_search, search_space

__all__ = ["TensorKernelGP", "halving_search", "search_space"]


def __getattr__(name: str) -> Any:
    """`TensorExtractor` is a `torch.nn.Module`, so it is imported on first use."""
    if name != "TensorExtractor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    get_backend("torch")
    from tnframe.learners.kernel_gp.extractor import TensorExtractor

    return TensorExtractor
