"""The learner of a sum of sparse CP terms."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tnframe.features import FeatureMap
from tnframe.learners.base import Candidate, Learner
from tnframe.learners.sparse.binning import Bins
from tnframe.learners.sparse.maps import maps_of
from tnframe.learners.sparse.model import SparseModel
from tnframe.learners.sparse.plan import PILOT, Plan, max_knots
from tnframe.learners.task import Task
from tnframe.likelihoods import Likelihood
from tnframe.models import FittedModel
from tnframe.part import check_count, check_number
from tnframe.tables.columns import MAX_SPARSE_CATEGORIES

MAX_ORDER = 16
_SWITCHES = (("false", "true"), ("no", "yes"), ("0", "1"))


@dataclass(eq=False, repr=False)
class SparseSampler(Learner):
    """A Gibbs sampler over sums of terms, each a product of tables over a few columns' bins.

    Parameters
    ----------
    terms, order, sweeps, chains, uncertainty, monotone, features, draws
        As in `SparseTensorRegressor`. Where a task gives the sweeps, there is by default one chain,
        and one for each model that it continues.
    """

    streams = iterates = extrapolates = True
    max_categories = MAX_SPARSE_CATEGORIES

    terms: int | None = None
    order: int = 4
    sweeps: int | None = None
    chains: int | None = None
    uncertainty: Any = "auto"
    monotone: Mapping[Any, int] | None = None
    features: Any = None
    draws: int | None = None

    def check_settings(self) -> None:
        for name in ("terms", "sweeps", "chains", "draws"):
            check_count(self, name)
        check_number(self, "order", 1, MAX_ORDER, integer=True)
        given = {} if self.monotone is None else self.monotone
        if not isinstance(given, Mapping) or any(v not in (-1, 0, 1) for v in given.values()):
            raise ValueError(f"monotone must be a dict from columns to 1 or -1; got {given!r}.")

    @property
    def takes_warp(self) -> bool:
        """Under a warp, the mean also follows the noise's size, which is not monotone."""
        return not any((self.monotone or {}).values())

    def choose_likelihood(self, task: Task) -> str:
        return "softmax" if task.classes else "auto"

    def fit(self, task: Task, likelihood: Likelihood) -> FittedModel:
        from tnframe.learners.sparse.fitting import has_hidden_groups, sample, with_slopes

        monotone = self._monotone(task, likelihood)
        grouped = bool(task.starts) and has_hidden_groups(task)
        starts = (
            s for s in task.starts if isinstance(s, SparseModel) and s.bins.grouped == grouped
        )
        maps = maps_of(self.features, task.schema, dict(monotone))
        earlier = tuple(s for s in starts if s.monotone == monotone and _has_maps(s.bins, maps))
        task = replace(task, starts=earlier)
        for start in earlier:
            self._check_continuation(start)
        plan = replace(self._plan(task), monotone=monotone, maps=maps)
        plan = replace(plan, terms=max([plan.terms, *map(_terms_of, earlier)]))
        return with_slopes(sample(task, likelihood, plan, earlier), task)

    def pilot(self, task: Task, likelihood: Likelihood) -> FittedModel:
        """A noise that varies with the row would do much of a warp's work, and so hide its gain."""
        from tnframe.learners.sparse.fitting import sample

        return sample(task, likelihood, replace(PILOT, constant_noise=True), ())

    def takes(self, task: Task, likelihood: Likelihood) -> bool:
        return True

    def cost(self, task: Task, rows: int) -> float:
        return self._plan(task).sweep_cost(rows, max_knots(task), task.classes)

    def candidates(self, task: Task, max_cost: float) -> Iterable[Candidate]:
        return [Candidate("sparse", self, "softmax" if task.classes else "warped_t")]

    def _plan(self, task: Task) -> Plan:
        chains = len(task.starts) if task.sweeps and task.starts else self.chains
        plan = Plan.of(task, self.terms, self.order, self.sweeps, chains)
        return plan.keeping(self.draws, not (task.sweeps or self.sweeps)) if self.draws else plan

    def _monotone(self, task: Task, likelihood: Likelihood) -> tuple[tuple[int, int], ...]:
        given = {name: int(sign) for name, sign in (self.monotone or {}).items() if sign}
        for name in given:
            levels = tuple(map(str.lower, task.schema.levels[task.schema.position(name)]))
            if levels and levels not in _SWITCHES:
                raise ValueError(
                    f"monotone names {name!r}, whose categories have no order. Give them one, as "
                    "in pandas.Categorical(values, categories, ordered=True)."
                )
        classes, ranks = task.targets.classes, task.targets.ranks
        if given and classes is not None and len(classes) > 2 and likelihood.is_additive:
            raise ValueError(
                "monotone needs an order of the classes: two of them, or likelihood='ordinal'. "
                "If the target is a number, use regression."
            )
        if ranks is not None and ranks.tolist() == [1, 0]:  # the function favours the second label
            given = {name: -sign for name, sign in given.items()}
        return tuple(sorted((task.schema.position(name), sign) for name, sign in given.items()))

    def _check_continuation(self, model: SparseModel) -> None:
        if (order := model.draws[0][0].axes.shape[1]) > self.order:
            cause = f"its order of {order} cannot be lowered"
        elif self.terms and _terms_of(model) > self.terms:
            cause = f"its {_terms_of(model)} terms cannot be cut to {self.terms}"
        else:
            return
        raise ValueError(f"warm_start cannot continue: {cause}. Set warm_start=False.")


def _terms_of(model: SparseModel) -> int:
    return max(int((draw.priors[:, 0] >= 0).sum()) for draw in model.draws[0])


def _has_maps(bins: Bins, maps: Mapping[int, FeatureMap]) -> bool:
    own = {bins.columns[axis]: basis.encoder.maps[0] for axis, basis in bins.with_bases()}
    return all(repr(own.get(column)) == repr(maps.get(column)) for column in bins.columns)
