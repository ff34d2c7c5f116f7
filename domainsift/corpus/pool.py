"""A pool: a list of immutable shards, and how it is read from its sources."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import numpy as np

from domainsift.corpus.cells import MISSING, Categories
from domainsift.corpus.compiled import KeyIndex
from domainsift.corpus.output import RowLocations
from domainsift.corpus.source import Batch, FileSource, Source
from domainsift.corpus.tokens import EMPTY_KEY, Tokens, tokenise
from domainsift.errors import InputError
from domainsift.workers import Workers

SHARD_BYTES = 8 << 20


@dataclass(frozen=True)
class Shard:
    """Consecutive rows. Words are kept in order, so any words and pairs can be counted."""

    tokens: Tokens
    labels: Categories
    domains: Categories
    source_ids: np.ndarray
    locations: np.ndarray
    vectors: np.ndarray | None = None  # one for each row, if the pool was handed any

    def __len__(self) -> int:
        return len(self.locations)


Part = tuple[Shard, np.ndarray]
"""A shard, and some rows of it."""


@dataclass(frozen=True)
class Pool:
    shards: Sequence[Shard]
    sources: Sequence[Source]

    def __len__(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *map(len, self.shards)])

    @cached_property
    def labels(self) -> Categories:
        return Categories.joined([shard.labels for shard in self.shards])

    @cached_property
    def domains(self) -> Categories:
        return Categories.joined([shard.domains for shard in self.shards])

    @cached_property
    def text_keys(self) -> np.ndarray:
        keys = [shard.tokens.text_keys for shard in self.shards]
        return np.concatenate([np.empty(0, np.uint64), *keys])

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of words in each row."""
        return np.concatenate([np.diff(shard.tokens.offsets) for shard in self.shards])

    @cached_property
    def repeated(self) -> np.ndarray:
        """Which rows are empty, or repeat a row that stands."""
        repeated = np.ones(len(self), bool)
        repeated[Texts.filled(self).without_repeats().rows] = False
        return repeated

    def by_shard(self, rows: np.ndarray) -> list[Part]:
        """Each shard that holds any of these ascending rows, with their positions in it."""
        parts = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        return [
            (shard, part - start)
            for shard, part, start in zip(self.shards, parts, self._starts, strict=False)
            if len(part)
        ]

    def locate(self, rows: np.ndarray) -> RowLocations:
        source_ids = np.concatenate([shard.source_ids for shard in self.shards])
        locations = np.concatenate([shard.locations for shard in self.shards])
        return RowLocations(self.sources, source_ids[rows], locations[rows])


@dataclass(frozen=True, eq=False)
class Texts:
    """Some rows of a pool, ascending."""

    pool: Pool
    rows: np.ndarray

    @classmethod
    def filled(cls, pool: Pool) -> "Texts":
        return cls(pool, np.flatnonzero(pool.text_keys != EMPTY_KEY))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def parts(self) -> list[Part]:
        return self.pool.by_shard(self.rows)

    @property
    def keys(self) -> np.ndarray:
        return self.pool.text_keys[self.rows]

    @property
    def median_words(self) -> float:
        return float(np.median(self.pool.lengths[self.rows]))

    def strings(self) -> list[str]:
        """The texts themselves, read again."""
        return list(map(self.pool.sources[0].columns.text_of, self.pool.locate(self.rows).fetch()))

    def labelled(self) -> "Texts":
        return Texts(self.pool, self.rows[self.pool.labels.codes[self.rows] != MISSING])

    def without_repeats(self) -> "Texts":
        """Of equal texts the first labelled one stands, else the first."""
        unlabelled = self.pool.labels.codes[self.rows] == MISSING
        labelled_first = self.rows[np.argsort(unlabelled, kind="stable")]
        standing = labelled_first[KeyIndex(self.pool.text_keys[labelled_first]).firsts]
        return Texts(self.pool, np.sort(standing))

    def sample(self, count: int, rng: np.random.Generator) -> "Texts":
        """All of the rows, or `count` of them if there are more."""
        if count >= len(self):
            return self
        return Texts(self.pool, np.sort(rng.choice(self.rows, count, replace=False)))


def read_pool(sources: Sequence[Source], workers: Workers, placeholders: bool = False) -> Pool:
    """Parse on this thread, which holds the GIL, while the workers tokenise without it."""
    groups = _shards_worth(_batches(sources, workers))
    shards = workers.map(partial(_make_shard, sources, placeholders), groups)
    return Pool(list(shards), sources)


def _batches(sources: Sequence[Source], workers: Workers) -> Iterator[tuple[int, Batch]]:
    sizes = [max(source.size, 1) if isinstance(source, FileSource) else 1 for source in sources]
    done, total = 0, sum(sizes)
    columns = sources[0].columns
    absent = {} if columns.secondary else {"label": columns.label, "domain": columns.domain}
    for source_id, source in enumerate(sources):
        for batch in source.batches():
            workers.progress("Reading", (done + batch.share_read * sizes[source_id]) / total)
            if batch.labels is not None:
                absent["label"] = None
            if batch.domains is not None:
                absent["domain"] = None
            if batch.texts:
                yield source_id, batch
        done += sizes[source_id]
    for role, name in absent.items():
        if name is not None:
            raise InputError(f"The pool has no column named {name!r}. Check `{role}_column`.")


def _shards_worth(batches: Iterator[tuple[int, Batch]]) -> Iterator[list[tuple[int, Batch]]]:
    group, size = [], 0
    for source_id, batch in batches:
        group.append((source_id, batch))
        size += sum(map(len, batch.texts)) + len(batch.texts)
        if size >= SHARD_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _make_shard(
    sources: Sequence[Source], placeholders: bool, group: list[tuple[int, Batch]]
) -> Shard:
    source_ids, batches = zip(*group, strict=True)
    labels: list[object] = []
    domains: list[object] = []
    for source_id, batch in group:
        labels += batch.labels or [""] * len(batch.texts)
        own, of_file = batch.domains or [None] * len(batch.texts), sources[source_id].domain
        domains += (
            [of_file if domain in (None, "") else domain for domain in own] if of_file else own
        )
    return Shard(
        tokenise(list(chain.from_iterable(batch.texts for batch in batches)), placeholders),
        Categories.of(labels),
        Categories.of(domains),
        np.repeat(np.array(source_ids, np.int32), [len(batch.texts) for batch in batches]),
        np.concatenate([batch.locations for batch in batches]),
    )
