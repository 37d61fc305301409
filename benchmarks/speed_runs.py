"""The table that speed.py times, and the runs of sweeps that it compares."""

import itertools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scale_tables import table
from studies import wall_seconds
from textbook import TextbookALS

from tnframe.backend import get_backend
from tnframe.backend.threads import single_threaded, thread_count
from tnframe.engine import Problem, Resources
from tnframe.features import Cosine, Encoder
from tnframe.likelihoods import Gaussian
from tnframe.part import TableShape
from tnframe.solvers import als, gibbs
from tnframe.solvers.hyperprior import LearntPrior
from tnframe.solvers.neutral import initial_state
from tnframe.tables import Rows

REGULARIZATION = 1e-6
# BLAS's idle threads spin for a moment, at the next run's cost.
PAUSE = 0.2


def make_table(count):
    X, y = table(count)
    return X, (y - y.mean()) / y.std()


def make_problem(X, y, decomposition, size, threads=None, device=None):
    """With NumPy, or with torch if there is a device."""
    rows, table = Rows(X, y, np.ones(len(y))), TableShape(*X.shape, 1e3)
    encoder = Encoder.fit([Cosine(size) for _ in X.T], rows.summarize_inputs(), table)
    backend = get_backend("torch" if device else "numpy", device)
    resources = Resources(thread_count(threads))
    return Problem(rows, encoder, decomposition, Gaussian(), table, backend, (0,), resources)


@dataclass
class Run:
    """Each `step` makes `sweeps` sweeps in one direction. The first step is not in the median."""

    label: str
    step: Callable[[], object]
    error: Callable[[], float] | None = None
    sweeps: int = 1
    steps: int = 10
    times: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)

    @property
    def median(self):
        return statistics.median(self.times[1:])


def race(runs):
    """The runs take turns, so that a slow spell of the machine slows them all."""
    longest = max(run.steps for run in runs)
    for turn, run in itertools.product(range(longest), runs):
        if len(run.times) * longest <= turn * run.steps:
            run.times.append(wall_seconds(run.step) / run.sweeps)
            run.errors += [run.error()] * run.sweeps if run.error else []
            time.sleep(PAUSE * (run.times[-1] > 5 * PAUSE))


def als_run(label, problem):
    states, alone = [initial_state(problem)], single_threaded(problem.backend)
    sweep = alone(lambda: states.append(als.sweep(problem, states.pop(), REGULARIZATION)))
    return Run(label, sweep, alone(lambda: problem.loss(states[0])))


def gibbs_run(label, problem, chains=1, sweeps=1):
    """Several chains run side by side, as in a fit."""
    start, keys = initial_state(problem), itertools.count()
    ends = [(start, LearntPrior.of(problem, start.network))] * chains

    def advance(own, chain):
        for _ in range(sweeps):
            ends[chain] = gibbs.sweep(own, *ends[chain], (next(keys),))
            own.loss(ends[chain][0])

    step = single_threaded(problem.backend)(lambda: problem.map(advance, range(chains)))
    return Run(label, step, sweeps=chains * sweeps)


def plain_inputs(problem):
    """Features of shape (rows, size), the starting cores without a head, targets and λ."""
    bases = [np.ascontiguousarray(z.T) for z in problem.bases(problem.rows)]
    tensor = initial_state(problem).network.to_tensorly()
    return bases, list(tensor.factors), problem.rows.y, REGULARIZATION


def textbook_run(problem):
    textbook, errors = TextbookALS(*plain_inputs(problem)), []
    return Run("the textbook form", lambda: errors.append(textbook.sweep()), errors.pop, steps=6)


def peer_run(label, peer, problem, sweeps):
    sweep, predict = peer(*plain_inputs(problem))
    return Run(label, sweep, lambda: np.mean((problem.rows.y - predict()) ** 2), sweeps, steps=3)
