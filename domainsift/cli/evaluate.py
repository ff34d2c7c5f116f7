"""`domainsift evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import domainsift
from domainsift import defaults
from domainsift.cli import options
from domainsift.cli.options import option


def evaluate(
    context: typer.Context,
    pool: options.Pool,
    n: Annotated[list[int], option("How many rows to choose. Repeat it for a curve.", "-n")],
    target: Annotated[
        list[Path] | None,
        option("Labelled texts to score on. Without it, each domain in turn.", "--target", "-t"),
    ] = None,
    methods: Annotated[
        list[str],
        option(
            f"{options.METHODS}. Repeat it to compare. NAME:METRIC gives one its own metric.",
            "--method",
            metavar="NAME",
        ),
    ] = ["auto"],  # noqa: B006
    estimator: Annotated[
        str, option("svm, naive-bayes, logistic, dann or msda-dann.", metavar="NAME")
    ] = "svm",
    seeds: Annotated[int, option("How many seeds to run, from --seed on.")] = defaults.SEEDS,
    target_size: Annotated[
        int | None, option("Show a method at most so many of the target's texts.")
    ] = None,
    representation: options.Representation = "auto",
    word_vectors: options.WordVectors = None,
    autoencoder: options.Autoencoder = None,
    epochs: options.Epochs = defaults.EPOCHS,
    encoder: options.Encoder = None,
    vectors: options.Vectors = None,
    target_vectors: options.TargetVectors = None,
    metric: options.Metric = "auto",
    balance_labels: options.BalanceLabels = False,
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
    """Train on selections, on random rows and on the whole pool, and compare their accuracy."""
    arguments = options.for_library(locals())
    from domainsift.cli import terminal

    with terminal.explaining_mistakes(context):
        with terminal.progress_bar(quiet) as progress:
            evaluation = domainsift.evaluate(**arguments, progress=progress)
        terminal.print_result(evaluation, as_json, quiet)
