"""The problems of Kirstein, Sommer and Eigel, "Tensor Train Kernel Learning" (2022)."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from tnframe.datasets.synthetic import Synthetic
from tnframe.part import check_positive


def make_high_dim_sin(
    n_samples: int = 100_000,
    n_features: int = 30,
    *,
    noise_std: float = 0.0,
    random_state: Any = None,
) -> Synthetic:
    """HighDimSin: Σ_d sin(πx_d), at uniform points of the unit cube."""
    check_positive(n_samples=n_samples, n_features=n_features)
    rng = np.random.default_rng(random_state)
    return _observe(_high_dim_sin, rng.uniform(size=(n_samples, n_features)), noise_std, rng)


def make_friedman(
    n_samples: int = 100_000, *, noise_std: float = 0.0, random_state: Any = None
) -> Synthetic:
    """Friedman's 10·sin(πx₁x₂) + 20(x₃ − ½)² + 10x₄ + 5x₅, at uniform points of [0, 1]⁵."""
    check_positive(n_samples=n_samples)
    rng = np.random.default_rng(random_state)
    return _observe(_friedman, rng.uniform(size=(n_samples, 5)), noise_std, rng)


def make_grid(side: int = 256, *, noise_std: float = 0.01, random_state: Any = None) -> Synthetic:
    """Grid: sin(2πx₁) + sin(4πx₂), at the side × side points of an even grid on [0, 1]².

    The rows come in the grid's order, so shuffle them before you split them. The slides print a
    noise of 0.1, but their errors need the default here.
    """
    check_positive(side=side)
    ticks = np.linspace(0, 1, side)
    X = np.stack(np.meshgrid(ticks, ticks, indexing="ij"), -1).reshape(-1, 2)
    return _observe(_grid, X, noise_std, np.random.default_rng(random_state))


def _high_dim_sin(X: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * np.asarray(X)).sum(1)


def _friedman(X: np.ndarray) -> np.ndarray:
    x1, x2, x3, x4, x5 = np.asarray(X).T
    return 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5


def _grid(X: np.ndarray) -> np.ndarray:
    x1, x2 = np.asarray(X).T
    return np.sin(2 * np.pi * x1) + np.sin(4 * np.pi * x2)


def _observe(
    function: Callable[[np.ndarray], np.ndarray],
    X: np.ndarray,
    noise_std: float,
    rng: np.random.Generator,
) -> Synthetic:
    if not (isinstance(noise_std, Real) and 0 <= noise_std < math.inf):
        raise ValueError(f"noise_std must be a number >= 0; got {noise_std!r}.")
    f = function(X)
    return Synthetic(X, f + noise_std * rng.standard_normal(len(f)), f, function, noise_std)
