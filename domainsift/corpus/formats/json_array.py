"""One JSON array of objects or strings, read item by item. A row's location is its number."""

import codecs
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from domainsift.corpus.cells import as_json
from domainsift.corpus.columns import Columns
from domainsift.corpus.formats.json_lines import JsonLines, JsonRecord, line_of
from domainsift.corpus.formats.nesting import item_ends
from domainsift.corpus.source import LONGEST_TEXT, FileSource, Record, Span
from domainsift.corpus.streams import BLOCK_BYTES, first_bytes

_PADDING = codecs.BOM_UTF8 + codecs.BOM_UTF16 + b"\0 \t\r\n"


def opening_of(path: Path) -> bytes:
    """The first characters that are not white space, in any of the encodings, if they are ASCII."""
    return first_bytes(path, 4096).translate(None, _PADDING)


def open_json(path: Path, columns: Columns, domain: str) -> FileSource:
    """Both layouts go by both names."""
    layout = JsonArray if opening_of(path).startswith(b"[") else JsonLines
    return layout(path, columns, domain)


class JsonArray(JsonLines):
    row_word = "record"
    cure = 'Give one array of objects, such as [{"text": "..."}], or of strings.'

    def spans(self, size: int) -> list[Span]:
        return []

    def fetch(self, locations: np.ndarray) -> list[Record]:
        records: list[Record] = []
        for items, number, _, _ in self._blocks():
            first, last = np.searchsorted(locations, [number, number + len(items)])
            records += [_on_one_line(items[wanted - number]) for wanted in locations[first:last]]
            if last == len(locations):
                break
        return records

    def _blocks(self) -> Iterator[tuple[list[bytes], int, np.ndarray, float]]:
        number, unfinished, state = 1, b"", (1, False, False)
        with self._reading() as (stream, share_read):
            block = stream.read(BLOCK_BYTES).partition(b"[")[2]
            while block and state[0]:
                ends, state = item_ends(np.frombuffer(block, np.uint8), state)
                items = [block[a + 1 : b] for a, b in pairwise([-1, *ends.tolist(), len(block)])]
                items[0] = unfinished + items[0]
                if len(items[0]) > LONGEST_TEXT:
                    raise self.too_long(number, "record")
                unfinished = items.pop()
                numbers = np.arange(number, number + len(items))
                yield list(map(self._as_object, items)), number, numbers, share_read()
                number, block = number + len(items), stream.read(BLOCK_BYTES)
            if state[0]:
                raise self.error(number, "the file stops here, and the array is incomplete.")
            if (unfinished + block).strip():
                raise self.error(number, f"more follows the end of the array. {self.cure}")

    def _as_object(self, item: bytes) -> bytes:
        item = item.strip()
        if item.startswith(b'"') or item == b"null":
            return b"{%b:%b}" % (as_json(self.columns.text_names[0]), item)
        return item or b" "


def _on_one_line(item: bytes) -> Record:
    try:
        return JsonRecord(msgspec.json.format(item, indent=0))
    except msgspec.DecodeError:  # at NaN, which is not JSON
        return dict(JsonRecord(item))


def write(records: list[Record], stream: BinaryIO, columns: Columns) -> None:
    stream.write(b"[\n" + b",\n".join(map(line_of, records)) + b"\n]\n")
