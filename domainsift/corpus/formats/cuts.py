"""Where a text file or a table can be cut, so that each span holds whole rows."""

import codecs
from itertools import pairwise

import numpy as np

from domainsift.corpus.compiled import compiled
from domainsift.corpus.formats.header import Layout
from domainsift.corpus.source import FileSource, Span
from domainsift.corpus.streams import BLOCK_BYTES, compression_of, encoding_of, reading

_FEED, _RETURN, _QUOTE, _SPACE = b'\n\r" '


def line_spans(source: FileSource, size: int, layout: Layout) -> list[Span]:
    """Only a scan from the start can tell a line's number, and whether it is inside quotes."""
    if compression_of(source.path):
        return []
    encoding = encoding_of(source)
    codec = codecs.lookup(encoding).name
    if codec.startswith("utf-16"):
        return []
    dialect = layout.header_line, ord(layout.separator), layout.quoted, layout.spaced
    cuts, position, state = [(0, 1)], 0, (1, 0, False, True)
    with reading(source) as (stream, _):
        while block := stream.read(min(size, BLOCK_BYTES)):
            end, number, state = _scan(np.frombuffer(block, np.uint8), dialect, state)
            if end and cuts[-1][0] + size <= position + end < source.size:
                cuts.append((position + end, number))
            position += len(block)
    without_mark = "utf-8" if codec == "utf-8-sig" else encoding
    return [
        Span(start, end, number, without_mark if start else encoding)
        for (start, number), (end, _) in pairwise([*cuts, (source.size, 0)])
    ]


@compiled
def _scan(
    block: np.ndarray, dialect: tuple[int, int, bool, bool], state: tuple[int, int, bool, bool]
) -> tuple[int, int, tuple[int, int, bool, bool]]:
    """Where the block's last whole row ends, the next line's number, and the state to go on with.

    As in `csv`, a quote opens only at a field's start. A doubled one closes and opens again.
    """
    header_line, separator, quoted, spaced = dialect
    number, previous, inside, may_open = state
    end, next_number = 0, 0
    for position in range(len(block)):
        byte = int(block[position])
        number += byte == _RETURN or (byte == _FEED and previous != _RETURN)
        previous = byte
        if byte == _QUOTE and (inside or may_open) and quoted and number > header_line:
            inside, may_open = not inside, True
        elif byte in (_FEED, _RETURN, separator):
            may_open = True
            if byte == _FEED and not inside and number > header_line:
                end, next_number = position + 1, number
        else:
            may_open = may_open and spaced and byte == _SPACE
    return end, next_number, (number, previous, inside, may_open)
