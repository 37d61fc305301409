from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tnframe.backend import get_backend, to_numpy
from tnframe.decompositions import CP, TT
from tnframe.engine import Resources, Response, Rows
from tnframe.engine.gram import moments, pair_members
from tnframe.engine.span import Span
from tnframe.features import RBF, BSpline, Categorical, Cosine, Legendre, Power
from tnframe.solvers.neutral import initial_state
from tnframe.testing import dense
from tnframe.testing.problems import small_problem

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


def summed(span, products):
    ordered = products[:, span.order]
    return sum(tile.sums([ordered[:, tile.rows]]) for tile in span.tiles).T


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
    made, compressed = [], Span.compressed
    monkeypatch.setattr(Span, "compressed", lambda *a: made.append(compressed(*a)) or made[-1])
    rows = table(kind, columns=3 if isinstance(decomposition, TT) else 2)
    xp = get_backend(backend.name, dtype=dtype)
    problem = small_problem(rows, decomposition=decomposition, features=features, backend=xp)
    state = initial_state(problem)
    found = to_numpy(problem.core_sums(state.network, 1, Response(state)).gram)
    design = dense.design(state.network, problem.bases(problem.rows), 1)
    expected = (design.T * problem.rows.weight) @ design
    scales = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert (abs(found - expected) <= (1e-11 if dtype == "float64" else 2e-5) * scales).all()
    assert any(tile.mixing is not None for span in made for tile in span.tiles)


@pytest.mark.parametrize("leads", [False, True])
def test_the_uncompressed_kernel_on_a_backends_own_arrays(backend, leads):
    rng = np.random.default_rng(0)
    values, left, right, weight = (rng.normal(size=(size, 700)) for size in (5, 4, 3, 1))
    pairs = [np.multiply(*(f[each] for each in pair_members(len(f)))) for f in (left, right)]
    expected = np.einsum("qn,an,bn,n->qab", values, *pairs, weight[0]).reshape(5, -1)
    values, left, right, weight = map(backend.asarray, (values, left, right, weight[0]))
    found = moments(Span.plain(values, 256, leads), [left, right], weight)
    assert_allclose(found, expected, atol=1e-10)


def test_smooth_functions_need_under_half_as_many_in_a_strip():
    x = np.random.default_rng(0).uniform(size=7000)
    span = Span.compressed(cosines(x), x, 1024, False, get_backend())
    assert max(tile.values.shape[1] for tile in span.tiles) <= 18


def test_functions_that_are_not_smooth_are_kept_as_they_are():
    rng = np.random.default_rng(0)
    values, products = rng.normal(size=(20, 1000)), rng.normal(size=(3, 1000))
    span = Span.compressed(values, rng.uniform(size=1000), 512, False, get_backend())
    assert all(tile.mixing is None for tile in span.tiles)
    assert_allclose(summed(span, products), products @ values.T, atol=1e-12)


def test_a_function_that_is_zero_in_every_row_sums_to_exactly_zero():
    x = np.random.default_rng(0).uniform(size=3000)
    values = cosines(x) * (np.arange(39) != 2)[:, None]
    assert (
        summed(Span.compressed(values, x, 1024, False, get_backend()), np.ones((1, 3000)))[0, 2]
        == 0
    )


def test_threads_and_rebuilt_blocks_change_no_bit():
    problem = small_problem(table("even", 9000), decomposition=CP(12), features=Cosine(20))
    state = initial_state(problem)
    first, *others = (
        replace(problem, resources=each).core_sums(state.network, 0, Response(state))
        for each in (Resources(1), Resources(2), Resources(1, max_memory=1))
    )
    for other in others:
        assert_array_equal(other.gram, first.gram)
        assert_array_equal(other.gradient, first.gradient)
