"""A sparse matrix of counts as a pool, so that it takes the same path as text.

Each column is a word, spelled as its number. A row's words are shuffled, so keeping its last ones
thins it at random.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from domainsift.corpus.cells import Categories
from domainsift.corpus.memory import as_list
from domainsift.corpus.pool import Pool, Shard
from domainsift.corpus.tokens import Tokens
from domainsift.errors import InputError

MOST_WORDS = 500_000_000
_SHARD_WORDS = 1 << 21


def is_matrix(corpus: Any) -> bool:
    return hasattr(corpus, "tocsr")


def matrix_pool(matrix: Any, name: str, labels: Any = None) -> Pool:
    matrix = _checked(matrix, name)
    labels = [None] * matrix.shape[0] if labels is None else as_list(labels, f"{name}'s labels")
    if len(labels) != matrix.shape[0]:
        raise InputError(f"{name} has {matrix.shape[0]:,} rows but {len(labels):,} labels.")
    offsets = np.r_[0, np.cumsum(matrix.data)][matrix.indptr]
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], _SHARD_WORDS))
    cuts = np.unique(np.r_[0, cuts, len(labels)])
    shards = [
        Shard(
            _tokens(matrix[start:end]),
            Categories.of(labels[start:end]),
            Categories.missing(end - start),
            np.zeros(end - start, np.int32),
            np.arange(start, end),
        )
        for start, end in pairwise(cuts)
    ]
    return Pool(shards, [])


def _checked(matrix: Any, name: str) -> Any:
    if matrix.ndim != 2:
        raise InputError(f"{name} must have a row for each document and a column for each term.")
    matrix = matrix.tocsr().astype(np.float64)
    matrix.sum_duplicates()
    values = matrix.data
    wrong = ~np.isfinite(values) | (values < 0) | (values != values.round())
    if wrong.any():
        row = np.searchsorted(matrix.indptr, wrong.argmax(), "right") - 1
        raise InputError(
            f"{name}, row {row}: {values[wrong.argmax()]:g} is not a count. "
            "Give whole counts, as CountVectorizer makes them, and not tf-idf."
        )
    if values.sum() > MOST_WORDS:
        raise InputError(f"{name}'s counts add up to over {MOST_WORDS:,}. Give a sample of it.")
    return matrix.astype(np.int64)


def _scattered(numbers: np.ndarray) -> np.ndarray:
    keys = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return (keys ^ keys >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)


def _tokens(matrix: Any) -> Tokens:
    columns, ids = np.unique(matrix.indices, return_inverse=True)
    ends = np.cumsum(matrix.data)
    offsets = np.r_[0, ends][matrix.indptr]
    ids, word_keys = np.repeat(ids.astype(np.int32), matrix.data), _scattered(columns)
    sums = np.r_[np.uint64(0), np.cumsum(_scattered(word_keys)[ids])]
    text_keys = np.diff(sums[offsets]) | np.uint64(1)  # a row of zeros is a document too
    # The shuffle depends on a row's own counts alone.
    rows = np.repeat(np.arange(len(text_keys)), np.diff(offsets))
    places = (np.arange(len(ids)) - offsets[rows]).astype(np.uint64)
    order = rows << 32 | (_scattered(text_keys[rows] + places) >> np.uint64(32)).astype(np.int64)
    spellings = "".join(f"{column:019}" for column in columns.tolist()).encode()
    spelling_offsets = 19 * np.arange(len(columns) + 1)
    return Tokens(ids[order.argsort()], offsets, word_keys, spellings, spelling_offsets, text_keys)
