"""One run of the sampler, from a task to a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tnframe.learners.sparse.binning import Bins
from tnframe.learners.sparse.chain import ChainState, Trace
from tnframe.learners.sparse.draws import DrawSet
from tnframe.learners.sparse.maps import MapBasis
from tnframe.learners.sparse.model import SparseModel
from tnframe.learners.sparse.plan import Plan, max_knots
from tnframe.learners.sparse.sampling import Sampling
from tnframe.learners.task import Task
from tnframe.likelihoods import Likelihood
from tnframe.models import Details
from tnframe.registry import name_of
from tnframe.tables import Rows
from tnframe.tables.inputs import held_like
from tnframe.tables.pieces import PIECE_ROWS, loaded

_PARAMETERS_PER_ROW = 0.5  # which sets a feature map's default size
_TRACED_ROWS, _SLOPE_ROWS = 64, 128
# Even a column that did nothing in its range may do something beyond it.
_MIN_SLOPE = 0.05
_RANGE_IN_DIFFERENCES = 6**0.5


def sample(
    task: Task, likelihood: Likelihood, plan: Plan, earlier: Sequence[SparseModel]
) -> SparseModel:
    """A fit that continues keeps the first earlier model's bins."""
    starts = [end for model in earlier for end in ends_of(model)]
    bins, rows = earlier[0].bins if earlier else bins_of(task, plan), task.rows
    if bins.grouped:
        numbers = held_like(rows.X, 1.0 * rows.group_numbers)
        rows = replace(rows, facts={**rows.facts, "group": numbers})
    rows = replace(rows, groups=None).canonical()
    sampling = Sampling.of(task, bins, likelihood, plan.for_rows(len(rows), bool(starts)))
    traces = sampling.run_chains(rows, task.seed, starts, task.resources)
    return _model(task, traces, sampling, rows)


def has_hidden_groups(task: Task) -> bool:
    """Whether some rows share a group, and no column of categories already names the groups."""
    if task.rows.groups is None:
        return False
    numbers = task.rows.group_numbers
    X, own = task.rows.X[:PIECE_ROWS], numbers[:PIECE_ROWS]
    count, X = len(np.unique(own)), loaded(X)
    for x in X.T[np.array(task.schema.kinds) == "category"]:
        if len(np.unique(x)) == count == len(np.unique(np.c_[x, own], axis=0)):
            return False
    return 1 < len(np.unique(numbers)) < len(numbers)


def bins_of(task: Task, plan: Plan) -> Bins:
    """The axes of the task's columns."""
    shape = task.shape(_PARAMETERS_PER_ROW)
    bases = {n: MapBasis.of(each, task.columns[n], shape) for n, each in plan.maps.items()}
    X = task.rows.sample().X if "time" in task.schema.kinds else None
    given = max_knots(task), dict(plan.monotone), bases, X, has_hidden_groups(task)
    return Bins.of(task.schema, task.columns, *given)


def with_slopes(model: SparseModel, task: Task) -> SparseModel:
    """Each axis's slope beyond its range is that of a line which matters as much as the axis."""
    bins, draws = model.bins, [end.draws[0] for end in ends_of(model)]
    X = task.rng("slopes").permutation(task.rows.sample().X)[:_SLOPE_ROWS]
    (lower, share), stack = bins.read(X), DrawSet(draws, bins)
    before, changes = stack.located(lower, share), np.zeros(len(bins.parts))
    used = np.unique(np.concatenate([draw.axes[draw.axes >= 0] for draw in draws]))
    for axis in used[(bins.counts[used, 0] > 0) | (bins.feature_rows[used] > 0)]:
        first = bins.feature_rows[axis]
        at = slice(first, first + bins.counts[axis, 1]) if first else axis
        own = lower[axis].copy(), share[at].copy()
        lower[axis], share[at] = (np.roll(each, 1, -1) for each in own)
        changes[axis] = np.mean((stack.located(lower, share) - before) ** 2) ** 0.5
        lower[axis], share[at] = own
    least = _MIN_SLOPE * before.std(2).mean()
    return replace(model, slopes=np.maximum(_RANGE_IN_DIFFERENCES * changes, least))


def ends_of(model: SparseModel) -> list[ChainState]:
    """Each chain's last state."""
    length = len(model.noises) // model.chains
    lasts = range(length - 1, len(model.noises), length)
    return [ChainState(tuple(each[at] for each in model.draws), model.noises[at]) for at in lasts]


def _model(task: Task, traces: list[Trace], sampling: Sampling, rows: Rows) -> SparseModel:
    plan, bins, likelihood = sampling.plan, sampling.bins, sampling.likelihood
    traced = np.unique(np.linspace(0, len(rows) - 1, _TRACED_ROWS).astype(int))
    located = bins.read(rows[traced].loaded().X)
    stacks = (DrawSet([state.draws[0] for state in each.states], bins) for each in traces)
    values = np.array([stack.located(*located)[:, 0] for stack in stacks])
    shown = Details(history=np.array([each.losses for each in traces]), traces=values)
    between = np.ravel([each.between for each in traces]) if bins.grouped else None
    shown = replace(shown, likelihood=name_of(likelihood), group_variance=between)
    nbytes = sum(draw.nbytes for each in traces for state in each.states for draw in state.draws)
    stride = plan.stride(len(traces[0].states), nbytes)
    states = [state for trace in traces for state in trace.states[::-stride][::-1]]
    draws = tuple(zip(*(state.draws for state in states), strict=True))
    if len(draws[0][0].intercepts) > 1:
        draws = (tuple(draw.centred() for draw in draws[0]), *draws[1:])
    noises, slopes = tuple(state.noise for state in states), np.zeros(len(bins.parts))
    parts = bins, draws, noises, plan.chains, likelihood, slopes, shown, task.classes
    return SparseModel(*parts, monotone=plan.monotone, centres_unseen=True)
