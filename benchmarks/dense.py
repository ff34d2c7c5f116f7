"""Dense subset search beside a plain `embedding_bag`, and ranking beside bare FAISS.

python -m benchmarks.dense

The codes are those of the autoencoder that `benchmarks.paper1` keeps, which is trained if need be.
"""

from functools import partial

import faiss
import numpy as np
import torch

from benchmarks.pools import CACHE, data_folder
from benchmarks.subset_search import compare
from benchmarks.timing import machine, measure
from domainsift.api.arguments import selection_settings
from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import open_sources
from domainsift.corpus.pool import read_pool
from domainsift.evaluation.protocol import domain_trials
from domainsift.kernels import Cosine, DenseRows, nearest_rows
from domainsift.kernels.devices import torch_workers
from domainsift.selection import run
from domainsift.selection.job import Target


def subsets_of_codes() -> None:
    CACHE.mkdir(exist_ok=True)
    settings = selection_settings(n=1600, method="subset", autoencoder=CACHE / "paper1-reviews.npz")
    with torch_workers() as workers:
        pool = read_pool(open_sources(data_folder() / "reviews16", "The pool", Columns()), workers)
        for trial in domain_trials(pool)[0][3::3]:
            usable, targets = trial.usable.texts, [Target(trial.name, trial.texts)]
            job = run.make_job(usable, targets, None, settings, workers)
            rows = job.vectors(usable)
            print(f"{trial.name}: {compare(job, rows, rows.to_dense())}", flush=True)


def bare_faiss(vectors: np.ndarray, centroid: np.ndarray, count: int) -> np.ndarray:
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    return index.search(centroid[None], count)[1][0]


def a_million_vectors() -> None:
    """They have unit length, so that bare FAISS is spared the normalising."""
    vectors = np.random.default_rng(0).standard_normal((1_000_000, 384), np.float32)
    faiss.normalize_L2(vectors)
    centroid = vectors[:500].mean(0)
    rows, cosine = [DenseRows(torch.from_numpy(vectors))], Cosine(torch.from_numpy(centroid))
    for count in (1600, 100_000):
        ours = partial(nearest_rows, rows, cosine, count)
        theirs = partial(bare_faiss, vectors, centroid, count)
        assert np.isin(ours()[0].numpy(), theirs()).mean() > 0.999
        fast, bare = measure(ours), measure(theirs)
        print(f"n = {count:,}: {fast}, against {bare}, {fast.seconds / bare.seconds:.2f} times")


if __name__ == "__main__":
    print(machine())
    a_million_vectors()
    subsets_of_codes()
