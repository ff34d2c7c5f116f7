"""`domainsift rank`."""

from pathlib import Path
from typing import Annotated

import typer

import domainsift
from domainsift import defaults
from domainsift.cli import options
from domainsift.cli.options import option


def rank(
    context: typer.Context,
    sources: Annotated[
        list[Path], typer.Argument(help="Labelled corpora, or one whose domains are ranked.")
    ],
    target: Annotated[Path, option("Texts from where the model will run.", "--target", "-t")],
    method: Annotated[
        str, option(f"auto, agreement, cmek, {options.CORPUS_METRICS}.", metavar="NAME")
    ] = "auto",
    metrics: Annotated[
        list[str] | None,
        option("For cmek: a distance to predict from. Repeat it.", "--metric", metavar="NAME"),
    ] = None,
    top: Annotated[int | None, option("Recommend the best K sources.", metavar="K")] = None,
    representation: options.Representation = "auto",
    word_vectors: options.WordVectors = None,
    autoencoder: options.Autoencoder = None,
    epochs: options.Epochs = defaults.EPOCHS,
    encoder: options.Encoder = None,
    vectors: options.Vectors = None,
    target_vectors: options.TargetVectors = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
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
    sample_size: options.SampleSize = defaults.SAMPLE_SIZE,
    smoothing: options.Smoothing = defaults.SMOOTHING,
) -> None:
    """Say which corpora to train on, and what error to expect."""
    arguments = options.for_library(locals())
    from domainsift.cli import terminal

    with terminal.explaining_mistakes(context):
        with terminal.progress_bar(quiet) as progress:
            ranking = domainsift.rank(**arguments, progress=progress)
        terminal.print_result(ranking, as_json, quiet)
