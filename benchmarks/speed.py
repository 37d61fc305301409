"""Sweeps, kernels, predictions and starting, with every core.

Seconds are those of the clock, so run it on an idle machine.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from speed_runs import (
    Run,
    als_run,
    gibbs_run,
    make_problem,
    make_table,
    peer_run,
    race,
    textbook_run,
)
from studies import run, wall_seconds

from tnframe import TensorRegressor
from tnframe.backend import get_backend
from tnframe.backend.threads import reuse_freed_memory, single_threaded
from tnframe.decompositions import CP, TT
from tnframe.engine.gram import moments, pair_count, product_span
from tnframe.engine.strips import STRIP_ROWS, Strips
from tnframe.solvers import ALS

ROWS = 100_000


def _sweeps(decomposition, size, device):
    from speed_peers import teneva_als, tnkm_als

    problem = partial(make_problem, *make_table(ROWS), decomposition, size)
    shared, is_cp = problem(), isinstance(decomposition, CP)
    runs = [
        als_run("tnframe's ALS", shared),
        als_run("on one thread", problem(threads=1)),
        als_run(f"with torch, on `{device}`", problem(device=device)),
        gibbs_run("tnframe's Gibbs, one chain", problem()),
        textbook_run(shared) if is_cp else peer_run("teneva", teneva_als, shared, 2),
        peer_run("tnkm", tnkm_als, shared, 1 if is_cp else 2),
    ]
    race(runs)
    count = min(len(each.errors) for each in runs if each.errors)
    for each in runs:
        times = {
            "seconds": each.median,
            "ratio": each.median / runs[0].median,
            "first": each.times[0],
        }
        yield "", each.label, times | ({"error": each.errors[count - 1]} if each.errors else {})


def cp(options):
    yield from _sweeps(CP(20), 20, options.device)


def tt(options):
    yield from _sweeps(TT(6), 10, options.device)


def kernel(options):
    """One block's moments on one thread, against a large square matrix product."""
    xp, rows, rank, rng = get_backend(), 7168, 20, np.random.default_rng(0)
    problem = make_problem(*make_table(rows), CP(rank), 20)
    x, mode = problem.rows.X[:, 0], problem.modes[0]
    values = product_span(mode, x, mode.basis(x))
    plain, compressed = Strips.plain(values), Strips.compressed(values, x)
    factors, square = ([rng.normal(size=(rank, rows))], np.ones(rows)), rng.normal(size=(800, 800))
    peak = Run("a square product", lambda: square @ square, steps=100)
    runs = [
        Run(label, partial(moments, span, *factors), steps=100)
        for label, span in (("uncompressed", plain), ("compressed", compressed))
    ]
    reuse_freed_memory()
    with single_threaded(xp):
        race([peak, *runs])
    rate = 2 * len(square) ** 3 / peak.median
    for each, span in zip(runs, (plain, compressed), strict=True):
        done = span.ranks.sum() * (STRIP_ROWS + len(values) * (span is compressed))
        real, saved = (2 * pair_count(rank) * n / each.median / rate for n in (done, values.size))
        yield (
            "",
            each.label,
            {
                "ns": each.median / rows * 1e9,
                "share": real,
                "with saved": saved,
                "peak": rate / 1e9,
            },
        )


def prediction(options):
    """The default model has the same rank, size and draws at 6,000 rows as at 100,000."""
    X, y = make_table(ROWS)
    model = TensorRegressor(random_state=0).fit(X[:6000], y[:6000])
    for label, rows, repeats in ("100,000", X, 3), ("1", X[:1], 200):
        times = [wall_seconds(model.predict_interval, rows) for _ in range(repeats)]
        yield label, "dense", {"seconds": statistics.median(times)}


def methods(options):
    """Whole fits of a small table, with default ranks and sizes."""
    X, y = make_table(1000)
    y = y + 0.2 * np.random.default_rng(1).normal(size=len(y))
    for method in ("samples", "delta", "laplace", "unscented", "single_core"):
        solver = "gibbs" if method == "samples" else ALS(sweeps=20, tol=0)
        for name in ("CP", "TT"):
            model = TensorRegressor(name.lower(), solver=solver, uncertainty=method, random_state=0)
            fit = wall_seconds(model.fit, X, y)
            yield (
                f"`{method}`",
                name,
                {"fit": fit, "intervals": wall_seconds(model.predict_interval, X)},
            )


def startup(options):
    """Each in a new process."""
    python, script = [sys.executable, "-c"], Path(sys.executable).with_name("tnframe")
    imports = "import tnframe", "from tnframe import TensorRegressor", "import sklearn.ensemble"
    commands = {"tnframe --help": [script, "--help"]} | {each: [*python, each] for each in imports}
    call = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    race(runs := [Run(label, partial(call, each), steps=6) for label, each in commands.items()])
    for each in runs:
        yield f"`{each.label}`", "", {"seconds": each.median}
    readme = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    with tempfile.TemporaryDirectory() as folder:
        uncompiled = partial(call, cwd=folder, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        for label in "The README's example, compiling", "The same again":
            yield label, "", {"seconds": wall_seconds(uncompiled, [*python, example])}


if __name__ == "__main__":
    device = {"default": "cpu", "help": "where torch's sweeps run, such as cuda"}
    run(cp, tt, kernel, prediction, methods, startup, threads=None, device=device)
