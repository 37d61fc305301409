"""One table gives one result, whichever library or file holds it."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

from tnframe import SparseTensorClassifier, SparseTensorRegressor, inspection, load, metrics, plots
from tnframe.cli import main
from tnframe.tables import Schema

pl = pytest.importorskip("polars")
GRADES = ["poor", "fair", "rare", "good", "fine", "best"]
SMALL = {"terms": 12, "sweeps": 40, "chains": 1, "n_jobs": 1, "random_state": 0}


def typed(count=120):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.permutation(count), "D"),
            "grade": pd.Categorical.from_codes(rng.choice([0, 1, 3, 4, 5], count), GRADES, True),
            "price": rng.integers(100, 999, count) / 100,
            "site": rng.choice(["north", "south"], count),
        }
    )
    y = X.day.dt.day_of_year / 40 + X.grade.cat.codes + X.price / 3 + rng.normal(0, 0.2, count)
    return X, y.round(3).rename("y")


def as_polars(X):
    return pl.from_pandas(X.astype({"grade": str})).cast({"grade": pl.Enum(GRADES)})


def with_text(form):
    return lambda X: X.assign(day=X.day.dt.strftime(form))


def with_objects(X):
    return X.assign(day=X.day.dt.date, price=[Decimal(f"{each:.2f}") for each in X.price])


WAYS = {
    "polars": as_polars,
    "arrow": lambda X: pa.Table.from_pandas(X).replace_schema_metadata(),
    "arrow types": lambda X: pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype),
    "objects": with_objects,
    **{form: with_text(form) for form in ("%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y")},
    "capitals": lambda X: X.assign(day=X.day.dt.strftime("%d-%b-%Y").str.upper()),
}


def answers(model, X, y):
    if is_classifier(model):
        return model.fit(X, y > y.median()).predict_proba(X)
    return model.fit(X, y).predict(X)


def test_every_library_gives_the_same_fit(estimator):
    X, y = typed()
    expected = answers(estimator(), X, y)
    for way in ("polars", "arrow", "%d.%m.%Y"):
        assert_array_equal(answers(estimator(), WAYS[way](X), y), expected, err_msg=way)


@pytest.mark.parametrize("way", WAYS)
def test_every_form_gives_the_same_numbers(way):
    X, y = typed()
    plain, other = (SparseTensorRegressor(**SMALL).fit(each, y) for each in (X, WAYS[way](X)))
    assert_array_equal(other.predict(WAYS[way](X)), plain.predict(X))
    assert_array_equal(other.predict(X), plain.predict(X))


@pytest.mark.parametrize("way", ["objects", "%d %b %Y"])
def test_so_does_a_dask_frame(way):
    dd, distributed = pytest.importorskip("dask.dataframe"), pytest.importorskip("distributed")
    X, y = typed()
    local = {"host": "127.0.0.1", "protocol": "tcp://", "worker_dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = distributed.LocalCluster(None, 1, 1, True, dashboard_address=None, **local)
    with cluster, distributed.Client(cluster):
        frame = dd.from_pandas(WAYS[way](X), 3)
        found = SparseTensorRegressor(**SMALL).fit(frame, y).predict(frame).compute()
    assert_allclose(found, SparseTensorRegressor(**SMALL).fit(X, y).predict(X))


def command(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def fit_file(path, *flags, code=0):
    out, quick = path.with_suffix(".tnf"), [f"--set={k}={v}" for k, v in SMALL.items()]
    result = command(
        "fit", path, "--target=y", "--out", out, "--test-share=0", *quick, *flags, code=code
    )
    return result if code else load(out)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%d %B %Y", None])
def test_so_does_a_file(form, tmp_path):
    (X, y), path = typed(), tmp_path / ("table.csv" if form else "table.parquet")
    if form:
        X = X.drop(columns="grade")
        with_text(form)(X).assign(y=y).to_csv(path, index=False)
    else:
        X.assign(y=y).to_parquet(path)
    assert_allclose(fit_file(path).predict(X), SparseTensorRegressor(**SMALL).fit(X, y).predict(X))


def test_later_dates_are_read_in_the_order_that_training_showed(tmp_path):
    X, y = typed()
    text, later = with_text("%d/%m/%Y")(X), X[:1].assign(day=pd.Timestamp("2024-02-01"))
    model = SparseTensorRegressor(**SMALL).fit(text, y)
    assert model.predict(with_text("%d/%m/%Y")(later)) == model.predict(later)
    text.assign(y=y).to_csv(tmp_path / "table.csv", index=False)
    with_text("%d/%m/%Y")(later).to_csv(tmp_path / "later.csv", index=False)
    expected = fit_file(tmp_path / "table.csv").predict(later)
    printed = command("predict", tmp_path / "table.tnf", tmp_path / "later.csv").stdout
    assert_allclose(float(printed.splitlines()[1].split(",")[4]), expected, rtol=1e-5)
    swapped = pd.concat([later] * 2).assign(day=["11/02/2024", "02/25/2024"])
    with pytest.raises(ValueError, match="now holds '02/25/2024'"):
        model.predict(swapped)
    swapped.to_csv(tmp_path / "later.csv", index=False)
    result = command("predict", tmp_path / "table.tnf", tmp_path / "later.csv", code=2)
    assert "'02/25/2024' is not a time" in result.stderr


def test_dates_whose_day_and_month_could_swap_are_asked_about(tmp_path):
    X = pd.DataFrame({"day": [f"01/{month:02}/2024" for month in range(1, 13)], "y": range(12)})
    with pytest.raises(ValueError, match="'day' holds dates in which day and month could swap"):
        Schema.of(X)
    X.to_csv(tmp_path / "table.csv", index=False)
    assert "--date-format '%d/%m/%Y' or" in fit_file(tmp_path / "table.csv", code=2).stderr


@pytest.mark.parametrize(
    "text", [["2011-12", "2012-13"], ["1.2.3", "1.2.4"], ["2024", "2025"], ["A 2024", "B 2024"]]
)
@pytest.mark.filterwarnings("ignore:Column 'c' holds amounts or dates")
def test_other_text_stays_categories(text):
    assert Schema.of(pd.DataFrame({"c": text})).kinds == ("category",)


def test_an_ordered_category_is_learnt_as_its_codes_and_shown_by_its_labels(regressor):
    X, y = typed()
    coded, every = X.assign(grade=X.grade.cat.codes), pd.concat([X[:1]] * 6)
    model = regressor().fit(X, y)
    expected = regressor().fit(coded, y).predict(every.assign(grade=range(6)))
    assert_allclose(model.predict(every.assign(grade=GRADES)), expected)
    assert list(inspection.column_effect(model, "grade").values) == GRADES[:2] + GRADES[3:]


def test_an_ordered_category_can_be_monotone():
    X, y = typed()
    model = SparseTensorRegressor(**SMALL, monotone={"grade": 1}).fit(X, y)
    assert_allclose(
        np.diff(model.predict(pd.concat([X[:1]] * 6).assign(grade=GRADES))), 1, atol=0.4
    )


@pytest.mark.parametrize(
    "way", ["pandas", "frame", "polars", "arrow", "arrow type", "file", "large"]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_a_targets_order_is_kept(way, tmp_path, monkeypatch):
    X = pd.DataFrame({"x": np.linspace(0, 1, 200)})
    y = pd.cut(X.x, [-1, 0.5, 2], labels=["low", "high"]).rename("y")
    if way in ("file", "large"):
        monkeypatch.setattr(
            "tnframe.tables.files.parquet.PIECE_ROWS", 64 if way == "large" else 999
        )
        X.assign(y=y).to_parquet(tmp_path / "table.parquet")
        model = fit_file(tmp_path / "table.parquet", "--monotone", "x=1")
    else:
        forms = {"pandas": y, "frame": y.to_frame(), "arrow": pa.array(y)}
        forms["polars"] = pl.Series(list(y), dtype=pl.Enum(["low", "high"]))
        forms["arrow type"] = pd.Series(pd.arrays.ArrowExtensionArray(pa.array(y)))
        model = SparseTensorClassifier(**SMALL, monotone={"x": 1}).fit(X, forms[way])
    assert list(model.predict(X.iloc[[0, -1]])) == ["low", "high"]


@pytest.mark.parametrize("name", ["y", "sample_weight", "groups"])
def test_rows_that_were_sorted_apart_are_refused(estimator, name):
    X, y = typed()
    X, y = X.sort_values("day"), (y > y.median()).astype(int)
    given = {"y": y[X.index]} | {name: y + 1}
    with pytest.raises(ValueError, match=f"indexes of .* and {name} hold the same labels"):
        estimator().fit(X, **given)


def test_so_are_they_in_a_prediction_or_a_score():
    X, y = typed()
    model = SparseTensorRegressor(**SMALL).fit(X, y.round(), exposure=X.price)
    calls = (
        lambda rows: model.predict(rows, exposure=X.price),
        lambda rows: model.score(rows, y, exposure=1.0),
        lambda rows: metrics.get_scorer("neg_nll")(model, rows, y, exposure=1.0),
        lambda rows: plots.CalibrationDisplay.from_estimator(model, rows, y),
    )
    for call in calls:
        with pytest.raises(ValueError, match="same labels in another order"):
            call(X.sort_values("day"))


def test_a_sliced_parquet_file_gets_no_invented_index(tmp_path):
    whole = pd.DataFrame(
        {"x": np.arange(70.0), "y": np.arange(70.0)}, pd.RangeIndex(1950, 2020, name="year")
    )
    pq.write_table(pa.Table.from_pandas(whole).slice(40), tmp_path / "table.parquet")
    assert list(fit_file(tmp_path / "table.parquet").feature_names_in_) == ["x"]


def test_a_formula_without_a_result_is_named(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [("x", "y", "z"), (1, 2.5, 0), ("=A2+1", 3.5, 1)]:
        book.active.append(row)
    book.save(tmp_path / "table.xlsx")
    assert "cell A3 has a formula" in fit_file(tmp_path / "table.xlsx", code=2).stderr
    assert fit_file(tmp_path / "table.xlsx", "--ignore", "x").n_features_in_ == 1


@pytest.mark.parametrize("word", ["today", "now", "soon"])
def test_a_word_is_no_date(word, tmp_path):
    X, y = typed()
    X = with_text("%d/%m/%Y")(X).assign(y=y)
    X.assign(day=X.day.mask(X.index == 5, word)).to_csv(tmp_path / "table.csv", index=False)
    message = fit_file(tmp_path / "table.csv", "--date-format", "%d/%m/%Y", code=2).stderr
    assert f"line 7, column 'day': '{word}' is not a time" in message


def test_a_long_cell_is_read(tmp_path):
    X, y = typed()
    X.assign(y=y, notes=["a" * 200_000, *"b" * 119]).to_csv(tmp_path / "table.csv", index=False)
    assert fit_file(tmp_path / "table.csv", "--ignore", "notes").score(X, y) > 0.9


def test_a_large_file_keeps_all_of_a_long_category(tmp_path, monkeypatch):
    monkeypatch.setattr("tnframe.tables.files.parquet.PIECE_ROWS", 6000)
    shops = np.arange(5000).repeat(4)
    pd.DataFrame({"shop": [f"s{n}" for n in shops], "y": shops % 17}).to_parquet(
        tmp_path / "t.parquet"
    )
    assert len(fit_file(tmp_path / "t.parquet", "--categorical=shop").fit_.schema.levels[0]) == 5000


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ("", "Sparse"),
        ("--features bspline --uncertainty conformal --likelihood gaussian", "Sparse"),
        ("--solver als", ""),
        ("--decomposition cp(2)", ""),
        ("--uncertainty laplace", ""),
        ("--uncertainty conformal(base=laplace)", ""),
    ],
)
def test_the_command_line_takes_the_sparse_model_unless_a_flag_needs_a_network(
    flags, kind, tmp_path
):
    X, y = typed(40)
    X[["price"]].assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    out = tmp_path / "t.tnf"
    command("fit", tmp_path / "t.csv", "--target=y", "--out", out, "--test-share=0", *flags.split())
    assert type(load(out)).__name__ == f"{kind}TensorRegressor"


def test_a_few_small_counts_get_their_expected_value(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=400)
    table = pd.DataFrame({"x": x, "y": rng.poisson(2 * x).clip(max=5)})
    table.to_csv(tmp_path / "t.csv", index=False)
    fit_file(tmp_path / "t.csv")
    (tmp_path / "out.csv").write_text(
        command("predict", tmp_path / "t.tnf", tmp_path / "t.csv").stdout
    )
    assert abs(pd.read_csv(tmp_path / "out.csv").expected - 2 * x).mean() < 0.15


@pytest.mark.parametrize("label", ["bad", "good"])
def test_a_waterfall_explains_the_class_that_is_named(label, tmp_path):
    X, y = typed()
    X.assign(y=np.where(y > y.median(), "good", "bad")).to_csv(tmp_path / "t.csv", index=False)
    fit_file(tmp_path / "t.csv")
    files = tmp_path / "t.tnf", tmp_path / "t.csv", "--out", tmp_path / "t.svg"
    command("plot", *files, "--kind=waterfall", "--output", label)
    picture = (tmp_path / "t.svg").read_text()
    assert [each for each in ("bad", "good") if f"class {each}" in picture] == [label]
