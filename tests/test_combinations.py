"""Any part works with any other, installed plugins included, or says at once what it needs."""

import os
from itertools import combinations, product
from math import prod

import numpy as np
import pytest
from hypothesis import given

from tnframe import available
from tnframe.engine import Problem, Response
from tnframe.hookspecs import HOOKS
from tnframe.part import IncompatibleParts
from tnframe.solvers import initial_state
from tnframe.testing import strategies
from tnframe.testing.combination import Combination

pytest.importorskip("torch")

AXES = [
    *(sorted(available(kind)) for kind in HOOKS),
    ["network"],
    ["numpy", "torch"],
    ["float64", "float32"],
]
SLOWER = {
    "adam": 3,
    "lbfgs": 2,
    "gibbs": 2,
    "bootstrap": 5,
    "samples": 2,
    "sum": 3,
    "torch": 2,
    "asymmetric_laplace": 2,
    "warped_t": 2,
    "riemannian": 2,
    "variational": 2,
}


def check(choice, monkeypatch):
    parts = Combination(*choice).with_settings()
    if set(parts.solver.needs) <= parts.decomposition.offers():
        return parts.check()
    monkeypatch.delattr(Problem, "_holder")  # so that any work fails
    with pytest.raises(IncompatibleParts, match="needs"):
        return parts.check()


def pairs_in(choice):
    return set(combinations(enumerate(choice), 2))


def works(choice):
    decomposition, solver = available("decomposition")[choice[0]], available("solver")[choice[3]]
    return set(solver.needs) <= decomposition().offers()


def cost(choice):
    return 4 + prod(SLOWER.get(name, 1) for name in choice)


def all_pairs():
    """A short list that holds every pair. One that is refused stands only for its own pair."""
    sample = seeded_sample(6000)
    candidates = {choice: pairs_in(choice) for choice in sample if works(choice)}
    refused = {((0, each[0]), (3, each[3])): each for each in sample if not works(each)}
    yield from refused.values()
    axes = combinations(([(k, name) for name in axis] for k, axis in enumerate(AXES)), 2)
    missing = {pair for two in axes for pair in product(*two)} - refused.keys()
    while missing:
        best = max(candidates, key=lambda choice: len(candidates[choice] & missing) / cost(choice))
        assert candidates[best] & missing, f"no candidate holds {missing}"
        missing -= candidates[best]
        yield best


def seeded_sample(count):
    """Distinct choices, uniform over the whole product."""
    shape = [len(axis) for axis in AXES]
    numbers = np.random.default_rng(0).permutation(prod(shape))[:count]
    places = zip(*np.unravel_index(numbers, shape), strict=True)
    return [tuple(axis[i] for axis, i in zip(AXES, place, strict=True)) for place in places]


@pytest.mark.parametrize("choice", list(all_pairs()), ids="-".join)
def test_every_pair(choice, monkeypatch):
    check(choice, monkeypatch)


@pytest.mark.parametrize(
    "names",
    [
        "cp-power-warped_t-variational-delta-network-numpy-float32",  # a shape learnt too early
        "sum-bspline-gaussian-als-laplace-network-torch-float32",  # terms that cancel
    ],
)
def test_delicate_combinations(names, monkeypatch):
    check(names.split("-"), monkeypatch)


@pytest.mark.parametrize("likelihood", sorted(available("likelihood")))
def test_the_sparse_model_with_every_likelihood(likelihood):
    Combination("auto", "auto", likelihood, "auto", "auto", "sparse").check()


@pytest.mark.slow
def test_any_combination():
    strategies.check_combinations(examples=60)


@pytest.mark.parametrize(
    "choice", seeded_sample(int(os.environ.get("TNFRAME_COMBINATIONS", "2"))), ids="-".join
)
def test_seeded_sample(choice, monkeypatch):
    check(choice, monkeypatch)


@given(strategies.problems(likelihood=strategies.names("likelihood")))
def test_drawn_problems_lie_in_their_likelihoods_domain(problem):
    state, domain = initial_state(problem), problem.likelihood.domain
    assert domain is None or domain.holds(problem.rows.y).all()
    assert np.isfinite(problem.loss(state))
    assert np.isfinite(problem.core_sums(state.network, 0, Response(state)).gram).all()
