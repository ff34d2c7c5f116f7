"""The command line: it parses, calls the public functions and prints."""

import gc
import signal
import sys
from typing import Annotated

import typer

import domainsift
from domainsift.cli.distance import distance
from domainsift.cli.evaluate import evaluate
from domainsift.cli.index import index
from domainsift.cli.rank import rank
from domainsift.cli.select import select

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command(no_args_is_help=True)(select)
app.command(no_args_is_help=True)(rank)
app.command(no_args_is_help=True)(distance)
app.command(no_args_is_help=True)(evaluate)
app.command(no_args_is_help=True)(index)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"domainsift {domainsift.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Choose the training data that fits a target domain."""


def main() -> None:
    # Scanning torch's objects, while it loads and again at exit, would take a third of a small run.
    gc.set_threshold(1_000_000)
    # As Ctrl-C does, a request to stop unwinds the stack, which removes unfinished files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="domainsift")
    finally:
        gc.freeze()
