"""Untuned tnframe beside LightGBM, a Gaussian process and NGBoost, on the same folds.

Every result is kept under --results. The peers' are reused; ours are measured again unless
--resume is given. Everything runs on one thread, and seconds are CPU seconds per fit.
"""

import argparse
import json
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from cases import SMALL_PROBLEMS, case_splits
from scipy import stats
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from tables import CLASSIFICATION, REGRESSION, Split, print_row
from threadpoolctl import threadpool_limits

import tnframe
from tnframe.decompositions import TT
from tnframe.features import Cosine
from tnframe.solvers import Gibbs

OURS = ("single", "auto", "tt")
REGRESSION_PEERS = ("LightGBM", "GP", "NGBoost")
METHODS = {
    **dict.fromkeys(REGRESSION, ("single", "auto", *REGRESSION_PEERS)),
    "kin40k": ("single", "auto", "tt", *REGRESSION_PEERS),
    **dict.fromkeys(SMALL_PROBLEMS, ("single", "auto", "GP")),
    "parity": ("single",),
    "airfoil+noise": ("single", "auto"),
    **dict.fromkeys(CLASSIFICATION, ("single", "auto", "LightGBM", "SVC")),
}


def our_model(method: str, classes: bool, seed: int):
    name = "Auto" * (method == "auto") + ("TensorClassifier" if classes else "TensorRegressor")
    model = getattr(tnframe, name)(n_jobs=1, random_state=seed)
    if method == "tt":
        model.set_params(decomposition=TT(10), features=Cosine(8, warp=0), solver=Gibbs(60, 1))
    return model


def regression_scores(method: str, split: Split, seed: int) -> dict[str, float]:
    """RMSE and NLL of the standardised target, and the coverage of 95% intervals."""
    shift, scale = split.y.mean(), split.y.std()
    if method in OURS:
        model = our_model(method, False, seed).fit(split.X, split.y)
        forecast = model.predict_distribution(split.X_test)
    else:
        from peers import REGRESSORS

        scaler = StandardScaler().fit(split.X)
        X, X_test = scaler.transform(split.X), scaler.transform(split.X_test)
        mean, std = REGRESSORS[method](X, (split.y - shift) / scale, X_test)
        forecast = stats.norm(shift + scale * mean, scale * std)
    (low, high), y = forecast.interval(0.95), split.y_test
    return {
        "RMSE": np.sqrt(np.mean((forecast.mean() - y) ** 2)) / scale,
        "NLL": -forecast.logpdf(y).mean() - np.log(scale),
        "coverage": np.mean((low <= y) & (y <= high)),
    }


def classification_scores(method: str, split: Split, seed: int) -> dict[str, float]:
    """The error rate and the log loss."""
    y, truth = (1 * (values == split.y.max()) for values in (split.y, split.y_test))
    if method in OURS:
        chance = our_model(method, True, seed).fit(split.X, y).predict_proba(split.X_test)[:, 1]
    else:
        from peers import CLASSIFIERS

        scaler = StandardScaler().fit(split.X)
        chance = CLASSIFIERS[method](scaler.transform(split.X), y, scaler.transform(split.X_test))
    return {"error": np.mean((chance > 0.5) != truth), "log loss": log_loss(truth, chance)}


def measure(arguments: argparse.Namespace, case: str, method: str) -> dict[str, float]:
    path = arguments.results / f"{case}-{method}.json"
    if not path.exists() or (method in OURS and not arguments.resume):
        score = partial(
            classification_scores if case in CLASSIFICATION else regression_scores, method
        )
        seeds, splits = (
            range(arguments.seeds if method in OURS else 1),
            case_splits(arguments.data, case),
        )
        start = time.process_time()
        runs = [score(split, seed) for split in splits for seed in seeds]
        means = {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}
        path.write_text(json.dumps(means | {"seconds": (time.process_time() - start) / len(runs)}))
    return json.loads(path.read_text())


def print_summary(results: dict[tuple[str, str], dict[str, float]], method: str) -> None:
    """One of ours against the best peer of each regression table, if all were measured."""
    if not all((t, m) in results for t in REGRESSION for m in (method, *REGRESSION_PEERS)):
        return
    ours, best = (
        np.array(
            [[min(results[t, m][s] for m in group) for t in REGRESSION] for s in ("RMSE", "NLL")]
        )
        for group in ((method,), REGRESSION_PEERS)
    )
    ratios, wins = ours[0] / best[0], (ours < best).sum(1)
    print(
        f"\n{method} against the best peer of {len(REGRESSION)} tables: lower RMSE on {wins[0]}, "
        f"lower NLL on {wins[1]}. RMSE ratio: worst {ratios.max():.3f}, "
        f"geometric mean {stats.gmean(ratios):.3f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the tables' folder")
    parser.add_argument("--cases", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--methods", nargs="+", choices=[*OURS, *REGRESSION_PEERS, "SVC"])
    parser.add_argument("--seeds", type=int, default=1, help="of ours, averaged")
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results/accuracy")
    parser.add_argument("--resume", action="store_true", help="reuse our results too")
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    results, names = {}, None
    for case in arguments.cases:
        for method in (m for m in METHODS[case] if m in (arguments.methods or [m])):
            scores = results[case, method] = measure(arguments, case, method)
            if names != list(scores):
                names = list(scores)
                print()
                print_row("Case", "Method", *names, header=True)
            print_row(case, method, *(f"{value:.3g}" for value in scores.values()))
    for method in OURS:
        print_summary(results, method)


if __name__ == "__main__":
    main()
