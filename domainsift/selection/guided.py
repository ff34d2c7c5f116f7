"""`guided`: the rows that bring a small student closest to a teacher that has read the pool."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from domainsift.corpus.cells import MISSING, Categories
from domainsift.corpus.compiled import KeyIndex
from domainsift.corpus.pool import Pool, Texts
from domainsift.kernels import DenseRows, Rows
from domainsift.models.linear import Ridge, class_codes
from domainsift.models.representations import TfIdf, fit_features
from domainsift.models.teacher import nearest_class, teach
from domainsift.selection.growth import Gains, Shortlist, standardised
from domainsift.selection.job import Job, Picks, Target
from domainsift.selection.shares import ranks_within

_TEACHER_TERMS = 200_000
_LEAST_TERMS = 4  # in the median text; with fewer, texts are mere names of what the vectors hold
_DOUBTFUL_SHARE = 0.25
_PENALTY = 1.0
_STEPS = 8
_ROUNDS = (12, 40)  # least and most
_ROWS_REFITTED = 400_000  # every round refits on all picks, so a large n gets fewer rounds
_LENGTH_COST = 0.3


def pick_guided(job: Job) -> Picks:
    n = job.settings.n
    shortlist = Shortlist(job, job.pool.labels.codes[job.usable.rows])
    classes = job.pool.labels.take(shortlist.candidates.rows)
    student = _Student(shortlist, classes)
    rounds = int(np.clip(_ROWS_REFITTED // n, *_ROUNDS))
    first_round = min(n, max(n // rounds, len(classes.names)))
    return shortlist.grow(rounds, student.study, balanced=first_round)


def _features(shortlist: Shortlist) -> tuple[Rows, Rows]:
    """The teacher's and the student's. Terms teach better than dense vectors, if there are any."""
    job, counts = shortlist.job, shortlist.count("none", _TEACHER_TERMS, min_count=3)
    if not job.is_dense or counts.sizes()[: len(shortlist)].median() >= _LEAST_TERMS:
        return TfIdf.fit(counts)(counts), shortlist.features
    rows = job.vectors(*shortlist.corpora[: 1 + len(job.targets)])
    vectors = fit_features(rows)(rows).to_dense()
    features = DenseRows(pad(vectors, (0, 0, 0, len(job.earlier or ()))))  # those have no vectors
    return features, features


class _Student:
    """A ridge regression on the rows taken so far, which judges what one more row would do."""

    def __init__(self, shortlist: Shortlist, classes: Categories) -> None:
        job, candidates = shortlist.job, len(shortlist)
        codes = class_codes(len(classes.names), job.device)
        own = job.tensor(classes.codes).long()
        for_teacher, for_student = _features(shortlist)
        self._lessons = teach(for_teacher, own, codes, shortlist.earlier.start - candidates)
        self._labels = torch.zeros_like(self._lessons)
        self._labels[:candidates] = codes[own]
        if job.earlier:
            known = job.tensor(_earlier_classes(job.earlier, job.pool, classes.names)).long()
            guessed = nearest_class(self._lessons[shortlist.earlier], codes)
            self._labels[shortlist.earlier] = codes[known.where(known != MISSING, guessed)]
        margins = (self._lessons * self._labels).sum(1)[:candidates]
        self._doubtful = job.tensor(_lowest_in_class(margins.cpu().numpy(), classes.codes))
        self._everything = Ridge(for_student, _PENALTY)
        self._attention = {target: shortlist.attention(target) for target in job.targets}
        self._coefficients: Tensor | None = None
        lengths = job.tensor(np.log1p(job.pool.lengths[shortlist.candidates.rows])).float()
        self._cost = _LENGTH_COST * standardised(lengths)

    def study(self, taken: Tensor) -> Gains:
        """A row's gain is the first-order fall in the squared error against the teacher."""
        features, candidates = self._everything.rows, len(self._doubtful)
        ridge = Ridge(features.take(taken), _PENALTY)
        self._coefficients = ridge.fit(self._labels[taken], _STEPS, self._coefficients)
        answers = ridge.model(self._coefficients)(features)

        def gains(target: Target) -> Tensor:
            errors = (self._lessons - answers) * self._attention[target][:, None]
            wanted = ridge.solve(self._everything.project(errors), _STEPS)
            pulls = ((self._labels - answers) * ridge.model(wanted)(features)).sum(1)[:candidates]
            pulls = standardised(pulls) - self._cost
            return pulls - self._doubtful * (pulls.max() - pulls.min() + 1)

        return gains


def _lowest_in_class(margins: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The rows of each class whose labels the teacher believes least. They are picked last."""
    order = np.argsort(margins, kind="stable")
    quotas = (np.bincount(classes) * _DOUBTFUL_SHARE).astype(int)
    doubtful = np.empty(len(classes), bool)
    doubtful[order] = ranks_within(classes[order]) < quotas[classes[order]]
    return doubtful


def _earlier_classes(earlier: Texts, pool: Pool, names: list[str]) -> np.ndarray:
    """Each earlier row's own label if it is one of `names`, else its label in the pool."""
    given = earlier.pool.labels.codes_among(names)[earlier.rows]
    codes = pool.labels.codes_among(names)
    labelled = np.flatnonzero(codes != MISSING)
    index = KeyIndex(pool.text_keys[labelled])
    in_pool = np.r_[codes[labelled[index.firsts]], MISSING][index.find(earlier.keys)]
    return np.where(given != MISSING, given, in_pool)
