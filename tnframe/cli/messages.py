"""What the commands say on standard error."""

import warnings
from typing import Any

import click


class Mistake(click.ClickException):
    """Something that the user can mend."""

    exit_code = 2


class PlainGroup(click.Group):
    """Shows the library's errors and warnings as one plain message each, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        shown: set[str] = set()

        def show(message: Warning | str, *where: Any) -> None:
            if str(message) not in shown:
                shown.add(str(message))
                note(f"Warning: {message}")

        with warnings.catch_warnings():
            warnings.showwarning = show  # type: ignore[assignment]
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click ends quietly, as `tnframe predict ... | head` needs
            except (ValueError, ImportError, OSError) as error:
                raise Mistake(str(error)) from error


def note(message: str) -> None:
    """Tell the user something, apart from the results."""
    click.echo(message, err=True)
