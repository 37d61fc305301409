"""A feature map in place of bins: against the dense formulas, and as a part like any other."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from tnframe import SparseTensorClassifier, SparseTensorRegressor, available, load
from tnframe.features import Column, Cosine, JointMap, Legendre, Periodic
from tnframe.inspection import shapley_values
from tnframe.learners.sparse.basis_factor import add_basis_evidence, draw_basis_factor, moments
from tnframe.learners.sparse.maps import MapBasis
from tnframe.learners.sparse.points import Bases, points_of
from tnframe.learners.sparse.priors import PRIORS
from tnframe.testing.problems import SMALL_TABLE

AMPLITUDES = np.array([0.05, 0.2, 0.7, 2.0])
MAPS = [name for name, cls in available("features").items() if not issubclass(cls, JointMap)]


def small(features, **settings):
    settings = {"sweeps": 40, "chains": 1, "likelihood": "gaussian", "random_state": 0} | settings
    return SparseTensorRegressor(12, features=features, **settings)


def table(count=300, columns=3, noise=0.05):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(count, columns))
    f = X[:, 0] ** 3 + X[:, 1] * X[:, 2]
    return X, f + noise * rng.normal(size=count), f


@given(st.integers(0, 2**30), st.integers(1, 6), st.integers(1, 9), st.integers(0, PRIORS - 1))
def test_the_evidence_and_a_draw_are_the_dense_ones(seed, size, points, prior):
    rng = np.random.default_rng(seed)
    Z, y, weight = (
        rng.normal(size=(size, points)),
        rng.normal(size=points),
        rng.lognormal(size=points),
    )
    stds = np.tile(rng.lognormal(size=size), (1, 4, 1))
    bases = Bases(np.zeros(1, int), np.array([size]), Z[None], stds)
    (gram, root), found = np.zeros((2, size + 1, size)), np.zeros(PRIORS)
    moments(bases, 0, np.array([weight, weight * y]), points, gram)
    add_basis_evidence(bases, 0, AMPLITUDES**-2, gram, root, found)
    K, noise = np.diag((AMPLITUDES[prior % 4] * stds[0, 0]) ** 2), np.diag(1 / weight)
    with_it, without = (
        stats.multivariate_normal(cov=c).logpdf(y) for c in (Z.T @ K @ Z + noise, noise)
    )
    assert_allclose(found[prior], with_it - without, atol=1e-8)
    # A draw is linear in its normal numbers, so a few draws give that map exactly.
    seeds = range(3 * size + 3)
    draws = np.empty((len(seeds), points + size), np.float32)
    for own, out in enumerate(draws):
        draw_basis_factor(
            bases, 0, prior, AMPLITUDES**-2, gram, root, np.random.default_rng(own), out
        )
    normals = [np.r_[1, np.random.default_rng(own).standard_normal(size)] for own in seeds]
    (mean, *roots), *_ = np.linalg.lstsq(np.array(normals), draws[:, points:])
    gain = K @ Z @ np.linalg.inv(Z.T @ K @ Z + noise)
    assert_allclose(mean, gain @ y, atol=1e-4)
    assert_allclose(np.transpose(roots) @ roots, K - gain @ Z.T @ K, atol=1e-4)
    assert_allclose(draws[:, :points], draws[:, points:] @ Z, atol=1e-4)


def test_a_polynomial_basis_beats_the_bins_precision():
    X, y, f = table(2000, 6, noise=0.01)
    model = SparseTensorRegressor(features=Legendre(6), random_state=0).fit(X[:1000], y[:1000])
    assert np.mean((model.predict(X[1000:]) - f[1000:]) ** 2) ** 0.5 < 0.004


@pytest.mark.parametrize("name", MAPS)
def test_every_map_of_one_column_learns_and_is_saved(name, tmp_path):
    X, y, _ = table()
    X = X.round(1) if name == "categorical" else X
    model = small({0: name}).fit(X, y)
    model.save(tmp_path / "model.tnf")
    assert model.score(X, y) > 0.85
    assert_allclose(
        load(tmp_path / "model.tnf").predict_interval(2 * X), model.predict_interval(2 * X)
    )


def test_a_periodic_fit_is_continuous_across_the_periods_end():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"angle": rng.uniform(0, 360, 400), "load": rng.uniform(size=400)})
    y = np.sin(np.radians(X.angle)) * (1 + X.load) + 0.1 * rng.normal(size=400)
    model = small({"angle": Periodic(period=360)}).fit(X, y)
    new = pd.DataFrame({"angle": [0, 360 - 1e-6, 90, 450], "load": 0.5})
    mean, std = model.predict(new, return_std=True)
    assert_allclose(np.c_[mean, std][::2], np.c_[mean, std][1::2], atol=1e-5)
    assert_allclose(mean[::2], [0, 1.5], atol=0.1)


def test_many_periods_are_resolved_on_a_long_column():
    x = np.arange(30_000) / 24.001
    basis = MapBasis.of(Periodic(5, period=1), Column.of(x), SMALL_TABLE)
    codes, features = points_of(basis, x, guarded=False)
    assert features.shape[1] <= 1024
    assert abs(features[:, codes] - basis.features(x)).std() < 0.01


def test_explanations_are_exact_and_missing_values_are_learnt():
    X, y, _ = table()
    X[:60, 0], y[:60] = np.nan, X[:60, 1] * X[:60, 2] + 2
    model = small("legendre").fit(X, y)
    assert model.fit_.mean_function(0).exact
    assert_allclose(model.mean_function()(X), model.predict(X), atol=1e-8)
    assert_allclose(model.predict(X[:60]).mean(), y[:60].mean(), atol=0.05)
    why = shapley_values(model, X[55:65])
    assert_allclose(why.base_values + why.values.sum(1), model.predict(X[55:65]), atol=1e-8)


def test_gradients_on_torch_are_those_of_finite_differences():
    torch = pytest.importorskip("torch")
    X, y, _ = table()
    model, rows, step = (
        small("legendre", sweeps=9).fit(X, y),
        1.3 * X[:6],
        1e-6 * np.array([1, -2, 3]),
    )
    ahead, behind = (sum(model.predict(rows + s, return_std=True)) for s in (step, -step))
    tensor = torch.tensor(rows, requires_grad=True)
    sum(model.predict(tensor, return_std=True)).sum().backward()
    assert_allclose(tensor.grad.numpy() @ step, (ahead - behind) / 2, rtol=1e-4, atol=1e-10)


def test_a_warm_start_goes_on_unless_the_maps_change():
    X, y, _ = table()
    model = small(Legendre(5), warm_start=True).fit(X, y)
    cold, warm = model.history_[0, 0], model.fit(X, y).history_[0, 0]
    assert warm < cold - 1 < model.set_params(features__size=6).fit(X, y).history_[0, 0]


def test_another_column_stays_monotone_and_interacts():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 2))
    f = X[:, 0] * (1.1 + np.sin(2 * np.pi * X[:, 1]))
    model = small(Periodic(5, 1), monotone={0: 1}).fit(X, f + 0.1 * rng.normal(size=400))
    grid = np.stack(np.meshgrid(np.linspace(-1, 2, 40), np.linspace(-2, 3, 77)), -1).reshape(-1, 2)
    assert model.score(X, f) > 0.95
    for function in model.sample_functions(10, 0):
        assert np.diff(function(grid).reshape(77, 40)).min() > -1e-9


def test_classes_take_a_map():
    X, _, f = table()
    labels = np.digitize(f, [-0.2, 0.2])
    model = SparseTensorClassifier(12, sweeps=60, chains=1, features="legendre", random_state=0)
    assert model.fit(X, labels).score(X, labels) > 0.85


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"features": "nope"}, "Unknown features"),
        ({"features": {(0, 1): "cosine"}}, "one column"),
        ({"features": {7: "cosine"}}, "7"),
        ({"features": Cosine(200)}, "up to 128"),
        ({"features": {0: "cosine"}, "monotone": {0: 1}}, "monotone"),
    ],
)
def test_what_cannot_work_is_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        small(**settings).fit(*table()[:2])


@pytest.mark.parametrize(
    ("features", "cause"),
    [({"site": "legendre"}, "'site', whose categories"), ({"a": "cosine", 0: "rbf"}, "twice")],
)
def test_a_map_for_the_wrong_column_is_refused(features, cause):
    X = pd.DataFrame({"a": np.arange(20.0), "site": list("xy") * 10})
    with pytest.raises(ValueError, match=cause):
        small(features).fit(X, X.a)
