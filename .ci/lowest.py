"""Installs tnframe and its `testing` extra at the lowest versions that pyproject.toml allows."""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
required = project["dependencies"] + project["optional-dependencies"]["testing"]
pins = [requirement.replace(">=", "==") for requirement in required]
subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *pins, "-e", ROOT], check=True)
