import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, TimeSeriesSplit

import tnframe
from tnframe import ModelFileError, TensorClassifier, TensorRegressor, load, registry, storage
from tnframe.decompositions import CP, NO_LOOPS, TT
from tnframe.features import Power
from tnframe.records import RECORDS, record
from tnframe.solvers import ALS, Gibbs
from tnframe.storage.names import ESTIMATORS
from tnframe.uncertainty import Conformal

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = sorted(FIXTURES.glob("*.tnf"))


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.uniform(size=120), "b": rng.uniform(size=120), "c": ["x", "é"] * 60})
    y = np.sin(3 * X.a) + (X.c == "x") + 0.1 * rng.normal(size=120)
    return X.assign(b=X.b.mask(X.b < 0.1)), y


def small(estimator=TensorRegressor, **settings):
    defaults = {"decomposition": CP(2), "solver": ALS(sweeps=2), "random_state": 0, "n_jobs": 1}
    return estimator(**defaults | settings)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tnf"


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (kind, name)
        for kind in ("decomposition", "features", "likelihood", "solver", "uncertainty")
        for name in tnframe.available(kind)
        if name not in ("probit", "softmax", "categorical")
    ],
)
def test_every_part_is_saved_and_loads_on_either_backend(path, kind, name):
    pytest.importorskip("torch")
    (X, y), part = table(), tnframe.available(kind)[name]()
    if "sweeps" in part.get_params():
        part.set_params(sweeps=3)
    y = y if getattr(part, "is_additive", True) else np.round(5 + 3 * y)
    network = TT(2) if NO_LOOPS in part.needs else CP(2)
    model = small(**{"decomposition": network, kind: part}).fit(X, y)
    model.save(path)
    new = X.assign(a=1.5 * X.a, c=["x", "é", "new"] * 40)
    for backend in ("numpy", "torch"):
        loaded = load(path, backend=backend)
        assert loaded.backend == backend
        np.testing.assert_allclose(loaded.predict_interval(new), model.predict_interval(new), 1e-8)


@pytest.mark.parametrize("dtype", ["float64", np.float32])
def test_settings_and_several_outputs_are_kept(path, backend, dtype):
    X, y = table()
    model = small(
        features={"a": Power(4, bounds=(0, 1)), 1: "h1"},
        uncertainty=Conformal(splitter=TimeSeriesSplit(3)),
        random_state=np.random.RandomState(1),
        backend=backend.name,
        dtype=dtype,
    )
    model.fit(X, np.c_[y, -y]).save(str(path))
    loaded = load(path)
    for name in ("features", "solver", "uncertainty", "backend"):
        assert repr(getattr(loaded, name)) == repr(getattr(model, name))
    ends = loaded.predict_interval(X)
    assert ends.dtype == dtype
    np.testing.assert_allclose(ends, model.predict_interval(X), atol=1e3 * np.finfo(dtype).eps)
    np.testing.assert_array_equal(loaded.fit(X, y).predict(X), model.fit(X, y).predict(X))


def test_a_loaded_model_continues_as_the_saved_one_would(path):
    X, y = table()
    model = small(solver=Gibbs(sweeps=3, chains=2), warm_start=True).fit(X, y)
    model.save(path)
    np.testing.assert_allclose(load(path).fit(X, y).predict(X), model.fit(X, y).predict(X), 1e-8)


@pytest.mark.parametrize(
    "classes",
    [
        [False, True],
        [-3, 7, 2**62],
        [1.0, 2.0],
        ["ja", "нет"],
        np.array(["a", "b"], object),
        np.uint8([1, 2]),
    ],
    ids=str,
)
def test_class_labels_keep_their_type(path, classes):
    X, y = table()
    model = small(TensorClassifier).fit(X, np.asarray(classes)[pd.qcut(y, len(classes), False)])
    model.save(path)
    np.testing.assert_array_equal(load(path).predict(X), model.predict(X), strict=True)
    np.testing.assert_allclose(load(path).predict_proba(X), model.predict_proba(X), atol=1e-12)


@pytest.mark.slow
def test_files_from_torch_and_from_a_gpu_load_without_torch(path):
    torch = pytest.importorskip("torch")
    X, y = table()
    model = small(backend="torch", dtype=torch.float64).fit(X[["a"]], y)
    model.set_params(device=torch.device("cuda", 0)).save(path)
    script = """if True:
        import sys

        class NoTorch:
            def find_spec(name, *rest):
                if name == "torch":
                    raise ModuleNotFoundError(name)

        sys.meta_path.insert(0, NoTorch)
        from tnframe import load
        print(load(sys.argv[1]).predict([[0.5]])[0], load(sys.argv[2]).backend)
    """
    command = [sys.executable, "-c", script, path, FIXTURES / "v1_kernel_gp.tnf"]
    mean, backend = subprocess.check_output(command, text=True).split()
    assert float(mean) == pytest.approx(model.predict(pd.DataFrame({"a": [0.5]}))[0])
    assert backend == "numpy"


class Squares(Power):
    pass


class ShapesPlugin:
    @tnframe.hookimpl
    def tnframe_features(self):
        return {"squares": Squares}


def test_a_plugins_part_goes_by_its_name_and_a_missing_plugin_is_named(path, monkeypatch):
    X, y = table()
    model, entries = small(features=Squares(3)).fit(X, y), registry.installed().entries
    with pytest.raises(ModelFileError, match="Squares is not registered"):
        model.save(path)
    with monkeypatch.context() as patch:
        patch.setattr(registry.installed(), "entries", list(entries))
        tnframe.register(ShapesPlugin)
        model.save(path)
        np.testing.assert_allclose(load(path).predict(X), model.predict(X))
    with pytest.raises(ModelFileError, match="features 'squares' from ShapesPlugin"):
        load(path)


def test_a_missing_record_names_its_package(path):
    storage.write(
        record("tally")(dataclass(type("Tally", (), {"__module__": "tn_tally.a"})))(), path
    )
    del RECORDS["tally"]
    with pytest.raises(ModelFileError, match="record 'tally' from tn_tally"):
        load(path)


def test_what_cannot_be_saved_is_named(path):
    class Custom(KFold):
        pass

    class Subclass(TensorRegressor):
        pass

    with pytest.raises(NotFittedError):
        small().save(path)
    with pytest.raises(ModelFileError, match="is a Subclass"):
        small(Subclass).fit(*table()).save(path)
    model = small(uncertainty=Conformal(splitter=Custom(2))).fit(*table())
    X = table()[0]
    with pytest.raises(ModelFileError, match="Conformal's splitter is a Custom"):
        model.save(path)
    assert not path.exists()
    model.set_params(uncertainty__splitter=None).save(path)
    np.testing.assert_allclose(load(path).predict_interval(X, 0.8), model.predict_interval(X, 0.8))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_files_saved_earlier_give_the_predictions_they_gave(file, backend):
    model = load(file, backend=backend.name)
    X = pd.read_csv(FIXTURES / "table.csv", parse_dates=["day"])[model.feature_names_in_]
    method = model.decision_interval if is_classifier(model) else model.predict_interval
    found = model.predict(X) if model.uncertainty is None else method(X, 0.9)
    expected = json.loads(file.with_suffix(".json").read_text())
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


def test_a_functions_state_saved_earlier_gives_the_values_it_gave():
    pytest.importorskip("torch")
    from safetensors.torch import load_file

    from tnframe.functions.module import FunctionModule

    state, module = load_file(FIXTURES / "function.safetensors"), FunctionModule()
    X, expected = state.pop("rows"), state.pop("values")
    module.load_state_dict(state)
    np.testing.assert_allclose(module(X).detach(), expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("kind", "declared"), [("estimator", ESTIMATORS), ("record", RECORDS)])
def test_the_fixtures_hold_every_estimator_and_record(kind, declared):
    trees = "".join(safe_open(file, "numpy").metadata()["tree"] for file in FILES)
    trees += (FIXTURES / "function.safetensors").read_bytes().decode("latin-1").replace(" ", "")
    own = {name for name, cls in declared.items() if re.match(r"tnframe\.(?!cli)", cls.__module__)}
    assert own - set(re.findall(rf'"type":"{kind}","name":"(\w+)"', trees)) == set()
