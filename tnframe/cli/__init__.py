"""The command line."""

import click

from tnframe.cli.demo import demo
from tnframe.cli.plugins import plugins


@click.group(commands=[demo, plugins])
@click.version_option(package_name="tnframe")
def main() -> None:
    """Learn a function from a table, and say how sure it is."""
