"""The models of the kernel learning benchmark, and the settings among which validation chooses.

Every table gets the same candidates. A model takes a `Task` and one candidate, and gives its
parameter count and a function from inputs to the predictive mean and variance, in raw units.
"""

import math
from dataclasses import dataclass
from functools import partial

import kernel_baselines
import numpy as np
from sklearn.model_selection import PredefinedSplit

from tnframe import TensorRegressor
from tnframe.decompositions import CP, TT
from tnframe.features import H1, Power
from tnframe.gp import TensorKernelGP
from tnframe.solvers import ALS

# Rank, basis functions per column, and λ: from a few noisy rows to many exact ones.
NETWORKS = (
    (2, 3, 1e-2),
    (3, 3, 1e-3),
    (3, 5, 1e-4),
    (4, 3, 1e-6),
    (4, 4, 1e-7),
    (3, 6, 1e-7),
    (2, 14, 1e-16),
    (12, 6, 1e-12),
    (10, 15, 1e-20),
)
BATCH = 512


@dataclass(frozen=True)
class Task:
    """Pairs (X, y). `steps` caps Adam."""

    train: tuple
    validation: tuple
    seed: int
    steps: int


def tt_candidates(task):
    """The networks with at most a coefficient for four rows, or 2,000 in all."""
    rows, columns = task.train[0].shape
    return [
        {"rank": rank, "size": size, "regularization": weight}
        for rank, size, weight in NETWORKS
        if size * rank * (2 + (columns - 2) * rank) <= max(rows / 4, 2000)
    ]


def tt(task, rank, size, regularization):
    solver = ALS(regularization, sweeps=30 if rank == 2 else 14)
    model = TensorRegressor(
        TT(rank), H1(size), solver=solver, uncertainty=None, n_jobs=1, random_state=task.seed
    ).fit(*task.train)
    return model.network_.n_parameters, lambda X: (model.predict(X), None)


def kernel_gp(task, steps, **settings):
    (X, y), (X_held, y_held) = task.train, task.validation
    batch = min(math.ceil(len(y) / 16), BATCH)
    model = TensorKernelGP(
        epochs=min(math.ceil(steps / math.ceil(len(y) / batch)), 300),
        batch_size=batch,
        validation=PredefinedSplit(np.r_[np.full(len(y), -1), np.zeros(len(y_held))]),
        backend="numpy",
        n_jobs=1,
        random_state=task.seed,
        **settings,
    ).fit(np.r_[X, X_held], np.r_[y, y_held])
    latents = len(model.network_.head)
    process = model.inducing_points * (latents + 2) + latents + 2

    def predict(X):
        mean, std = model.predict(X, return_std=True)
        return mean, std**2

    return model.network_.n_parameters + process, predict


def ttkl(task, rank, size, regularization):
    """Plain TT's network, with a rank more for each further latent, and ten times the steps."""
    return kernel_gp(
        task,
        10 * task.steps,
        decomposition=TT(rank + 2),
        features=H1(size),
        solver=ALS(max(regularization, 1e-9), sweeps=8),
        inducing_points=32,
        regularization=1e-8,
        patience=15,
    )


def cpkl(task):
    return kernel_gp(task, task.steps, decomposition=CP(8), features=H1(8))


def ablation(task, h1, pretrain, separate):
    """One small network for all five. Without `separate`, the three rates are one."""
    kinds = ("network", "kernel", "variational")
    rates = {} if separate else {f"{kind}_learning_rate": 0.003 for kind in kinds}
    return kernel_gp(
        task,
        task.steps // 2,
        decomposition=TT(3),
        features=(H1 if h1 else Power)(10),
        solver=ALS(1e-10, sweeps=6, tol=0) if pretrain else None,
        **rates,
    )


def standardized(baseline, task, **settings):
    X, y = task.train
    center, spread, shift, scale = X.mean(0), X.std(0) + (X.std(0) == 0), y.mean(), y.std()
    pairs = [((X - center) / spread, (y - shift) / scale) for X, y in (task.train, task.validation)]
    parameters, predict = baseline(*pairs, task.seed, task.steps, **settings)

    def in_raw_units(X):
        mean, variance = predict((X - center) / spread)
        return shift + scale * mean, None if variance is None else scale**2 * variance

    return parameters, in_raw_units


MODELS = {
    "TT": tt,
    "TTKL": ttkl,
    "CPKL": cpkl,
    "GP": partial(standardized, kernel_baselines.sparse_gp, points=128, rate=0.03),
    "DNN": partial(standardized, kernel_baselines.dnn, rate=0.005),
    "DKL": partial(standardized, kernel_baselines.dkl, points=64, rate=0.003),
}
ABLATION = {
    "Vanilla": partial(ablation, h1=False, pretrain=False, separate=False),
    "H1": partial(ablation, h1=True, pretrain=False, separate=False),
    "Pre-train": partial(ablation, h1=False, pretrain=True, separate=False),
    "Opt": partial(ablation, h1=False, pretrain=False, separate=True),
    "Full": partial(ablation, h1=True, pretrain=True, separate=True),
}
