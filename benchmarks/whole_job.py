"""From a file of a million reviews to 1,600 written rows, as whole processes, beside DSIR.

python -m benchmarks.whole_job [METHOD...]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.pools import cached_pool, data_folder, read_rows
from benchmarks.timing import machine, measure

DOMAINSIFT = [sys.executable, "-m", "domainsift"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    methods = ["guided", "coverage", "importance", "subset", "instance", "domain"]
    parser.add_argument("methods", nargs="*", default=methods)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--dsir-rows", type=int, help="DSIR's time is scaled from so many: a tenth")
    parser.add_argument("-n", type=int, nargs="+", default=[1600])
    arguments = parser.parse_args()
    dsir_rows = arguments.dsir_rows or arguments.rows // 10
    pool, part = cached_pool(arguments.rows), cached_pool(dsir_rows)
    print(f"{machine()}\n{arguments.rows:,} rows, {pool.stat().st_size / 1e6:.0f} MB")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        target, output = folder / "target.jsonl", folder / "chosen.jsonl"
        texts = read_rows(data_folder() / "reviews16/camera_photo.jsonl.gz")[::8]
        target.write_text("".join(json.dumps(row) + "\n" for row in texts))

        command = [sys.executable, "-m", "benchmarks.dsir", part, target, arguments.n[0]]
        dsir = measure(command, runs=3 if dsir_rows < arguments.rows else 1, warm_up=0)
        dsir_seconds = dsir.seconds * arguments.rows / dsir_rows
        print(f"DSIR on {dsir_rows:,} rows: {dsir}, so {dsir_seconds:.0f} s for all")
        for method in arguments.methods:
            for n in arguments.n:
                options = ["--target", target, "-n", n, "--method", method, "-o", output]
                ours = measure([*DOMAINSIFT, "select", pool, *options])
                print(f"{method}, n = {n:,}: {ours}, {dsir_seconds / ours.seconds:.0f}x DSIR")


if __name__ == "__main__":
    main()
