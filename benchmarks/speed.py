"""Seconds per sweep, against the textbook form. Run it on an idle machine."""

import argparse
import itertools
import runpy
import statistics
import time
from pathlib import Path

import numpy as np
from tables import print_row, splits
from textbook import TextbookALS
from threadpoolctl import threadpool_limits

from tnframe.backend import get_backend
from tnframe.backend.threads import single_threaded, thread_count
from tnframe.decompositions import CP, TT
from tnframe.engine import Problem, Resources, Rows
from tnframe.features import Cosine, Encoder
from tnframe.likelihoods import Gaussian
from tnframe.part import TableShape
from tnframe.solvers import als, gibbs
from tnframe.solvers.hyperprior import LearntPrior
from tnframe.solvers.neutral import initial_state

SWEEPS = 5
REGULARIZATION = 1e-3


def make_problem(X, y, decomposition, size, threads=None):
    rows, table = Rows(X, (y - y.mean()) / y.std(), np.ones(len(y))), TableShape(*X.shape, 1e3)
    encoder = Encoder.fit([Cosine(size) for _ in X.T], rows.summarize_inputs(), table)
    resources = Resources(thread_count(threads))
    return Problem(rows, encoder, decomposition, Gaussian(), table, get_backend(), (0,), resources)


def median_time(sweep, state):
    """The median seconds of `state = sweep(state)` after one untimed sweep, and the last state."""
    seconds, state = [], sweep(state)
    for _ in range(SWEEPS):
        start = time.perf_counter()
        state = sweep(state)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), state


def time_als(problem):
    with single_threaded(problem.backend):
        seconds, state = median_time(
            lambda state: als.sweep(problem, state, REGULARIZATION), initial_state(problem)
        )
        return seconds, als.ALS(REGULARIZATION).objective(problem, state)


def time_textbook(problem):
    bases = [np.ascontiguousarray(z.T) for z in problem.bases(problem.rows)]
    factors = initial_state(problem).network.cores[:-1]
    textbook = TextbookALS(bases, factors, problem.rows.y, REGULARIZATION)
    return median_time(lambda _: textbook.sweep(), None)


def time_gibbs(problem, chains=1):
    """Seconds per sweep of one chain, while this many run."""
    start, keys = initial_state(problem), itertools.count()
    priors = LearntPrior.of(problem, start.network)

    def run(own, _):
        key, state = next(keys), start
        for number in range(4):
            state = gibbs.sweep(own, state, priors, (key, number))[0]

    with single_threaded(problem.backend):
        return median_time(lambda _: problem.map(run, range(chains)), None)[0] / (4 * chains)


def time_other_sampler(sample, X, y, threads):
    """Seconds per sweep, from the difference between two chain lengths."""

    def seconds(sweeps):
        start = time.perf_counter()
        with threadpool_limits(threads):
            sample(X, (y - y.mean()) / y.std(), X[:2], sweeps=sweeps)
        return time.perf_counter() - start

    return (seconds(12) - seconds(2)) / 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the tables' folder: adds Gibbs on protein")
    parser.add_argument(
        "--sampler", help="a Python file whose sample(X, y, X_test, sweeps=) is timed beside Gibbs"
    )
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(100_000, 8))
    y = np.sin(3 * X[:, :4].sum(1)) + X[:, 4:].prod(1) + 0.1 * rng.normal(size=len(X))

    print_row("Sweep", "Seconds", "Objective", "Ratio", header=True)
    problem = make_problem(X, y, CP(20), 20)
    (ours, objective), (theirs, reached) = time_als(problem), time_textbook(problem)
    print_row("CP-ALS, M = R = 20", f"{ours:.3f}", f"{objective:.8f}", 1)
    print_row("the textbook form", f"{theirs:.3f}", f"{reached:.8f}", f"{theirs / ours:.1f}")
    alone, objective = time_als(make_problem(X, y, CP(20), 20, threads=1))
    print_row("CP-ALS on one thread", f"{alone:.3f}", f"{objective:.8f}", f"{alone / ours:.1f}")
    seconds = time_gibbs(problem)
    print_row("CP Gibbs", f"{seconds:.3f}", "", f"{seconds / ours:.1f}")
    seconds, objective = time_als(make_problem(X, y, TT(6), 10))
    print_row("TT-ALS, r = 6, M = 10", f"{seconds:.3f}", f"{objective:.8f}", "")
    if arguments.data:
        (split,) = splits(arguments.data, "protein")
        problem = make_problem(split.X, split.y, CP(16), 20)
        ours, alone = time_gibbs(problem, chains=2), time_gibbs(problem)
        print_row("Gibbs on protein, two chains (the default)", f"{ours:.3f}", "", 1)
        print_row("one chain", f"{alone:.3f}", "", f"{alone / ours:.1f}")
        for label, threads in (
            (("as it is", None), ("BLAS on one thread", 1)) if arguments.sampler else ()
        ):
            sample = runpy.run_path(arguments.sampler)["sample"]
            theirs = time_other_sampler(sample, split.X, split.y, threads)
            print_row(f"the other sampler, {label}", f"{theirs:.3f}", "", f"{theirs / ours:.1f}")


if __name__ == "__main__":
    main()
