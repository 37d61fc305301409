"""The benchmark tables, and Markdown output. docs/benchmarks.md describes the data folder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

REGRESSION = (
    "airfoil",
    "concrete",
    "housing",
    "power",
    "skillcraft",
    "elevators",
    "kin40k",
    "protein",
    "keggdirected",
)
CLASSIFICATION = ("ripley", "banknote", "raisin", "banana")


@dataclass(frozen=True)
class Split:
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def read_table(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Inputs, targets and each row's fold."""
    table = pd.read_csv(folder / f"{name}.csv.gz")
    return (
        table.drop(columns=["y", "fold"]).to_numpy(float),
        table.y.to_numpy(),
        table.fold.to_numpy(),
    )


def splits(folder: Path, name: str) -> list[Split]:
    """Folds 0 to 4 in turn as the test rows of a table under 3,000 rows, and otherwise fold 0."""
    X, y, folds = read_table(folder, name)
    tests = [folds == fold for fold in range(5 if len(y) < 3000 else 1)]
    return [Split(X[~test], y[~test], X[test], y[test]) for test in tests]


def print_row(*cells: object, header: bool = False) -> None:
    """One row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|" + "---|" * len(cells), flush=True)
