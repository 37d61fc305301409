"""Several targets from one dense network, whose last mode reads which of them is meant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.calculus import Expansion, Measure
from tnframe.engine.functions import with_function
from tnframe.fitting.balance import balanced
from tnframe.fitting.diagnose import diagnosed
from tnframe.fitting.path import check_rows, models_of
from tnframe.fitting.refitting import with_uncertainty
from tnframe.fitting.target import Scales
from tnframe.learners import Learner, Task
from tnframe.learners.base import LikelihoodLike, likelihood_for
from tnframe.likelihoods import Likelihood
from tnframe.likelihoods.joint import Joint, noise_of
from tnframe.likelihoods.random import Key
from tnframe.models import (
    Continuation,
    Described,
    Details,
    FittedModel,
    Outputs,
    PosteriorModel,
    TransformedInput,
)
from tnframe.models.scale import TargetScale
from tnframe.models.target import ScaledTarget
from tnframe.records import record


@record("output_column")
@dataclass(frozen=True)
class OutputColumn:
    """Adds the column that names one output."""

    output: int

    def __call__(self, X: Array) -> Array:
        return with_function(X, self.output)

    def pull_back(self, function: Expansion) -> Expansion:
        """A function of the wider table, at this output."""
        column = max((block.factors[-1].column for block in function.blocks), default=0)
        mean = Measure({column: (np.array([float(self.output)]), np.ones(1))}).mean
        return function.after(self, lambda block: block.averaged([column], mean))


def fit_shared(
    learner: Learner, tasks: Sequence[Task], likelihood: LikelihoodLike, kept: Array
) -> Outputs:
    """As `fit_table`. The outputs' models hold the same posterior, which a file stores once."""
    parts = [likelihood_for(task, likelihood) for task in tasks]
    if tasks[0].rows.facts or parts[0].count_functions(0) > 1:
        cause = " and ".join(tasks[0].rows.facts) or "a likelihood of several functions"
        raise ValueError(f"share_cores cannot be combined with {cause}.")
    for task, part in zip(tasks, parts, strict=True):
        check_rows(task, part, kept)
    shared, models = _SharedFits(tasks, parts), []
    targets = {str(k): task.rows.y for k, task in enumerate(tasks)}
    for k, task in enumerate(tasks):
        own = replace(task, rows=replace(task.rows, facts=targets), starts=shared.earlier[:1])
        model = with_uncertainty(partial(shared.output, k), learner, own)
        models.append(diagnosed(model, task, parts[k]))
    return Outputs(tuple(models))


class _SharedFits:
    """Every output asks for the same fits and refits, which are made once, and known by seed."""

    def __init__(self, tasks: Sequence[Task], parts: list[Likelihood]) -> None:
        pairs = list(zip(tasks, parts, strict=True))
        earlier = models_of(tasks[0].starts[0]) if tasks[0].starts else ()
        starts = [start for start in map(_start_of, earlier) if start]
        continues = len(starts) == len(parts) and all(
            start.likelihood and part.continues(start.likelihood)
            for start, part in zip(starts, parts, strict=True)
        )
        self.kept = [start.scale for start in starts] if continues else [None] * len(parts)
        self.earlier, self.parts = earlier if continues else (), parts
        self.scales = [Scales(task) for task in tasks]
        self.joint = Joint(parts, [task.levels(part)[0] for task, part in pairs])
        if continues:
            self.offset = tuple(np.ravel(_network_of(start).offset).item() for start in starts)
        else:
            self.offset = tuple(level.centre for level in self.joint.levels)
        self.fits: dict[Key, FittedModel] = {}

    def output(self, number: int, learner: Learner, task: Task) -> FittedModel:
        """One output's model. The fact ``str(k)`` of the task's rows holds output k's targets."""
        each = zip(self.scales, self.parts, self.kept, strict=True)
        scales = [own.of(learner, part, kept) for own, part, kept in each]
        if task.seed not in self.fits:
            self.fits[task.seed] = learner.fit(self._joined(task, scales), self.joint)
        fitted, scale = self.fits[task.seed], scales[number]
        shared = _network_of(fitted.continuation())
        xp, noises = backend_of(shared.slopes), tuple(noise_of(number, n) for n in shared.noises)
        part, slopes = self.parts[number], xp.concatenate([shared.slopes, xp.zeros(1)])
        own = replace(shared, likelihood=part, noises=noises, offset=self.offset[number])
        own = replace(own, slopes=slopes)
        model = Described(own, (Details(converged=fitted.details()[0].converged),))
        inner = ScaledTarget(model, scale) if scale else model
        return balanced(TransformedInput(inner, OutputColumn(number)), task, part)

    def _joined(self, task: Task, scales: list[TargetScale | None]) -> Task:
        each = (replace(task.rows, y=y) for y in task.rows.facts.values())
        scaled = (s.rows(rows) if s else rows for rows, s in zip(each, scales, strict=True))
        rows = replace(task.rows, facts={str(k): own.y for k, own in enumerate(scaled)})
        earlier = (_network_of(start) for start in map(_start_of, task.starts) if start)
        starts = tuple(replace(own, likelihood=self.joint, offset=self.offset) for own in earlier)
        return replace(task, rows=rows, starts=starts)


def _start_of(model: FittedModel) -> Continuation | None:
    """That of one output of a shared network."""
    own = model.continuation().model
    return own.model.continuation() if isinstance(own, TransformedInput) else None


def _network_of(start: Continuation) -> PosteriorModel:
    return cast(PosteriorModel, start.model)
