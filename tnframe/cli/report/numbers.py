"""A regressor's report, whose measures suit the likelihood and the censoring."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from tnframe.cli.answers import Answers
from tnframe.cli.report.means import Means, Measure, column_of
from tnframe.cli.report.totals import Totals
from tnframe.estimators.base import TensorEstimator
from tnframe.metrics import concordance, deviance
from tnframe.metrics.calibration import PitRange
from tnframe.metrics.densities import log_likelihoods
from tnframe.tables import Column

_FAMILIES = {"poisson": "poisson", "negative_binomial": "poisson"}
_FAMILIES |= {"gamma": "gamma", "lognormal": "gamma"}
_TENTHS = np.arange(1, 10) / 10


class NumberReport:
    """Each output's error and coverage, and their negative log-likelihood."""

    def __init__(self, model: TensorEstimator, level: float) -> None:
        self._model, self._level, self._means = model, level, Means()
        self._outputs: dict[Any, _Output] = {}

    def add(self, batch: dict[str, Any]) -> None:
        """Take in some rows."""
        truth, weight = pd.DataFrame(batch["y"]).astype(float), column_of(batch, "sample_weight", 1)
        answers = Answers.of(self._model, batch["X"], self._level, batch.get("exposure"))
        likelihoods = np.broadcast_to(getattr(self._model, "likelihood_", ""), truth.shape[1])
        for position, (name, y) in enumerate(truth.items()):
            suffix = f" ({name})" * (truth.shape[1] > 1)
            output = self._outputs.setdefault(name, _Output(suffix, likelihoods[position]))
            output.add_means(batch, y.to_numpy(), answers.mean[:, position])
        if answers.distribution is None:
            return
        scored = truth.to_numpy(), answers.distribution, batch.get("censored")
        self._means.add(weight, nll=-log_likelihoods(*scored).reshape(truth.shape).mean(1))
        ranges = PitRange.of(*scored)
        low, high = ranges.low.reshape(truth.shape), ranges.high.reshape(truth.shape)
        for position, (name, y) in enumerate(truth.items()):
            ends, pits = answers.ends[:, :, position], PitRange(low[:, position], high[:, position])
            self._outputs[name].add_intervals(weight, y.to_numpy(), ends, pits, self._level)

    def measures(self) -> Iterator[Measure]:
        """In the order in which they are shown."""
        for output in self._outputs.values():
            yield from output.measures(self._level)
        if "nll" in self._means:
            yield "Negative log-likelihood", f"{self._means['nll']:.4g}"
        if self._means["nll"] == np.inf:
            warnings.warn(
                "The likelihood gives some targets no probability at all, as it does a negative "
                "count. Check them, or fit with another --likelihood.",
                stacklevel=2,
            )


class _Output:
    """The measures of one target, each of whose names ends in the `suffix`."""

    def __init__(self, suffix: str, likelihood: str) -> None:
        self._suffix, self._family, self._means = suffix, _FAMILIES.get(likelihood), Means()
        self._targets: list[Column] = []
        self._totals = Totals()
        # Concordance compares every row with every other, so it keeps four numbers of each.
        self._times: list[np.ndarray] = []

    def add_means(self, batch: dict[str, Any], y: np.ndarray, mean: np.ndarray) -> None:
        weight, exposure = (column_of(batch, key, 1) for key in ("sample_weight", "exposure"))
        self._targets.append(Column.of(y, weight))
        self._means.add(weight, square=(y - mean) ** 2)
        self._totals.add(weight, mean, y)
        if "censored" in batch:
            signs = column_of(batch, "censored", 0)
            self._means.add(weight, censored=signs != 0)
            self._times.append(np.array([y, mean, signs, weight]))
        if (y < 0).any() or (self._family == "gamma" and not y.all()):
            self._family = None
        if self._family and weight.any():
            own = deviance(y, mean.clip(1e-300), self._family, sample_weight=weight)
            # The best constant rate's deviance follows from these three means.
            total, base = (y, exposure) if self._family == "poisson" else (y / exposure, 1.0)
            logs = xlogy(y if self._family == "poisson" else 1.0, y / exposure)
            self._means.add(weight, deviance=own, total=total, base=base, logs=logs)

    def add_intervals(
        self, weight: np.ndarray, y: np.ndarray, ends: np.ndarray, pits: PitRange, level: float
    ) -> None:
        lower, upper = ends
        self._means.add(weight, covered=(lower <= y) & (y <= upper), width=upper - lower)
        self._means.add(weight, random=pits.is_random, within=pits.within(level))
        self._means.add(weight, **{f"below {edge}": pits.cdf(edge) for edge in _TENTHS})

    def measures(self, level: float) -> Iterator[Measure]:
        means, of = self._means, self._suffix
        censored = means["censored"] > 0
        yield from self._of_censored_rows() if censored else self._of_means()
        if "covered" not in means:
            return
        title, by_pit = f"Coverage of the {100 * level:g}% intervals{of}", f"{means['within']:.1%}"
        if censored:
            yield title, f"{by_pit} by randomised PIT"
        else:
            also = f" ({by_pit} by randomised PIT)" * (means["random"] > 0)
            yield title, f"{means['covered']:.1%}{also}"
        yield f"Mean interval width{of}", f"{means['width']:.4g}"
        if means["random"] > 0:
            shares = np.diff([0, *(means[f"below {edge}"] for edge in _TENTHS), 1]).clip(0)
            tenths = " ".join(f"{share:.0%}" for share in shares)
            yield f"Randomised PIT by tenths{of}", f"{tenths} (calibrated: 10% each)"

    def _of_censored_rows(self) -> Iterator[Measure]:
        y, mean, signs, weight = np.concatenate(self._times, axis=1)
        index = concordance(y, mean, censored=signs, sample_weight=weight)
        yield f"Censored rows{self._suffix}", f"{self._means['censored']:.1%}"
        yield f"Concordance{self._suffix}", f"{index:.3f} (a constant's: 0.5)"

    def _of_means(self) -> Iterator[Measure]:
        means, of = self._means, self._suffix
        std = f"the target's standard deviation: {Column.merge(self._targets).std:.4g}"
        yield f"RMSE{of}", f"{means['square'] ** 0.5:.4g} ({std})"
        if self._family:
            total, logs = means["total"], means["logs"]
            half = logs - xlogy(total, total / means["base"])
            constant = 2 * (half if self._family == "poisson" else np.log(total) - logs)
            title = f"{self._family.capitalize()} deviance{of}"
            yield title, f"{means['deviance']:.4g} (the best constant's: {constant:.4g})"
        yield from self._totals.measures(of)
