"""`domainsift index`."""

from pathlib import Path
from typing import Annotated

import typer

import domainsift
from domainsift.cli import options
from domainsift.cli.options import option


def index(
    context: typer.Context,
    pool: options.Pool,
    output: Annotated[Path, option("The index's folder: new, or to add to.", "--output", "-o")],
    replace: Annotated[
        bool, option("Hold only these files, with only these options.", "--replace")
    ] = False,
    vectors: Annotated[
        str | None,
        option("Keep a vector for each row, from an .npy file or a column.", metavar="FILE|COLUMN"),
    ] = None,
    encoder: Annotated[
        str | None, option("Keep the vectors of this sentence-transformers model.", metavar="NAME")
    ] = None,
    device: options.Device = "auto",
    cluster: options.Cluster = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    domain_column: options.DomainColumn = None,
    placeholders: options.Placeholders = False,
) -> None:
    """Read a pool once and save it, to use in its place. Run it again to resume or to add files."""
    arguments = options.for_library(locals())
    from domainsift.cli import terminal

    with terminal.explaining_mistakes(context):
        with terminal.progress_bar(quiet) as progress:
            facts = domainsift.Index.build(**arguments, progress=progress).to_dict()
        if as_json:
            terminal.print_json(facts)
    if not quiet:
        files = len(facts["files"])
        terminal.console().print(
            f"{terminal.inert(str(output))} holds {facts['rows']:,} rows of {files:,} "
            f"file{'s' * (files != 1)}{', with vectors' * facts['vectors']}, "
            f"in {facts['bytes'] / 1e6:,.1f} MB.",
            soft_wrap=True,
        )
