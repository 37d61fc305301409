"""From a task to its posterior, and on to the traces of several chains."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from tqdm.auto import tqdm

from tnframe.engine import Resources
from tnframe.learners.sparse.binning import Bins
from tnframe.learners.sparse.calendar import PERIODS
from tnframe.learners.sparse.chain import Chain, ChainData, ChainState, Trace
from tnframe.learners.sparse.design import design_of, shapes_of
from tnframe.learners.sparse.features import AxisFeatures, Modes
from tnframe.learners.sparse.plan import Plan, SumPrior
from tnframe.learners.task import Task
from tnframe.likelihoods import Likelihood, Observations
from tnframe.likelihoods.random import Key
from tnframe.tables import Rows
from tnframe.tables.pieces import active_client, is_dask

_MAX_LAG = 0.3  # behind the best chain, in log density per row


@dataclass(frozen=True, eq=False)
class Sampling:
    """All that a chain needs besides its rows, so that it can run wherever they are."""

    bins: Bins
    likelihood: Likelihood
    priors: Sequence[SumPrior]
    plan: Plan

    @classmethod
    def of(cls, task: Task, bins: Bins, likelihood: Likelihood, plan: Plan) -> Self:
        """With the plan's priors for this task."""
        priors = plan.priors(task, likelihood, bins.directions(plan.monotone))
        return cls(bins, likelihood, priors, plan)

    def data(self, rows: Rows) -> ChainData:
        """Given rows in memory, whose fact "group" has the numbers of any groups."""
        facts = dict(rows.facts)
        design = design_of(self.bins, rows.X, bool(self.plan.monotone), facts.pop("group", None))
        features = Modes(self.bins), AxisFeatures(self.bins, rows.X)
        seen = Observations(rows.y, None, rows.weight, *features, facts=facts)
        shapes, grouped = shapes_of(self.bins, design), self.bins.grouped
        priors = [replace(each, shapes=shapes, grouped=grouped) for each in self.priors]
        shared = [axis for axis, part in enumerate(self.bins.parts) if part in (*PERIODS, "group")]
        return ChainData(design, seen, self.likelihood, priors, rows.offsets()[0], shared)

    def run(
        self,
        key: Key,
        start: ChainState | None,
        rows: Rows,
        tick: Callable[[], None] = lambda: None,
    ) -> Trace:
        """One chain. `tick` is called after each sweep, and may raise to end the run."""
        plan, rows, trace, state = self.plan, rows.loaded(), Trace(), start
        for stage in plan.stages:
            own = (*key, stage.sweeps.start) if stage.sweeps.start else key
            chain = Chain(self.data(rows.share(0, stage.share)), own, state)
            has_rivals = len(set(self.bins.columns)) < len(self.bins.columns)
            if has_rivals and state is None and not plan.constant_noise:  # as in a pilot
                chain.anneal()
            for number in stage.sweeps:
                chain.sweep(number, 1.0 if state else plan.warmed(number))
                trace.losses.append(chain.loss())
                if number in plan.kept_sweeps():
                    trace.states.append(chain.state())
                    if self.bins.grouped:
                        trace.between.append(chain.variance_between_groups())
                tick()
            state = chain.state()
        return trace

    def run_chains(
        self, rows: Rows, seed: Key, starts: Sequence[ChainState], resources: Resources
    ) -> list[Trace]:
        """All chains. One that lags has missed a term, and runs again from the best one's end."""
        begins = {n: starts[n % len(starts)] if starts else None for n in range(self.plan.chains)}
        traces = self._run_all(rows, (*seed, "sparse"), begins, resources)
        losses = np.array([np.mean(each.losses[self.plan.warm_up :]) for each in traces])
        lagging = np.flatnonzero(losses > losses.min() + _MAX_LAG).tolist()
        if lagging:
            begins = dict.fromkeys(lagging, traces[losses.argmin()].states[-1])
            again = self._run_all(rows, (*seed, "again"), begins, resources)
            for number, trace in zip(lagging, again, strict=True):
                traces[number] = trace
        return traces

    def _run_all(
        self, rows: Rows, seed: Key, starts: dict[int, ChainState | None], resources: Resources
    ) -> list[Trace]:
        """The chains of these numbers, each on its shard: on threads, or on a cluster's workers."""
        plan, count = self.plan, self.plan.shards
        shards = {n: rows.share(n / count, (n + 1) / count) for n in {n % count for n in starts}}
        chains = [(partial(self.run, (*seed, n), start), n % count) for n, start in starts.items()]
        total, quiet = len(chains) * plan.sweeps, not resources.verbose
        with tqdm(total=total, desc="Sampling", unit="sweep", disable=quiet) as bar:
            if is_dask(rows.X):
                return _on_workers(chains, shards, partial(bar.update, plan.sweeps))
            jobs = [partial(run, shards[shard]) for run, shard in chains]
            return _on_threads(jobs, min(resources.threads, len(jobs)), bar.update)


def _on_workers(
    chains: Sequence[tuple[Callable[..., Trace], int]],
    shards: dict[int, Rows],
    done: Callable[[], object],
) -> list[Trace]:
    """A chain is one task with its own seed, so that Dask can run it again if a worker dies."""
    from dask import delayed
    from distributed import as_completed

    held = {number: shard.delayed() for number, shard in shards.items()}
    tasks = [delayed(run)(held[shard]) for run, shard in chains]
    futures = active_client().compute(tasks, optimize_graph=False)
    for future in as_completed(futures):
        future.result()
        done()
    return [future.result() for future in futures]


def _on_threads(
    jobs: Sequence[Callable[..., Trace]], threads: int, swept: Callable[[], object]
) -> list[Trace]:
    """An error in one job, or Ctrl-C, ends all within a sweep."""
    lock, stop = threading.Lock(), threading.Event()

    def tick() -> None:
        if stop.is_set():
            raise CancelledError
        with lock:
            swept()

    if threads == 1:
        return [job(tick) for job in jobs]
    with ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(job, tick) for job in jobs]
            pending = set(futures)
            while pending:  # on some systems, Ctrl-C cannot interrupt an endless wait
                done, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]
