"""From any fit to a `LookupModel` of its predictions."""

import bisect
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from tnframe.backend import get_backend
from tnframe.export.bands import bands_of
from tnframe.export.links import Link
from tnframe.export.model import LookupModel
from tnframe.export.queries import Queries
from tnframe.export.simplify import Simplifier
from tnframe.export.terms import Imitation
from tnframe.models.fit import Fit
from tnframe.records import moved
from tnframe.tables import Column
from tnframe.tables.marginals import Marginals

MAX_TERMS = 160
_FITTED_SHARE = 0.35  # of the tolerance. Merging bands spends up to the next share.
_MERGED_SHARE = 0.5
_PATIENCE, _LEAST_GAIN = 2, 0.08
_KEPT_QUANTILES = 32


def compressed(
    fit: Fit, X: np.ndarray, directions: Mapping[int, int], tol: float, order: int, threads: int
) -> Fit:
    """The fit whose model imitates this one's around the rows X, and has its total over them.

    Any exposure is X's last column.
    """
    X, exposure = (X[:, :-1], X[:, -1]) if "exposure" in fit.facts else (X, np.ones(len(X)))
    columns = [_summary(*each) for each in zip(X.T, *vars(fit.marginals).values(), strict=True)]
    axes = [
        own for at, c in enumerate(columns) for own in bands_of(fit.schema, at, c, at in directions)
    ]
    queries = Queries.around(X, fit.schema, columns, np.random.default_rng(fit.seed))
    exposure = exposure[queries.given]
    target, own_loss, links = _asked(fit, queries, exposure, threads)
    codes = np.array([axis.codes(queries.X[:, axis.column]) for axis in axes])
    judged, signs = queries.held_out, [directions.get(axis.column, 0) for axis in axes]

    def error(scores: np.ndarray, link: Link) -> float:
        return link.excess(scores, target[:, judged], own_loss)

    def error_of(own: Imitation) -> float:
        return error(own.scores[:, judged], own.link)

    given = axes, signs, codes, queries.weight * ~judged, target
    own = min((Imitation(*given, link) for link in links), key=error_of)
    errors, first = [error_of(own)], len(own.terms)
    # Under much noise even a constant is nearly as good, so the tolerance shrinks with the signal.
    tol *= min(2 * error(np.c_[own.link.scores_of(target.mean(1))], own.link), 1.0)
    while order > 1 and errors[-1] > _FITTED_SHARE * tol and len(own.terms) < first + MAX_TERMS:
        own.grow(min(3 + (added := len(own.terms) - first) // 3, MAX_TERMS - added), order)
        own.backfit()
        own.backfit()
        errors.append(error_of(own))
        if min(errors[-_PATIENCE:]) > (1 - _LEAST_GAIN) * min(errors[:-_PATIENCE], default=np.inf):
            break
    # The judges now join the fit, so what they show from here on is too little by this much.
    own.weight = queries.weight
    own.backfit()
    optimism, simplifier = (
        errors[-1] - error_of(own),
        Simplifier(axes, own.terms, own.band_weights()),
    )

    def simplified(price: float) -> LookupModel:
        model = LookupModel.of(axes, *simplifier.at(price, own.base), own.link)
        return replace(
            model, error=error(model.scores(queries.X[judged]), own.link) + max(optimism, 0)
        )

    allowed, prices = max(_MERGED_SHARE * tol, (1 + _LEAST_GAIN) * errors[-1]), simplifier.prices
    model = simplified(
        prices[bisect.bisect(prices, allowed, 1, key=lambda p: simplified(p).error) - 1]
    )
    model = _balanced(model, queries.X[: len(exposure)], target[:, : len(exposure)], exposure)
    return replace(fit, model=model, marginals=_thinned(fit), first=None, backend=get_backend())


def _summary(x: np.ndarray, values: np.ndarray, cumulative: np.ndarray) -> Column:
    """Of these rows and of training, with equal weight."""
    return Column.of(
        np.r_[x, values], np.r_[np.ones(len(x)), len(x) * np.diff(cumulative, prepend=0)]
    )


def _asked(
    fit: Fit, queries: Queries, exposure: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray, list[Link]]:
    """The predictions, their own loss at the held-out rows, and the links that could give them.

    All are of rates, and the loss is that of rows which have the given exposures.
    """
    xp, host = fit.backend.accurate, get_backend()
    if fit.targets.classes is not None:
        classes = fit.model.forecast(xp.asarray(queries.X), threads).target
        chances = host.asarray(classes.probabilities()).T  # type: ignore[attr-defined]
        entropy = special.entr(chances[:, queries.held_out]).sum(0) + 1e-4
        two = len(chances) == 2
        return chances[two:], entropy, [Link("logit" if two else "softmax")]
    means = host.asarray(fit.model.predict(xp.asarray(queries.X), threads))
    model, rows = fit.model, queries.X[queries.held_out]
    exposure = np.resize(exposure, len(rows))
    if "exposure" in fit.facts:
        model, rows = model.exposed(), np.c_[rows, exposure]
    new = moved(model.forecast(xp.asarray(rows), threads), host).target
    variances = new.var().reshape(len(rows), -1).T / np.mean(exposure**2)
    means = means.reshape(len(means), -1).T
    low, high = (tuple(np.broadcast_to(end, len(means)).tolist()) for end in new.support())
    names = ["identity", "log"] if means.min() > 0 else ["identity"]
    names = names[-1:] if "exposure" in fit.facts else names
    return means, variances, [Link(name, low, high) for name in names]


def _balanced(
    model: LookupModel, X: np.ndarray, target: np.ndarray, exposure: np.ndarray
) -> LookupModel:
    scores, link, shift = model.scores(X), model.link, np.zeros((model.outputs, 1))
    for _ in range(30):
        weights = link.working(scores + shift, target)[1]
        gap = (target - link(scores + shift)) @ exposure
        shift += np.c_[gap / (weights @ exposure + 1e-300)]
    return replace(model, base=model.base + shift[:, 0])


def _thinned(fit: Fit) -> Marginals:
    """A few quantiles of each number are enough to explain a few bands."""
    values, shares = [], []
    for kind, own, cumulative in zip(fit.schema.kinds, *vars(fit.marginals).values(), strict=True):
        kept = np.arange(len(own))
        if kind != "category" and len(own) > _KEPT_QUANTILES:
            levels = np.linspace(0, 1, _KEPT_QUANTILES, endpoint=False)
            kept = np.union1d(np.searchsorted(cumulative, levels), kept[-2:])
        values.append(own[kept])
        shares.append(cumulative[kept])
    return Marginals(tuple(values), tuple(shares))
