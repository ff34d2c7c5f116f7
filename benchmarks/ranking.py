"""Paper 2's Table 1 and Figures 3 and 4, beside our rankers, and how well `auto` is calibrated.

python -m benchmarks.ranking [COLLECTION...]

Each corpus in turn is the target. `auto` is called anew for each, without that corpus's labels.
The other rankers' orders come from one backtest, which holds out the same way.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import domainsift as ds
from benchmarks.pools import CACHE, data_folder
from benchmarks.tables import print_markdown
from domainsift.api.corpora import CorpusReader
from domainsift.corpus.columns import Columns
from domainsift.corpus.pool import Texts
from domainsift.kernels.devices import torch_workers
from domainsift.models.comparison import Comparison, Corpus, DistanceSettings
from domainsift.selection.sources.panel import Panel
from domainsift.selection.sources.rankers import signals_of
from domainsift.selection.sources.run import rank_sources
from domainsift.workers import Workers

COLLECTIONS = ["mixed13", "reviews16", "tweets7"]
BACKTESTED = ["agreement", "cmek", "js", "marginal-emd"]


def paired(ours: np.ndarray, theirs: np.ndarray) -> str:
    """The p of a paired t-test, marked where Shapiro-Wilk rejects normal differences."""
    if np.ptp(ours - theirs) < 1e-12:
        return ""
    normal = stats.shapiro(ours - theirs).pvalue >= 0.05
    return f"{stats.ttest_rel(ours, theirs).pvalue:.2g}{'' if normal else '°'}"


class Study:
    def __init__(self, folder: Path, workers: Workers) -> None:
        settings = DistanceSettings(representation="terms")
        corpora = CorpusReader(workers, settings).several(folder, Columns())
        sources = [Corpus(corpus.name, corpus.texts.labelled()) for corpus in corpora]
        first = sources[0].texts
        unused_target = Corpus("", Texts(first.pool, first.rows[:20]))
        comparison = Comparison([*sources, unused_target], settings, workers)
        self.name, self.names = folder.name, [source.name for source in sources]
        self.panel = Panel(comparison, first.pool.labels.names)
        self.places = np.arange(len(sources))[:, None]
        self.rankings = list(self._rank_for_each(folder))
        self.orders = {"auto": self._numbered([ranking.names for ranking in self.rankings])}
        for method in BACKTESTED:
            ranking = rank_sources(self.panel, signals_of(method, None, "terms"), 1, [], {})
            self.orders[method] = self._numbered([h.actual for h in ranking.backtest.held_out])
        self.actual = {name: self._errors(order) for name, order in self.orders.items()}

    def _rank_for_each(self, folder: Path) -> Iterator[ds.Ranking]:
        files = {name: folder / f"{name}.jsonl.gz" for name in self.names}
        for name, texts in zip(files, self.panel.sources, strict=True):
            target = texts.strings()
            yield ds.rank({other: file for other, file in files.items() if other != name}, target)

    def _numbered(self, orders: list) -> np.ndarray:
        return np.array([[self.names.index(name) for name in order] for order in orders])

    def _errors(self, orders: np.ndarray) -> np.ndarray:
        return self.panel.cross_errors[orders, self.places]

    def together(self, sets: list | np.ndarray) -> np.ndarray:
        members = np.zeros(self.panel.cross_errors.shape, bool)
        for target, sources in enumerate(sets):
            members[sources, target] = True
        return self.panel.set_errors(members)

    def table_1(self) -> None:
        errors = np.sort(self.actual["auto"])

        def outcomes(chosen: np.ndarray) -> list[np.ndarray]:
            parts = chosen <= errors[:, :1], chosen >= errors[:, -5:-4], chosen
            return [part.mean(1) for part in parts]

        chosen = {"optimal": errors[:, :1], "random": errors}
        chosen |= {name: actual[:, :1] for name, actual in self.actual.items()}
        rows = []
        for name, picks in chosen.items():
            means = [f"{own.mean():.3f}" for own in outcomes(picks)]
            rows.append([name, *means, *map(paired, outcomes(picks), outcomes(errors))])
        print_markdown(["Ranker", "Best", "Worst 5", "Error", "p best", "p worst", "p error"], rows)

    def figures_3_and_4(self) -> None:
        figure = Figure((11, 4), layout="constrained")
        left, right = figure.subplots(1, 2)
        best, sizes = self.actual["auto"].min(1), range(1, len(self.names))
        rng, everything = np.random.default_rng(0), self.together(self.orders["auto"])
        shuffles = [rng.permuted(self.orders["auto"], axis=1) for _ in range(3)]
        orders = {"auto": [self.orders["auto"]], "cmek": [self.orders["cmek"]], "random": shuffles}
        rows = []
        for name, own in orders.items():
            chosen = self.actual[name][:, :1] if name in self.actual else self.actual["auto"]
            left.ecdf((chosen - best[:, None]).ravel(), label=name)
            curve = [np.mean([self.together(o[:, :size]) for o in own], 0) for size in sizes]
            right.plot(sizes, np.mean(curve, 1), marker=".", label=name)
            rows.append([name, *(f"{errors.mean():.3f}" for errors in curve)])
            rows.append(["p against all", *(paired(errors, everything) for errors in curve)])
        print_markdown(["Sources", *map(str, sizes)], rows)
        right.axhline(everything.mean(), color="grey", linestyle=":", label="all")
        left.set(xlabel="Error above the best source's", ylabel="Share of targets", title=self.name)
        right.set(xlabel="Sources trained on", ylabel="Mean error")
        right.legend()
        CACHE.mkdir(exist_ok=True)
        figure.savefig(CACHE / f"ranking-{self.name}.png")

    def calibration(self) -> np.ndarray:
        """For each pair: whether its interval holds, its width, and a constant guess's width."""
        actual, rankings = self.actual["auto"], self.rankings
        low, high = np.array([ranking.intervals for ranking in rankings]).transpose(2, 0, 1)
        held = (low <= actual) & (actual <= high)
        seen = [[e for h in r.backtest.held_out for e in h.actual.values()] for r in rankings]
        constant = np.ptp(np.quantile(seen, [0.1, 0.9], axis=1), axis=0)[:, None] + 0 * actual
        miss = np.abs([ranking.errors for ranking in rankings] - actual).mean()
        chosen = self.together([self._numbered([r.recommended])[0] for r in rankings])
        set_low, set_high = np.transpose([ranking.recommended_interval for ranking in rankings])
        print(
            f"auto misses by {miss:.3f}. Its intervals hold {held.mean():.0%}, and are "
            f"{(high - low).mean():.3f} wide, against {constant.mean():.3f} for a constant guess.\n"
            f"The recommended set's error is {chosen.mean():.3f}, against "
            f"{self.together(self.orders['auto']).mean():.3f} for all sources. It is predicted to "
            f"{np.abs([r.recommended_error for r in rankings] - chosen).mean():.3f}, and its "
            f"intervals hold {((set_low <= chosen) & (chosen <= set_high)).mean():.0%}."
        )
        return np.stack([held, high - low, constant]).reshape(3, -1)


def main(collections: list[str]) -> None:
    pairs = []
    with torch_workers() as workers:
        for collection in collections:
            print(f"\n## {collection}\n")
            study = Study(data_folder() / collection, workers)
            study.table_1()
            study.figures_3_and_4()
            pairs.append(study.calibration())
    held, width, constant = np.hstack(pairs).mean(1)
    print(f"\nAll pairs: intervals hold {held:.0%}, {width:.3f} wide against {constant:.3f}.")
    print(f"° The differences are not normal. The figures are in {CACHE}.")


if __name__ == "__main__":
    main(sys.argv[1:] or COLLECTIONS)
