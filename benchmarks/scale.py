"""Growth in rows and columns, fits out of core, and fits on Dask. Time on an idle machine."""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from tables import print_row

from tnframe import TensorRegressor
from tnframe.decompositions import CP
from tnframe.features import Cosine
from tnframe.solvers import ALS

COLUMNS, RANK, SIZE = 8, 16, 20  # the default model's rank and size on a large table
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


def table(count, columns=COLUMNS, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(count, columns))
    return X, np.sin(3 * X[:, :4].sum(1)) + X[:, 4:8].prod(1) + 0.1 * rng.normal(size=count)


def fit(X, y, sweeps, **settings):
    solver = WatchedALS(sweeps=sweeps, tol=0)
    model = TensorRegressor(CP(RANK), Cosine(SIZE), solver=solver, uncertainty=None)
    return model.set_params(random_state=0, **settings).fit(X, y)


def sweep_seconds():
    """Of the last fit, without its first sweep, which fills the cache."""
    return statistics.median(WatchedALS.seconds[1:])


def difference(model, other):
    X, _ = table(10_000, seed=1)
    return f"{abs(model.predict(X) - other.predict(X)).max():.0e}"


def mapped_table(folder, count):
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", float, (count, COLUMNS))
    y = np.lib.format.open_memmap(folder / "y.npy", "w+", float, (count,))
    for start in range(0, count, 10**5):
        rows = slice(start, start + 10**5)
        X[rows], y[rows] = table(len(y[rows]), seed=start)
    return X, y


def peak_megabytes(work):
    tracemalloc.start()
    result = work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, f"{peak / 1e6:,.0f}"


def growth(folder):
    print_row("Rows", "Columns", "Seconds per sweep", "Ratio", header=True)
    first = None
    for count, columns in ((100_000, 8), (1_000_000, 8), (100_000, 80)):
        fit(*table(count, columns), sweeps=8 if first is None else 4, max_memory=PLENTY)
        first = first or sweep_seconds()
        print_row(f"{count:,}", columns, f"{sweep_seconds():.3f}", f"{sweep_seconds() / first:.1f}")


def recomputing(folder):
    print_row("300,000 rows", "Seconds per sweep", "Largest difference", header=True)
    X, y = mapped_table(folder, 300_000)
    expected = fit(np.array(X), np.array(y), 2, max_memory=PLENTY)
    print_row("in memory, all cached", f"{sweep_seconds():.2f}", "")
    for label, memory in (("the default", None), ("200 MB", 200e6)):
        model = fit(X, y, 2, max_memory=memory)
        print_row(f"mapped, {label}", f"{sweep_seconds():.2f}", difference(model, expected))


def allocation(folder):
    print_row("Ten million rows", "Peak MB", "Result", header=True)
    X, y = mapped_table(folder, 10**7)
    # A small network fills the cache just as well, in a fraction of the time.
    model, peak = peak_megabytes(lambda: fit(X, y, 1, decomposition=CP(4), features=Cosine(8)))
    print_row("fit, one sweep", peak, f"R² = {model.score(*table(10_000, seed=1)):.3f}")
    means, peak = peak_megabytes(lambda: model.predict(X))
    print_row("predict", peak, f"{means.nbytes / 1e6:.0f} MB of means")


def parquet(folder):
    """The resident size of the command's own process, less the pages of mapped files."""
    import psutil

    print_row("Ten million rows of Parquet", "Peak MB", header=True)
    X, y = mapped_table(folder, 10**7)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(folder / "table.parquet")
    command = [sys.executable, "-c", "from tnframe.cli import main; main()"]
    model = ["--decomposition", "cp(4)", "--features", "cosine(8)", "--uncertainty", "unscented"]
    flags = [*model, "--solver", "als(sweeps=1, tol=0)", "--no-refit", "--quiet"]
    for arguments in (
        ["plugins"],
        ["fit", "table.parquet", "--target", "y", "--out", "model.tnf", *flags],
        ["evaluate", "model.tnf", "table.parquet"],
    ):
        process, peak = psutil.Popen(command + arguments, cwd=folder, stdout=subprocess.DEVNULL), 0
        while process.poll() is None:
            memory = process.memory_info()
            peak = max(peak, memory.rss - memory.shared)
            time.sleep(0.02)
        print_row(arguments[0], "failed" if process.returncode else f"{peak / 1e6:,.0f}")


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


def count_traffic():
    """A list that gets, after each sweep, all the bytes that this machine has sent to itself."""
    import psutil

    sent = []
    WatchedALS.after_sweep = lambda _: sent.append(psutil.net_io_counters(True)["lo"].bytes_sent)
    return sent


def cluster(folder):
    with two_workers() as client:
        titles = "Local s per sweep", "Dask", "kB per core update", "Largest difference"
        print_row("Rows", *titles, header=True)
        for count in (10_000, 100_000, 1_000_000):
            X, y = table(count)
            expected, local = fit(X, y, 4, max_memory=PLENTY), sweep_seconds()
            sent = count_traffic()
            model = fit(*scattered(client, X, y), 4, max_memory=PLENTY)
            WatchedALS.after_sweep, seconds = None, sweep_seconds()
            traffic = np.median(np.diff(sent)) / COLUMNS
            cells = f"{local:.3f}", f"{seconds:.3f}", f"{traffic / 1e3:.0f}"
            print_row(f"{count:,}", *cells, difference(model, expected))


def killed(folder):
    X, y = table(100_000)
    with two_workers() as client:
        rows, victim = scattered(client, X, y), min(client.run(os.getpid).values())
        expected, whole = fit(X, y, 6), fit(*rows, 6)
        WatchedALS.after_sweep = lambda done: done == 3 and os.kill(victim, signal.SIGKILL)
        model = fit(*rows, 6)
        WatchedALS.after_sweep = None
        print_row("A worker killed after sweep 3 of 6", "Largest difference", header=True)
        print_row("from the local model", difference(model, expected))
        print_row("from the undisturbed Dask model", difference(model, whole))


def projection(folder):
    """A billion rows on 100 workers of 8 threads, from what one thread and one scheduler take."""
    count, workers, threads, link = 10**9, 100, 8, 1e9 / 8
    X, y = table(100_000)
    start = time.perf_counter()
    fit(X, y, 4, n_jobs=1, max_memory=PLENTY)
    once = (time.perf_counter() - start - sum(WatchedALS.seconds)) / len(y)
    cached = sweep_seconds() / len(y)
    fit(X, y, 2, n_jobs=1, max_memory=1)
    rebuilt = sweep_seconds() / len(y)
    _, peak = peak_megabytes(lambda: fit(X, y, 2, n_jobs=1, max_memory=PLENTY))
    seconds, size = sweep_of_many_shards(workers)
    waiting = seconds + size / link

    print_row("Measured", "Value", header=True)
    print_row("One thread's sweep, cached", f"{1e6 * cached:.2f} µs per row")
    print_row("One thread's sweep, recomputing", f"{1e6 * rebuilt:.2f} µs per row")
    print_row("Checks, summaries and slopes", f"{1e6 * once:.2f} µs per row, once")
    print_row("Allocation, cached", f"{float(peak.replace(',', '')) * 1e3 / len(y):.1f} kB per row")
    print_row(f"A sweep's requests to {workers} shards", f"{seconds:.1f} s, {size / 1e6:.0f} MB")
    print()
    print_row("Projected", "Seconds per sweep", "Minutes for 20 sweeps", header=True)
    for label, each in (("cached", cached), ("recomputing", rebuilt)):
        sweep = count * each / workers / threads + waiting
        total = 20 * sweep + count * once / workers / threads
        print_row(label, f"{sweep:.0f}", f"{total / 60:.1f}")


def sweep_of_many_shards(shards):
    """The seconds and bytes of a sweep over shards so small that only the requests count."""
    from tnframe.engine import cluster, layout

    with (
        two_workers() as client,
        mock.patch.object(
            cluster, "_workers", return_value=[*client.nthreads().items()] * (shards // 2)
        ),
        mock.patch.object(layout, "BLOCK_ROWS", 512),
    ):
        sent = count_traffic()
        fit(*scattered(client, *table(512 * shards)), 3)
        WatchedALS.after_sweep = None
        return sweep_seconds(), np.median(np.diff(sent))


PARTS = {
    part.__name__: part
    for part in (growth, recomputing, allocation, parquet, cluster, killed, projection)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    # A sweep or two is enough to time, and too few to learn much.
    warnings.filterwarnings("ignore", message="The model learnt nothing")
    warnings.filterwarnings("ignore", message="Sending large graph")
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))
        print()


if __name__ == "__main__":
    main()
