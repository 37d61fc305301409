"""The arguments of `fit` for a table of many batches, in temporary files that are mapped."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from tnframe.tables.facts import FACTS
from tnframe.tables.inputs import CodedTable
from tnframe.tables.pieces import Deferred
from tnframe.tables.schema import Schema


def spilled(
    batches: Iterable[dict[str, Any]], schema: Schema, classes: np.ndarray | None
) -> dict[str, Any]:
    """The batches' arguments end to end. So the file is decoded once, and not for every sum."""
    groups, files = [], {}
    with ExitStack() as stack:
        for batch in batches:
            y = batch["y"]
            if "groups" in batch:
                groups.append(batch.pop("groups"))
            batch["X"] = schema.numbers(batch["X"], "The model")
            batch["y"] = y if classes is None else pd.Index(classes).get_indexer(y)
            for key, values in batch.items():
                if key not in files:
                    files[key] = stack.enter_context(TemporaryFile())
                files[key].write(np.asarray(values, dtype=float).tobytes())
                files[key].flush()
        data: dict[str, Any] = {
            key: Deferred.of(np.memmap(file, float, "r").reshape(-1, *batch[key].shape[1:]))
            for key, file in files.items()
        }
    data["X"] = CodedTable(schema, data["X"])
    data["y"] = Deferred(partial(_named, data["y"], y.head(0), classes), len(data["y"]))
    for fact in FACTS.keys() & data.keys():
        data[fact] = Deferred(
            partial(_named, data[fact], batch[fact].head(0), None), len(data["y"])
        )
    if groups:
        data["groups"] = union_categoricals(groups, sort_categories=True).codes
    return data


def _named(numbers: Deferred, like: Any, classes: np.ndarray | None, index: Any) -> Any:
    values = np.asarray(numbers[index])
    if like.ndim == 2:
        return pd.DataFrame(values, columns=like.columns)
    values = values if classes is None else classes[values.astype(int)]
    return pd.Series(values, None, like.dtype if like.dtype == "category" else None, like.name)
