"""The `absazoo` command."""

import sys

import typer

from absazoo.cli import catalogue, comparing, labelling, runs, tracking, tuning
from absazoo.errors import UserError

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
    try:
        app(prog_name="absazoo")
    except UserError as error:
        from absazoo.reports.terminal import say

        say(f"Error: {error}", stderr=True)
        sys.exit(2)
