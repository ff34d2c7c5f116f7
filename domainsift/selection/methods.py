"""The selection methods, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from domainsift.selection.baselines import balanced_picker, random_picker
from domainsift.selection.job import Job, Picks, Target
from domainsift.selection.nearest import domain_picker, instance_picker
from domainsift.selection.shares import Picker, pick_in_shares
from domainsift.selection.subset import subset_picker


@dataclass(frozen=True)
class Method:
    pick: Callable[[Job], Picks]
    needs_domains: bool = False


def _in_shares(picker: Callable[[Job, Target], Picker], job: Job) -> Picks:
    return pick_in_shares(job, partial(picker, job))


METHODS = {
    "subset": Method(partial(_in_shares, subset_picker)),
    "instance": Method(partial(_in_shares, instance_picker)),
    "domain": Method(partial(_in_shares, domain_picker), needs_domains=True),
    "random": Method(partial(_in_shares, random_picker)),
    "balanced": Method(partial(_in_shares, balanced_picker), needs_domains=True),
}
