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
    target: Annotated[Path, option("Texts from where the model will run.", "--target", "-t")],
    n: Annotated[int, option("How many rows to choose.", "-n")],
    output: Annotated[
        Path | None,
        option(
            "The file to write, in the format of its ending. Else JSON Lines are printed.",
            "--output",
            "-o",
        ),
    ] = None,
    method: Annotated[
        str, option("auto, subset, instance, domain, random or balanced.", metavar="NAME")
    ] = "auto",
    representation: options.Representation = "terms",
    metric: options.Metric = "js",
    balance_labels: Annotated[
        bool, option("Pick equally from each label.", "--balance-labels")
    ] = False,
    keep_duplicates: Annotated[
        bool, option("Allow repeats, and copies of target texts.", "--keep-duplicates")
    ] = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    domain_column: options.DomainColumn = None,
    vocabulary_size: options.VocabularySize = defaults.VOCABULARY_SIZE,
    stop_words: options.StopWords = "auto",
    min_word_length: options.MinWordLength = 1,
    placeholders: options.Placeholders = False,
    subset_size: options.SubsetSize = defaults.SUBSET_SIZE,
    subsets: options.Subsets = defaults.SUBSETS,
    smoothing: options.Smoothing = defaults.SMOOTHING,
) -> None:
    """Choose the n rows of a pool to train on, or to annotate."""
    from domainsift.cli import terminal
    from domainsift.cli.summary import print_summary

    with terminal.explaining_mistakes(context):
        with terminal.progress_bar(quiet) as progress:
            chosen = domainsift.select(
                pool,
                target,
                n,
                method=method,
                representation=representation,
                metric=metric,
                seed=seed,
                device=device,
                balance_labels=balance_labels,
                keep_duplicates=keep_duplicates,
                subset_size=subset_size,
                subsets=subsets,
                smoothing=smoothing,
                vocabulary_size=vocabulary_size,
                stop_words=stop_words,
                min_word_length=min_word_length,
                placeholders=placeholders,
                text_column=text_column,
                label_column=label_column,
                domain_column=domain_column,
                output=output,
                progress=progress,
            )
        if as_json or output is None:
            terminal.print_json(_as_json(chosen) if as_json else _as_json_lines(chosen))
    if not quiet:
        print_summary(chosen, output)


def _as_json(chosen: "Selection") -> bytes:
    from domainsift.corpus.cells import as_json

    return as_json(chosen.to_dict()) + b"\n"


def _as_json_lines(chosen: "Selection") -> bytes:
    from domainsift.corpus.columns import Columns
    from domainsift.corpus.formats import JSON_LINES

    stream = io.BytesIO()
    JSON_LINES.write(chosen.rows(), stream, Columns())
    return stream.getvalue()
