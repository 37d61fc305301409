"""Every part answers from its saved file as it did in the release that wrote it."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from tnframe import ModelFileError, load

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures"
PARTS = runpy.run_path(FIXTURES / "make_parts.py")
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


@pytest.mark.parametrize("path", FILES[::5], ids=lambda path: path.stem)
def test_a_saved_model_continues_and_saves_again(path, tmp_path):
    model = opened(path).set_params(warm_start=True)
    encoder = model.encoder_
    PARTS["fitted"](model).save(tmp_path / "model.tnf")
    assert model.encoder_ is encoder
    found, expected = (PARTS["answers"](each) for each in (load(tmp_path / "model.tnf"), model))
    for name in expected.keys() - {"draw"}:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-5, atol=1e-5, err_msg=name)
