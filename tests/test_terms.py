import unicodedata
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from benchmarks.pools import read_rows
from domainsift.corpus import pool as pool_module
from domainsift.corpus.counts import count_terms, weigh_terms
from domainsift.corpus.pool import Texts
from domainsift.corpus.scripts import fold, fold_and_encode
from domainsift.corpus.stop_lists import english_stop_words
from domainsift.corpus.terms import TermRule
from domainsift.corpus.tokens import EMPTY_KEY, tokenise, word_keys
from domainsift.corpus.vocabulary import choose_vocabulary, spelled_words
from domainsift.workers import Workers
from tests.planted import read, reviews


def words_of(texts, placeholders=False):
    tokens = tokenise(fold_and_encode(texts), placeholders)
    return [[tokens.word(i) for i in tokens.ids[a:b]] for a, b in pairwise(tokens.offsets)]


def keys_of(texts, placeholders=False):
    return tokenise(fold_and_encode(texts), placeholders).text_keys.tolist()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't STOP, a_b 3.14", "don t stop a_b 3 14"),
        ("Café cafe\u0301 STRAẞE", "café café strasse"),
        ("नमस्ते, दुनिया।", "नमस्ते दुनिया"),
        ("كِتَاب جيد؟", "كِتَاب جيد"),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("İstanbul IŞIK ışık", "istanbul işik işik"),
        ("ΟΔΟΣ οδος", "οδοσ οδοσ"),
        ("我爱iPhone手机。", "我 爱 iphone 手 机"),
        ("カメラが好き", "カメ メラ ラが 好 き"),
        ("สวัสดี ก", "สวั วัส สดี ก"),
        ("한국어 문장", "한국어 문장"),
        ("good😀bad ❤\ufe0f Brand®", "good 😀 bad ❤ brand"),
        ("?! … \u0301", ""),
    ],
)
def test_words_in_any_script(text, words):
    assert words_of([text, text]) == [words.split()] * 2


UNSPACED = r"[\p{L}&&[\p{lb=SA}\p{scx=Hira}\p{scx=Kana}]--\p{Han}]"
ALONE = r"[[\p{Han}\p{ExtPict}]--[©®™\p{M}]]"
MARK = r"[[\p{M}\u00ad\u200c\u200d]--\p{VS}]"
LETTER = rf"[[\p{{L}}\p{{N}}_]--{UNSPACED}--{ALONE}]"


def plain_words(text):
    words = []
    pattern = rf"(?V1){LETTER}[{LETTER}{MARK}]*|{ALONE}|({UNSPACED}{MARK}*)+"
    for match in regex.finditer(pattern, fold(text)):
        letters = match.captures(1)
        words += map("".join, pairwise(letters)) if len(letters) > 1 else [match[0]]
    return words


@given(st.lists(st.text() | st.text("aB é\u0301.กัカ好😀\u200d\n\0"), min_size=1))
def test_the_tokeniser_equals_a_plain_pattern(texts):
    assert words_of(texts) == [plain_words(text) for text in texts]


@given(
    st.lists(st.text("aAb.é\u0301e É\t\n\xa0\x85\u3000\0", max_size=4), min_size=1, max_size=200)
)
def test_keys_are_equal_exactly_when_folded_texts_are(texts):
    folded = [" ".join(unicodedata.normalize("NFC", text).casefold().split()) for text in texts]
    keys = keys_of(texts)
    assert len(set(keys)) == len(set(folded)) == len(set(zip(keys, folded, strict=True)))
    assert [key == EMPTY_KEY for key in keys] == [not text for text in folded]


def test_every_kind_of_white_space_is_folded():
    spaces = [chr(code) for code in range(0x3100) if chr(code).isspace()]
    assert set(keys_of([f"{space}a{space}{space}b{space}" for space in spaces])) == {
        *keys_of(["a b"])
    }


def test_keys_of_long_and_similar_words_differ():
    words = ["a" * n + tail for n in range(20) for tail in ("b", "c", "bc", "cb")]
    assert len(set(word_keys(words))) == len(words)


def test_placeholders_change_words_but_not_duplicate_keys():
    texts = ["@Ann see HTTPS://x.org/a?b=1 #Très www.y.com me@z.com awww.ok", "@bob hi", "@eve hi"]
    expected = "_user_ see _url_ _hashtag_ _url_ me z com awww ok"
    assert words_of(texts, placeholders=True)[0] == expected.split()
    assert keys_of(texts, placeholders=True) == keys_of(texts)


def test_the_stop_list_is_scikit_learns():
    assert english_stop_words() == ENGLISH_STOP_WORDS


def counted(texts, rule, size=None):
    pool = read(texts)
    parts = pool.by_shard(np.arange(len(pool)))
    vocabulary = choose_vocabulary(parts, rule, Workers(), size)
    rows = []
    for part in parts:
        offsets, columns, values, _ = count_terms(vocabulary, part)
        rows += [dict(zip(columns[a:b], values[a:b], strict=True)) for a, b in pairwise(offsets)]
    return vocabulary, rows


def column_signatures(rows):
    """The matrix, apart from the order of its columns."""
    columns = {}
    for index, row in enumerate(rows):
        for column, count in row.items():
            columns.setdefault(column, []).append((index, int(count)))
    return Counter(map(tuple, columns.values()))


def check_against_scikit_learn(texts, pairs, stop_words):
    expected = CountVectorizer(ngram_range=(1, 1 + pairs), stop_words=stop_words).fit_transform(
        texts
    )
    rule = TermRule(english_stop_words() if stop_words else frozenset(), 2, pairs)
    vocabulary, rows = counted(texts, rule)
    assert len(vocabulary) == expected.shape[1]
    expected_rows = [dict(zip(row.indices, row.data, strict=True)) for row in expected]
    assert column_signatures(rows) == column_signatures(expected_rows)


@pytest.mark.parametrize("pairs", [False, True])
@pytest.mark.parametrize("stop_words", [None, "english"])
def test_counts_equal_scikit_learns(pairs, stop_words, monkeypatch):
    monkeypatch.setattr(pool_module, "SHARD_BYTES", 1000)
    texts = [f"The {text} and a é {text[:20]}!" for text in reviews(5000)["text"]]
    check_against_scikit_learn(["", "a", *texts], pairs, stop_words)


def test_weighing_terms_equals_counting_them_first():
    (part,) = Texts.filled(read(["a", *reviews(200)["text"]])).parts
    rule = TermRule(frozenset({"common1"}), pairs=True)
    vocabulary = choose_vocabulary([part], rule, Workers(), 500)
    weights = np.random.default_rng(0).random(500)
    counts = count_terms(vocabulary, part)
    matrix = sparse.csr_array((counts.values, counts.columns, counts.offsets), (201, 500))
    assert weigh_terms(vocabulary, weights, part) == pytest.approx(matrix @ weights)


def test_counts_of_real_reviews_equal_scikit_learns(data):
    texts = [row["text"] for row in read_rows(data / "reviews7_raw/electronics.jsonl.gz")]
    check_against_scikit_learn([text for text in texts if text.isascii()], True, "english")


def test_ties_at_the_cut_go_to_the_alphabetically_earlier_term():
    texts = ["zoo zoo", "pear", "fig", "apple zebra", "date"]
    assert [len(row) for row in counted(texts, TermRule(), size=3)[1]] == [1, 0, 0, 1, 1]
    assert [len(row) for row in counted(texts, TermRule(pairs=True), size=3)[1]] == [1, 0, 0, 2, 0]


def test_a_minimum_length_spares_unspaced_scripts():
    _, rows = counted(["éa", "好", "abc", "ก"], TermRule(min_word_length=3))
    assert [len(row) for row in rows] == [0, 1, 1, 1]


@given(st.integers(1, 300), st.integers(1, 4), st.sampled_from([1.05, 1.3, 2.5]))
def test_a_vocabulary_is_the_most_frequent_words_however_many_are_rare(size, least, skew):
    rng = np.random.default_rng(size)
    texts = [" ".join(f"w{word}" for word in rng.zipf(skew, 60)) for _ in range(80)]
    parts = [part for own in (texts[:30], texts[30:]) for part in Texts.filled(read(own)).parts]
    vocabulary = choose_vocabulary(parts, TermRule(), Workers(), size, least)
    counts = Counter(" ".join(texts).split())
    frequent = sorted((w for w in counts if counts[w] >= least), key=lambda w: (-counts[w], w))
    assert set(spelled_words(vocabulary, parts).values()) == set(frequent[:size])
