"""The Gaussian process against dense formulas, and on tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from safetensors.numpy import load_file
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import kernels

from tnframe import AutoTensorClassifier, AutoTensorRegressor, load, storage
from tnframe.learners import MaternGP, Task
from tnframe.learners.gp.kernels import Matern
from tnframe.learners.gp.matern.evidence import Parameters, gradient
from tnframe.learners.gp.matern.neighbours import NEIGHBOURS, Neighbours
from tnframe.learners.gp.matern.points import Points, cells_of
from tnframe.learners.gp.matern.process import JITTER, Process
from tnframe.likelihoods import Gaussian, Ordinal, Poisson
from tnframe.tables.table import Reader

seeds = st.integers(0, 999)


def problem(seed, count=25):
    """A kernel and scikit-learn's, features, two outputs, noises, and new features."""
    rng = np.random.default_rng(seed)
    shares, width = rng.dirichlet(np.ones(3)), rng.integers(1, 4)
    each = [kernels.Matern((2 * nu) ** 0.5, nu=nu) for nu in (0.5, 1.5, 2.5)]

    def dense(a, b):
        return sum(share * own(a, b) for share, own in zip(shares, each, strict=True))

    U, new = rng.normal(size=(count, width)), rng.normal(size=(6, width))
    given = U, rng.normal(size=(count, 2)), rng.uniform(0.05, 1, count)
    return Matern(tuple(shares)), dense, *given, new


def conditioned(K, across, Y, noises):
    """The mean, and the covariance that the rows explain."""
    solved = np.linalg.solve(K + np.diag(noises), across.T)
    return solved.T @ Y, across @ solved


@given(seeds)
def test_on_rows_it_is_the_dense_posterior(backend, seed):
    kernel, dense, U, Y, noises, new = problem(seed)
    process, left = Process.exact(kernel, U, Y, noises)
    process = Process(kernel, *map(backend.asarray, (U, noises, process.weights)))
    mean, known = conditioned(dense(U, U), dense(new, U), Y, noises)
    found = process.moments(backend.asarray(new))
    assert_allclose(found[0], mean, atol=1e-6)
    assert_allclose(found[1], 1 - known.diagonal(), atol=1e-6)
    assert_allclose(process.covariance(backend.asarray(new)), dense(new, new) - known, atol=1e-6)
    for row in range(3):
        rest = np.arange(len(U)) != row
        given = dense(U[rest], U[rest]), dense(U[[row]], U[rest]), Y[rest], noises[rest]
        mean, known = conditioned(*given)
        assert_allclose(left.residuals[row], Y[row] - mean[0], atol=1e-6)
        assert_allclose(left.variances[row], 1 - known[0, 0], atol=1e-6)


@given(seeds)
def test_through_centres_it_is_the_dense_nystrom_posterior(seed):
    kernel, dense, U, Y, noises, new = problem(seed)
    centres, probes = U[:18].reshape(6, 3, -1).mean(1), np.arange(len(U))
    process, residuals, left = Process(kernel, centres, np.ones(6)).through_points(
        U, Y, noises, probes
    )

    def nystrom(a, b):
        middle = dense(centres, centres) + JITTER * np.eye(6)
        return dense(a, centres) @ np.linalg.solve(middle, dense(centres, b))

    totals = noises + 1 - nystrom(U, U).diagonal().mean()
    mean = conditioned(nystrom(U, U), nystrom(np.r_[new, U], U), Y, totals)[0]
    assert_allclose(np.r_[process.mean(new), Y - residuals], mean, atol=1e-4)
    mean, known = conditioned(nystrom(U[1:], U[1:]), nystrom(U[:1], U[1:]), Y[1:], totals[1:])
    assert_allclose(left.residuals[0], Y[0] - mean[0], atol=1e-4)
    assert_allclose(left.variances[0], 1 - known[0, 0], atol=1e-4)


@given(seeds)
def test_neighbours_krige_exactly_where_the_fading_points_are_far(backend, seed):
    kernel, dense, U, Y, noises, new = problem(seed, NEIGHBOURS + 1)
    near = NEIGHBOURS * 3 // 4
    U[near:] += 100
    own = Neighbours(kernel, *map(backend.asarray, (U, Y, noises)), 2.0, 0.5)
    U, Y, noises = 2 * U[:near], Y[:near], noises[:near] / 0.5
    mean, known = conditioned(dense(U, U), dense(2 * new, U), Y, noises)
    found = own.moments(backend.asarray(new))
    assert_allclose(found[0], mean, atol=1e-6)
    assert_allclose(found[1], 1 - known.diagonal(), atol=1e-6)


@settings(max_examples=8)
@given(seeds)
def test_neighbours_do_not_jump(seed):
    kernel, _, U, Y, noises, new = problem(seed, 400)
    own = Neighbours(kernel, np.c_[U, U[::-1]], Y, noises)
    ends = np.c_[new, new[::-1]][:2]

    def largest_step(count):
        return abs(np.diff(own.moments(np.linspace(*ends, count))[0], axis=0)).max()

    assert largest_step(4000) < largest_step(200) / 4


@settings(max_examples=5)
@given(seeds)
def test_draws_have_the_posteriors_covariance(seed):
    kernel, _, U, Y, noises, new = problem(seed, 8)
    process, rng = Process.exact(kernel, U, Y, noises)[0], np.random.default_rng(0)
    draws, covariance = (
        np.array([process.deviation(rng)(new) for _ in range(600)]),
        process.covariance(new),
    )
    scale = np.sqrt(np.outer(*[covariance.diagonal()] * 2))
    assert_allclose((draws.T @ draws / 600 - covariance) / scale, 0, atol=4.5 * (2 / 600) ** 0.5)


@given(seeds)
def test_the_gradient_is_autograds(seed):
    torch, rng = pytest.importorskip("torch"), np.random.default_rng(seed)
    own = Parameters.start((0, 0, 1, 2, 2, 2))
    own = replace(own, values=own.values + rng.normal(0, 0.3, len(own.values)), nugget=rng.random())
    B, Y, weight = rng.normal(size=(20, 6)), rng.normal(size=(20, 2)), rng.uniform(0.5, 3, 20)
    found = gradient(own, Points(B, Y, weight, 0 * weight, 0 * weight))[0]

    values, B, Y, weight = map(torch.tensor, (own.values, B, Y, weight))
    scales, bends, turns, noise, logits = values.requires_grad_().split([3, 6, 9, 1, 3])
    owns = torch.eye(3).double()[list(own.owners)]
    U = B * (owns @ scales + bends).exp() @ owns @ (torch.eye(3) + turns.reshape(3, 3))
    D = (((U[:, None] - U) ** 2).sum(2) + 1e-20).sqrt()
    K = (torch.stack([D**0, 1 + D, 1 + D + D**2 / 3], 2) @ logits.softmax(0)) * (-D).exp()
    K = K + torch.diag(5e-5 + (5e-5 + noise.exp()) * (own.nugget + (1 - own.nugget) / weight))
    (-20 * (Y * torch.linalg.solve(K, Y)).sum().log() - K.logdet()).backward()
    assert_allclose(found, values.grad, atol=2e-3 * float(values.grad.abs().max()))


@given(seeds, st.integers(3, 200), st.integers(3, 9))
def test_a_cell_has_at_least_its_size(seed, count, size):
    U = np.random.default_rng(seed).integers(0, 4, (count, 3))
    counts = np.bincount(cells_of(1.0 * U, size))
    assert min(size, count) <= counts.min() <= counts.max() < 2 * size


def oblique(count, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 5))
    return X, np.sin(X[:, :4].sum(1)) + 0.1 * rng.normal(size=count)


def fitted(X, y, likelihood=None, weight=None, **settings):
    task = Task.of(Reader("", "number", weighting="frequency").read(X, y, weight))
    return MaternGP(**settings).fit(task, likelihood or Gaussian())


@pytest.fixture(params=[False, True], ids=["short", "long"])
def length(request, monkeypatch):
    if request.param:
        monkeypatch.setattr("tnframe.learners.gp.matern.posterior.EXACT_ROWS", 10)
        monkeypatch.setattr("tnframe.learners.gp.matern.posterior._CENTRES", 12)


@pytest.mark.parametrize("keep_rows", [False, True])
def test_it_finds_an_oblique_direction_and_holds_rows_only_if_asked(keep_rows, length, tmp_path):
    (X, y), (new, truth) = oblique(600, 0), oblique(1000, 1)
    model = fitted(X, y, pieces=1, keep_rows=keep_rows)
    low, high = model.interval(new, 0.9, True)
    assert np.std(model.predict(new) - truth) < 0.25
    assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.9, abs=0.05)
    storage.write(model, tmp_path / "model.tnf")
    U, arrays = model.embedding(X), load_file(tmp_path / "model.tnf").values()
    held = [(cdist(U, each).min(1) < 1e-9).sum() for each in arrays if each.shape[1:] == (6,)]
    assert max(held) == (600 if keep_rows else 0)


def test_its_gradient_by_the_inputs_is_the_finite_difference(length):
    torch, (X, y) = pytest.importorskip("torch"), oblique(200, 0)
    from tnframe.backend import get_backend

    model, new = fitted(X, y, keep_rows=True, steps=10), oblique(3, 1)[0]
    given = torch.tensor(new, requires_grad=True)
    model.on(get_backend("torch")).interval(given, 0.9, True)[1].sum().backward()
    ends = (model.interval(new + step * np.eye(5)[0], 0.9, True)[1] for step in (1e-6, -1e-6))
    assert_allclose(given.grad[:, 0], np.subtract(*ends) / 2e-6, atol=1e-4)


def test_a_row_of_little_weight_has_little_say():
    X, y = oblique(300, 0)
    wrong = np.arange(300) < 60
    model = fitted(X, y + 3 * wrong, weight=np.where(wrong, 1e-3, 1.0), keep_rows=True)
    assert abs(np.mean(model.predict(X) - y)) < 0.1


def test_copies_are_recalled_only_where_they_share_their_noise():
    (X, y), rng = oblique(200, 0), np.random.default_rng(1)
    y, X = y + rng.normal(size=200), np.r_[X, X[:80]]
    copied = fitted(X, np.r_[y, y[:80]], keep_rows=True)
    assert_allclose(copied.predict(X[:200]), y, atol=1e-3)
    f = np.sin(X[:, :4].sum(1))
    assert fitted(X, f + rng.normal(size=280), keep_rows=True).posterior.recall is None


@pytest.mark.parametrize("levels", [1, 3])
def test_few_distinct_inputs_show_the_noise_by_their_rows(levels):
    X = 1.0 * (np.arange(600) % levels)[:, None]
    y = 5 * X[:, 0] + np.random.default_rng(0).normal(size=600)
    assert_allclose(fitted(X, y).forecast(X[:3]).target.std(), 1, atol=0.1)


def test_a_gap_widens_the_function_only_where_the_column_matters():
    model, new = fitted(*oblique(400, 0), pieces=1), oblique(50, 1)[0]
    known, used, idle = (
        model.forecast(np.where(np.arange(5) == at, np.nan, new)).function.std().mean()
        for at in (-1, 0, 4)
    )
    assert used > 2 * known > idle


def test_grades_get_probabilities_and_counts_are_refused():
    (X, y), (new, truth) = ((X, np.round(1.4 * y)) for X, y in (oblique(500, 0), oblique(500, 1)))
    forecast = fitted(X, y, Ordinal(), pieces=1).forecast(new)
    assert np.mean(forecast.target.pmf(truth.clip(y.min(), y.max()))) > 0.7
    assert_allclose(forecast.target.probabilities.sum(1), 1)
    with pytest.raises(ValueError, match="normal noise"):
        fitted(X, abs(y), Poisson())


def shops(count, seed):
    rng, effects = np.random.default_rng(seed), np.random.default_rng(9).normal(size=200)
    shop, x = rng.integers(200, size=count), rng.normal(size=count)
    X = pd.DataFrame({"shop": pd.Categorical(shop), "x": np.where(x > 1, np.nan, x)})
    X["noise"] = pd.Categorical(rng.integers(300, size=count))
    return X, effects[shop] + np.where(x > 1, -2, x) + 0.2 * rng.normal(size=count)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_it_reads_long_categories_and_gaps(classes, backend, tmp_path):
    (X, y), (new, truth) = shops(2000, 0), shops(500, 1)
    if classes:
        y, truth = (np.digitize(each, [-1, 0.5][3 - classes :]) for each in (y, truth))
    kind = AutoTensorClassifier if classes else AutoTensorRegressor
    model = kind(splitter=2, candidates=[MaternGP(steps=30)], n_jobs=1, random_state=0).fit(X, y)
    model.save(tmp_path / "model.tnf")
    assert load(tmp_path / "model.tnf", backend.name).score(new, truth) > 0.7
