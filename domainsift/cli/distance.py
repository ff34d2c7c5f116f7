"""`domainsift distance`."""

from pathlib import Path
from typing import Annotated

import typer

import domainsift
from domainsift import defaults
from domainsift.cli import options
from domainsift.cli.options import option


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
    report: options.Report = None,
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
        terminal.print_result(distances, as_json, quiet)
