"""Parts and settings from text such as ``als(regularization=1e-4)``. Nothing is evaluated."""

import ast
import inspect
from collections.abc import Sequence
from typing import Any

import pandas as pd

from tnframe.cli.messages import Mistake
from tnframe.estimators.base import TensorEstimator
from tnframe.hookspecs import HOOKS
from tnframe.registry import installed
from tnframe.storage.names import SPLITTERS
from tnframe.tables.columns import kind_of
from tnframe.tables.spellings import listing

_CONSTANTS = {"none": None, "true": True, "false": False}


def configure(
    estimator: TensorEstimator, settings: Sequence[tuple[str, str]], X: pd.DataFrame
) -> None:
    """Set parameters in order. ``features.NAME`` is the feature map of the column NAME."""
    by_column = {}
    for key, text in settings:
        if key.startswith("features."):
            by_column[key.removeprefix("features.")] = parse(text, "features")
            continue
        kind, nested, _ = key.partition("__")
        if nested and kind in HOOKS and estimator.get_params().get(kind, "") in (None, "auto"):
            raise Mistake(f"To set {key}, first name the part, as in --{kind} NAME.")
        estimator.set_params(**{key: parse(text, kind)})
    if by_column:
        if "features" not in estimator.get_params():
            raise Mistake(f"{type(estimator).__name__} has no feature maps to set.")
        own = estimator.get_params()
        # A sparse model keeps the bins of its times and of its monotone columns.
        left = {"category", "time"} if "monotone" in own else {"category"}
        names = (name for name in X if kind_of(X[name]) not in left)
        others = {
            name: own["features"] for name in names if name not in (own.get("monotone") or ())
        }
        estimator.set_params(features=others | by_column)


def parse(text: str, kind: str) -> Any:
    """A Python literal, a name, or a call of a part of this kind or of a scikit-learn splitter."""
    try:
        node = ast.parse(text.strip(), mode="eval").body
    except SyntaxError as error:
        if "(" in text:
            raise Mistake(f"Cannot read {text!r}. Write it as name(setting=value, ...).") from error
        return text
    return _value(node, kind)


def _value(node: ast.expr, kind: str) -> Any:
    if isinstance(node, ast.Call):
        return _call(node, kind)
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        text = ast.unparse(node)
        return _CONSTANTS.get(text.lower(), text)


def _call(node: ast.Call, kind: str) -> Any:
    name = ast.unparse(node.func)
    cls = SPLITTERS.get(name) or installed().find(kind, name)
    arguments = [_value(argument, kind) for argument in node.args]
    keywords = {str(each.arg): _value(each.value, kind) for each in node.keywords}
    signature = inspect.signature(cls)
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        known = listing(signature.parameters) or "none"
        raise Mistake(f"{name}: {error}. Its settings are: {known}.") from error
    return cls(*arguments, **keywords)
