"""The device tests, and the GPU's timings as JSON. It needs no network and no outside data.

python -m benchmarks.gpu [FIGURES.json] [--rows N]

Without a GPU, the tests run on the imitation device and the timings on the CPU.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch

import domainsift as ds
from benchmarks.subset_search import dense_best
from benchmarks.synthetic import Shape
from benchmarks.timing import machine, measure
from domainsift.api.arguments import read_targets, selection_settings
from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import open_sources
from domainsift.corpus.pool import read_pool
from domainsift.kernels import DenseRows, SubsetSearch, cosine_distance, lowest
from domainsift.kernels.devices import choose_device, torch_workers
from domainsift.selection import run
from domainsift.selection.methods import METHODS
from domainsift.selection.sources.rankers import CMEK_METRICS
from domainsift.selection.subset import draw_subsets, search_subsets

Timings = Iterator[tuple[str, Callable[[], object]]]

N = 1600
_DENSE_CELLS = 1_000_000_000  # of the baseline's matrix, which therefore holds a part of the pool


def run_tests() -> dict[str, object]:
    tests = sorted((Path(__file__).parents[1] / "tests").glob("test_*.py"))
    files = [file for file in tests if re.search(r"def test\w+\([^)]*\bdevice\b", file.read_text())]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-m", "device", *files]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    print(done.stdout + done.stderr, flush=True)
    return {"passed": done.returncode == 0, "summary": done.stdout.strip().rpartition("\n")[2]}


def subset_search(index: ds.Index, target: list[str]) -> Timings:
    settings = selection_settings(n=N, method="subset")
    with torch_workers() as workers:
        sources = {"The target": open_sources(target, "The target", Columns())}
        targets = read_targets(sources, [1.0], settings, workers)
        pool = read_pool(open_sources(index, "The pool", Columns()), workers)
        usable = run.find_usable(pool, targets, None, settings)[0].texts
        job = run.make_job(usable, targets, None, settings, workers)
        rows, distance = job.vectors(usable), job.metric(targets[0]).distance
        set_up = partial(SubsetSearch, rows, distance, settings.subset_size)
        yield "subset search, set-up", set_up
        rng, members = np.random.default_rng(0), np.arange(len(rows))
        yield "subset search, 80 rounds", partial(search_subsets, set_up(), job, rng, members, N)
        counts = next(rows.blocks(len(rows.values), _DENSE_CELLS // rows.width)).to_dense()
        drawn = job.tensor(draw_subsets(rng, len(counts), settings.subset_size, settings.subsets))
        for batch in (64, 20_000):
            baseline = partial(dense_best, "js", counts, distance.target.float(), drawn, batch)
            yield f"dense torch, 1 round in batches of {batch}", baseline


def timings(rows: int, folder: Path) -> Timings:
    shape, device = Shape(), choose_device("auto")
    pq.write_table(shape.table(rows), folder / "pool.parquet")
    index = ds.Index.build(folder / "pool.parquet", folder / "index")
    target = shape.table(500, seed=1, domain=3)["text"].to_pylist()
    yield from subset_search(index, target)
    for method in METHODS:
        yield f"{method}, on an open index", partial(ds.select, index, target, N, method=method)
    vectors = DenseRows(torch.randn(rows, 384, device=device))
    yield "dense ranking", lambda: lowest(cosine_distance(vectors, vectors.matrix[0]), N)
    corpora = Shape(words=18, domains=13).table(rows // 12)
    yield "the four CMEK matrices", lambda: [ds.distances(corpora, m) for m in CMEK_METRICS]
    yield "rank", partial(ds.rank, corpora, target)
    codes = {"method": "instance", "representation": "autoencoder", "epochs": 5}
    yield "an autoencoder of 5 epochs", partial(ds.select, corpora, target, 100, **codes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", type=Path, default=Path("gpu-figures.json"))
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    tests, figures = run_tests(), {}
    record = {"machine": machine(), "rows": arguments.rows, "tests": tests, "timings": figures}
    with tempfile.TemporaryDirectory() as folder:
        for name, work in timings(arguments.rows, Path(folder)):
            timing = measure(work, runs=3 if torch.cuda.is_available() else 1)
            figures[name] = asdict(timing)
            print(f"{name}: {timing}", flush=True)
            arguments.output.write_text(json.dumps(record, indent=2))
    sys.exit(not tests["passed"])


if __name__ == "__main__":
    main()
