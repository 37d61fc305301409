import sys

import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from tnframe import LearntNothingWarning, TensorClassifier, TensorRegressor
from tnframe.decompositions import CP
from tnframe.engine import Problem
from tnframe.features import Cosine, Power
from tnframe.solvers import ALS, Gibbs

quiet = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
strict = pytest.mark.filterwarnings("error")


def table(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(rows, 3))
    return X, np.sin(4 * X[:, 0]) * X[:, 1] + X[:, 2] + 0.05 * rng.normal(size=rows)


def regressor(**settings):
    return TensorRegressor(**{"solver": "als", "random_state": 0, "n_jobs": 1} | settings)


@quiet
@pytest.mark.parametrize("solver", [Gibbs(sweeps=4, chains=2), ALS(sweeps=3)], ids=str)
@pytest.mark.parametrize("rows", [200, 9000])
def test_one_seed_gives_one_model_whatever_n_jobs_is(solver, rows):
    X, y = table(rows)
    first, *others, reseeded = (
        regressor(decomposition=CP(3), solver=solver, n_jobs=jobs, random_state=seed)
        .fit(X, y)
        .predict(X, return_std=True)
        for jobs, seed in ((1, 0), (2, 0), (3, 0), (1, 1))
    )
    for other in others:
        np.testing.assert_array_equal(other, first)
    assert not np.array_equal(reseeded, first)


@quiet
@pytest.mark.parametrize("solver", [Gibbs(sweeps=3), ALS(sweeps=3)], ids=str)
@pytest.mark.parametrize("decomposition", ["cp", "tt"])
def test_numpy_and_torch_agree_after_three_sweeps(solver, decomposition):
    pytest.importorskip("torch")
    (X, y), new = table(), 1.4 * table(seed=1)[0] - 0.2
    ours, theirs = (
        regressor(decomposition=decomposition, solver=solver, backend=name).fit(X, y)
        for name in ("numpy", "torch")
    )
    np.testing.assert_allclose(theirs.predict_interval(new), ours.predict_interval(new), atol=1e-6)


def test_a_tensor_in_gives_tensors_out_and_a_model_moves(backend):
    torch = pytest.importorskip("torch")
    X, y = table()
    model = regressor(backend=backend.name).fit(torch.tensor(X), torch.tensor(y))
    expected = model.predict_interval(X)
    assert isinstance(expected, np.ndarray)
    for name in ("torch", "numpy"):
        ends = model.to(name).predict_interval(torch.tensor(X))
        assert isinstance(ends, torch.Tensor)
        np.testing.assert_allclose(ends.numpy(), expected, atol=1e-9)
    assert model.to(dtype="float32").predict(X).dtype == np.float32
    np.testing.assert_allclose(model.predict_interval(X), expected, atol=1e-3)


@quiet
@pytest.mark.parametrize("verbose", [False, True])
def test_the_progress_bar_counts_sweeps_on_standard_error(capsys, verbose):
    regressor(solver=Gibbs(sweeps=3, chains=2), verbose=verbose).fit(*table())
    shown = capsys.readouterr()
    assert shown.out == ""
    assert "6/6" in shown.err if verbose else shown.err == ""


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X, np.r_[y[1:], np.nan]), "y contains NaN"),
        (lambda X, y: (X, y[1:]), r"inconsistent numbers of samples: \[200, 199\]"),
        (lambda X, y: (X[:, 0], y), "Expected 2D array"),
        (lambda X, y: (np.where(X > 0.99, np.inf, X), y), "X contains infinity"),
        (lambda X, y: (X, y * 1e200), "rescale y"),
        (lambda X, y: (X, y, -np.ones(200)), "Negative values"),
        (lambda X, y: (np.broadcast_to(0.0, (10**9, 2001)), y), "2,001 columns.*limit is 2,000"),
        (lambda X, y: ([[0.0] * 2001], [0.0]), "2,001 columns"),
    ],
)
def test_bad_data_gets_a_clear_error(spoil, message):
    with pytest.raises(ValueError, match=message):
        regressor().fit(*spoil(*table()))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "sgd"}, "Unknown solver 'sgd'.*als.*gibbs"),
        ({"features": {0: "fourier"}}, "Unknown features 'fourier'.*cosine"),
        ({"features": {3: "power"}}, "no column 3"),
        ({"decomposition": ALS()}, "decomposition must be one of.*cp"),
        ({"likelihood": "probit"}, "use TensorClassifier"),
        ({"backend": "jax"}, "'numpy' and 'torch'"),
        ({"decomposition": CP(rank=10**6)}, "limit"),
        ({"decomposition": CP(200), "features": Cosine(30), "uncertainty": "delta"}, "limit is"),
    ],
)
def test_bad_settings_get_a_clear_error(settings, message):
    with pytest.raises(ValueError, match=message):
        regressor(**settings).fit(*table())


def test_a_missing_torch_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"tnframe\[torch\]"):
        regressor(backend="torch").fit(*table())


def test_warm_start_continues_the_sweeps():
    X, y = table()
    settings = {"regularization": 0.01, "tol": 0}
    whole = regressor(solver=ALS(sweeps=6, **settings)).fit(X, y)
    halves = regressor(solver=ALS(sweeps=3, **settings), warm_start=True).fit(X, y)
    assert not np.allclose(halves.predict(X), whole.predict(X), atol=1e-6)
    np.testing.assert_allclose(halves.fit(X, y).predict(X), whole.predict(X), atol=1e-8)


@quiet
@pytest.mark.parametrize("solver", [Gibbs(sweeps=20, chains=1), ALS(sweeps=10)], ids=str)
def test_warm_start_on_more_rows_keeps_the_feature_maps(solver):
    (X, y), test = table(1000), table(seed=1)
    model = regressor(solver=solver, warm_start=True).fit(X[:60], y[:60])
    bases, score = model.encoder_.bases(X), model.score(*test)
    model.fit(X, y)
    np.testing.assert_array_equal(model.encoder_.bases(X), bases)
    assert model.score(*test) > max(score, 0.95)


def test_warm_start_refuses_another_network_or_table():
    X, y = table()
    model = regressor(warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="expecting 3 features"):
        model.fit(X[:, :2], y)
    with pytest.raises(ValueError, match="same 1 outputs"):
        model.fit(X, np.c_[y, y])
    with pytest.raises(ValueError, match=r"decomposition is now TT.*warm_start=False"):
        model.set_params(decomposition="tt").fit(X, y)


@quiet
@pytest.mark.parametrize("warm_start", [False, True])
@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_an_interrupted_fit_leaves_the_earlier_one(monkeypatch, warm_start, failure):
    X, y = table()
    model = regressor(solver=Gibbs(sweeps=4, chains=2), warm_start=warm_start, n_jobs=2)
    expected = model.fit(X, np.c_[y, -y]).predict_interval(X)
    calls, loss = iter(range(11)), Problem.loss

    def failing(problem, state):
        if next(calls, None) is None:  # within the second output
            raise failure
        return loss(problem, state)

    monkeypatch.setattr(Problem, "loss", failing)
    with pytest.raises(failure):
        model.fit(2 * X, np.c_[5 * y, y])
    np.testing.assert_array_equal(model.predict_interval(X), expected)


def test_a_failed_first_fit_leaves_nothing_fitted():
    X, y = table()
    model = regressor(uncertainty="guess")
    with pytest.raises(ValueError, match="Unknown uncertainty"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.slow
@quiet
@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (TensorRegressor(), (100, 5)),
        (TensorRegressor(solver="als"), (300, 5)),
        (TensorClassifier(solver=Gibbs(chains=1)), (100, 3)),
    ],
)
def test_pure_noise_warns(model, shape):
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    with pytest.warns(LearntNothingWarning, match="learnt nothing"):
        model.set_params(random_state=0).fit(X, y > 0 if hasattr(model, "predict_proba") else y)


@quiet
@pytest.mark.parametrize("seed", range(1, 4))
@pytest.mark.parametrize("uncertainty", ["delta", "laplace"])
def test_noise_fitted_under_a_learnt_penalty_warns(uncertainty, seed):
    rng = np.random.default_rng(seed)
    model = TensorRegressor(solver="als", uncertainty=uncertainty, random_state=0)
    with pytest.warns(LearntNothingWarning):
        model.fit(rng.normal(size=(300, 5)), rng.normal(size=300))


def test_too_much_regularization_warns():
    with pytest.warns(LearntNothingWarning):
        regressor(solver=ALS(regularization=1e6)).fit(*table())


@pytest.mark.parametrize("solver", [ALS(sweeps=2), Gibbs(sweeps=4)], ids=str)
def test_too_few_sweeps_warn(solver):
    with pytest.warns(ConvergenceWarning, match="not converged after"):
        regressor(solver=solver).fit(*table())


@pytest.mark.slow
@strict
def test_an_ordinary_noisy_table_does_not_warn():
    X, y = load_diabetes(return_X_y=True)
    assert regressor(solver=Gibbs(chains=1)).fit(X[:350], y[:350]).score(X[350:], y[350:]) > 0.4


@quiet
@pytest.mark.filterwarnings("error::tnframe.LearntNothingWarning")
def test_a_robust_fit_beside_a_wild_target_has_learnt_something():
    X, y = table()
    model = regressor(likelihood="student_t").fit(X, np.r_[1000.0, y[1:]])
    assert model.score(X, y) > 0.8


def test_a_dict_of_features_leaves_the_other_columns_their_default():
    model = regressor(features={-1: Power(size=3)}).fit(*table())
    assert [type(each) for each in model.encoder_.maps] == [Cosine, Cosine, Power]
