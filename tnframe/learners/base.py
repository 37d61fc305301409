"""The contract of a learner."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeAlias

from sklearn.exceptions import ConvergenceWarning

from tnframe.learners.task import Task
from tnframe.likelihoods import Likelihood
from tnframe.models import FittedModel
from tnframe.part import Part
from tnframe.registry import resolve
from tnframe.tables.columns import MAX_CATEGORIES

_PILOT_SWEEPS = 24
LikelihoodLike: TypeAlias = Likelihood | str | None


class LearntNothingWarning(ConvergenceWarning):
    """The fitted function predicts new rows no better than a constant."""


class Learner(Part):
    """One way from a table and a likelihood to a fitted model.

    Attributes
    ----------
    streams : bool
        Whether it can leave the rows in a mapped file or on a Dask cluster.
    iterates : bool
        Whether it follows `Task.sweeps` and `Task.starts`, so that a search can stop and resume it.
    max_categories : int
        The most levels that it takes in a column.
    extrapolates : bool
        Whether Auto, where it is the first learner, should leave it the rows beyond the range.
    minds_noise_columns : bool
        Whether Auto should hide the columns that its first candidate has no use for.
    raw_target : bool
        Whether it wants the target in its own units, with no scaling, warp or bounds around it.
    poses_problem : bool
        Whether it runs an `Uncertainty` method on a dense network's `Problem`. Others refuse one.
    takes_functionals : bool
        Whether it reads the fact "gradients" and `Task.functionals`. Others refuse them.
    uncertainty : str, Part or None
        If this is a `Refitting` method, it is run around the learner.
    """

    kind = "learner"
    streams: ClassVar[bool] = False
    iterates: ClassVar[bool] = False
    max_categories: ClassVar[int] = MAX_CATEGORIES
    extrapolates: ClassVar[bool] = False
    minds_noise_columns: ClassVar[bool] = False
    raw_target: ClassVar[bool] = False
    poses_problem: ClassVar[bool] = False
    takes_functionals: ClassVar[bool] = False
    uncertainty: Any = "auto"

    @property
    def centers_target(self) -> bool:
        """Whether a target whose mean is near zero is still shifted, as well as scaled."""
        return True

    @property
    def takes_warp(self) -> bool:
        """Whether the target may be warped, if its likelihood offers that."""
        return True

    @abstractmethod
    def fit(self, task: Task, likelihood: Likelihood) -> FittedModel:
        """The model of the task's rows, on ``task.backend.accurate``. The learner keeps nothing."""

    def choose_likelihood(self, task: Task) -> LikelihoodLike:
        """What ``likelihood="auto"`` means. If "auto" again, held-out rows choose."""
        return "probit" if task.classes else "gaussian"

    def pilot(self, task: Task, likelihood: Likelihood) -> FittedModel:
        """A short fit, by which warps are compared."""
        return self.fit(replace(task, sweeps=_PILOT_SWEEPS), likelihood)

    def follows(self, likelihood: Likelihood) -> bool:
        """Whether its posterior is under this likelihood, and not under a link of its own."""
        return True

    def takes(self, task: Task, likelihood: Likelihood) -> bool:
        """Whether Auto may hand it this likelihood: by default, if that is f plus noise."""
        return likelihood.is_additive and not task.rows.facts

    def cost(self, task: Task, rows: int) -> float:
        """About the CPU seconds of a fit to this many rows, or of one sweep if it `iterates`.

        Count operations, and never read a clock, so that one seed gives one result.
        """
        return 1e-5 * rows * len(task.columns)

    def candidates(self, task: Task, max_cost: float) -> Iterable["Candidate"]:
        """What the Auto estimators should try, the most promising first: by default, itself.

        `max_cost` is about the greatest `cost` of a sweep that the search can afford.
        """
        return [Candidate(type(self).__name__, self)]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A learner and a likelihood for the Auto estimators to try.

    Parameters
    ----------
    name : str
        As the leaderboard shows it.
    learner : Learner
    likelihood : str or Likelihood, optional
        By default "gaussian", or "probit" for classes.
    axes : {"columns", "pca", "ica"}, default "columns"
        The learner sees the table's own columns, or their principal or independent components.
    settings : mapping, optional
        Plain values for further columns of the leaderboard.
    cost : callable, optional
        In place of the learner's own `cost`.
    """

    name: str
    learner: Learner
    likelihood: LikelihoodLike = None
    axes: str = "columns"
    settings: Mapping[str, Any] = field(default_factory=dict)
    cost: Callable[[Task, int], float] | None = None


def likelihood_for(task: Task, likelihood: LikelihoodLike = None) -> Likelihood:
    """A fresh likelihood that models the task's type of target."""
    fresh = resolve("likelihood", likelihood or ("probit" if task.classes else "gaussian"))
    if task.target_type not in fresh.target_types:
        other = "TensorRegressor" if task.classes else "TensorClassifier"
        raise ValueError(
            f"The likelihood {type(fresh).__name__} does not model {task.target_type} "
            f"targets. Choose another, or use {other}."
        )
    fresh.prepare(task.target, task.targets, task.exposure)
    return fresh
