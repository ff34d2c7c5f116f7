import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import domainsift as ds
from domainsift.cli import app
from domainsift.corpus.columns import Columns
from domainsift.corpus.index import build
from domainsift.corpus.index.manifest import MANIFEST
from domainsift.corpus.places import open_place
from domainsift.selection.methods import METHODS
from tests.conftest import thread_count
from tests.indexing import KILLS, SPAN_BYTES, TARGET, contents, write_pool
from tests.planted import as_records, read, records_of, reviews, write

TESTS = Path(__file__).parent


def select(pool, **settings):
    chosen = ds.select(pool, TARGET, 30, **{"subsets": 200, "subset_size": 4} | settings)
    return chosen.to_dict() | {"settings": None}, chosen.records()


@pytest.fixture(autouse=True)
def small_spans(monkeypatch, tmp_path):
    monkeypatch.setattr(build, "SPAN_BYTES", SPAN_BYTES)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pool(tmp_path):
    return write_pool(tmp_path / "pool")


@pytest.fixture
def index(pool):
    return ds.Index.build(pool, "index")


@pytest.fixture
def shards_made(monkeypatch):
    made, make = [], build.make_shard
    monkeypatch.setattr(build, "make_shard", lambda *given: made.append(make(*given)) or made[-1])
    return made


def quick(pool, **settings):
    return select(pool, method="instance", **settings)


@pytest.mark.parametrize("method", METHODS)
def test_an_index_gives_exactly_what_its_files_give(method, pool, index):
    assert len(index.manifest.shards) > 2 * len(index.files)
    assert select(index, method=method) == select(pool, method=method)


@pytest.mark.parametrize("metric", ["cosine", "proxy-a"])
@pytest.mark.parametrize("method", ["instance", "subset", "domain", "guided", "coverage"])
def test_so_it_does_by_other_metrics_and_with_vectors(method, metric, pool):
    vectors, settings = np.random.default_rng(0).normal(size=(940, 24)), {"metric": metric}
    index = ds.Index.build(pool, "index", vectors=vectors[:900])
    assert select(index, method=method, **settings) == select(pool, method=method, **settings)
    settings |= {"representation": "vectors", "target_vectors": vectors[900:], "method": method}
    assert select(index, **settings) == select(pool, vectors=vectors[:900], **settings)


@pytest.mark.parametrize("settings", [{"no_labels": True}, {"keep_duplicates": True}, {}])
def test_an_open_index_serves_other_settings_and_joins_other_files(settings, pool, index):
    quick(index)
    more = write(Path("more.csv"), as_records(reviews(50, seed=2)))
    assert select(index, **settings) == select(pool, **settings)
    assert select([more, "index"], **settings) == select([more, pool], **settings)


def test_every_function_takes_an_index(pool, index):
    target = write(Path("target.csv"), as_records(reviews(60, ["cakes"], seed=3)))
    labelled = f"{pool}/[ab].*"
    saved = [ds.Index.build(files, name) for files, name in [(labelled, "a"), (target, "b")]]
    assert ds.distance(index, saved[1]) == ds.distance(pool, target) > 0
    assert ds.distances(index).values.tolist() == ds.distances(pool).values.tolist()
    assert ds.rank(*saved).errors.tolist() == ds.rank(labelled, target).errors.tolist()
    ours, theirs = (ds.evaluate(*pair, 20, seeds=1) for pair in (saved, (labelled, target)))
    assert ours.outcome("all").accuracy == theirs.outcome("all").accuracy
    assert ours.verdict == theirs.verdict


def test_the_command_line_builds_an_index_and_selects_from_it(pool):
    def run(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False)

    built = run("index pool -o index --json")
    assert json.loads(built.stdout)["rows"] == 900 and "900 rows of 7 files" in built.stderr
    options = "-t pool/d.txt -n 9 --method instance"
    assert run(f"select index {options}").stdout == run(f"select pool {options}").stdout != ""
    assert "cannot read a pipe" in run("index - -o other").stderr


def test_a_folder_of_documents_is_indexed_and_watched():
    for number, row in enumerate(as_records(reviews(60))):
        Path("data", row["label"]).mkdir(parents=True, exist_ok=True)
        (last := Path("data", row["label"], f"{number}.txt")).write_text(row["text"])
    index = ds.Index.build("data", "data/index")
    last.touch()
    assert select(index) == select("data")
    last.rename(last.with_name("0a.txt"))
    with pytest.raises(ds.InputError, match="data has changed"):
        select(index)
    assert select(ds.Index.build(index, index)) == select("data")


class Lengths:
    def encode(self, texts):
        return [[len(text), text.count("cakes"), text.count("boats")] for text in texts]


def test_vectors_are_kept_and_stay_with_their_files(pool):
    vectors, wanted = np.random.default_rng(0).normal(size=(900, 3)), Lengths().encode(TARGET)
    index = ds.Index.build(pool, "index", vectors=vectors)
    expected = quick(pool, vectors=vectors, target_vectors=wanted)
    assert quick(index, target_vectors=wanted)[1] == expected[1]
    with pytest.raises(ds.InputError, match=r"holds vectors, but none for .*more"):
        ds.Index.build(write(Path("more.csv"), [{"text": "a"}]), "index")
    assert quick(ds.Index.build(pool, "index"), target_vectors=wanted)[1] == expected[1]
    index = ds.Index.build(pool, "index", encoder=Lengths())
    assert quick(index, target_vectors=wanted)[1] == quick(pool, encoder=Lengths())[1]


def test_adding_or_changing_a_file_reads_only_that_file(pool, index, shards_made):
    write(pool / "h.csv", as_records(reviews(10, seed=2)))
    ds.Index.build(pool / "h.csv", index)
    write(pool / "f.json", as_records(reviews(7, seed=3)))
    (pool / "a.jsonl").touch()
    index = ds.Index.build(pool, index)
    assert list(map(len, shards_made)) == [10, 7]
    assert contents(index) == contents(ds.Index.build(pool, "afresh"))
    assert len(ds.Index.build(pool / "h.csv", index, replace=True)) == 10
    assert len(list(Path("index/shards").iterdir())) == 1


def test_a_changed_file_is_noticed_even_with_its_old_size_and_time(pool, index):
    chosen, path = ds.select(index, TARGET, 800, method="random"), pool / "a.jsonl"
    before, status = path.read_bytes(), path.stat()
    path.write_bytes(b"".join(before.splitlines(keepends=True)[::-1]))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    for use in (lambda: chosen.write("out.csv"), lambda: quick(index), lambda: quick("index")):
        with pytest.raises(ds.InputError, match=r"a.jsonl has changed.*run: domainsift index"):
            use()
    assert not Path("out.csv").exists()
    path.write_bytes(before)
    assert quick(index) == quick(pool)
    path.unlink()
    with pytest.raises(ds.InputError, match=r"a.jsonl is missing"):
        quick("index")


def test_an_index_moves_with_its_files_or_without_them(pool, index, shards_made):
    expected = quick(pool)
    Path("far/away").mkdir(parents=True)
    assert quick(Path("index").rename("far/index")) == expected
    assert quick(shutil.move(pool, "far") and "far/index") == expected
    assert quick(ds.Index.build(Path("far/pool").rename("new"), "far/index", replace=True))
    assert not shards_made


def test_other_settings_than_the_indexs_are_refused(pool, index):
    for settings in ({"placeholders": True}, {"label_column": "domain"}):
        with pytest.raises(ds.InputError, match=f"`{next(iter(settings))}`"):
            quick(index, **settings)
        with pytest.raises(ds.InputError, match="give `replace`"):
            ds.Index.build(pool, index, **settings)
    with pytest.raises(ds.InputError, match="neither an index nor an empty folder"):
        ds.Index.build(pool, pool)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_builds_killed_at_random_points_end_as_an_undisturbed_one(pool, index, shards_made):
    command = [sys.executable, "-m", "tests.indexing", pool.parent]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    statuses = subprocess.check_output(command, cwd=TESTS.parent, env=environment).split()
    assert list(map(int, statuses)).count(-signal.SIGKILL) > 1.5 * KILLS
    good = [records_of(pool / "a.jsonl"), records_of(pool)]
    for number in range(KILLS):
        if number % 2:
            assert records_of(f"killed{number}") in good
        assert contents(ds.Index.build(pool, f"killed{number}")) == contents(index)
    assert 0 < len(shards_made) < 0.7 * KILLS * len(index.manifest.shards)


def test_an_interrupted_build_says_so_and_goes_on(pool, shards_made):
    def interrupt(step, share):
        if step == "Indexing" and share > 0.5:
            raise KeyboardInterrupt

    with thread_count(1), pytest.raises(KeyboardInterrupt):
        ds.Index.build(pool, "index", progress=interrupt)
    with pytest.raises(ds.InputError, match="is unfinished"):
        quick("index")
    with thread_count(3):
        assert len(ds.Index.build(pool, "index").manifest.shards) == len(shards_made)


@pytest.mark.parametrize("room", [0, 3000, 6000])
def test_a_full_disk_leaves_the_index_as_it_was(room, pool):
    index = ds.Index.build(pool / "a.jsonl", "index")
    expected, limits = quick(index), resource.getrlimit(resource.RLIMIT_FSIZE)
    ds.Index.build(pool, "undisturbed")
    with pytest.raises(ds.InputError, match="cannot be written: File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            ds.Index.build(pool, index)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert quick("index") == expected
    assert contents(ds.Index.build(pool, index)) == contents("undisturbed")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: os.truncate(path, 1000), "has 1,000 of its"),
        (Path.unlink, "is missing"),
        (lambda path: path.write_bytes(path.read_bytes()[::-1]), "fails its checksum"),
    ],
)
def test_a_damaged_shard_is_named_and_made_again(damage, message, index, shards_made):
    quick(index)
    before, name = contents(index), index.manifest.shards[1].file.name
    damage(index.folder / "shards" / name)
    for corpus in (index, "index"):
        with pytest.raises(ds.InputError, match=f"damaged: .*{name} {message}.*domainsift index"):
            quick(corpus)
    assert contents(ds.Index.build("index", "index")) == before
    assert len(shards_made) == 1


def test_a_second_writer_is_refused_and_readers_are_not(pool):
    index, seen = ds.Index.build(pool / "a.jsonl", "index"), []

    def meanwhile(step, share):
        with pytest.raises(ds.InputError, match="Another process is writing"):
            ds.Index.build(pool / "b.csv", "index")
        seen.append(len(read("index")))

    assert len(ds.Index.build(pool, index, progress=meanwhile)) == 900
    assert set(seen) == {250}


def test_an_index_that_was_replaced_while_open_says_so(pool, index):
    ds.Index.build(pool / "a.jsonl", "index", replace=True)
    with pytest.raises(ds.InputError, match="has been updated"):
        quick(index)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [('{"version": 2, "new": []}', "format version 2.*Upgrade"), ("{", "cannot be read")],
)
def test_a_newer_or_broken_manifest_is_refused_and_left_alone(manifest, message, pool, index):
    (index.folder / MANIFEST).write_text(manifest)
    before = contents(index)
    for use in (lambda: quick("index"), lambda: ds.Index.build(pool, "index", replace=True)):
        with pytest.raises(ds.InputError, match=message):
            use()
    assert contents(index) == before


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [("a.jsonl", b'{"text": "a\n', "line 251: .* incomplete"), ("b.csv", b"a\n", "line 231: ")],
)
def test_a_bad_row_in_a_late_span_is_named_by_its_line(name, row, message, pool):
    (pool / name).write_bytes((pool / name).read_bytes() + row)
    for use in (lambda: read(pool / name), lambda: ds.Index.build(pool / name, "index")):
        with pytest.raises(ds.InputError, match=message):
            use()


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "txt"])
@given(texts=st.lists(st.text('aé"\t,\n\r '), min_size=1, max_size=20), size=st.integers(1, 40))
def test_a_files_spans_hold_its_rows_wherever_it_is_cut(ending, texts, size):
    def rows(sources):
        batches = [batch for source in sources for batch in source.batches()]
        return [row for b in batches for row in zip(b.texts, b.locations.tolist(), strict=True)]

    path = write(Path(f"a.{ending}"), [{"id": 1, "text": text} for text in texts])
    source = open_place(path, Columns(), "")
    assert rows(map(source.within, source.spans(size))) == rows([source])


def test_an_index_kept_from_format_version_1_opens():
    """If this fails, the format or the tokeniser has changed, and `VERSION` must go up."""
    kept = TESTS / "format-1"
    index, target = ds.Index(kept / "index"), ["the kettle lid leaks", "Çay İyi 好"]
    assert (index.manifest.version, len(index)) == (1, 9)
    for method in ("guided", "importance", "instance"):
        ours, theirs = (ds.select(p, target, 5, method=method) for p in (index, kept / "pool"))
        assert (ours.to_dict(), ours.rows()) == (theirs.to_dict(), theirs.rows())
    assert read(index).text_keys.tolist() == read(kept / "pool").text_keys.tolist()
    chosen = ds.select(index, target, 1, method="instance", target_vectors=np.eye(9)[[6, 6]])
    assert chosen.indices.tolist() == [6]
