"""Distances and CMEK on `mixed13` beside the plain way, and the memory of a large ranking.

python -m benchmarks.ranking_speed
"""

import json
import sys
from collections.abc import Callable

import domainsift as ds
from benchmarks import plain
from benchmarks.pools import CACHE, cached_pool, data_folder, read_rows
from benchmarks.timing import machine, measure
from domainsift import defaults

MARGINALS = ["marginal-chi2", "marginal-kl", "marginal-emd"]


def compare(title: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    fast, slow = measure(ours, runs=3), measure(theirs, runs=1, warm_up=0)
    ratio = slow.seconds / fast.seconds
    print(f"{title}: {fast}, against {slow.seconds:.3g} s, {ratio:.1f}x", flush=True)


def beside_the_plain_way() -> None:
    files = sorted((data_folder() / "mixed13").iterdir())
    corpora = [[[row[key] for row in read_rows(f)] for key in ("text", "label")] for f in files]
    texts = [own for own, _ in corpora]
    compare(
        "Three marginal matrices",
        lambda: [ds.distances(texts, metric) for metric in MARGINALS],
        lambda: plain.matrices(texts),
    )
    sources = list(map(tuple, corpora[1:]))
    compare(
        "cmek",
        lambda: ds.rank(sources, texts[0], method="cmek"),
        lambda: plain.cmek(sources, texts[0], defaults.SAMPLE_SIZE),
    )
    print(f"auto: {measure(lambda: ds.rank(sources, texts[0]), runs=3)}")


def twenty_large_sources() -> None:
    folder = CACHE / "twenty-sources"
    folder.mkdir(parents=True, exist_ok=True)
    with cached_pool(1_000_000).open() as lines:
        by_domain = sorted(lines, key=lambda line: json.loads(line)["domain"])
    files = [folder / f"source{number}.jsonl" for number in range(20)]
    for number, file in enumerate(files):
        file.write_text("".join(by_domain[number * 50_000 : (number + 1) * 50_000]))
    del by_domain
    target = data_folder() / "reviews16" / "software.jsonl.gz"
    for method in ("auto", "cmek"):
        command = [sys.executable, "-m", "domainsift", "rank", *files, "-t", target]
        print(f"20 sources of 50,000, {method}: {measure([*command, '--method', method], 1, 0)}")


if __name__ == "__main__":
    print(machine())
    beside_the_plain_way()
    twenty_large_sources()
