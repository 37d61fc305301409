"""The learner of a Gaussian process on learnt features."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from tnframe.learners.base import Candidate, Learner
from tnframe.learners.gp.matern.embedding import Embedding, Ramps
from tnframe.learners.gp.matern.evidence import FEW_POINTS, Parameters, learn
from tnframe.learners.gp.matern.inputs import readings_of
from tnframe.learners.gp.matern.links import ClassLink, GradeLink, Link, NormalLink
from tnframe.learners.gp.matern.model import MaternModel
from tnframe.learners.gp.matern.points import Points
from tnframe.learners.gp.matern.posterior import MaternPosterior
from tnframe.learners.task import Task
from tnframe.likelihoods import Gaussian, Likelihood, Ordinal, Probit, WarpedStudentT
from tnframe.models import Details, FittedModel
from tnframe.part import IncompatibleParts, check_number
from tnframe.tables.columns import MAX_SPARSE_CATEGORIES

# The precisions of `learn`. Bent columns have more to overfit with, and need less mixing.
_STRAIGHT, _BENT = (0.8, 0.0, 30.0), (2.5, 8.0, 150.0)
_TAKEN = Gaussian, WarpedStudentT, Ordinal
_SAMPLE_ROWS, _BATCH = 1000, 200
# A table that is longer than this gets more steps and larger batches, by up to this factor.
_SHORT, _MOST_EFFORT = 1200, 2.0


@dataclass(eq=False, repr=False)
class MaternGP(Learner):
    """A Gaussian process with a Matérn kernel, on a learnt mix of the columns' learnt scales.

    It sees oblique directions and near neighbours, which sums of few-column terms do not. Its noise
    is normal. Classes and grades are regressed as numbers, and then read as probabilities.

    Parameters
    ----------
    pieces : int, default 6
        The most straight pieces in a number's scale.
    keep_rows : bool, default False
        Whether the process rests on the rows themselves, which the model and its file then carry.
        Otherwise it rests on centres of at least three rows.
    steps : int, default 80
        Of Adam, on the features and the kernel. Many more overfit a short table, and a long one
        takes twice as many.
    uncertainty : str, Refitting or None, default "auto"
        As in `AutoTensorRegressor`.
    """

    iterates = True
    max_categories = MAX_SPARSE_CATEGORIES

    pieces: int = 6
    keep_rows: bool = False
    steps: int = 80
    uncertainty: Any = "auto"

    def check_settings(self) -> None:
        check_number(self, "pieces", 1, 64, integer=True)
        check_number(self, "steps", integer=True)

    def fit(self, task: Task, likelihood: Likelihood) -> FittedModel:
        if not self.takes(task, likelihood):
            raise IncompatibleParts(
                "matern_gp models classes, grades, and numbers with normal noise of one size."
            )
        task = replace(task, rows=task.rows.loaded().canonical())
        rows, Y = task.rows, task.rows.y[:, None]
        if task.classes:
            Y = 1.0 * (np.arange(task.classes) == Y if task.classes > 2 else Y > 0)
        readings, Z = readings_of(task, Y)
        ramps = Ramps.of(readings, task, self.pieces)
        points, at = Points.of(rows, ramps(Z), Y)
        own = self._learnt(task, ramps, points)
        points = replace(points, inputs=np.c_[points.inputs @ own.matrix, np.zeros(len(points))])
        rng = task.rng("probes")
        posterior, probes, left = MaternPosterior.of(own, points, self.keep_rows, rng)

        link: Link = NormalLink(own.noise * posterior.amplitude**2)
        if task.classes or isinstance(likelihood, Ordinal):
            kept = np.isin(at, probes)
            each, some = np.searchsorted(probes, at[kept]), points[at[kept]]
            y, weight, mean = Y[kept], rows.weight[kept], some.targets - left.residuals[each]
            mean = posterior.recall.without_one(some, y, mean) if posterior.recall else mean
            variances = left.variances[each] * posterior.amplitude**2
            if len(points) <= FEW_POINTS:  # none follows from the others, and new rows fall on them
                mean, variances = posterior.moments(some.inputs)
            if task.classes:
                link = ClassLink.of(y, mean, weight)
            else:
                forecast = link.forecast(mean, variances)
                link = GradeLink.of(task.target.values, y[:, 0], forecast, weight)
        sample = task.rng("sample").permutation(len(rows))[:_SAMPLE_ROWS]
        embedding = Embedding.of(readings, ramps, own.matrix, rows.X[sample])
        shown = Details(likelihood="gaussian" if isinstance(link, NormalLink) else None)
        return MaternModel(embedding, posterior, link, own, shown).on(task.backend.accurate)

    def choose_likelihood(self, task: Task) -> str:
        return "softmax" if task.classes else "gaussian"

    def follows(self, likelihood: Likelihood) -> bool:
        return not isinstance(likelihood, Ordinal | Probit)

    def takes(self, task: Task, likelihood: Likelihood) -> bool:
        """Of the default noise, it takes the warp and the bounds."""
        own = bool(task.classes) or type(likelihood) in _TAKEN
        return own and not task.rows.facts

    def cost(self, task: Task, rows: int) -> float:
        """A quarter of a step and its share of the solve: a sampler needs four times as many."""
        return 4e-4 + 5e-6 * len(task.columns) + 2e-7 * rows

    def candidates(self, task: Task, max_cost: float) -> Iterable[Candidate]:
        """With bent columns, and with straight ones, which leave more to their mixing."""
        likelihood, straight = "softmax" if task.classes else "warped_t", replace(self, pieces=1)
        return [
            Candidate("process", self, likelihood),
            Candidate("straight process", straight, likelihood),
        ]

    def _learnt(self, task: Task, ramps: Ramps, points: Points) -> Parameters:
        """Earlier fits are averaged. Only a search that continues one of them takes more steps."""
        earlier = [start.parameters for start in task.starts if isinstance(start, MaternModel)]
        start = Parameters.average(earlier) if earlier else Parameters.start(ramps.owners)
        if len(earlier) > (task.sweeps is not None):
            return start
        effort = float(np.clip((len(points) / _SHORT) ** 0.4, 1, _MOST_EFFORT))
        steps = round(effort * min(task.sweeps or self.steps, self.steps))
        size, quiet = round(effort * _BATCH), not task.resources.verbose
        with tqdm(total=steps, desc="Learning features", unit="step", disable=quiet) as bar:
            priors = _BENT if self.pieces > 1 else _STRAIGHT
            return learn(start, points, priors, steps, size, task.rng("batches"), bar.update)
