import datetime
import decimal

import numpy as np
import pandas as pd
import pytest

from tnframe import TensorClassifier, TensorRegressor
from tnframe.features import Categorical, Cosine, Power
from tnframe.solvers import ALS, Gibbs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def table(seed=0, rows=300):
    rng = np.random.default_rng(seed)
    days = rng.integers(0, 365, rows)
    X = pd.DataFrame(
        {
            "load": rng.uniform(size=rows),
            "site": rng.choice(["north", "south", "west"], rows),
            "cured": rng.uniform(size=rows) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    y = 2 * X.load + X.site.map({"north": 0, "south": 2, "west": 1}) + X.cured + days / 365
    return X, y + 0.1 * rng.normal(size=rows)


def als(**settings):
    return TensorRegressor(solver=ALS(sweeps=10), random_state=0, n_jobs=1, **settings)


@pytest.fixture(scope="module", params=[Gibbs(sweeps=40, chains=1), ALS()], ids=["gibbs", "als"])
def fitted(request):
    return TensorRegressor(solver=request.param, random_state=0, n_jobs=1).fit(*table())


def test_text_booleans_and_times_are_learnt(fitted):
    assert [type(each) for each in fitted.encoder_.maps] == [
        Cosine,
        Categorical,
        Categorical,
        Cosine,
    ]
    assert fitted.feature_names_in_.tolist() == ["load", "site", "cured", "day"]
    assert fitted.score(*table(seed=1)) > 0.98


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X[["day", "cured", "load", "site"]],
        lambda X: X.set_axis(range(len(X), 0, -1)),
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.astype(object),
        lambda X: X.assign(site=pd.Categorical(X.site, ["west", "east", "south", "north"])),
        lambda X: X.assign(cured=X.cured.astype(float)),
        lambda X: X.assign(load=X.load.map(decimal.Decimal)),
        lambda X: X.assign(day=X.day.astype("datetime64[s]")),
        lambda X: X.assign(day=X.day.dt.date),
        lambda X: X.assign(day=X.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    ],
)
def test_another_spelling_of_a_frame_gives_the_same_answer(fitted, change):
    X = table(seed=1)[0]
    X.loc[0, "load"], X.loc[1, "site"], X.loc[2, "day"] = np.nan, None, pd.NaT
    changed = change(X)
    untouched = changed.copy()
    np.testing.assert_allclose(fitted.predict_interval(changed), fitted.predict_interval(X))
    pd.testing.assert_frame_equal(changed, untouched)


@pytest.mark.parametrize("estimator", [TensorRegressor, TensorClassifier])
def test_polars_equals_pandas(estimator):
    pl = pytest.importorskip("polars")
    X, y = table()
    X = X.assign(
        wait=X.day - X.day.min(), grade=pd.Categorical(X.site), cured=X.cured.astype("boolean")
    )
    X.iloc[range(0, 60, 7)] = None
    y, frame = y.round(), pl.from_pandas(X)
    frame = frame.with_columns(pl.col("day").cast(pl.Date))
    model = estimator(solver=ALS(sweeps=3), random_state=0, n_jobs=1)
    expected = model.fit(X, y).predict(X)
    np.testing.assert_allclose(model.predict(frame.select(reversed(frame.columns))), expected)
    np.testing.assert_allclose(model.fit(frame, pl.from_pandas(y)).predict(frame), expected)


@pytest.mark.parametrize("names", [[0, 1], [7, "b"], [("a", 1), ("a", 2)]])
def test_names_that_are_not_text_are_matched_too(names):
    X = pd.DataFrame(np.random.default_rng(0).uniform(size=(100, 2)), columns=names)
    model = als().fit(X, X.iloc[:, 0])
    np.testing.assert_array_equal(model.predict(X.iloc[:, ::-1]), model.predict(X))


def test_an_array_after_a_frame_is_taken_by_position_with_a_warning():
    X, y = table()
    model = als().fit(X[["load"]], y)
    with pytest.warns(UserWarning, match="taken by position"):
        np.testing.assert_array_equal(model.predict(X[["load"]].values), model.predict(X[["load"]]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="site"), "now missing:\n- site"),
        (lambda X: X.rename(columns={"load": "Load"}), "unseen at fit time:\n- Load"),
        (lambda X: X.rename(columns={"load": "site"}), r"names repeat: \['site'\]"),
        (lambda X: X.assign(load=X.load.astype(str)), "'load' held numbers.*string"),
        (lambda X: X.assign(day=X.day - X.day[0]), "'day' held times.*timedelta"),
        (lambda X: X.assign(load=np.inf), "'load' contains infinity"),
        (lambda X: X.iloc[:0], "0 rows"),
        (lambda X: np.zeros((2, 4)), "needs a data frame"),
    ],
)
def test_a_frame_that_does_not_match_gets_a_clear_error(fitted, change, message):
    with pytest.raises(ValueError, match=message):
        fitted.predict(change(table()[0]))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1.5, "n/a"] * 600, "'odd' holds mixed values"),
        ([datetime.time(9)] * 1200, "'odd' holds time values"),
        ([f"id{i}" for i in range(1200)], "'odd' has 1,200 categories, and the limit is 1,000"),
    ],
)
def test_a_column_that_cannot_be_modelled_is_named(values, message):
    X, y = table(rows=1200)
    with pytest.raises(ValueError, match=message):
        als().fit(X.assign(odd=values), y)


def test_numbers_stored_as_text_warn():
    X, y = table()
    with pytest.warns(UserWarning, match="'load' holds numbers as text"):
        als().fit(X.assign(load=X.load.round(2).astype(str)), y)


@pytest.mark.parametrize(
    ("column", "value"),
    [("site", "east"), ("site", None), ("load", np.nan), ("cured", None), ("day", pd.NaT)],
)
def test_an_unseen_category_or_a_first_gap_widens_the_interval(fitted, column, value):
    X, y = table(seed=1)
    usual, (low, high) = (
        fitted.predict_interval(X),
        fitted.predict_interval(X.assign(**{column: value})).T,
    )
    assert (high - low > np.diff(usual)[:, 0]).mean() > 0.99
    assert y.between(low, high).mean() > 0.9


def test_a_second_category_widens_the_interval_of_a_column_that_had_one():
    X, y = table()
    model = als().fit(X.assign(plant="old"), y)
    old, new = (model.predict(X.assign(plant=name), return_std=True) for name in ("old", "new"))
    np.testing.assert_allclose(new[0], old[0])
    assert (new[1] > 5 * old[1]).all()


@pytest.mark.parametrize("column", ["load", "site", "day"])
def test_gaps_in_training_are_modelled(column):
    def with_gaps(X, y):
        gaps = np.arange(len(X)) % 4 == 0
        return X.assign(**{column: X[column].mask(gaps)}), y + 10 * gaps

    assert als().fit(*with_gaps(*table())).score(*with_gaps(*table(seed=1))) > 0.95


def test_a_column_that_was_empty_is_never_read():
    X, y = table()
    model = als().fit(X.assign(note=None), y)
    expected = model.predict_interval(X.assign(note=None))
    np.testing.assert_array_equal(model.predict_interval(X.assign(note="checked")), expected)
    model.fit(np.c_[X.load, np.full(len(y), np.nan)], y)
    np.testing.assert_array_equal(*model.predict([[0.5, np.nan], [0.5, 9]]))


def test_features_by_name_and_integer_codes():
    X, y = table()
    X = X.assign(site=X.site.map({"north": 10, "south": 11, "west": 12}))
    model = als(features={"site": "categorical", "load": Power(size=2)}).fit(X, y)
    assert [type(each) for each in model.encoder_.maps] == [Power, Categorical, Categorical, Cosine]
    seen, between = (model.predict(X.assign(site=code), True)[1] for code in (11, 11.5))
    assert (between > 3 * seen).all()


def test_the_rarest_categories_share_an_indicator():
    site = np.repeat(list("abcde"), [50, 40, 30, 10, 5])
    X = pd.DataFrame({"site": site})
    y = X.site.map(dict(zip("abcde", [0, 1, 2, 3, 6], strict=True)))
    model = als(features={"site": Categorical(size=4)}).fit(X, y)
    predicted = model.predict(pd.DataFrame({"site": list("abcdez")}))
    np.testing.assert_allclose(predicted, [0, 1, 2, 4, 4, y.mean()], atol=0.05)
