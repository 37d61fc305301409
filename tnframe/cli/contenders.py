"""What `tnframe compare` enters, and how each is scored."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from tnframe.cli.answers import Answers
from tnframe.cli.report.means import Means, column_of
from tnframe.cli.settings import parse
from tnframe.cli.training import fit_to
from tnframe.estimators.base import TensorEstimator
from tnframe.estimators.shells import shell_of
from tnframe.learners import Learner, SingleNetwork
from tnframe.metrics.calibration import PitRange
from tnframe.metrics.densities import log_likelihoods
from tnframe.registry import resolve
from tnframe.tables.files import TableFile
from tnframe.tables.files.arguments import rows
from tnframe.tables.pieces import PIECE_ROWS


@dataclass(frozen=True, eq=False)
class Contender:
    """A learner and a likelihood, named as the flags gave them."""

    name: str
    learner: Learner
    likelihood: Any

    def scores(
        self,
        data: dict[str, Any],
        file: TableFile,
        folds: Sequence[tuple[np.ndarray, np.ndarray]],
        classifies: bool,
        level: float,
        seed: int,
    ) -> dict[str, float]:
        """Means over all held-out rows, and a fit's median time, which leaves out compiling."""
        measure, means, seconds = _of_classes if classifies else _of_numbers, Means(), []
        for fitted, held_out in folds:
            model = shell_of(
                self.learner, not classifies, likelihood=self.likelihood, random_state=seed
            )
            start = time.perf_counter()
            fit_to(model, rows(data, fitted), file)
            seconds.append(time.perf_counter() - start)
            for at in range(0, len(held_out), PIECE_ROWS):
                batch = rows(data, held_out[at : at + PIECE_ROWS])
                by_row = measure(model, batch, level)
                means.add(column_of(batch, "sample_weight", 1), **by_row)
        scores = {name: means[name] ** 0.5 if name == "RMSE" else means[name] for name in by_row}
        return scores | {"Seconds": float(np.median(seconds))}


def contenders(given: Mapping[str, Sequence[str]]) -> list[Contender]:
    """From each kind's texts: the learners and a network of each choice of parts, by likelihood."""
    chosen = {kind: {text: _part(kind, text) for text in texts} for kind, texts in given.items()}
    learners, likelihoods = chosen.pop("learner"), chosen.pop("likelihood")
    if parts := {kind: each for kind, each in chosen.items() if each}:
        for texts in product(*parts.values()):
            own = {kind: parts[kind][text] for kind, text in zip(parts, texts, strict=True)}
            learners[" ".join(texts)] = SingleNetwork(**own)
    learners = learners or {name: resolve("learner", name) for name in ("sparse", "network")}
    pairs = product(learners.items(), (likelihoods or {"": "auto"}).items())
    return [Contender(f"{a} {b}".strip(), learner, own) for (a, learner), (b, own) in pairs]


def _part(kind: str, text: str) -> Any:
    part = parse(text, kind)
    leaves_open = (kind, part) in [("likelihood", "auto"), ("uncertainty", "auto")]
    return part if leaves_open or (kind, part) == ("uncertainty", None) else resolve(kind, part)


def _of_numbers(model: TensorEstimator, batch: dict[str, Any], level: float) -> dict[str, Any]:
    """Each row's measures. The root of the RMSE's is taken after averaging."""
    answers = Answers.of(model, batch["X"], level, batch.get("exposure"))
    y, sides = np.asarray(batch["y"], float), batch.get("censored")
    measures = {} if sides is not None else {"RMSE": (y - answers.mean[:, 0]) ** 2}
    if answers.distribution is None:
        return measures
    (low, high), pits = answers.ends[:, :, 0], PitRange.of(y, answers.distribution, sides)
    # An interval of whole numbers holds more than its level, and the randomised PIT does not.
    covered = np.where(pits.is_random, pits.within(level), (low <= y) & (y <= high))
    nll = -log_likelihoods(y, answers.distribution, sides)
    return measures | {"NLL": nll, "Coverage": covered, "Width": high - low}


def _of_classes(model: TensorEstimator, batch: dict[str, Any], level: float) -> dict[str, Any]:
    X, y = batch["X"], np.asarray(batch["y"])
    own, probabilities = y[:, None] == model.classes_, model.predict_proba(X)
    sets = model.predict_set(X, level)
    return {
        "Error rate": ~own[np.arange(len(y)), probabilities.argmax(1)],
        "Log loss": -np.log((probabilities * own).sum(1).clip(1e-15)),
        "Coverage": (own & sets).any(1),
        "Set size": sets.sum(1),
    }
