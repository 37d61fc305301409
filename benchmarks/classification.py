"""The default classifier on the four tables of two classes.

python benchmarks/classification.py --data DIR [--seeds 1]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss
from tables import CLASSIFICATION, print_row, splits

from tnframe import TensorClassifier, metrics


def measure(split, seed):
    start, X, y = time.process_time(), split.X_test, split.y_test
    model = TensorClassifier(n_jobs=1, random_state=seed).fit(split.X, split.y)
    predicted, confident = model.predict(X), model.is_confident(X)
    return (
        np.mean(predicted != y),
        log_loss(y, model.predict_proba(X)),
        confident.mean(),
        metrics.classification_cicp(y, predicted, confident),
        time.process_time() - start,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=CLASSIFICATION)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    print_row("Table", "Wrong", "Log loss", "Confident", "CICP", "CPU s", header=True)
    for name in options.names:
        runs = [
            measure(s, seed) for s in splits(options.data, name) for seed in range(options.seeds)
        ]
        *figures, seconds = np.mean(runs, 0)
        print_row(name, *(f"{each:.3f}" for each in figures), f"{seconds:.1f}")
