"""`coverage`: without labels, the rows that would teach a student most about the target."""

import numpy as np
import torch
from torch import Tensor

from domainsift.models.representations import TfIdf
from domainsift.selection.growth import Gains, Shortlist, standardised
from domainsift.selection.job import Job, Picks, Target

_ROUNDS = 20
_PENALTY = 2.0
_COMMON_TERMS = 500
_TOPICAL_GAP = 0.15  # between a term's means in pool and target, in standard deviations

# What each part of a row's gain weighs, beside the logarithm of its reach.
_ROW_LIKENESS = 0.65
_DOMAIN_LIKENESS = 0.4
_SUBSTANCE = 1.5
_EVENNESS = 0.7


def pick_coverage(job: Job) -> Picks:
    shortlist = Shortlist(job)
    return shortlist.grow(_ROUNDS, _Student(shortlist).study)


class _Student:
    """Knows which terms the rows taken so far have shown it, though not their labels."""

    def __init__(self, shortlist: Shortlist) -> None:
        self._candidates = len(shortlist)
        self._squares = squares = shortlist.features.squared()
        # A term that comes in bursts names one text's subject, and says little of another's label.
        counts = shortlist.counts
        steadiness = ((counts.column_sizes() + 1) / (counts.column_sums() + 1)) ** 3
        self._wanted, self._trust = {}, {}
        for target in shortlist.job.targets:
            self._wanted[target] = steadiness * squares.column_sums(shortlist.attention(target))
            self._trust[target] = _trust(shortlist, target)
        self._evenness = _Evenness(shortlist)

    def study(self, taken: Tensor) -> Gains:
        """A row's reach is the fall in a ridge model's variance on the target, term by term."""
        shown = self._squares.take(taken).column_sums()

        def gains(target: Target) -> Tensor:
            worth = (self._wanted[target] / (_PENALTY + shown) ** 2).float()
            reach = (self._squares @ worth[:, None])[: self._candidates, 0].clamp_min(1e-30)
            return reach.log() + self._trust[target] + _EVENNESS * self._evenness(taken, target)

        return gains


def _trust(shortlist: Shortlist, target: Target) -> Tensor:
    """How far a row's label should carry over: more from a like row and domain, less if short."""
    job, likeness = shortlist.job, shortlist.likeness[target]
    codes = job.pool.domains.codes[shortlist.candidates.rows]
    domains = np.unique(codes, return_inverse=True)[1]
    means = np.bincount(domains, likeness.cpu().numpy()) / np.bincount(domains)
    terms = shortlist.features.sizes()[: len(shortlist)].float()
    substance = (terms + 1e-3) / (terms + terms.median() / 2 + 1)
    of_domain = job.tensor(means[domains]).float()
    return _ROW_LIKENESS * likeness + _DOMAIN_LIKENESS * of_domain + _SUBSTANCE * substance.log()


class _Evenness:
    """Favours rows that bring the selection's use of common words back to the target's.

    Rows that are heavy in the target's topic tend to share a label. Words like "not" and "great",
    which pool and target use about equally, show that skew without any label being read.
    """

    def __init__(self, shortlist: Shortlist) -> None:
        counts = shortlist.count("none", _COMMON_TERMS)
        self._rows = rows = TfIdf.fit(counts)(counts)
        self._candidates = len(shortlist)
        candidates = rows.take(torch.arange(len(shortlist), device=rows.device))
        in_pool = candidates.column_means()
        squares = candidates.squared().column_means()
        variances = (squares - in_pool.square()).clamp_min(1e-6)
        self._aims = {}
        for target, span in shortlist.span_of.items():
            texts = torch.arange(span.start, span.stop, device=rows.device)
            aim = rows.take(texts).column_means()
            shared = (aim - in_pool).abs() < _TOPICAL_GAP * variances.sqrt()
            self._aims[target] = aim, shared / variances

    def __call__(self, taken: Tensor, target: Target) -> Tensor | float:
        if not len(taken):
            return 0.0
        aim, weights = self._aims[target]
        lacking = (aim - self._rows.take(taken).column_means()) * weights
        return standardised((self._rows @ lacking.float()[:, None])[: self._candidates, 0])
