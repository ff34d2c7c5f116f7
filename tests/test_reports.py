import runpy
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import domainsift as ds
from domainsift.cli import app
from tests.planted import as_records, records_of, reviews, write_json_lines

MARKUP = '<img src=x onerror="f()">[red]$a$\x1b]0;&amp;'
SHOWN = MARKUP.replace("\x1b", "\\u001b")
POOL = reviews(150)
TARGET = reviews(30, ["music"], seed=1)["text"]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tag, self.addresses, self.text, self.sections = "", [], "", {"": []}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        self.tag, self.rows = tag, list(self.sections.values())[-1]
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_data(self, data):
        self.text += data
        if self.tag == "h2" and data.strip():
            self.sections[data] = []
        if self.tag == "bdi":
            self.rows[-1][-1] += data.strip()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def page():
    return Parsed(Path("page.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("command", "plots"),
    [("select -n 9 -t", 2), ("rank -t", 2), ("distance", 1), ("evaluate -n 9 -n 20 -t", 1)],
)
def test_markup_stays_text_and_nothing_is_fetched(command, plots):
    def marked(columns):
        return as_records({key: [MARKUP + cell for cell in own] for key, own in columns.items()})

    pool = write_json_lines(Path(f"{MARKUP}.jsonl"), marked(POOL))
    target = write_json_lines(Path("t.jsonl"), marked(reviews(30, ["music"], seed=1)))
    name, *options = command.split()
    result = CliRunner().invoke(
        app, [name, str(pool), *options, str(target), "--report", "page.html"]
    )
    assert result.exit_code == 0 and "\x1b" not in result.output, result.output
    assert name == "evaluate" or SHOWN in result.output
    assert MARKUP.partition("\x1b")[0] in page().text
    assert [address[:6] for address in page().addresses] == ["data:,"] + ["data:i"] * plots


def test_a_selections_page_shows_what_was_planted(device):
    target = [*TARGET, "zither zither unheard", "zither music1"]
    chosen = ds.select(POOL, target, 20, method="instance", report="page.html", device=device)
    sections = page().sections
    assert sections["By domain"][1][:3] == ["music", "33.3%", "100.0%"]
    assert "music" in sections["Terms gained"][1][0]
    assert ["zither", "2", "0", "0", "0"] in sections["Target terms still missed"]
    assert sections["Sample picks"][1][0] == POOL["text"][chosen.indices[0]]
    assert sections["Target texts served worst"][1] == ["zither zither unheard", "", "0.00"]
    assert ["method", "'instance'"] in sections["To repeat this run"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"pool": ["aa"], "target": ["aa bb"]},
        {"pool": POOL, "target": [TARGET, ["music1"]]},
        {"pool": ["x", "y"], "target": ["the"], "vectors": np.eye(2), "target_vectors": [[0, 1]]},
    ],
)
def test_pages_for_the_smallest_selections(arguments):
    chosen = ds.select(**arguments, n=1, report="page.html")
    assert page().sections["Sample picks"][1][0] == chosen.records()[0]["text"]


def test_a_report_that_cannot_be_written_is_refused_first(monkeypatch):
    for report, message in (("page.csv", "End page.csv in .html"), ("no/page.html", "not exist")):
        with pytest.raises(ds.InputError, match=message):
            ds.select(POOL, TARGET, 5, output="rows.csv", report=report)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ds.InputError, match=r"pip install '.\[report\]'"):
        ds.select(POOL, TARGET, 5, output="rows.csv", report="page.html")
    assert not list(Path().iterdir())


def test_results_read_alike_in_a_terminal_and_a_notebook():
    pool = POOL | {"domain": [MARKUP + name for name in POOL["domain"]]}
    for result in (ds.select(pool, TARGET, 9), ds.rank(pool, TARGET), ds.distances(pool)):
        shown = Parsed(result._repr_html_())
        assert f"{SHOWN}music" in shown.text and not shown.addresses
        assert "".join(str(result).split()) == "".join(shown.text.split())


def test_many_corpora_are_listed_with_their_nearest():
    corpora = {f"c{number}": [f"w{number // 2} w{number // 2} own{number}"] for number in range(30)}
    assert ["8", "c7", "c6"] in [
        line.split()[:3] for line in str(ds.distances(corpora)).split("\n")
    ]


@pytest.mark.parametrize(
    ("script", "rows"),
    [
        ("fine_tune", {"train.jsonl": 5000}),
        ("annotate", {"first.xlsx": 2000, "more.xlsx": 1000}),
        ("choose_corpora", {}),
    ],
)
def test_the_example_scripts(script, rows, capsys):
    pool = write_json_lines(Path("pool.jsonl"), as_records(reviews(5200)))
    Path("target.txt").write_text("\n".join(TARGET))
    path = Path(__file__).parents[1] / "examples" / f"{script}.py"
    runpy.run_path(str(path))["main"](pool, Path("target.txt"))
    assert len({row["text"] for file in rows for row in records_of(file)}) == sum(rows.values())
    assert rows or "Train on: ['music'" in capsys.readouterr().out
