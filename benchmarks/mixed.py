"""Scores on the mixed tables: CRPS and RMSE for numbers, and the log loss for classes."""

import time

import numpy as np
from mixed_tables import FURTHER, MIXED, MixedSplit, Source
from scipy import stats

import tnframe

OURS = {"sparse": "SparseTensor", "auto": "AutoTensor"}
PERCENTILES = np.arange(1, 100) / 100
LEVELS = np.r_[PERCENTILES, 0.025, 0.975]

Results = dict[tuple[str, str], dict[str, float]]


def peers_of(source: Source) -> tuple[str, ...]:
    return ("LightGBM", "CatBoost", *["CatBoost-variance"] * (not source.classes))


def _fit_ours(method: str, split: MixedSplit, seed: int):
    kind = getattr(tnframe, OURS[method] + ("Classifier" if split.classes else "Regressor"))
    model = kind(n_jobs=1, random_state=seed).fit(split.X, split.y)
    if split.classes:
        return lambda: model.predict_proba(split.X_test)

    def forecast():
        distribution = model.predict_distribution(split.X_test)
        return distribution.mean(), np.column_stack([distribution.ppf(at) for at in LEVELS])

    return forecast


def number_scores(split: MixedSplit, mean: np.ndarray, quantiles: np.ndarray) -> dict[str, float]:
    """The CRPS, as twice the mean pinball loss, and the RMSE, both over sd(y), and 95% coverage."""
    y, scale = split.y_test, split.y.std()
    errors = y[:, None] - quantiles[:, :-2]
    return {
        "score": 2 * np.maximum(PERCENTILES * errors, (PERCENTILES - 1) * errors).mean() / scale,
        "RMSE": np.sqrt(np.mean((mean - y) ** 2)) / scale,
        "coverage": np.mean((quantiles[:, -2] <= y) & (y <= quantiles[:, -1])),
    }


def class_scores(split: MixedSplit, probabilities: np.ndarray) -> dict[str, float]:
    """The log loss and the error rate, over the test rows whose class was seen in training."""
    classes = np.unique(split.y)
    seen = np.isin(split.y_test, classes)
    truth, probabilities = np.searchsorted(classes, split.y_test[seen]), probabilities[seen]
    right = probabilities[np.arange(len(truth)), truth]
    return {
        "score": -np.log(right.clip(1e-15)).mean(),
        "error": np.mean(probabilities.argmax(1) != truth),
    }


def mixed_scores(method: str, split: MixedSplit, seed: int) -> dict[str, float]:
    """One method's scores, and the CPU seconds of its fit."""
    if method not in OURS:
        from mixed_peers import PEERS
    start = time.process_time()
    forecast = _fit_ours(method, split, seed) if method in OURS else PEERS[method](split, LEVELS)
    seconds = {"seconds": time.process_time() - start}
    if split.classes:
        return class_scores(split, forecast()) | seconds
    return number_scores(split, *forecast()) | seconds


def print_mixed_summaries(results: Results) -> None:
    """Each of ours against the best peer of each table, for the sets that were measured whole."""
    for title, sources in (("mixed", MIXED), ("further", FURTHER)):
        for method in OURS:
            needed = [(t, m) for t, source in sources.items() for m in (method, *peers_of(source))]
            if all(key in results for key in needed):
                print(f"\n{method} on the {title} tables: {_summary(results, method, sources)}")


def _summary(results: Results, method: str, sources: dict[str, Source]) -> str:
    def ratios(name: str, tables: list[str], peers: tuple[str, ...] = ()) -> np.ndarray:
        best = [min(results[t, m][name] for m in peers or peers_of(sources[t])) for t in tables]
        return np.array([results[t, method][name] for t in tables]) / best

    numbers = [t for t in sources if not sources[t].classes]
    classes = [t for t in sources if sources[t].classes]
    scores = ratios("score", list(sources))
    return (
        f"best score on {(scores < 1).sum()} of {len(scores)}."
        f" Score ratio {stats.gmean(scores):.3f}"
        f" (numbers {stats.gmean(ratios('score', numbers)):.3f},"
        f" classes {stats.gmean(ratios('score', classes)):.3f}, worst {scores.max():.3f}),"
        f" RMSE ratio {stats.gmean(ratios('RMSE', numbers)):.3f}, in"
        f" {stats.gmean(ratios('seconds', list(sources), ('CatBoost',))):.2f} of CatBoost's time."
    )
