"""From a list of strings to a sparse matrix of every term, beside `CountVectorizer`.

python -m benchmarks.counting [ROWS]
"""

import json
import sys
from functools import partial

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.pools import cached_pool
from benchmarks.timing import machine, measure
from domainsift.corpus.columns import Columns
from domainsift.corpus.counts import Counts, count_terms
from domainsift.corpus.inputs import open_sources
from domainsift.corpus.pool import read_pool
from domainsift.corpus.terms import TermRule
from domainsift.corpus.vocabulary import choose_vocabulary
from domainsift.kernels.devices import torch_workers


def ours(texts: list[str], pairs: bool) -> list[Counts]:
    with torch_workers() as workers:
        pool = read_pool(open_sources(texts, "The pool", Columns()), workers)
        parts = pool.by_shard(np.arange(len(pool)))
        vocabulary = choose_vocabulary(parts, TermRule(min_word_length=2, pairs=pairs), workers)
        return list(workers.map(partial(count_terms, vocabulary), parts))


def main(rows: int) -> None:
    with cached_pool(rows).open("rb") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    print(f"{machine()}\n{rows:,} rows")
    for name, pairs in (("words", False), ("words and pairs", True)):
        fast = measure(partial(ours, texts, pairs))
        vectorizer = CountVectorizer(ngram_range=(1, 1 + pairs))
        plain = measure(partial(vectorizer.fit_transform, texts), runs=1, warm_up=0)
        print(f"{name}: {ours(texts, pairs)[0].width:,} terms in {fast}")
        print(f"  CountVectorizer: {len(vectorizer.vocabulary_):,} terms in {plain}")
        print(f"  {plain.seconds / fast.seconds:.1f}x")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
