"""Exposure, censoring and known noise, and targets that a likelihood cannot hold."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tnframe import (
    AutoTensorRegressor,
    SparseTensorRegressor,
    TensorKernelGP,
    TensorRegressor,
    load,
)
from tnframe.decompositions import CP
from tnframe.features import Cosine
from tnframe.likelihoods import Hurdle
from tnframe.solvers import ALS, Adam, Gibbs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def sparse(**settings):
    return SparseTensorRegressor(8, sweeps=40, chains=1, random_state=0, **settings)


def dense(**settings):
    settings = {"solver": Gibbs(30, 1), "n_jobs": 1, "random_state": 0, **settings}
    return TensorRegressor(CP(2), Cosine(4), **settings)


def claims(count, seed):
    """The exposure follows the column, so a model that ignored it would learn the wrong slope."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(count, 1))
    people, rate = 1e4 * np.exp(rng.normal(-3 * X[:, 0], 0.5)), 1e-3 * np.exp(X[:, 0])
    return X, rng.poisson(people * rate), people, rate


@pytest.mark.parametrize(
    "model",
    [
        sparse(),
        sparse(likelihood="poisson", uncertainty="conformal"),
        dense(likelihood="negative_binomial"),
        dense(likelihood="poisson", solver=ALS(), uncertainty="conformal"),
        dense(likelihood="poisson", solver=Adam(sweeps=20)),
    ],
)
def test_the_mean_is_the_rate_times_the_exposure(model, backend, tmp_path):
    (X, y, people, _), (X_new, y_new, new, rate) = claims(500, 0), claims(400, 1)
    model.set_params(backend=backend.name).fit(X, y, exposure=pd.Series(people, name="people"))
    model.save(tmp_path / "model.tnf")
    model = load(tmp_path / "model.tnf", backend.name)
    assert model.fit_.fact_names == {"exposure": "people"}
    assert np.median(abs(model.predict(X_new) / rate - 1)) < 0.07
    assert_allclose(model.predict(X_new, exposure=new), new * model.predict(X_new))
    low, high = model.predict_interval(X_new, exposure=new).T
    assert 0.93 < np.mean((low <= y_new) & (y_new <= high)) < 0.999
    total = model.sample_y(X_new, 20, 0, exposure=new).sum(0).mean()
    assert total == pytest.approx(new @ rate, rel=0.08)
    _, std = model.predict(X_new[:5], return_std=True, exposure=new[:5])
    _, covariance = model.predict(X_new[:5], return_cov=True, exposure=new[:5])
    assert_allclose(covariance.diagonal(), std**2, rtol=1e-6)


def test_a_long_table_is_predicted_in_pieces_with_its_exposures(monkeypatch):
    X, y, people, _ = claims(100, 0)
    model = sparse().fit(X, y, exposure=people)
    monkeypatch.setattr("tnframe.models.rowwise.PIECE_ROWS", 30)
    assert_allclose(model.predict(X, exposure=people), people * model.predict(X))
    with pytest.raises(ValueError, match="exposure must be positive; row 70 has 0"):
        model.predict(X, exposure=people * (np.arange(100) != 70))


def test_scikit_learn_routes_the_exposure_to_fit_and_score():
    X, y, people, _ = claims(300, 0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = sparse().set_fit_request(exposure=True).set_score_request(exposure=True)
        pipeline = make_pipeline(StandardScaler(), model.set_predict_request(exposure=True))
        scores = cross_validate(model, X, y, cv=2, params={"exposure": people})["test_score"]
        total = pipeline.fit(X, y, exposure=people).predict(X, exposure=people).sum()
    assert scores.min() > 0.6
    assert total == pytest.approx(y.sum(), rel=0.05)


@pytest.mark.parametrize(
    "model",
    [
        sparse(),
        dense(likelihood="censored", solver=ALS()),
        AutoTensorRegressor(0.3, 2, n_jobs=1, random_state=0),
    ],
)
def test_times_that_are_censored_on_both_sides_give_the_real_survival(model):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(700, 1))
    real = np.exp(2 * X[:, 0] + rng.normal(size=700))
    model.fit(X, real.clip(1.5, 4), censored=np.sign(real - real.clip(1.5, 4)))
    survival = model.predict_distribution([[0.5]]).sf(np.exp([[0.0], [1.0], [2.0]]))
    assert_allclose(survival[:, 0], [0.841, 0.5, 0.159], atol=0.06)


@pytest.mark.parametrize("learner", [sparse, dense])
def test_rows_of_small_known_noise_count_for_more(learner):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(300, 1))
    stds, truth = np.where(np.arange(300) % 5, 300.0, 5.0), 200 * X[:, 0]
    y = truth + stds * rng.normal(size=300)
    model = learner().fit(X, y, noise_std=stds)
    low, high = model.predict_interval(X, noise=False).T
    assert np.std(model.predict(X) - truth) < 5
    assert np.mean((low < truth) & (truth < high)) > 0.8
    assert np.median(high - low) < 25
    assert model.noise_variance_ == pytest.approx(np.mean(stds**2), rel=0.02)


def test_scatter_beyond_the_known_noise_is_learnt():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(500, 1))
    model = sparse().fit(X, 5 * X[:, 0] + rng.normal(size=500), noise_std=0.1)
    assert model.noise_variance_ == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize("learner", [sparse, dense])
@pytest.mark.parametrize(
    ("likelihood", "place", "value", "message"),
    [
        ("poisson", "y", -1, "'poisson', y must be a whole number, at least 0; row 7 has -1"),
        ("negative_binomial", "y", 2.5, "whole number, at least 0; row 7 has 2.5"),
        ("gamma", "y", 0, "y must be positive; row 7 has 0"),
        ("lognormal", "y", -3, "y must be positive; row 7 has -3"),
        ("hurdle", "y", -0.5, "y must be zero or positive; row 7 has -0.5"),
        ("poisson", "exposure", 0, "exposure must be positive; row 7 has 0"),
        ("poisson", "exposure", np.nan, "exposure must be positive; row 7 has nan"),
        ("censored", "censored", 2, "censored must be true or false, 1, 0 or -1; row 7 has 2"),
        ("gaussian", "noise_std", -1, "noise_std must be zero or positive; row 7 has -1"),
        ("gaussian", "exposure", 1, "'gaussian' cannot use exposure. Choose from .*'poisson'"),
        ("poisson", "censored", 1, "cannot use censored. Choose from 'warped_t', 'censored'"),
    ],
)
def test_an_error_names_the_row(learner, likelihood, place, value, message):
    given = {"y": np.arange(1.0, 21), place: np.ones(20)}
    given[place][7] = value
    with pytest.raises(ValueError, match=message):
        learner(likelihood=likelihood).fit(np.c_[:20], **given, sample_weight=np.arange(20) > 2)


def test_facts_that_nothing_can_use_are_refused():
    X, y = np.c_[:20], np.arange(20.0)
    with pytest.raises(ValueError, match="'censored', y must be positive; row 0"):
        sparse(likelihood="censored").fit(X, y - 1, censored=y > 9)
    with pytest.raises(ValueError, match="exposure needs one value for each of 20 rows"):
        sparse().fit(X, y, exposure=y[1:])
    with pytest.raises(ValueError, match="exposure must hold numbers"):
        sparse().fit(X, y, exposure=["a year"] * 20)
    with pytest.raises(ValueError, match="censoring hides"):
        sparse(uncertainty="conformal").fit(X, y + 1, censored=y > 9)
    with pytest.raises(ValueError, match="unknown variance"):
        TensorKernelGP().fit(X, y, noise_std=1)
    with pytest.raises(ValueError, match="fitted without an exposure"):
        sparse().fit(X, y).predict(X, exposure=2)


@pytest.mark.parametrize("chance", [0.1, 0.995])
@pytest.mark.parametrize("learner", [sparse, dense])
def test_a_hurdles_mean_follows_the_exposure_however_rare_its_zeros(learner, chance):
    rng = np.random.default_rng(0)
    X, days = rng.uniform(size=(1000, 1)), rng.uniform(1, 30, 1000)
    chances = chance * (days / 15 if chance < 0.5 else 1)
    y = (rng.random(1000) < chances) * rng.gamma(20, days * np.exp(X[:, 0]) / chances / 20)
    model = learner(likelihood="hurdle").fit(X, y, exposure=days)
    assert model.predict([[0.5]]) == pytest.approx(np.exp(0.5), rel=0.25)
    assert_allclose(model.predict(X, exposure=days), days * model.predict(X))
    with pytest.warns(UserWarning, match="scored as if"):
        model.score(X, y)


def test_one_amount_among_zeros_gives_a_small_mean():
    X, days = np.c_[:200], np.linspace(0.2, 2, 200)
    model = sparse(likelihood=Hurdle("lognormal")).fit(X, 2.5 * (X[:, 0] == 3), exposure=days)
    assert model.predict(X).max() < 2.5
