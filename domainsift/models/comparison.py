"""Corpora made ready to be compared: each is counted once, whatever the pairs and the metrics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from domainsift import defaults
from domainsift.corpus.pool import Part, Texts
from domainsift.corpus.shortening import Shortener
from domainsift.corpus.terms import TermRule
from domainsift.corpus.vocabulary import contenders
from domainsift.errors import InputError
from domainsift.kernels import Rows, lowest
from domainsift.kernels.marginals import Marginals
from domainsift.models.representations import check_direction, term_counts
from domainsift.models.settings import CommonSettings
from domainsift.models.spaces import REPRESENTATIONS
from domainsift.workers import Workers

MOST_SAMPLED = 10_000
_PAPER_TERMS = 1000


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    texts: Texts
    has_word_order: bool = True  # a matrix of counts has none


@dataclass(frozen=True, kw_only=True)
class DistanceSettings(CommonSettings):
    sample_size: int = defaults.SAMPLE_SIZE

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_whole(sample_size=10)
        if self.sample_size > MOST_SAMPLED:
            raise InputError(f"`sample_size` must be at most {MOST_SAMPLED:,}. Lower it.")


def alike_sample(texts: Texts, count: int, seed: int) -> Texts:
    """A sample that is the same for equal corpora, in whatever order their rows come."""
    if count >= len(texts):
        return texts
    drawn = np.random.default_rng(seed).choice(len(texts), count, replace=False)
    return Texts(texts.pool, np.sort(texts.rows[np.argsort(texts.keys, kind="stable")[drawn]]))


class Comparison:
    def __init__(
        self, corpora: Sequence[Corpus], settings: DistanceSettings, workers: Workers
    ) -> None:
        self.corpora, self.settings, self.workers = corpora, settings, workers
        self.device = torch.device(settings.device)

    @cached_property
    def samples(self) -> list[Texts]:
        size, seed = self.settings.sample_size, self.settings.seed
        return [alike_sample(corpus.texts, size, seed) for corpus in self.corpora]

    def cloud(self, corpus: int, encode: Callable[[Part], Rows]) -> Rows:
        """A corpus's sample, in the order of its duplicate keys."""
        texts = self.samples[corpus]
        order = torch.from_numpy(np.argsort(texts.keys, kind="stable")).to(self.device)
        return Rows.stacked(list(map(encode, texts.parts))).take(order)

    @cached_property
    def vectors(self) -> "VectorSpace | None":
        dense = REPRESENTATIONS[self.settings.representation].dense
        return VectorSpace(self) if dense else None

    @cached_property
    def words(self) -> "TermSpace":
        """Paper 1's terms, which are also those of `select`."""
        return TermSpace(self, self.settings.term_rule(), self.settings.words_counted)

    @cached_property
    def words_and_pairs(self) -> "TermSpace":
        """Paper 2's terms."""
        return TermSpace(self, self.paper_rule, self.settings.vocabulary_size or _PAPER_TERMS)

    @property
    def paper_rule(self) -> TermRule:
        return self.settings.term_rule("none", self.corpora[0].has_word_order, usual_length=2)


class VectorSpace:
    """One dense representation, fitted on all the corpora."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, settings = comparison, comparison.settings
        texts = [corpus.texts for corpus in comparison.corpora]
        fit = REPRESENTATIONS[settings.representation].fit
        self._vectors = fit(texts, settings, comparison.workers)
        self._totals = list(map(self._vectors.total, texts))
        for corpus, total in zip(comparison.corpora, self._totals, strict=True):
            check_direction(corpus.name, total)

    def totals(self, a: int, b: int) -> tuple[Tensor, Tensor]:
        return self._totals[a], self._totals[b]

    def clouds(self) -> Callable[[int, int], tuple[Rows, Rows]]:
        cloud = partial(self._comparison.cloud, encode=self._vectors.encode)
        samples = list(self._comparison.workers.map(cloud, range(len(self._totals))))
        return lambda a, b: (samples[a], samples[b])


class TermSpace:
    """Each two corpora are compared on their own `size` most frequent terms."""

    def __init__(self, comparison: Comparison, rule: TermRule, size: int) -> None:
        self._comparison, self._size = comparison, size
        corpora, self._map = comparison.corpora, comparison.workers.map
        texts = [corpus.texts for corpus in corpora]
        self._vocabulary = contenders(texts, rule, size, comparison.workers)
        self._encode = partial(term_counts, self._vocabulary, comparison.device)
        self._marginals = list(self._map(lambda t: Marginals.of(self._count(t.parts)), texts))
        self._totals = [marginals.totals() for marginals in self._marginals]
        for corpus, totals in zip(corpora, self._totals, strict=True):
            if not totals.any():
                raise InputError(
                    f"{corpus.name} holds no term to compare. Check its `text_column`. "
                    "Terms leave out `stop_words`, and words under `min_word_length`."
                )

    def _count(self, parts: list[Part]) -> Rows:
        return Rows.stacked(list(map(self._encode, parts)))

    def _most_frequent(self, totals: Tensor) -> Tensor:
        return lowest(-totals, min(self._size, int(totals.count_nonzero())))

    def _columns(self, a: int, b: int) -> Tensor:
        return self._most_frequent(self._totals[a] + self._totals[b])

    def totals(self, a: int, b: int) -> tuple[Tensor, Tensor]:
        columns = self._columns(a, b)
        return self._totals[a][columns], self._totals[b][columns]

    def marginals(self, a: int, b: int) -> tuple[Marginals, Marginals]:
        columns = self._columns(a, b)
        return self._marginals[a].take(columns), self._marginals[b].take(columns)

    def clouds(self) -> Callable[[int, int], tuple[Rows, Rows]]:
        """The counts of each corpus's sample."""
        samples = self._sample_counts

        def of(a: int, b: int) -> tuple[Rows, Rows]:
            columns = self._columns(a, b)
            return samples[a].keep_columns(columns), samples[b].keep_columns(columns)

        return of

    @cached_property
    def _sample_counts(self) -> list[Rows]:
        cloud = partial(self._comparison.cloud, encode=self._encode)
        return list(self._map(cloud, range(len(self._totals))))

    def marginals_at_one_length(self) -> Callable[[int, int], tuple[Marginals, Marginals]]:
        """The corpus with longer documents is cut first, and the terms are chosen after that."""
        rule, corpora = self._vocabulary.rule, self._comparison.corpora
        shorteners = list(self._map(lambda corpus: Shortener(corpus.texts, rule), corpora))

        def of(a: int, b: int) -> tuple[Marginals, Marginals]:
            short, long = sorted((a, b), key=lambda corpus: shorteners[corpus].lengths.mean())
            if shorteners[short].lengths.mean() == shorteners[long].lengths.mean():
                return self.marginals(a, b)
            cut = Marginals.of(self._count(shorteners[long].cut_like(shorteners[short])))
            columns = self._most_frequent(cut.totals() + self._totals[short])
            return cut.take(columns), self._marginals[short].take(columns)

        return of
