"""Any part works with any other, installed plugins included, or says at once what it needs."""

import os
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations, product
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag

from tnframe import available
from tnframe.backend import to_numpy
from tnframe.distributions import Affine
from tnframe.hookspecs import HOOKS
from tnframe.likelihoods import Ordinal
from tnframe.models import Stack, Wrapper
from tnframe.part import IncompatibleParts
from tnframe.tables import Rows
from tnframe.testing import dense
from tnframe.testing.combination import GRID, Combination
from tnframe.testing.dense_uncertainty import laplace, sandwich
from tnframe.testing.expect import assert_close

pytest.importorskip("torch")

AXES = [*(sorted(available(kind)) for kind in HOOKS), ["numpy", "torch"]]
LINEARISED = ("delta", "laplace", "unscented", "single_core")
TINY = {"rank": 2, "size": 4, "chains": 1, "resamples": 2, "steps": 5, "learning_rate": 0.1}


def check(choice):
    *names, backend = choice
    # Adam takes small steps, and a hurdle's two functions share the network's rank.
    own = {"sweeps": 30 if "adam" in names else 12, "rank": 3 if "hurdle" in names else 2}
    parts = Combination(*names).with_settings(**TINY | own)
    if not set(parts.solver.needs) <= parts.decomposition.offers():
        with recorded_solutions() as solved, pytest.raises(IncompatibleParts, match="needs"):
            parts.fit(backend=backend)
        assert not solved
        return
    with recorded_solutions() as solved:
        model = parts.check_learns(backend=backend)
    assert_matches_dense(parts.answers(model), model, solved, names[-1], parts.uncertainty)
    parts.check_backends_agree()


@contextmanager
def recorded_solutions():
    """Gives a list that gains the problem and the solution of each run of a solver."""
    solved = []

    def recording(solve):
        def run(self, problem):
            solved.append((problem, solve(self, problem)))
            return solved[-1][1]

        return run

    owners = {cls for each in available("solver").values() for cls in each.__mro__}
    with pytest.MonkeyPatch.context() as patch:
        for cls in owners:
            if "solve" in vars(cls):
                patch.setattr(cls, "solve", recording(cls.solve))
        yield solved


def assert_matches_dense(answers, model, solved, name, method):
    """A linearised method must equal its dense formula, and any other come near Laplace's."""
    problem, solution = solved[-1 if name == "samples" else 0]
    if name == "conformal":
        name = model.solver.uncertainty[0]
    start = model.fit_.model.continuation()
    fitted, scaling = start.model, start.scale.scaling if start.scale else Affine()
    mean, std = scaling.inverse(answers[0]), answers[1] / scaling.scale
    bases = problem.bases(Rows(GRID, GRID[:, 0], GRID[:, 0]))
    if problem.likelihood.is_additive:
        mean = mean - fitted.offset - problem.likelihood.noise_mean(fitted.noises)
    else:
        mean, variance = latent_moments(model.fit_.model, bases)
        linked = linked_mean(model.fit_.model, bases)
        assert np.median(abs(answers[0] - linked) / answers[1]) < 0.6
        std = variance**0.5
    bases = list(map(to_numpy, bases))
    expected = np.mean([dense.predict(state.network, bases) for state in solution.draws], 0)
    inflation = fitted.noises[-1].variance / solution.state.noise.variance
    if name in LINEARISED:
        variance = dense_variance(problem, solution, bases, name, inflation, method)
        assert_close(mean, expected, "the mean", 1e-7)
        assert_close(std / variance.mean() ** 0.5, (variance / variance.mean()) ** 0.5, "std", 2e-3)
    else:
        variance = dense_variance(problem, solution, bases, "laplace", 1.0, method)
        ratio = np.median(std / variance**0.5)
        # Refits to separable classes or grades hardly differ, where Laplace's width is the prior's.
        separable = hasattr(model, "classes_") or isinstance(problem.likelihood, Ordinal)
        least = 1 / 50 if separable else 1 / 10
        assert least < ratio < 4, f"the deviations are {ratio:.3g} times the dense ones"
        assert np.median(abs(mean - expected) / variance**0.5) < 3


def linked_mean(model, bases):
    """The link of the network's mean. Each model of a pool has its own link, such as cutpoints."""
    while isinstance(model, Wrapper):
        model = model.model
    if isinstance(model, Stack):
        return model.weights @ np.array([linked_mean(each, bases) for each in model.members])
    f = to_numpy(model.posterior.mean(bases)) + np.repeat(model.offset, len(GRID))
    return model.inverse_link(model.likelihood.link_value(f.reshape(-1, len(GRID))))


def latent_moments(model, bases):
    """Those of the network's value: over one posterior, or a pool of several."""
    while isinstance(model, Wrapper):
        model = model.model
    if not isinstance(model, Stack):
        return map(to_numpy, model.posterior.moments(bases))
    means, variances = np.swapaxes([[*latent_moments(m, bases)] for m in model.members], 0, 1)
    mean = model.weights @ means
    return mean, model.weights @ (variances + (means - mean) ** 2)


def dense_variance(problem, solution, bases, name, inflation, method):
    """g·Σ·gᵀ from the full weight tensor, with the noise variance times `inflation`."""
    (network, noise), rows = vars(solution.state).values(), problem.rows
    own, xp = [to_numpy(basis) for basis in problem.bases(rows)], problem.backend
    seen = problem.observations(rows, problem.bases(rows), xp.asarray(dense.predict(network, own)))
    each = (replace(seen, function=k) for k in range(problem.functions))
    weights = [rows.weight * to_numpy(problem.likelihood.fisher_weight(r, noise)) for r in each]
    weight = np.concatenate(weights) / noise.variance
    priors = [
        np.kron(np.diag(to_numpy(p.by_feature)), to_numpy(p.by_bond)) for p in solution.priors
    ]
    groups = [range(len(priors))] if name in ("delta", "laplace") else np.c_[: len(priors)]
    if name == "single_core":
        groups = groups[-1:]
        priors[-1] = np.eye(len(priors[-1])) * inflation / method.prior_variance
    formula, total = sandwich if name == "delta" else laplace, 0.0
    for group in groups:
        J, g = (np.hstack([dense.design(network, z, d) for d in group]) for z in (own, bases))
        covariance = formula(J, weight, block_diag(*(priors[d] for d in group)))
        total += inflation * ((g @ covariance) * g).sum(1)
    return total


@pytest.mark.parametrize("uncertainty", sorted(available("uncertainty")))
@pytest.mark.parametrize(("shift", "factor"), [(0, 100), (0, 0.01), (0.5, 1)])
def test_the_dense_check_fails_on_a_wrong_mean_or_width(uncertainty, shift, factor):
    parts = Combination(uncertainty=uncertainty).with_settings(**TINY, sweeps=6)
    with recorded_solutions() as solved:
        model = parts.fit()
    mean, std = parts.answers(model)
    with pytest.raises(AssertionError):
        assert_matches_dense(
            (mean + shift, factor * std), model, solved, uncertainty, parts.uncertainty
        )


def pairs_in(choice):
    return set(combinations(enumerate(choice), 2))


def all_pairs():
    """A short list that holds every pair: each choice is the one that adds the most."""
    candidates = {choice: pairs_in(choice) for choice in seeded_sample(3000)}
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


def quick_first(choices):
    """Those that bring no new part are slow, but for every eighth."""
    seen = set()
    for number, choice in enumerate(choices):
        quick = number % 8 == 0 or not seen.issuperset(choice)
        seen.update(choice)
        yield pytest.param(choice, id="-".join(choice), marks=() if quick else pytest.mark.slow)


@pytest.mark.parametrize("choice", list(quick_first(all_pairs())))
def test_every_pair(choice):
    check(choice)


@pytest.mark.slow
@settings(max_examples=12)
@given(st.tuples(*map(st.sampled_from, AXES)))
def test_any_combination(choice):
    check(choice)


@pytest.mark.parametrize(
    "choice", seeded_sample(int(os.environ.get("TNFRAME_COMBINATIONS", "2"))), ids="-".join
)
def test_seeded_sample(choice):
    check(choice)
