"""Every method's accuracy by the protocol, beside DSIR, random rows and the whole pool.

python -m benchmarks.accuracy [methods] [learners] [budgets]
"""

import hashlib
import sys
import tempfile
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import domainsift as ds
from benchmarks.pools import CACHE, data_folder
from domainsift.corpus.pool import Texts
from domainsift.selection import growth
from domainsift.selection.job import Job, Target
from domainsift.selection.methods import METHODS, Method
from domainsift.selection.shares import Picker, by_score, pick_at_once

SIZES = {"reviews16": 1600, "tweets7": 2000, "mixed13": 2000}
OURS = ["guided", "coverage"]
OTHERS = ["importance", "subset", "instance", "instance:proxy-a", "domain", "balanced", "dsir"]


@cache
def _dsir() -> Any:
    from data_selection import HashedNgramDSIR

    with tempfile.TemporaryDirectory() as folder:
        return HashedNgramDSIR([], [], folder, min_example_length=0)


@cache
def _dsir_row(text: str) -> tuple[np.ndarray, np.ndarray]:
    counts = _dsir().featurizer(text)
    return np.flatnonzero(counts), counts[counts > 0]


def _dsir_counts(texts: Texts) -> sparse.csr_array:
    columns, counts = zip(*map(_dsir_row, texts.strings()), strict=True)
    arrays = np.concatenate(counts), np.concatenate(columns), np.cumsum([0, *map(len, columns)])
    return sparse.csr_array(arrays, (len(texts), _dsir().num_buckets))


def dsir_picker(job: Job, target: Target) -> Picker:
    """DSIR's own features, weights and sampling, with each text hashed once for all the runs."""
    pool, wanted = _dsir_counts(job.usable), _dsir_counts(target.texts)
    in_pool, in_target = (counts.sum(0) / counts.sum() for counts in (pool, wanted))
    log_weights = pool @ (np.log(in_target + 1e-8) - np.log(in_pool + 1e-8))
    noise = job.random("dsir").gumbel(size=len(log_weights))
    return by_score(job, job.tensor(log_weights + noise), highest=True)


def minilm(texts: list[str]) -> np.ndarray:
    """all-MiniLM-L6-v2 vectors, computed in bfloat16 and kept for the next run."""
    path = CACHE / f"minilm-{hashlib.sha256(repr(texts).encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").to(torch.bfloat16)
        CACHE.mkdir(exist_ok=True)
        np.save(path, model.encode(texts, convert_to_tensor=True).float().cpu().numpy())
    return np.load(path)


def report(title: str, collection: str, n: Any = None, **settings: Any) -> None:
    print(f"\n{collection}: {title}\n")
    print(ds.evaluate(data_folder() / collection, n=n or SIZES[collection], **settings), flush=True)


def methods() -> None:
    METHODS["dsir"] = Method(partial(pick_at_once, dsir_picker))
    for collection in SIZES:
        report("linear SVM", collection, methods=OURS + OTHERS)


def learners() -> None:
    report("naive Bayes", "reviews16", methods=OURS, estimator="naive-bayes")
    report("logistic on MiniLM", "reviews16", methods=OURS, estimator="logistic", features=minilm)
    scaled = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    report("the same, standardised", "reviews16", methods=OURS, estimator=scaled, features=minilm)


def budgets() -> None:
    report("few and many rows", "reviews16", [100, 10_000], methods=OURS)
    report("a target of 50 texts", "reviews16", methods=OURS, target_size=50)
    with patch.object(growth, "SHORTLIST_WORDS", 900_000):
        report("a shortlist of a quarter of the pool", "reviews16", methods=OURS)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (methods, learners, budgets)}
    for name in sys.argv[1:] or parts:
        parts[name]()
