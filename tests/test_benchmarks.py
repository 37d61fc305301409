"""The benchmarks' harness and downloads, and that the docs show the stored results."""

import gzip
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

pooch = pytest.importorskip("pooch")
FOLDER = Path(__file__).parents[1] / "benchmarks"
VALUES, FOLDS = np.arange(12.0).reshape(4, 3) / 7, np.array([1, 0, 0, 1])


@pytest.fixture
def bench(monkeypatch):
    """The scripts' modules, whose plain names must not outlive the test."""
    monkeypatch.syspath_prepend(FOLDER)
    names = ("studies", "publish", "tables", "mixed_tables", "arena_tables")
    yield SimpleNamespace(**{name: import_module(name) for name in names})
    for name in names:
        del sys.modules[name]


def test_the_docs_show_the_stored_results(bench):
    texts = {page.name: page.read_text("utf-8") for page in bench.publish.pages()}
    assert "<!-- list arena summary" in texts["README.md"]
    assert [name for name, text in texts.items() if bench.publish.filled(text) != text] == []


def test_a_rerun_replaces_its_own_figures(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(bench.publish, "RESULTS", tmp_path)
    for method, error in ("ours", 1), ("peer", 2), ("ours", -3):
        bench.studies.record(tmp_path / "toy.csv", "fits", "sine", method, {"error": error})
    mark = '<!-- grid toy fits Table "{error:.1f}" -->'
    table = "| Table | ours | peer |\n| --- | --- | --- |\n| sine | −3.0 | 2.0 |"
    assert bench.publish.filled(f"{mark}old<!-- end -->") == f"{mark}\n\n{table}\n\n<!-- end -->"
    with pytest.raises(LookupError, match="no method 'other'"):
        bench.publish.render("value", 'toy fits "{error}" method=other')
    with pytest.raises(LookupError, match="typo"):
        bench.publish.render("grid", 'toy fits Table "{typo}"')


def test_several_runs_give_their_median_and_a_ratios_range(bench, tmp_path):
    paths = [tmp_path / f"{number}.csv" for number in range(3)]
    for path, ratio in zip(paths, (15, 9, 10), strict=True):
        bench.studies.record(path, "fits", "", "peer", {"ratio": ratio, "seconds": 2 * ratio})
    bench.studies.record_medians(tmp_path / "all.csv", pd.concat(map(bench.studies.read, paths)))
    found = bench.studies.saved(tmp_path / "all.csv", "fits").iloc[0].to_dict()
    assert found == {"ratio": 10, "least ratio": 9, "most ratio": 15, "seconds": 20}


def test_an_openml_task_is_split_by_its_own_folds(bench, monkeypatch):
    X, y = pd.DataFrame({"x": np.arange(6.0)}), pd.Series(list("ababab"), dtype="category")
    task = SimpleNamespace(
        get_X_and_y=lambda dataset_format: {"dataframe": (X, y)}[dataset_format],
        get_train_test_split_indices=lambda fold, repeat: (None, np.array([fold, 5 - fold])),
    )
    openml = SimpleNamespace(tasks=SimpleNamespace(get_task={363621: task}.get))
    monkeypatch.setitem(sys.modules, "openml", openml)
    split = bench.arena_tables.arena_split("blood", None, 1)
    assert (split.X_test.x.tolist(), split.y_test.tolist()) == ([1, 4], ["b", "a"])
    assert (split.classes, list(split.X), len(split.y)) == (True, ["x"], 4)


@pytest.fixture
def served(bench, tmp_path, monkeypatch):
    """A table named "toy" on a local server, in the layout of the public ones."""
    for name, values in ("data", VALUES), ("mask", np.eye(2)[FOLDS]):
        with gzip.open(tmp_path / f"{name}.csv.gz", "wt") as file:
            np.savetxt(file, values, delimiter=",")
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever).start()
        url, checksum = (
            f"http://127.0.0.1:{server.server_port}",
            bench.tables.checksum(VALUES, FOLDS),
        )
        bench.tables.SOURCES["toy"] = bench.tables.Source(
            f"{url}/data.csv.gz", checksum, f"{url}/mask.csv.gz"
        )
        yield bench.tables
        server.shutdown()


def test_a_table_is_downloaded_once_and_a_folder_gives_the_same(served, tmp_path):
    served.write_table(tmp_path / "folder", "toy")
    (tmp_path / "data.csv.gz").unlink()
    for folder in None, tmp_path / "folder":
        X, y, folds = served.read_table(folder, "toy")
        np.testing.assert_allclose(np.c_[X, y, folds], np.c_[VALUES, FOLDS])


def test_other_numbers_are_refused(served, tmp_path):
    served.write_table(tmp_path, "toy")
    pd.read_csv(tmp_path / "toy.csv.gz").assign(y=0).to_csv(tmp_path / "toy.csv.gz", index=False)
    with pytest.raises(SystemExit, match=r"toy\.csv\.gz has the checksum"):
        served.read_table(tmp_path, "toy")
    served.SOURCES["toy"] = replace(served.SOURCES["toy"], checksum="0")
    with pytest.raises(SystemExit, match="as cached in"):
        served.read_table(None, "toy")
