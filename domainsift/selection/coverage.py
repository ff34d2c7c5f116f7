"""`coverage`: without labels, the rows that would teach a student most about the target."""

import numpy as np
import torch
from torch import Tensor

from domainsift.models.representations import TfIdf
from domainsift.selection.growth import Gains, Shortlist, standardised
from domainsift.selection.job import Job, Picks, Target

_ROUNDS = 20
_PENALTY = 2.0
_ROW_LIKENESS = 0.45
_DOMAIN_LIKENESS = 0.3
_EVENNESS = 0.4
_COMMON_TERMS = 500
_TOPICAL_GAP = 0.15
_SAT = 1.0
_DP = 2.0
_BU = 0.0


def pick_coverage(job: Job) -> Picks:
    shortlist = Shortlist(job)
    return shortlist.grow(_ROUNDS, _Student(shortlist).study)


class _Student:
    """Knows which terms the rows taken so far have shown it, though not their labels."""

    def __init__(self, shortlist: Shortlist) -> None:
        self._candidates = len(shortlist)
        features, targets = shortlist.features, shortlist.job.targets
        self._squares = features.with_values(features.values.square())
        by_term = self._squares.transposed()
        self._wanted = {t: by_term @ shortlist.attention(t)[:, None] for t in targets}
        self._burst = ((shortlist.counts.column_sizes() + 1) / (shortlist.counts.column_sums() + 1)).float()[:, None]
        self._trust = {target: _trust(shortlist, target) for target in targets}
        self._evenness = _Evenness(shortlist)

    def study(self, taken: Tensor) -> Gains:
        """A row's reach is the fall in a ridge regression's variance on the target, term by term."""
        shown = self._squares.take(taken).column_sums().float()[:, None]

        def gains(target: Target) -> Tensor:
            reach = self._squares @ (self._wanted[target] * self._burst**_BU / (_PENALTY + shown) ** _DP)
            log_reach = reach[: self._candidates, 0].clamp_min(1e-30).log()
            return log_reach + self._trust[target] + _EVENNESS * self._evenness(taken, target)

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
    return _ROW_LIKENESS * likeness + _DOMAIN_LIKENESS * of_domain + _SAT * substance.log()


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
        squares = candidates.with_values(candidates.values.square()).column_means()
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
