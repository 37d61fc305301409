"""Every part answers as it did in the release: from its saved file, and fitted afresh."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from tnframe import ModelFileError, load

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures"
PARTS = runpy.run_path(FIXTURES / "make_parts.py")
refitted = PARTS["fitted"]
FILES = sorted((FIXTURES / "parts").glob("*.tnf"))
each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


def opened(path, backend="numpy"):
    try:
        return load(path, backend)
    except ModelFileError as error:
        if "Install that plugin" in str(error):
            pytest.skip(str(error))
        raise


def assert_answers_as_saved(model, path, tolerance):
    found = PARTS["answers"](model)
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        # A draw depends on the root of a singular covariance, which rounding alone decides.
        margin = (1e-6 if name == "draw" else tolerance) * np.abs(expected).max()
        np.testing.assert_allclose(found[name], expected, rtol=0, atol=margin, err_msg=name)


@each_file
def test_a_saved_model_answers_as_it_did(path, backend):
    assert_answers_as_saved(opened(path, backend.name), path, 1e-9)


@each_file
def test_the_same_seed_gives_the_same_fit(path):
    assert_answers_as_saved(refitted(clone(opened(path))), path, 1e-9)


@pytest.mark.parametrize("path", FILES[::5], ids=lambda path: path.stem)
def test_a_saved_model_continues_as_a_fresh_one_does_and_saves_again(path, tmp_path):
    saved = opened(path).set_params(warm_start=True)
    fresh = refitted(refitted(clone(saved)))
    refitted(saved).save(tmp_path / "model.tnf")
    found, expected = (PARTS["answers"](each) for each in (load(tmp_path / "model.tnf"), fresh))
    for name in expected.keys() - {"draw"}:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-5, atol=1e-5, err_msg=name)
