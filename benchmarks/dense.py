"""Dense subset search beside a plain `embedding_bag`, and ranking beside bare FAISS.

python -m benchmarks.dense

The codes are those of the autoencoder that `benchmarks.paper1` keeps, which is trained if need be.
"""

from functools import partial

import faiss
import numpy as np
import torch

from benchmarks.pools import CACHE, data_folder
from benchmarks.subset_search import dense_best
from benchmarks.timing import machine, measure
from domainsift.api.arguments import selection_settings
from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import open_sources
from domainsift.corpus.pool import read_pool
from domainsift.evaluation.protocol import domain_trials
from domainsift.kernels import Cosine, DenseRows, Rows, SubsetSearch, nearest_rows
from domainsift.kernels.devices import torch_workers
from domainsift.selection import run
from domainsift.selection.job import Target
from domainsift.selection.subset import draw_subsets


def compare(codes: Rows, target: torch.Tensor) -> str:
    """Both sides get the codes and the subsets of 80 rounds. Our time includes the set-up."""
    rng = np.random.default_rng(0)
    rounds = [torch.from_numpy(draw_subsets(rng, len(codes), 20, 20_000)) for _ in range(80)]

    def ours() -> list[int]:
        search = SubsetSearch(codes, Cosine(target), 20)
        return [search.best(subsets)[0] for subsets in rounds]

    def plain(batch: int, count: int = 80) -> list[int]:
        best = partial(dense_best, "cosine", codes.to_dense(), target.float(), batch=batch)
        return list(map(best, rounds[:count]))

    batch = min((64, 256, 2048), key=lambda size: measure(partial(plain, size, 2), 1).seconds)
    assert ours() == plain(batch)
    fast, slow = (measure(work, 1, 0).seconds for work in (ours, partial(plain, batch)))
    return f"{fast:.2f} s against {slow:.2f} s, {slow / fast:.1f}x"


def subsets_of_codes() -> None:
    CACHE.mkdir(exist_ok=True)
    settings = selection_settings(n=1600, method="subset", autoencoder=CACHE / "paper1-reviews.npz")
    with torch_workers() as workers:
        pool = read_pool(open_sources(data_folder() / "reviews16", "The pool", Columns()), workers)
        for trial in domain_trials(pool)[0][2::4]:
            usable, targets = trial.usable.texts, [Target(trial.name, trial.texts)]
            job = run.make_job(usable, targets, None, settings, workers)
            result = compare(job.vectors(usable), job.vectors.total(trial.texts))
            print(f"{trial.name}: {result}", flush=True)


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
