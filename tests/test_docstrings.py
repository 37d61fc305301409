"""Every public class and function has a docstring. One that lists parameters lists them all."""

import inspect
import runpy
from importlib import import_module
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

import tnframe
from tnframe.estimators.base import TensorEstimator

NumpyDocString = pytest.importorskip("numpydoc.docscrape").NumpyDocString
pytest.importorskip("torch")

API = runpy.run_path(Path(__file__).parent / "fixtures" / "make_manual.py")


def public_objects():
    """tnframe's own classes and functions, each once."""
    modules = map(import_module, API["MODULES"])
    values = [getattr(module, name) for module in modules for name in API["public_names"](module)]
    own = (
        value
        for value in values
        if (inspect.isclass(value) or inspect.isfunction(value))
        and value.__module__.startswith("tnframe")
    )
    return list(dict.fromkeys(own))


def listed(entries):
    """The names in a section, where one line may hold several."""
    # numpydoc reads a line with no colon as a type in some sections, and as a name in others.
    lines = (entry.name or entry.type for entry in entries)
    return {name.strip(" *") for line in lines for name in line.split(",")}


def faults(value):
    """What a class's or function's own docstring lacks, or has too much of."""
    text = inspect.cleandoc(value.__doc__ or "")
    # A dataclass with no docstring is given its signature as one.
    if not text or text.startswith(f"{value.__name__}("):
        return ["no docstring"]
    doc = NumpyDocString(text)
    taken = {name for name, *_ in API["parameters"](value) or []}
    documented = listed(doc["Parameters"])
    # The reference shows each signature with its types. A setting needs more than that.
    if not documented and not (inspect.isclass(value) and issubclass(value, BaseEstimator)):
        return []
    found = [f"{name} is undocumented" for name in sorted(taken - documented)]
    found += [f"{name} is no parameter" for name in sorted(documented - taken)]
    if inspect.isclass(value) and issubclass(value, TensorEstimator):
        found += [
            f"no {each}" for each in ("Attributes", "References", "Examples") if not doc[each]
        ]
    return found


@pytest.mark.parametrize("value", public_objects(), ids=lambda v: f"{v.__module__}.{v.__name__}")
def test_the_docstring_is_complete(value):
    assert faults(value) == []


def test_what_is_missing_is_found():
    class Bare(tnframe.TensorRegressor):
        """An estimator.

        Parameters
        ----------
        rank, old : int
        """

        def __init__(self, rank, size): ...

    assert faults(lambda: None) == ["no docstring"]
    assert faults(Bare) == [
        "size is undocumented",
        "old is no parameter",
        "no Attributes",
        "no References",
        "no Examples",
    ]
