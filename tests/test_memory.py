"""Corpora that the caller holds: what comes in comes back."""

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import domainsift as ds
from tests.planted import as_records, read, reviews

COLUMNS = {"id": list(range(30))} | reviews(30)
TARGET = reviews(9, ["music"], seed=1)["text"]


def select(pool, **settings):
    return ds.select(pool, TARGET, 5, method="instance", **settings)


def views(columns):
    table = pa.table(columns)
    return table.set_column(1, "text", table["text"].cast(pa.string_view()))


def shuffled_index(columns):
    return pd.DataFrame(columns, index=[7, 3, 3] * 10)


TABLES = {
    "dict": (dict, as_records),
    "dicts": (as_records, list),
    "numpy": (
        lambda columns: pd.DataFrame(columns).to_records(index=False),
        lambda rows: pd.DataFrame(rows).to_dict("records"),
    ),
    "pandas": (shuffled_index, lambda rows: rows.to_dict("records")),
    "polars": (pl.DataFrame, pl.DataFrame.to_dicts),
    "arrow": (pa.table, pa.Table.to_pylist),
    "arrow views": (views, pa.Table.to_pylist),
    "arrow batch": (pa.record_batch, pa.RecordBatch.to_pylist),
    "hugging face": (datasets.Dataset.from_dict, list),
}
TEXTS = {
    "list": list,
    "tuple": tuple,
    "numpy": np.array,
    "numpy strings": lambda texts: np.array(texts, np.dtypes.StringDType()),
    "pandas": lambda texts: shuffled_index({"text": texts})["text"],
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow chunks": lambda texts: pa.chunked_array([texts[:9], texts[9:]], pa.string_view()),
}


@pytest.fixture(scope="module")
def expected():
    rows = select(COLUMNS).indices
    assert rows.tolist() != sorted(rows)
    return [as_records(COLUMNS)[row] for row in rows]


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_comes_back_as_its_own_type(kind, expected):
    make, to_records = TABLES[kind]
    pool = make(COLUMNS)
    chosen = select(pool)
    assert type(chosen.rows()) is type(pool)
    assert to_records(chosen.rows()) == chosen.records() == expected


@pytest.mark.parametrize("kind", TEXTS)
def test_texts_come_back_as_their_own_type(kind, expected):
    pool = TEXTS[kind](COLUMNS["text"])
    chosen = select(pool, labels=COLUMNS["label"])
    assert type(chosen.rows()) is type(pool)
    assert list(map(str, chosen.rows())) == [row["text"] for row in expected]
    assert chosen.records() == [{"text": row["text"], "label": row["label"]} for row in expected]


def test_what_can_only_be_iterated_comes_back_as_a_list(expected):
    table = datasets.Dataset.from_dict(COLUMNS)
    assert select(table.to_iterable_dataset()).rows() == expected
    for texts in ((text for text in COLUMNS["text"]), table["text"]):
        assert select(texts).rows() == [row["text"] for row in expected]


def test_a_data_frames_rows_keep_their_index_and_types():
    frame = shuffled_index(COLUMNS).astype({"label": "category", "id": "Int8"})
    before = frame.copy()
    chosen = select(frame)
    frame["text"] = "changed later"
    pd.testing.assert_frame_equal(chosen.rows(), before.iloc[chosen.indices])


def test_a_data_set_keeps_its_features_and_minus_one_is_no_label(tmp_path):
    table = datasets.Dataset.from_dict(COLUMNS | {"label": [-1, 0, 1] * 10})
    table = table.cast_column("label", datasets.ClassLabel(names=["bad", "good"]))
    table = table.shuffle(seed=0).with_format("torch")
    assert read(table).labels.counts(np.arange(30)) == {None: 10, "0": 10, "1": 10}
    chosen = select(table, output=tmp_path / "a.parquet")
    assert (chosen.rows().features, chosen.rows().format) == (table.features, table.format)
    written = datasets.Dataset(pq.read_table(tmp_path / "a.parquet"))
    assert written.features == table.features
    assert written.to_list() == chosen.rows().to_list()


def test_several_splits_are_refused():
    with pytest.raises(ds.InputError, match=r"Give one, such as \['train'\]"):
        select(datasets.DatasetDict(train=datasets.Dataset.from_dict(COLUMNS)))


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ([pd.DataFrame(COLUMNS)], "the text is a DataFrame"),
        (pl.DataFrame(COLUMNS).lazy(), "Got a LazyFrame"),
        (pd.DataFrame([["a", 1, 2]], columns=["text", "x", "x"]), "several columns of one name"),
        ({"text": ["a", "b"], "id": [1]}, "2 texts but 1 of 'id'"),
        ({"text": ["a"], "label": {0: "x"}}, "Got a dict"),
        ({"text": pd.DataFrame(COLUMNS)}, "Got a DataFrame"),
        (np.arange(3), "holds numbers"),
    ],
)
def test_things_that_are_not_a_corpus_are_refused(corpus, message):
    with pytest.raises(ds.InputError, match=message):
        read(corpus)


@pytest.mark.parametrize("make", [dict, as_records, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_null_is_no_text_and_no_label(make):
    columns = {"text": ["a", None, "b"], "label": [None, "x", "y"]}
    pool = read(make(columns))
    assert (pool.lengths.tolist(), pool.labels.codes.tolist()) == ([1, 0, 1], [-1, 0, 1])
    assert pool.locate(np.arange(3)).fetch() == as_records(columns)
