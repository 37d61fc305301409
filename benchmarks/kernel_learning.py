"""TTKL against its baselines, and its ablation: the tables of docs/kernel-learning.md.

Rows are split 70/15/15 at random. Settings and epochs are chosen on the validation rows, and only
the chosen model sees the test rows. Each result is saved as it arrives, so a second run resumes.
"""

import argparse
import json
import sys
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from kernel_models import ABLATION, MODELS, Task, tt_candidates
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from tables import print_row, read_table
from threadpoolctl import threadpool_limits

from tnframe.datasets.kernel_learning import make_friedman, make_grid, make_high_dim_sin

SYNTHETIC = {
    "HighDimSin": make_high_dim_sin,
    "Friedman": make_friedman,
    "Grid": make_grid,
    "Grid-0.1": partial(make_grid, noise_std=0.1),
}
REAL = ("kin40k", "elevators", "keggdirected", "skillcraft", "housing", "protein")
ABLATED = ("HighDimSin", "Friedman", "Grid")


def split(folder, table, seed):
    """Training, validation and test pairs. A synthetic table's test targets are free of noise."""
    if table in SYNTHETIC:
        data = SYNTHETIC[table](random_state=seed)
        X, y, truth = data.X, data.y, data.f
    else:
        X, y, _ = read_table(folder, table)
        truth = y
    order = np.random.default_rng([seed, 1]).permutation(len(y))
    train, validation, test = np.split(order, [round(0.7 * len(y)), round(0.85 * len(y))])
    return (X[train], y[train]), (X[validation], y[validation]), (X[test], truth[test])


def result(arguments, table, model, seed):
    """The saved result, or else a new one."""
    path = result_path(arguments, table, model, seed)
    if not path.exists():
        *pairs, test = split(arguments.data, table, seed)
        task = Task(*pairs, seed, arguments.steps)
        if model == "TTKL":
            chosen = result(arguments, table, "TT", seed)["settings"]
            task = replace(task, network=tuple(chosen.values()))
        settings = choose_network(task) if model == "TT" else {}
        measured = measure((MODELS | ABLATION)[model], task, settings, test)
        print(table, model, seed, json.dumps(measured), file=sys.stderr)
        path.with_suffix(".part").write_text(json.dumps(measured))
        path.with_suffix(".part").replace(path)
    return json.loads(path.read_text())


def result_path(arguments, table, model, seed):
    return arguments.results / f"{table}_{model}_seed{seed}_steps{arguments.steps}.json"


def validation_error(predict, task):
    return np.mean((predict(task.validation[0])[0] - task.validation[1]) ** 2)


def choose_network(task):
    """Plain TT's candidate of least validation error, when fitted to at most 20,000 rows."""
    short = replace(task, train=tuple(values[:20_000] for values in task.train))
    return min(
        tt_candidates(task), key=lambda each: validation_error(MODELS["TT"](short, **each)[1], task)
    )


def measure(model, task, settings, test):
    """The test figures of one fit, and its CPU seconds."""
    start = time.process_time()
    parameters, predict = model(task, **settings)
    seconds = time.process_time() - start
    mean, variance = predict(test[0])
    density = None if variance is None else norm.logpdf(test[1], mean, variance**0.5).mean()
    return {
        "mse": np.mean((mean - test[1]) ** 2),
        "log_likelihood": density,
        "parameters": parameters,
        "seconds": seconds,
        "validation_mse": validation_error(predict, task),
        "settings": settings,
    }


def report(arguments, title, key, pattern, tables, models):
    """Means over the seeds that have been run, ± their standard deviation."""
    print(f"\n{title}\n")
    print_row("Table", "Seeds", *models, header=True)
    for table in tables:
        cells, counts = [], set()
        for model in models:
            paths = [result_path(arguments, table, model, seed) for seed in range(arguments.seeds)]
            values = [json.loads(path.read_text())[key] for path in paths if path.exists()]
            cell = format(np.mean(values), pattern) if values else ""
            if len(values) > 1 and key in ("mse", "log_likelihood"):
                cell += f" ± {np.std(values, ddof=1):.2g}"
            cells.append(cell)
            counts |= {len(values)} - {0}
        print_row(
            table,
            " to ".join(map(str, sorted({min(counts), max(counts)}))) if counts else 0,
            *cells,
        )


def main():
    tables, models = [*SYNTHETIC, *REAL], [*MODELS, *ABLATION]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of real tables")
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--steps", type=int, default=1000, help="Adam's steps; TTKL gets 10 times")
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results/kernel")
    parser.add_argument("--report", action="store_true", help="only print the saved results")
    arguments = parser.parse_args()
    for table in set(arguments.tables) & set(REAL):
        if not (arguments.data / f"{table}.csv.gz").exists():
            parser.error(f"{arguments.data} has no {table}.csv.gz")
    arguments.results.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", ConvergenceWarning)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for seed in range(0 if arguments.report else arguments.seeds):
            for model in arguments.models:
                for table in arguments.tables:
                    if model in MODELS or table in ABLATED:
                        result(arguments, table, model, seed)
    show = partial(report, arguments)
    show("Test MSE", "mse", ".3g", tables, MODELS)
    show("Test log-likelihood", "log_likelihood", ".2f", tables, ("TTKL", "CPKL", "GP", "DKL"))
    show("Parameters", "parameters", ",.0f", tables, MODELS)
    show("CPU seconds", "seconds", ".1f", tables, MODELS)
    show("Ablation: test MSE", "mse", ".3g", ABLATED, ABLATION)


if __name__ == "__main__":
    main()
