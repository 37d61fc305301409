"""What every benchmark shares: its command line, and its file of results.

A benchmark is a script of studies. A study is a function of the options that yields
`(case, method, {measure: value})`. Each result replaces its own lines of results/BENCHMARK.csv as
it arrives, so a part can be rerun alone.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import tnframe

RESULTS = Path(__file__).parent / "results"
KEYS = ["study", "case", "method", "measure"]
RATIOS = ("ratio", "time", "share", "with saved")  # the measures that may be ratios of times
LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Options(argparse.Namespace):
    def among(self, cases):
        """Those that --cases leaves."""
        return [case for case in cases if case in (self.cases or cases)]

    def pairs(self, cases, methods):
        """Those that --cases and --methods leave."""
        return [
            (case, method)
            for case in cases
            for method in methods
            if case in (self.cases or cases) and method in (self.methods or methods)
        ]


def read(path: Path) -> pd.DataFrame:
    if not path.exists():
        return pd.DataFrame(columns=[*KEYS, "value", "processor", "commit"])
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def saved(path: Path, study: str) -> pd.DataFrame:
    """A study's numbers so far, with a row for each case and method."""
    lines = read(path).query("study == @study")
    table = lines.pivot(index=["case", "method"], columns="measure", values="value")
    return table.apply(pd.to_numeric, errors="coerce")


@cache
def _provenance() -> dict[str, str]:
    """The processor, and the last commit that changed the library."""
    facts = Path("/proc/cpuinfo")
    named = facts.exists() and re.search(r"model name\s*: (.*)", facts.read_text())
    command = ["git", "-C", Path(tnframe.__file__).parent, "log", "-1", "--format=%h", "."]
    commit = subprocess.run(command, capture_output=True, text=True).stdout
    return {"processor": named[1] if named else platform.processor(), "commit": commit.strip()}


def record(path: Path, study: str, case: object, method: str, measures: dict) -> None:
    values = {k: v if isinstance(v, str) else f"{v:.6g}" for k, v in measures.items()}
    print(study, case, method, *(f"{k}={v}" for k, v in values.items()), sep="  ", flush=True)
    own = {"study": study, "case": str(case), "method": method} | _provenance()
    new = pd.DataFrame([own | {"measure": k, "value": v} for k, v in values.items()])
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.concat([read(path), new]).groupby(KEYS, sort=False).last().to_csv(path)


def cpu_seconds(function, *arguments, repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        function(*arguments)
    return (time.process_time() - start) / repeats


def wall_seconds(function, *arguments) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def _repeated(options) -> None:
    """Each run is a process of its own, with its own file. The last of a flag's values counts."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.csv") for number in range(options.runs)]
        for path in paths:
            subprocess.run([sys.executable, *sys.argv, "--runs=1", f"--out={path}"], check=True)
        record_medians(options.out, pd.concat(map(read, paths)))


def record_medians(path: Path, lines: pd.DataFrame) -> None:
    """Each measure's median over several runs and, for those in `RATIOS`, its least and most."""
    for key, own in lines.groupby(KEYS[:3], sort=False):
        values = own.value.astype(float).groupby(own.measure, sort=False)
        measures = dict(values.median())
        for name in (name for name in measures.copy() if name in RATIOS):
            measures |= {f"least {name}": values.min()[name], f"most {name}": values.max()[name]}
        record(path, *key, measures)


def run(*studies, threads: int | None = 1, **flags: dict) -> None:
    """The calling script's command line. `flags` are its own, as arguments of `add_argument`."""
    script, by_name = sys.modules["__main__"], {study.__name__: study for study in studies}
    parser = argparse.ArgumentParser(description=script.__doc__)
    parser.add_argument("studies", nargs="*", help=f"by default all: {', '.join(by_name)}")
    parser.add_argument("--cases", nargs="+", help="only these, where a study compares methods")
    parser.add_argument("--methods", nargs="+", help="likewise")
    parser.add_argument("--data", type=Path, help="a folder of tables, in place of downloads")
    default = RESULTS / f"{Path(script.__file__).stem}.csv"
    parser.add_argument("--out", type=Path, default=default, help="the file of results")
    parser.add_argument("--runs", type=int, default=1, help="keep the median of so many")
    for name, settings in flags.items():
        parser.add_argument(f"--{name}", **settings)
    options = parser.parse_args(namespace=Options())
    if unknown := set(options.studies) - set(by_name):
        parser.error(f"no study is called {min(unknown)}: choose from {', '.join(by_name)}")
    if threads is None and (limits := [name for name in LIMITS if name in os.environ]):
        parser.error(f"every method is to get every core, so unset {' and '.join(limits)}")
    if options.runs > 1:
        return _repeated(options)
    warnings.simplefilter("ignore")
    with threadpool_limits(threads):
        for name in options.studies or by_name:
            results = 0
            for result in by_name[name](options):
                record(options.out, name, *result)
                results += 1
            if not results:
                print(f"{name} has none of those cases and methods.", file=sys.stderr)
    return None
