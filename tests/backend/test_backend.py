import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorly
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from threadpoolctl import threadpool_info, threadpool_limits

from tnframe import TensorRegressor
from tnframe.backend import backend_of, get_backend, inverse_root, square_root, to_numpy
from tnframe.backend.threads import single_threaded, thread_count
from tnframe.solvers import ALS
from tnframe.testing.strategies import seeds


@given(st.integers(1, 8), st.integers(0, 10), seeds())
def test_inverse_root_is_that_of_the_pseudoinverse(backend, size, rank, seed):
    rng = np.random.default_rng(seed)
    factor, right = rng.normal(size=(size, rank)), rng.normal(size=size)
    matrix = factor @ factor.T
    expected = np.linalg.pinv(matrix, rcond=1e-12, hermitian=True)
    root, tolerance = inverse_root(backend.asarray(matrix)), 1e-7 * (1 + abs(expected).max())
    colored = to_numpy(root.color(backend.eye(size)))
    assert_allclose(colored @ colored.T, expected, atol=tolerance)
    assert_allclose(root.solve(backend.asarray(right)), expected @ right, atol=tolerance)
    assert_allclose(root.project(backend.asarray(right)), expected @ matrix @ right, atol=1e-7)
    half = to_numpy(square_root(backend.asarray(matrix)))
    assert_allclose(half @ half.T, matrix, atol=1e-10)


def test_products_of_thin_matrices(backend):
    rng, xp = np.random.default_rng(0), backend
    a, b, small = (rng.normal(size=shape) for shape in [(20, 99), (21, 99), (20, 21)])
    for stored in (xp.asarray(b), xp.asarray(b.T.copy()).T):
        assert_allclose(xp.inner(xp.asarray(a), stored), a @ b.T, atol=1e-10)
        assert_allclose(xp.product(xp.asarray(small), stored), small @ b, atol=1e-11)


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_cholesky_factor_is_numpys_and_leaves_the_matrix_alone(backend, order):
    factor = np.random.default_rng(0).normal(size=(70, 90))
    matrix = np.array(factor @ factor.T, order=order)
    for dtype, tolerance in (("float64", 1e-12), ("float32", 1e-3)):
        xp = get_backend(backend.name, dtype=dtype)
        given = xp.asarray(matrix.copy(order))
        assert_allclose(xp.cholesky(given), np.linalg.cholesky(matrix), atol=tolerance)
        assert_allclose(given, matrix, rtol=1e-6)
        assert backend_of(xp.cholesky(given)) == xp
        assert xp.cholesky(-given) is None


def test_empty_matrices_multiply_and_factorise(backend):
    some, none = backend.zeros(3, 40), backend.zeros(0, 40)
    assert tuple(backend.inner(some, none).shape) == (3, 0)
    assert tuple(backend.inner(none, some).shape) == (0, 3)
    assert tuple(backend.cholesky(backend.zeros(0, 0)).shape) == (0, 0)


def test_numpys_buffer_size_is_restored():
    before = np.getbufsize()
    with single_threaded(get_backend()):
        assert np.getbufsize() < before
    assert np.getbufsize() == before


def test_the_normal_distribution_is_accurate_in_the_tail(backend):
    x = np.array([-30.0, -8.0, 0.3, 5.0])
    assert_allclose(backend.ndtr(backend.asarray(x)), stats.norm.cdf(x), rtol=1e-12)
    assert_allclose(backend.log_ndtr(backend.asarray(x)), stats.norm.logcdf(x), rtol=1e-9)
    assert_allclose(backend.ndtri(backend.asarray(stats.norm.cdf(x))), x, rtol=1e-9)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_new_arrays_have_the_backends_dtype(backend, dtype):
    xp = get_backend(backend.name, dtype=dtype)
    for array in (xp.zeros(2), xp.ones(2, 1), xp.eye(2), xp.asarray([1, 2])):
        assert backend_of(array) == xp
    assert to_numpy(xp.accurate.asarray([0.1]))[0] == 0.1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("jax",), "'numpy' and 'torch'"),
        (("numpy", "cuda"), "CPU only"),
        (("numpy", None, int), "dtype"),
    ],
)
def test_a_bad_choice_names_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        get_backend(*arguments)


def test_threads_are_limited_in_every_worker_and_restored_afterwards():
    def blas():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def use(_):
        with single_threaded(get_backend()):
            return blas()

    with threadpool_limits(2, user_api="blas"), ThreadPoolExecutor(4) as pool:
        before = blas()
        with single_threaded(get_backend()):
            assert list(pool.map(use, range(12))) == [{1}] * 12
        assert blas() == before


def test_thread_counts_follow_joblib():
    assert thread_count(3) == 3
    assert thread_count(-2) == max(thread_count(-1) - 1, 1)
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(0)


def test_a_torch_fit_leaves_global_state_alone():
    torch = pytest.importorskip("torch")

    def state():
        seeds = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()  # noqa: NPY002
        return tensorly.get_backend(), torch.get_default_dtype(), torch.get_num_threads(), seeds

    before, X = state(), np.random.default_rng(0).uniform(size=(50, 2))
    TensorRegressor(solver=ALS(tol=0, sweeps=2), backend="torch", random_state=0).fit(X, X.sum(1))
    assert state() == before


def test_importing_tnframe_imports_no_heavy_extra():
    for start, heavy in (
        ("from tnframe import *", {"torch", "matplotlib", "dask", "numba"}),
        ("from tnframe.cli import main; main(['--help'], standalone_mode=False)", {"numpy"}),
    ):
        code = f"import sys; {start}; print(sorted({heavy} & set(sys.modules)))"
        assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("[]\n")
