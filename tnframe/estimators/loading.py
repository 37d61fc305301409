"""From a model file to an estimator."""

import os
from typing import Any

from tnframe import storage
from tnframe.backend import get_backend
from tnframe.estimators.base import TensorEstimator


def load(path: str | os.PathLike[str], backend: str | None = None, device: Any = None) -> Any:
    """The fitted estimator that `save` wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path
    backend : {"numpy", "torch"}, optional
        By default the one it was saved from, or NumPy where torch is not installed.
    device : str, optional
        A torch device. By default the CPU, wherever the model was fitted.

    Returns
    -------
    estimator

    Raises
    ------
    ModelFileError
        If the file is truncated, damaged, foreign or newer, or needs a missing plugin.
    """
    estimator = storage.read(path)
    if not isinstance(estimator, TensorEstimator):
        raise storage.ModelFileError(f"{path} holds no estimator.")
    estimator.device = None
    try:
        get_backend(backend or estimator.backend)
    except ImportError:
        estimator.backend = "numpy"
    return estimator.to(backend, device)
