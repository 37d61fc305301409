"""What setting a column to another value does to the prediction, on average over rows."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict

from tnframe.backend import get_backend, to_numpy
from tnframe.functions.output import Output
from tnframe.models import FittedModel
from tnframe.models.fit import fit_of
from tnframe.part import check_level
from tnframe.records import moved
from tnframe.tables.inputs import check_aligned, on_host
from tnframe.tables.spellings import labels, matched, readable

_SPREAD_ENTRIES = 2**23
_OVERLAP_ROWS, _FOLDS = 5000, 3
# A row has no match if the other columns give it less than this chance of one of the two values.
_LEAST_CHANCE, _MOST_UNMATCHED = 0.02, 0.2


class OverlapWarning(UserWarning):
    """Many rows have no similar rows with the other value, so their effect is a guess."""


@dataclass(frozen=True, eq=False)
class AverageEffect:
    """A change of the target's mean, or of a class's probability.

    Parameters
    ----------
    mean, std : float, or pandas.Series by group
        The change, and its posterior standard deviation.
    name : str
        What changes, such as "price" or "probability of class yes".
    """

    mean: Any
    std: Any
    name: str

    def interval(self, level: float = 0.95) -> Any:
        """(low, high), or a data frame with these columns and a row for each group."""
        check_level(level)
        reach = float(special.ndtri((1 + level) / 2)) * self.std
        low, high = self.mean - reach, self.mean + reach
        return pd.DataFrame({"low": low, "high": high}) if np.ndim(low) else (low, high)


def average_effect(
    model: Any,
    X: Any,
    column: int | str,
    values: tuple[Any, Any],
    *,
    by: Any = None,
    output: Any = None,
    draws: int = 400,
    random_state: Any = 0,
) -> AverageEffect:
    """The mean change of the prediction when a column goes from one value to another in every row.

    It is causal only if the other columns hold all that drives both this one and the target, and
    none of them is itself changed by it. It warns where the two values have no similar rows.

    Parameters
    ----------
    model : fitted estimator
        One that was fitted with an exposure answers for an exposure of 1.
    X : table of shape (n, columns)
        The rows to average over. The interval is for these rows, and not for a population.
    column : int or str
    values : (before, after)
    by : name of one of the model's columns, or array of shape (n,), optional
        Gives an effect for each group.
    output : class, target's name or position, optional
        By default the first target, the last class, or the highest of ordered grades.
    draws : int, default 400
        The functions from the posterior that give `std`.
    random_state : int or Generator, default 0
    """
    if not (isinstance(draws, Integral) and draws > 1):
        raise ValueError(f"draws must be a whole number above 1; got {draws!r}.")
    check_aligned(X=X, by=by)
    chosen, rng = Output.of(model, _meant(model, X, output)), np.random.default_rng(random_state)
    chosen.fit.require_uncertainty()
    domain, at = chosen.domain, chosen.domain.schema.position(column)
    if isinstance(values, str) or not np.iterable(values) or len(values) != 2:
        raise ValueError(f"values must be a pair, (before, after); got {values!r}.")
    rows, ends = to_numpy(domain.inputs(on_host(X))), domain.numbers(at, values)
    for value, number in zip(values, ends, strict=True):
        if np.isnan(number) or (domain.schema.kinds[at] == "category" and number < 0):
            raise ValueError(f"Column {domain.names[at]!r} never had the value {value!r}.")
    groups, names = _groups(chosen, rows, by)
    _warn_of_no_overlap(chosen, rows, at, ends, rng)
    both = np.tile(rows, (2, 1))
    both[:, at] = np.repeat(ends, len(rows))
    own, which = chosen.fit.model.on(get_backend()), chosen.label
    mean, std = _moments(own, both, chosen.position, which)
    # The spread needs all draws at once, so on a long table some of each group's rows stand for it.
    order = rng.permutation(len(rows))
    turns = pd.Series(order).groupby(groups[order]).cumcount().to_numpy()
    some = order[turns < max(_SPREAD_ENTRIES // (draws * len(names)), 1)]
    pairs = np.r_[some, len(rows) + some]
    drawn = std[pairs] * _scores(own, both[pairs], chosen.position, which, draws, rng)
    changes = pd.DataFrame(np.diff(drawn.reshape(draws, 2, -1), axis=1)[:, 0].T).groupby(
        groups[some]
    )
    found = pd.Series(np.diff(mean.reshape(2, -1), axis=0)[0]).groupby(groups).mean()
    found, spread = (each.set_axis(names) for each in (found, changes.mean().std(axis=1)))
    name = (chosen.name or "target") + " at an exposure of 1" * ("exposure" in chosen.fit.facts)
    if which is not None:
        name = f"probability of class {model.classes_[which]}"
    if by is None:
        return AverageEffect(float(found.iloc[0]), float(spread.iloc[0]), name)
    return AverageEffect(found, spread, name)


def _meant(model: Any, X: Any, output: Any) -> Any:
    """A class as its text, which no position can be taken for."""
    fit = fit_of(model)
    if fit.targets.classes is None:
        return output or 0
    known = labels(fit.targets.classes)
    if output is None:
        if fit.targets.ranks is not None:
            return known[fit.targets.ranks.argmax()]
        if fit.model.outputs > 1 or len(known) == 2:
            return known[-1]
        forecast = fit.model.forecast(fit.inputs(on_host(X), type(model).__name__))
        return known[_ranks(moved(forecast, get_backend())).argmax()]
    if (label := matched([output], known)[0]) in known:
        return label
    return known[output] if output in range(-len(known), len(known)) else output


def _ranks(forecast: Any) -> np.ndarray:
    """The order of classes that share one function: the higher gain where that is high."""
    chances = forecast.target.probabilities()
    return stats.rankdata(forecast.prediction @ chances / chances.sum(0))


def _groups(chosen: Output, rows: np.ndarray, by: Any) -> tuple[np.ndarray, pd.Index]:
    """Each row's number among the sorted labels, and those."""
    name = None
    if by is not None and not np.ndim(by):
        at = chosen.domain.schema.position(by)
        by, name = chosen.domain.values(at, rows[:, at]), chosen.domain.names[at]
    own = pd.Series(np.zeros(len(rows)) if by is None else on_host(by))
    if len(own) != len(rows):
        raise ValueError(f"by needs a label for each of the {len(rows):,} rows; got {len(own):,}.")
    groups, names = pd.factorize(own, sort=True, use_na_sentinel=False)
    return groups, pd.Index(names, name=own.name if name is None else name)


def _moments(
    model: FittedModel, X: np.ndarray, position: int, which: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The prediction or the class's probability in each row, and its posterior deviation."""
    forecast = moved(model.forecast(X), get_backend())
    if which is None:
        each = forecast.prediction, forecast.function.std()
        mean, std = (own.reshape(len(X), -1)[:, position] for own in each)
        return mean, std
    chance = forecast.target.probabilities()[:, which]
    scores = (forecast.target.variance**0.5 / forecast.target.scale).reshape(len(X), -1)
    return chance, stats.norm.pdf(special.ndtri(chance)) * scores[
        :, min(which, scores.shape[1] - 1)
    ]


def _scores(
    model: FittedModel, X: np.ndarray, position: int, which: int | None, count: int, rng: Any
) -> np.ndarray:
    """(count, n): draws that rise with what is predicted, in units of their deviation."""
    forecast: Any = None if which is None else model.forecast(X)
    if model.outputs == 1:
        values = model.drawn_values(X, count, rng)
        if which is not None:  # a middle grade grows likelier only while the function is below it
            ranks = _ranks(forecast)
            lower = forecast.target.probabilities() @ np.sign(ranks[which] - ranks)
            values = values * np.where(lower > 0, 1, -1)
    else:
        weights = np.eye(model.outputs)[position][:, None]
        if which is not None:  # a class's log odds are against the others, by their chances
            others = forecast.target.probabilities().T * (1 - weights) + 1e-300
            weights = weights - others / others.sum(0)
        outputs = np.flatnonzero(weights.any(1)).tolist()
        each = (
            [model.draw(np.random.default_rng(seed), k)(X) for k in outputs]
            for seed in rng.integers(2**62, size=count)
        )
        values = np.array([(own * weights[outputs]).sum(0) for own in map(np.array, each)])
    return (values - values.mean(0)) / (values.std(0) + 1e-300)


def _warn_of_no_overlap(
    chosen: Output, rows: np.ndarray, at: int, ends: np.ndarray, rng: np.random.Generator
) -> None:
    """By how well the other columns tell which of the two values a row is nearer to."""
    domain, rows = chosen.domain, rng.permutation(rows)[:_OVERLAP_ROWS]
    before, after = map(readable, domain.values(at, ends))
    seen, distances = domain.seen(at)[0], abs(rows[:, [at]] - ends)
    subject = f"Column {domain.names[at]!r} from {before} to {after}"
    if not len(seen) or ends.min() < seen[0] or ends.max() > seen[-1]:
        message = f"{subject} leaves the range of training, so the effect is an extrapolation."
        return warnings.warn(message, OverlapWarning, stacklevel=3)
    is_category = domain.schema.kinds[at] == "category"
    near = distances.min(1) <= abs(np.diff(ends)) / 2 * (not is_category)
    side, others = distances[near].argmin(1), np.nan_to_num(np.delete(rows[near], at, 1), nan=-1e30)
    if not others.shape[1]:
        return None
    if np.bincount(side, minlength=2).min() < _FOLDS:
        message = f"{subject}: hardly any of these rows is near one of the values, so similar rows "
        return warnings.warn(message + "cannot be sought.", OverlapWarning, stacklevel=3)
    trees = HistGradientBoostingClassifier(max_iter=60, max_depth=3, random_state=0)
    chances = cross_val_predict(trees, others, side, cv=_FOLDS, method="predict_proba")
    # Against the rarer value's share, since a rare treatment is no lack of overlap by itself.
    unmatched = np.mean((chances / (2 * np.bincount(side) / len(side))).min(1) < _LEAST_CHANCE)
    if unmatched > _MOST_UNMATCHED:
        message = (
            f"{subject}: {unmatched:.0%} of the rows have no similar rows with the other value."
        )
        warnings.warn(f"{message} Their effect is the model's guess.", OverlapWarning, stacklevel=3)
    return None
