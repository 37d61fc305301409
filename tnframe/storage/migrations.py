"""From the stored tree of each older format to that of the next. No class is involved."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

Node: TypeAlias = Any
Tensors: TypeAlias = Mapping[str, np.ndarray]


def from_1_to_2(node: Node, tensors: Tensors) -> Node:
    """A fit's `model` and `blend` records, one per output, become one fitted model."""
    if isinstance(node, list):
        return [from_1_to_2(item, tensors) for item in node]
    if not isinstance(node, dict):
        return node
    if (node.get("type"), node.get("name")) != ("record", "fit"):
        return {key: from_1_to_2(item, tensors) for key, item in node.items()}
    fields = dict(node["fields"])
    targets, old = fields["targets"]["fields"], fields.pop("models")["items"]
    classes = targets["classes"] is not None
    models = [(_blend if each["name"] == "blend" else _model)(each, classes) for each in old]
    several = len(models) > 1 or not targets["flat"]
    first = old[0]["fields"]["members"]["items"][0] if old[0]["name"] == "blend" else old[0]
    return _record(
        "fit",
        **fields,
        model=_record("outputs", models=_tuple(models)) if several else models[0],
        backend={
            "type": "backend",
            "dtype": tensors[first["fields"]["slopes"]["tensor"]].dtype.name,
        },
    )


def from_2_to_3(node: Node, tensors: Tensors) -> Node:
    """A model's target scale, and whether it is a point estimate, become wrappers around it."""
    if isinstance(node, list):
        return [from_2_to_3(item, tensors) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: from_2_to_3(item, tensors) for key, item in node.items()}
    name, fields = node.get("type") == "record" and node["name"], node.get("fields", {})
    if name == "transformed_target" and fields["transform"]["name"] == "affine":
        inner = fields["model"]
        while inner["name"] in ("described", "calibrated", "point_estimate"):
            inner = inner["fields"]["model"]
        if inner["name"] == "posterior_model":
            scale = _record("target_scale", scaling=fields["transform"])
            return _record("scaled_target", model=fields["model"], scale=scale)
    if name == "noise":
        fields["coarse"] = True
    if name == "sparse_model":
        scale = fields.pop("scale")["fields"]
        bounded = any(not isinstance(end, dict) for end in scale["bounds"]["items"])
        if scale["scaling"]["fields"] != {"shift": 0.0, "scale": 1.0} or scale["warp"] or bounded:
            node = _record("scaled_target", model=node, scale=_record("target_scale", **scale))
            node = _described(node, noise_variance=fields["shown"]["fields"]["noise_variance"])
    if name in ("posterior_model", "sparse_model") and fields.pop("point_estimate", False):
        return _record("point_estimate", model=node)
    return node


MIGRATIONS: dict[int, Callable[[Node, Tensors], Node]] = {1: from_1_to_2, 2: from_2_to_3}
"""For each older version, the function that gives the next version's tree."""


def _model(node: Node, classes: bool) -> Node:
    own = node["fields"]
    predictor = own["predictor"]["fields"]
    run, from_kernel = predictor["run"], predictor["run"]["name"] == "kernel_run"
    model = _record(
        "posterior_model",
        **{name: own[name] for name in ("encoder", "likelihood", "slopes")},
        **{name: predictor[name] for name in ("posterior", "noises")},
        run=None if from_kernel else run,
        target_type="class" if classes else "number",
        point_estimate=not predictor["has_spread"],
    )
    if from_kernel:
        network, history = run["fields"]["process"]["fields"]["network"], run["fields"]["history"]
        model = _described(model, network=network, history=history)
    if classes:
        return model
    if predictor["calibration"]:
        model = _record("calibrated", model=model, calibration=predictor["calibration"])
    scaling = _record("affine", shift=own["shift"], scale=own["scale"])
    return _record("transformed_target", model=model, transform=scaling)


def _blend(node: Node, classes: bool) -> Node:
    own = node["fields"]
    weights = dict(own["pool"]["fields"], classes=classes)
    weights["variance_factor"] = weights.pop("widening")
    members = _viewed(own["members"], own["views"], classes)
    model = _record("blend", members=members, weights=_record("blend_weights", **weights))
    if own["correction"]:
        correction = own["correction"]["fields"]
        terms = _viewed(correction["models"], correction["views"], classes)
        model = _record("sum", model=model, terms=terms, limit=correction["limit"])
    return _described(model, leaderboard=own["leaderboard"], skill=own["skill"])


def _viewed(models: Node, views: Node, classes: bool) -> Node:
    viewed = []
    for model, view in zip(models["items"], views["items"], strict=True):
        fields = dict(view["fields"])
        fields["fill"] = fields.pop("gaps")
        transform = _record("view", **fields)
        viewed.append(
            _record("transformed_input", model=_model(model, classes), transform=transform)
        )
    return _tuple(viewed)


def _described(model: Node, **details: Node) -> Node:
    return _record("described", model=model, added=_tuple([_record("details", **details)]))


def _record(name: str, /, **fields: Node) -> Node:
    return {"type": "record", "name": name, "source": "tnframe", "fields": fields}


def _tuple(items: list[Node]) -> Node:
    return {"type": "tuple", "items": items}
