"""SQL, ONNX and the tables give the predictions of Python."""

import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

from tnframe.export.tables import write_workbook

pytestmark = pytest.mark.filterwarnings("ignore:Column")
TYPES = ["DOUBLE PRECISION", "TEXT", "TIMESTAMP", "BOOLEAN", "DOUBLE PRECISION", "INTERVAL"]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def literal(value, dialect):
    if pd.isna(value):
        return "NULL"
    if isinstance(value, pd.Timedelta):
        return f"{value.total_seconds()}" if dialect == "sqlite" else f"'{value.seconds} seconds'"
    if isinstance(value, str | pd.Timestamp):
        return "'" + str(value).replace("'", "''") + "'"
    return str(value)


def assert_database_agrees(database, dialect, case):
    X, types = case.X.copy(), list(TYPES)
    types[2] += " WITH TIME ZONE" * (X.dtypes.iloc[2].base != X.dtypes.iloc[2])
    X["exposure"], X["the key"] = 1.0 if case.exposure is None else case.exposure, range(len(X))
    each = zip(map(quoted, X), [*types, "DOUBLE PRECISION", "INTEGER"], strict=True)
    table = quoted("my 'rows\"")
    rows = (", ".join(literal(v, dialect) for v in row) for row in X.astype(object).to_numpy())
    database.execute(f"DROP TABLE IF EXISTS {table}")
    database.execute(f"CREATE TABLE {table} ({', '.join(map(' '.join, each))})")
    database.execute(f"INSERT INTO {table} VALUES ({'), ('.join(rows)})")
    query = case.small.to_sql("my 'rows\"", dialect, keep=["the key"])
    found = pd.DataFrame(database.execute(query).fetchall()).set_index(0).sort_index()
    if case.classes:
        assert found.pop(1).tolist() == case.small.predict(case.X).tolist()
    assert_allclose(found.to_numpy(float).squeeze(), case.expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@settings(max_examples=12)
@given(data=st.data())
def test_sql(cases, dialect, data):
    library = sqlite3 if dialect == "sqlite" else pytest.importorskip("duckdb")
    assert_database_agrees(library.connect(":memory:"), dialect, data.draw(cases))


@pytest.fixture(scope="module")
def postgres():
    """A server of its own, on a socket in a temporary folder."""
    psycopg = pytest.importorskip("psycopg")
    found = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not any(found):
        pytest.skip("PostgreSQL is not installed")
    tools, user = Path(next(filter(None, found))).parent, "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(tool, *arguments):
            command = [tools / tool, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "tests", "-E", "UTF8")
        run("pg_ctl", "-w", "-o", f"-k {folder} -c listen_addresses=''", "start")
        with psycopg.connect(host=folder, user="tests", dbname="postgres", autocommit=True) as own:
            yield own
        run("pg_ctl", "-w", "stop")


@pytest.mark.slow
@given(data=st.data())
def test_postgresql(cases, postgres, data):
    assert_database_agrees(postgres, "postgres", data.draw(cases))


@settings(max_examples=1)
@given(data=st.data())
def test_a_missing_column_is_an_error_and_no_text(cases, data):
    database, small = sqlite3.connect(":memory:"), data.draw(cases).small
    database.execute("CREATE TABLE rows (other)")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.execute(small.to_sql("rows"))
    with pytest.raises(ValueError, match="dialect must be"):
        small.to_sql("rows", "oracle")


@settings(max_examples=15)
@given(data=st.data())
def test_onnx(cases, data):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    case = data.draw(cases)
    onnx.checker.check_model(graph := case.small.to_onnx(), full_check=True)
    inputs = case.small.onnx_inputs(case.X, case.exposure)
    found = runtime.InferenceSession(graph.SerializeToString()).run(None, inputs)
    if case.classes:
        assert found.pop(0).tolist() == case.small.predict(case.X).tolist()
    assert_allclose(np.squeeze(found[0] if case.classes else np.transpose(found)), case.expected)


def cells_for(X, title):
    """What a spreadsheet's formula would look up in the table of this title."""
    for name, cells in X.items():
        if cells.dtype.kind == "M":
            cells = cells.dt.tz_localize(None)
            parts = {
                "hour": cells.dt.hour,
                "weekday from Sunday = 0": (cells.dt.dayofweek + 1) % 7,
                "day of the month": cells.dt.day,
                "100 × month + day": 100 * cells.dt.month + cells.dt.day,
            }
            if own := [each for part, each in parts.items() if title == f"{name} ({part})"]:
                return own[0]
        if title == name + " (seconds)" * (cells.dtype.kind == "m"):
            return cells.dt.total_seconds() if cells.dtype.kind == "m" else cells
    raise AssertionError(title)


def looked_up(rows, value):
    """VLOOKUP: exact for a level, and else the last row that starts at or below the value."""
    (_, kind, *_), *bands, missing = rows
    if pd.isna(value) or value == 1e20:
        return missing[2]
    if kind == "level":
        return next((row for row in bands if row[1] == str(value)), bands[-1])[2]
    return [row for row in bands if row[1] <= value][-1][2]


@settings(max_examples=8)
@given(data=st.data())
def test_lookups_in_the_workbook(cases, data):
    openpyxl, case, file = pytest.importorskip("openpyxl"), data.draw(cases), io.BytesIO()
    write_workbook(case.small.to_tables(), file)
    book = openpyxl.load_workbook(file)
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {*"snbd"}
    (_, _, *base), *sheets = (list(sheet.values) for sheet in book)
    scores = []
    for output, start, *_ in base:
        terms, prefix = {}, f"{output}: " * (len(base) > 1)
        for (title, *_), *rows in (own for own in sheets if own[0][0].startswith(prefix)):
            term = title = title.removeprefix(prefix)
            if rows[0][2] == "factor":
                term, _, title = title.partition(": ")
            values = np.array([looked_up(rows, v) for v in cells_for(case.X, title).astype(object)])
            terms[term] = terms.get(term, 1) * (
                np.log(values) if rows[0][2] == "relativity" else values
            )
        scores.append(sum(terms.values()) + (start if case.exposure is None else np.log(start)))
    if case.classes:
        found = special.softmax([0 * scores[0], *scores][-max(len(scores), 2) :], 0).T
    else:
        low, high = np.transpose([row[2:4] for row in base])
        means = np.transpose(scores if case.exposure is None else np.exp(scores)).clip(low, high)
        found = means.squeeze() * (1 if case.exposure is None else case.exposure)
    assert_allclose(found, case.expected, rtol=1e-9, atol=1e-12)
