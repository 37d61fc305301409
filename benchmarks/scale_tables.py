"""Synthetic long tables."""

import numpy as np
import pandas as pd

COLUMNS = 8


def table(count, columns=COLUMNS, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(count, columns))
    return X, np.sin(3 * X[:, :4].sum(1)) + X[:, 4:8].prod(1) + 0.1 * rng.normal(size=count)


def mapped_table(folder, count):
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", float, (count, COLUMNS))
    y = np.lib.format.open_memmap(folder / "y.npy", "w+", float, (count,))
    for start in range(0, count, 10**5):
        rows = slice(start, start + 10**5)
        X[rows], y[rows] = table(len(y[rows]), seed=start + 2)
    return X, y


def mixed_table(count, seed=0):
    """Fourteen numbers, some skewed or with gaps, and six categories of 3 to 1,000 levels.

    The target has steps, smooth effects, and interactions of two and three columns. Its noise is
    normal and the same everywhere, which is all that LightGBM's residuals can describe.
    """
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(1234)
    u, levels = rng.uniform(size=(14, count)), (3, 5, 10, 30, 100, 1000)
    codes = [(size * rng.uniform(size=count) ** 2).astype(int) for size in levels]
    a, b, c, d, _, e = (fixed.normal(size=n)[k] for n, k in zip(levels, codes, strict=True))
    f = np.sin(6 * u[0]) + (u[1] > 0.4) * (u[2] < 0.7) + 2 * a * (u[3] - 0.5) + 0.4 * b * c
    f += 0.5 * d * np.cos(4 * u[4]) + 0.3 * e + 8 * (u[5:8] - 0.5).prod(0) + np.maximum(u[8], u[9])
    u[2:4] = np.exp(5 * u[2:4])
    u[[4, 10]] = np.where(rng.uniform(size=(2, count)) < 0.05, np.nan, u[[4, 10]])
    frame = pd.DataFrame(u.T).add_prefix("number")
    for size, each in zip(levels, codes, strict=True):
        frame[f"of{size}"] = pd.Categorical.from_codes(each, [f"level{k}" for k in range(size)])
    return frame, f + 0.5 * rng.normal(size=count)
