"""The tokeniser: texts in, word ids and duplicate keys out."""

import re
from dataclasses import dataclass

import numpy as np
from numpy import uint8, uint64

from domainsift.corpus.compiled import (
    PADDING,
    compiled,
    empty_table,
    hash_bytes,
    id_of,
    inlined,
    with_room,
)
from domainsift.corpus.scripts import (
    ALONE,
    LETTER,
    MARK,
    SEPARATOR,
    UNSPACED,
    character_kinds,
    fold_and_encode,
)

EMPTY_KEY = 0
"""The duplicate key of a text that holds nothing but white space."""

_SPACE = ord(" ")
_PLACEHOLDERS = [
    (re.compile(rb"(?:[hH][tT][tT][pP][sS]?://|[wW]{3}\.(?<!\w....))\S+"), b" _url_ "),
    (re.compile(rb"@(?<!\w@)\w+"), b" _user_ "),
    (re.compile(rb"#(?<![\w&]#)[\w\x80-\xff]+"), b" _hashtag_ "),
]


@dataclass(frozen=True)
class Tokens:
    """The words of some texts, in order, as ids into a word list of their own."""

    ids: np.ndarray
    offsets: np.ndarray  # text i is ids[offsets[i]:offsets[i + 1]]
    word_keys: np.ndarray  # each word's key, the same in every shard and every run
    spellings: bytes  # the words in UTF-8, end to end
    spelling_offsets: np.ndarray
    text_keys: np.ndarray  # equal for texts that are equal after folding case and white space

    def counts_in(self, rows: np.ndarray) -> np.ndarray:
        """How often each word occurs in these texts."""
        counts = np.zeros(len(self.word_keys), np.int64)
        _tally_words(self.ids, self.offsets, rows, counts)
        return counts

    def word(self, word_id: int) -> str:
        offsets = self.spelling_offsets
        return self.spellings[offsets[word_id] : offsets[word_id + 1]].decode()

    def shorter_than(self, length: int) -> np.ndarray:
        """Which words have too few characters. Emoji and unspaced scripts are exempt."""
        codes = np.frombuffer(self.spellings.decode().encode("utf-32-le"), "<u4")
        starts_character = np.frombuffer(self.spellings, np.uint8) & 0xC0 != 0x80
        offsets = np.r_[0, np.cumsum(starts_character)][self.spelling_offsets]
        first_kinds = character_kinds(self.spellings.isascii())[codes[offsets[:-1]]]
        return (np.diff(offsets) < length) & (first_kinds == LETTER)


def tokenise(encoded: list[bytes], placeholders: bool = False) -> Tokens:
    """Split texts that `fold_and_encode` has prepared.

    With `placeholders`, URLs, user names and hashtags become `_url_`, `_user_` and `_hashtag_`.
    """
    buffer, starts, ends, text_keys = _folded(encoded)
    if placeholders:
        for pattern, placeholder in _PLACEHOLDERS:
            encoded = [pattern.sub(placeholder, text) for text in encoded]
        buffer, starts, ends, _ = _folded(encoded)
    most_words = len(buffer) // 2 + len(encoded)
    ids = np.empty(most_words, np.int32)
    offsets = np.zeros(len(encoded) + 1, np.int64)
    word_keys = np.empty(most_words, np.uint64)
    spellings = np.empty(2 * len(buffer), np.uint8)
    spelling_offsets = np.zeros(most_words, np.int64)
    kinds = character_kinds(ascii_only=bool(buffer.max() < 128))
    words = _split(
        buffer, starts, ends, kinds, ids, offsets, word_keys, spellings, spelling_offsets
    )
    ids.resize(offsets[-1], refcheck=False)
    return Tokens(
        ids,
        offsets,
        word_keys[:words].copy(),
        spellings[: spelling_offsets[words]].tobytes(),
        spelling_offsets[: words + 1].copy(),
        text_keys,
    )


def word_keys(words: list[str]) -> np.ndarray:
    """The keys of the words that these strings hold."""
    return tokenise(fold_and_encode(words)).word_keys


def _folded(encoded: list[bytes]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    buffer = np.frombuffer(bytearray().join([*encoded, PADDING]), np.uint8)
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    ends = np.cumsum(lengths)
    starts = ends - lengths
    keys = np.empty(len(encoded), np.uint64)
    _fold_in_place(buffer, starts, ends, keys)
    return buffer, starts, ends, keys


@compiled
def _tally_words(ids: np.ndarray, offsets: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for row in rows:
        for position in range(uint64(offsets[row]), uint64(offsets[row + 1])):
            out[uint64(ids[position])] += 1


@compiled
def _fold_in_place(
    buffer: np.ndarray, starts: np.ndarray, ends: np.ndarray, keys: np.ndarray
) -> None:
    """Lower ASCII's case and tidy its white space. The first two loops compile to SIMD."""
    for position in range(len(buffer)):
        byte = buffer[position]
        is_capital = uint8(byte - ord("A")) < 26
        is_space = (uint8(byte - ord("\t")) < 5) | (uint8(byte - 0x1C) < 4)
        buffer[position] = uint8(_SPACE) if is_space else uint8(byte + 32 * is_capital)
    for text in range(len(starts)):
        start, end = starts[text], ends[text]
        while start < end and buffer[start] == _SPACE:
            start += 1
        while start < end and buffer[end - 1] == _SPACE:
            end -= 1
        doubled = False
        for position in range(uint64(start), uint64(end)):
            doubled |= (buffer[position] == _SPACE) & (buffer[position + uint64(1)] == _SPACE)
        if doubled:
            end = _squeeze_spaces(buffer, start, end)
        starts[text], ends[text] = start, end
        keys[text] = hash_bytes(buffer, start, end) if start < end else uint64(EMPTY_KEY)


@inlined
def _squeeze_spaces(buffer: np.ndarray, start: int, end: int) -> int:
    written, after_word = start, False
    for position in range(uint64(start), uint64(end)):
        buffer[uint64(written)] = byte = buffer[position]
        written += (byte != _SPACE) | after_word
        after_word = byte != _SPACE
    return written


@inlined
def _character(buffer: np.ndarray, position: int) -> tuple[int, int]:
    """The code point that starts here, and where the next one starts."""
    lead = int(buffer[position])
    if lead < 0x80:
        return lead, position + 1
    size = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & (0x7F >> size)
    for following in range(position + 1, position + size):
        code = code << 6 | int(buffer[following]) & 0x3F
    return code, position + size


@compiled
def _unspaced_run(
    buffer: np.ndarray, position: int, end: int, kinds: np.ndarray, edges: np.ndarray, found: int
) -> tuple[int, int]:
    """Make a word of each two adjacent letters with their marks, or of a letter that is alone."""
    previous = current = position
    position = _character(buffer, position)[1]
    while True:
        code, following = _character(buffer, position)
        kind = kinds[code] if position < end else SEPARATOR
        if kind != MARK:
            if previous < current or kind != UNSPACED:
                edges[found], edges[found + 1] = previous, position
                found += 2
            if kind != UNSPACED:
                return position, found
            previous, current = current, position
        position = following


@inlined
def _word_edges(
    buffer: np.ndarray, position: int, end: int, kinds: np.ndarray, edges: np.ndarray
) -> int:
    """Fill `edges` with each word's start and end, in turn, and return how many words there are."""
    found = 0
    state = SEPARATOR
    while position < end:
        # Words end at random, so this loop writes always and advances sometimes: no branch.
        while position < end and buffer[uint64(position)] < 0x80:
            kind = kinds[buffer[uint64(position)]]
            edges[uint64(found)] = position
            found += kind ^ state
            state = kind
            position += 1
        if position == end:
            break
        code, following = _character(buffer, position)
        kind = kinds[code]
        if kind != MARK:
            edges[found] = position
            found += int(kind == LETTER) ^ state
            state = int(kind == LETTER)
        if kind == ALONE:
            edges[found], edges[found + 1] = position, following
            found += 2
        elif kind == UNSPACED:
            following, found = _unspaced_run(buffer, position, end, kinds, edges, found)
        position = following
    edges[found] = end
    return (found + 1) // 2


@compiled
def _split(
    buffer: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    kinds: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    keys: np.ndarray,
    spellings: np.ndarray,
    spelling_offsets: np.ndarray,
) -> int:
    longest = 0
    for text in range(len(starts)):
        longest = max(longest, ends[text] - starts[text])
    edges = np.empty(longest + 4, np.int64)
    table = empty_table()
    distinct = 0
    for text in range(len(starts)):
        words = _word_edges(buffer, starts[text], ends[text], kinds, edges)
        if 2 * (distinct + words) > len(table):
            table = with_room(table, distinct + words)
        first = offsets[text]
        for word in range(words):
            start, end = edges[uint64(2 * word)], edges[uint64(2 * word + 1)]
            key = hash_bytes(buffer, start, end)
            word_id = id_of(table, key, distinct)
            ids[uint64(first + word)] = word_id
            if word_id == distinct:
                keys[distinct] = key
                spelled = spelling_offsets[distinct]
                for byte in range(end - start):
                    spellings[spelled + byte] = buffer[start + byte]
                distinct += 1
                spelling_offsets[distinct] = spelled + end - start
        offsets[text + 1] = first + words
    return distinct
