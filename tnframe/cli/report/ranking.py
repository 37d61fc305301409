"""How well the probability of one of two classes ranks the rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from tnframe.cli.report.means import Measure

_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)


def ranking(
    name: str, chance: np.ndarray, truth: np.ndarray, weight: np.ndarray
) -> Iterator[Measure]:
    """The measures of the class `name`, from its probability in each row and whether it came."""
    hits, rate = weight * truth, np.average(truth, weights=weight)
    yield f"Class {name}", f"{rate:.1%} of the rows"
    if not 0 < rate < 1:
        return
    yield "AUC", f"{roc_auc_score(truth, chance, sample_weight=weight):.3f}"
    precision = average_precision_score(truth, chance, sample_weight=weight)
    yield "Average precision", f"{precision:.3f} (a constant's: {rate:.3f})"
    # Rows of equal probability share their hits, so that their order does not count.
    places = np.unique(-chance, return_inverse=True)[1]
    flagged, found = (
        np.r_[0, np.cumsum(np.bincount(places, own))] / own.sum() for own in (weight, hits)
    )
    yield "Lift in the top tenth", f"{10 * np.interp(0.1, flagged, found):.2f}"
    rows = {}
    for threshold in _THRESHOLDS:
        if (own := (chance >= threshold) & (weight > 0)).any():
            precision = hits[own].sum() / weight[own].sum()
            shares = weight[own].sum() / weight.sum(), precision, hits[own].sum() / hits.sum()
            rows[f"{threshold:.0%}"] = [*map("{:.1%}".format, shares), f"{precision / rate:.2f}"]
    table = pd.DataFrame.from_dict(
        rows, "index", columns=["flagged", "precision", "recall", "lift"]
    )
    yield from [(f"Flagging class {name} from a probability of", table)] * bool(rows)
