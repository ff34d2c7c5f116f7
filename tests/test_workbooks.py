"""Excel workbooks, made and checked with another library than the ones that we use."""

import datetime

import openpyxl
import pytest

import domainsift as ds
from tests.planted import read, records_of, write


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_sheet_as_people_lay_it_out(tmp_path):
    day = datetime.date(2020, 1, 2)
    rows = [
        [None, "Text export"],
        [],
        [None, "ID", "Text ", None, "LABEL", "day", "x", "x"],
        [None, "007", "NA", None, 1, day, 1.5, True],
        [None, " "],
        [None, 8, 1984, None, "1"],
        [None, 9, "two\nlines", None, "NA"],
    ]
    path = workbook(tmp_path / "a.XLSX", reviews=rows)
    blank = {"day": None, "x": None, "x.1": None}
    assert records_of(path) == [
        {"ID": "007", "Text ": "NA", "LABEL": 1, "day": day, "x": 1.5, "x.1": True},
        {"ID": 8, "Text ": 1984, "LABEL": "1"} | blank,
        {"ID": 9, "Text ": "two\nlines", "LABEL": "NA"} | blank,
    ]
    pool = read(path)
    assert (pool.labels.names, pool.labels.codes.tolist()) == (["1"], [0, 0, -1])
    assert pool.text_keys.tolist() == read(["NA", "1984", "two lines"]).text_keys.tolist()


def test_every_visible_sheet_with_texts_is_read_and_the_others_are_named(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx",
        guide=[["Label each row."]],
        first=[["text"], ["a"]],
        hidden=[["text"], ["old"]],
        second=[["label", "text"], ["x", "b"]],
    )
    with pytest.warns(ds.InputWarning, match="'guide', 'hidden'"):
        assert records_of(path) == [{"text": "a"}, {"label": "x", "text": "b"}]


def test_a_sheet_without_the_text_column_is_refused(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["kind", "body"], ["text", "a"], ["image", "b"]])
    with pytest.raises(ds.InputError, match=r"no column named 'text'. It has: 'kind', 'body'"):
        read(path)
    assert len(read(path, text="body")) == 2


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "@SUM(A1)", "{=A1}", "007", "http://a.example", "<r><t>a</t></r>"]
)
def test_a_text_stays_text(text, tmp_path):
    path = write(tmp_path / "a.xlsx", [{"text": text, text: 1}])
    sheet = openpyxl.load_workbook(path).active
    for cell in (sheet["A2"], sheet["B1"]):
        assert (cell.value, cell.data_type, cell.quotePrefix) == (text, "s", True)
        assert cell.hyperlink is None


def test_values_keep_their_types_unless_excel_would_change_them(tmp_path):
    moment = datetime.datetime(2020, 1, 2, 3, 4, 5)
    kept = {"text": "a", "n": -3, "x": 0.25, "ok": False, "at": moment, "day": moment.date()}
    spelled = {
        "id": 1234567890123456789,
        "far": float("inf"),
        "zoned": moment.replace(tzinfo=datetime.UTC),
        "old": datetime.date(1850, 1, 1),
    }
    (row,) = records_of(write(tmp_path / "a.xlsx", [kept | spelled | {"tags": ["x", 1]}]))
    assert row == kept | {name: str(value) for name, value in spelled.items()} | {"tags": '["x",1]'}
    assert type(row["n"]) is int and row["ok"] is False


@pytest.mark.parametrize("text", ["😀" * 16_384, "_x000D\r", "_x0041_x0041_", "<r>\r</r>"], ids=len)
def test_a_text_that_a_cell_would_cut_or_garble_is_refused(text, tmp_path):
    fitting = [{"text": "x" * 32_767}, {"text": "_x000D__x000D_\r\0"}, {"text": "<r>&</r>"}]
    path = write(tmp_path / "a.xlsx", fitting)
    with pytest.raises(ds.InputError, match="The 'text' of pick 2 has"):
        write(path, [{"text": "a"}, {"text": text}])
    assert records_of(path) == fitting
