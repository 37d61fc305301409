"""The estimators with their defaults on long tables, with every core.

Seconds are those of the clock, so run it on an idle machine.
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
from mixed_scores import LEVELS, compile_kernels, number_scores
from scale_tables import mapped_table, mixed_table, table
from studies import run, wall_seconds

from tnframe import SparseTensorRegressor, TensorRegressor

LEARNERS = {"sparse": SparseTensorRegressor, "dense": TensorRegressor}


def _measure(method, X, y, X_test, y_test):
    model = LEARNERS[method](random_state=0)
    seconds, forecast = wall_seconds(model.fit, X, y), model.predict_distribution(X_test)
    quantiles = np.column_stack([forecast.ppf(level) for level in LEVELS])
    return number_scores(y_test, forecast.mean(), quantiles) | {"seconds": seconds}


def million(options):
    """LightGBM is fitted once, and stops early on 5% of the rows."""
    import lightgbm

    (X, y), (X_test, y_test) = mixed_table(10**6), mixed_table(20_000, seed=1)
    peer = lightgbm.LGBMRegressor(n_estimators=3000, num_leaves=127, random_state=0, verbose=-1)
    peer.set_params(n_jobs=os.cpu_count())
    held, stop, start = 50_000, lightgbm.early_stopping(50, verbose=False), time.perf_counter()
    peer.fit(X[held:], y[held:], eval_set=[(X[:held], y[:held])], callbacks=[stop])
    seconds, mean = time.perf_counter() - start, peer.predict(X_test)
    quantiles = mean[:, None] + np.quantile(y[:held] - peer.predict(X[:held]), LEVELS)
    yield "mixed", "LightGBM", number_scores(y_test, mean, quantiles) | {"seconds": seconds}
    compile_kernels()
    yield "mixed", "sparse", _measure("sparse", X, y, X_test, y_test)
    with mock.patch("tnframe.learners.sparse.plan.SHARD_ROWS", len(y)):
        yield "mixed", "sparse, without shards", _measure("sparse", X, y, X_test, y_test)


def growth(options):
    compile_kernels()
    sizes = {f"{n:,} × {d}": (n, d) for n, d in ((100_000, 8), (1_000_000, 8), (100_000, 80))}
    for size, method in options.pairs(sizes, LEARNERS):
        model = LEARNERS[method](random_state=0)
        yield size, method, {"seconds": wall_seconds(model.fit, *table(*sizes[size]))}


def _fit_mapped(method, folder):
    X, y = (np.load(Path(folder, each), mmap_mode="r") for each in ("X.npy", "y.npy"))
    return _measure(method, X, y, *table(20_000, seed=1))


def ten_million(options):
    """Each fit has a process of its own. The peak is its resident size less its mapped files."""
    with tempfile.TemporaryDirectory() as folder:
        mapped_table(Path(folder), 10**7)
        for case, method in options.pairs(["mapped"], LEARNERS):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                process, peak = psutil.Process(pool.submit(os.getpid).result()), 0
                fit = pool.submit(_fit_mapped, method, folder)
                while not fit.done():
                    memory = process.memory_info()
                    peak = max(peak, memory.rss - memory.shared)
                    time.sleep(0.02)
            scores = fit.result()
            yield case, method, scores | {"minutes": scores["seconds"] / 60, "MB": peak / 1e6}


if __name__ == "__main__":
    run(million, growth, ten_million, threads=None)
