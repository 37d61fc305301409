"""The exact reference is right, and a wrong mean or deviation of any exact part fails it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tnframe import SparseTensorClassifier
from tnframe.features import Legendre
from tnframe.likelihoods import Gaussian, Poisson
from tnframe.solvers import ALS, Gibbs
from tnframe.testing import combination, strategies
from tnframe.testing.combination import Combination
from tnframe.testing.saturated import SaturatedTable, check_moments

CHAIN = Gibbs(260, 1, 0.25)
EXACT = {
    "gibbs": Combination(solver=CHAIN, uncertainty="samples"),
    "gibbs of classes": Combination(likelihood="probit", solver=CHAIN, uncertainty="samples"),
    "samples": Combination(solver=ALS(), uncertainty="samples").with_settings(chains=4),
    "laplace": Combination(uncertainty="laplace"),
    "delta": Combination(uncertainty="delta"),
    "conformal": Combination(uncertainty="conformal"),
    "sparse": Combination("auto", "auto", "gaussian", "auto", "auto", "sparse"),
    "sparse by default": Combination("auto", "auto", "warped_t", "auto", "auto", "sparse"),
    "sparse of classes": Combination("auto", "auto", "softmax", "auto", "auto", "sparse"),
    "matern_gp": Combination("auto", "auto", "gaussian", "auto", "auto", "matern_gp"),
}


def test_the_quadrature_gives_the_conjugate_posteriors():
    table = SaturatedTable.of(Gaussian())
    means = table.rows.y.reshape(4, -1).mean(1)
    assert_allclose(table.posterior(table.rows), [means, [(0.25 / 1000) ** 0.5] * 4], atol=1e-7)
    table = SaturatedTable.of(Poisson())
    totals, (mean, std) = table.rows.y.reshape(4, -1).sum(1), table.posterior(table.rows)
    assert_allclose((mean - totals / 1000) / std, 0, atol=0.02)  # the rate is gamma
    assert_allclose(std, totals**0.5 / 1000, rtol=1e-3)


@pytest.mark.parametrize("name", EXACT)
def test_a_scaled_deviation_or_a_shifted_mean_fails(name, monkeypatch):
    seen = []
    monkeypatch.setattr(combination, "check_moments", lambda *given: seen.extend(given))
    EXACT[name].with_settings().check_posterior()
    (mean, std), exact, *draws = seen
    check_moments((mean, std), exact, *draws)
    for shift, scale in (0, 0.75), (0, 1.33), (0.5, 1), (-0.5, 1):
        with pytest.raises(AssertionError, match="exact ones"):
            check_moments((mean + shift * exact[1], scale * std), exact, *draws)


@pytest.mark.parametrize(
    "shares", [(0.4, 0.35, 0.25), (0.65, 0.3, 0.05), (0.3, 0.3, 0.2, 0.1, 0.1)]
)
def test_several_classes_have_the_dirichlet_posterior(shares):
    chances = np.array([shares, shares[::-1]])
    y = np.concatenate(
        [np.repeat(range(len(shares)), (1000 * p).round().astype(int)) for p in chances]
    )
    model = SparseTensorClassifier(8, chains=1, draws=400, weighting="frequency", random_state=0)
    each = model.fit(np.c_[np.repeat([0, 1], 1000)], y).fit_.model.by_draw()[0]
    draws = np.array([own.forecast(np.c_[[0.0, 1.0]]).target.probabilities() for own in each])
    found = draws.mean(0).ravel(), draws.std(0).ravel()
    check_moments(found, (chances.ravel(), (chances * (1 - chances) / 1000).ravel() ** 0.5))


def test_a_failure_shrinks_to_the_plainest_combination(monkeypatch):
    def check(parts):
        assert (parts.dtype, parts.solver) != ("float32", "gibbs"), parts

    monkeypatch.setattr(Combination, "check", check)
    with pytest.raises(AssertionError) as raised:
        strategies.check_combinations(Legendre(3), examples=300)
    plainest = "cp", Legendre(3), "gaussian", "gibbs", "laplace", "network", "numpy", "float32"
    assert repr(Combination(*plainest)) in str(raised.value)


def test_the_stand_in_device_refuses_what_a_gpu_would():
    torch = pytest.importorskip("torch")
    from tnframe.testing.device import stand_in_device

    with stand_in_device() as device:
        there, here = torch.ones(3, device=device), torch.ones(3)
        assert (2 * there + here.to(device))[torch.tensor([0])].cpu().numpy() == 3
        with pytest.raises(RuntimeError, match="on the host"):
            there + here
        with pytest.raises(TypeError, match="no NumPy array"):
            np.asarray(there.exp())
