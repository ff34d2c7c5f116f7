"""Seeded corpora of made-up words, which need no outside data.

Words follow Zipf's law. A quarter of a text's words are its domain's, and a tenth its class's.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_WORDS = 200_000
_ROWS_AT_ONCE = 50_000
SCRIPTS = {
    "latin": ("bcdfghklmnprstvz", "aeiou", " "),
    "devanagari": ("कखगचजटडतदनपबमयरल", "ािीुेो", " "),
    "han": ("".join(map(chr, range(0x4E00, 0x4E00 + 3000))), "", ""),
}


@cache
def words_of(script: str) -> pa.Array:
    """Commoner words have fewer syllables."""
    onsets, vowels, _ = SCRIPTS[script]
    syllables = [onset + vowel for vowel in vowels or [""] for onset in onsets]

    def spelled(number: int) -> str:
        rest, last = divmod(number, len(syllables))
        return (spelled(rest) if rest else "") + syllables[last]

    return pa.array([spelled(number) for number in range(_WORDS)], pa.large_string())


@dataclass(frozen=True)
class Shape:
    words: int = 80  # in the mean text
    script: str = "latin"
    classes: int = 2
    domains: int = 10

    def table(self, rows: int, seed: int = 0, domain: int | None = None) -> pa.Table:
        rng = np.random.default_rng(seed)
        sizes = np.diff([*range(0, rows, _ROWS_AT_ONCE), rows])
        return pa.concat_tables(self._block(size, rng, domain) for size in sizes)

    def _block(self, rows: int, rng: np.random.Generator, domain: int | None) -> pa.Table:
        lengths = 3 + rng.gamma(2, (self.words - 3) / 2, rows).astype(int)
        labels = rng.integers(self.classes, size=rows)
        domains = rng.integers(self.domains, size=rows) if domain is None else np.full(rows, domain)
        ids = (_WORDS ** rng.random(lengths.sum(), np.float32)).astype(np.int64) - 1
        kinds = rng.integers(20, size=len(ids), dtype=np.uint8)
        ids += (kinds < 5) * np.repeat(300 + 311 * domains, lengths)
        ids += (kinds > 17) * np.repeat(100 + 53 * labels, lengths)
        words = words_of(self.script).take(ids % _WORDS)
        texts = pa.LargeListArray.from_arrays(np.r_[0, lengths.cumsum()], words)
        separator = pa.scalar(SCRIPTS[self.script][2], pa.large_string())
        names = {"label": labels.astype(str), "domain": np.char.add("d", domains.astype(str))}
        return pa.table({"text": pc.binary_join(texts, separator), **names})
