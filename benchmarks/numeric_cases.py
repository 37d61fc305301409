"""What numeric.py measures on: the real tables, and synthetic problems made from a seed."""

from pathlib import Path

import numpy as np
from tables import Split, splits

_BOREHOLE_LOW = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
_BOREHOLE_HIGH = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])


def borehole(U: np.ndarray) -> np.ndarray:
    """Water flow through a borehole (Harper and Gupta), with its inputs scaled to [0, 1]."""
    rw, r, Tu, Hu, Tl, Hl, L, Kw = (_BOREHOLE_LOW + U * (_BOREHOLE_HIGH - _BOREHOLE_LOW)).T
    log = np.log(r / rw)
    return 2 * np.pi * Tu * (Hu - Hl) / (log * (1 + 2 * L * Tu / (log * rw**2 * Kw) + Tu / Tl))


def ishigami(U: np.ndarray) -> np.ndarray:
    """Ishigami and Homma's function, with its inputs scaled to [0, 1]."""
    x = np.pi * (2 * U.T - 1)
    return np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2


def friedman(U: np.ndarray) -> np.ndarray:
    """Friedman's function of the first five inputs, whose standard deviation is about 4.9."""
    a, b, c, d, e = U.T[:5]
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


# The function of uniform inputs, its columns and training rows, and the noise over its spread.
SMALL_PROBLEMS = {
    "linear": (lambda U: U @ np.arange(1.0, 6), 5, 100, 1e-3),
    "skewed": (lambda U: np.exp(4 * U[:, 0] + 2 * U[:, 1]), 3, 200, 1e-3),
    "peak": (lambda U: np.exp(-40 * ((U[:, :2] - 0.5) ** 2).sum(1)), 3, 200, 1e-3),
    "ishigami": (ishigami, 3, 300, 0),
    "borehole": (borehole, 8, 300, 0),
}


def _parity(U: np.ndarray) -> np.ndarray:
    """The product of three signs: no smaller set of columns says anything."""
    return np.sign(U[:, :3] - 0.5).prod(1)


def _synthetic(function, columns: int, rows: int, noise: float, seed: int) -> Split:
    rng = np.random.default_rng(seed)
    U = rng.uniform(size=(rows + 2000, columns))
    y = function(U)
    y = y + noise * y.std() * rng.normal(size=len(y))
    return Split(U[:rows], y[:rows], U[rows:], y[rows:])


def _with_noise_columns(split: Split) -> Split:
    rng = np.random.default_rng(0)
    X, X_test = (np.c_[X, rng.normal(size=(len(X), 20))] for X in (split.X, split.X_test))
    return Split(X, split.y, X_test, split.y_test)


def case_splits(folder: Path | None, case: str) -> list[Split]:
    """A table's folds, three samples of a small problem, or one of "parity"."""
    if case in SMALL_PROBLEMS:
        return [_synthetic(*SMALL_PROBLEMS[case], seed) for seed in range(3)]
    if case == "parity":
        return [_synthetic(_parity, 10, 2000, 0, seed=0)]
    if case == "airfoil+noise":
        return [_with_noise_columns(split) for split in splits(folder, "airfoil")]
    return splits(folder, case)
