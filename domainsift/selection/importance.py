"""`importance`: how much likelier a row's words and pairs are in the target than in the pool."""

import math
from functools import partial

import numpy as np
import torch

from domainsift.corpus.counts import weigh_terms
from domainsift.corpus.pool import Texts
from domainsift.corpus.vocabulary import choose_vocabulary
from domainsift.models.representations import Representation, term_counts
from domainsift.selection.job import Job, Target
from domainsift.selection.shares import Picker, by_score

_MOST_TERMS = 200_000
_POOL_SAMPLE = 100_000
_TARGET_SHARE = 0.5  # of the target's model; the rest is the pool's, which smooths it


def importance_picker(job: Job, target: Target) -> Picker:
    """A row's score is its log importance weight, as if it had the target's median length.

    The plain sum of log ratios follows length, and their mean is most extreme for the shortest
    rows. So the mean is taken after padding each row with a median text's worth of average terms.
    """
    rule = job.settings.term_rule(usual_stop_words="none", pairs=True)
    vocabulary = choose_vocabulary(target.texts.parts, rule, job.workers, _MOST_TERMS)
    counts = Representation(partial(term_counts, vocabulary, job.device), job.workers)
    sample = job.usable.sample(_POOL_SAMPLE, job.random("importance"))

    def terms_in(texts: Texts) -> torch.Tensor:
        return job.tensor(np.maximum(2.0 * texts.pool.lengths[texts.rows] - 1, 0))

    lengths, target_lengths = terms_in(job.usable), terms_in(target.texts)
    in_pool, pool_size = counts.total(sample), terms_in(sample).sum()
    ratios = counts.total(target.texts) / target_lengths.sum() / ((in_pool + 1) / pool_size)
    # Relative to a term that the target lacks, so that only the target's terms need counting.
    weights = (ratios * _TARGET_SHARE / (1 - _TARGET_SHARE)).log1p()
    weigh = partial(weigh_terms, vocabulary, weights.cpu().numpy())
    sums = job.tensor(np.concatenate(list(job.workers.step("Scoring", weigh, job.usable.parts))))
    average, typical = in_pool @ weights / pool_size, target_lengths.median().clamp_min(1)
    scores = typical * (
        (sums + typical * average) / (lengths + typical) + math.log(1 - _TARGET_SHARE)
    )
    scores = scores.where(lengths > 0, scores.min() - 1)
    if job.settings.sample:
        scores += job.tensor(job.random("gumbel").gumbel(size=len(scores)))
    return by_score(job, scores, highest=True)
