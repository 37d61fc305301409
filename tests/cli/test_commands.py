import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from tnframe import TensorClassifier, TensorRegressor, load
from tnframe.features import BSpline, Categorical, Legendre


def figure(result, name):
    return float(re.search(rf"{name}[^:]*: ([-\d.]+)", result.stdout)[1])


def predictions(run, *flags, table="table.csv"):
    return pd.read_csv(io.StringIO(run("predict", "model.tnf", table, *flags).stdout))


def test_fit_reports_a_test_and_saves_a_model_of_all_rows(run, frame):
    command = ["fit", "table.csv", "--target", "y", "--ignore", "id,day", "--out", "model.tnf"]
    result = run(*command, "--solver", "gibbs(sweeps=40, chains=1)")
    assert "40/40" in result.stderr
    assert "30 held-out rows" in result.stdout
    assert figure(result, "RMSE") < 1
    assert figure(result, "Coverage of the 95%") > 80
    model, X = load("model.tnf"), frame.drop(columns=["id", "day", "y"])
    np.testing.assert_allclose(model.predict(X), model.fit(X, frame.y).predict(X), atol=0.05)
    assert model.encoder_.maps[0].low_ == frame.heat.min()
    assert run(*command, "--solver", "als(tol=0)", "--quiet").stderr == ""


def test_predict_prints_the_input_and_then_what_the_model_says(fit, run, frame):
    fit()
    model = load("model.tnf")
    X = frame[model.feature_names_in_]
    lines = run("predict", "model.tnf", "table.csv").stdout.splitlines()
    assert [line.rsplit(",", 4)[0] for line in lines] == Path("table.csv").read_text(
        "utf-8"
    ).splitlines()
    frame.iloc[:, -2::-1].to_csv("new.csv", index=False)
    printed = predictions(run, "--level", "0.8", "--no-noise", table="new.csv")
    assert list(printed.columns[-4:]) == ["prediction", "std", "lower", "upper"]
    expected = np.c_[
        *model.predict(X, True, noise=False), model.predict_interval(X, 0.8, noise=False)
    ]
    np.testing.assert_allclose(printed.iloc[:, -4:], expected)


def test_predict_answers_in_the_tables_own_dialect(fit, run, frame):
    fit()
    frame.to_csv("new.csv", index=False, sep=";", decimal=",")
    text = run("predict", "model.tnf", "new.csv", "--delimiter", ";", "--decimal", ",").stdout
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(text), sep=";", decimal=","), predictions(run)
    )


def test_copied_cells_stay_text_in_a_spreadsheet(fit, run, frame):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1"]
    harmless = ["-2.5", "-1e-3", "007", "a=b", 'say "hi", twice\nover']
    frame = frame.assign(y=np.where(frame.y > 7, "=high", "low"))
    frame.assign(**{"=note": np.resize(formulas + harmless, 150)}).to_csv(
        "table.csv", index=False, quoting=1
    )
    fit("--ignore", "=note")
    text = run("predict", "model.tnf", "table.csv").stdout_bytes.decode()
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header[7:] == [
        "'=note",
        "prediction",
        "probability_=high",
        "probability_low",
        "confident",
    ]
    assert [row[7] for row in rows[:11]] == [f"'{cell}" for cell in formulas] + harmless
    assert {row[8] for row in rows} == {"'=high", "low"}


def test_evaluate_measures_what_predict_prints(fit, run, frame):
    fit()
    printed = predictions(run, "--level", "0.5")
    frame.rename(columns={"y": "truth"}).to_csv("new.csv", index=False)
    result = run("evaluate", "model.tnf", "new.csv", "--target", "truth", "--level", "0.5")
    rmse = np.mean((printed.y - printed.prediction) ** 2) ** 0.5
    assert figure(result, "RMSE") == pytest.approx(rmse, rel=1e-3)
    covered = printed.y.between(printed.lower, printed.upper).mean()
    assert figure(result, "Coverage of the 50%") == pytest.approx(100 * covered, abs=0.05)
    assert "no column 'y'" in run("evaluate", "model.tnf", "new.csv", code=2).stderr


@pytest.mark.parametrize(
    ("target", "flags", "classes"),
    [
        (lambda y: np.where(y > 7, "high", "None"), [], ["None", "high"]),
        (lambda y: y > 7, [], ["False", "True"]),
        (lambda y: np.digitize(y, [5, 9]) * 5.0, [], [0, 5, 10]),
        (lambda y: np.digitize(y, [5, 9]), ["--task", "regression"], None),
        (lambda y: y.round(), [], None),
        (lambda y: (y > 7) + 0.5, [], None),
        (lambda y: (y > 7) + 0.5, ["--task", "classification"], ["0.5", "1.5"]),
    ],
)
def test_the_task_follows_the_target_or_the_flag(fit, run, frame, target, flags, classes):
    frame.assign(y=target(frame.y)).to_csv("table.csv", index=False)
    fit(*flags)
    model = load("model.tnf")
    assert type(model) is (TensorClassifier if classes else TensorRegressor)
    if classes:
        assert model.classes_.tolist() == classes
        text = run("predict", "model.tnf", "table.csv").stdout
        printed = pd.read_csv(io.StringIO(text), keep_default_na=False)
        wrong = 100 * np.mean(printed.y != printed.prediction)
        assert wrong < 20
        assert figure(run("evaluate", "model.tnf", "table.csv"), "Error rate") == round(wrong, 1)


def test_several_targets(fit, run):
    assert figure(fit("--target", "price"), r"RMSE \(price\)") > 100
    assert list(predictions(run).columns[-5:-3]) == ["upper_y", "prediction_price"]
    assert "RMSE (y)" in run("evaluate", "model.tnf", "table.csv").stdout


def test_every_part_and_setting_is_reachable(fit, frame):
    frame.assign(site=frame.site.str.len()).to_csv("table.csv", index=False)
    fit(
        *("--decomposition", "tt", "--set", "decomposition__rank=2", "--features", "legendre(3)"),
        *("--set", "features.heat=bspline(size=6, bounds=(-10, 50))", "--categorical", "site"),
        *("--likelihood", "student_t", "--set", "dtype=float32", "--seed", "7"),
        *("--uncertainty", "conformal(base=laplace(correct_noise=false), splitter=KFold(3))"),
    )
    model = load("model.tnf")
    assert repr(model.network_.decomposition) == "TT(rank=2)"
    assert [type(each) for each in model.encoder_.maps] == [
        BSpline,
        Legendre,
        Legendre,
        *[Categorical] * 2,
    ]
    assert model.encoder_.maps[0].bounds == (-10, 50)
    assert model.uncertainty.base.correct_noise is False
    assert model.uncertainty.splitter.n_splits == 3
    assert (model.likelihood, model.dtype, model.random_state) == ("student_t", "float32", 7)


def test_a_fit_is_continued_from_its_file(fit, frame):
    fit()
    model = load("model.tnf").set_params(warm_start=True)
    X = frame[model.feature_names_in_]
    assert fit("--continue-from", "model.tnf").stdout == ""
    np.testing.assert_allclose(load("model.tnf").predict(X), model.fit(X, frame.y).predict(X))


def test_the_kernel_gp_is_reachable(fit, run):
    pytest.importorskip("gpytorch")
    fit("--estimator", "kernel_gp", "--set", "epochs=1", "--set", "inducing_points=8")
    assert load("model.tnf").inducing_points == 8
    assert figure(run("evaluate", "model.tnf", "table.csv"), "RMSE") < 1


def test_a_model_without_uncertainty_gives_means(fit, run):
    assert "Coverage" not in fit("--uncertainty", "none").stdout
    assert predictions(run).columns[-1] == "prediction"


def test_weights_and_groups(fit, frame):
    wild = np.arange(150) % 3 == 0
    frame = frame.assign(y=frame.y + 50 * wild, count=1 - wild, batch=np.arange(150) // 50)
    frame.to_csv("table.csv", index=False)
    result = fit("--weight", "count", "--groups", "batch")
    assert "50 held-out rows" in result.stdout
    assert figure(result, "RMSE") < 3
    assert load("model.tnf").n_features_in_ == 5


def test_rows_without_a_target_are_only_skipped_on_request(fit, frame):
    frame.assign(y=frame.y.mask(frame.index % 3 == 2)).to_csv("table.csv", index=False)
    assert "line 4, column 'y': the target is missing" in fit(code=2).stderr
    assert "fitted to 80" in fit("--skip-unlabelled").stdout


def test_a_warning_is_one_plain_line(fit):
    stderr = fit("--solver", "als(regularization=1e9, tol=0)", "--quiet").stderr
    assert re.fullmatch(r"Warning: The model learnt nothing.*\n", stderr)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "strength"], "no column 'strength'. Its header reads 'heat', 'id'"),
        (["--ignore", "batch"], "no column 'batch'"),
        (["--ignore", "heat,day,price,site,cured"], "no column left"),
        (["--target", "site"], r"'site': '\w+' is not a number"),
        (["--solver", "sgd"], "Unknown solver 'sgd'.*gibbs"),
        (["--solver", "als(steps=3)"], "'steps'. Its settings are: 'regularization'"),
        (["--solver", "als(sweeps=3"], "Cannot read"),
        (["--solver", "als(sweeps=many)"], "sweeps must be an integer"),
        (["--set", "rank=3"], "Invalid parameter 'rank'"),
        (["--set", "rank"], "NAME=VALUE"),
        (["--set", "uncertainty__core=0"], "first name the part"),
        (["--set", "features.age=power"], "no column 'age'"),
        (["--estimator", "forest"], "Unknown estimator 'forest'.*regressor"),
        (["--out", "absent/model.tnf"], "no folder absent"),
        (["--out", "table.csv"], "would overwrite the table"),
        (["--encoding", "latin-99"], "unknown encoding"),
        (["--delimiter", "semicolon"], "one punctuation mark"),
    ],
)
def test_a_mistake_gets_exit_code_2_and_writes_nothing(fit, flags, message):
    before = Path("table.csv").read_bytes()
    assert re.search(message, fit(*flags, code=2).stderr)
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("table.csv", before)]


def test_mistakes_with_a_model(fit, run, frame):
    assert "not a tnframe model" in run("predict", "table.csv", "table.csv", code=2).stderr
    fit(target="site")
    frame.drop(columns="price").to_csv("new.csv", index=False)
    assert "no column 'price'" in run("predict", "model.tnf", "new.csv", code=2).stderr
    frame.assign(site="East").to_csv("new.csv", index=False)
    assert "'East' is not one of" in run("evaluate", "model.tnf", "new.csv", code=2).stderr
    assert "twice" in run("plot", "model.tnf", "table.csv", "--column", "heat", code=2).stderr
    assert "image file" in run("plot", "model.tnf", "table.csv", "--out", "a.txt", code=2).stderr


@pytest.mark.parametrize(
    ("target", "dropped", "flags", "panels"),
    [
        ("y $a^$", [], [], (2, 2)),
        ("site", [], [], (2, 2)),
        ("y $a^$", ["y $a^$"], ["--kind", "function", "--column", "day"], (1, 1)),
    ],
)
def test_plot_draws_its_panels(fit, run, frame, target, dropped, flags, panels):
    frame = frame.rename(columns={"y": "y $a^$"})
    frame.to_csv("table.csv", index=False)
    fit(target=target)
    frame.drop(columns=dropped).to_csv("new.csv", index=False)
    run("plot", "model.tnf", "new.csv", "--out", "plot.png", *flags)
    picture = imread("plot.png")
    assert picture.shape[:2] == (480 * panels[0], 720 * panels[1])
    coloured = np.ptp(picture[..., :3], axis=2).reshape(panels[0], 480, panels[1], 720) > 0.1
    assert (coloured.mean((1, 3)) > 0.001).all()
