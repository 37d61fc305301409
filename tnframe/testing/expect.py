"""Assertions that take arrays of any backend, and also run under ``python -O``."""

from typing import Any
from unittest import SkipTest

import numpy as np
from numpy.testing import assert_allclose

from tnframe.backend import Array, Backend, get_backend, to_numpy


def require(holds: Any, finding: str) -> None:
    """Raise AssertionError with the `finding` unless `holds`."""
    if not holds:
        raise AssertionError(finding)


def assert_close(actual: Array, expected: Array, subject: str = "", tol: float = 1e-9) -> None:
    """Same shape, finite, and within `tol` of the largest expected entry, or of 1 if larger."""
    actual, expected = to_numpy(actual), to_numpy(expected)
    require(actual.shape == expected.shape, f"{subject}: {actual.shape} is not {expected.shape}")
    require(np.isfinite(expected).all(), f"{subject}: not finite")
    margin = tol * float(abs(expected).max(initial=1.0))
    assert_allclose(actual, expected, rtol=0, atol=margin, err_msg=subject)


def torch_backend() -> Backend:
    """The torch backend. Where torch is not installed, this skips the test."""
    try:
        return get_backend("torch")
    except ImportError as error:
        raise SkipTest(str(error)) from error
