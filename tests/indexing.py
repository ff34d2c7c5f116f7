"""Files to index, and builds that are killed: python -m tests.indexing FOLDER."""

import os
import random
import signal
import sys
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import domainsift as ds
from domainsift.corpus.index import build
from tests.planted import as_records, reviews, write

SPAN_BYTES = 6000
KILLS = 10
TARGET = reviews(40, ["cakes"], seed=1)["text"]


def write_pool(folder):
    """Every format, with repeats, empty texts, missing labels and a copy of a target text."""
    rows = as_records(reviews(900))
    for number, row in enumerate(rows):
        row["text"] = [row["text"], row["text"].replace(" ", ' "é",\n', 1)][number % 7 == 0]
        row["label"] = row["label"] if number % 11 else None
    rows[5]["text"], rows[400]["text"], rows[700]["text"] = "", rows[3]["text"], TARGET[0]
    folder.mkdir()
    write(folder / "a.jsonl", rows[:250])
    write(folder / "b.csv", rows[250:450])
    pq.write_table(pa.Table.from_pylist(rows[450:650]), folder / "c.parquet", row_group_size=50)
    write(folder / "d.txt", rows[650:800])
    write(folder / "e.xlsx", rows[800:830])
    write(folder / "f.json", rows[830:860])
    write(folder / "g.tsv.gz", rows[860:])
    return folder


def contents(index):
    files = (path for path in Path(index).rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(index): path.read_bytes() for path in files}


def build_until(last_call, pool, index):
    """SIGKILL comes at this call or return of any function. Gives how many there were."""
    calls = count()

    def watch(*_):
        if next(calls) == last_call:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)
    ds.Index.build(pool, index)
    sys.setprofile(None)
    return next(calls)


def main(folder):
    """Even indexes start from nothing, and odd ones from a good index of the first file."""
    build.SPAN_BYTES, pool, rng = SPAN_BYTES, folder / "pool", random.Random(0)
    calls = [build_until(-1, pool, folder / name) for name in ("warm", "counted")][1]
    for number in range(KILLS):
        if number % 2:
            ds.Index.build(pool / "a.jsonl", folder / f"killed{number}")
        for last_call in (rng.randrange(calls * 3 // 4), rng.randrange(calls // 2)):
            if not os.fork():
                build_until(last_call, pool, folder / f"killed{number}")
                os._exit(0)
            print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
