"""The `absazoo` command."""

import io
import signal
import sys
from typing import NoReturn

import typer

from absazoo.cli import catalogue, comparing, labelling, runs, tracking, tuning
from absazoo.errors import UserError, resource_fault

app = typer.Typer(
    help="Train, compare and use aspect-based sentiment models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (catalogue, runs, tuning, comparing, labelling, tracking):
    for command in module.COMMANDS:
        app.command()(command)


def main() -> None:
    # Ctrl-C's path, so that a terminated job too closes its MLflow run and keeps its checkpoint.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a review may hold what the terminal cannot show
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="absazoo")
    except UserError as error:
        _fail(str(error), status=2)
    except Exception as error:
        if not (message := resource_fault(error)):
            raise
        _fail(message, status=1)


def _fail(message: str, status: int) -> NoReturn:
    from absazoo.reports.terminal import say

    say(f"Error: {message}", stderr=True)
    sys.exit(status)
