"""Standard error and standard output: progress, mistakes and data."""

import json
import os
import re
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from domainsift import workers
from domainsift.display import as_text, inert
from domainsift.errors import InputError, InputWarning

_SECONDS_BEFORE_BAR = 0.7


def console(stderr: bool = True) -> Console:
    """Users' names and texts are printed, so nothing is read as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def explaining_mistakes(context: typer.Context) -> Iterator[None]:
    """End with the message alone and status 2, naming options where it names arguments."""
    options = {parameter.name: parameter.opts[0] for parameter in context.command.params}

    def say(kind: str, message: object) -> None:
        text = re.sub(r"`(\w+)`", lambda found: options.get(found[1], found[0]), str(message))
        print(f"{kind}: {inert(text)}", file=sys.stderr)

    try:
        with warnings.catch_warnings(action="default", category=InputWarning):
            warnings.showwarning = lambda message, *_, **__: say("Note", message)
            yield
    except (InputError, OSError) as error:
        say("Error", error)
        raise typer.Exit(2) from None


@contextmanager
def progress_bar(quiet: bool) -> Iterator[workers.Progress | None]:
    """A bar that appears only on a terminal, and only once the work proves long."""
    if quiet or not console().is_terminal:
        yield None
        return
    columns = TextColumn("{task.description:<10}"), BarColumn(), TaskProgressColumn()
    bar = Progress(*columns, console=console(), transient=True, redirect_stdout=False)
    task, began = bar.add_task("", total=1), None

    def report(step: str, share: float) -> None:
        nonlocal began
        began = began or time.monotonic()
        bar.update(task, description=step, completed=share)
        if time.monotonic() - began > _SECONDS_BEFORE_BAR:
            bar.start()

    try:
        yield report
    finally:
        bar.stop()


def print_result(result: Any, as_json: bool, quiet: bool) -> None:
    """The findings go to standard output, and what they rest on to standard error."""
    if as_json:
        print_json(result.to_dict())
    else:
        console(stderr=False).print(as_text(result.findings()), soft_wrap=True)
    if not quiet:
        console().print(as_text(result.background()), soft_wrap=True)


def print_json(result: dict[str, Any] | bytes) -> None:
    """Write a result, or ready JSON Lines, to standard output."""
    data = result if isinstance(result, bytes) else json.dumps(result).encode() + b"\n"
    if sys.stdout.isatty():
        lines = data.decode(errors="replace").split("\n")
        data = "\n".join(map(inert, lines)).encode()
    try:
        unwritten = memoryview(data)
        while unwritten:
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes again at exit, and would report the same failure with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(141) from None
        raise InputError(f"Standard output cannot be written: {error.strerror}.") from None
