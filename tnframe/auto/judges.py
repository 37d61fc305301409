"""How held-out rows rank forecasts, alone and together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from tnframe.distributions import Forecast
from tnframe.fitting.diagnose import log_densities
from tnframe.learners.blending import HeldOut, best_weights
from tnframe.learners.task import Task
from tnframe.models.blend import BlendWeights, Moments
from tnframe.tables import Rows


class Judge(ABC):
    """Takes NumPy forecasts of its own rows."""

    @abstractmethod
    def losses(self, forecast: Forecast) -> np.ndarray:
        """Each row's."""

    @abstractmethod
    def unit(self, forecast: Forecast) -> float:
        """The rise of the mean loss that would, at the present rate, double the error."""

    @abstractmethod
    def weights(self, forecasts: Sequence[Forecast]) -> np.ndarray:
        """Those of their best combination."""

    @abstractmethod
    def error(self, forecasts: Sequence[Forecast]) -> float:
        """That of their best combination: a squared error, or what stands for one."""

    @abstractmethod
    def skill(self, forecasts: Sequence[Forecast]) -> float | None:
        """As in `Details`, if a constant can stand for the rows."""

    @abstractmethod
    def scores(self, forecast: Forecast) -> dict[str, float]:
        """The leaderboard's "error" and "log loss"."""


@dataclass(frozen=True, eq=False)
class ByMean(Judge):
    """For a blend of means."""

    held_out: HeldOut

    def losses(self, forecast: Forecast) -> np.ndarray:
        return self.held_out.errors(forecast.prediction)

    def unit(self, forecast: Forecast) -> float:
        return self.error([forecast])

    def weights(self, forecasts: Sequence[Forecast]) -> np.ndarray:
        return self.held_out.stacking_weights(Moments.of(forecasts))

    def error(self, forecasts: Sequence[Forecast]) -> float:
        return self.held_out.error(self.weights(forecasts) @ [f.prediction for f in forecasts])

    def skill(self, forecasts: Sequence[Forecast]) -> float:
        return self.held_out.skill(
            self.weights(forecasts) @ [each.prediction for each in forecasts]
        )

    def scores(self, forecast: Forecast) -> dict[str, float]:
        return self.held_out.scores(BlendWeights.plain(np.ones(1))(Moments.of([forecast])))


@dataclass(frozen=True, eq=False)
class ByDensity(Judge):
    """For a pool of whole distributions, such as those of classes, counts or censored times.

    For `classes` its error is the log loss. For numbers it is exp(2 × log loss), which under normal
    noise is proportional to the squared error.
    """

    rows: Rows
    classes: bool

    def log_densities(self, forecast: Forecast) -> np.ndarray:
        """Each row's."""
        return log_densities(forecast.target, self.rows, self.classes)

    def losses(self, forecast: Forecast) -> np.ndarray:
        return -self.log_densities(forecast)

    def unit(self, forecast: Forecast) -> float:
        return self.error([forecast]) if self.classes else 0.5

    def weights(self, forecasts: Sequence[Forecast]) -> np.ndarray:
        logs = np.array([self.log_densities(each) for each in forecasts]).T
        return best_weights(
            lambda w: -self.rows.weight @ special.logsumexp(logs, 1, w), len(logs.T)
        )

    def error(self, forecasts: Sequence[Forecast]) -> float:
        loss = self.log_loss(forecasts)
        return loss if self.classes else float(np.exp(2 * loss))

    def log_loss(self, forecasts: Sequence[Forecast]) -> float:
        """That of their best pool."""
        logs = np.array([self.log_densities(each) for each in forecasts]).T
        pooled = special.logsumexp(logs, 1, self.weights(forecasts))
        return -float(np.average(pooled, weights=self.rows.weight))

    def skill(self, forecasts: Sequence[Forecast]) -> float | None:
        """As in `Details`. No constant stands for rows that have an exposure or are censored."""
        rows = self.rows
        if self.classes:
            constant = stats.entropy(np.bincount(rows.y.clip(0).astype(int), rows.weight))
            return 1 - self.log_loss(forecasts) / constant if constant else 1.0
        mean = self.weights(forecasts) @ [each.prediction for each in forecasts]
        return None if rows.facts else HeldOut(rows.y, rows.weight).skill(mean)

    def scores(self, forecast: Forecast) -> dict[str, float]:
        return {"error": self.error([forecast]), "log loss": self.log_loss([forecast])}


def judge_of(task: Task, positions: np.ndarray, pooled: bool) -> Judge:
    """The task's rows at these positions."""
    if pooled:
        return ByDensity(task.rows[positions], bool(task.classes))
    return ByMean(HeldOut.of(task, positions))
