"""What Unicode says about text: how case is folded, and which characters make words."""

import re
import unicodedata
from functools import cache

import numpy as np

SEPARATOR = 0
LETTER = 1
MARK = 2  # stays with the letter before it
ALONE = 3  # a word in itself: a Han character or an emoji
UNSPACED = 4  # a letter of a script without spaces, whose words are overlapping letter pairs

# Later patterns override earlier ones.
_PATTERNS = {
    LETTER: r"[\p{L}\p{N}_]+",
    UNSPACED: r"[\p{L}&&[\p{Line_Break=SA}\p{scx=Hiragana}\p{scx=Katakana}]]+",
    ALONE: r"[[\p{Han}\p{Extended_Pictographic}]--[©®™]]+",
    MARK: r"[\p{M}\u00ad\u200c\u200d]+",
    SEPARATOR: r"\p{Variation_Selector}+",
}
_LAST_PLANE_WITH_WORDS = 3
_OTHER_SPACES = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")


@cache
def character_kinds(ascii_only: bool) -> np.ndarray:
    """The kind of each code point."""
    kinds = np.zeros(0x110000, np.uint8)
    if ascii_only:
        kinds[:128] = [chr(code).isalnum() or chr(code) == "_" for code in range(128)]
        return kinds
    import regex

    codes = np.arange((_LAST_PLANE_WITH_WORDS + 1) << 16, dtype="<u4")
    characters = codes.tobytes().decode("utf-32-le", "replace")
    for kind, pattern in _PATTERNS.items():
        for run in regex.finditer(pattern, characters, regex.VERSION1):
            kinds[run.start() : run.end()] = kind
    return kinds


def fold(text: str) -> str:
    """Fold case, compose accents and make every space an ASCII one.

    The dotted and dotless i of Turkish both become i, so that a word matches its capitals.
    """
    text = unicodedata.normalize("NFC", text).casefold().replace("i\u0307", "i").replace("ı", "i")
    return _OTHER_SPACES.sub(" ", unicodedata.normalize("NFC", text))


def fold_and_encode(texts: list[str]) -> list[bytes]:
    """UTF-8 for the tokeniser, which folds ASCII itself."""
    return [text.encode() if text.isascii() else fold(text).encode() for text in texts]
