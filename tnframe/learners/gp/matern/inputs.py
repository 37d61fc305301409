"""From a table's columns to numbers of one size, between which a distance makes sense."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from tnframe.backend import Array, backend_of
from tnframe.learners.task import Task
from tnframe.records import record
from tnframe.tables import Column

_KNOTS = 64
_INDICATED = 24  # a longer category is also read as its levels' mean targets
_ENCODED_OUTPUTS, _ENCODING_FOLDS = 8, 5
_REACH = 10.0  # in ranges beyond the range, where every training row is long out of sight


@record("gp_scores")
@dataclass(frozen=True, eq=False)
class Scores:
    """A number, as the broken line through `scores` at `knots`. A missing one is 0."""

    column: int
    knots: Array
    scores: Array

    @classmethod
    def of(cls, position: int, column: Column) -> Self:
        """Normal scores spread a crowd of values, and damped standard ones keep the gaps."""
        values, shares = column.values, column.weights / column.weights.sum()
        levels, z = shares.cumsum() - shares / 2, (values - column.mean) / column.std
        scores = special.ndtri(levels) + z / np.sqrt(1 + z**2 / 9)
        scores -= shares @ scores
        scores /= (shares @ scores**2) ** 0.5
        at = np.unique(np.searchsorted(scores, np.linspace(scores[0], scores[-1], _KNOTS)))
        outer = [own[[0, -1]] + _REACH * np.ptp(own) * np.r_[-1, 1] for own in (values, scores)]
        pairs = zip(outer, (values[at], scores[at]), strict=True)
        return cls(position, *(np.insert(ends, 1, inner) for ends, inner in pairs))

    def bends(self, column: Column, pieces: int) -> np.ndarray:
        """The distinct scores at which the column's rows are cut into equal pieces."""
        values = np.unique([column.quantile(k / pieces) for k in range(1, pieces)])
        inner = values[(values > column.values[0]) & (values < column.values[-1])]
        return np.interp(inner, self.knots, self.scores)

    def __call__(self, X: Array) -> Array:
        xp, x, knots, scores = backend_of(X), X[:, self.column], self.knots, self.scores
        held = xp.clip(xp.where(x == x, x, knots[0]), knots[0], knots[-1])
        left = xp.searchsorted(knots[1:-1], held)
        share = (held - knots[left]) / (knots[left + 1] - knots[left])
        return ((scores[left] + share * (scores[left + 1] - scores[left])) * (x == x))[:, None]


@record("gp_indicators")
@dataclass(frozen=True, eq=False)
class Indicators:
    """Whether a category has each of some `codes`, or without any, whether a number is missing."""

    column: int
    codes: Array = None

    def __call__(self, X: Array) -> Array:
        x = X[:, self.column, None]
        return backend_of(X).asarray(x != x if self.codes is None else x == self.codes)


@record("gp_level_means")
@dataclass(frozen=True, eq=False)
class LevelMeans:
    """The (levels, outputs) `means` of the target at a category's sorted `codes`, and else 0."""

    column: int
    codes: Array
    means: Array

    def __call__(self, X: Array) -> Array:
        x = X[:, self.column]
        at = backend_of(X).searchsorted(self.codes[1:], x)
        return self.means[at] * (self.codes[at] == x)[:, None]


Reading = Scores | Indicators | LevelMeans


def readings_of(task: Task, Y: np.ndarray) -> tuple[tuple[Reading, ...], np.ndarray]:
    """How each column is read, and the training rows as read: (n, inputs).

    Their number follows from the whole table, so that fits to its parts can continue each other.
    """
    X = task.rows.X
    pairs: list[tuple[Reading, np.ndarray]] = []
    for at, (kind, column) in enumerate(zip(task.schema.kinds, task.columns, strict=True)):
        own: list[Reading] = []
        if kind == "category":
            common = np.argsort(-column.weights, kind="stable")[:_INDICATED]
            own.append(Indicators(at, column.values[common]))
            if len(column.values) > _INDICATED:
                pairs.append(_level_means(task, at, Y[:, :_ENCODED_OUTPUTS]))
        else:
            own += [Scores.of(at, column)] if len(column.values) > 1 else []
            own += [Indicators(at)] if column.has_gaps else []
        pairs += [(each, each(X)) for each in own]
    readings, blocks = zip(*pairs or [(Indicators(0), np.zeros((len(X), 1)))], strict=True)
    return readings, np.hstack(blocks)


def _level_means(task: Task, column: int, Y: np.ndarray) -> tuple[LevelMeans, np.ndarray]:
    """A training row gets the mean of other rows, or it would read its own target."""
    x, means, own = task.rows.X[:, [column]], [], np.zeros(Y.shape)
    seed = int(task.rng("levels").integers(2**32))
    folds = KFold(min(_ENCODING_FOLDS, len(x)), shuffle=True, random_state=seed)
    encoder = TargetEncoder(target_type="continuous").set_output(transform="default")
    for number, y in enumerate(Y.T):
        y = (y - y.mean()) / (y.std() or 1.0)
        for others, held in folds.split(x):
            own[held, number] = encoder.fit(x[others], y[others]).transform(x[held])[:, 0]
        means.append(encoder.fit(x, y).encodings_[0])
    return LevelMeans(column, encoder.categories_[0], np.transpose(means)), own
