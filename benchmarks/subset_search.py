"""Subsets scored a second on `reviews16`, beside dense batched torch on the same device.

python -m benchmarks.subset_search [TARGET...]

Our figure covers a whole search for 1,600 rows: counting, set-up, and drawing the subsets. The
baseline is handed its dense matrix and its subsets, and runs at its fastest batch size.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

import domainsift as ds
from benchmarks.pools import data_folder
from benchmarks.timing import machine, measure
from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import open_sources
from domainsift.corpus.pool import Texts, read_pool
from domainsift.corpus.usable import usable_rows
from domainsift.kernels import Rows, SubsetSearch
from domainsift.kernels.devices import torch_workers
from domainsift.selection import run
from domainsift.selection.job import Job, Target
from domainsift.selection.subset import draw_subsets


def _kl(p: Tensor, q: Tensor) -> Tensor:
    return (p * (p / q).clamp_min(1e-30).log()).sum(-1)


def _js(p: Tensor, q: Tensor) -> Tensor:
    middle = (p + q).clamp_min(1e-30) / 2
    return (_kl(p, middle) + _kl(q, middle)) / 2


PLAIN = {
    "js": _js,
    "kl": _kl,
    "chi2": lambda p, q: ((p - q) ** 2 / q).sum(-1),
    "cosine": lambda p, q: 1 - (p @ q) / (p.norm(dim=-1) * q.norm()),
}


def dense_best(metric: str, counts: Tensor, target: Tensor, subsets: Tensor, batch: int) -> int:
    scores = []
    for block in subsets.split(batch):
        pooled = embedding_bag(block, counts, mode="sum")
        if metric != "cosine":
            pooled = pooled / pooled.sum(1, keepdim=True)
        scores.append(PLAIN[metric](pooled, target))
    return int(torch.cat(scores).argmin())


def compare(job: Job, rows: Rows, counts: Tensor) -> str:
    settings, distance = job.settings, job.metric(job.targets[0]).distance
    rng = np.random.default_rng(0)
    subsets = job.tensor(draw_subsets(rng, len(rows), settings.subset_size, settings.subsets))
    baseline = partial(dense_best, settings.metric, counts, distance.target.float(), subsets)
    batch = min(
        (16, 64, 256, 2048), key=lambda size: measure(partial(baseline, size), 1, 0).seconds
    )
    assert baseline(batch) == SubsetSearch(rows, distance, settings.subset_size).best(subsets)[0]
    dense = settings.subsets / measure(partial(baseline, batch), runs=3).seconds
    rounds = settings.n // settings.subset_size
    ours = settings.subsets * rounds / measure(partial(run.pick, job)).seconds
    return f"{ours:,.0f} against {dense:,.0f} a second, {ours / dense:.0f}x"


def main(names: list[str]) -> None:
    print(machine())
    folder = data_folder() / "reviews16"
    with torch_workers() as workers:
        pool = read_pool(open_sources(folder, "The pool", Columns()), workers)
        for name in names:
            path = folder / f"{name}.jsonl.gz"
            settings = ds.select(folder, path, 1600, method="subset").settings
            texts = Texts.filled(read_pool(open_sources(path, name, Columns()), workers))
            targets, usable = [Target(name, texts)], usable_rows(pool, [texts]).texts
            for metric in PLAIN:
                job = run.make_job(usable, targets, None, replace(settings, metric=metric), workers)
                rows = job.vectors(usable)
                print(f"{name}, {metric}: {compare(job, rows, rows.to_dense())}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["electronics"])
