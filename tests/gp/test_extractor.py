import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

pytest.importorskip("gpytorch")

import torch

from tnframe.decompositions import CP, TT
from tnframe.features import H1, Power
from tnframe.gp import TensorExtractor

FULL_TENSOR = {CP: "ir,jr,kr,lr->ijkl", TT: "iab,jbc,kcd,lda->ijkl"}


@given(
    kind=st.sampled_from([CP, TT]),
    rank=st.integers(1, 4),
    size=st.integers(2, 4),
    latent_size=st.integers(1, 3),
    seed=st.integers(0, 1000),
)
def test_output_and_gradients_equal_the_dense_tensors(kind, rank, size, latent_size, seed):
    rng = np.random.default_rng(seed)
    X = torch.tensor(rng.uniform(size=(7, 3)), requires_grad=True)
    module = TensorExtractor.from_data(X, latent_size, kind(rank), Power(size, (0, 1)), seed)
    weights = torch.einsum(FULL_TENSOR[kind], *module.cores)
    powers = X.T[:, :, None] ** torch.arange(size)
    dense, outputs = torch.einsum("ijkl,ni,nj,nk->nl", weights, *powers), module(X)
    assert_allclose(outputs.detach(), dense.detach(), atol=1e-9)
    pull, leaves = torch.tensor(rng.normal(size=(7, latent_size))), [X, *module.parameters()]
    gradients = (torch.autograd.grad(values, leaves, pull) for values in (outputs, dense))
    for ours, expected in zip(*gradients, strict=True):
        assert_allclose(ours, expected, atol=1e-8)
    assert module.network.squared_norm().item() == pytest.approx(weights.square().sum().item())


@pytest.fixture
def X():
    return torch.tensor(np.random.default_rng(0).normal(size=(60, 4)))


def test_it_takes_batch_axes_and_follows_its_dtype(X):
    module = TensorExtractor.from_data(X, 2, random_state=0).requires_grad_(False)
    expected = module(X)
    assert_allclose(module(X.reshape(3, 20, 4)), expected.reshape(3, 20, 2))
    single = module.float()(X.float())
    assert single.dtype == torch.float32
    assert_allclose(single, expected, rtol=1e-3, atol=1e-4)


def test_its_state_dict_carries_the_function(X):
    first, second = (TensorExtractor.from_data(X, 2, random_state=seed) for seed in (0, 1))
    assert not torch.allclose(first(X), second(X))
    second.load_state_dict(first.state_dict())
    assert torch.equal(first(X), second(X))


@pytest.mark.parametrize("kind", [CP, TT])
def test_many_columns_give_distinct_outputs_of_order_one(kind):
    X = torch.tensor(np.random.default_rng(0).uniform(size=(200, 60)))
    latents = TensorExtractor.from_data(X, 3, kind(4), H1(4), 0)(X).detach().numpy()
    assert_allclose(latents[:, 1:].std(0), 1, rtol=0.1)
    assert np.linalg.matrix_rank(np.corrcoef(latents.T), tol=1e-3) == 3


def test_bad_input_is_named(X):
    with pytest.raises(ValueError, match="latent_size"):
        TensorExtractor.from_data(X, 0)
    with pytest.raises(ValueError, match=r"\(\.\.\., 4\) inputs; got \(60, 2\)"):
        TensorExtractor.from_data(X)(X[:, :2])
