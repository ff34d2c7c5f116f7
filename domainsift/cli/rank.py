"""`domainsift rank`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import domainsift
from domainsift import defaults
from domainsift.cli import options
from domainsift.cli.options import option

if TYPE_CHECKING:
    from domainsift import Ranking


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
        if as_json:
            terminal.print_json(ranking.to_dict())
        else:
            _print_ranking(ranking)
    if not quiet:
        terminal.console().print("", *ranking.basis, sep="\n", soft_wrap=True)
        for note in ranking.notes:
            terminal.console().print(f"Note: {terminal.inert(note)}", soft_wrap=True)


def _print_ranking(ranking: "Ranking") -> None:
    from domainsift.cli import terminal

    chosen = set(ranking.recommended)
    rows = [
        [name, f"{size:,}", f"{error:.1%}", f"{low:.1%} to {high:.1%}", "yes" * (name in chosen)]
        for name, size, error, (low, high) in zip(
            ranking.names, ranking.rows, ranking.errors, ranking.intervals, strict=True
        )
    ]
    terminal.print_table(["Source", "Rows", "Error", "80% interval", "Train on"], rows)
    terminal.console(stderr=False).print(f"\n{terminal.inert(ranking.advice)}", soft_wrap=True)
