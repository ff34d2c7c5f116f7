"""The page for an evaluation."""

from domainsift.display import Table
from domainsift.evaluation.protocol import WHOLE_POOL
from domainsift.evaluation.reports.page import GREY, Page
from domainsift.evaluation.result import Evaluation


def evaluation_page(evaluation: Evaluation) -> Page:
    page, outcomes = Page("Did selecting help?"), evaluation.outcomes
    page.add(*evaluation.findings(), *evaluation.background())
    page.section("The budget curve", "Whiskers are 95% intervals of the lead over random rows.")
    labels = {"xlabel": "Training rows", "ylabel": "Accuracy, %", "xscale": "log"}
    with page.plot("Accuracy by the number of training rows", 4, **labels) as axes:
        for method in dict.fromkeys(o.method for o in outcomes if o.n):
            own = [o for o in outcomes if o.method == method]
            sizes, accuracies = [o.n for o in own], [100 * o.accuracy for o in own]
            reach = [50 * (o.over_random.high - o.over_random.low) for o in own]
            axes.errorbar(sizes, accuracies, reach, marker="o", capsize=3, label=method)
        whole = 100 * evaluation.outcome(WHOLE_POOL).accuracy
        axes.axhline(whole, color=GREY, linestyle="--", label="The whole pool")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.set_xticks([], minor=True)
    last = [o for o in outcomes if o.n in (None, sizes[-1])]
    rows = [[name, *(f"{o.by_target[name]:.1%}" for o in last)] for name in last[0].by_target]
    page.section(f"Each target, at n = {sizes[-1]:,}", Table(["", *(o.method for o in last)], rows))
    return page
