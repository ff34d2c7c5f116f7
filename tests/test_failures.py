"""Whole processes that are stopped, run out of room, or are given too much."""

import gzip
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

import domainsift
from domainsift.corpus.source import LONGEST_TEXT
from tests.planted import as_records, reviews, write_json_lines

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and signals")

ROOT = Path(domainsift.__file__).parents[1]
SELECT = ["select", "pool.jsonl", "-t", "target.txt", "-n", "300", "--method", "instance"]


def python(code, *arguments, home=ROOT, stdout=subprocess.PIPE, **environment):
    environment = os.environ | {"PYTHONPATH": str(home)} | environment
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(
        command, env=environment, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_json_lines(tmp_path / "pool.jsonl", as_records(reviews(300)))
    (tmp_path / "target.txt").write_text("music1 common1")
    (tmp_path / "out.csv").write_text("an earlier selection")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def run_with(step, *arguments, **options):
    """The command line, which takes this step just as it fetches the rows to write."""
    code = f"""
import os, resource, domainsift
from domainsift.cli import main

def records(self, original=domainsift.Selection.records):
    rows = original(self)
    {step}
    return rows

domainsift.Selection.records = records
main()
"""
    return python(code, *SELECT, *arguments, **options)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_middle_of_writing_leaves_nothing_behind(number, folder):
    before = contents(folder)
    stop = f"lambda _: os.kill(os.getpid(), {int(number)})"
    step = f"rows[200]['label'] = type('Stopping', (), {{'__str__': {stop}}})()"
    result = run_with(step, "-o", "out.csv")
    assert (result.returncode, result.stderr) == (128 + number, "")
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet", "out.jsonl.gz"])
def test_a_full_disk_gets_one_message_and_leaves_nothing_behind(name, folder):
    before = contents(folder)
    result = run_with("resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))", "-o", name)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert f"{name} cannot be written: File too large" in result.stderr
    assert contents(folder) == before


def test_full_standard_output_gets_one_message(folder):
    with open("/dev/full", "w") as full:
        result = run_with("pass", stdout=full)
    assert result.returncode == 2
    assert result.stderr == "Error: Standard output cannot be written: No space left on device.\n"


READ_UNDER_A_CAP = """
import resource, sys
from domainsift import InputError
from tests.planted import read

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
for path in sys.argv[1:]:
    try:
        read(path)
    except InputError as error:
        print(error)
"""


def test_input_past_a_limit_is_refused_in_a_gigabyte_of_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    endless = gzip.compress(b"x" * (LONGEST_TEXT // 4)) * 256  # 4 GB
    starts = {
        "a.jsonl.gz": b'{"text": "a"}\n{"text": "',
        "a.json.gz": b'["a", "',
        "a.csv.gz": b'text\n"',
        "a.txt.gz": b"a\n",
        "documents/a.txt.gz": b"",
    }
    (tmp_path / "documents").mkdir()
    for name, start in starts.items():
        (tmp_path / name).write_bytes(gzip.compress(start) + endless)
    for name in ("a.parquet.gz", "a.xlsx.gz"):
        (tmp_path / name).write_bytes(endless)
    (tmp_path / "deep.json").write_bytes(b'["a", {"x":' + b"[" * 10**7 + b"]" * 10**7 + b"}]")
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "text"
    book.save("far.xlsx")
    expected = {
        "a.jsonl.gz": "line 2: the line is over the limit of 64 MB",
        "a.json.gz": "record 2: the record is over the limit",
        "a.csv.gz": "line 2: the line is over the limit",
        "a.txt.gz": "line 2: the line is over the limit",
        "documents:documents": "a.txt.gz: the document is over the limit",
        "a.parquet.gz": "over the limit of 512 MB",
        "a.xlsx.gz": "over the limit of 512 MB",
        "deep.json": "record 2: the row is nested past the limit of 200",
        "far.xlsx": "over the limit of 30,000,000 cells",
    }
    result = python(READ_UNDER_A_CAP, *expected, OMP_NUM_THREADS="1")
    assert result.stderr == ""
    for message, line in zip(expected.values(), result.stdout.splitlines(), strict=True):
        assert message in line


def test_a_text_in_memory_has_the_same_limit():
    with pytest.raises(domainsift.InputError, match="index 1: the text is over the limit"):
        domainsift.select(["tea", "x" * (LONGEST_TEXT + 1)], ["tea"], 1)


def test_a_read_only_install_compiles_without_a_cache(tmp_path, monkeypatch):
    """Files stand where the caches would go, since permissions do not stop root."""
    monkeypatch.chdir(tmp_path)
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "domainsift", tmp_path / "domainsift", ignore=ignore)
    for init in package.rglob("__init__.py"):
        (init.parent / "__pycache__").touch()
    nowhere = str(package / "__pycache__")
    code = "import domainsift.corpus.tokens as t; print(t.__file__, len(t.word_keys(['a b a'])))"
    caches = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    result = python(code, home=tmp_path, **caches)
    assert (result.stdout, result.stderr) == (f"{package}/corpus/tokens.py 2\n", "")
