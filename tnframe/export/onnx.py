"""A lookup model as a graph of standard ONNX operators. Importing this imports onnx."""

import math
from functools import reduce
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from tnframe.export.bands import DAY, FIRST_LEVEL, MISSING, UNSEEN, Bands
from tnframe.export.links import MAX_SCORE
from tnframe.export.model import LookupModel
from tnframe.export.names import Names

_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8


def to_onnx(model: LookupModel, names: Names) -> ModelProto:
    """With an input of shape (n,) for each column, and for any exposure."""
    graph = _Graph(names)
    types = {
        n: "STRING" if kind == "category" else "DOUBLE"
        for n, kind in zip(names.columns, names.kinds, strict=True)
    }
    types |= {names.exposure: "DOUBLE"} if names.exposure and names.exposure not in types else {}
    codes = list(map(graph.codes, model.axes))
    sums = [[graph.op("Expand", base, graph.op("Shape", names.columns[0]))] for base in model.base]
    for term in model.terms:
        each = [graph.op("GatherElements", table, codes[a]) for a, table in term.tables.items()]
        sums[term.output].append(graph.chain("Mul", each))
    outputs = graph.predictions(model, [graph.chain("Add", each) for each in sums])
    inputs = [
        helper.make_tensor_value_info(n, getattr(TensorProto, t), ["n"]) for n, t in types.items()
    ]
    own = helper.make_graph(graph.nodes, "tnframe", inputs, outputs, graph.constants)
    opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
    return helper.make_model(
        own, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="tnframe"
    )


class _Graph:
    def __init__(self, names: Names) -> None:
        self.names, self.nodes, self.constants = names, list[Any](), list[TensorProto]()
        self._taken = {*names.columns, names.exposure}
        if "" in self._taken:
            raise ValueError("An ONNX input needs a name, and a column has none.")

    def op(self, kind: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """The output of a new node. Inputs that are no names become constants."""
        inputs = tuple(each if isinstance(each, str) else self._constant(each) for each in inputs)
        output = self._fresh(name or f"{kind}_{len(self.nodes)}")
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def chain(self, kind: str, inputs: list[str]) -> str:
        return reduce(lambda first, second: self.op(kind, first, second), inputs)

    def codes(self, axis: Bands) -> str:
        x, op = self.names.columns[axis.column], self.op
        if axis.part == "category":
            levels = enumerate(self.names.levels[axis.column], FIRST_LEVEL)
            known = {"": MISSING} | {level: code for code, level in levels}
            lists: dict[str, Any] = {
                "keys_strings": list(known),
                "values_int64s": list(known.values()),
            }
            return op("LabelEncoder", x, domain="ai.onnx.ml", default_int64=UNSEEN, **lists)
        low, high = self.names.valid[:, axis.column]
        present = op("GreaterOrEqual", x, low)
        present = op("And", present, op("LessOrEqual", x, high)) if math.isfinite(high) else present
        if axis.is_time:
            x = self._part(op("Floor", x), axis)
        return op("Where", present, self._search(x, axis.edges, 1), MISSING)

    def predictions(self, model: LookupModel, scores: list[str]) -> list[Any]:
        link, op, names = model.link, self.op, self.names
        if link.name != "identity":
            scores = [op("Clip", score, -MAX_SCORE, MAX_SCORE) for score in scores]
        if not link.of_classes:
            means = (op("Exp", score) if link.name == "log" else score for score in scores)
            each = zip(means, link.low, link.high, names.outputs, strict=True)
            scale = names.exposure or 1.0
            found = (op("Mul", op("Clip", *held), scale, name=name) for *held, name in each)
            return [helper.make_tensor_value_info(own, TensorProto.DOUBLE, ["n"]) for own in found]
        scores = [op("Mul", scores[0], 0.0), *scores] if link.name == "logit" else scores
        joined = op("Concat", *(op("Unsqueeze", score, [1]) for score in scores), axis=1)
        classes = np.array(names.classes)
        classes = (
            classes if classes.dtype.kind in "bif" else np.array([*map(str, names.classes)], object)
        )
        label = op("Gather", classes, op("ArgMax", joined, axis=1, keepdims=0), name="prediction")
        chances = op("Softmax", joined, axis=1, name="probabilities")
        return [
            helper.make_tensor_value_info(
                label, helper.np_dtype_to_tensor_dtype(classes.dtype), ["n"]
            ),
            helper.make_tensor_value_info(chances, TensorProto.DOUBLE, ["n", len(classes)]),
        ]

    def _search(self, x: str, edges: np.ndarray, first: int = 0) -> str:
        """`first` plus the number of edges that are at most x."""
        op, steps = self.op, max(len(edges).bit_length(), 1)
        padded = np.r_[np.zeros(first), edges, np.full(2**steps, np.inf)]
        half = 2 ** (steps - 1)
        place = op("Where", op("GreaterOrEqual", x, padded[first + half - 1]), first + half, first)
        while half := half // 2:
            passed = op("GreaterOrEqual", x, op("GatherElements", padded[half - 1 :], place))
            place = op("Add", place, op("Where", passed, half, 0))
        return place

    def _part(self, x: str, axis: Bands) -> str:
        op = self.op

        def over(value: str, divisor: float) -> str:
            return op("Floor", op("Div", value, float(divisor)))

        def rest(value: str, divisor: float) -> str:
            return op("Sub", value, op("Mul", over(value, divisor), float(divisor)))

        if axis.zone is not None:
            x = op("Add", x, op("GatherElements", axis.zone[1], self._search(x, axis.zone[0, 1:])))
        if axis.part in ("time", "hour"):
            return x if axis.part == "time" else rest(over(x, 3600), 24)
        if axis.part == "weekday":
            return rest(op("Add", over(x, DAY), 4.0), 7)
        # The calendar repeats in 400 years. From 1 March 2000, each of their centuries and then
        # each four years have their leap day last.
        day = rest(op("Sub", over(x, DAY), 11017.0), 146097)
        day = op("Sub", day, op("Mul", op("Min", over(day, 36524), 3.0), 36524.0))
        dates = np.datetime64("2000-03-01", "s").astype(float) + DAY * np.arange(1461)
        table = Bands(0, axis.part, axis.edges).read(dates)
        day = op("Where", op("GreaterOrEqual", day, 0.0), rest(day, 1461), 0.0)
        return op("GatherElements", table, op("Cast", day, to=TensorProto.INT64))

    def _constant(self, values: Any) -> str:
        name = self._fresh(f"constant_{len(self.constants)}")
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def _fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name
