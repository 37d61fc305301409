"""Between Python values and a JSON tree beside named tensors. docs/model-files.md is the spec."""

import inspect
import math
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from tnframe.backend import Backend, get_backend, is_tensor, to_numpy
from tnframe.part import Part
from tnframe.records import RECORDS
from tnframe.storage import names
from tnframe.storage.names import ESTIMATORS, SPLITTERS, ModelFileError, name_in

_BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


class Flattener:
    """Describes values as nodes, and collects their arrays in `tensors`."""

    def __init__(self) -> None:
        self.tensors: dict[str, np.ndarray] = {}
        # Holding each array keeps its id from being reused.
        self._seen: dict[int, tuple[Any, dict[str, Any]]] = {}

    def node(self, value: Any, place: str) -> Any:
        """The node of a value. `place` names it in an error."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "text": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self.node(item, place) for item in value]
        if isinstance(value, tuple):
            return {"type": "tuple", "items": self.node(list(value), place)}
        if isinstance(value, dict):
            return {"type": "dict", "items": self.node(list(map(list, value.items())), place)}
        if isinstance(value, pd.Interval):  # a class from pandas.cut
            ends = [value.left, value.right, value.closed]
            return {"type": "interval", "items": self.node(ends, place)}
        if isinstance(value, Backend):
            return {"type": "backend", "dtype": value.dtype}
        if isinstance(value, np.ndarray) or is_tensor(value):
            if id(value) not in self._seen:
                self._seen[id(value)] = value, self._array(to_numpy(value), place)
            return self._seen[id(value)][1]
        return self._object(value, place)

    def _array(self, array: np.ndarray, place: str) -> dict[str, Any]:
        if array.dtype.kind == "O":
            items = self.node(array.ravel().tolist(), place)
            return {"type": "objects", "shape": array.shape, "items": items}
        name, array = str(len(self.tensors)), np.asarray(array, array.dtype.newbyteorder("<"), "C")
        if array.dtype.kind in "biuf" and array.itemsize <= 8:
            self.tensors[name] = array
            return {"type": "array", "tensor": name}
        self.tensors[name] = np.frombuffer(array.tobytes(), np.uint8)
        return {"type": "packed", "tensor": name, "dtype": array.dtype.str, "shape": array.shape}

    def _object(self, value: Any, place: str) -> dict[str, Any]:
        head: dict[str, Any]
        if isinstance(value, Part):
            entry = names.entry_of(value)
            head = {"type": "part", "kind": entry.kind, "name": entry.name, "source": entry.source}
            groups = {"parameters": value.get_params(deep=False), "state": value.get_state()}
        elif name := name_in(RECORDS, value):
            head = {"type": "record", "name": name, "source": names.source_of(value)}
            groups = {"fields": {f.name: getattr(value, f.name) for f in fields(value) if f.init}}
        elif name := name_in(ESTIMATORS, value):
            head = {"type": "estimator", "name": name, "source": names.source_of(value)}
            state = {"fit_": value.fit_} if hasattr(value, "fit_") else {}
            groups = {"parameters": _estimator_parameters(value), "state": state}
        elif name := name_in(SPLITTERS, value):
            head = {"type": "splitter", "name": name}
            groups = {"parameters": _splitter_parameters(value)}
        elif isinstance(value, np.random.RandomState):
            head, groups = {"type": "random_state"}, {"state": value.get_state(legacy=False)}
        elif isinstance(value, np.random.Generator):
            head, groups = {"type": "generator"}, {"state": dict(value.bit_generator.state)}
        else:
            raise ModelFileError(
                f"{place} is a {type(value).__name__}, which a model file cannot hold. If it is a "
                "setting that only fitting needs, replace it with set_params and save again."
            )
        owner = type(value).__name__
        return head | {
            group: {key: self.node(item, f"{owner}'s {key}") for key, item in items.items()}
            for group, items in groups.items()
        }


def rebuild(node: Any, tensors: dict[str, np.ndarray]) -> Any:
    """The value that a node describes, with its arrays in NumPy."""

    def members(group: str) -> dict[str, Any]:
        return {key: rebuild(item, tensors) for key, item in node[group].items()}

    if isinstance(node, list):
        return [rebuild(item, tensors) for item in node]
    if not isinstance(node, dict):
        return node
    match node["type"]:
        case "float":
            return float(node["text"])
        case "tuple":
            return tuple(rebuild(node["items"], tensors))
        case "dict":
            return dict(rebuild(node["items"], tensors))
        case "interval":
            return pd.Interval(*rebuild(node["items"], tensors))
        case "array":
            return tensors[node["tensor"]]
        case "packed":
            return tensors[node["tensor"]].view(node["dtype"]).reshape(node["shape"])
        case "objects":
            return np.fromiter(rebuild(node["items"], tensors), object).reshape(node["shape"])
        case "backend":
            return get_backend("numpy", dtype=node["dtype"])
        case "record":
            return names.find(node)(**members("fields"))
        case "part":
            part = names.find(node)(**members("parameters"))
            part.set_state(members("state"))
            return part
        case "estimator":
            estimator = names.find(node)(**members("parameters"))
            for name, value in members("state").items():
                setattr(estimator, name, value)
            return estimator
        case "splitter":
            return SPLITTERS[node["name"]](**members("parameters"))
        case "random_state" | "generator":
            return _random(members("state"), legacy=node["type"] == "random_state")
    raise ValueError(f"unknown type of node {node['type']!r}")


def _estimator_parameters(estimator: Any) -> dict[str, Any]:
    """A dtype or a device may be one of torch's objects, and the file must load without torch."""
    parameters = estimator.get_params(deep=False)
    for key in {"dtype", "device"} & {k for k, value in parameters.items() if value is not None}:
        value = parameters[key]
        parameters[key] = str(getattr(value, "__name__", value)).removeprefix("torch.")
    return parameters


def _splitter_parameters(splitter: Any) -> dict[str, Any]:
    """Splitters have no get_params. The repeated ones keep some arguments in `cvargs`."""
    stored = vars(splitter) | getattr(splitter, "cvargs", {})
    return {key: stored[key] for key in inspect.signature(type(splitter)).parameters}


def _random(state: dict[str, Any], legacy: bool) -> np.random.RandomState | np.random.Generator:
    bits = _BIT_GENERATORS[state["bit_generator"]]()
    if legacy:
        random_state = np.random.RandomState(bits)
        random_state.set_state(state)
        return random_state
    bits.state = state
    return np.random.Generator(bits)
