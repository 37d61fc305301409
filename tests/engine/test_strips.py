from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tnframe.backend import get_backend, row_products, to_numpy
from tnframe.decompositions import CP, TT
from tnframe.engine import Resources, Response
from tnframe.engine.gradient import core_gradient
from tnframe.engine.gram import moments, pair_members
from tnframe.engine.strips import Strips
from tnframe.features import RBF, BSpline, Categorical, Cosine, Legendre, Power
from tnframe.likelihoods import Working
from tnframe.solvers.neutral import initial_state
from tnframe.tables import Rows
from tnframe.testing import dense
from tnframe.testing.problems import small_problem
from tnframe.testing.strategies import seeds

COLUMNS = {
    "even": lambda rng, shape: rng.uniform(size=shape),
    "skewed": lambda rng, shape: np.exp(3 * rng.normal(size=shape)),
    "levels": lambda rng, shape: rng.integers(30, size=shape).astype(float),
}


def table(kind, count=2500, columns=2):
    rng = np.random.default_rng(0)
    X = COLUMNS[kind](rng, (count, columns))
    return Rows(X, rng.normal(size=count), rng.uniform(0.1, 3, count))


def cosines(x, count=39):
    return np.cos(np.pi * np.arange(count)[:, None] * x)


@pytest.mark.parametrize(
    ("features", "kind", "decomposition", "dtype"),
    [
        (Cosine(20), "even", CP(12), "float64"),
        (Cosine(20), "even", CP(12), "float32"),
        (Cosine(14), "skewed", TT(4), "float64"),
        (Cosine(48), "levels", CP(8), "float64"),
        (Power(12), "skewed", CP(16), "float64"),
        (Legendre(12), "even", TT(5), "float64"),
        (BSpline(12), "even", CP(12), "float64"),
        (RBF(12), "even", CP(14), "float64"),
        (Categorical(), "levels", CP(13), "float64"),
    ],
    ids=str,
)
def test_each_entry_of_a_compressed_gram_matrix_is_the_dense_one(
    backend, features, kind, decomposition, dtype, monkeypatch
):
    made, compressed = [], Strips.compressed
    monkeypatch.setattr(Strips, "compressed", lambda *a: made.append(compressed(*a)) or made[-1])
    rows = table(kind, columns=3 if isinstance(decomposition, TT) else 2)
    xp = get_backend(backend.name, dtype=dtype)
    problem = small_problem(rows, decomposition=decomposition, features=features, backend=xp)
    state = initial_state(problem)
    found = to_numpy(problem.core_sums(state.network, 1, Response(state)).gram)
    design = dense.design(state.network, problem.bases(problem.rows), 1)
    expected = (design.T * problem.rows.weight) @ design
    scales = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert (abs(found - expected) <= (1e-11 if dtype == "float64" else 2e-5) * scales).all()
    assert any(len(strips.mixing) for strips in made)


@given(
    st.lists(st.integers(1, 6), min_size=1, max_size=3),
    st.integers(1, 45),
    st.sampled_from([1, 127, 128, 257, 700]),
    seeds(),
)
def test_the_compiled_kernel_equals_the_array_path(backend, sizes, functions, rows, seed):
    rng = np.random.default_rng(seed)
    x, weight = rng.uniform(size=(2, rows))
    span, factors = cosines(x / 2, functions), [rng.normal(size=(size, rows)) for size in sizes]
    pairs = [np.multiply(*(f[each] for each in pair_members(len(f)))) for f in factors]
    expected = (span * weight) @ row_products(pairs).T
    given = list(map(backend.asarray, factors)), backend.asarray(weight)
    for form in (backend.asarray(span), Strips.plain(span), Strips.compressed(span, x)):
        assert_allclose(moments(form, *given), expected, atol=1e-11 * (1 + abs(expected).max()))


@given(
    st.lists(st.integers(1, 6), min_size=1, max_size=3),
    st.integers(1, 27),
    st.sampled_from([1, 127, 128, 300]),
    seeds(),
)
def test_the_compiled_gradient_is_that_of_the_design(backend, sizes, features, rows, seed):
    rng = np.random.default_rng(seed)
    basis, *factors = (rng.normal(size=(size, rows)) for size in (features, *sizes))
    core, working = rng.normal(size=(features, *sizes)), rng.uniform(size=(2, rows))
    design, xp = row_products([basis, *factors]), backend.asarray
    expected = design @ (working[1] * (working[0] - core.ravel() @ design))
    found = core_gradient(xp(core), xp(basis), list(map(xp, factors)), Working(*map(xp, working)))
    assert_allclose(found.reshape(-1), expected, atol=1e-11 * (1 + abs(expected).max()))


def test_the_array_path_adds_up_its_tiles(monkeypatch):
    span, factor, weight = np.random.default_rng(0).normal(size=(3, 4, 50))
    whole = moments(span, [factor], weight[0])
    monkeypatch.setattr("tnframe.engine.gram._TILE_ENTRIES", 70)
    assert_allclose(moments(span, [factor], weight[0]), whole)


def test_smooth_functions_need_under_half_as_many_in_a_strip():
    x = np.random.default_rng(0).uniform(size=7000)
    assert Strips.compressed(cosines(x), x).ranks.max() <= 16


def test_functions_that_are_not_smooth_are_kept_as_they_are():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(24, 1000))
    assert_array_equal(Strips.compressed(values, rng.uniform(size=1000)).values, values.T)


def test_a_function_that_is_zero_in_every_row_sums_to_exactly_zero():
    x, ones = np.random.default_rng(0).uniform(size=3000), np.ones(3000)
    strips = Strips.compressed(cosines(x) * (np.arange(39) != 2)[:, None], x)
    assert len(strips.mixing)
    assert moments(strips, [ones[None]], ones)[2] == 0


def test_threads_change_no_bit_and_rebuilt_blocks_only_the_last_ones():
    problem = small_problem(table("even", 9000), decomposition=CP(12), features=Cosine(20))
    state = initial_state(problem)
    first, threaded, rebuilt = (
        replace(problem, resources=each).core_sums(state.network, 0, Response(state))
        for each in (Resources(1), Resources(2), Resources(1, max_memory=1))
    )
    assert_array_equal(threaded.gram, first.gram)
    assert_array_equal(threaded.gradient, first.gradient)
    assert_allclose(rebuilt.gram, first.gram, rtol=0, atol=1e-12 * first.gram.max())
