import re

import pytest
from click.testing import CliRunner

from tnframe.cli import main


def test_the_demo_beats_the_mean_covers_and_saves_a_plot(tmp_path):
    result = CliRunner().invoke(main, ["demo", "--out", str(tmp_path / "demo.png")])
    assert result.exit_code == 0, result.output
    rmse, baseline = re.search(r"RMSE: ([\d.]+) .*: ([\d.]+)", result.stdout).groups()
    assert float(rmse) < 0.9 * float(baseline)
    assert 88 <= float(re.search(r"intervals: ([\d.]+)%", result.stdout)[1]) <= 100
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "cause"), [("no/demo.png", "no folder"), ("demo.txt", "image")])
def test_a_plot_that_cannot_be_saved_is_refused_before_fitting(tmp_path, name, cause):
    result = CliRunner().invoke(main, ["demo", "--out", str(tmp_path / name)])
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not result.stdout
