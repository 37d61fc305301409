"""Totals in reports, copies in splits, and facts in comparisons."""

import re

import numpy as np
import pandas as pd
import pytest

from tnframe import load
from tnframe.cli.holdout import groups_of
from tnframe.cli.report.totals import Totals

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def numbers_after(word, text):
    line = re.search(rf"^ *{word} +(.*)$", text, re.MULTILINE)[1]
    return np.array(line.replace(",", "").split(), float)


def test_totals_are_shown_in_all_and_by_tenth(run, fit, frame):
    assert "Totals by tenth" in fit().stdout
    text = run("evaluate", "model.tnf", "table.csv").stdout
    predicted = load("model.tnf").predict(frame.drop(columns=["id", "y"]))
    assert f"actual ({predicted.sum() / frame.y.sum():.1%})" in text
    tenths = np.argsort(predicted).reshape(10, -1)
    for word, values in ("predicted", predicted), ("actual", frame.y.to_numpy()):
        np.testing.assert_allclose(numbers_after(word, text), values[tenths].sum(1), rtol=1e-3)


def test_batches_give_the_tenths_of_the_whole_table():
    rng, totals = np.random.default_rng(0), Totals()
    predicted = np.sort(rng.uniform(size=20_000))
    for batch in np.split(predicted, [3000]):
        totals.add(np.full(len(batch), 2.0), batch, 3 * batch)
    found = numbers_after("actual", [*totals.measures("")][1][1].to_string())
    np.testing.assert_allclose(found, 6 * predicted.reshape(10, -1).sum(1), rtol=0.01)


def test_copies_stay_on_one_side_of_the_test(fit, frame):
    pd.concat([frame] * 3).to_csv("thrice.csv", index=False)
    seen = []
    for weighting in ("auto", "frequency"):
        fit("--set", f"weighting={weighting}", table="thrice.csv")
        seen.append(len(load("model.tnf").fit_.marginals.values[2]))  # distinct prices
    assert seen[0] == 120 < 140 < seen[1]


def test_only_copies_that_are_not_independent_are_groups(frame):
    X, y = frame[["heat", "site"]], frame.y
    groups = groups_of({"X": pd.concat([X, X[:5]]), "y": pd.concat([y, y[:5]])})
    assert (len(set(groups)), *groups[-5:]) == (150, *groups[:5])
    assert groups_of({"X": X, "y": y}) is None
    assert groups_of({"X": frame[["site"]], "y": frame.cured}) is None


@pytest.mark.parametrize("fact", ["exposure", "censored"])
def test_compare_takes_facts(run, fact):
    rng = np.random.default_rng(0)
    x, years = rng.uniform(size=300), rng.uniform(0.1, 20, 300)
    days = rng.lognormal(x, 0.3)
    columns = {
        "exposure": {"y": rng.poisson(5 * years * np.exp(x)), "exposure": years},
        "censored": {"y": days.clip(max=2), "censored": days > 2},
    }
    pd.DataFrame({"x": x, **columns[fact]}).to_csv("facts.csv", index=False)
    flags = "--learner", "sparse(sweeps=30, chains=1)", "--solver", "gibbs(40, 1)", "--folds", "2"
    text = run("compare", "facts.csv", "--target", "y", f"--{fact}", fact, *flags).stdout
    coverages = [float(each) for each in re.findall(r"(\d+\.\d)%", text)]
    assert coverages == pytest.approx([95, 95], abs=400 * (0.95 * 0.05 / 300) ** 0.5)
    assert ("RMSE" in text) == (fact == "exposure")
