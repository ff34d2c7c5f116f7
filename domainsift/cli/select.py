"""`domainsift select`."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import domainsift
from domainsift import defaults
from domainsift.cli import options
from domainsift.cli.options import option

if TYPE_CHECKING:
    from domainsift import Selection


def select(
    context: typer.Context,
    pool: options.Pool,
    target: Annotated[
        list[Path],
        option("Texts from where the model will run. Repeat it for several.", "--target", "-t"),
    ],
    n: Annotated[int, option("How many rows to choose.", "-n")],
    output: Annotated[
        Path | None,
        option(
            "The file to write, in the format of its ending. Else JSON Lines are printed.",
            "--output",
            "-o",
        ),
    ] = None,
    method: Annotated[str, option(f"{options.METHODS}.", metavar="NAME")] = "auto",
    representation: options.Representation = "auto",
    word_vectors: options.WordVectors = None,
    autoencoder: options.Autoencoder = None,
    epochs: options.Epochs = defaults.EPOCHS,
    encoder: options.Encoder = None,
    vectors: options.Vectors = None,
    target_vectors: options.TargetVectors = None,
    metric: options.Metric = "auto",
    extend: Annotated[
        list[Path] | None, option("An earlier selection, to pick n more rows for.")
    ] = None,
    target_weights: Annotated[
        list[float] | None, option("A target's share. Give one for each.", "--target-weight")
    ] = None,
    no_labels: Annotated[bool, option("Ignore the pool's labels.", "--no-labels")] = False,
    balance_labels: options.BalanceLabels = False,
    keep_duplicates: Annotated[
        bool, option("Allow repeats, and copies of target texts.", "--keep-duplicates")
    ] = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    cluster: options.Cluster = None,
    report: options.Report = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    domain_column: options.DomainColumn = None,
    vocabulary_size: options.VocabularySize = None,
    stop_words: options.StopWords = "auto",
    min_word_length: options.MinWordLength = None,
    placeholders: options.Placeholders = False,
    subset_size: options.SubsetSize = defaults.SUBSET_SIZE,
    subsets: options.Subsets = defaults.SUBSETS,
    smoothing: options.Smoothing = defaults.SMOOTHING,
    sample: options.Sample = False,
) -> None:
    """Choose the n rows of a pool to train on, or to annotate."""
    arguments = options.for_library(locals())
    from domainsift.cli import terminal

    with terminal.explaining_mistakes(context):
        with terminal.progress_bar(quiet) as progress:
            chosen = domainsift.select(**arguments, progress=progress)
        if as_json or output is None:
            terminal.print_json(chosen.to_dict() if as_json else _as_json_lines(chosen))
    if not quiet:
        written = f"\n\nWritten to {terminal.inert(str(output))}." if output else ""
        terminal.console().print(f"{chosen}{written}", soft_wrap=True)


def _as_json_lines(chosen: "Selection") -> bytes:
    from domainsift.corpus.columns import Columns
    from domainsift.corpus.formats import JSON_LINES

    stream = io.BytesIO()
    JSON_LINES.write(chosen.records(), stream, Columns())
    return stream.getvalue()
