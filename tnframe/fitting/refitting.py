"""The contract of an uncertainty method that needs only refits, and so serves any learner."""

from abc import abstractmethod
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

from tnframe.learners import Learner, Task
from tnframe.models import Described, Details, FittedModel
from tnframe.models.wrappers import PointEstimate
from tnframe.part import IncompatibleParts, Part
from tnframe.posteriors import Samples
from tnframe.registry import name_of, resolve


class Refitting(Part):
    """Fits a learner as often and on whichever rows it needs, and returns a model of its own.

    Attributes
    ----------
    base : str, Part or None
        The learner's `uncertainty` in those fits.
    """

    kind = "uncertainty"
    base: Any = "auto"

    @abstractmethod
    def wrap(self, fit: Callable[[Task], FittedModel], task: Task) -> FittedModel:
        """The task's model. `fit` takes the task or a `Task.subset`, in the target's units."""


def with_uncertainty(
    fit: Callable[[Learner, Task], FittedModel], learner: Learner, task: Task
) -> FittedModel:
    """``fit(learner, task)``, within the learner's `uncertainty` if that is a `Refitting`."""
    given = learner.uncertainty
    if given is None:
        return PointEstimate(fit(learner, task))
    method = None if given == "auto" else resolve("uncertainty", given)
    if not isinstance(method, Refitting):
        if method and not (learner.poses_problem or isinstance(method, Samples)):
            raise IncompatibleParts(
                f"The uncertainty method {type(method).__name__} needs the cores of a dense "
                "network. Use uncertainty='auto' or 'conformal'."
            )
        return fit(learner, task)
    inner = copy(learner)
    inner.uncertainty = method.base
    model = method.wrap(partial(with_uncertainty, fit, inner), task)
    return Described(model, (Details(uncertainty=name_of(method)),))
