import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tnframe.cli import main


@pytest.fixture
def frame():
    rng, count = np.random.default_rng(0), 150
    frame = pd.DataFrame(
        {
            "heat": rng.uniform(-5, 40, count).round(2),
            "id": [f"B{number:04d}" for number in range(count)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, count), "D"),
            "price": rng.uniform(500, 9000, count).round(2),
            "site": rng.choice(["North", "South", "Zürich"], count),
            "cured": rng.uniform(size=count) < 0.5,
        }
    )
    y = frame.heat / 5 + frame.price / 2000 + 3 * (frame.site == "North") + frame.cured
    frame.loc[[3, 17], "heat"] = np.nan
    return frame.assign(y=(y + 0.2 * rng.normal(size=count)).round(3))


@pytest.fixture
def run(tmp_path, monkeypatch, frame):
    """Runs a command, in a folder that holds the frame as table.csv, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    frame.to_csv("table.csv", index=False)

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        assert result.stderr.count("Error:") == bool(code)
        return result

    return invoke


@pytest.fixture
def fit(run):
    """Fits quickly, and writes model.tnf. A later flag replaces one of these."""

    def invoke(*flags, table="table.csv", target="y", code=0):
        quick = ["--solver", "als(sweeps=4, tol=0)", "--no-refit", "--ignore", "id"]
        return run(
            "fit", table, "--target", target, "--out", "model.tnf", *quick, *flags, code=code
        )

    return invoke
