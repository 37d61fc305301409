"""How much work the search may do, in the units of `Learner.cost`, and how it is shared out."""

import math
from collections.abc import Sequence

import numpy as np

from tnframe.learners.network.recipes import default_recipe
from tnframe.learners.task import Task
from tnframe.solvers import Gibbs

# The default work at this many rows, and the powers by which it follows fewer rows and more.
_USUAL_WORK, _USUAL_ROWS, _POWERS = 12.0, 3000, (0.3, 0.7)
# Where other learners remove this share of the first one's error, they earn this many
# dense fits, up to this much work.
_EARNINGS = ((0.03, 5.0, 42.0), (0.03, 2.5, 125.0), (0.6, 5.0, 280.0))
_MOST_CLASSES = 6
_FIT_SWEEPS = 150  # of each chain, in the dense fit that a budget counts


def work_for(task: Task, budget: float | None, gain: float = 0.0) -> float:
    """`budget` dense fits or, without one, work that follows the rows and the `gain`."""
    sweeps = math.prod(Gibbs(_FIT_SWEEPS).length(task.total_weight))
    networks = task.classes if task.classes > 2 else 1
    one_fit = sweeps * default_recipe(task).cost(task, len(task.rows))
    if budget:
        return budget * networks * one_fit
    length = len(task.rows) / _USUAL_ROWS
    usual = _USUAL_WORK * length ** _POWERS[length > 1] * np.clip(networks, 2, _MOST_CLASSES) / 2
    earned = (min(fits * one_fit, most) for least, fits, most in _EARNINGS if gain >= least)
    return max([usual, *earned])


def work_shares(weights: np.ndarray, costs: Sequence[float]) -> np.ndarray:
    """Mostly by weight, with some left for a member that only gives the noise.

    A member whose sweeps cost more gets more, though not as many sweeps.
    """
    shares = (0.7 * weights / weights.sum() + 0.3 / len(weights)) * np.power(costs, 0.6)
    return shares / shares.sum()
