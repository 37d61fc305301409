"""Each group, and each unseen level, has an effect of its own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tnframe import (
    AutoTensorRegressor,
    SparseTensorClassifier,
    SparseTensorRegressor,
    TensorRegressor,
    load,
    metrics,
)
from tnframe.solvers import Gibbs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def people(count, seed):
    """Income names the person, and explains nothing. People differ by 2, and visits by 0.5."""
    rng, who = np.random.default_rng(seed), np.arange(count).repeat(8)
    X = pd.DataFrame({"income": rng.uniform(size=count)[who], "dose": rng.uniform(size=len(who))})
    return X, rng.normal(3 * X.dose + rng.normal(0, 2, count)[who], 0.5), who


@pytest.mark.parametrize("model", [SparseTensorRegressor(), AutoTensorRegressor(0.05)], ids=type)
def test_a_person_is_not_learnt_by_their_income(model, tmp_path):
    (X, y, who), (X_new, y_new, _) = people(60, 0), people(400, 1)
    model.set_params(n_jobs=1, random_state=0).fit(X, y, groups=who).save(tmp_path / "m.tnf")
    model = load(tmp_path / "m.tnf")
    # The mean of 60 people has a standard error of 0.26.
    assert np.sqrt(np.mean((model.predict(X_new) - 3 * X_new.dose) ** 2)) < 3 * 0.26
    assert metrics.picp(y_new, model.predict_interval(X_new)) > 0.88


def test_nor_by_a_classifier():
    (X, y, who), (X_new, y_new, _) = people(60, 0), people(400, 1)
    plain, grouped = (
        SparseTensorClassifier(random_state=0).fit(X, y > 1.5, groups=each).predict_proba(X_new)
        for each in (None, who)
    )
    losses = [-np.log(p[np.arange(len(p)), 1 * (y_new > 1.5)]).mean() for p in (grouped, plain)]
    assert losses[0] < min(np.log(2), losses[1])


def test_the_summary_shows_the_deviation_between_groups():
    X, y, who = people(60, 0)
    row = (
        SparseTensorRegressor(random_state=0).fit(X, y, groups=who).summary().loc["between groups"]
    )
    actual = (y - 3 * X.dose).groupby(who).mean().std()
    assert_allclose(row.effect, actual, rtol=0.15)
    assert_allclose(row.share, actual**2 / (actual**2 + 9 / 12), atol=0.06)


@pytest.mark.filterwarnings("ignore:Column 'who' has categories")
@pytest.mark.parametrize(
    "model", [SparseTensorRegressor(), TensorRegressor(solver=Gibbs(60, 2))], ids=type
)
def test_unseen_levels_are_independent_and_one_levels_rows_are_not(model):
    X, y, who = people(30, 0)
    model.set_params(n_jobs=1, random_state=0).fit(X[["dose"]].assign(who=who.astype(str)), y)
    new = pd.DataFrame({"dose": 0.5, "who": ["Ann", "Ann", "Bob"]})
    covariance = model.predict(new, return_cov=True)[1]
    for each in (covariance, np.cov(model.sample_y(new, 2000, 0))):
        assert each[0, 1] > 0.7 * each[0, 0]
        assert abs(each[0, 2]) < 0.3 * each[0, 0]


@pytest.mark.filterwarnings("error::tnframe.LearntNothingWarning")
def test_one_large_group_counts_as_one():
    rng, who = np.random.default_rng(0), np.arange(61).repeat([600, *[3] * 60])
    X, effects = rng.uniform(size=(len(who), 1)), np.r_[4, rng.normal(0, 2, 60)]
    y = rng.normal(3 * X[:, 0] + effects[who], 0.5)
    model = SparseTensorRegressor(random_state=0).fit(X, y, groups=who)
    assert_allclose(model.predict([[0.5]]), 1.5 + effects.mean(), atol=0.4)
    assert_allclose(model.summary().effect["between groups"], effects.std(), rtol=0.15)


def test_a_warm_start_follows_the_groups_that_it_is_given():
    (X, y, who), model = (
        people(30, 0),
        SparseTensorRegressor(8, sweeps=30, chains=1, warm_start=True),
    )
    for groups in (None, pd.DataFrame({"who": who}), None):
        assert ("between groups" in model.fit(X, y, groups=groups).summary().index) == (
            groups is not None
        )


def test_groups_that_are_no_labels_are_named():
    X, y, who = people(5, 0)
    for groups, message in (np.where(who, who, np.nan), "row 0 has none"), ("income", "one column"):
        with pytest.raises(ValueError, match=message):
            SparseTensorRegressor().fit(X, y, groups=groups)
