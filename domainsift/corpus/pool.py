"""A pool: a list of immutable shards, and how it is read from its sources."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, groupby
from typing import Any, SupportsIndex

import numpy as np

from domainsift.corpus.cells import MISSING, Categories
from domainsift.corpus.columns import Columns
from domainsift.corpus.compiled import KeyIndex
from domainsift.corpus.output import RowLocations
from domainsift.corpus.source import Batch, FileSource, Source
from domainsift.corpus.tokens import EMPTY_KEY, Tokens, tokenise
from domainsift.errors import InputError
from domainsift.workers import Progress, Workers, unreported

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
    # Set on a saved shard. `replace` drops it, since the copy is no longer what the file holds.
    reopen: Callable[[], "Shard"] | None = field(default=None, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.locations)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A saved shard goes to a cluster's worker as the name of its file."""
        return (self.reopen, ()) if self.reopen else super().__reduce_ex__(protocol)

    def changed(self, **fields: Any) -> "Shard":
        """Like `replace`, but a saved shard still travels as a name, with the new fields."""
        shard = replace(self, **fields)
        vars(shard)["reopen"] = self.reopen and partial(_reopened, self.reopen, fields)
        return shard


def _reopened(reopen: Callable[[], Shard], fields: dict[str, Any]) -> Shard:
    return reopen().changed(**fields)


Part = tuple[Shard, np.ndarray]
"""A shard, and some rows of it."""


@dataclass(frozen=True)
class Pool:
    shards: Sequence[Shard]
    sources: Sequence[Source]
    encoder: str | None = None  # the name of the model that made the shards' vectors

    @classmethod
    def joined(cls, pools: Sequence["Pool"]) -> "Pool":
        """Vectors are kept only if all the pools have them, and from one encoder."""
        if len(pools) == 1:
            return pools[0]
        shards: list[Shard] = []
        sources: list[Source] = []
        for pool in pools:
            shards += [s.changed(source_ids=s.source_ids + len(sources)) for s in pool.shards]
            sources += pool.sources
        widths = {None if s.vectors is None else s.vectors.shape[1] for s in shards} - {0}
        if None not in widths and len(widths) == len({pool.encoder for pool in pools}) == 1:
            return cls(shards, sources, pools[0].encoder)
        return cls([shard.changed(vectors=None) for shard in shards], sources)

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

    def as_domain(self, name: str) -> "Pool":
        """The same rows as one domain, whatever their own were."""
        shards = [s.changed(domains=Categories.missing(len(s)).filled(name)) for s in self.shards]
        return replace(self, shards=shards)

    def by_shard(self, rows: np.ndarray) -> list[Part]:
        """Each shard that holds any of these ascending rows, with their positions in it."""
        parts = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        return [
            (shard, part - start)
            for shard, part, start in zip(self.shards, parts, self._starts, strict=False)
            if len(part)
        ]

    def locate(self, rows: np.ndarray) -> RowLocations:
        order = np.argsort(rows)
        source_ids, locations = np.empty(len(rows), np.int32), np.empty(len(rows), np.int64)
        if parts := self.by_shard(rows[order]):
            source_ids[order] = np.concatenate([shard.source_ids[own] for shard, own in parts])
            locations[order] = np.concatenate([shard.locations[own] for shard, own in parts])
        return RowLocations(self.sources, source_ids, locations)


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
    """Take the shards that an index holds, and make the others."""
    pools, roles = [], set[str]()
    for index, group in groupby(sources, lambda source: source.index):
        own = list(group)
        if index is not None:
            pools.append(index.pool_of(own, workers, placeholders))
            roles |= index.manifest.roles
        else:
            # Parsing stays on this thread, which holds the GIL. The workers tokenise without it.
            groups = shards_worth(read_batches(own, roles, workers.progress), SHARD_BYTES)
            make = partial(make_shard, [source.domain for source in own], placeholders)
            pools.append(Pool(list(workers.map(make, groups)), own))
    check_roles(sources[0].columns, roles)
    return Pool.joined(pools)


def read_batches(
    sources: Sequence[Source], roles: set[str], progress: Progress = unreported
) -> Iterator[tuple[int, Batch]]:
    """Yield each batch with its source's number, and add to `roles` the columns that are met."""
    sizes = [max(source.size, 1) if isinstance(source, FileSource) else 1 for source in sources]
    done, total = 0, sum(sizes)
    for source_id, source in enumerate(sources):
        for batch in source.batches():
            progress("Reading", (done + batch.share_read * sizes[source_id]) / total)
            if batch.labels is not None:
                roles.add("label")
            if batch.domains is not None:
                roles.add("domain")
            if batch.texts:
                yield source_id, batch
        done += sizes[source_id]


def check_roles(columns: Columns, roles: set[str]) -> None:
    """Refuse a column that was named and never met."""
    for role in () if columns.secondary else ("label", "domain"):
        if (name := getattr(columns, role)) is not None and role not in roles:
            raise InputError(f"The pool has no column named {name!r}. Check `{role}_column`.")


def shards_worth(
    batches: Iterable[tuple[int, Batch]], shard_bytes: int
) -> Iterator[list[tuple[int, Batch]]]:
    group, size = [], 0
    for source_id, batch in batches:
        group.append((source_id, batch))
        size += sum(map(len, batch.texts)) + len(batch.texts)
        if size >= shard_bytes:
            yield group
            group, size = [], 0
    if group:
        yield group


def make_shard(
    source_domains: Sequence[str], placeholders: bool, group: list[tuple[int, Batch]]
) -> Shard:
    source_ids, batches = zip(*group, strict=True)

    def categories(cells: Sequence[Any] | None, batch: Batch) -> Categories:
        return Categories.of(cells) if cells else Categories.missing(len(batch.texts))

    return Shard(
        tokenise(list(chain.from_iterable(batch.texts for batch in batches)), placeholders),
        Categories.joined([categories(batch.labels, batch) for batch in batches]),
        Categories.joined([categories(b.domains, b).filled(source_domains[i]) for i, b in group]),
        np.repeat(np.array(source_ids, np.int32), [len(batch.texts) for batch in batches]),
        np.concatenate([batch.locations for batch in batches]),
    )
