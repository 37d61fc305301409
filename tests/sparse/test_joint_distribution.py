"""Geweke's test: redrawing targets given the model, and the model given them, keeps the prior."""

import numpy as np
import pytest

from tnframe.backend import get_backend
from tnframe.learners.sparse.plan import SumPrior
from tnframe.learners.sparse.priors import BANDED, LINES
from tnframe.learners.sparse.sweep import Design
from tnframe.learners.sparse.terms import TermSum
from tnframe.likelihoods import Observations, RowRandom, Softmax

CODES = np.array([[0, 1, 2, 3, 4, 5, 6, 2], [0, 1, 2, 0, 1, 2, 2, 2]], np.uint16)
DESIGN = Design(CODES, np.array([[6, 7], [0, 3]]))
LEADING, LATER = np.array([0.2, 0.4, 0.8, 1.2]), np.array([0.3, 0.5, 0.7, 1.0])
EMPTY, TERMS, ORDER, WEIGHT = (0.3, 0.4), 2, 3, 0.8


def chain(functions, rng):
    prior = SumPrior(TERMS, ORDER, functions, (tuple(LEADING), tuple(LATER)), EMPTY, 0.0, 0.5)
    return TermSum.empty(DESIGN, prior, rng)


def departures(terms):
    """Statistics less their means under the prior, which follow from its definition alone."""
    axes, priors, tables, loadings = terms.terms
    alive = axes[:, 0] >= 0
    filled = (axes >= 0) & alive[:, None]
    amplitudes = np.c_[LEADING[priors[:, 0] % 4], LATER[priors[:, 1:] % 4]]
    scores = tables / amplitudes[..., None]
    # A line adds its slope, and bin 2 of six lies 0.5 from their centre.
    squares = scores[..., 2] ** 2 - 1 - (priors >= LINES) * (axes == 0) * 0.5**2 / np.var(range(6))
    return [
        alive.mean() - (1 - EMPTY[0]),
        (filled[:, 1:] - (1 - EMPTY[1]))[alive].sum(),
        ((axes == 0) - 0.5)[filled].sum(),
        ((priors >= BANDED) - 0.35)[filled].sum(),
        ((priors >= LINES) - 0.15)[filled].sum(),
        (priors % 4 - (0.8 * 1.5 + 0.2 * 2.5))[filled].sum(),
        squares[alive, 0].sum(),
        squares[:, 1:][filled[:, 1:]].sum(),
        scores[:, 1:, 1][filled[:, 1:]].sum(),
        np.mean(loadings**2) - 1 + 1e-9 * terms.intercepts[0],
        np.mean(terms.intercepts**2) - 0.25,
    ]


def worst_score(sweep, functions=1, sweeps=3200):
    """The largest departure, in standard errors from the means of batches."""
    rng = np.random.default_rng(0)
    terms, found = chain(functions, rng), []
    for number in range(sweeps):
        sweep(terms, number, rng)
        found.append(departures(terms))
    batches = np.reshape(found, (40, -1, len(found[0]))).mean(1)
    return np.max(abs(batches.mean(0)) / batches.std(0, ddof=1) * len(batches) ** 0.5)


def normal_sweep(terms, number, rng, believed=WEIGHT):
    target = terms.values + rng.normal(size=terms.values.shape) / WEIGHT**0.5
    terms.redraw(target, np.full(target.shape, believed), rng)


@pytest.mark.parametrize("functions", [1, 3])
def test_the_chain_keeps_the_prior(functions):
    assert worst_score(normal_sweep, functions) < 4


def test_so_does_that_of_two_classes():
    def sweep(terms, number, rng):
        (f,), ones = terms.values, np.ones(CODES.shape[1])
        y, random = (
            np.sign(f + rng.logistic(size=len(f))),
            RowRandom((number,), 0, 8, get_backend()),
        )
        working = Softmax().working(Observations(y, f, ones, (), (), random), None)
        terms.redraw(working.target, working.weight, rng)

    assert worst_score(sweep, sweeps=2400) < 4


def test_a_wrong_weight_is_caught():
    assert worst_score(lambda *given: normal_sweep(*given, believed=1.5 * WEIGHT), sweeps=2000) > 5


def test_a_wrong_determinant_is_caught():
    def sweep(terms, number, rng):
        if not number:
            terms._priors[1].log_determinants[0] += 1.0
        normal_sweep(terms, number, rng)

    assert worst_score(sweep, sweeps=2000) > 5
