"""Folders, globs and pipes."""

import gzip
import io
import json
import os
import sys
import tempfile
import threading

import numpy as np
import pytest
from typer.testing import CliRunner

import domainsift as ds
from domainsift.cli import app
from domainsift.corpus import documents
from tests.planted import as_records, read, records_of, reviews, write

ROWS = as_records(reviews(6))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def lines(count):
    return "".join(f"line {number}\n" for number in range(count))


def test_folders_globs_and_lists_name_each_file_a_domain(folder):
    for name in ("a/train.jsonl", "b/train.jsonl", "b/v1.2.csv.gz", "b/.hidden.jsonl"):
        (folder / name).parent.mkdir(exist_ok=True)
        write(folder / name, [{"text": name}])
    save(folder, {"README.txt": "not data", "LICENSE": "nor this", "b/_SUCCESS": ""})
    (folder / "a/up").symlink_to(folder / "a")
    for everything in (folder, "*"):
        assert read(everything).domains.counts(np.arange(3)) == {
            "a/train": 1,
            "b/train": 1,
            "v1.2": 1,
        }
    assert read(f"{folder}/*/*.jsonl").domains.names == ["a/train", "b/train"]
    assert read([f"{folder}/b/v1.2.csv.gz", folder / "a"]).domains.names == ["train", "v1.2"]


def test_lists_of_globs_and_folders_are_paths_even_with_a_typo(folder):
    (folder / "books").mkdir()
    write(folder / "books/a.csv", ROWS)
    assert len(read(["books"])) == len(read(["books/a*"])) == len(read("**")) == 6
    assert len(read(["books", "music", "films"])) == 3
    with pytest.raises(ds.InputError, match="matches 'typo'"):
        read(["books", "books/a.csv", "typo"])


def test_files_that_are_passed_over_are_named(folder):
    write(folder / "a.csv", ROWS)
    save(folder, {"b.dat": "more rows", "notes.md": "about them"})
    for corpus in (".", "*"):
        with pytest.warns(ds.InputWarning, match=r"no known format: b.dat, notes.md"):
            assert len(read(corpus)) == 6
    arguments = "select . -t a.csv -n 1 --keep-duplicates --quiet"
    result = CliRunner().invoke(app, arguments.split())
    assert result.exit_code == 0
    assert result.stderr.startswith("Note: Passed over") and result.stderr.count("\n") == 1


def test_a_file_is_a_document_and_its_folders_are_its_class_and_domain(folder, monkeypatch):
    monkeypatch.setattr(documents, "BLOCK_BYTES", 10)
    texts = ["Dull.\n\nVery dull.\n", "Naïve – 5 €", "Très bon\r\n", "fine"]
    files = {
        "books/bad/1.txt": texts[0],
        "books/bad/2.TXT": texts[1].encode("cp1252"),
        "pans/good/10734": texts[2].encode("utf-16"),
        "pans/good/3.md.gz": gzip.compress(texts[3].encode()),
    }
    save(folder / "data", files)
    assert records_of("data") == [
        {"file": name, "text": text, "label": name.split("/")[1], "domain": name.split("/")[0]}
        for name, text in zip(files, texts, strict=True)
    ]
    pool = read("data")
    assert pool.text_keys.tolist() == read(texts).text_keys.tolist()
    assert pool.labels.codes.tolist() == pool.domains.codes.tolist() == [0, 0, 1, 1]
    for corpus in (["data/books", "data/pans"], "data/*"):
        assert read(corpus).labels.names == ["bad", "good"]
        assert read(corpus).domains.names == ["books", "pans"]
    assert not read("data", ignore_labels=True).labels.names


@pytest.mark.parametrize(
    ("files", "rows"),
    [
        ({f"{number}.txt": lines(3) for number in range(5)}, 5),
        ({f"{number % 2}/{number}.txt": lines(60) for number in range(4)}, 4),
        ({"books.txt": lines(20), "dvd.txt": lines(20)}, 40),
        ({"books/train.txt": lines(20), "dvd/train.txt": lines(20)}, 40),
        ({f"{number % 2}/{number}.txt": lines(150) for number in range(4)}, 600),
        ({f"{number}.txt": "text\tid\na\t1\nb\t2\n" for number in range(5)}, 10),
        ({"a.csv": "text\na\nb\n"} | {f"{number}.txt": lines(2) for number in range(5)}, 12),
        ({"a.csv": "text\na\nb\n"} | {f"{number}.txt": lines(2) for number in range(100)}, 102),
    ],
)
def test_documents_are_told_from_lists_of_lines(files, rows, folder):
    save(folder, files)
    assert len(read(folder)) == rows


def test_long_documents_get_a_note_and_either_reading_can_be_asked_for(folder):
    save(folder / "papers", {f"{number}.txt": lines(30) for number in range(10)})
    with pytest.warns(ds.InputWarning, match="give documents:papers"):
        assert len(read("papers")) == 300
    assert len(read("papers/*.txt")) == 300
    assert len(read("documents:papers")) == len(read(["documents:papers"])) == 10
    assert read("documents:papers").domains.names == ["papers"]


def test_a_bad_or_changed_document_is_named(folder):
    save(folder / "data", {f"{number}.txt": "café" for number in range(4)})
    pool = read("data")
    (folder / "data/0.txt").rename(folder / "data/9.txt")
    with pytest.raises(ds.InputError, match="data has changed"):
        pool.locate(np.array([0])).fetch()
    save(folder / "data", {"2.txt": "naïve café".encode() + b"\xff"})
    with pytest.raises(ds.InputError, match=r"data/2.txt: this is not valid"):
        read("data")


def test_a_document_is_not_written_over(folder):
    save(folder / "data", {f"{number}.txt": f"tea {number}" for number in range(4)})
    with pytest.raises(ds.InputError, match="one of the inputs"):
        ds.select("data", ["tea"], 1, output="data/1.txt")


def piped(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    return "-"


@pytest.mark.parametrize(
    "ending", ["jsonl", "json", "csv", "tsv", "parquet", "xlsx", "jsonl.gz", "csv.zst", "tsv.bz2"]
)
def test_standard_input_in_any_format(ending, folder, monkeypatch):
    data = write(folder / f"a.{ending}", ROWS).read_bytes()
    assert records_of(piped(monkeypatch, data)) == ROWS


@pytest.mark.parametrize(
    ("data", "texts"),
    [
        ("[sic] one, two\nthree, four\n", ["[sic] one, two", "three, four"]),
        ("text\none\ntwo\n", ["one", "two"]),
        ("My export\n\nid;text\n1;one\n2;two\n", ["one", "two"]),
    ],
)
def test_prose_and_tables_on_standard_input_are_told_apart(data, texts, monkeypatch):
    assert [row["text"] for row in records_of(piped(monkeypatch, data.encode()))] == texts


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "Standard input is empty"),
        (b"id,review\n1,one\n2,two\n", "Standard input has no column named 'text'"),
        (b'{"text": "a"}\n{"text": "b', "Standard input, line 2: the line is incomplete"),
        (gzip.compress(lines(99).encode())[:-20], "Standard input cannot be used"),
    ],
)
def test_bad_standard_input_is_refused(data, message, monkeypatch):
    with pytest.raises(ds.InputError, match=message):
        read(piped(monkeypatch, data))


def test_a_pipe_is_selected_from_and_its_copy_goes_with_the_result(folder, monkeypatch):
    path = write(folder / "a.jsonl", ROWS)
    (folder / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "scratch"))
    os.mkfifo("pipe")
    threading.Thread(target=(folder / "pipe").write_bytes, args=[path.read_bytes()]).start()
    chosen, expected = (ds.select(pool, ["boats1 common1"], 3) for pool in ("pipe", path))
    assert chosen.rows() == expected.rows()
    del chosen
    assert not list((folder / "scratch").iterdir())
    arguments = ["select", "-", "-t", "a.jsonl", "-n", "6", "--keep-duplicates"]
    result = CliRunner().invoke(app, arguments, input=path.read_bytes())
    assert sorted(map(str, map(json.loads, result.stdout.splitlines()))) == sorted(map(str, ROWS))
