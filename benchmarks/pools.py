"""Seeded pools of any size, made from the sentences of `reviews7_raw`.

python -m benchmarks.pools 1000000 pool.jsonl
"""

import gzip
import json
import os
import random
import re
import string
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

Row = dict[str, str | None]

CACHE = Path(tempfile.gettempdir(), "domainsift-benchmarks")
MEAN_SENTENCES = 5.3  # gives rows of about 530 bytes
HEAPS_EXPONENT = 0.55  # new words arrive as in English: vocabulary ~ tokens ** 0.55
NOVEL_WORDS_PER_MILLION_ROWS = 400_000


def data_folder() -> Path:
    if "DOMAINSIFT_DATA" not in os.environ:
        sys.exit("Set DOMAINSIFT_DATA to the folder that holds reviews16 and reviews7_raw.")
    return Path(os.environ["DOMAINSIFT_DATA"])


def read_rows(path: Path) -> list[Row]:
    with gzip.open(path, "rb") as lines:
        return [json.loads(line) for line in lines]


def _sentences(source: Path) -> dict[tuple[str, str | None], list[str]]:
    groups = defaultdict(list)
    for path in sorted(source.glob("*.jsonl.gz")):
        for row in read_rows(path):
            sentences = re.split(r"(?<=[.!?])\s+", str(row["text"]))
            groups[path.name.split(".")[0], row["label"]] += filter(None, sentences)
    return groups


def make_rows(source: Path, seed: int = 0) -> Iterator[Row]:
    """Yield distinct reviews without end, each from sentences of one domain and one label.

    Recombined sentences alone would stop adding words, which flatters any counter. So rows
    also gain made-up words, new ones at the rate of Heaps' law and earlier ones again.
    """
    rng = random.Random(seed)
    groups = _sentences(source)
    kinds = [kind for kind in groups if kind[1] is not None]
    novel: list[str] = []
    seen: set[int] = set()
    while True:
        domain, label = rng.choice(kinds)
        size = 1 + int(rng.expovariate(1 / (MEAN_SENTENCES - 0.5)))
        words = " ".join(rng.choices(groups[domain, label], k=size)).split(" ")
        due = NOVEL_WORDS_PER_MILLION_ROWS * ((len(seen) + 1) / 1e6) ** HEAPS_EXPONENT
        for _ in range(min(2, int(due) - len(novel))):
            novel.append("".join(rng.choices(string.ascii_lowercase, k=rng.randint(5, 11))))
            words.insert(rng.randrange(len(words) + 1), novel[-1])
        words.insert(rng.randrange(len(words) + 1), rng.choice(novel))
        text = " ".join(words)
        key = hash(" ".join(text.casefold().split()))
        if key not in seen:
            seen.add(key)
            yield {"text": text, "label": label, "domain": domain}


def write_pool(path: Path, rows: int, seed: int = 0) -> None:
    unfinished = path.with_name(path.name + ".part")
    with unfinished.open("w", encoding="utf-8") as file:
        for row in islice(make_rows(data_folder() / "reviews7_raw", seed), rows):
            file.write(json.dumps(row) + "\n")
    unfinished.replace(path)


def cached_pool(rows: int, seed: int = 0) -> Path:
    """A JSON Lines pool in the temporary folder, made on first use."""
    path = CACHE / f"pool-{rows}-{seed}.jsonl"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        write_pool(path, rows, seed)
    return path


if __name__ == "__main__":
    write_pool(Path(sys.argv[2]), int(sys.argv[1]))
