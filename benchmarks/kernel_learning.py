"""TTKL against its baselines, and its ablation.

Rows are split 70/15/15 at random. Settings and epochs are chosen on the validation rows, and only
the chosen model sees the test rows.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import torch
from kernel_models import ABLATION, MODELS, Task, tt_candidates
from scipy.stats import norm
from studies import run
from tables import read_table

from tnframe.datasets import make_friedman, make_grid, make_high_dim_sin

SYNTHETIC = {
    "HighDimSin": make_high_dim_sin,
    "Friedman": make_friedman,
    "Grid": make_grid,
}
# By Kirstein, Sommer and Eigel: the MSE of TT and of TTKL, and the latter's log-likelihood.
PUBLISHED = {
    "HighDimSin": (2.69e-14, 2.54e-4, 2.46),
    "Friedman": (2.34e-16, 9.0e-6, 3.06),
    "Grid": (9.02e-8, 4.99e-6, 2.54),
    "kin40k": (1.96e-3, 3.49e-4, 2.15),
    "elevators": (9.07e-3, 1.14e-2, 0.817),
    "keggdirected": (3.23e-2, 1.93e-3, 0.640),
    "skillcraft": (0.318, 0.0361, -1.53),
    "housing": (14.2, 0.162, -0.946),
    "protein": (0.670, 0.0518, 0.111),
}
SEEDS = {"skillcraft": 6, "housing": 6}
STEPS = 1000


def split(folder, table, seed):
    """Training, validation and test pairs. A synthetic table's test targets are free of noise."""
    if table in SYNTHETIC:
        data = SYNTHETIC[table](random_state=seed)
        X, y, truth = data.X, data.y, data.f
    else:
        X, y, _ = read_table(folder, table)
        truth = y
    order = np.random.default_rng([seed, 1]).permutation(len(y))
    train, validation, test = np.split(order, [round(0.7 * len(y)), round(0.85 * len(y))])
    return (X[train], y[train]), (X[validation], y[validation]), (X[test], truth[test])


@cache
def chosen_network(folder, table, seed):
    """Plain TT's candidate of least validation error, when fitted to at most 20,000 rows."""
    train, (X, y), _ = split(folder, table, seed)
    task = Task(train, (X, y), seed, STEPS)
    short = replace(task, train=tuple(values[:20_000] for values in train))

    def error(settings):
        _, predict = MODELS["TT"](short, **settings)
        return np.mean((predict(X)[0] - y) ** 2)

    return min(tt_candidates(task), key=error)


def measure(folder, table, method, seed):
    *pairs, (X, y) = split(folder, table, seed)
    settings = chosen_network(folder, table, seed) if method in ("TT", "TTKL") else {}
    parameters, predict = (MODELS | ABLATION)[method](Task(*pairs, seed, STEPS), **settings)
    mean, variance = predict(X)
    scores = {"MSE": np.mean((mean - y) ** 2), "parameters": parameters}
    if variance is not None:
        scores["log likelihood"] = norm.logpdf(y, mean, variance**0.5).mean()
    return scores


def models(options):
    for table, method in options.pairs(PUBLISHED, MODELS):
        runs = [measure(options.data, table, method, seed) for seed in range(SEEDS.get(table, 1))]
        yield table, method, pd.DataFrame(runs).mean()
    for table, (plain, error, density) in PUBLISHED.items():
        yield table, "Slides: TT", {"MSE": plain}
        yield table, "Slides: TTKL", {"MSE": error, "log likelihood": density}


def ablation(options):
    for table, method in options.pairs(SYNTHETIC, ABLATION):
        yield table, method, measure(options.data, table, method, 0)


if __name__ == "__main__":
    torch.set_num_threads(1)
    run(models, ablation)
