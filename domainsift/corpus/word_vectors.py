"""Reading word vectors from a GloVe, word2vec or fastText text file."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from domainsift.corpus.columns import Columns
from domainsift.corpus.formats.plain_text import PlainText
from domainsift.corpus.scripts import fold_and_encode
from domainsift.corpus.streams import text_lines
from domainsift.corpus.tokens import tokenise
from domainsift.corpus.vocabulary import Vocabulary
from domainsift.errors import InputError
from domainsift.workers import Progress

_HEADER = re.compile(r"(\d+) (\d+)")
_NUMBER = re.compile(r"-?\.?\d")
_CURE = "Give a whole GloVe, word2vec or fastText file in text form."


def read_word_vectors(path: Path, vocabulary: Vocabulary, progress: Progress) -> np.ndarray:
    """A row for each word of the vocabulary, all zeros if the file lacks it.

    Of a word's spellings the lower-case one stands, else the first.
    """
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check `word_vectors`.")
    file = _VectorFile(path)
    found: dict[int, tuple[int, str]] = {}
    in_lower_case: set[int] = set()
    for lines in file.blocks(progress):
        words = [line[: line.find(" ")] for _, line in lines]
        for place, column in _columns_of(words, vocabulary):
            is_lower = words[place] == words[place].lower()
            if column not in found or (is_lower and column not in in_lower_case):
                found[column] = lines[place]
            if is_lower:
                in_lower_case.add(column)
    if not found:
        raise InputError(f"{path} has none of the texts' words. Check its language.")
    vectors = np.zeros((len(vocabulary), file.width), np.float32)
    for column, (number, line) in found.items():
        vectors[column] = file.vector(number, line)
    return vectors


def _columns_of(words: list[str], vocabulary: Vocabulary) -> Iterator[tuple[int, int]]:
    """The places of the strings that are one word and nothing else, and those words' columns."""
    encoded = fold_and_encode(words)
    tokens = tokenise(encoded)
    places = np.flatnonzero(np.diff(tokens.offsets) == 1)
    ids = tokens.ids[tokens.offsets[places]]
    columns = vocabulary.columns.find(tokens.word_keys)[ids]
    whole = np.diff(tokens.spelling_offsets)[ids] == [len(encoded[place]) for place in places]
    kept = whole & (columns >= 0)
    return zip(places[kept].tolist(), columns[kept].tolist(), strict=True)


class _VectorFile:
    def __init__(self, path: Path) -> None:
        self._source = PlainText(path, Columns(), "")
        self.width = 0

    def blocks(self, progress: Progress) -> Iterator[list[tuple[int, str]]]:
        """Numbered lines that each hold a word and `width` fields."""
        number = promised = words = 0
        for lines, share_read in text_lines(self._source):
            block = []
            for line in lines:
                number, line = number + 1, line.rstrip(" \r\n")
                if number == 1 and (header := _HEADER.fullmatch(line)):
                    promised, self.width = map(int, header.groups())
                elif line:
                    words += 1
                    block += [(number, line)] * self._is_one_word(number, line)
            if block:
                yield block
            progress("Reading", share_read)
        if words < promised:
            problem = f"the file ends after {words:,} of its {promised:,} words. {_CURE}"
            raise self._source.error(number, problem)

    def _is_one_word(self, number: int, line: str) -> bool:
        fields = line.count(" ")
        self.width = self.width or fields
        # Some GloVe files have a few entries with spaces in them.
        if fields > self.width and not _NUMBER.match(line.split(" ", 2)[1]):
            return False
        if fields != self.width or not fields:
            wanted = self.width or "some"
            problem = f"the word has {fields} numbers, and should have {wanted}. {_CURE}"
            raise self._source.error(number, problem)
        return True

    def vector(self, number: int, line: str) -> np.ndarray:
        try:
            with np.errstate(over="ignore"):
                return np.asarray_chkfinite(line.split(" ")[1:], np.float32)
        except ValueError:
            problem = f"the vector holds something other than finite numbers. {_CURE}"
            raise self._source.error(number, problem) from None
