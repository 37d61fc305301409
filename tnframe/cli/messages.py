"""What the commands say on standard error."""

import click


class Mistake(click.ClickException):
    """Something that the user can mend."""

    exit_code = 2


def note(message: str) -> None:
    """Tell the user something, apart from the results."""
    click.echo(message, err=True)
