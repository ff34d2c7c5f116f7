"""Paper 1's weighted mean of word vectors."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from domainsift.corpus.cells import Categories
from domainsift.corpus.pool import Part, Texts
from domainsift.corpus.vocabulary import choose_vocabulary
from domainsift.corpus.word_vectors import read_word_vectors
from domainsift.kernels import DenseRows, Rows
from domainsift.models.representations import term_counts
from domainsift.models.settings import CommonSettings
from domainsift.workers import Workers

_SMOOTHING = 1e-5  # the paper's a
_CELLS_AT_ONCE = 1 << 22


class Embeddings:
    """A word weighs sqrt(a / p), p being its share of the words of the document's domain."""

    def __init__(self, corpora: Sequence[Texts], settings: CommonSettings, workers: Workers):
        parts = [part for texts in corpora for part in texts.parts]
        self._device = torch.device(settings.device)
        self._words = choose_vocabulary(
            parts, settings.term_rule(), workers, settings.words_counted
        )
        vectors = read_word_vectors(Path(str(settings.word_vectors)), self._words, workers.progress)
        self._vectors = torch.from_numpy(vectors).to(self._device)
        self._known = self._vectors.any(1, keepdim=True).float()
        self._names = Categories.joined([shard.domains for shard, _ in parts]).names
        domains, sums = zip(*workers.map(self._sum_by_domain, parts), strict=True)
        self._domains, totals = Rows.stacked(sums).sum_by(torch.cat(domains))
        shares = totals.values / totals.per_entry(totals.row_sums(totals.values))
        self._weights = totals.with_values((_SMOOTHING / shares).sqrt().float())

    def _domains_of(self, part: Part) -> Tensor:
        shard, rows = part
        return torch.from_numpy(shard.domains.codes_among(self._names)[rows]).to(self._device)

    def _sum_by_domain(self, part: Part) -> tuple[Tensor, Rows]:
        return term_counts(self._words, self._device, part).sum_by(self._domains_of(part))

    def __call__(self, part: Part) -> Rows:
        counts = term_counts(self._words, self._device, part)
        domains = torch.searchsorted(self._domains, self._domains_of(part))
        at_once = max(1, _CELLS_AT_ONCE // counts.width)
        means, done = [], 0
        for block in counts.blocks(rows=at_once if len(self._domains) > at_once else None):
            present, places = domains[done : done + len(block)].unique(return_inverse=True)
            weights = self._weights.take(present).to_dense().flatten()
            cells = block.per_entry(places * block.width) + block.columns
            sums = block.with_values(block.values * weights[cells]) @ self._vectors
            means.append(sums / (block @ self._known).clamp_min(1))
            done += len(block)
        return DenseRows(torch.cat(means))
