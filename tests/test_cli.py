import gzip
import json
import os
import subprocess
import sys

import pytest
import torch
from typer.testing import CliRunner

import domainsift as ds
from domainsift.cli import app
from tests.planted import as_records, records_of, reviews, write_json_lines

POOL = as_records(reviews(90))
SELECT = ["select", "pool.jsonl", "--target", "target.txt", "-n", "10"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_json_lines(tmp_path / "pool.jsonl", POOL)
    (tmp_path / "target.txt").write_text("\n".join(reviews(20, ["music"], seed=1)["text"]))
    (tmp_path / "empty.txt").write_text("\n")
    (tmp_path / "foreign.txt").write_text("ganz andere Wörter", encoding="utf-8")
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_rows_go_to_standard_output_and_the_summary_to_standard_error():
    result = run(*SELECT)
    expected = [POOL[row] for row in ds.select("pool.jsonl", "target.txt", 10).indices]
    assert list(map(json.loads, result.stdout.splitlines())) == expected
    for fact in (
        "Picked 10 of 90 rows",
        "Set aside",
        "Median words",
        "random pick",
        "music",
        "good",
    ):
        assert fact in result.stderr


def test_json_holds_the_whole_result_and_settings_that_repeat_it(folder):
    result = run(*SELECT, "--json", "--quiet", "-o", "out.csv", "--metric", "kl", "--seed", "3")
    report = json.loads(result.stdout)
    assert result.stderr == ""
    assert records_of(folder / "out.csv") == [POOL[row] for row in report["indices"]]
    assert ds.select("pool.jsonl", "target.txt", **report["settings"]).to_dict() == report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*SELECT, "--text-column", "body"], "no column named 'body'. It has: 'text', 'label'"),
        ([*SELECT, "--domain-column", "site"], "Check --domain-column"),
        ([*SELECT[:3], "empty.txt", *SELECT[4:]], "is empty"),
        ([*SELECT[:3], "foreign.txt", *SELECT[4:]], "shares no term"),
        ([*SELECT, "-n", "91"], "90 of the pool's 90 are usable. Lower -n"),
        ([*SELECT, "--device", f"cuda:{torch.cuda.device_count()}"], "CUDA GPU"),
        ([*SELECT, "absent.csv"], "No data file or folder matches 'absent.csv'"),
        ([*SELECT, "--stop-words", "german"], "no stop list named 'german'"),
        ([*SELECT, "-o", "./pool.jsonl"], "one of the inputs"),
        ([*SELECT, "-o", "target.txt"], "one of the inputs"),
        ([*SELECT, "--stop-words", "foreign.txt", "-o", "foreign.txt"], "one of the inputs"),
        ([*SELECT, "-o", "out.docx"], "no known format"),
        ([*SELECT, "-o", "absent/out.csv"], "folder absent does not exist"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_file(arguments, message, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(*arguments, *([] if "-o" in arguments else ["-o", "out.jsonl"]))
    assert result.exit_code == 2
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_link_to_an_input_is_not_written_over(folder):
    (folder / "link.jsonl").symlink_to("pool.jsonl")
    assert "one of the inputs" in run(*SELECT, "-o", "link.jsonl").stderr


def test_markup_and_escape_codes_in_names_stay_text(folder):
    write_json_lines(folder / "pool.jsonl", [row | {"domain": "[red]\x1b[2J:cat:"} for row in POOL])
    assert r"[red]\u001b[2J:cat:" in run(*SELECT).stderr


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["select", "--help"], {"torch", "numpy", "numba"}),
        (SELECT, {"sklearn", "pandas", "pyarrow"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(arguments, unwanted):
    code = f"app({arguments}, standalone_mode=False); print(*sys.modules)"
    loaded = python(f"import sys; from domainsift.cli import app; {code}").stdout.split()
    assert "typer" in loaded and not unwanted.intersection(loaded)


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "domainsift", *SELECT]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_real_reviews_give_different_rows_and_none_from_the_target(data, folder):
    target = data / "reviews16/electronics.jsonl.gz"
    arguments = "-n", 1600, "--method", "subset", "-o", "out.jsonl"
    assert run("select", data / "reviews16", "--target", target, *arguments).exit_code == 0

    def texts(content):
        return {" ".join(json.loads(line)["text"].lower().split()) for line in content.splitlines()}

    content = (folder / "out.jsonl").read_bytes()
    assert content.count(b"\n") == len(texts(content)) == 1600
    assert not texts(content) & texts(gzip.decompress(target.read_bytes()))
