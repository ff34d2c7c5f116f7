"""What an index costs to build, and how fast it answers a new target.

python -m benchmarks.index [METHOD...] [--rows N...]
"""

import argparse
import json
import re
import shutil
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle
from pathlib import Path

import domainsift as ds
from benchmarks.pools import CACHE, cached_pool, data_folder, read_rows
from benchmarks.timing import Timing, machine, measure
from benchmarks.whole_job import DOMAINSIFT

N = 1600
TARGETS = ["camera_photo", "books", "apparel", "music", "software", "baby"]


def with_anonymous_peak(command: Sequence[object]) -> tuple[Timing, float]:
    """Mapped files count as resident, though the system may drop them. So this samples the rest."""
    peak, done, thread = 0, threading.Event(), threading.get_native_id()

    def children_of(task: object) -> list[str]:
        return Path(f"/proc/{task}/task/{task}/children").read_text().split()

    def sample() -> None:
        nonlocal peak
        while not done.wait(0.01):
            with suppress(OSError):  # it has just ended
                for child in (c for launcher in children_of(thread) for c in children_of(launcher)):
                    status = Path("/proc", child, "status").read_text()
                    sizes = re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status)
                    peak = max(peak, 1024 * sum(map(int, sizes)))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        return measure(command, runs=1, warm_up=0), peak / 1e9
    finally:
        done.set()
        sampler.join()


def whole_processes(rows: int, methods: list[str], target: Path, index: Path) -> None:
    pool = cached_pool(rows)
    build, peak = with_anonymous_peak([*DOMAINSIFT, "index", pool, "-o", index])
    sizes = pool.stat().st_size / 1e6, ds.Index(index).to_dict()["bytes"] / 1e6
    print(f"\n{rows:,} rows, {sizes[0]:,.0f} MB, in an index of {sizes[1]:,.0f} MB")
    print(f"index: {build.seconds:.1f} s, {peak:.2f} GB anonymous", flush=True)
    for method in methods:
        options = ["-t", target, "-n", N, "--method", method, "-o", index.with_name("chosen.jsonl")]
        select, peak = with_anonymous_peak([*DOMAINSIFT, "select", index, *options])
        times = f"{select.seconds:.1f} s, {build.seconds + select.seconds:.1f} s with indexing"
        print(f"select by {method}: {times}, {peak:.2f} GB anonymous", flush=True)


def open_index(index: ds.Index, methods: list[str], targets: list[Path], dsir: float) -> None:
    """Every run has another target, so nothing that a target decides is reused."""

    def answer(method: str, in_turn: cycle) -> None:
        ds.select(index, next(in_turn), N, method=method).records()

    for method in methods:
        timing = measure(partial(answer, method, cycle(targets)))
        print(f"open index, {method}: {timing}, {dsir / timing.seconds:.0f}x DSIR", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    methods = ["instance", "importance", "domain", "subset", "coverage", "guided"]
    parser.add_argument("methods", nargs="*", default=methods)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--dsir-seconds", type=float, default=390, help="for a million rows")
    arguments = parser.parse_args()
    print(machine())
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        targets, index = [Path(name, f"{domain}.jsonl") for domain in TARGETS], Path(name, "index")
        for target in targets:
            texts = read_rows(data_folder() / f"reviews16/{target.name}.gz")[::8]
            target.write_text("".join(json.dumps(row) + "\n" for row in texts))
        ds.select(targets[1], targets[0], 10)  # fills numba's cache
        for rows in arguments.rows:
            whole_processes(rows, arguments.methods, targets[0], index)
            if rows == 1_000_000:
                open_index(ds.Index(index), arguments.methods, targets, arguments.dsir_seconds)
            shutil.rmtree(index)


if __name__ == "__main__":
    main()
