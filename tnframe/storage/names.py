"""The names by which a model file knows classes. Nothing is ever imported by its path."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from sklearn import model_selection

from tnframe.part import Part
from tnframe.records import RECORDS, declare
from tnframe.registry import Entry, installed

T = TypeVar("T")

ESTIMATORS: dict[str, type] = {}
SPLITTERS: dict[str, type] = {
    name: cls
    for name, cls in vars(model_selection).items()
    if hasattr(cls, "get_n_splits") and not inspect.isabstract(cls)
}


class ModelFileError(ValueError):
    """A model cannot be saved, or a file cannot be loaded as one."""


def saved_as(name: str) -> Callable[[type[T]], type[T]]:
    """A class decorator that makes an estimator storable, with its parameters and its `fit_`.

    Model files call the class by this `name`, so it may never change.
    """
    return declare(ESTIMATORS, name)


def name_in(table: dict[str, type], value: object) -> str | None:
    """The name of exactly this value's class: a subclass may behave differently."""
    return next((name for name, cls in table.items() if cls is type(value)), None)


def entry_of(part: Part) -> Entry:
    """The registry's entry for a part's class."""
    for entry in installed().entries:
        if entry.cls is type(part):
            return entry
    raise ModelFileError(
        f"The {part.kind} {type(part).__name__} is not registered, and a model file knows parts by "
        "their registered names. Offer it from a plugin, or call tnframe.register."
    )


def source_of(value: object) -> str:
    """The plugin, or else the package, that a record or an estimator comes from."""
    package = _package(type(value))
    return next((e.source for e in installed().entries if _package(e.cls) == package), package)


def find(node: dict[str, Any]) -> type:
    """The class of a part, record or estimator in a file."""
    # Asking the registry imports the plugins, which may declare records and estimators.
    registry, kind, name = installed(), node.get("kind", node["type"]), node["name"]
    if node["type"] != "part":
        declared = {"record": RECORDS, "estimator": ESTIMATORS}[kind]
        if name in declared:
            return declared[name]
    elif entries := registry.claims(kind).get(name):
        own = [entry.cls for entry in entries if entry.source == node["source"]]
        return own[0] if own else registry.find(kind, name)
    source = node["source"]
    advice = "Upgrade tnframe." if source == "tnframe" else "Install that plugin, or register it."
    if source in registry.failures:
        advice = f"That plugin failed to load. {registry.failures[source]}"
    raise ModelFileError(f"The model needs the {kind} {name!r} from {source}. {advice}")


def _package(cls: type) -> str:
    return cls.__module__.partition(".")[0]
