import io
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tnframe import load

HOSTILE = "<script>alert(1)</script> $a_$ & 部屋"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_explain_prints_shares_that_add_up_to_the_prediction(fit, run, frame):
    fit()
    result, model = run("explain", "model.tnf", "table.csv"), load("model.tnf")
    printed, names = pd.read_csv(io.StringIO(result.stdout)), model.feature_names_in_
    assert list(printed)[: frame.shape[1]] == list(frame)
    total = printed.base + printed[[f"shapley_{name}" for name in names]].sum(axis=1)
    np.testing.assert_allclose([total, printed.function], [model.predict(frame[names])] * 2)
    assert (printed.shapley_std_heat > 0).all()
    assert "exact" in result.stderr


def test_a_class_is_explained_by_its_label(fit, run):
    fit(target="site")
    assert (
        "score of class South"
        in run("explain", "model.tnf", "table.csv", "--output", "South").stderr
    )
    assert "Zürich" in run("explain", "model.tnf", "table.csv", "--output", "East", code=2).stderr
    run(
        "plot",
        "model.tnf",
        "table.csv",
        "--kind",
        "waterfall",
        "--kind",
        "importance",
        "--row",
        "150",
    )
    assert "150 rows" in run("plot", "model.tnf", "table.csv", "--row", "151", code=2).stderr


@pytest.mark.parametrize("target", ["y", "cured"])
def test_the_report_stands_alone_and_text_stays_text(fit, run, frame, target):
    frame = frame[["id", "site", "cured", "y"]].replace({"North": f"={HOSTILE}"})
    frame.rename(columns={"site": HOSTILE}).to_csv("table.csv", index=False)
    fit(target=target)
    run("report", "model.tnf", "--data", "table.csv")
    page = Page("tnframe-report.html")
    assert HOSTILE in page.text
    assert all(title in page.text for title in ("Scores", "Calibration", "Importances", "Effects"))
    assert not {"script", "link", "a"} & {tag for tag, _ in page.tags}
    sources = [own["src"] for _, own in page.tags if "src" in own]
    assert len(sources) >= 6
    assert all(source.startswith("data:image/") for source in sources)


def test_a_report_names_the_line_that_its_likelihood_cannot_hold(fit, run, frame):
    amounts = frame[["id", "heat"]].assign(y=np.exp(frame.y / 10))
    amounts.to_csv("table.csv", index=False)
    fit("--likelihood", "gamma")
    run("report", "model.tnf", "--data", "table.csv")
    assert "Gamma deviance" in Page("tnframe-report.html").text
    amounts.assign(y=amounts.y.where(amounts.index != 3, -1)).to_csv("bad.csv", index=False)
    assert "line 5" in run("report", "model.tnf", "--data", "bad.csv", code=2).stderr


def test_a_report_needs_no_targets_and_overwrites_no_input(fit, run, frame):
    frame[["id", "heat", "y"]].to_csv("table.csv", index=False)
    fit("--uncertainty", "none")
    frame[["heat"]].dropna().to_csv("new.csv", index=False)
    run("report", "model.tnf", "--data", "new.csv", "--out", "page.html")
    assert "has no targets" in Page("page.html").text
    assert (
        "overwrite"
        in run("report", "model.tnf", "--data", "new.csv", "--out", "new.csv", code=2).stderr
    )
