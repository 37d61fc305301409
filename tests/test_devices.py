"""Devices other than the CPU.

torch's "meta" device has shapes but no values. So it takes the paths of a GPU on any machine, and
fails wherever a value is fetched, or a host tensor is mixed with its own.
"""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tnframe import TensorRegressor
from tnframe.backend import get_backend
from tnframe.decompositions import CP, TT
from tnframe.engine import Response, gram, layout
from tnframe.features import RBF, BSpline, Categorical, Cosine, Legendre
from tnframe.likelihoods import Gaussian, Heteroscedastic, Probit, StudentT
from tnframe.solvers import ALS, Gibbs
from tnframe.solvers.neutral import initial_state
from tnframe.testing.problems import random_rows, small_problem

torch = pytest.importorskip("torch")
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class Uploads(TorchDispatchMode):
    """Counts the operations that read a host array and give one on the device."""

    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        leaves = torch.utils._pytree.tree_leaves(args)
        from_host = any(torch.is_tensor(a) and a.is_cpu and a.ndim for a in leaves)
        self.count += from_host and torch.is_tensor(result) and result.is_meta
        return result


def uploads(work):
    work()
    with Uploads() as seen:
        work()
    return seen.count


def on_meta(blocks, monkeypatch, **parts):
    monkeypatch.setattr(layout, "GPU_BLOCK_ROWS", 1024)
    monkeypatch.setattr(gram, "_TILE_ENTRIES", 2**13)
    rows = random_rows(1024 * blocks, 3)
    rows = replace(rows, X=np.round(rows.X, 1))
    return small_problem(rows, backend=get_backend("torch", "meta"), **parts)


@pytest.mark.parametrize(
    ("decomposition", "features", "likelihood"),
    [
        (CP(3), Cosine(5), Gaussian()),
        (TT(2), Categorical(), StudentT()),
        (TT(4), Legendre(3), Heteroscedastic()),
        (CP(2), BSpline(5), Probit()),
        (CP(2), RBF(4), Gaussian()),
    ],
    ids=str,
)
def test_sums_fetch_nothing_and_upload_only_a_blocks_draws(
    decomposition, features, likelihood, monkeypatch
):
    problem = on_meta(
        2, monkeypatch, decomposition=decomposition, features=features, likelihood=likelihood
    )
    state = initial_state(problem)

    def sums():
        assert problem.core_sums(state.network, 1, Response(state)).gram.is_meta
        problem.gradient(state)
        problem.joint_gram(Response(state, fisher=True))
        problem._holder.total(lambda b: (b.deviance(state), b.squared_slopes(state.network)))

    assert uploads(sums) == 0
    drawn = uploads(lambda: problem.core_sums(state.network, 1, Response(state, key=(0,))))
    assert drawn == 2 * isinstance(likelihood, StudentT | Probit)


@pytest.mark.filterwarnings("ignore:The solver had not converged")
@pytest.mark.parametrize(
    ("uncertainty", "likelihood"), [("samples", "heteroscedastic"), ("delta", "student_t")]
)
def test_a_forecast_moves_nothing_between_host_and_device(uncertainty, likelihood, monkeypatch):
    monkeypatch.setattr("tnframe.models.batches._GPU_BATCH_ROWS", 100)
    monkeypatch.setattr("tnframe.models.posterior._GPU_TILE_ENTRIES", 1)
    rows, xp = random_rows(200, 2), get_backend("torch", "meta")
    fitted = TensorRegressor(
        CP(2), Cosine(4), solver=Gibbs(4, 1), likelihood=likelihood, uncertainty=uncertainty
    ).fit(rows.X, rows.y)
    model, X = fitted.fit_.model.on(xp), xp.asarray(rows.X)
    assert uploads(lambda: model.forecast(X, threads=2).distribution().std()) == 0
    assert uploads(lambda: model.forecast(xp.asarray(rows.X))) == 1


@needs_gpu
@pytest.mark.parametrize("decomposition", [CP(4), TT(3)], ids=str)
@pytest.mark.parametrize("likelihood", ["gaussian", "student_t", "heteroscedastic"])
@pytest.mark.parametrize(
    ("solver", "uncertainty"),
    [(ALS(sweeps=4, tol=0), name) for name in ("delta", "laplace", "unscented", "single_core")]
    + [(Gibbs(3, 2), "samples")],
    ids=str,
)
def test_a_gpu_gives_the_cpus_model(decomposition, likelihood, solver, uncertainty):
    rows = random_rows(3000, 3)
    settings = {"solver": solver, "likelihood": likelihood, "uncertainty": uncertainty}
    cpu, gpu = (
        TensorRegressor(decomposition, Cosine(6), random_state=0, **settings, **where)
        for where in ({}, {"backend": "torch", "device": "cuda"})
    )
    found = gpu.fit(rows.X, rows.y).predict_interval(torch.tensor(rows.X, device="cuda"))
    assert found.is_cuda
    assert gpu.network_.head.is_cuda
    assert_allclose(found.cpu(), cpu.fit(rows.X, rows.y).predict_interval(rows.X), atol=1e-4)
