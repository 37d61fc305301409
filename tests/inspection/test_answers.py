"""Average effects, and draws for ArviZ, against linear models' closed forms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from tnframe import SparseTensorClassifier, SparseTensorRegressor, TensorRegressor
from tnframe.decompositions import CP
from tnframe.features import Legendre
from tnframe.inspection import OverlapWarning, average_effect
from tnframe.likelihoods import Ordinal
from tnframe.solvers import ALS, Gibbs

QUICK = {"terms": 8, "chains": 2, "random_state": 0}


def trial(count=600, confounding=1.0):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"ill": rng.integers(2, size=count)})
    X["drug"] = np.where(
        rng.random(count) < special.expit(confounding * (2 * X.ill - 1)), "new", "old"
    )
    return X, 5 - 3 * X.ill + (1 + X.ill) * (X.drug == "new") + rng.normal(size=count)


@pytest.mark.filterwarnings("error::tnframe.inspection.OverlapWarning")
@pytest.mark.parametrize(
    "model",
    [
        TensorRegressor(CP(2), solver=ALS(1e-8)),
        SparseTensorRegressor(**QUICK, likelihood="gaussian"),
    ],
    ids=["dense", "sparse"],
)
def test_an_effect_is_the_difference_of_cell_means(model):
    X, y = trial()
    cells = y.groupby([X.ill, X.drug]).agg(["mean", "size"]).unstack()
    change, variance = cells["mean"].new - cells["mean"].old, (1 / cells["size"]).sum(axis=1)
    model.set_params(random_state=0).fit(X, y)
    variance, shares = variance * model.noise_variance_, X.ill.value_counts(normalize=True)
    each, whole = (average_effect(model, X, "drug", ("old", "new"), by=by) for by in ("ill", None))
    assert_allclose(each.mean, change, atol=0.5 * variance.min() ** 0.5)
    assert_allclose(each.std, variance**0.5, rtol=0.25)  # four errors of about 100 draws
    assert whole.mean == pytest.approx(each.mean @ shares)
    assert whole.std == pytest.approx((variance @ shares**2) ** 0.5, rel=0.25)
    assert np.diff(whole.interval(0.95)) == pytest.approx(2 * 1.96 * whole.std, rel=1e-3)
    assert list(each.interval()) == ["low", "high"]


@pytest.mark.parametrize(
    ("cuts", "likelihood"), [([5], "softmax"), ([4, 6], "softmax"), ([4, 6], "ordinal")]
)
def test_a_class_changes_in_probability(cuts, likelihood):
    X, y = trial()
    X, labels = X[["drug"]], np.array([*"abc"])[np.digitize(y + 3 * X.ill, cuts)]
    model = SparseTensorClassifier(**QUICK, likelihood=likelihood).fit(X, labels)
    effect = average_effect(model, X, "drug", ("old", "new"), output="b", draws=100)
    shares = pd.Series(labels == "b").groupby(X.drug).agg(["mean", "sem"])
    error = np.hypot(*shares["sem"])
    assert effect.name == "probability of class b"
    assert effect.mean == pytest.approx(shares["mean"].new - shares["mean"].old, abs=1.5 * error)
    assert 0.5 * error < effect.std < 1.3 * error


def test_the_default_grade_is_the_highest_and_an_integer_is_a_class():
    X, y = trial(200)
    grades = np.digitize(y, [4, 6])
    ordinal = Ordinal(order=["low", "mid", "high"])
    model = SparseTensorClassifier(**QUICK, sweeps=20, likelihood=ordinal)
    effect = average_effect(model.fit(X, np.take(ordinal.order, grades)), X, "drug", ("old", "new"))
    assert (effect.name, effect.mean > 0) == ("probability of class high", True)
    model.set_params(likelihood="ordinal").fit(X, grades)
    assert average_effect(model, X, "drug", ("old", "new"), output=0).mean < 0
    with pytest.raises(ValueError, match="another order"):
        average_effect(model, X, "drug", ("old", "new"), by=X.ill.sort_values())


def test_it_warns_without_overlap_and_refuses_an_unseen_value():
    X, y = trial(confounding=9)
    model = TensorRegressor(solver="als", random_state=0).fit(X, y)
    with pytest.warns(OverlapWarning, match="no similar rows"):
        average_effect(model, X, "drug", ("old", "new"))
    with pytest.warns(OverlapWarning, match="cannot be sought"):
        average_effect(model, X[X.drug == "new"], "drug", ("old", "new"))
    with pytest.warns(OverlapWarning, match="leaves the range"):
        average_effect(model, X, "ill", (0, 2))
    with pytest.raises(ValueError, match="never had the value 'newer'"):
        average_effect(model, X, "drug", ("old", "newer"))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "model",
    [
        TensorRegressor(CP(2), Legendre(2), solver=Gibbs(200, 2, draws=200)),
        SparseTensorRegressor(**QUICK, draws=200, likelihood="gaussian"),
    ],
    ids=["dense", "sparse"],
)
def test_leave_one_out_is_that_of_the_cell_means(model):
    arviz, (X, y) = pytest.importorskip("arviz"), trial(200)
    y = 100 * y
    data = model.set_params(random_state=0).fit(X, y).to_arviz(X, y)
    assert data.log_likelihood.y.shape == (2, 100, 200)
    assert_allclose(data.posterior["mean"].mean(("chain", "draw")), model.predict(X))
    cells = y.groupby([X.ill, X.drug])
    others, residuals = cells.transform("size") - 1, y - cells.transform("mean")
    scale = (residuals.var(ddof=4) * (1 + 1 / others)) ** 0.5
    exact = stats.norm.logpdf(residuals * (1 + 1 / others), scale=scale).sum()
    assert arviz.loo(data).elpd_loo == pytest.approx(exact, abs=2.5)  # half of the five parameters


def test_classes_have_their_own_log_likelihood_and_a_point_estimate_is_refused():
    pytest.importorskip("arviz")
    X, y = trial(100)
    labels = np.where(y > 4, "well", "ill")
    model = SparseTensorClassifier(**QUICK, sweeps=30).fit(X, labels)
    chances = np.exp(model.to_arviz(X, labels).log_likelihood.y).mean(("chain", "draw"))
    assert_allclose(chances, model.predict_proba(X)[range(100), 1 * (y > 4)], rtol=1e-6)
    with pytest.raises(ValueError, match="needs a sampler's draws"):
        TensorRegressor(solver="als").fit(X, y).to_arviz(X, y)


@pytest.mark.parametrize(
    ("keyword", "message"),
    [("groups", "GroupKFold"), ("censored", "pass that"), ("noise_std", "noise_std")],
)
def test_rows_whose_likelihood_is_unknown_are_refused(keyword, message):
    pytest.importorskip("arviz")
    X, y = trial(60)
    given = np.arange(60) % (6 if keyword == "groups" else 2)
    model = SparseTensorRegressor(**QUICK, sweeps=6).fit(X, y + 9, **{keyword: given})
    with pytest.raises(ValueError, match=message):
        model.to_arviz(X, y + 9)
