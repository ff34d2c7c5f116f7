"""DANN on the 12 pairs of `amazon4`, and paper 2's Table 2: choosing the source that it adapts.

python -m benchmarks.adaptation [SEEDS]

Every model has its default settings, and the target's labels only score. Each accuracy is kept as
soon as it is known, so a run can be resumed. Delete the cache after changing a model's code.
"""

import csv
import sys
from collections.abc import Callable
from functools import cache
from itertools import combinations, permutations
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file

import domainsift as ds
from benchmarks.pools import CACHE, data_folder
from domainsift.models import DANN, MSDA

DOMAINS = ["books", "dvd", "electronics", "kitchen"]
MODELS = ["dann", "nn", "msda_dann", "msda_nn"]  # nn is the same network, without a target
PAIRS = list(permutations(DOMAINS, 2))
FOLDER = CACHE / "adaptation"

Accuracies = dict[tuple[str, str], float]


@cache
def read(domain: str, part: str = "train") -> tuple[Any, np.ndarray]:
    path = data_folder() / "amazon4" / f"{domain}_{part}.svmlight.gz"
    return load_svmlight_file(path, n_features=5000)


def msda_features(first: str, second: str) -> Callable[..., tuple[Any, np.ndarray]]:
    """Like `read`. One mSDA serves both directions, and is fitted only if it is needed."""
    msda = cache(lambda: MSDA().fit(read(first)[0], target=read(second)[0]))

    @cache
    def features(*name: str) -> tuple[Any, np.ndarray]:
        counts, labels = read(*name)
        return msda().transform(counts), labels

    return features


def accuracy(model: str, source: str, target: str, seed: int, features: Any) -> float:
    path = FOLDER / f"{model}-{source}-{target}-{seed}.txt"
    if not path.exists() or not path.stat().st_size:
        unlabelled = features(target)[0] if model.endswith("dann") else None
        fitted = DANN(random_state=seed).fit(*features(source), target=unlabelled)
        path.write_text(str(fitted.score(*features(target, "test"))))
        print(path.stem, path.read_text()[:5], file=sys.stderr)
    return float(path.read_text())


def measured(seeds: int) -> list[dict[str, Accuracies]]:
    """For each seed and model, the accuracy on each pair."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    runs: list[dict[str, Accuracies]] = [{model: {} for model in MODELS} for _ in range(seeds)]
    for both in combinations(DOMAINS, 2):
        with_msda = msda_features(*both)
        for seed, run in enumerate(runs):
            for model, accuracies in run.items():
                features = with_msda if model.startswith("msda") else read
                for pair in (both, both[::-1]):
                    accuracies[pair] = accuracy(model, *pair, seed, features)
    return runs


def published() -> dict[str, Accuracies]:
    """Table 1a of Ganin et al. 2016, from which paper 2 took its errors."""
    with open(data_folder() / "published" / "amazon4_accuracy.csv") as file:
        rows = list(csv.DictReader(file))
    return {m: {(row["source"], row["target"]): float(row[m]) for row in rows} for m in MODELS}


def others(target: str) -> list[str]:
    return [name for name in DOMAINS if name != target]


def cmek_pick(target: str) -> str:
    sources = {name: read(name) for name in others(target)}
    return ds.rank(sources, read(target)[0], method="cmek").names[0]


def best_sources(accuracies: Accuracies) -> dict[str, str]:
    return {t: max((accuracies[source, t], source) for source in others(t))[1] for t in DOMAINS}


def table_2(accuracies: Accuracies, picks: dict[str, str]) -> dict[str, str]:
    """For each way to choose: how often it finds the best source, and its mean error."""
    best = best_sources(accuracies)
    choices = {
        "Optimal": [(best[target], target) for target in DOMAINS],
        "CMEK": [(picks[target], target) for target in DOMAINS],
        "Random": PAIRS,
    }
    return {
        name: f"{np.mean([source == best[target] for source, target in pairs]):.2f}, "
        f"{1 - np.mean([accuracies[pair] for pair in pairs]):.3f}"
        for name, pairs in choices.items()
    }


def show(*cells: str) -> None:
    print(f"{cells[0]:<24}" + "".join(f"{cell:<18}" for cell in cells[1:]).rstrip())


def main(seeds: int) -> None:
    runs, theirs = measured(seeds), published()
    ours = {m: {pair: np.mean([run[m][pair] for run in runs]) for pair in PAIRS} for m in MODELS}
    print(f"Accuracy, as the mean of {seeds} seeds (and as published)\n")
    show("", *MODELS)
    for name, pairs in [*((" to ".join(pair), [pair]) for pair in PAIRS), ("Mean", PAIRS)]:
        means = [[np.mean([side[m][p] for p in pairs]) for side in (ours, theirs)] for m in MODELS]
        show(name, *(f"{own:.3f} ({other:.3f})" for own, other in means))
    by_seed = [[np.mean(list(run[model].values())) for run in runs] for model in MODELS]
    show("Range over the seeds", *(f"{min(means):.3f} to {max(means):.3f}" for means in by_seed))

    # Paper 2 reports that CMEK found the best source for every target.
    picks, their_picks = {t: cmek_pick(t) for t in DOMAINS}, best_sources(theirs["dann"])
    print()
    show("Target", "CMEK picks", "In the paper")
    for target in DOMAINS:
        show(target, picks[target], their_picks[target])
    for model in ("dann", "msda_dann"):
        print(f"\nTable 2 with {model}: the chance of the best source, and the mean error\n")
        show("", "Here", "In the paper")
        paper = table_2(theirs[model], their_picks)
        for name, cell in table_2(ours[model], picks).items():
            show(name, cell, paper[name])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
