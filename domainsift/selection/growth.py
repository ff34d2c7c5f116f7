"""What `guided` and `coverage` share: a shortlist of the pool, and a selection grown in rounds."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from domainsift.corpus.pool import Texts
from domainsift.kernels import Rows
from domainsift.models.linear import Ridge
from domainsift.models.representations import TfIdf, fit_features, fit_terms
from domainsift.selection.job import Job, Picks, Target
from domainsift.selection.shares import Picker, Shares, by_score, ranks_within, turns

SHORTLIST_WORDS = 5_000_000
MOST_TARGET_TEXTS = 10_000
_POOL_SAMPLE = 20_000
_STUDENT_TERMS = 20_000
_NEIGHBOURS_SHARE = 0.5

Gains = Callable[[Target], Tensor]
"""What each candidate would add for a target."""


def standardised(scores: Tensor) -> Tensor:
    """Mean 0 and deviation 1, or all zeros if the scores differ only by rounding."""
    spread = scores.std(correction=0)
    return ((scores - scores.mean()) / spread).where(spread > 1e-5 * scores.abs().max(), 0)


def _likeness(job: Job, target: Texts) -> Tensor:
    """How well each usable row passes for the target, in standard deviations."""
    sample = job.usable.sample(_POOL_SAMPLE, job.random("likeness"))
    rows = job.vectors(sample, target)
    features = fit_features(rows)
    is_target = torch.arange(len(rows), device=job.device) >= len(sample)
    weights = rows.values.new_ones(len(rows)).where(is_target, len(target) / len(sample))
    ridge = Ridge(features(rows), penalty=2.0, row_weights=weights)
    model = ridge.model(ridge.fit(2 * is_target[:, None].float() - 1, steps=12))
    scores = job.vectors.map(lambda rows: features(rows).dot(model.weights[:, 0]), job.usable)
    return standardised(torch.cat(list(scores)) + model.bias)


class Shortlist:
    """The candidates, then the targets' texts, then any earlier picks: the rows of each matrix."""

    def __init__(self, job: Job, classes: np.ndarray | None = None) -> None:
        """With `classes`, one for each usable row, no class is left off the list."""
        self.job = job
        rng = job.random("shortlist")
        targets = {t: t.texts.sample(MOST_TARGET_TEXTS, rng) for t in job.targets}
        likeness = {target: _likeness(job, texts) for target, texts in targets.items()}
        kept = self._draw(list(likeness.values()), classes, rng)
        self.candidates = Texts(job.pool, job.usable.rows[kept])
        self.likeness = {target: scores[job.tensor(kept)] for target, scores in likeness.items()}
        self.corpora = [self.candidates, *targets.values(), *filter(None, [job.earlier])]
        ends = np.cumsum([len(texts) for texts in self.corpora]).tolist()
        self.span_of = {t: slice(*span) for t, span in zip(targets, pairwise(ends), strict=False)}
        self.earlier = slice(ends[len(targets)], ends[-1])

    def __len__(self) -> int:
        return len(self.candidates)

    def _draw(
        self, likeness: list[Tensor], classes: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        """Sample rows, the likelier the more they resemble a target."""
        job, usable = self.job, len(self.job.usable)
        lengths = job.pool.lengths[job.usable.rows]
        size = max(int(SHORTLIST_WORDS / max(lengths.mean(), 20)), 2 * job.settings.n + 2000)
        if size >= usable:
            return np.arange(usable)
        odds = torch.stack([(2 * scores).log_softmax(0) for scores in likeness]).logsumexp(0)
        order = np.argsort(-(odds.cpu().numpy() + rng.gumbel(size=usable)))
        kept = np.arange(usable) < size
        if classes is not None:
            sizes = np.bincount(classes)
            # Enough of each class to fill its places, should every place be balanced.
            shares = np.bincount(turns(size // 2, np.ones(len(sizes)), sizes), minlength=len(sizes))
            kept |= ranks_within(classes[order]) < shares[classes[order]]
        return np.sort(order[kept])

    def count(self, usual_stop_words: str, terms: int, min_count: int = 2) -> Rows:
        """Counts of the most frequent words and pairs."""
        job = self.job
        rule = job.settings.term_rule(usual_stop_words, pairs=True)
        counter = fit_terms(self.corpora, rule, terms, job.device, job.workers, min_count)
        return counter(*self.corpora)

    @cached_property
    def counts(self) -> Rows:
        """What the student sees: content words and their pairs, as a plain learner would."""
        return self.count("english", _STUDENT_TERMS)

    @cached_property
    def features(self) -> Rows:
        return TfIdf.fit(self.counts)(self.counts)

    def attention(self, target: Target) -> Tensor:
        """The rows on which the student should do well, as weights that sum to 1.

        The target's own texts are too few to show all its words, so similar candidates join them.
        """
        span = self.span_of[target]
        weights = self.features.values.new_zeros(len(self.features))
        weights[: len(self)] = _NEIGHBOURS_SHARE * self.likeness[target].softmax(0)
        weights[span] = (1 - _NEIGHBOURS_SHARE) / (span.stop - span.start)
        return weights

    def grow(self, rounds: int, study: Callable[[Tensor], Gains], balanced: int = 0) -> Picks:
        """Each round shows `study` the rows taken so far, and adds the highest gains."""
        job, n = self.job, self.job.settings.n
        shares = Shares(job, self.candidates, balanced)
        earlier = np.arange(self.earlier.start, self.earlier.stop)
        for start, end in pairwise(np.linspace(0, n, min(rounds, n) + 1).round().astype(int)):
            gains = study(job.tensor(np.r_[earlier, shares.positions[:start]]))
            shares.fill(slice(start, end), partial(self._picker, gains))
            job.workers.progress("Choosing", end / n)
        return shares.picks

    def _picker(self, gains: Gains, target: Target) -> Picker:
        return by_score(self.job, gains(target), highest=True)
