import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from tnframe import AutoTensorClassifier, AutoTensorRegressor, LearntNothingWarning, load
from tnframe.cli import main
from tnframe.learners import Task
from tnframe.learners.folds import make_folds
from tnframe.learners.network.recipes import default_recipe, other_recipes
from tnframe.tables import Rows
from tnframe.tables.table import Reader


def table(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.uniform(size=count), "b": rng.uniform(size=count)})
    X["site"] = rng.choice(["north", "south"], count)
    f = np.sin(4 * X.a) * X.b + (X.site == "north")
    return X, f.to_numpy() + 0.15 * rng.normal(size=count)


@pytest.fixture(scope="module")
def model():
    return AutoTensorRegressor(budget=0.4, n_jobs=1, random_state=0).fit(*table(150, 0))


def test_the_pool_is_accurate_and_covers(model):
    X, y = table(1000, 1)
    low, high = model.predict_interval(X).T
    assert np.std(model.predict(X) - y) < 0.18
    # 150 rows give the noise to about 6%, which alone moves the coverage by 0.015.
    assert 0.905 <= np.mean((low < y) & (y < high)) <= 0.985


def test_the_leaderboard_shows_what_was_tried_and_kept(model):
    board = model.leaderboard_
    assert board.weight.is_monotonic_decreasing
    assert_allclose(board.weight.sum(), 1)
    assert ((board.stage == "finalist") == (board.weight > 0)).all()
    assert {"dropped", "finalist"} <= set(board.stage)


def test_every_way_to_predict_agrees(model):
    X = table(5, 2)[0].assign(a=[0.1, 0.12, 0.5, 0.9, 1.3])
    mean, covariance = model.predict(X, return_cov=True, noise=False)
    std = model.predict(X, return_std=True, noise=False)[1]
    assert_allclose(model.predict(X), mean)
    assert_allclose(np.diag(covariance), std**2)
    ends = model.predict_interval(X, 0.9)
    assert_allclose(model.predict_distribution(X).cdf(ends[:, 1]), 0.95)
    draws = np.array([f(X) for f in model.sample_functions(600, random_state=0)])
    assert_allclose((draws.mean(0) - mean) / std, 0, atol=0.2)
    assert_allclose(np.cov(draws.T / std[:, None]), covariance / np.outer(std, std), atol=0.25)


def test_it_saves_and_loads_on_either_backend(model, backend, tmp_path):
    X = table(7, 3)[0]
    model.save(tmp_path / "model.tnf")
    loaded = load(tmp_path / "model.tnf", backend=backend.name)
    assert_allclose(loaded.predict_interval(X), model.predict_interval(X))
    assert loaded.leaderboard_.equals(model.leaderboard_)


def test_one_seed_gives_one_result_whatever_n_jobs_is():
    X, y = table(60, 0)
    first, second = (AutoTensorRegressor(0.2, n_jobs=n, random_state=3).fit(X, y) for n in (1, 2))
    assert_array_equal(first.predict_interval(X), second.predict_interval(X))


@pytest.mark.filterwarnings("ignore::tnframe.LearntNothingWarning")  # the past says nothing
def test_rows_that_were_held_out_are_fitted_in_the_end():
    x = np.linspace(0, 1, 120)[:, None]
    y = np.where(x[:, 0] > 0.85, 3.0, 0.0) + 0.1 * np.random.default_rng(0).normal(size=120)
    model = AutoTensorRegressor(0.3, TimeSeriesSplit(2), random_state=0).fit(x, y)
    assert_allclose(model.predict([[0.95]]), 3, atol=0.4)


def test_a_dense_network_does_not_see_columns_of_noise():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 14))
    y = np.sin(6 * X[:, 0]) * X[:, 1] + 0.05 * rng.normal(size=400)
    model = AutoTensorRegressor(0.15, 2, n_jobs=1, random_state=0).fit(X, y)
    columns = model.leaderboard_.set_index("name")["columns"]
    assert columns["sparse"] == 14
    assert 2 <= columns["default"] <= 9


def test_a_pool_that_learnt_nothing_warns():
    rng = np.random.default_rng(0)
    with pytest.warns(LearntNothingWarning):
        AutoTensorRegressor(0.1, random_state=0).fit(
            rng.normal(size=(150, 2)), rng.normal(size=150)
        )


@pytest.mark.filterwarnings("ignore::tnframe.LearntNothingWarning")  # the second is mostly noise
def test_each_of_several_outputs_has_its_own_distribution():
    X, y = table(60, 0)
    wild = y + np.random.default_rng(0).standard_t(2, 60)
    model = AutoTensorRegressor(0.05, random_state=0).fit(X, np.c_[y, wild])
    assert_allclose(model.predict_distribution(X).ppf(0.975), model.predict_interval(X)[..., 1])


def test_a_column_of_many_categories_counts_in_the_size_of_a_candidate():
    X = pd.DataFrame({"x": np.arange(1500.0), "c": np.arange(1500) % 60}).astype({"c": "category"})
    task = Task.of(Reader("", "number").read(X, X.x))
    (train,) = (r for r in other_recipes(default_recipe(task), task, 0.1) if r.name == "train")
    assert train.sizes(task) == [7, 60]
    assert train.cost(task, 1500) <= 0.1
    assert 60 * train.width(task) < 2000


def test_folds_keep_groups_whole_and_follow_a_splitter():
    rows, rng = (
        Rows(np.zeros((40, 1)), np.zeros(40), np.ones(40), np.arange(40) // 5),
        np.random.default_rng(0),
    )
    for fold in make_folds(rows, None, rng):
        assert not set(rows.groups[fold.train]) & set(rows.groups[fold.test])
    folds = make_folds(Rows(rows.X, rows.y, rows.weight), TimeSeriesSplit(7), rng)
    assert [fold.test[-1] for fold in folds] == [39, 34, 29, 24, 19]


def test_the_classifier_runs_from_the_command_line(tmp_path):
    X, y = table(120, 0)
    X.assign(y=np.where(y > 0.7, "high", "low")).to_csv(tmp_path / "t.csv", index=False)
    options = ["--target", "y", "--out", str(tmp_path / "m.tnf"), "--set", "budget=0.1"]
    result = CliRunner().invoke(main, ["fit", str(tmp_path / "t.csv"), "--auto", *options])
    assert result.exit_code == 0, result.output
    model, (X, y) = load(tmp_path / "m.tnf"), table(300, 1)
    assert isinstance(model, AutoTensorClassifier)
    assert model.score(X, np.where(y > 0.7, "high", "low")) > 0.85
    assert 0.2 < model.is_confident(X).mean() < 1


@pytest.mark.parametrize(
    ("settings", "cause"), [({"budget": 0}, "budget"), ({"splitter": "x"}, "cv")]
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        AutoTensorRegressor(**settings).fit(*table(20, 0))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [AutoTensorRegressor(0.01, n_jobs=1), AutoTensorClassifier(0.01, n_jobs=1)]
)
def test_scikit_learn_checks(estimator, check, monkeypatch):
    # The checks fit some hundreds of times, so the search is cut below its usual minimum.
    monkeypatch.setattr("tnframe.auto.race.SWEEPS", (6, 6))
    monkeypatch.setattr("tnframe.learners.folds._FOLDS", 2)
    check(estimator)


def amounts(count, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(count, 2))
    return X, np.exp(3 * X[:, 0] + 0.8 * rng.normal(size=count)) * (
        rng.random(count) < 0.4 + X[:, 1]
    )


def test_a_skewed_amount_keeps_its_shape_and_its_bound(backend, tmp_path):
    model = AutoTensorRegressor(0.1, 2, n_jobs=1, random_state=0).fit(*amounts(500, 0))
    model.save(tmp_path / "model.tnf")
    (X, y), model = amounts(600, 1), load(tmp_path / "model.tnf", backend.name)
    distribution, (mean, std) = model.predict_distribution(X), model.predict(X, return_std=True)
    low, median, high = distribution.ppf([[0.025], [0.5], [0.975]])
    assert low.min() == 0
    assert np.mean((low <= y) & (y <= high)) > 0.93
    assert np.mean(high - median) > 2 * np.mean(median - low)
    assert np.isfinite(distribution.logpdf(y)).all()
    assert_allclose([distribution.mean(), distribution.std()], [mean, std])
    assert_allclose(model.predict(X[:9], return_cov=True)[1].diagonal(), std[:9] ** 2, 1e-6)
    assert model.leaderboard_.weight.sum() == pytest.approx(1)
    assert model.network_.n_modes == len(model.encoder_.modes)


def test_several_classes_share_one_search():
    X = np.random.default_rng(0).uniform(size=(500, 2))
    y = np.array(list("abc"))[np.digitize(X.sum(1), [0.8, 1.2])]
    model = AutoTensorClassifier(0.05, 2, n_jobs=1, random_state=0).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.85
    assert_allclose(model.predict_proba(X).sum(1), 1)
    assert model.decision_interval(X[:4]).shape == (4, 3, 2)
    assert len(model.network_) == 3
    assert model.feature_importances_.min() > 0.3


def test_a_dense_network_does_not_see_a_column_of_thousands_of_categories():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(size=2400), "shop": [f"s{n % 1200}" for n in range(2400)]})
    y = 3 * X.x + np.tile(rng.normal(size=1200), 2) + 0.1 * rng.normal(size=2400)
    model = AutoTensorRegressor(0.02, 2, n_jobs=1, random_state=0).fit(X, y)
    assert model.leaderboard_.set_index("name")["columns"]["default"] == 1
    assert model.score(X, y) > 0.7


def days(count):
    loads = np.random.default_rng(0).normal(size=(3 * count, 3))
    X = pd.DataFrame(loads, columns=list("abc"))
    X["day"] = pd.date_range("2020-01-01", periods=count).repeat(3)
    return X, np.arange(count).repeat(3) / 10 + np.sin(loads.sum(1))


@pytest.mark.parametrize("numbered", [False, True])
def test_later_days_go_to_the_sparse_member(numbered, backend, tmp_path):
    X, f = days(260)
    X = X.assign(day=np.arange(780) / 3) if numbered else X
    y = f + np.random.default_rng(1).normal(0, 0.2, len(f))
    model = AutoTensorRegressor(candidates=["sparse", "matern_gp"], n_jobs=1, random_state=0)
    model.fit(X[:600], y[:600]).save(tmp_path / "model.tnf")
    model = load(tmp_path / "model.tnf", backend.name)
    assert (model.leaderboard_.weight > 0).sum() > 1
    assert abs(model.predict(X[-30:]) - f[-30:]).mean() < 0.5  # the trend has added 5 by then
    both, apart = X[594:624], (X[594:600], X[600:612], X[612:624])
    for method in model.predict, model.predict_interval, model.mean_function():
        assert_allclose(method(both), np.concatenate([method(each) for each in apart]), 1e-3)


def test_a_classifier_answers_earlier_and_later_dates_in_one_call():
    X, f = days(110)
    y = np.digitize(f - np.arange(330) / 30, [-0.5, 0.5])
    model = AutoTensorClassifier(0.3, candidates=["sparse", "matern_gp"], random_state=0)
    chances = model.fit(X[:300], y[:300]).predict_proba(X[290:])
    assert_allclose(chances, np.r_[model.predict_proba(X[290:300]), model.predict_proba(X[300:])])
    assert np.mean(chances.argmax(1) == y[290:]) > 0.8


def test_the_pool_does_not_jump_where_it_hands_over():
    X, y = days(100)
    model = AutoTensorRegressor(0.3, candidates=["sparse", "matern_gp"], random_state=0)
    model.fit(X.assign(day=np.arange(300.0)), y)

    def largest_step(count):
        new = X.iloc[[0] * count].assign(day=np.linspace(295, 325, count))
        return abs(np.diff(model.predict(new))).max()

    assert largest_step(1000) < largest_step(100) / 5


def test_a_pool_predicts_in_float32_on_torch():
    pytest.importorskip("torch")
    X, y = table(100, 0)
    model = AutoTensorRegressor(0.1, 2, candidates=["matern_gp"], random_state=0).fit(X, y)
    expected = model.predict_interval(X)
    assert_allclose(model.to("torch", dtype="float32").predict_interval(X), expected, atol=1e-4)


@pytest.mark.parametrize("splitter", [None, 3, KFold(8, shuffle=True, random_state=0)])
def test_copies_are_never_parted_so_intervals_hold_on_new_rows(splitter):
    (X, y), (X_new, y_new) = table(150, 0), table(1000, 1)
    model = AutoTensorRegressor(0.4, splitter, keep_rows=True, n_jobs=1, random_state=0)
    model.fit(pd.concat([X] * 4), np.tile(y, 4))
    # The mean square of 150 normal errors has a relative deviation of 0.115.
    assert model.leaderboard_.error.min() > 0.15**2 * (1 - 2 * 0.115)
    low, high = model.predict_interval(X_new).T
    assert np.mean((low < y_new) & (y_new < high)) >= 0.905


def test_a_table_of_frequencies_has_its_counts_parted():
    cells = pd.DataFrame({"a": list("xxyyzz"), "y": [0, 1] * 3, "count": [90, 10, 50, 50, 20, 80]})
    model = AutoTensorClassifier(0.5, random_state=0).fit(cells[["a"]], cells.y, cells["count"])
    assert_allclose(model.predict_proba(cells[["a"]][::2])[:, 1], [0.1, 0.5, 0.8], atol=0.06)


def test_only_auto_keeps_rows_from_the_command_line(tmp_path):
    X, y = table(60, 0)
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    fit = ["fit", str(tmp_path / "t.csv"), "--target", "y", "--out", str(tmp_path / "m.tnf")]
    assert "goes with --model auto" in CliRunner().invoke(main, [*fit, "--keep-rows"]).output
    CliRunner().invoke(main, [*fit, "--keep-rows", "--model", "auto", "--set", "budget=0.05"])
    assert load(tmp_path / "m.tnf").keep_rows
