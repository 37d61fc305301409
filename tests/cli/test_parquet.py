"""A Parquet file of several batches gives what the same table gives at once."""

import io
import re

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tnframe import TensorClassifier, TensorRegressor, load
from tnframe.solvers import ALS
from tnframe.tables.files import parquet

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
INPUTS = ["heat", "day", "price", "site", "cured", "late", "code", "age"]


@pytest.fixture
def typed(frame):
    """Columns whose kind or categories show only in the last rows."""
    number = np.arange(len(frame))
    frame = frame.assign(
        site=frame.site.mask(number > 146, "West").mask(number == 60),
        cured=frame.cured.astype(object).mask(number == 99, None),
        day=frame.day.dt.tz_localize("Europe/Zurich").mask(number == 7),
        late=frame.price.where(number > 110),
        code=pd.Categorical(np.where(number < 130, "1", "2")),
        age=pd.to_timedelta(number % 11, "h"),
        grade=np.where(number > 140, "top", np.where(frame.y > 7, "good", "poor")),
        count=number % 3,
        lot=[f"L{99 - each // 5}" for each in number],
        notes=[[each] for each in number],
    )
    frame.to_parquet("table.parquet", row_group_size=70)
    return frame


@pytest.fixture
def in_batches(monkeypatch):
    return lambda: monkeypatch.setattr("tnframe.tables.files.parquet.PIECE_ROWS", 32)


def fit_parquet(fit, *flags, target="y", used=(), code=0):
    unused = {"y", "grade", "count", "lot", "notes"} - {target, *used}
    return fit(
        "--ignore", ",".join(unused), *flags, table="table.parquet", target=target, code=code
    )


@pytest.mark.parametrize(("kind", "target"), [(TensorRegressor, "y"), (TensorClassifier, "grade")])
def test_the_model_is_that_of_the_frame(fit, typed, in_batches, kind, target):
    in_batches()
    fit_parquet(fit, "--test-share", "0", "--weight", "count", target=target, used=["count"])
    X, model = typed[INPUTS], load("model.tnf")
    expected = kind(solver=ALS(sweeps=4, tol=0), random_state=0).fit(
        X, typed[target], typed["count"]
    )
    assert (model.fit_.schema, model.fit_.targets.names) == (expected.fit_.schema, (target,))
    assert_array_equal(model.history_, expected.history_)
    assert_array_equal(model.predict(X), expected.predict(X))


@pytest.mark.parametrize(
    ("target", "flags"),
    [("y", ["--groups", "lot", "--target", "count"]), ("grade", []), ("count", [])],
)
def test_reports_and_predictions_are_those_of_one_batch(fit, run, typed, in_batches, target, flags):
    typed.loc[32:70, target] = None
    typed.to_parquet("table.parquet")

    def outputs():
        fitted = fit_parquet(fit, "--skip-unlabelled", *flags, target=target, used=flags)
        tested = run("evaluate", "model.tnf", "table.parquet", "--skip-unlabelled")
        predicted = pd.read_csv(io.StringIO(run("predict", "model.tnf", "table.parquet").stdout))
        return fitted.stdout + tested.stdout + tested.stderr, predicted

    reports, predictions = outputs()
    in_batches()
    assert "Test on 111 rows" in reports
    found, predicted = outputs()
    assert found == reports
    pd.testing.assert_frame_equal(predicted, predictions, atol=1e-9)


def test_an_estimator_that_needs_its_rows_in_memory_gets_them(run, frame, in_batches):
    pytest.importorskip("gpytorch")
    frame[["price", "site", "y"]].to_parquet("table.parquet")
    flags = ["--target", "y", "--out", "model.tnf", "--estimator", "kernel_gp", "--no-refit"]
    flags += ["--set", "epochs=0", "--solver", "als(sweeps=2, tol=0)"]
    expected = run("fit", "table.parquet", *flags).stdout
    in_batches()
    assert run("fit", "table.parquet", *flags).stdout == expected


def test_a_fit_continues_on_a_named_index(fit, run, frame, in_batches):
    frame.set_axis(pd.RangeIndex(10, 310, 2, name="hour")).to_parquet("table.parquet")
    fit("--test-share", "0", table="table.parquet")
    flags = ["--target", "y", "--continue-from", "model.tnf", "--out", "more.tnf"]
    run("fit", "table.parquet", *flags)
    expected = load("more.tnf")
    in_batches()
    run("fit", "table.parquet", *flags)
    assert "hour" in expected.feature_names_in_
    assert_allclose(load("more.tnf").history_, expected.history_)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(y=t.y.mask(t.index == 140)), "row 141, column 'y': the target is miss"),
        (lambda t: t.assign(y=t.y.mask(t.index < 40)), "row 1, column 'y': .* Fill it in"),
        (lambda t: t.assign(y=np.r_[t.y[:-1], t.y[:-1].sum()]), "row 150, .* sum of the rows"),
        (lambda t: t.assign(price=[*map(str, t.price[:-1]), "?"]), "row 150, .* not a number"),
        (lambda t: t.assign(price=np.r_[t.price[:-1], np.inf]), "'price' contains infinity"),
        (lambda t: t.assign(y=t.y.mask(t.index == 99, np.inf)), "row 100, .* target is infinite"),
    ],
)
def test_a_mistake_in_any_batch_is_placed(fit, frame, in_batches, spoil, message):
    in_batches()
    spoil(frame).to_parquet("table.parquet")
    assert re.search(message, fit(table="table.parquet", code=2).stderr)


@pytest.mark.parametrize("wrong", [-1.0, np.inf])
def test_a_wrong_weight_is_placed_even_in_a_row_that_is_held_out(fit, frame, wrong):
    frame.assign(count=np.where(frame.index == 99, wrong, 1)).to_parquet("table.parquet")
    flags = "--weight", "count", "--test-share", "0.9"
    assert "row 100, column 'count': a weight" in fit(*flags, table="table.parquet", code=2).stderr


def test_values_that_start_after_the_first_batch_are_seen_to_repeat(run):
    number, first = np.arange(75_000), parquet.PIECE_ROWS
    late = pd.Series(number).where(number >= first)
    site = (late % 26).map(dict(enumerate("abcdefghijklmnopqrstuvwxyz")))
    early = pd.Series(number / 7).where(number < first)
    columns = {"x": np.sin(number), "early": early, "site": site, "y": (late % 2).astype("Int64")}
    pd.DataFrame(columns).to_parquet("table.parquet", row_group_size=20_000)
    assert first < len(parquet.sample("table.parquet")) < 70_000
    flags = ["--target", "y", "--out", "model.tnf", "--skip-unlabelled", "--test-share", "0"]
    flags += ["--solver", "als(sweeps=1)", "--decomposition", "cp(rank=2)"]
    run("fit", "table.parquet", *flags, "--uncertainty", "unscented")
    model = load("model.tnf")
    assert model.classes_.tolist() == [0, 1]
    assert len(model.fit_.schema.levels[2]) == 26


@pytest.mark.parametrize("from_pandas", [False, True])
def test_whole_numbers_beside_a_missing_value_keep_their_digits(
    fit, run, frame, in_batches, from_pandas
):
    def incomplete(numbers):
        return pd.array([*numbers[:40], None, *numbers[41:]], "Int64")

    ids = incomplete(range(2**60, 2**60 + 150))
    whole = {name: incomplete(frame[name].round().tolist()) for name in ("price", "y")}
    cells = pyarrow.Table.from_pandas(pd.DataFrame({"id": ids, **whole}))
    cells = cells if from_pandas else cells.replace_schema_metadata()
    pyarrow.parquet.write_table(cells, "table.parquet")
    flags = "--skip-unlabelled", "--task", "regression"
    expected = fit(*flags, table="table.parquet").stdout
    in_batches()
    assert fit(*flags, table="table.parquet").stdout == expected
    printed = io.StringIO(run("predict", "model.tnf", "table.parquet").stdout)
    assert pd.read_csv(printed, dtype=str).id.dropna().tolist() == list(map(str, ids.dropna()))
