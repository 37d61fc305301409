"""How much work the search may do, in the units of `Learner.cost`, and how it is shared out."""

import math

import numpy as np

from tnframe.learners.recipes import default_recipe
from tnframe.learners.task import Task
from tnframe.solvers import Gibbs

# The default work at this many rows, and the powers by which it follows fewer rows and more.
_USUAL_WORK, _USUAL_ROWS, _POWERS = 16.0, 3000, (0.3, 0.7)
_MOST_FITS, _MOST_WORK = 5.0, 240.0


def work_for(task: Task, budget: float | None, dense: bool = False) -> float:
    """`budget` default dense fits or, without one, work that follows the rows.

    Where `dense` networks are far ahead, the default is up to five of their fits.
    """
    sweeps = math.prod(Gibbs().length(task.total_weight))
    networks = task.classes if task.classes > 2 else 1
    one_fit = networks * sweeps * default_recipe(task).cost(task, len(task.rows))
    if budget:
        return budget * one_fit
    length = len(task.rows) / _USUAL_ROWS
    usual = _USUAL_WORK * length ** _POWERS[length > 1]
    return max(usual, min(_MOST_FITS * one_fit, _MOST_WORK) if dense else 0)


def work_shares(weights: np.ndarray) -> np.ndarray:
    """Mostly by weight, with enough left for a member that only gives the noise."""
    return 0.7 * weights / weights.sum() + 0.3 / len(weights)
