"""Rows that are not cached in this process: on two Dask workers, or rebuilt from a mapped file.

Seconds are those of the clock, so run it on an idle machine.
"""

import os
import signal
import statistics
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from mixed_scores import compile_kernels
from scale_tables import COLUMNS, mapped_table, table
from studies import run, wall_seconds

from tnframe import SparseTensorRegressor, TensorRegressor, metrics
from tnframe.decompositions import CP
from tnframe.features import Cosine
from tnframe.solvers import ALS

RANK, SIZE = 16, 20  # the default model's rank and size on a large table
PLENTY = 2**34


class WatchedALS(ALS):
    """ALS that calls `after_sweep`, and notes how long each sweep took in `seconds`."""

    seconds, after_sweep = [], None

    def iterate(self, problem, state, sweeps):
        WatchedALS.seconds, start = [], time.perf_counter()
        for step in super().iterate(problem, state, sweeps):
            WatchedALS.seconds.append(time.perf_counter() - start)
            if WatchedALS.after_sweep:
                WatchedALS.after_sweep(len(WatchedALS.seconds))
            yield step
            start = time.perf_counter()


def fit(X, y, sweeps, **settings):
    solver = WatchedALS(sweeps=sweeps, tol=0)
    model = TensorRegressor(CP(RANK), Cosine(SIZE), solver=solver, uncertainty=None)
    return model.set_params(random_state=0, **settings).fit(X, y)


def sweep_seconds():
    """Of the last fit, without its first sweep, which fills the cache."""
    return statistics.median(WatchedALS.seconds[1:])


def difference(model, other):
    X, _ = table(10_000, seed=1)
    return abs(model.predict(X) - other.predict(X)).max()


@contextmanager
def two_workers():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            worker_dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def scattered(client, X, y):
    import dask.array as da

    return client.persist([da.from_array(X, (37_001, -1)), da.from_array(y, 50_000)])


def recomputing(options):
    with tempfile.TemporaryDirectory() as folder:
        X, y = mapped_table(Path(folder), 300_000)
        expected = fit(np.array(X), np.array(y), 3, max_memory=PLENTY)
        yield "In memory, all cached", "", {"seconds": sweep_seconds()}
        for label, memory in (("the default `max_memory`", None), ("200 MB", 200e6)):
            model = fit(X, y, 3, max_memory=memory)
            yield (
                f"Mapped, {label}",
                "",
                {"seconds": sweep_seconds(), "difference": difference(model, expected)},
            )


def count_traffic():
    """A list that gets, after each sweep, all the bytes that this machine has sent to itself."""
    sent = []
    WatchedALS.after_sweep = lambda _: sent.append(psutil.net_io_counters(True)["lo"].bytes_sent)
    return sent


def dense(options):
    with two_workers() as client:
        for count in (10_000, 100_000, 1_000_000):
            X, y = table(count)
            expected, local = fit(X, y, 4, max_memory=PLENTY), sweep_seconds()
            sent = count_traffic()
            model = fit(*scattered(client, X, y), 4, max_memory=PLENTY)
            WatchedALS.after_sweep = None
            yield (
                f"{count:,}",
                "",
                {
                    "local": local,
                    "Dask": sweep_seconds(),
                    "kB": np.median(np.diff(sent)) / COLUMNS / 1e3,
                    "difference": difference(model, expected),
                },
            )


def killed(options):
    """One worker dies after three sweeps of six."""
    X, y = table(100_000)
    with two_workers() as client:
        rows, victim = scattered(client, X, y), min(client.run(os.getpid).values())
        expected = fit(X, y, 6)
        WatchedALS.after_sweep = lambda done: done == 3 and os.kill(victim, signal.SIGKILL)
        model = fit(*rows, 6)
        WatchedALS.after_sweep = None
        yield "100,000", "", {"difference": difference(model, expected)}


def sparse(options):
    (X, y), (X_test, y_test) = table(10**6), table(20_000, seed=1)

    def measure(X, y):
        model = SparseTensorRegressor(random_state=0)
        seconds = wall_seconds(model.fit, X, y)
        return {
            "seconds": seconds,
            "CRPS": metrics.crps(y_test, model.predict_distribution(X_test)),
        }

    compile_kernels()
    yield "Two threads", "", (local := measure(X, y))
    with two_workers() as client:
        rows, victim = scattered(client, X, y), min(client.run(os.getpid).values())
        yield "Two Dask workers", "", measure(*rows)
        threading.Timer(local["seconds"] / 2, os.kill, (victim, signal.SIGKILL)).start()
        yield "The same, with one killed halfway", "", measure(*rows)


if __name__ == "__main__":
    run(recomputing, dense, killed, sparse, threads=None)
