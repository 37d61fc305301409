"""The synthetic problems of Smeenk's thesis. It leaves some constants open, and those are ours.

In each, the true function has variance 1 over the rows, and `snr` is the ratio of that to the
noise's variance, in decibels.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

from tnframe.datasets.synthetic import Synthetic


def make_tyre(n_samples: int = 200, *, snr: float = 20.0, random_state: Any = None) -> Synthetic:
    """The magic tyre formula, sin(1.9·arctan(6x − 0.7·(6x − arctan 6x))), of a slip x in [0, 1].

    `snr` is the function's variance over the noise's, in decibels.
    """
    rng = np.random.default_rng(random_state)
    return _observed(_tyre, rng.uniform(size=(n_samples, 1)), snr, rng)


def make_cp(
    n_samples: int = 4000,
    n_features: int = 3,
    *,
    size: int = 4,
    rank: int = 2,
    snr: float = 10.0,
    random_state: Any = None,
) -> Synthetic:
    """The 3-D problem, in any dimension: a random CP network of `size` powers, on [0, 1]^D.

    `CP(rank)` with `Power(size)` holds it exactly, with one more rank for the targets' mean. The
    factors are standard normal. Beyond three columns they are drawn towards the constant 1, since
    a product of many random factors is zero at nearly every row.

    `snr` is the function's variance over the noise's, in decibels.
    """
    rng = np.random.default_rng(random_state)
    factors = rng.standard_normal((n_features, size, rank))
    if n_features > 3:
        factors /= np.sqrt(n_features * size)
        factors[:, 0] += 1
    X = rng.uniform(size=(n_samples, n_features))
    return _observed(partial(_network, factors), X, snr, rng)


def make_curves(
    n_samples: int = 2000,
    *,
    size: int = 20,
    rank: int = 10,
    snr: float = 10.0,
    random_state: Any = None,
) -> Synthetic:
    """The 8-D problem: a CP network with standard normal factors, of eight curves in one time.

    They are two growths, three decays, a squared sine and two quadratics, each scaled to [0, 1].
    So the rows lie on a line through the cube.

    `snr` is the function's variance over the noise's, in decibels.
    """
    rng = np.random.default_rng(random_state)
    time = rng.permutation(np.linspace(0, 1, n_samples))
    exponentials = [np.exp(rate * time) for rate in (1, 3, -1, -2, -4)]
    X = np.column_stack([*exponentials, np.sin(5 * time) ** 2, time**2, (time - 0.4) ** 2])
    X = (X - X.min(0)) / np.maximum(np.ptp(X, axis=0), 1e-300)
    return _observed(partial(_network, rng.standard_normal((8, size, rank))), X, snr, rng)


def _tyre(X: np.ndarray) -> np.ndarray:
    slip = 6 * X[:, 0]
    return np.sin(1.9 * np.arctan(slip - 0.7 * (slip - np.arctan(slip))))


def _network(factors: np.ndarray, X: np.ndarray) -> np.ndarray:
    return np.prod([polyval(x, w) for x, w in zip(X.T, factors, strict=True)], axis=0).sum(0)


def _scaled(function: Callable[[np.ndarray], np.ndarray], scale: float, X: Any) -> np.ndarray:
    return function(np.asarray(X, dtype=float)) / scale


def _observed(
    function: Callable[[np.ndarray], np.ndarray],
    X: np.ndarray,
    snr: float,
    rng: np.random.Generator,
) -> Synthetic:
    if len(X) < 2:
        raise ValueError(f"n_samples must be at least 2; got {len(X)}.")
    function = partial(_scaled, function, float(function(X).std()) or 1.0)
    f, noise_std = function(X), 10 ** (-snr / 20)
    return Synthetic(X, f + noise_std * rng.standard_normal(len(X)), f, function, noise_std)
