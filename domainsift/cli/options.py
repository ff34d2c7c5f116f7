"""The options that commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(text: str, *names: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, metavar=metavar)


def _column(role: str) -> Any:
    return option(f"The column of {role}s, if not named {role}.", panel="Columns", metavar="NAME")


def _space(text: str, metavar: str) -> Any:
    return option(text, panel="Representation", metavar=metavar)


Pool = Annotated[
    list[Path],
    typer.Argument(
        help="Files (JSON, CSV, TSV, xlsx, Parquet, text), folders, globs, an index, or -."
    ),
]
TextColumn = Annotated[str | None, _column("text")]
LabelColumn = Annotated[str | None, _column("label")]
DomainColumn = Annotated[str | None, _column("domain")]

METHODS = "auto, guided, coverage, subset, instance, domain, importance, random or balanced"
CORPUS_METRICS = (
    "js, kl, chi2, cosine, proxy-a, mmd, sinkhorn, marginal-chi2, marginal-kl or marginal-emd"
)
BalanceLabels = Annotated[bool, option("Pick equally from each label.", "--balance-labels")]
Sample = Annotated[
    bool, option("For importance: draw by weight, not the top n.", "--sample", panel="Tuning")
]
Metric = Annotated[
    str, option("js, kl, chi2, cosine or proxy-a. auto: js, or cosine on vectors.", metavar="NAME")
]
Seed = Annotated[int, option("Seeds every random choice.")]
Device = Annotated[str, option("auto, cpu, cuda or cuda:N.", metavar="NAME")]
Cluster = Annotated[
    str | None, option("A Dask scheduler, whose workers see the same files.", metavar="ADDRESS")
]
Report = Annotated[Path | None, option("Also write a page with plots.", metavar="FILE.html")]
Json = Annotated[bool, option("Print the whole result and its settings as JSON.", "--json")]
Quiet = Annotated[bool, option("Show no progress and no summary.", "--quiet", "-q")]

SubsetSize = Annotated[int, option("s: the rows in a subset.", panel="Tuning")]
Subsets = Annotated[int, option("m: the subsets drawn in each round.", panel="Tuning")]
Smoothing = Annotated[
    float, option("For kl and chi2: the share of the target spread over all terms.", panel="Tuning")
]
SampleSize = Annotated[
    int, option("For proxy-a, mmd and sinkhorn: the most texts of a corpus.", panel="Tuning")
]
VocabularySize = Annotated[
    int | None, option("How many of the most frequent terms count.", panel="Terms")
]
StopWords = Annotated[
    str, option("auto, english, none, or a file of words.", panel="Terms", metavar="LIST")
]
MinWordLength = Annotated[int | None, option("Drop words with fewer characters.", panel="Terms")]
Placeholders = Annotated[
    bool,
    option("Make URLs, @names and #tags one word each.", "--placeholders", panel="Terms"),
]

Representation = Annotated[
    str,
    _space(
        "terms, embeddings, autoencoder, encoder or vectors. auto: by the source given.", "NAME"
    ),
]
WordVectors = Annotated[Path | None, _space("A GloVe, word2vec or fastText text file.", "FILE")]
Autoencoder = Annotated[Path | None, _space("Use this one, or train one and save it here.", "FILE")]
Epochs = Annotated[int, _space("How long an autoencoder is trained.", "N")]
Encoder = Annotated[str | None, _space("A sentence-transformers model or its folder.", "NAME")]
Vectors = Annotated[
    list[str] | None, _space("Your own: a column, or an .npy file for each corpus.", "FILE|COLUMN")
]
TargetVectors = Annotated[list[str] | None, _space("Likewise for the target.", "FILE|COLUMN")]


def for_library(parameters: dict[str, Any]) -> dict[str, Any]:
    """A command's parameters are named as the library's, apart from those about printing."""
    own = ("context", "as_json", "quiet")
    return {name: value for name, value in parameters.items() if name not in own}
