"""Paper 1's Tables 3 and 4 and its Figure 2, scored on the whole target as the paper does.

python -m benchmarks.paper1 [RUNS]

Accuracies and autoencoders are kept in the cache folder, so a run that is cut short goes on.
"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from benchmarks.pools import CACHE, data_folder
from benchmarks.tables import print_markdown
from domainsift.api.arguments import selection_settings
from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import open_sources
from domainsift.corpus.pool import Texts, read_pool
from domainsift.evaluation.learner import Learner
from domainsift.evaluation.protocol import Trial, domain_trials
from domainsift.kernels.devices import torch_workers
from domainsift.selection import run
from domainsift.selection.job import Target
from domainsift.workers import Workers, unreported

LEVELS = {"D": "domain", "ex": "instance", "subset": "subset", "dA": "instance:proxy-a"}
COLUMNS = {"rand": ("terms", "random"), "all": ("terms", "balanced")} | {
    f"{short} {level}": (representation, method)
    for short, representation in (("Terms", "terms"), ("Emb", "embeddings"), ("AE", "autoencoder"))
    for level, method in LEVELS.items()
}
CURVE = ["rand", "all", "Terms D", "Terms ex", "Terms subset", "Terms dA"]


class Collection:
    def __init__(self, name: str, files: list[Path], tweets: bool, workers: Workers) -> None:
        self.name, self._tweets, self._workers = name, tweets, workers
        self._pool = read_pool(open_sources(files, name, Columns()), workers, tweets)
        self.trials = domain_trials(self._pool)[0]
        self._rows = Texts.filled(self._pool).labelled().rows
        self._learner = Learner("svm", None, "cpu")
        self._learner.read([Texts(self._pool, self._rows)], workers)
        self._file = CACHE / f"paper1-{name}.jsonl"
        self._file.touch()
        self._known = dict(map(json.loads, self._file.read_text().splitlines()))

    def accuracy(self, trial: Trial, column: str, n: int, seed: int) -> float:
        seed *= not column.endswith(" ex")  # nothing in it is random
        key = f"{trial.name}, {column}, {n}, {seed}"
        if key not in self._known:
            self._known[key] = self._train_and_score(trial, self._pick(trial, column, n, seed))
            with self._file.open("a") as file:
                print(json.dumps([key, self._known[key]]), file=file)
        return self._known[key]

    def _pick(self, trial: Trial, column: str, n: int, seed: int) -> np.ndarray:
        representation, choice = COLUMNS[column]
        method, _, metric = choice.partition(":")
        sources = {
            "embeddings": {"word_vectors": next((data_folder() / "vectors").iterdir())},
            "autoencoder": {"autoencoder": CACHE / f"paper1-{self.name}.npz"},
        }
        settings = selection_settings(
            n=n,
            method=method,
            metric=metric or "auto",
            seed=seed,
            placeholders=self._tweets,
            **sources.get(representation, {}),
        )
        targets = [Target(trial.name, trial.texts)]
        job = run.make_job(trial.usable.texts, targets, None, settings, self._workers)
        return np.sort(run.pick(job).rows)

    def _train_and_score(self, trial: Trial, rows: np.ndarray) -> float:
        labels, scored = self._pool.labels.codes, trial.texts.rows
        train, test = (np.searchsorted(self._rows, own) for own in (rows, scored))
        predict = self._learner.train(train, labels[rows], test, unreported)
        return 100 * float((predict(test) == labels[scored]).mean())

    def table(self, n: int, runs: int) -> None:
        cells = np.array(
            [
                [
                    [self.accuracy(trial, column, n, seed) for seed in range(runs)]
                    for column in COLUMNS
                ]
                for trial in self.trials
            ]
        )
        names = [trial.name for trial in self.trials]
        rows = [[name, *marked(own)] for name, own in zip(names, cells, strict=True)]
        print_markdown([self.name, *COLUMNS], [*rows, ["Average", *marked(cells.mean(0))]])

    def figure_2(self, target: str, sizes: list[int], runs: int) -> None:
        [trial] = (trial for trial in self.trials if trial.name == target)
        figure, rows = Figure((6, 4), layout="constrained"), []
        axes = figure.subplots()
        for column in CURVE:
            means = [
                np.mean([self.accuracy(trial, column, n, s) for s in range(runs)]) for n in sizes
            ]
            axes.plot(sizes, means, marker=".", label=column)
            rows.append([column, *(f"{mean:.1f}" for mean in means)])
        axes.set(xlabel="Training rows", ylabel="Accuracy", title=target)
        axes.legend()
        figure.savefig(CACHE / "paper1-figure2.png")
        print_markdown([target, *map(str, sizes)], rows)


def marked(cells: np.ndarray) -> list[str]:
    """Means of (columns, runs). * and † mark those above rand and all by Student's t, p < 0.05."""

    def beats(own: np.ndarray, baseline: np.ndarray) -> bool:
        summaries = [(side.mean(), side.std(ddof=1), len(side)) for side in (own, baseline)]
        test = stats.ttest_ind_from_stats(*summaries[0], *summaries[1])
        return bool(test.statistic > 0 and test.pvalue < 0.05)

    return [
        f"{own.mean():.1f}{'*' * beats(own, cells[0])}{'†' * beats(own, cells[1])}" for own in cells
    ]


def main(runs: int) -> None:
    data = data_folder()
    CACHE.mkdir(exist_ok=True)
    sentences = [data / "mixed13" / f"{name}.jsonl.gz" for name in ("amazon", "yelp")]
    with torch_workers() as workers:
        tweets = Collection("tweets", [data / "tweets7", *sentences], True, workers)
        tweets.table(2000, runs)
        tweets.figure_2("weather", [1000, 2000, 4000, 8000, 16_000], runs)
        Collection("reviews", [data / "reviews16"], False, workers).table(1600, runs)
    print(f"The figure is in {CACHE}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
