"""Feature maps whose parameters are learnt."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tnframe import SparseTensorRegressor, TensorKernelGP, TensorRegressor, available, load
from tnframe.backend import backend_of
from tnframe.decompositions import CP, TT
from tnframe.features import RBF, Mode, NumericMap, Periodic
from tnframe.solvers import ALS
from tnframe.testing import FeatureMapContract
from tnframe.testing.combination import Combination

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class TestLearntLengthscale(FeatureMapContract):
    part = RBF(6, lengthscale="learn")


def ripples(count=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((count, 2))
    return X, np.sin(20 * X[:, 0]) * (1 + X[:, 1]) + 0.05 * rng.normal(size=count)


@pytest.mark.parametrize("solver", available("solver"))
def test_every_solver_gives_each_column_its_own_lengthscale(solver):
    own = Combination(solver=solver).with_settings(chains=1, learning_rate=0.1).solver
    model = TensorRegressor(TT(2), RBF(lengthscale="learn"), solver=own, random_state=0)
    rough, smooth = (each.lengthscale_ for each in model.fit(*ripples()).encoder_.maps)
    assert rough < 0.25 < smooth
    assert model.score(*ripples(seed=1)) > 0.97


def test_a_period_is_found_and_kept(backend, tmp_path):
    X, noise = np.random.default_rng(0).uniform(0, 100, (300, 2)), ripples(300)[0][:, 0]
    y = np.sin(2 * np.pi * X[:, 0] / 7.3) * (1 + X[:, 1] / 100) + 0.3 * noise
    model = TensorRegressor(CP(2), {0: Periodic(5, "learn")}, solver="als", backend=backend.name)
    model.set_params(random_state=0).fit(X, y).save(tmp_path / "model.tnf")
    assert load(tmp_path / "model.tnf").encoder_.maps[0].period_ == pytest.approx(7.3, abs=0.01)


def test_the_sparse_model_says_that_it_cannot():
    with pytest.raises(ValueError, match="Give them as numbers"):
        SparseTensorRegressor(features=RBF(lengthscale="learn")).fit(*ripples())


class TestLearntPeriod(FeatureMapContract):
    part = Periodic(5, "learn")


@pytest.mark.parametrize("period", [3.1, 7, 24])
def test_a_period_is_the_fundamental_one_and_a_warm_start_learns_it_again(period):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 100, (200, 1))
    y = np.sin(2 * np.pi * X[:, 0] / period) + 0.05 * rng.normal(size=200)
    model = TensorRegressor(features=Periodic(period="learn"), solver="als", warm_start=True)
    model.set_params(random_state=0).fit(X[np.argsort(X[:, 0])[[0, 70, 130, -1]]], y[:4]).fit(X, y)
    assert model.encoder_.maps[0].period_ == pytest.approx(period, rel=0.01)


class Wave(NumericMap):
    """1, and a sine and a cosine of one frequency."""

    def __init__(self, size=None, bounds=None, frequency=None):
        super().__init__(size, bounds)
        self.frequency = frequency

    def modes(self):
        return [Mode.graded(self._basis, 3)]

    def _basis(self, x):
        xp = backend_of(x)
        angle = xp.asarray(self.frequency) * x
        return xp.stack([xp.ones(len(x)), xp.sin(angle), xp.cos(angle)])


@pytest.fixture
def wave():
    torch = pytest.importorskip("torch")
    return Wave(frequency=torch.nn.Parameter(torch.tensor(18.5, dtype=torch.float64)))


def test_a_parameter_that_init_makes_is_in_the_saved_state(wave):
    state = wave.get_state()
    fresh = Wave(frequency=type(wave.frequency)(0 * wave.frequency.data))
    fresh.set_state({name: value.detach().numpy() for name, value in state.items()})
    assert (type(fresh.frequency), fresh.frequency.item()) == (type(wave.frequency), 18.5)


def test_a_torch_parameter_is_learnt_and_reaches_the_module(wave, backend):
    import torch

    (X, y), settings = ripples(), {"solver": ALS(), "backend": backend.name, "random_state": 0}
    model = TensorRegressor(CP(2), {0: wave}, **settings).fit(X, y)
    assert (float(model.encoder_.maps[0].frequency), wave.frequency.item()) == (
        pytest.approx(20, abs=0.1),
        18.5,
    )
    module = model.mean_function().to_torch()
    (frequency,) = (each for each in module.parameters() if abs(each - 20).max() < 0.1)
    (values := module(torch.tensor(X))).sum().backward()
    assert_allclose(values.detach(), model.predict(X))
    assert frequency.grad != 0


def test_an_extractor_trains_both_kinds(wave):
    import torch

    from tnframe.gp import TensorExtractor

    X, y = map(torch.tensor, ripples())
    for features in wave, RBF(lengthscale="learn"):
        extractor = TensorExtractor.from_data(X, features=features, random_state=0)
        own = list(extractor.map_parameters.parameters())
        assert len(own) == 2 == len([*extractor.parameters()]) - len(extractor.cores)
        (extractor(X)[:, 0] - y).square().sum().backward()
        torch.optim.SGD(own, 1e-4).step()
        assert all(each.grad != 0 for each in own)
        other = TensorExtractor.from_data(X, features=features, random_state=1)
        other.load_state_dict(extractor.state_dict())
        assert torch.equal(other(X), extractor(X))


def test_kernel_learning_keeps_what_it_trains():
    pytest.importorskip("gpytorch")
    model = TensorKernelGP(CP(2), RBF(lengthscale="learn"), epochs=3, random_state=0)
    model.set_params(network_learning_rate=1e-3, solver=None).fit(*ripples())
    assert all(each.lengthscale_ != 0.2 for each in model.encoder_.maps)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_sampler_gets_the_lengthscales_of_an_interaction_of_ripples(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((500, 3))
    y = np.sin(25 * X[:, 0]) * np.cos(14 * X[:, 1]) + X[:, 2] + 0.2 * rng.normal(size=500)
    model = TensorRegressor(features=RBF(lengthscale="learn"), random_state=seed).fit(X, y)
    first, second, _ = (each.lengthscale_ for each in model.encoder_.maps)
    assert first < second < np.pi / 14  # half a period
