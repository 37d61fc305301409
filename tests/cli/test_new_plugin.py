import importlib
import os
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tnframe import register, registry
from tnframe.hookspecs import KINDS
from tnframe.records import RECORDS


@pytest.fixture
def imported(run, monkeypatch):
    """Writes a plugin, and registers the module that its entry point names, for this test only."""
    monkeypatch.setattr(registry.installed(), "entries", list(registry.installed().entries))
    modules, records = set(sys.modules), set(RECORDS)

    def write(kind, name):
        run("new-plugin", kind, name, "--out", "plugin")
        project = tomllib.loads(Path("plugin/pyproject.toml").read_text("utf-8"))["project"]
        (module,) = project["entry-points"]["tnframe"].values()
        assert module == project["name"].replace("-", "_")  # where hatchling looks
        monkeypatch.syspath_prepend(Path("plugin/src").resolve())
        register(importlib.import_module(module))
        (test,) = Path("plugin/tests").iterdir()
        (suite,) = (v for k, v in runpy.run_path(test).items() if k.startswith("Test"))
        return suite

    yield write
    for name in sys.modules.keys() - modules:
        if name.startswith("tnframe_"):
            del sys.modules[name]
    for name in RECORDS.keys() - records:
        if name.startswith("tnframe_"):
            del RECORDS[name]


@pytest.mark.parametrize(
    "kind",
    [pytest.param(kind, marks=[pytest.mark.slow] * (kind == "likelihood")) for kind in KINDS],
)
def test_a_new_part_obeys_its_contract_and_fits_a_mixed_table(imported, run, kind):
    suite = imported(kind, "my-part2")
    assert type(suite.part) is registry.available(kind)["my_part2"]
    assert type(suite.part).__name__ == "MyPart2"
    assert suite.broken_laws(suite.part) == {}
    solver = [] if kind in ("solver", "learner") else ["--solver", "als(sweeps=3)"]
    flags = "--target", "y", "--ignore", "id", "--folds", "2", f"--{kind}", "my_part2", *solver
    assert "failed" not in run("compare", "table.csv", *flags).stdout


def test_the_class_hides_none_that_its_module_imports(imported):
    assert type(imported("solver", "step").part).__name__ == "StepPart"


@pytest.mark.slow
def test_pytest_passes_in_the_new_folder_before_it_is_installed(run):
    run("new-plugin", "features", "bumps")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd="tnframe-bumps", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["solver", "als"], "is taken"),
        (["solver", "auto"], "is taken"),
        (["solver", "../up"], "lower-case words"),
        (["solver", "2nd"], "lower-case words"),
        (["basis", "mine"], "'features'"),
        (["solver", "mine", "--out", "table.csv"], "exists"),
        (["solver", "mine", "--out", "."], "exists"),
        (["solver", "mine", "--out", "no/where"], "no folder"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, arguments, cause):
    before = Path("table.csv").read_bytes()
    assert cause in run("new-plugin", *arguments, code=2).stderr
    assert (os.listdir(), Path("table.csv").read_bytes()) == (["table.csv"], before)
