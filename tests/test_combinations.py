"""Any part works with any other, installed plugins included. No combination is excluded."""

import os
from itertools import combinations, product
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tnframe import available
from tnframe.hookspecs import HOOKS
from tnframe.testing.combination import Combination

pytest.importorskip("torch")

AXES = [*(sorted(available(kind)) for kind in HOOKS), ["numpy", "torch"]]
TINY = {"rank": 2, "size": 4, "chains": 1, "resamples": 2, "steps": 5, "learning_rate": 0.1}


def check(choice):
    *names, backend = choice
    parts = Combination(*names).with_settings(**TINY, sweeps=12)
    parts.check_learns(backend=backend)
    parts.check_backends_agree()


def pairs_in(choice):
    return set(combinations(enumerate(choice), 2))


def all_pairs():
    """A short list that holds every pair: each choice is the one that adds the most."""
    candidates = {choice: pairs_in(choice) for choice in seeded_sample(1500)}
    missing = set().union(*map(pairs_in, product(*AXES)))
    while missing:
        best = max(candidates, key=lambda choice: len(candidates[choice] & missing))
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
def test_every_pair(choice):
    check(choice)


@settings(max_examples=12)
@given(st.tuples(*map(st.sampled_from, AXES)))
def test_any_combination(choice):
    check(choice)


@pytest.mark.parametrize(
    "choice", seeded_sample(int(os.environ.get("TNFRAME_COMBINATIONS", "2"))), ids="-".join
)
def test_seeded_sample(choice):
    check(choice)
