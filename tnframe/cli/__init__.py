"""The command line. A command is imported when it is asked for, so that help comes at once."""

import io
import sys
import warnings
from collections import UserDict
from pkgutil import resolve_name
from typing import Any

import click

from tnframe.cli.messages import Mistake, note

_COMMANDS = {
    "demo": ("demo:demo", "Fit a small table, and plot the result."),
    "fit": ("fit:fit", "Fit a model to a table, and say how good it is."),
    "predict": ("predict:predict", "Add predictions and intervals to a table."),
    "evaluate": ("evaluate:evaluate", "Report a model's error and coverage on a table."),
    "explain": ("explain:explain", "Add each column's Shapley value to a table."),
    "effect": ("effect:effect", "Say what changing a column does, on average."),
    "export": ("export:export", "Write a model as SQL, ONNX or tables to read."),
    "report": ("page:report_page", "Write an HTML page of a model's scores and effects."),
    "plot": ("plot:plot", "Draw a model's function, intervals or calibration."),
    "compare": ("compare:compare", "Cross-validate parts or learners side by side."),
    "plugins": ("plugins:plugins", "List the parts, and any plugin that failed to load."),
    "new-plugin": ("new_plugin:new_plugin", "Write a package with a working part."),
}


class _Commands(UserDict):
    def __getitem__(self, name: str) -> click.Command:
        command = self.data[name]
        return resolve_name(f"{__name__}.{command}") if isinstance(command, str) else command


class _Group(click.Group):
    """Shows the library's errors and warnings as one plain message each, with no traceback."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        from tnframe.tables.spellings import UnseenCategoryWarning

        shown: set[str] = set()

        def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
            # Each batch of a file may have other unseen categories, and one warning is enough.
            text = str(message)
            subject = text.partition("training:")[0] if category is UnseenCategoryWarning else text
            if subject not in shown:
                shown.add(subject)
                note(f"Warning: {message}")

        with warnings.catch_warnings():
            warnings.showwarning = show  # type: ignore[assignment]
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click ends quietly, as `tnframe predict ... | head` needs
            except (ValueError, ImportError, OSError) as error:
                raise Mistake(str(error)) from error

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])


@click.group(cls=_Group, commands=_Commands({name: at for name, (at, _) in _COMMANDS.items()}))
@click.version_option(package_name="tnframe")
def main() -> None:
    """Learn a function from a table, and say how sure it is."""
