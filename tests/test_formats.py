import bz2
import csv
import datetime
import decimal
import gzip
import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import domainsift as ds
from domainsift.corpus import streams
from domainsift.corpus.formats import json_array, json_lines
from domainsift.corpus.output import replacing
from tests.planted import read, records_of, write, write_json_lines

ROWS = [
    {"id": "01", "text": '"Waterproof, it said; it is not.', "label": "0"},
    {"id": "02", "text": "Très bon – 5 € for a naïve cook’s pan", "label": "1"},
    {"id": "03", "text": "NA", "label": "1"},
    {"id": "04", "text": 'The "large" one is 9"', "label": "0"},
]


def table(separator=",", end="\n"):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=end)
    writer.writerows([ROWS[0], *(row.values() for row in ROWS)])
    return text.getvalue()


JSON = "".join(json.dumps(row) + "\n" for row in ROWS)
AS_PEOPLE_SAVE = {
    "clean.csv": table().encode(),
    "semicolons.csv": table(";").encode(),
    "pipes.CSV": table("|").encode(),
    "old_mac.csv": table(end="\r").encode(),
    "excel_utf8.csv": table(end="\r\n").encode("utf-8-sig"),
    "windows.csv": table().encode("cp1252"),
    "excel_unicode.txt": table("\t", "\r\n").encode("utf-16"),
    "commas.txt": table().encode(),
    "title.csv": f"Text export,,\n,,\n{table()}\n,,\n".encode(),
    "declared.csv": f"sep=;\n{table(';')}".encode(),
    "no_last_break.csv": table().strip().encode(),
    "quoted.tsv": table("\t").encode(),
    "unquoted.tsv": "\n".join(map("\t".join, [ROWS[0], *(r.values() for r in ROWS)])).encode(),
    "packed.csv.gz": gzip.compress(table().encode()),
    "windows.jsonl": JSON.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "powershell.jsonl": JSON.replace("\n", "\r\n").encode("utf-16"),
    "notepad.jsonl": "\n".join(json.dumps(r, ensure_ascii=False) for r in ROWS).encode("cp1252"),
    "array.json": json.dumps(ROWS).encode(),
    "array.jsonl": json.dumps(ROWS).encode("utf-8-sig"),
    "indented.json": f"\n {json.dumps(ROWS, indent=2, ensure_ascii=False)}\n".encode("utf-16"),
    "packed.json.bz2": bz2.compress(json.dumps(ROWS).encode()),
    "two_members.jsonl.gz": gzip.compress(JSON[:50].encode()) + gzip.compress(JSON[50:].encode()),
}


@pytest.mark.parametrize("name", AS_PEOPLE_SAVE)
def test_files_as_people_save_them(name, tmp_path):
    (tmp_path / name).write_bytes(AS_PEOPLE_SAVE[name])
    assert records_of(tmp_path / name) == ROWS
    pool, clean = read(tmp_path / name), read(ROWS)
    assert pool.text_keys.tolist() == clean.text_keys.tolist()
    assert pool.labels.codes.tolist() == [0, 1, 1, 0]


BROKEN = {
    "cut.jsonl": (JSON[:-9].encode(), "line 4: the line is incomplete"),
    "two.jsonl": (b'{"text": "a"} {"text": "b"}\n\n', "line 1: this is not a JSON object"),
    "cut.json": (b'[{"text": "a"}, {"text": "b"}', "record 2: .* the array is incomplete"),
    "comma.json": (b'[{"text": "a"} {"text": "b"}]', "record 1: this is not a JSON object"),
    "arrays.jsonl": (b'["a", "good"]\n["b", "bad"]', "record 3: more follows the end"),
    "wrapped.json": (b'{\n "data": [{"text": "a"}]\n}', "line 1: .* or one array of them"),
    "skipped.jsonl": (b'{"text": "a", "x": 1}\n{"text": "b", "x": "\xff"}', "line 2: .* not UTF-8"),
    "cut.xlsx": (b"PK\x03\x04 and no more", "not a whole workbook"),
    "byte.jsonl": (JSON.encode() + b'{"text": "\xff"}', "line 5: this is not UTF-8"),
    "late_byte.jsonl": (JSON.encode() * 9000 + b'{"text": "\x92\x92"}', "line 36001: .* not UTF-8"),
    "late_half.jsonl": (JSON.encode() * 9000 + b'{"text": "\\udc00"}', "line 36001: .* not valid"),
    "surrogate.jsonl": (JSON.encode() + b'{"text": "\\ud83d"}', "line 5: the text is not valid"),
    "list.jsonl": (b'\n{"text": ["a"]}', "line 2: the text is a list"),
    "deep.jsonl": (b'{"text": "a", "x": ' + b"[" * 99_999 + b"]" * 99_999 + b"}", "line 1: .* 200"),
    "body.jsonl": (b'{"id": 1, "body": "a"}', "no column named 'text'. It has: 'id', 'body'"),
    "body.csv": (b"kind;body\ntext;a\nimage;b\n", "no column named 'text'. It has: 'kind', 'body'"),
    "comma.csv": (b'text,label\n"a\nb",1\nc, d,0\n', "line 4: the row has 3 fields where .* has 2"),
    "short.csv": (b"text,label\na,1\nb\n", "line 3: the row has 1 field"),
    "quote.csv": (b'text,label\na,1\n"b,0\nc,1\n', "line 3: the quoting is broken"),
    "twice.csv": (b"Text,TEXT\na,b\n", "several columns"),
    "late_byte.txt": (
        b"plain words here\n" * 600_000 + b"\xff\n",
        "line 600001: this is not valid",
    ),
    "stray_byte.csv": ("text\nnaïve\ncafé\nit".encode() + b"\x92s", "line 4: this is not valid"),
    "cyrillic.txt": ("очень хороший чайник\n".encode("cp1251") * 9, "line 1: this is not valid"),
    "one_column.csv": (b"review\none\ntwo\n\ntext\nthree", "no column named 'text'"),
    "cut.jsonl.gz": (gzip.compress(JSON.encode())[:-20], "cannot be read"),
    "cut.parquet": (b"PAR1 and no more", "not a whole Parquet file"),
    "sheet.ods": (b"", "no known format"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_files_get_a_message_that_names_the_place(name, tmp_path):
    content, message = BROKEN[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ds.InputError, match=f"{name}.*{message}"):
        read(tmp_path / name)


def test_the_published_input_cases(data, tmp_path):
    folder = data.parent / "input-cases"
    if not folder.is_dir():
        pytest.skip("there is no input-cases folder beside DOMAINSIFT_DATA")
    refused = {
        "truncated_last_line.jsonl": "line 8: the line is incomplete",
        "unquoted_comma.csv": "line 2: the row has 5 fields where the header has 4",
    }
    clean = read(folder / "clean.csv")
    expected = list(csv.DictReader((folder / "clean.csv").read_text("utf-8").splitlines()))
    for path in sorted(folder.glob("[a-z]*")):
        if path.name in refused:
            with pytest.raises(ds.InputError, match=refused[path.name]):
                read(path)
            continue
        pool = read(path)
        assert pool.text_keys.tolist() == clean.text_keys.tolist(), path
        assert pool.labels.counts(np.arange(8)) == {"0": 4, "1": 4}, path
        assert pool.domains.codes.tolist() == clean.domains.codes.tolist(), path
        ids_and_texts = [list(row.values())[:2] for row in records_of(path)]
        assert ids_and_texts == [[row["id"], row["text"]] for row in expected], path
        for ending in (path.suffix.replace("txt", "tsv"), ".jsonl"):
            assert records_of(write(tmp_path / f"out{ending}", records_of(path))) == records_of(
                path
            )
    assert list(records_of(folder / "header_case.csv")[0]) == ["ID", "Text", " LABEL", "Domain "]
    assert list(records_of(folder / "bom_crlf.csv")[0]) == list(expected[0])


AWKWARD = st.sampled_from([*'a"\t,\n\r\x85 \\[]{}=&\0\ufeff\uffff', "_x0041_", "<r>"])


@pytest.mark.parametrize(
    "ending",
    ["jsonl", "json", "csv", "tsv", "parquet", "xlsx", "jsonl.zst", "tsv.gz", "parquet.gz"],
)
@given(
    texts=st.lists(st.text() | st.lists(AWKWARD).map("".join), min_size=1, max_size=5),
    names=st.sampled_from([["text"], ["note", "text"]]),
)
def test_any_text_survives_every_format(ending, tmp_path, texts, names):
    records = [dict.fromkeys(names, text) for text in texts if text.strip()] or ROWS
    assert records_of(write(tmp_path / f"rows.{ending}", records)) == records


@pytest.mark.parametrize(
    "ending", ["jsonl", "jsonl.gz", "json", "csv.zst", "txt", "parquet", "xlsx"]
)
def test_chosen_rows_are_found_again_across_blocks(ending, tmp_path, monkeypatch):
    for module in (streams, json_lines, json_array):
        monkeypatch.setattr(module, "BLOCK_BYTES", 999)
    monkeypatch.setattr(streams, "_ENCODING_SAMPLE", 999)
    texts = [f"é{index}\x85{'x' * (index % 50)}" for index in range(9000)]
    path = write(tmp_path / f"rows.{ending}", [{"text": text} for text in texts])
    if ending == "parquet":
        pq.write_table(pq.read_table(path), path, row_group_size=5000)
    rows = np.random.default_rng(0).permutation(9000)[:700]
    assert read(path).locate(rows).fetch() == [{"text": texts[row]} for row in rows]


@pytest.mark.parametrize(
    "lines", [["call, text, email", "yes, no, maybe", "text"], ["one", "a,text,b", "c,d,e"]]
)
def test_prose_that_mentions_text_is_not_a_table(lines, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(lines))
    assert records_of(tmp_path / "a.txt") == [{"text": line} for line in lines]


def test_text_output_has_one_line_a_document(tmp_path):
    path = write(tmp_path / "a.txt", [{"Text": "a\r\nb\nc", "id": 1}, {"text": "d"}])
    assert path.read_bytes() == b"a b c\nd\n"


def test_long_csv_fields_are_read_without_touching_the_global_limit(tmp_path):
    limit = csv.field_size_limit()
    records = [{"text": "word " * limit, "label": "a"}]
    assert records_of(write(tmp_path / "a.csv", records)) == records
    assert csv.field_size_limit() == limit


def test_columns_of_one_name_all_survive(tmp_path):
    (tmp_path / "a.csv").write_text("x,text,x,x.1\n1,a,2,3\n")
    assert list(records_of(tmp_path / "a.csv")[0].values()) == ["1", "a", "2", "3"]


def test_json_lines_are_copied_as_they_are(tmp_path):
    lines = b'{ "text":"\\u00e9", "x": 1.10, "big": 1e999 }\n{"TEXT": "b", "label": NaN}\n'
    (tmp_path / "a.jsonl").write_bytes(lines)
    assert write(tmp_path / "b.jsonl", records_of(tmp_path / "a.jsonl")).read_bytes() == lines


def test_json_rows_may_differ_in_their_keys_and_types(tmp_path):
    rows = [
        {"id": 1},
        {"text": None},
        {"text": 12},
        {"Text": "a", "LABEL": 1.0},
        {"text": "b", "label": "1"},
    ]
    pool = read(write_json_lines(tmp_path / "a.jsonl", rows))
    assert pool.lengths.tolist() == [0, 0, 1, 1, 1]
    assert (pool.labels.names, pool.labels.codes.tolist()) == (["1"], [-1, -1, -1, 0, 0])


def test_parquet_keeps_its_types(tmp_path):
    rows = pa.table(
        {
            "text": ["a", "b"],
            "small": pa.array([1, None], pa.int8()),
            "price": [decimal.Decimal("1.10"), None],
            "day": [datetime.date(2020, 1, 2)] * 2,
            "tags": [["x"], []],
        }
    )
    pq.write_table(rows, tmp_path / "a.parquet")
    records = records_of(tmp_path / "a.parquet")[::-1]
    copied = pq.read_table(write(tmp_path / "b.parquet", records))
    assert copied == pq.read_table(tmp_path / "a.parquet").take([1, 0])
    last = write(tmp_path / "b.jsonl", records).read_text().splitlines()[1]
    assert last == '{"text":"a","small":1,"price":1.10,"day":"2020-01-02","tags":["x"]}'


def test_files_with_different_columns_go_into_one_table(tmp_path):
    records = [{"text": "a", "meta": 1}, {"text": "b", "meta": {"k": [1]}, "id": 2**70}]
    assert pq.read_table(write(tmp_path / "a.parquet", records)).to_pydict() == {
        "text": ["a", "b"],
        "meta": ["1", '{"k":[1]}'],
        "id": [None, str(2**70)],
    }


def test_a_file_that_changed_is_not_fetched_from(tmp_path):
    pool = read(write(tmp_path / "a.jsonl", ROWS))
    write(tmp_path / "a.jsonl", ROWS[1:])
    with pytest.raises(ds.InputError, match="has changed"):
        pool.locate(np.array([0])).fetch()


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(failure, tmp_path):
    path = write(tmp_path / "a.jsonl.gz", ROWS)
    with pytest.raises((KeyboardInterrupt, ds.InputError)), replacing(path) as stream:
        stream.write(b"half")
        raise failure
    assert list(tmp_path.iterdir()) == [path]
    assert records_of(path) == ROWS


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_columns_that_files_spell_differently_are_written_as_one(ending, tmp_path):
    inputs = [write(tmp_path / f"{name}.{ending}", [{name: name}]) for name in ("Text", "text ")]
    output = write(tmp_path / f"out.{ending}", records_of(inputs))
    assert records_of(output) == [{"Text": "Text"}, {"Text": "text "}]


def test_labels_as_people_type_and_export_them(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\na,Good\nb,good \nc,NA\nd,none\ne,#N/A\n")
    labels = read(tmp_path / "a.csv").labels
    assert (labels.names, labels.codes.tolist()) == (["good", "none"], [0, 0, -1, 1, -1])


def test_a_row_that_names_no_domain_has_its_files_in_any_block(tmp_path):
    rows = [{"text": "a", "domain": "own"}] + [{"text": "b" * 1000}] * 2000
    pool = read(write_json_lines(tmp_path / "file.jsonl", rows))
    assert pool.domains.counts(np.arange(2001)) == {"file": 2000, "own": 1}


@pytest.mark.parametrize("kind", [pa.binary(), pa.string_view()])
def test_other_types_of_parquet_text(kind, tmp_path):
    pq.write_table(pa.table({"text": pa.array(["é", "b"], kind)}), tmp_path / "a.parquet")
    records = records_of(tmp_path / "a.parquet")[::-1]
    for name in ("b.jsonl", "b.parquet"):
        assert records_of(write(tmp_path / name, records)) == [{"text": "b"}, {"text": "é"}]


def test_a_range_index_is_not_put_on_other_rows(tmp_path):
    pd.DataFrame({"text": ["a", "b"]}).rename_axis("id").to_parquet(tmp_path / "a.parquet")
    write(tmp_path / "b.parquet", records_of(tmp_path / "a.parquet")[::-1])
    assert pd.read_parquet(tmp_path / "b.parquet").index.name is None


def test_json_output_is_one_array_and_an_arrays_rows_go_on_one_line_each(tmp_path):
    (tmp_path / "a.json").write_text('[\n{"text": "a",\n "x": 1.10},\n"b", null, {"text":\n NaN},]')
    records = records_of(tmp_path / "a.json")
    lines = write(tmp_path / "b.jsonl", records).read_text().splitlines()
    assert lines == [
        '{"text": "a", "x": 1.10}',
        '{"text": "b"}',
        *['{"text": null}', '{"text":null}'],
    ]
    assert json.loads(write(tmp_path / "b.json", records).read_text()) == list(
        map(json.loads, lines)
    )


def test_rows_are_found_again_in_json_of_another_encoding(tmp_path, monkeypatch):
    for name in ("BLOCK_BYTES", "_ENCODING_SAMPLE"):
        monkeypatch.setattr(streams, name, 999)
    rows = [{"text": f"é😀 {index}"} for index in range(900)]
    lines = (json.dumps(row, ensure_ascii=False) for row in rows)
    (tmp_path / "a.jsonl").write_text("\n".join(lines), "utf-16")
    chosen = np.array([899, 3, 450])
    assert read(tmp_path / "a.jsonl").locate(chosen).fetch() == [rows[row] for row in chosen]


@pytest.mark.parametrize("ending", ["json", "csv", "parquet", "xlsx"])
def test_a_row_nested_to_the_limit_goes_into_every_format(ending, tmp_path):
    nested = json.loads("[" * 199 + '"[[["' + "]" * 199)
    path = write_json_lines(tmp_path / "a.jsonl", [{"text": "{" * 500, "x": nested}])
    (row,) = records_of(write(tmp_path / f"b.{ending}", records_of(path)))
    assert (row["x"] if ending == "json" else json.loads(row["x"])) == nested


@pytest.mark.parametrize("ending", ["jsonl", "json", "csv", "tsv", "parquet", "xlsx"])
def test_files_of_different_formats_and_columns_lose_no_cell(ending, tmp_path):
    parts = {
        "a.csv": {"id": "007", "text": "a"},
        "b.xlsx": {"text": "b", "note": "=1+1"},
        "c.parquet": {"text": "c", "id": "x", "site": "é"},
        "d.json": {"site": "d\ne", "text": "d"},
    }
    inputs = [write(tmp_path / name, [row]) for name, row in parts.items()]
    rows = records_of(write(tmp_path / f"out.{ending}", records_of(inputs)))
    assert [{name: cell for name, cell in row.items() if cell} for row in rows] == [*parts.values()]
