"""From sums of terms to predictions, and how far one prediction is from another."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from tnframe.records import record

MAX_SCORE = 300.0
"""Scores are held within this before they are exponentiated: databases refuse an overflow."""
_LEAST = 1e-9  # of a chance, or of a mean over the average one, that a fit tells from 0


@record("lookup_link")
@dataclass(frozen=True, eq=False)
class Link:
    """`name` is "identity" or "log" for numbers, which are held within `low` and `high`.

    For classes it is "logit", of the second of two, or "softmax". Arrays are (outputs, n).
    """

    name: str
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()

    @property
    def of_classes(self) -> bool:
        """Whether it gives probabilities."""
        return self.name in ("logit", "softmax")

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        if self.name != "identity":
            scores = scores.clip(-MAX_SCORE, MAX_SCORE)
        if self.of_classes:
            return special.expit(scores) if self.name == "logit" else special.softmax(scores, 0)
        means = np.exp(scores) if self.name == "log" else scores
        return means.clip(np.c_[list(self.low)], np.c_[list(self.high)])

    def scores_of(self, means: np.ndarray) -> np.ndarray:
        """The scores that give these means or probabilities."""
        if self.name == "identity":
            return means
        return special.logit(means) if self.name == "logit" else np.log(means + 1e-300)

    def working(self, scores: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each score's way to the target, and the weight at which that has the deviance's slope."""
        if self.name == "identity":
            own = np.where(self(scores) == target, target, scores)
            return target - own, np.ones(target.shape)
        if self.name == "log":
            least = _LEAST * target.mean(1, keepdims=True)
            own, target = np.exp(scores.clip(None, MAX_SCORE)).clip(least), target.clip(least)
            step, slope = np.log(target / own), own
        else:
            own, target = (each.clip(_LEAST, 1 - _LEAST) for each in (self(scores), target))
            step, slope = special.logit(target) - special.logit(own), own * (1 - own)
        weight = np.divide(target - own, step, out=slope.copy(), where=abs(step) > 1e-4)
        # Two classes that trade places both move, each by half of the way.
        return (step / 2, 2 * weight) if self.name == "softmax" else (step, weight)

    def excess(self, scores: np.ndarray, target: np.ndarray, own_loss: np.ndarray) -> float:
        """The share by which the RMSE or the log loss would rise, if the target were the truth.

        `own_loss` is the target's own in each row: its variance, or its entropy.
        """
        found = self(scores)
        if not self.of_classes:
            ratios = ((found - target) ** 2).mean(1) / own_loss.mean(1).clip(1e-300)
            return float((1 + ratios.max()) ** 0.5 - 1)
        if self.name == "logit":
            found, target = np.r_[1 - found, found], np.r_[1 - target, target]
        return float(special.rel_entr(target, found.clip(1e-15)).sum(0).mean() / own_loss.mean())
