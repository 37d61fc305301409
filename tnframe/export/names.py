"""What an exported model calls its inputs and its outputs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tnframe.models.fit import Fit
from tnframe.tables.spellings import labels


@dataclass(frozen=True, eq=False)
class Names:
    """The `columns`, with their `kinds`, `levels` and (2, columns) `valid` ends, and the `outputs`.

    Those are as `tnframe predict` names them. `exposure` is that column's name, if there is one.
    """

    columns: list[str]
    kinds: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    valid: np.ndarray
    outputs: list[str]
    classes: list[Any]
    exposure: str | None

    @classmethod
    def of(cls, fit: Fit) -> Self:
        """The columns of an array are x0, x1 and so on."""
        schema, targets, count = fit.schema, fit.targets, len(fit.schema.kinds)
        columns = list(map(str, schema.names or (f"x{at}" for at in range(count))))
        valid = np.array(
            [fit.valid.low, fit.valid.high] if fit.valid else [[-np.inf] * count, [np.inf] * count]
        )
        classes = [] if targets.classes is None else targets.classes.tolist()
        outputs = ["prediction", *(f"probability_{label}" for label in labels(classes))]
        if not classes and fit.model.outputs > 1:
            outputs = [f"prediction_{name}" for name in targets.names or range(fit.model.outputs)]
        exposure = fit.fact_names.get("exposure")
        if "exposure" in fit.facts and not exposure:
            exposure = "exposure"
            while exposure in map(str.lower, columns):
                exposure += "_"
        return cls(columns, schema.kinds, schema.levels, valid, outputs, classes, exposure)
