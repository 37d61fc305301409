"""The priors that Gibbs sampling learns: each mode's amplitude and smoothness."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from tnframe.backend import Array, to_numpy
from tnframe.engine import Problem
from tnframe.solvers.neutral import decay, neutral_core
from tnframe.solvers.priors import CorePrior

_KNEES = (0.5, 1, 2, 4, 8, 16)
_POWERS = (1, 1.5, 2, 3, 5)
_AMPLITUDE_SCALE = 1e-3


@dataclass(frozen=True, eq=False)
class Hyperprior:
    """Entry (m, k) of a core is N(mean, amplitude × decay[m]).

    The decay is one row of `decays`, each as likely, and the amplitude is inverse-gamma(1, scale).
    """

    mean: Array
    decays: np.ndarray
    scale: float

    @classmethod
    def of(cls, problem: Problem, index: int, shape: tuple[int, ...]) -> Self:
        """A mode's core is neutral a priori, so a column does nothing unless the rows say so.

        The head, which carries the function's scale, has mean zero.
        """
        xp = problem.backend
        if index == len(problem.modes):
            return cls(xp.zeros(*shape), np.ones((1, 1)), 0.5 / math.prod(shape))
        mode = problem.modes[index]
        decays = np.array([decay(mode.roughness, k, power) for k in _KNEES for power in _POWERS])
        mean = xp.asarray(neutral_core(problem.decomposition, mode, shape[1:]))
        return cls(mean, decays, _AMPLITUDE_SCALE)

    def draw(self, core: Array, rng: np.random.Generator) -> CorePrior:
        """Given the core: a decay, with the amplitude integrated out, and then the amplitude."""
        offset = to_numpy(core - self.mean).reshape(len(core), -1)
        shape = 1 + offset.size / 2
        scales = self.scale + ((offset**2).sum(1) / self.decays).sum(1) / 2
        log_odds = -offset.shape[1] / 2 * np.log(self.decays).sum(1) - shape * np.log(scales)
        pick = np.argmax(log_odds + rng.gumbel(size=len(log_odds)))
        return CorePrior.independent(self.mean, scales[pick] / rng.gamma(shape) * self.decays[pick])
