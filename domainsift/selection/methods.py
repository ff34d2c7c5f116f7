"""The selection methods, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from domainsift.selection.baselines import balanced_picker, random_picker
from domainsift.selection.coverage import pick_coverage
from domainsift.selection.guided import pick_guided
from domainsift.selection.importance import importance_picker
from domainsift.selection.job import Job, Picks
from domainsift.selection.nearest import domain_picker, instance_picker
from domainsift.selection.shares import pick_at_once
from domainsift.selection.subset import subset_picker


@dataclass(frozen=True)
class Method:
    pick: Callable[[Job], Picks]
    needs_labels: bool = False
    needs_domains: bool = False


METHODS = {
    "guided": Method(pick_guided, needs_labels=True),
    "coverage": Method(pick_coverage),
    "subset": Method(partial(pick_at_once, subset_picker)),
    "instance": Method(partial(pick_at_once, instance_picker)),
    "domain": Method(partial(pick_at_once, domain_picker), needs_domains=True),
    "importance": Method(partial(pick_at_once, importance_picker)),
    "random": Method(partial(pick_at_once, random_picker)),
    "balanced": Method(partial(pick_at_once, balanced_picker), needs_domains=True),
}
