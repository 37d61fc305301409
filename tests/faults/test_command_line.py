"""Files in, and text and files out, as they are in real work."""

import datetime
import io
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

from tnframe import TensorRegressor, load, storage
from tnframe.cli import main
from tnframe.tables.files import Dialect, TableFile
from tnframe.tables.files.parsing import read_column

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "load": RNG.uniform(size=60).round(3),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 300, 60), "D"),
        "site": RNG.choice(["Nord", "Süd"], 60),
    }
).assign(y=lambda frame: (3 * frame.load + 0.1 * RNG.normal(size=60)).round(3))
QUICK = "--out", "model.tnf", "--solver", "als(sweeps=2, tol=0)", "--decomposition", "cp(rank=2)"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("table.csv", index=False)


def run(*arguments, code=0, charset="utf-8", **options):
    result = CliRunner(charset).invoke(main, arguments, catch_exceptions=False, **options)
    assert result.exit_code == code, result.output
    return result


def fit(table="table.csv", *flags, target="y", **options):
    return run("fit", table, "--target", target, *QUICK, *flags, **options)


def predict(table="table.csv", *flags, **options):
    text = run("predict", "model.tnf", table, *flags, **options).stdout
    return pd.read_csv(io.StringIO(text))


def column(values, suffix, missing=(), date_format=None, **options):
    """The values, written to a file beside another column and read again."""
    frame, path = pd.DataFrame({"c": values, "other": 1}), Path("column" + suffix)
    if suffix == ".xlsx":
        pytest.importorskip("openpyxl")
    write = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}[suffix]
    write(path, index=False, **options)
    dialect = Dialect(None, ".", "", 0, "utf-8", missing, date_format, None)
    return read_column(TableFile(path, dialect).whole(), "c")


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
@pytest.mark.parametrize(
    ("values", "mark"),
    [
        ([-999.0, 1.5], "-999"),
        ([-999, 1], "-999.0"),
        (["-9.99e2", "1"], "-999"),
        (pd.Categorical(["?", "a"]), "?"),
        (pd.to_datetime(["1950-01-01", "2024-08-17"]), "1950-01-01T00:00"),
    ],
)
def test_a_mark_of_a_missing_value_is_matched_by_value(values, mark, suffix):
    assert column(values, suffix, (mark,)).isna().tolist() == [True, False]


def test_a_mark_is_matched_in_single_precision():
    assert column(np.float32([-999.9, 1]), ".parquet", ("-999.9",)).isna().tolist() == [True, False]


def test_a_far_int96_time_keeps_its_year():
    far = np.array(["9999-12-31"], "M8[us]")
    assert column(far, ".parquet", use_deprecated_int96_timestamps=True).iloc[0].year == 9999
    assert column(["9999-12-31"], ".csv").iloc[0].year == 9999


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_digits_are_dates_under_a_format_that_they_fit(suffix):
    dates = column([20240817, 20241201], suffix, date_format="%Y%m%d")
    assert dates.dt.date.tolist() == [datetime.date(2024, 8, 17), datetime.date(2024, 12, 1)]
    assert column([123411, 202411], suffix, date_format="%Y%m%d").tolist() == [123411, 202411]


def test_digits_that_look_like_dates_are_pointed_out():
    with pytest.warns(UserWarning, match="'c' is taken for numbers.*--date-format"):
        column([20240817, 20241201], ".csv")


@pytest.mark.parametrize("form", ["EUR {}", "R${}", "-CHF {}", "kr. {}", "Aug-{}", "Mon {} Aug"])
def test_amounts_and_dates_do_not_turn_into_categories(form):
    with pytest.raises(ValueError, match=r"line 2, column 'c'.*--date-format.*--categorical"):
        column([form.format(each) for each in (10, 20, 10)], ".csv")


def test_a_files_times_keep_their_zone_or_their_lack_of_one():
    FRAME.assign(day=FRAME.day.dt.tz_localize("Europe/Zurich")).to_csv("zoned.csv", index=False)
    fit("zoned.csv")
    assert len(predict("zoned.csv")) == 60
    assert "'day' had a time zone" in run("predict", "model.tnf", "table.csv", code=2).stderr


@pytest.mark.parametrize(
    ("text", "loads"),
    [
        ('load\n1\n""\n2\n', [1, np.nan, 2]),
        ("load\r\n1\r\n\r\n2\r\n\r\n", [1, np.nan, 2]),
        ('load\n1\n""\n', [1, np.nan]),
        ("load,note\n1,a\n,\n\n2,b\n", [1, np.nan, 2]),
    ],
)
def test_each_row_gets_a_prediction(text, loads):
    fit("table.csv", "--ignore", "day,site")
    expected = load("model.tnf").predict(pd.DataFrame({"load": loads}))
    assert_allclose(predict("-", input=text).prediction, expected)


@pytest.mark.parametrize("uncertainty", ["delta", "conformal"])
def test_predictions_in_batches_are_those_of_python(uncertainty, monkeypatch):
    monkeypatch.setattr("tnframe.tables.files.delimited._BATCH_CELLS", 50)
    fit("table.csv", "--uncertainty", uncertainty, "--test-share", "0")
    model, X = load("model.tnf"), FRAME.drop(columns="y")
    expected = np.c_[*model.predict(X, True), model.predict_interval(X, 0.8)]
    assert_allclose(predict("table.csv", "--level", "0.8").iloc[:, -4:], expected)


def test_predict_makes_one_forecast(monkeypatch):
    fit()
    kind, calls = type(load("model.tnf").fit_.model.continuation().model), []
    for name in ("forecast", "interval", "predict"):
        own = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda *a, own=own: calls.append(own.__name__) or own(*a))
    predict()
    assert calls == ["forecast"]


def test_classes_in_batches_are_those_of_python():
    fit(target="site")
    model, X, printed = load("model.tnf"), FRAME.drop(columns="site"), predict()
    assert_array_equal(printed.prediction, model.predict(X))
    assert_allclose(printed.iloc[:, -3:-1], model.predict_proba(X))
    assert_array_equal(printed.confident, model.is_confident(X))


def test_standard_input_and_other_delimiters_give_the_clean_files_result():
    report, expected = fit().stdout, predict()
    for delimiter in ",;\t":
        text = FRAME.to_csv(index=False, sep=delimiter)
        assert fit("-", input=text).stdout == report
        pd.testing.assert_frame_equal(predict("-", input=text), expected)


def test_points_that_may_group_digits_are_pointed_out():
    with pytest.warns(UserWarning, match="'c', a point.*--thousands"):
        column(["1.234", "950"], ".csv", sep=";")


def test_a_workbook_gives_the_clean_files_result():
    pytest.importorskip("openpyxl")
    report, expected = fit().stdout, predict()
    with pd.ExcelWriter("table.xlsx") as book:
        FRAME.to_excel(book, sheet_name="All", index=False)
        broken = FRAME.head(5).assign(load=[1, "#DIV/0!", 1, 1, 1])
        broken.to_excel(book, sheet_name="Few", index=False, startrow=2)
    assert fit("table.xlsx").stdout == report
    pd.testing.assert_frame_equal(predict("table.xlsx"), expected)
    few = run("predict", "model.tnf", "table.xlsx", "--sheet", "Few")
    assert len(few.stdout.splitlines()) == 6
    assert "missing values, in row 5" in few.stderr
    assert "only 'All', 'Few'" in fit("table.xlsx", "--sheet", "Some", code=2).stderr
    Path("table.xlsx").write_text("load,y")
    assert "cannot be read as Excel" in fit("table.xlsx", code=2).stderr


def test_added_columns_get_names_of_their_own():
    fit()
    FRAME.assign(Std=1, prediction=2, prediction_2=3).to_csv("new.csv", index=False)
    assert list(predict("new.csv").columns[-4:]) == ["prediction_3", "std_2", "lower", "upper"]


def test_too_many_columns_are_refused_from_the_header():
    header = ",".join(f"x{number}" for number in range(2001))
    Path("wide.csv").write_text(f"{header},y\n" + ("1," * 2001 + "1\n") * 100 + '"broken')
    assert "2,001 columns, and the limit is 2,000" in fit("wide.csv", code=2).stderr


def test_output_is_utf8_whatever_the_locale():
    FRAME.rename(columns={"y": "Δp"}).to_csv("table.csv", index=False)
    result = fit("table.csv", "--target", "load", target="Δp", charset="cp1252")
    assert "RMSE (Δp)" in result.stdout_bytes.decode()
    assert "'Δp'" in result.stderr_bytes.decode()
    assert not run("plugins", charset="cp1252").stdout_bytes.decode().isascii()


def test_the_model_is_saved_before_the_report_is_printed(monkeypatch):
    saved = []
    monkeypatch.setattr("click.echo", lambda *_, **__: saved.append(Path("model.tnf").exists()))
    fit("table.csv", "--quiet")
    assert saved == [True]


def test_a_read_only_folder_is_reported_before_the_fit(monkeypatch):
    def refuse(*_, **__):  # permissions do not bind an administrator
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "touch", refuse)
    monkeypatch.setattr(TensorRegressor, "fit", lambda *_, **__: pytest.fail("fitted"))
    assert "Permission denied: 'model.tnf'" in fit(code=2).stderr


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(Path("pipe").read_bytes)
        storage.write([1, 2], "pipe")
    Path("copy.tnf").write_bytes(received.result())
    assert storage.read("copy.tnf") == [1, 2]
    assert stat.S_ISFIFO(Path("pipe").stat().st_mode)


def test_a_header_that_could_not_be_loaded_is_refused_at_saving():
    with pytest.raises(storage.ModelFileError, match="header too large"):
        storage.write("x" * 10**8, "model.tnf")
    assert not Path("model.tnf").exists()
