"""`domainsift distance`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import domainsift
from domainsift import defaults
from domainsift.cli import options
from domainsift.cli.options import option

if TYPE_CHECKING:
    from domainsift import Distances


def distance(
    context: typer.Context,
    corpora: Annotated[
        list[Path], typer.Argument(help="Two or more corpora, or one whose domains are compared.")
    ],
    metric: Annotated[
        str, option(f"{options.CORPUS_METRICS}. auto: js or cosine.", metavar="NAME")
    ] = "auto",
    representation: options.Representation = "auto",
    word_vectors: options.WordVectors = None,
    autoencoder: options.Autoencoder = None,
    epochs: options.Epochs = defaults.EPOCHS,
    encoder: options.Encoder = None,
    vectors: options.Vectors = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    text_column: options.TextColumn = None,
    domain_column: options.DomainColumn = None,
    vocabulary_size: options.VocabularySize = None,
    stop_words: options.StopWords = "auto",
    min_word_length: options.MinWordLength = None,
    placeholders: options.Placeholders = False,
    sample_size: options.SampleSize = defaults.SAMPLE_SIZE,
    smoothing: options.Smoothing = defaults.SMOOTHING,
) -> None:
    """Measure how far apart corpora are."""
    arguments = options.for_library(locals())
    from domainsift.cli import terminal

    with terminal.explaining_mistakes(context):
        with terminal.progress_bar(quiet) as progress:
            distances = domainsift.distances(**arguments, progress=progress)
        if as_json:
            terminal.print_json(distances.to_dict())
        else:
            _print_matrix(distances, quiet)


def _print_matrix(distances: "Distances", quiet: bool) -> None:
    from domainsift.cli import terminal

    rows = [
        [f"{number} {name}", *(f"{value:.4g}" for value in values)]
        for number, (name, values) in enumerate(
            zip(distances.names, distances.values, strict=True), 1
        )
    ]
    if not quiet:
        metric = distances.settings["metric"]
        terminal.console().print(f"{metric}, from each row's corpus to each column's.\n")
    terminal.print_table(["", *map(str, range(1, len(rows) + 1))], rows)
