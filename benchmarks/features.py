"""Every feature, through library and command line, on made-up input of two sizes.

python -m benchmarks.features [WORD...]

Only the rows whose names hold one of the words are run. A baseline reads the same files.
"""

import gzip
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import domainsift as ds
from benchmarks import peers
from benchmarks.dsir import run_dsir
from benchmarks.pools import CACHE
from benchmarks.synthetic import Shape, words_of
from benchmarks.tables import print_markdown
from benchmarks.timing import machine, measure
from domainsift.models.corpus_metrics import CORPUS_METRICS

FOLDER = CACHE / "features"
N = 200
ORDINARY = Shape()
WRITERS: dict[str, Callable[[pd.DataFrame, Path], Any]] = {
    "jsonl": partial(pd.DataFrame.to_json, orient="records", lines=True, force_ascii=False),
    "json": partial(pd.DataFrame.to_json, orient="records"),
    "csv": partial(pd.DataFrame.to_csv, index=False),
    "tsv": partial(pd.DataFrame.to_csv, index=False, sep="\t"),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": partial(pd.DataFrame.to_excel, index=False),
    "txt": lambda rows, path: path.write_text("\n".join(rows["text"])),
}


def kept(name: str, write: Callable[[Path], Any]) -> Path:
    if not (FOLDER / name).exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write(FOLDER / f"new-{name}")
        (FOLDER / f"new-{name}").rename(FOLDER / name)
    return FOLDER / name


def corpus(
    rows: int, shape: Shape = ORDINARY, form: str = "jsonl", domain: int | None = None
) -> Path:
    def write(path: Path) -> None:
        table = shape.table(rows, rows + (domain or 0), domain).to_pandas()
        WRITERS[form.partition(".")[0]](table, path)

    return kept(f"{'-'.join(map(str, [rows, domain, *vars(shape).values()]))}.{form}", write)


def small_files(rows: int) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        table = ORDINARY.table(rows).to_pandas()
        for start in range(0, rows, 10):
            WRITERS["csv"](table[start : start + 10], folder / f"{start}.csv")

    return kept(f"files-{rows}", write)


def vectors(rows: int) -> Path:
    matrix = partial(np.random.default_rng(rows).standard_normal, (rows, 384), np.float32)
    return kept(f"{rows}.npy", lambda path: np.save(path, matrix()))


def word_vectors() -> Path:
    def write(path: Path) -> None:
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 50)).round(4))
        table.index = words_of("latin")[:50_000].to_pylist()
        path.write_bytes(gzip.compress(table.to_csv(sep=" ", header=False).encode(), 1))

    return kept("words.txt.gz", write)


def dsir(pool: Path, target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run_dsir(pool, target, N, Path(folder))


@dataclass(frozen=True)
class Call:
    command: str
    inputs: list[Path]
    options: dict[str, Any] = field(default_factory=dict)
    baseline: Callable[[], object] | None = None

    def in_library(self) -> None:
        functions = {"distance": ds.distances, "index": ds.Index.build}
        options = {
            "methods" if (self.command, k) == ("evaluate", "method") else k: v
            for k, v in self.options.items()
        }
        (functions.get(self.command) or getattr(ds, self.command))(self.inputs, **options)

    @property
    def words(self) -> list[object]:
        words = [sys.executable, "-m", "domainsift", self.command, *self.inputs]
        for name, value in self.options.items():
            words += ["-n" if name == "n" else f"--{name.replace('_', '-')}", value]
        return words


def selecting(pool: Path, method: str, target: Path | None = None, **options: Any) -> Call:
    target = target or corpus(500, domain=3)
    baseline = partial(peers.select, pool, target, N, method, options.get("metric", "js"))
    if method in ("guided", "coverage", "importance"):
        baseline = partial(dsir, pool, target) if pool.suffix == ".jsonl" else None
    options = {"target": target, "n": N, "method": method, "output": FOLDER / "out.jsonl"} | options
    return Call("select", [pool], options, baseline)


def representing(rows: int, name: str) -> Call:
    pool, target = corpus(rows), corpus(500, domain=3)
    options, baseline = {}, None
    if name == "embeddings":
        options = {"word_vectors": word_vectors()}
        baseline = partial(peers.nearest_embeddings, pool, target, word_vectors(), N)
    if name == "vectors":
        options = {"vectors": vectors(rows), "target_vectors": vectors(500)}
        baseline = partial(peers.nearest_vectors, pool, *options.values(), N)
    if name == "autoencoder":
        options = {"epochs": 2}
    if name == "encoder":
        pool, target = corpus(rows // 100, Shape(18)), corpus(50, Shape(18), domain=3)
        options = {"encoder": "sentence-transformers/all-MiniLM-L6-v2", "n": 20}
    call = selecting(pool, "instance", target, representation=name, **options)
    return Call("select", call.inputs, call.options, baseline)


def cases() -> Iterator[tuple[str, Callable[[int], Call]]]:
    """Each makes its call for a size of 10,000 or 100,000, which is mostly a number of rows."""
    for method in (
        "guided",
        "coverage",
        "importance",
        "subset",
        "instance",
        "domain",
        "random",
        "balanced",
    ):
        yield f"`{method}`", lambda size, m=method: selecting(corpus(size), m)
    for metric in ("kl", "chi2", "cosine", "proxy-a"):
        yield (
            f"`instance` by `{metric}`",
            lambda size, m=metric: selecting(corpus(size), "instance", metric=m),
        )
    for name in ("embeddings", "autoencoder", "encoder", "vectors"):
        yield f"`instance` on `{name}`", partial(representing, name=name)
    for form in ("jsonl.gz", "json", "csv", "tsv", "parquet", "xlsx", "txt"):
        yield (
            f"`instance` from {form}",
            lambda size, f=form: selecting(corpus(size, form=f), "instance"),
        )
    yield "`instance` from 10,000 files", lambda size: selecting(small_files(size), "instance")
    for name, shape, rows in (
        ("tweets", Shape(words=18), 1),
        ("5,000-word texts", Shape(words=5000), 1 / 40),
        ("Devanagari", Shape(script="devanagari"), 1),
        ("Han", Shape(script="han"), 1),
        ("50 classes", Shape(classes=50), 1),
    ):
        yield (
            f"`guided` on {name}",
            lambda size, s=shape, r=rows: selecting(
                corpus(int(size * r), s), "guided", corpus(int(500 * r), s, domain=3)
            ),
        )
    yield (
        "`domain` on 500 domains",
        lambda size: selecting(corpus(size, Shape(domains=500)), "domain"),
    )
    yield (
        "`guided` for 100,000 target texts",
        lambda size: selecting(corpus(20_000), "guided", corpus(size, domain=3)),
    )
    yield from other_commands()


def other_commands() -> Iterator[tuple[str, Callable[[int], Call]]]:
    short = Shape(words=18, domains=4)
    target = corpus(500, short, domain=3)

    def distance(size: int, metric: str) -> Call:
        pair = [corpus(size // 2, short, domain=domain) for domain in (1, 2)]
        return Call("distance", pair, {"metric": metric}, partial(peers.distance, *pair, metric))

    def rank(size: int, method: str) -> Call:
        baseline = partial(peers.cmek, corpus(size, short), target) if method == "cmek" else None
        return Call("rank", [corpus(size, short)], {"target": target, "method": method}, baseline)

    def evaluate(size: int) -> Call:
        pool, options = corpus(size, short), {"target": target, "n": N, "method": "instance"}
        return Call("evaluate", [pool], options, partial(peers.evaluate, pool, target, N))

    for metric in CORPUS_METRICS:
        yield f"`distance` by `{metric}`", partial(distance, metric=metric)
    for method in ("auto", "agreement", "cmek"):
        yield f"`rank` by `{method}`", partial(rank, method=method)
    yield "`evaluate`", evaluate
    yield "`index`", lambda size: Call("index", [corpus(size)], {"output": FOLDER / "index"})
    yield (
        "`guided` with a report",
        lambda size: selecting(corpus(size), "guided", report=FOLDER / "out.html"),
    )


def rows(wanted: list[str]) -> Iterator[list[str]]:
    baselines: dict[str, float] = {}

    def afresh(work: Any, runs: int = 1) -> Any:
        timings = []
        for _ in range(runs):
            shutil.rmtree(FOLDER / "index", ignore_errors=True)
            timings.append(measure(work, runs=1, warm_up=0))
        return min(timings, key=lambda timing: timing.seconds)

    for name, make in cases():
        if wanted and not any(word in name for word in wanted):
            continue
        calls = make(10_000), make(100_000)
        small, large = (afresh(call.in_library, runs=2).seconds for call in calls)
        commands = [afresh(call.words) for call in calls]
        ratio = ""
        if baseline := calls[1].baseline:
            key = repr(baseline)
            baselines[key] = baselines.get(key) or afresh(baseline).seconds
            ratio = f"{baselines[key] / large:.1f}"
        figures = (f"{s:.2f}" for s in (small, large, *(command.seconds for command in commands)))
        yield [name, *figures, f"{commands[1].peak_gb:.1f}", ratio, f"{large / small:.1f}"]


if __name__ == "__main__":
    print(machine())
    headings = ["Feature", "Library", "× 10", "Command", "× 10", "Peak GB", "Ratio", "Growth"]
    print_markdown(headings, rows(sys.argv[1:]))
