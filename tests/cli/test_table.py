"""Files as people save them give the same model, or a message with the flag that mends it."""

import gzip
import io
import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tnframe import TensorRegressor, load
from tnframe.solvers import ALS


def csv(frame, **settings):
    return frame.to_csv(**{"index": False} | settings)


def grouped(frame, mark):
    prices = frame.price.map("{:_.2f}".format).str.replace("_", mark)
    return csv(frame.assign(price=prices))


def assert_same_model(frame):
    X = frame.drop(columns=["id", "y"])
    expected = TensorRegressor(solver=ALS(sweeps=4, tol=0), random_state=0).fit(X, frame.y)
    model = load("model.tnf")
    ends = model.predict_interval(X.set_axis(model.feature_names_in_, axis=1))
    np.testing.assert_allclose(ends, expected.predict_interval(X), atol=1e-8)


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(csv, id="clean"),
        pytest.param(lambda f: "\ufeff" + csv(f), id="byte-order mark"),
        pytest.param(lambda f: csv(f, lineterminator="\r\n"), id="CRLF"),
        pytest.param(lambda f: "\n" + csv(f).replace("\n", "\n \n") + ",,,,,,\n", id="blank lines"),
        pytest.param(lambda f: csv(f).replace("\n", ",\n"), id="trailing commas"),
        pytest.param(lambda f: csv(f).replace(",", " , "), id="spaces"),
        pytest.param(lambda f: csv(f, quoting=1, na_rep="NA"), id="quotes and NA"),
        pytest.param(lambda f: csv(f, sep=";"), id="semicolons"),
        pytest.param(lambda f: csv(f, sep=";", quoting=1), id="semicolons and quotes"),
        pytest.param(lambda f: csv(f, sep="\t"), id="tabs"),
        pytest.param(lambda f: csv(f, index=True), id="unnamed index"),
        pytest.param(lambda f: csv(f.rename(columns=str.upper)), id="capital names"),
        pytest.param(lambda f: csv(f).replace("True", "TRUE", 9), id="capital booleans"),
        pytest.param(lambda f: unicodedata.normalize("NFD", csv(f)), id="separate accents"),
        lambda f: csv(f, date_format="%d/%m/%Y"),
        lambda f: csv(f, date_format="%b %d, %Y"),
    ],
)
def test_these_need_no_flag(fit, frame, write):
    Path("table.csv").write_bytes(write(frame).encode())
    fit("--test-share", "0")
    assert_same_model(frame)


@pytest.mark.parametrize(
    ("write", "flags"),
    [
        (lambda f: csv(f, sep="|"), ["--delimiter", "|"]),
        (lambda f: csv(f, decimal=","), ["--decimal", ","]),
        (lambda f: csv(f, sep=";", decimal=","), ["--decimal", ","]),
        (lambda f: "Mixes of 2024\n\n" + csv(f), ["--skip-lines", "1"]),
        (lambda f: "Mixes,,,,,,\n,,,,,,\n" + csv(f), ["--skip-lines", "2"]),
        (lambda f: csv(f).encode("cp1252"), ["--encoding", "cp1252"]),
        (lambda f: csv(f).encode("utf-16"), ["--encoding", "utf-16"]),
        (lambda f: csv(f, na_rep="?"), ["--missing", "?"]),
        (lambda f: csv(f, date_format="%d/%m/%y"), ["--date-format", "%d/%m/%y"]),
        (lambda f: csv(f, date_format="%b %d, %y"), ["--date-format", "%b %d, %y"]),
        (lambda f: grouped(f, ","), ["--thousands", ","]),
        (lambda f: grouped(f, "\u00a0"), ["--thousands", "space"]),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_each_message_names_the_flag_that_mends_it(fit, run, frame, write, flags):
    content = write(frame)
    Path("table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    for given in range(0, len(flags), 2):
        assert flags[given] in fit(*flags[:given], code=2).stderr
    fit("--test-share", "0", *flags)
    assert_same_model(frame)
    assert "150 rows" in run("evaluate", "model.tnf", "table.csv", *flags).stdout


@pytest.mark.parametrize("name", ["table.csv.gz", "table.parquet"])
def test_compressed_and_typed_files(fit, run, frame, name):
    frame.to_parquet(name) if "parquet" in name else frame.to_csv(name, index=False)
    fit("--test-share", "0", table=name)
    assert_same_model(frame)
    own, plain = (
        pd.read_csv(io.StringIO(run("predict", "model.tnf", table).stdout), parse_dates=["day"])
        for table in (name, "table.csv")
    )
    pd.testing.assert_frame_equal(own, plain)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            lambda p: p.astype(object).mask(p.index == 4, "#DIV/0!"),
            "line 6, column 'price': '#DIV/0!'",
        ),
        (lambda p: p.astype(object).mask(p.index > 9, "unknown"), "'unknown' is not a number"),
        (lambda p: p.mask(p.index == 0, np.inf), "'inf' is not a number"),
        (lambda p: "$" + p.astype(str), "no units"),
        (lambda p: "EUR " + p.astype(str), "no units"),
        (lambda p: (p // 3000).astype(int).astype(str) + " kg", "--categorical"),
        (lambda p: "about " + p.astype(int).astype(str), "--ignore 'price'"),
    ],
)
def test_numbers_never_silently_turn_into_categories(fit, frame, cells, message):
    frame.assign(price=cells(frame.price)).to_csv("table.csv", index=False)
    assert message in fit(code=2).stderr


def test_points_are_not_misread_under_a_decimal_comma(fit):
    assert re.search(r"'\d+\.\d+' is not a number", fit("--decimal", ",", code=2).stderr)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("table.csv", lambda text: b"", "no rows"),
        ("table.csv", lambda text: text.splitlines()[0], "no rows"),
        ("table.csv", lambda text: text[:-20], "line 151 has"),
        ("table.csv", lambda text: text.replace(b"B0100", b'"B0100'), "line 102 is not valid CSV"),
        ("table.csv", lambda text: text.replace(b"price", b"heat"), "several columns named 'heat'"),
        ("table.csv", gzip.compress, "must end in .gz"),
        ("table.csv.gz", lambda text: gzip.compress(text)[:-99], "cannot be read as CSV"),
        ("table.parquet", lambda text: text, "cannot be read as Parquet"),
    ],
)
def test_a_broken_file_is_explained(fit, name, spoil, message):
    Path(name).write_bytes(spoil(Path("table.csv").read_bytes()))
    assert message in fit(table=name, code=2).stderr


def test_a_row_of_totals_is_refused(fit, frame):
    Path("table.csv").write_text(csv(frame) + f",Total,,,,,{frame.y.sum():.1f}\n", "utf-8")
    assert "line 152, column 'y': this is the sum" in fit(code=2).stderr


def test_spellings_of_one_category_are_pointed_out(fit, run, frame):
    fit()
    Path("table.csv").write_text(csv(frame).replace("North", "north", 1), "utf-8")
    assert "not seen in training: 'north'" in run("predict", "model.tnf", "table.csv").stderr
    assert "different categories: 'north', 'North'" in fit().stderr
