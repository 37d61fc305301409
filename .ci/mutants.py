"""Plant one mistake at a time in the parts, and count how many the tests notice.

The tests run once, to learn which lines each one reaches. Then for each mutant a fork of that
process swaps in the changed function, and runs the tests that reach it until one fails.
"""

import argparse
import ast
import copy
import gc
import os
import random
import signal
import sys
import types
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import coverage
import pytest
from _pytest.runner import runtestprotocol

from tnframe.testing.contract import PartContract

ROOT = Path(__file__).parents[1]
PACKAGES = ("solvers", "posteriors", "likelihoods", "decompositions")
TESTS = """plugins tests/testing/test_builtin_contracts.py tests/test_combinations.py
tests/uncertainty tests/solvers tests/likelihoods tests/decompositions"""
SWAPS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult}
SWAPS |= {ast.Lt: ast.GtE, ast.LtE: ast.Gt, ast.Gt: ast.LtE, ast.GtE: ast.Lt}
SWAPS |= {ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.And: ast.Or, ast.Or: ast.And}


def changed(node):
    """The node with its operator swapped or dropped, or an operand that is a number raised by 1."""
    if isinstance(node, ast.UnaryOp) and not isinstance(node.operand, ast.Constant):
        yield node.operand
    if type(getattr(node, "op", None)) in SWAPS:
        yield type(node)(**vars(node) | {"op": SWAPS[type(node.op)]()})
    if isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
        yield ast.Compare(**vars(node) | {"ops": [SWAPS[type(node.ops[0])](), *node.ops[1:]]})
    for side in ("left", "right") if isinstance(node, ast.BinOp) else ():
        if type(value := getattr(getattr(node, side), "value", None)) in (int, float):
            yield ast.BinOp(**vars(node) | {side: ast.Constant(value + 1)})


@dataclass(frozen=True)
class Mutant:
    path: Path
    tree: ast.Module
    line: int
    old: ast.AST
    new: ast.AST

    def __str__(self):
        change = " → ".join(ast.unparse(node) for node in (self.old, self.new))
        return f"{self.path.relative_to(ROOT)}:{self.old.lineno}: {change}"

    def plant(self):
        """Give the module's live functions the code that they have in the changed source."""
        tree = ast.fix_missing_locations(copy.deepcopy(self.tree, {id(self.old): self.new}))
        pending, codes = [compile(tree, str(self.path), "exec")], {}
        for code in pending:
            pending += [each for each in code.co_consts if isinstance(each, types.CodeType)]
            codes[code.co_qualname, code.co_firstlineno] = code
        for each in gc.get_objects():
            if type(each) is types.FunctionType and each.__code__.co_filename == str(self.path):
                if "<" not in (old := each.__code__).co_qualname:
                    each.__code__ = codes[old.co_qualname, old.co_firstlineno]
            elif type(each).__name__ == "_lru_cache_wrapper" and "tnframe" in each.__module__:
                each.cache_clear()


def mutants_of(path):
    """Those in the bodies of functions, but for the wording of errors and warnings."""
    tree = ast.parse(path.read_text("utf-8"))

    def visit(node, line):
        if isinstance(node, ast.Raise | ast.JoinedStr):
            return
        line = line and (node.lineno if isinstance(node, ast.stmt) else line)
        yield from (Mutant(path, tree, line, node, new) for new in changed(node) if line)
        is_function = isinstance(node, ast.FunctionDef)
        for child in node.body if is_function else ast.iter_child_nodes(node):
            yield from visit(child, line or is_function)

    return visit(tree, 0)


def is_of_kit(item):
    """Whether a test is a contract's law or a check of a combination, and so ships with tnframe."""
    return isinstance(item.instance, PartContract) or item.path.name == "test_combinations.py"


class Run:
    """A pytest plugin, which takes over once the tests are collected."""

    def __init__(self, options):
        self.options, self.seconds, self.reaching = options, {}, defaultdict(list)

    def pytest_runtestloop(self, session):
        self.trace(session.items)
        paths = sorted(path for name in PACKAGES for path in ROOT.glob(f"tnframe/{name}/*.py"))
        everything = [mutant for path in paths for mutant in mutants_of(path)]
        sample = random.Random(self.options.seed).sample(everything, self.options.count)
        running, killers = {}, []
        while sample or running:
            if sample and len(running) < self.options.jobs:
                mutant = sample.pop()
                running[self.start(mutant)] = mutant
                continue
            child, status = os.wait()
            killers.append({0: "survived", 256: "kit", 512: "own tests"}.get(status, "crash"))
            print(f"{killers[-1]:>9}  {running.pop(child)}", flush=True)
        for name in "kit", "own tests", "crash", "survived":
            print(f"{name}: {killers.count(name)} of {len(killers)}, drawn from {len(everything)}")
        return True

    def trace(self, items):
        tracer = coverage.Coverage(None, include=[f"{ROOT}/tnframe/{name}/*" for name in PACKAGES])
        with tracer.collect():
            for number, item in enumerate(items):
                tracer.switch_context(str(number))
                reports = runtestprotocol(item, log=False)
                if any(report.failed for report in reports):
                    print(f"{item.nodeid} fails without a mutant, and is left out.")
                else:
                    self.seconds[item] = sum(report.duration for report in reports)
        data = tracer.get_data()
        for path in data.measured_files():
            for line, numbers in data.contexts_by_lineno(path).items():
                self.reaching[path, line] = [items[int(number)] for number in numbers if number]

    def chosen(self, mutant, of_kit):
        """Tests that reach it, within the time allowed. Each law comes once before any twice."""
        reaching = self.reaching[str(mutant.path), mutant.line]
        turns, keys = defaultdict(int), {}
        for item in sorted(self.seconds.keys() & reaching, key=self.seconds.get):
            turns[item.cls, item.function] += 1
            keys[item] = self.seconds[item] * turns[item.cls, item.function] ** 2
        left = self.options.seconds
        for item in sorted(keys, key=keys.get):
            if is_of_kit(item) == of_kit and left > 0:
                left -= self.seconds[item]
                yield item

    def start(self, mutant):
        if child := os.fork():
            return child
        signal.alarm(20 * self.options.seconds)  # a mutant may loop for ever
        mutant.plant()
        for status, of_kit in (1, True), (2, False):
            for item in self.chosen(mutant, of_kit):
                if any(report.failed for report in runtestprotocol(item, log=False)):
                    os._exit(status)
        return os._exit(0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=5, help="of the kit, and of other tests")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = ["-qs", "--tb=no", "-m", "not slow", "--disable-warnings", *TESTS.split()]
    sys.exit(pytest.main(arguments, [Run(parser.parse_args())]))
