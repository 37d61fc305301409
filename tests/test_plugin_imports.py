"""The distributions in plugins/ use only tnframe's public names."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

PLUGINS = Path(__file__).parents[1] / "plugins"
PUBLIC_MODULES = {"tnframe.part", "tnframe.records"}


@pytest.mark.parametrize("path", sorted(PLUGINS.glob("*/src/*/*.py")), ids=lambda p: p.parent.name)
def test_only_public_names_are_used(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "tnframe":
            module = import_module(node.module)
            public = vars(module) if node.module in PUBLIC_MODULES else module.__all__
            assert all(each.name in public and each.name[0] != "_" for each in node.names)
        if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
            assert node.attr == "__init__" or ast.unparse(node.value) == "self"
